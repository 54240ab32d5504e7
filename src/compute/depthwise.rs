//! Depthwise convolution, channels last: each channel has its own filter, so the vectors run across channels.

use std::ops::Range;

use super::epilogue::{Epilogue, Extent, Sums, Target};
use super::matmul::Fused;
use super::number::Real;
use super::simd::{Simd, WHOLE, has_many_registers};
use super::window::Span;
use crate::error::Result;
use crate::pool;
use crate::tensor::Tensor;

/// Convolves `[batch, rows, columns, channels]` with a filter laid out as `[rows, columns, channels]`.
pub fn convolve_depthwise<T: Real>(input: &Tensor, spans: [Span; 2], filter: &[T], fused: Fused) -> Result<Tensor> {
    let [batch, height, width, channels] = input.dims("the input")?;
    let [rows, columns] = spans;
    assert_eq!((height, width, filter.len()), (rows.input, columns.input, rows.size * columns.size * channels));
    let mut output = Tensor::blank(T::DTYPE, &[batch, rows.output, columns.output, channels])?;
    if output.is_empty() {
        return Ok(output);
    }
    let (epilogue, residual) = fused.unwrap_or((Epilogue::NONE, None));
    let target = epilogue.target(output.values_mut::<T>(), channels, residual)?;
    let (input, line) = (input.values::<T>(), columns.output * channels);
    let cost = line * (rows.size * columns.size / 4 + 1 + target.cost());
    pool::try_ranges(batch * rows.output, cost, |lines| {
        lines.into_iter().try_for_each(|index| {
            let (image, y) = (index / rows.output, index % rows.output);
            let taps = rows.taps(y);
            let first_row = (image * height).wrapping_add(rows.position(y, taps.start));
            let job = Line {
                input: input.as_ptr().wrapping_add(first_row.wrapping_mul(width * channels)),
                filter: filter[taps.start * columns.size * channels..].as_ptr(),
                tap_rows: taps.len(),
                row_step: rows.dilation.wrapping_mul(width * channels),
                columns,
                channels,
                target: target.advanced(index * line, 0),
            };
            // SAFETY: the taps were clipped to the input, and each line of the output belongs to one task.
            unsafe {
                vectorized!(simd => job.run(simd));
                job.target.activate(1, line, line)
            }
        })
    })?;
    Ok(output)
}

/// One row of the output. `input` and `filter` point at the first row of taps that falls on the input.
struct Line<'a, T> {
    input: *const T,
    filter: *const T,
    tap_rows: usize,
    row_step: usize,
    columns: Span,
    channels: usize,
    target: Target<'a, T>,
}

impl<T: Real> Line<'_, T> {
    /// Interior pixels go four at a time and share each load of the filter. Pixels at an edge skip their missing taps.
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, simd: S) {
        const PIXELS: usize = 4;
        let (interior, mut x) = (self.columns.interior(), 0);
        while x < self.columns.output {
            // SAFETY: the taps lie on the input.
            unsafe {
                if interior.contains(&x) && interior.len() >= PIXELS {
                    // The last group overlaps the one before it, and computes the same values again.
                    x = x.min(interior.end - PIXELS);
                    self.pixels::<S, PIXELS>(simd, x, 0..self.columns.size);
                    x += PIXELS;
                } else {
                    self.pixels::<S, 1>(simd, x, self.columns.taps(x));
                    x += 1;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn pixels<S: Simd, const PIXELS: usize>(&self, simd: S, x: usize, taps: Range<usize>) {
        let (lanes, mut channel) = (T::lanes(simd), 0);
        // SAFETY: each tile's channels exist.
        unsafe {
            while (PIXELS == 1 || has_many_registers(simd)) && channel + 4 * lanes <= self.channels {
                self.tile::<S, PIXELS, 4>(simd, x, taps.clone(), channel, WHOLE);
                channel += 4 * lanes;
            }
            while channel + 2 * lanes <= self.channels {
                self.tile::<S, PIXELS, 2>(simd, x, taps.clone(), channel, WHOLE);
                channel += 2 * lanes;
            }
            while channel < self.channels {
                self.tile::<S, PIXELS, 1>(simd, x, taps.clone(), channel, self.channels - channel);
                channel += lanes;
            }
        }
    }

    #[inline(always)]
    unsafe fn tile<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        x: usize,
        taps: Range<usize>,
        channel: usize,
        last_lanes: usize,
    ) {
        let Self { columns, channels, .. } = *self;
        let extent = Extent { rows: PIXELS, stride: channels, last_lanes };
        let (pixel_step, tap_step) = (columns.stride.wrapping_mul(channels), columns.dilation.wrapping_mul(channels));
        let mut input_row =
            self.input.wrapping_add(columns.position(x, taps.start).wrapping_mul(channels)).wrapping_add(channel);
        let mut filter_row = self.filter.wrapping_add(taps.start * channels + channel);
        let mut sums: Sums<T, S, PIXELS, VECTORS> = [[T::splat(simd, T::zero()); VECTORS]; PIXELS];
        // SAFETY: the caller's contract.
        unsafe {
            for _ in 0..self.tap_rows {
                let (mut input, mut filter) = (input_row, filter_row);
                for _ in taps.clone() {
                    for vector in 0..VECTORS {
                        let (at, lanes) = (vector * T::lanes(simd), extent.lanes::<VECTORS>(vector));
                        let weights = T::load(simd, filter.add(at), lanes);
                        for (pixel, sums) in sums.iter_mut().enumerate() {
                            let values = T::load(simd, input.add(pixel * pixel_step + at), lanes);
                            sums[vector] = T::mul_add_lanes(simd, values, weights, sums[vector]);
                        }
                    }
                    (input, filter) = (input.wrapping_add(tap_step), filter.wrapping_add(channels));
                }
                input_row = input_row.wrapping_add(self.row_step);
                filter_row = filter_row.wrapping_add(columns.size * channels);
            }
            let target = self.target.advanced(x * channels + channel, channel);
            target.finish(simd, &mut sums, extent);
            target.store(simd, &sums, extent);
        }
    }
}
