//! Numbers read from text.

use super::each::{map, owned, trim};
use crate::error::Result;
use crate::op::{Op, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::{DType, Element, TString, Tensor};

pub const OPS: &[Op] = &[Op::new(
    "StringToNumber",
    unchanged,
    |setup| with_dtype!(setup.output_dtypes[0], T in [floats, i32, i64, u32, u64] => kernel(|inputs| map(&inputs[0], T::parse))),
)];

pub trait FromText: Element {
    /// A number may have whitespace around it.
    fn parse(text: &[u8]) -> Result<Self>;
}

impl FromText for TString {
    fn parse(text: &[u8]) -> Result<Self> {
        owned(text)
    }
}

macro_rules! numbers {
    ($($type:ty: $otherwise:expr;)*) => {$(
        impl FromText for $type {
            fn parse(text: &[u8]) -> Result<Self> {
                let number = str::from_utf8(trim(text)).ok().and_then(|text| text.parse().ok().or_else(|| $otherwise(text)));
                number.ok_or_else(|| invalid!("'{}' is not a valid {}", text.escape_ascii(), Self::DTYPE))
            }
        }
    )*};
}

numbers! {
    f32: |text| hexadecimal(text).map(|value| value as f32);
    f64: hexadecimal;
    i32: |_| None;
    i64: |_| None;
    u32: |_| None;
    u64: |_| None;
}

/// A float such as `-0x1.8p3`.
fn hexadecimal(text: &str) -> Option<f64> {
    let (sign, text) =
        text.strip_prefix('-').map_or((1.0, text.strip_prefix('+').unwrap_or(text)), |rest| (-1.0, rest));
    let text = text.strip_prefix("0x").or(text.strip_prefix("0X"))?;
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let value = whole
        .chars()
        .chain(fraction.chars())
        .try_fold(0.0, |value, digit| Some(value * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(i32::try_from(4 * fraction.len()).ok()?)?;
    (whole.len() + fraction.len() > 0).then(|| sign * libm::scalbn(value, exponent))
}

/// A tensor of the values that `fields` spell.
pub fn parse_fields(dtype: DType, shape: &[usize], fields: &[&[u8]]) -> Result<Tensor> {
    with_dtype!(dtype, T in [floats, i32, i64, TString] => Tensor::build(shape, |values| {
        values.iter_mut().zip(fields).try_for_each(|(value, field)| T::parse(field).map(|parsed| *value = parsed))
    }))
}
