//! `Example` and `SequenceExample` messages, read in place: only the features that are asked for get decoded.

use prost::encoding::decode_varint;

use crate::error::{Error, Result};
use crate::tensor::{DType, TString, Tensor};

/// A field's value.
enum Value<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Delimited(&'a [u8]),
}

fn malformed() -> Error {
    invalid!("the bytes are not a valid Example")
}

#[inline]
fn varint(bytes: &mut &[u8]) -> Result<u64> {
    decode_varint(bytes).map_err(|_| malformed())
}

/// Calls `visit` with the number and the value of each field of a message.
#[inline]
fn for_fields<'a>(mut bytes: &'a [u8], mut visit: impl FnMut(u64, Value<'a>) -> Result<()>) -> Result<()> {
    while !bytes.is_empty() {
        let tag = varint(&mut bytes)?;
        let value = match tag & 7 {
            0 => Some(Value::Varint(varint(&mut bytes)?)),
            1 => bytes.split_off(..8).map(Value::Fixed),
            2 => usize::try_from(varint(&mut bytes)?)
                .ok()
                .and_then(|length| bytes.split_off(..length))
                .map(Value::Delimited),
            5 => bytes.split_off(..4).map(Value::Fixed),
            _ => None,
        };
        visit(tag >> 3, value.ok_or_else(malformed)?)?;
    }
    Ok(())
}

/// Calls `visit` with each message, or string, in the field of this `number`.
#[inline]
pub fn for_members<'a>(bytes: &'a [u8], number: u64, mut visit: impl FnMut(&'a [u8]) -> Result<()>) -> Result<()> {
    for_fields(bytes, |field, value| match value {
        Value::Delimited(member) if field == number => visit(member),
        _ => Ok(()),
    })
}

/// Calls `visit` with each name and value of the map in the field of this `number`.
pub fn for_entries<'a>(record: &'a [u8], number: u64, mut visit: impl FnMut(&'a [u8], &'a [u8])) -> Result<()> {
    for_members(record, number, |map| {
        for_members(map, 1, |entry| {
            let mut parts = [&[][..]; 2];
            for_fields(entry, |field, value| {
                if let (1 | 2, Value::Delimited(part)) = (field, value) {
                    parts[field as usize - 1] = part;
                }
                Ok(())
            })?;
            visit(parts[0], parts[1]);
            Ok(())
        })
    })
}

/// The values of many features of one dtype, one after another.
pub enum Values<'a> {
    Strings(Vec<&'a [u8]>),
    Floats(Vec<f32>),
    Integers(Vec<i64>),
}

impl<'a> Values<'a> {
    /// The dtypes of the lists in a `Feature`, by field number from one.
    const KINDS: [DType; 3] = [DType::STRING, DType::F32, DType::I64];

    pub fn new(dtype: DType) -> Self {
        match dtype {
            DType::STRING => Self::Strings(Vec::new()),
            DType::F32 => Self::Floats(Vec::new()),
            _ => Self::Integers(Vec::new()),
        }
    }

    fn kind_and_length(&self) -> (DType, usize) {
        match self {
            Self::Strings(values) => (DType::STRING, values.len()),
            Self::Floats(values) => (DType::F32, values.len()),
            Self::Integers(values) => (DType::I64, values.len()),
        }
    }

    /// Appends a `Feature`'s values. Gives their number, or `None` if it holds no list at all.
    pub fn append(&mut self, feature: &'a [u8]) -> Result<Option<usize>> {
        let ((dtype, before), mut has_list) = (self.kind_and_length(), false);
        for_fields(feature, |field, value| {
            let (1..=3, Value::Delimited(list)) = (field, value) else { return Err(malformed()) };
            let kind = Self::KINDS[field as usize - 1];
            require!(kind == dtype, "it holds {kind}, not {dtype}")?;
            has_list = true;
            for_fields(list, |field, value| if field == 1 { self.push(value) } else { Err(malformed()) })
        })?;
        Ok(has_list.then(|| self.kind_and_length().1 - before))
    }

    #[inline]
    fn push(&mut self, value: Value<'a>) -> Result<()> {
        match (self, value) {
            (Self::Strings(values), Value::Delimited(text)) => values.push(text),
            (Self::Floats(values), Value::Delimited(packed) | Value::Fixed(packed))
                if packed.len().is_multiple_of(4) =>
            {
                values.extend(packed.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
            }
            (Self::Integers(values), Value::Varint(value)) => values.push(value.cast_signed()),
            (Self::Integers(values), Value::Delimited(mut packed)) => {
                while !packed.is_empty() {
                    values.push(varint(&mut packed)?.cast_signed());
                }
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }

    pub fn to_vector(&self) -> Result<Tensor> {
        match self {
            Self::Strings(values) => Tensor::collect(&[values.len()], values.iter().map(TString::new)),
            Self::Floats(values) => Tensor::vector(values),
            Self::Integers(values) => Tensor::vector(values),
        }
    }
}
