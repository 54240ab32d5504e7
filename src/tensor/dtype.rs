//! Element types, by TensorFlow's numbers.

use std::fmt;

use super::{Object, TString};
use crate::error::Error;

/// A `TF_DataType`. It can hold any number that a caller or a file gave; only known ones have a [`Storage`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DType(pub i32);

/// How elements lie in memory: all that moving them needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Bytes1,
    Bytes2,
    Bytes4,
    Bytes8,
    Bytes16,
    String,
    Object,
}

impl Storage {
    pub const fn size(self) -> usize {
        match self {
            Self::Bytes1 => 1,
            Self::Bytes2 => 2,
            Self::Bytes4 => 4,
            Self::Bytes8 => 8,
            Self::Bytes16 => 16,
            Self::String => size_of::<TString>(),
            Self::Object => size_of::<Object>(),
        }
    }
}

macro_rules! dtypes {
    ($($constant:ident = $number:literal, $name:literal, $storage:ident;)*) => {
        impl DType {
            $(pub const $constant: Self = Self($number);)*
            const NAMES: &[(Self, &str)] = &[$((Self::$constant, $name)),*];

            #[inline]
            pub const fn storage(self) -> Option<Storage> {
                match self.0 {
                    $($number => Some(Storage::$storage),)*
                    _ => None,
                }
            }
        }
    };
}

dtypes! {
    F32 = 1, "float", Bytes4;
    F64 = 2, "double", Bytes8;
    I32 = 3, "int32", Bytes4;
    U8 = 4, "uint8", Bytes1;
    I16 = 5, "int16", Bytes2;
    I8 = 6, "int8", Bytes1;
    STRING = 7, "string", String;
    COMPLEX64 = 8, "complex64", Bytes8;
    I64 = 9, "int64", Bytes8;
    BOOL = 10, "bool", Bytes1;
    QI8 = 11, "qint8", Bytes1;
    QU8 = 12, "quint8", Bytes1;
    QI32 = 13, "qint32", Bytes4;
    BF16 = 14, "bfloat16", Bytes2;
    QI16 = 15, "qint16", Bytes2;
    QU16 = 16, "quint16", Bytes2;
    U16 = 17, "uint16", Bytes2;
    COMPLEX128 = 18, "complex128", Bytes16;
    F16 = 19, "half", Bytes2;
    RESOURCE = 20, "resource", Object;
    VARIANT = 21, "variant", Object;
    U32 = 22, "uint32", Bytes4;
    U64 = 23, "uint64", Bytes8;
    F8_E5M2 = 24, "float8_e5m2", Bytes1;
    F8_E4M3FN = 25, "float8_e4m3fn", Bytes1;
    F8_E4M3FNUZ = 26, "float8_e4m3fnuz", Bytes1;
    F8_E4M3B11FNUZ = 27, "float8_e4m3b11fnuz", Bytes1;
    F8_E5M2FNUZ = 28, "float8_e5m2fnuz", Bytes1;
    I4 = 29, "int4", Bytes1;
    U4 = 30, "uint4", Bytes1;
    I2 = 31, "int2", Bytes1;
    U2 = 32, "uint2", Bytes1;
    F4_E2M1FN = 33, "float4_e2m1fn", Bytes1;
}

/// What is added to a dtype's number to make it a reference to a variable.
const REFERENCE: i32 = 100;

impl DType {
    pub const INVALID: Self = Self(0);

    /// Reads a name as op definitions spell it: `float` or `float32`, `int32_ref`.
    pub fn from_name(name: &str) -> Option<Self> {
        let base = name.strip_suffix("_ref");
        let dtype = match base.unwrap_or(name) {
            "float16" => Self::F16,
            "float32" => Self::F32,
            "float64" => Self::F64,
            name => Self::NAMES.iter().find(|entry| entry.1 == name)?.0,
        };
        Some(if base.is_some() { dtype.to_ref() } else { dtype })
    }

    /// The protobuf name, such as `DT_FLOAT`.
    pub fn enum_name(self) -> String {
        format!("DT_{self}").to_uppercase()
    }

    pub fn is_ref(self) -> bool {
        self.0 > REFERENCE
    }

    pub fn to_ref(self) -> Self {
        Self(self.base().0 + REFERENCE)
    }

    /// The dtype itself, or the one that it refers to.
    pub fn base(self) -> Self {
        if self.is_ref() { Self(self.0 - REFERENCE) } else { self }
    }

    /// Whether elements are plain bytes, which own nothing.
    #[inline]
    pub fn is_plain(self) -> bool {
        !matches!(self.storage(), None | Some(Storage::String | Storage::Object))
    }

    /// The bytes in one plain element; zero for other dtypes.
    pub fn size(self) -> usize {
        self.storage().filter(|_| self.is_plain()).map_or(0, Storage::size)
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64) || self.is_half()
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::COMPLEX64 | Self::COMPLEX128)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The error of a kernel that does not take this dtype.
    #[cold]
    pub fn unsupported(self) -> Error {
        error!(Unimplemented, "dtype {self} is not supported")
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match Self::NAMES.iter().find(|entry| entry.0 == self.base()) {
            Some((_, name)) => write!(formatter, "{name}{}", if self.is_ref() { "_ref" } else { "" }),
            None if *self == Self::INVALID => formatter.write_str("invalid"),
            None => write!(formatter, "unknown({})", self.0),
        }
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
