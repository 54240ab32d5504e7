//! The geometry of a window that slides along one axis.

use std::ops::Range;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// As much as gives one output for each stride, with any odd cell at the end.
    Same,
    /// The cells before and after the input.
    Explicit([usize; 2]),
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub input: usize,
    pub output: usize,
    /// The number of taps.
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    /// The padding in front of the input.
    pub before: usize,
}

impl Span {
    /// An axis that is not there.
    pub const UNIT: Self = Self { input: 1, output: 1, size: 1, stride: 1, dilation: 1, before: 0 };

    pub fn new(input: usize, size: usize, stride: usize, dilation: usize, padding: Padding) -> Result<Self> {
        require!(stride > 0 && dilation > 0, "strides and dilations must be positive, not {stride} and {dilation}")?;
        let [wide_input, wide_stride] = [input, stride].map(|value| value as i128);
        let reach = (size as i128 - 1).saturating_mul(dilation as i128).saturating_add(1);
        let margins = if let Padding::Explicit([before, after]) = padding { before as i128 + after as i128 } else { 0 };
        let limit = isize::MAX as i128 / 4;
        require!(
            reach.max(margins).max(wide_stride).max(wide_input) < limit,
            "the window or its padding is too large"
        )?;
        let (output, before) = match padding {
            Padding::Same => {
                let output = input.div_ceil(stride) as i128;
                (output, ((output - 1) * wide_stride + reach - wide_input).max(0) as usize / 2)
            }
            Padding::Explicit([before, _]) => ((wide_input + margins - reach + wide_stride) / wide_stride, before),
        };
        require!(output >= 0, "a window of {reach} does not fit an input of {}", wide_input + margins)?;
        Ok(Self { input, output: output as usize, size, stride, dilation, before })
    }

    /// The cells from a window's first tap to its last.
    pub fn reach(&self) -> usize {
        self.size.saturating_sub(1) * self.dilation + 1
    }

    /// The padding that windows touch, before and after the input.
    pub fn margins(&self) -> [usize; 2] {
        let end = self.output.saturating_sub(1) * self.stride + self.reach();
        [self.before, end.saturating_sub(self.before + self.input)]
    }

    /// The taps of an output's window that fall on the input.
    #[inline]
    pub fn taps(&self, output: usize) -> Range<usize> {
        let start = output * self.stride;
        let taps_until = |position: usize| match (position.saturating_sub(start), self.dilation) {
            (distance, 1) => distance.min(self.size),
            (distance, dilation) => distance.div_ceil(dilation).min(self.size),
        };
        taps_until(self.before)..taps_until(self.before + self.input)
    }

    /// The input position of a tap. Wraps below zero for a tap in the padding.
    #[inline]
    pub fn position(&self, output: usize, tap: usize) -> usize {
        (output * self.stride + tap * self.dilation).wrapping_sub(self.before)
    }
}
