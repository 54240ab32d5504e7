//! Numbers written as C's `printf` writes them, whatever the locale.

use std::io::Write;

use num_traits::AsPrimitive;

use super::each::write_strings;
use super::number::FromText;
use crate::error::Result;
use crate::op::{Kernel, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::{DType, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([Op::new("AsString", unchanged, as_string).widening_halves(true)]);

/// No `f64` has more digits after its point; beyond them come zeros.
const MOST_DIGITS: usize = 1100;
const MOST_WIDTH: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Fixed,
    Scientific,
    Shortest,
}

#[derive(Clone, Copy)]
struct Format {
    notation: Notation,
    precision: usize,
    width: usize,
    /// One of `printf`'s flags, or NUL.
    flag: u8,
}

impl Format {
    /// Writes the sign and what `digits` appends, padded to the width.
    fn signed(&self, out: &mut Vec<u8>, is_negative: bool, pads_with_zeros: bool, digits: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        out.extend(if is_negative { Some(b'-') } else { Some(self.flag).filter(|flag| b"+ ".contains(flag)) });
        let after_sign = out.len();
        digits(out);
        let (place, filler) = match self.flag {
            b'-' => (out.len(), b' '),
            b'0' if pads_with_zeros => (after_sign, b'0'),
            _ => (start, b' '),
        };
        if out.len() - start < self.width {
            out.splice(place..place, std::iter::repeat_n(filler, self.width - (out.len() - start)));
        }
    }

    fn integer(&self, out: &mut Vec<u8>, value: i128) {
        self.signed(out, value < 0, true, |out| _ = write!(out, "{}", value.unsigned_abs() as u64));
    }

    fn float(&self, out: &mut Vec<u8>, value: f64) {
        self.signed(out, value.is_sign_negative(), value.is_finite(), |out| match value.abs() {
            f64::INFINITY => out.extend(b"inf"),
            size if size.is_nan() => out.extend(b"nan"),
            size => self.digits(out, size),
        });
    }

    fn digits(&self, out: &mut Vec<u8>, size: f64) {
        let (start, mut decimals, mut exponent) = (out.len(), self.precision, None);
        if self.notation != Notation::Fixed {
            decimals = decimals.saturating_sub(usize::from(self.notation == Notation::Shortest));
            _ = write!(out, "{size:.*e}", decimals.min(MOST_DIGITS));
            let mark = out.iter().rposition(|&byte| byte == b'e').unwrap_or(start);
            exponent = str::from_utf8(&out[mark + 1..]).ok().and_then(|text| text.parse::<isize>().ok());
            out.truncate(mark);
        }
        if let Some(power) =
            exponent.filter(|&power| self.notation == Notation::Shortest && (-4..=decimals as isize).contains(&power))
        {
            (decimals, exponent) = (decimals.wrapping_add_signed(-power), None);
        }
        if exponent.is_none() {
            out.truncate(start);
            _ = write!(out, "{size:.*}", decimals.min(MOST_DIGITS));
        }
        out.resize(out.len() + decimals.saturating_sub(MOST_DIGITS), b'0');
        if self.flag == b'#' {
            out.extend((decimals == 0).then_some(b'.'));
        } else if self.notation == Notation::Shortest && decimals > 0 {
            while out.pop_if(|byte| *byte == b'0').is_some() {}
            out.pop_if(|byte| *byte == b'.');
        }
        if let Some(power) = exponent {
            _ = write!(out, "e{power:+03}");
        }
    }
}

/// Appends element `index` of a tensor of real numbers, with the usual number of digits unless more are needed to
/// read it back. Any other element is a question mark.
pub fn write_number(out: &mut Vec<u8>, tensor: &Tensor, index: usize) {
    let (dtype, start) = (tensor.dtype(), out.len());
    let Some(write) = writer(dtype).ok().filter(|_| !dtype.is_complex()) else { return out.push(b'?') };
    for precision in if dtype == DType::F64 { [15, 17] } else { [6, 9] } {
        out.truncate(start);
        write(&Format { notation: Notation::Shortest, precision, width: 0, flag: 0 }, out, tensor, index);
        let reads_back = || {
            let text = &out[start..];
            with_dtype!(dtype, T in [floats] => T::parse(text).map(|read| read == tensor.values::<T>()[index]))
        };
        if !dtype.is_float() || reads_back().unwrap_or(true) {
            return;
        }
    }
}

type Writer = fn(&Format, &mut Vec<u8>, &Tensor, usize);

fn writer(dtype: DType) -> Result<Writer> {
    match dtype {
        DType::BOOL => Ok(|_, out, tensor, index| _ = write!(out, "{}", tensor.values::<bool>()[index])),
        DType::STRING => Ok(|format, out, tensor, index| {
            let plain = Format { flag: if format.flag == b'-' { b'-' } else { 0 }, ..*format };
            plain.signed(out, false, false, |out| out.extend_from_slice(&tensor.values::<TString>()[index]));
        }),
        _ if dtype.is_integer() => with_dtype!(dtype, T in [integers] => Ok(|format, out, tensor, index| {
            format.integer(out, tensor.values::<T>()[index].as_());
        })),
        _ if dtype.is_complex() => with_dtype!(dtype, T in [complexes] => Ok(|format, out, tensor, index| {
            let value = tensor.values::<T>()[index];
            for (mark, part) in [(b'(', value.re), (b',', value.im)] {
                out.push(mark);
                format.float(out, part.as_());
            }
            out.push(b')');
        })),
        _ => with_dtype!(dtype, T in [floats, halves] => Ok(|format, out, tensor, index| {
            format.float(out, tensor.values::<T>()[index].as_());
        })),
    }
}

fn as_string(setup: &Setup) -> Result<Kernel> {
    let (dtype, precision) = (setup.dtype(0), usize::try_from(setup.attr::<i64>("precision")?).ok());
    let notation = match (setup.attr("scientific")?, setup.attr("shortest")?) {
        (false, false) => Notation::Fixed,
        (true, false) => Notation::Scientific,
        (false, true) => Notation::Shortest,
        (true, true) => return Err(invalid!("scientific and shortest cannot both be set")),
    };
    let is_plain = notation == Notation::Fixed && precision.is_none();
    require!(is_plain || dtype.is_float() || dtype.is_complex(), "{dtype} takes no precision or notation")?;
    let flag = match *setup.attr::<&[u8]>("fill")? {
        [] => 0,
        [flag] if b" +-0#".contains(&flag) => flag,
        ref other => return Err(invalid!("fill must be one of ' +-0#', not '{}'", other.escape_ascii())),
    };
    let width = usize::try_from(setup.attr::<i64>("width")?).unwrap_or(0);
    let (format, write) = (Format { notation, precision: precision.unwrap_or(6), width, flag }, writer(dtype)?);
    require!(width.max(format.precision) <= MOST_WIDTH, "the width and the precision may be at most {MOST_WIDTH}")?;
    kernel(move |inputs| {
        let input = &inputs[0];
        write_strings(input.shape(), |index, out| {
            write(&format, out, input, index);
            Ok(())
        })
    })
}
