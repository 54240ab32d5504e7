//! A depthwise convolution with the pointwise ones on either side of it, run a few lines at a time. The wide tensors
//! between them are never whole, and never leave a core's cache.

use std::ops::Range;

use super::depthwise::{BAND_LINES, Depthwise};
use super::epilogue::{Epilogue, Target};
use super::gemm::{Matrix, Right, multiply_into};
use super::number::Real;
use crate::error::Result;
use crate::pool::{self, Shared};
use crate::tensor::Tensor;

/// A 1x1 convolution.
#[derive(Clone, Copy)]
pub struct Pointwise<'a, T> {
    pub filter: Right<'a, T>,
    pub epilogue: &'a Epilogue,
}

/// Only the last layer's epilogue may have a residual.
pub struct Separable<'a, T> {
    pub before: Option<Pointwise<'a, T>>,
    pub depthwise: Depthwise<'a, T>,
    pub epilogue: &'a Epilogue,
    pub after: Option<Pointwise<'a, T>>,
}

impl<T: Real> Separable<'_, T> {
    /// The input must have the shape that the layers were made for, and neither it nor the output may be empty.
    pub fn convolve(&self, input: &Tensor, residual: Option<&Tensor>) -> Result<Tensor> {
        let Depthwise { spans: [rows, columns], channels, .. } = self.depthwise;
        let (batch, filters) = (input.shape()[0], self.after.map_or(channels, |after| after.filter.columns));
        let mut output = Tensor::blank(T::DTYPE, &[batch, rows.output, columns.output, filters])?;
        let last = self.after.map_or(self.epilogue, |after| after.epilogue);
        let target = last.target(output.values_mut::<T>(), filters, residual)?;

        // The rows that two tasks share are computed by both, so there is only one task for each thread.
        let (lines, held_rows) = (batch * rows.output, (BAND_LINES - 1) * rows.stride + rows.reach());
        let tasks = pool::threads().min(lines.div_ceil(BAND_LINES));
        let ring = self.before.map_or(0, |_| held_rows.min(rows.input) * columns.input * channels);
        let band = self.after.map_or(0, |_| BAND_LINES * columns.output * channels);
        let mut scratch = Tensor::blank(T::DTYPE, &[tasks, (ring.next_multiple_of(16) + band).next_multiple_of(16)])?;
        let (share, scratch) = (scratch.shape()[1], Shared(scratch.values_mut::<T>().as_mut_ptr()));
        pool::try_for_each(tasks, |task| {
            // SAFETY: each task has its own share of the scratch memory, and its own lines of the output.
            unsafe {
                let own = std::slice::from_raw_parts_mut(scratch.get().add(task * share), share);
                let (front, back) = own.split_at_mut(ring.next_multiple_of(16));
                let lines = pool::share_of(lines, tasks, task);
                self.convolve_lines(input.values(), lines, [&mut front[..ring], &mut back[..band]], &target)
            }
        })?;
        Ok(output)
    }

    /// `ring` holds the latest rows that the depthwise layer reads, and `band` the lines that it writes.
    ///
    /// # Safety
    /// The lines of `output` must be this thread's.
    unsafe fn convolve_lines(
        &self,
        input: &[T],
        mut lines: Range<usize>,
        [ring, band]: [&mut [T]; 2],
        output: &Target<T>,
    ) -> Result<()> {
        let Depthwise { spans: [rows, columns], channels, .. } = self.depthwise;
        let mut next_row = 0;
        while !lines.is_empty() {
            let image_end = (lines.start + 1).next_multiple_of(rows.output);
            let own = lines.start..(lines.start + BAND_LINES).min(lines.end).min(image_end);
            if let Some(before) = self.before {
                let needed = self.depthwise.rows_under(own.clone());
                before.fill_ring(input, columns.input, next_row.max(needed.start)..needed.end, ring)?;
                next_row = needed.end;
            }
            let source = if self.before.is_some() { &*ring } else { input };
            let (first_pixel, pixels) = (own.start * columns.output, own.len() * columns.output);
            // SAFETY: the caller's contract, and the band is borrowed.
            unsafe {
                let between = self.after.map(|_| self.epilogue.target(band, channels, None)).transpose()?;
                let target = between.unwrap_or_else(|| output.advanced(first_pixel * channels, 0));
                self.depthwise.convolve_band(source, own.clone(), &target)?;
                if let Some(Pointwise { filter, .. }) = &self.after {
                    let target = output.advanced(first_pixel * filter.columns, 0);
                    multiply_into(Matrix::row_major(band, pixels, channels), filter, &target)?;
                }
            }
            lines.start = own.end;
        }
        Ok(())
    }
}

impl<T: Real> Pointwise<'_, T> {
    /// Convolves some rows of `width` pixels, each into its place in the ring.
    fn fill_ring(&self, input: &[T], width: usize, mut rows: Range<usize>, ring: &mut [T]) -> Result<()> {
        let (channels, filters) = (self.filter.depth, self.filter.columns);
        let held = ring.len() / (width * filters);
        while !rows.is_empty() {
            let place = rows.start % held;
            let count = rows.len().min(held - place);
            let pixels = Matrix::row_major(&input[rows.start * width * channels..], count * width, channels);
            let target = self.epilogue.target(&mut ring[place * width * filters..], filters, None)?;
            // SAFETY: the ring is borrowed.
            unsafe { multiply_into(pixels, &self.filter, &target)? };
            rows.start += count;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::compute::conv::{PackedFilter, convolve};
    use crate::compute::depthwise::convolve_depthwise;
    use crate::compute::testing::{any_span, busy_epilogue, small_integers};
    use crate::compute::window::Span;

    proptest! {
        #[test]
        fn layers_together_match_layers_apart(
            spans in [any_span(), any_span()], widths in [1..40usize, 1..40usize, 1..40usize], has: [bool; 2],
        ) {
            prop_assume!(spans.iter().all(|span| span.output > 0));
            let channels = widths[1];
            let input = small_integers::<f32>(&[3, spans[0].input, spans[1].input, widths[usize::from(!has[0])]]);
            let filter = small_integers::<f32>(&[spans[0].size, spans[1].size, channels]);
            let packed = [0, 1].map(|side| {
                PackedFilter::new::<f32>(&small_integers::<f32>(&[1, 1, widths[side], widths[side + 1]]), 1, None).unwrap()
            });
            let pointwise = |side: usize, x: Tensor| {
                let spans = [1, 2].map(|axis| Span { input: x.shape()[axis], output: x.shape()[axis], ..Span::UNIT });
                if has[side] { convolve::<f32>(&x, &spans, &packed[side], None).unwrap() } else { x }
            };
            let middle = convolve_depthwise::<f32>(&pointwise(0, input.clone()), spans, filter.values(), None).unwrap();
            let mut expected = pointwise(1, middle).array::<f32>().to_owned();
            let (last, residual) = busy_epilogue(&mut expected);

            let layer = |side: usize, epilogue| has[side].then(|| Pointwise { filter: packed[side].matrix().unwrap(), epilogue });
            let layers = Separable {
                before: layer(0, Epilogue::NONE),
                depthwise: Depthwise { spans, channels, filter: filter.values::<f32>() },
                epilogue: if has[1] { Epilogue::NONE } else { &last },
                after: layer(1, &last),
            };
            let output = pool::scope(0, || layers.convolve(&input, Some(&residual))).unwrap();
            prop_assert_eq!(output.array::<f32>(), expected);
        }
    }
}
