//! The Rust types of elements, and dispatch from a dtype to them.

use std::any::Any;
use std::sync::Arc;

pub use half::{bf16, f16};
/// `Complex32` is two `f32`s: TensorFlow's `complex64`.
pub use num_complex::{Complex32, Complex64};

use super::{DType, TString};

/// A type that a tensor's elements can be viewed as.
///
/// # Safety
/// Where `views(dtype)` holds, every element of that dtype must be a valid, aligned `Self`.
pub unsafe trait Element: Clone + Default + PartialEq + Send + Sync + 'static {
    const DTYPE: DType;

    /// Integers view any plain dtype of their size, which serves quantized types and data movement.
    #[inline]
    fn views(dtype: DType) -> bool {
        dtype == Self::DTYPE
    }
}

macro_rules! elements {
    ($($type:ty = $dtype:ident),*; by storage: $($mover:ty = $mover_dtype:ident),*) => {
        // SAFETY: the type is the dtype's own.
        $(unsafe impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        })*
        // SAFETY: the type accepts every value of its storage, and buffers are aligned to the size of an element.
        $(unsafe impl Element for $mover {
            const DTYPE: DType = DType::$mover_dtype;

            #[inline]
            fn views(dtype: DType) -> bool {
                dtype.storage() == Self::DTYPE.storage()
            }
        })*
    };
}

elements! {
    bool = BOOL, f16 = F16, bf16 = BF16, f32 = F32, f64 = F64, Complex32 = COMPLEX64, Complex64 = COMPLEX128,
    TString = STRING;
    by storage: i8 = I8, i16 = I16, i32 = I32, i64 = I64, u8 = U8, u16 = U16, u32 = U32, u64 = U64,
    [u64; 2] = COMPLEX128, Object = VARIANT
}

/// An element of a resource or variant tensor: a shared Rust value, or nothing.
#[derive(Clone, Default)]
pub struct Object(Option<Arc<dyn Any + Send + Sync>>);

impl Object {
    pub fn new(value: Arc<dyn Any + Send + Sync>) -> Self {
        Self(Some(value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.as_deref()?.downcast_ref()
    }

    /// The value, if nothing else shares it.
    pub fn get_mut<T: Any>(&mut self) -> Option<&mut T> {
        Arc::get_mut(self.0.as_mut()?)?.downcast_mut()
    }

    pub fn share<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.0.clone()?.downcast().ok()
    }
}

/// Identity, not value.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        let address = |object: &Self| object.0.as_ref().map(|value| Arc::as_ptr(value).cast::<()>());
        address(self) == address(other)
    }
}

/// Evaluates a `Result` with `T` naming the Rust type of a dtype; a dtype that is not listed is unsupported.
///
/// `with_dtype!(dtype, T in [floats, i32] => sum::<T>(tensor))`. The list holds element types and these groups:
/// `floats` (f32, f64), `halves`, `complexes`, `signed`, `unsigned`, `integers`, `reals` (floats and integers)
/// and `numbers` (reals and complexes).
#[macro_export]
macro_rules! with_dtype {
    ($dtype:expr, $T:ident in [$($kind:ident),+] => $body:expr) => {
        with_dtype!(@list [$($kind)+] [] $dtype, $T, $body)
    };
    (@list [] [$($type:ty,)*] $dtype:expr, $T:ident, $body:expr) => {
        match $dtype {
            $(<$type as $crate::tensor::Element>::DTYPE => {
                type $T = $type;
                $body
            })*
            other => Err(other.unsupported()),
        }
    };
    (@list [floats $($rest:ident)*] $($more:tt)*) => { with_dtype!(@list [f32 f64 $($rest)*] $($more)*) };
    (@list [signed $($rest:ident)*] $($more:tt)*) => { with_dtype!(@list [i8 i16 i32 i64 $($rest)*] $($more)*) };
    (@list [unsigned $($rest:ident)*] $($more:tt)*) => { with_dtype!(@list [u8 u16 u32 u64 $($rest)*] $($more)*) };
    (@list [integers $($rest:ident)*] $($more:tt)*) => { with_dtype!(@list [signed unsigned $($rest)*] $($more)*) };
    (@list [reals $($rest:ident)*] $($more:tt)*) => { with_dtype!(@list [floats integers $($rest)*] $($more)*) };
    (@list [numbers $($rest:ident)*] $($more:tt)*) => { with_dtype!(@list [reals complexes $($rest)*] $($more)*) };
    (@list [halves $($rest:ident)*] [$($done:tt)*] $($more:tt)*) => {
        with_dtype!(@list [$($rest)*] [$($done)* $crate::tensor::f16, $crate::tensor::bf16,] $($more)*)
    };
    (@list [complexes $($rest:ident)*] [$($done:tt)*] $($more:tt)*) => {
        with_dtype!(@list [$($rest)*] [$($done)* $crate::tensor::Complex32, $crate::tensor::Complex64,] $($more)*)
    };
    (@list [$type:ident $($rest:ident)*] [$($done:tt)*] $($more:tt)*) => {
        with_dtype!(@list [$($rest)*] [$($done)* $type,] $($more)*)
    };
}

/// Evaluates an expression with `T` naming an element type that can move values of a [`super::Storage`].
macro_rules! with_storage {
    ($storage:expr, $T:ident => $body:expr) => {
        with_storage!($storage, $T => $body; Bytes1 u8, Bytes2 u16, Bytes4 u32, Bytes8 u64, Bytes16 [u64; 2],
            String $crate::tensor::TString, Object $crate::tensor::Object)
    };
    ($storage:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $storage {
            $($crate::tensor::Storage::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
