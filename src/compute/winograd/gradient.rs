//! The filter's gradient. At each point, it is the inputs' values times those of the output's gradient, summed over
//! the squares.

use std::ops::Range;

use super::squares::{ROW_GAP, Squares};
use super::transform::{OfFour, Transform};
use crate::compute::gemm::{Matrix, Right, Writing, multiply_here};
use crate::compute::simd::Fma;
use crate::compute::window::Span;
use crate::error::Result;
use crate::pool::{self, Shared};
use crate::tensor::{DType, Tensor};

const POINTS: usize = 36;
/// A task's filters, and the squares that it takes at a time. With its channels, they fill a second-level cache.
const FILTERS: usize = 64;
const SQUARES: usize = 32;

/// `None` if a sum is not finite, as an infinity spoils every tap.
pub fn filter_gradient(input: &Tensor, gradient: &Tensor, spans: [Span; 2]) -> Result<Option<Tensor>> {
    let of_outputs = spans.map(|span| Span { input: span.output, before: 0, ..span });
    let (inputs, gradients) = (Squares::new(input, spans, 4)?, Squares::new(gradient, of_outputs, 4)?);
    let (channels, filters) = (inputs.channels(), gradients.channels());
    let mut result = Tensor::blank(DType::F32, &[3, 3, channels, filters])?;
    let (target, across) = (Shared(result.values_mut::<f32>().as_mut_ptr()), filters.div_ceil(FILTERS));
    let height = if channels.div_ceil(32) * across < pool::threads() { 16 } else { 32 };
    pool::try_for_each(channels.div_ceil(height) * across, |task| {
        let (top, left) = (task / across * height, task % across * FILTERS);
        let (rows, columns) = (top..channels.min(top + height), left..filters.min(left + FILTERS));
        let sums = sum_squares([&inputs, &gradients], rows.clone(), columns.clone())?;
        for (row, channel) in rows.clone().enumerate() {
            let taps =
                vectorized!(simd => to_taps(Fma::of(simd), &sums.values()[row * FILTERS..], rows.len() * FILTERS));
            for (tap, values) in taps.iter().enumerate() {
                // SAFETY: these channels and filters are this task's.
                unsafe {
                    target
                        .get()
                        .add((tap * channels + channel) * filters + left)
                        .copy_from(values.as_ptr(), columns.len())
                };
            }
        }
        Ok(())
    })?;
    Ok(result.values::<f32>().iter().fold(true, |all, value| all & value.is_finite()).then_some(result))
}

/// For each point, a matrix of `channels` by [`FILTERS`].
fn sum_squares([inputs, gradients]: [&Squares; 2], channels: Range<usize>, filters: Range<usize>) -> Result<Tensor> {
    let (height, width) = (channels.len(), channels.len().next_multiple_of(16));
    let (left_stride, right_stride) = (POINTS * width + ROW_GAP, POINTS * FILTERS + ROW_GAP);
    let mut sums = Tensor::zeros(DType::F32, &[POINTS, height, FILTERS])?;
    let mut scratch = Tensor::blank(DType::F32, &[SQUARES, left_stride + right_stride])?;
    let (left, right) = scratch.values_mut::<f32>().split_at_mut(SQUARES * left_stride);
    for first in (0..inputs.count()).step_by(SQUARES) {
        let count = SQUARES.min(inputs.count() - first);
        vectorized!(simd => for row in 0..count {
            let (left, right) = (&mut left[row * left_stride..], &mut right[row * right_stride..]);
            inputs.evaluate(simd, #[inline(always)] |simd, cells| OfFour::evaluate(simd, cells), (first + row, channels.clone()), left, width);
            gradients.evaluate(simd, #[inline(always)] |simd, cells| OfFour::evaluate_outputs(simd, cells), (first + row, filters.clone()), right, FILTERS);
        });
        for (point, sums) in sums.values_mut::<f32>().chunks_exact_mut(height * FILTERS).enumerate() {
            let (left, right) = (&left[point * width..], &right[point * FILTERS..]);
            let left = Matrix { data: left, rows: height, columns: count, row_stride: 1, column_stride: left_stride };
            let right =
                Matrix { data: right, rows: count, columns: filters.len(), row_stride: right_stride, column_stride: 1 };
            multiply_here(
                left,
                &Right::unpacked(right).expect("its rows are whole vectors"),
                sums,
                FILTERS,
                Writing::Add,
            )?;
        }
    }
    Ok(sums)
}

/// The nine taps of one channel, from its sums at each point, which are `stride` apart.
#[inline(always)]
fn to_taps(fma: Fma, sums: &[f32], stride: usize) -> [[f32; FILTERS]; 9] {
    let (factors, mut taps) = (OfFour::TAP_FACTORS, [[0.0; FILTERS]; 9]);
    let add = |to: &mut [f32; FILTERS], factor: f32, from: &[f32]| {
        to.iter_mut().zip(&from[..FILTERS]).for_each(|(to, &from)| *to = fma.apply(factor, from, *to));
    };
    for (row, down) in factors.iter().enumerate() {
        let mut line = [[0.0; FILTERS]; 3];
        for (column, across) in factors.iter().enumerate() {
            for (line, &factor) in line.iter_mut().zip(across) {
                add(line, factor, &sums[(row * 6 + column) * stride..]);
            }
        }
        for (tap, values) in taps.iter_mut().enumerate() {
            add(values, down[tap / 3], &line[tap % 3]);
        }
    }
    taps
}
