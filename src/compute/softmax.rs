//! Softmax along rows.

use super::math::{exp, ln};
use super::number::Real;
use super::reduce::fold;
use super::simd::Fma;
use crate::pool;

/// Rows are taken a cache-sized batch at a time, so that the exponentials of short rows still fill vectors.
const BATCH: usize = 2048;

/// Writes the softmax, or its logarithm, of each row of `width` values.
pub fn softmax<T: Real>(input: &[T], width: usize, logarithm: bool, output: &mut [T]) {
    let batch = (BATCH / width.max(1)).max(1) * width;
    pool::rows(output, width, width * 8, |first, output| {
        let mut exponentials = vec![T::zero(); if logarithm { batch.min(output.len()) } else { 0 }];
        vectorized!(simd => for (output, input) in output.chunks_mut(batch).zip(input[first * width..].chunks(batch)) {
            subtract_maxima(input, width, output);
            if logarithm {
                subtract_log_sums(Fma::of(simd), output, width, &mut exponentials);
            } else {
                normalize_exponentials(Fma::of(simd), output, width);
            }
        });
    });
}

#[inline(always)]
fn subtract_maxima<T: Real>(input: &[T], width: usize, output: &mut [T]) {
    for (output, input) in output.chunks_exact_mut(width).zip(input.chunks_exact(width)) {
        // A NaN need not win here: it reaches the whole row through the sum.
        let maximum = fold(input, T::LOWEST, |a, b| if a > b { a } else { b });
        for (out, &value) in output.iter_mut().zip(input) {
            *out = value - maximum;
        }
    }
}

#[inline(always)]
fn normalize_exponentials<T: Real>(fma: Fma, values: &mut [T], width: usize) {
    for value in &mut *values {
        *value = exp(fma, *value);
    }
    for row in values.chunks_exact_mut(width) {
        let scale = fold(row, T::zero(), T::plus).recip();
        for value in row {
            *value *= scale;
        }
    }
}

#[inline(always)]
fn subtract_log_sums<T: Real>(fma: Fma, values: &mut [T], width: usize, exponentials: &mut [T]) {
    for (exponential, &value) in exponentials.iter_mut().zip(&*values) {
        *exponential = exp(fma, value);
    }
    for (row, exponentials) in values.chunks_exact_mut(width).zip(exponentials.chunks_exact(width)) {
        let log_sum = ln(fma, fold(exponentials, T::zero(), T::plus));
        for value in row {
            *value -= log_sum;
        }
    }
}
