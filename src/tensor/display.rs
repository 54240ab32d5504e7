//! Values as text for people. Control characters in strings are escaped.

use std::fmt::{self, Formatter};

use super::{DType, TString, Tensor};

impl Tensor {
    /// One element. A float has the fewest digits that tell it from its neighbours.
    pub fn element(&self, index: usize) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            let written = match self.dtype() {
                DType::STRING => Ok(write_quoted(&self.values::<TString>()[index], out)),
                dtype if dtype.is_complex() => {
                    with_dtype!(dtype, T in [complexes] => Ok(write!(out, "{}", self.values::<T>()[index])))
                }
                dtype => {
                    with_dtype!(dtype, T in [bool, reals, halves] => Ok(write!(out, "{:?}", self.values::<T>()[index])))
                }
            };
            written.unwrap_or_else(|_| write!(out, "<{}>", self.dtype()))
        })
    }

    /// Every element, as `element` writes the one at each index, in nested brackets on one line.
    pub fn nested(&self, element: WriteElement) -> impl fmt::Display {
        // A few bytes can spell an empty tensor with endless rows.
        let has_many_rows =
            self.is_empty() && self.shape().iter().take_while(|&&size| size > 0).product::<usize>() > 1 << 20;
        fmt::from_fn(move |out| write_nested(0, if has_many_rows { &[0] } else { self.shape() }, element, out))
    }
}

type WriteElement<'a> = &'a dyn Fn(usize, &mut Formatter) -> fmt::Result;

fn write_nested(start: usize, shape: &[usize], element: WriteElement, out: &mut Formatter) -> fmt::Result {
    let Some((&count, inner)) = shape.split_first() else { return element(start, out) };
    out.write_str("[")?;
    for index in 0..count {
        out.write_str(if index == 0 { "" } else { ", " })?;
        write_nested(start + index * inner.iter().product::<usize>(), inner, element, out)?;
    }
    out.write_str("]")
}

fn write_quoted(bytes: &[u8], out: &mut Formatter) -> fmt::Result {
    match str::from_utf8(bytes) {
        Ok(text) => write!(out, "{text:?}"),
        Err(_) => write!(out, "\"{}\"", bytes.escape_ascii()),
    }
}

/// Every element, on one line: `[[1.0, 2.0], [3.0, 4.0]]`.
impl fmt::Display for Tensor {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}", self.nested(&|index, out| write!(out, "{}", self.element(index))))
    }
}
