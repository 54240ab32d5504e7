//! Elements that are written as text.

use std::borrow::Cow;

use num_traits::AsPrimitive;
use tenrill::error::Result;
use tenrill::tensor::{DType, TString, Tensor};

/// UTF-8, unless a byte order mark says otherwise. Bytes that are not text become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Sets an element of a new tensor. A value that does not fit is an error.
pub fn set_element(tensor: &mut Tensor, index: usize, text: &str) -> Result<()> {
    let (dtype, word) = (tensor.dtype(), text.trim());
    let refuse = |wanted: &str| invalid!("{text:.40?} is not {wanted}");
    let too_large = || invalid!("{word:.40} does not fit in {dtype}");
    let truth = [("false", 0.0), ("true", 1.0)].into_iter().find(|truth| word.eq_ignore_ascii_case(truth.0));
    let number = || truth.map(|truth| truth.1).or(word.parse::<f64>().ok()).ok_or_else(|| refuse("a number"));
    match dtype {
        DType::STRING => {
            require!(!text.contains('\u{fffd}'), "{text:.40?} is not UTF-8; save the file in that encoding")?;
            tensor.values_mut()[index] = TString::new(text);
            Ok(())
        }
        DType::BOOL => {
            let number = number().ok().filter(|number| [0.0, 1.0].contains(number));
            number.map(|number| tensor.values_mut()[index] = number == 1.0).ok_or_else(|| refuse("true or false"))
        }
        _ if dtype.is_integer() => {
            // A float past 2^53 may have been rounded on its way here.
            let is_exact = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(53);
            let whole = word.parse::<i128>().ok().or(number().ok().filter(is_exact).map(|number| number as i128));
            let whole = whole.ok_or_else(|| refuse("an exact whole number"))?;
            with_dtype!(dtype, T in [integers] => T::try_from(whole).map(|whole| tensor.values_mut()[index] = whole).map_err(|_| too_large()))
        }
        _ if dtype.is_complex() => with_dtype!(dtype, T in [complexes] => {
            word.parse::<T>().map(|number| tensor.values_mut()[index] = number).map_err(|_| refuse("a complex number"))
        }),
        _ => with_dtype!(dtype, T in [floats, halves] => {
            let rounded: T = number()?.as_();
            tensor.values_mut()[index] = rounded;
            let overflows = rounded.is_infinite() && word.contains(|digit: char| digit.is_ascii_digit());
            if overflows { Err(too_large()) } else { Ok(()) }
        }),
    }
}
