//! Depthwise convolution, channels last: each channel has its own filter, so the vectors run across channels.

use std::ops::Range;

use smallvec::SmallVec;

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
    assert_eq!((height, width), (rows.input, columns.input));
    let mut output = Tensor::blank(T::DTYPE, &[batch, rows.output, columns.output, channels])?;
    if output.is_empty() {
        return Ok(output);
    }
    let (epilogue, residual) = fused.unwrap_or((Epilogue::NONE, None));
    let target = epilogue.target(output.values_mut::<T>(), channels, residual)?;
    let (layer, lines, line) = (Depthwise { spans, channels, filter }, batch * rows.output, columns.output * channels);
    let (cost, bands) = (line * (rows.size * columns.size / 4 + 1 + target.cost()), lines.div_ceil(BAND_LINES));
    let bands = if lines * cost < 2 * pool::GRAIN { bands } else { bands.next_multiple_of(pool::threads()).min(lines) };
    pool::try_ranges(bands, lines.div_ceil(bands) * cost, |own| {
        own.map(|band| pool::share_of(lines, bands, band)).try_for_each(|lines| {
            let target = target.advanced(lines.start * line, 0);
            // SAFETY: each line of the output belongs to one task.
            unsafe { layer.convolve_band(input.values(), lines, &target) }
        })
    })?;
    Ok(output)
}

/// A layer. Rows of its input and lines of its output are numbered through the whole batch.
#[derive(Clone, Copy)]
pub struct Depthwise<'a, T> {
    pub spans: [Span; 2],
    pub channels: usize,
    pub filter: &'a [T],
}

impl<T: Real> Depthwise<'_, T> {
    /// The rows that some lines of one image may read.
    pub fn rows_under(&self, lines: Range<usize>) -> Range<usize> {
        let rows = self.spans[0];
        let (image, y) = (lines.start / rows.output, lines.start % rows.output);
        let row = |padded: usize| image * rows.input + padded.saturating_sub(rows.before).min(rows.input);
        row(y * rows.stride)..row((y + lines.len() - 1) * rows.stride + rows.reach())
    }

    /// Writes some lines to the start of `target`. `input` holds all the rows, or is a ring of the latest ones.
    ///
    /// # Safety
    /// That part of the target must be this thread's.
    pub unsafe fn convolve_band(&self, input: &[T], lines: Range<usize>, target: &Target<T>) -> Result<()> {
        let Self { spans: [rows, columns], channels, filter } = *self;
        let (row_len, line_len) = (columns.input * channels, columns.output * channels);
        let (held_rows, len) = (input.len().checked_div(row_len).unwrap_or(0), lines.len() * line_len);
        assert!(held_rows * row_len == input.len() && filter.len() == rows.size * columns.size * channels);
        assert!(target.holds(len / channels, channels, channels), "a band leaves its output");
        let line = |(place, index): (usize, usize)| {
            let (image, y) = (index / rows.output, index % rows.output);
            let taps = if held_rows == 0 { 0..0 } else { rows.taps(y) };
            assert!(taps.len().saturating_sub(1) * rows.dilation < held_rows.max(1), "a window overruns its ring");
            let first_row = (image * rows.input).wrapping_add(rows.position(y, taps.start));
            Line {
                input: first_row % held_rows.max(1) * row_len,
                filter: filter[taps.start * columns.size * channels..].as_ptr(),
                tap_rows: taps.len(),
                output: place * line_len,
            }
        };
        let lines = SmallVec::<_, BAND_LINES>::from_iter(lines.enumerate().map(line));
        let row_step = rows.dilation.wrapping_mul(row_len);
        // SAFETY: each row of taps lies in the input, and the lines in the target.
        unsafe {
            Band { lines: &lines, input, row_step, columns, channels, target: *target }.run();
            target.activate(1, len, len)
        }
    }
}

/// One row of the output. `input` and `filter` are where its first row of taps that falls on the input starts.
struct Line<T> {
    input: usize,
    filter: *const T,
    tap_rows: usize,
    output: usize,
}

/// Lines that are computed together, so that the rows they share are still in cache.
struct Band<'a, T> {
    lines: &'a [Line<T>],
    input: &'a [T],
    row_step: usize,
    columns: Span,
    channels: usize,
    target: Target<'a, T>,
}

/// The pixels of a tile, side by side.
const PIXELS: usize = 8;
pub const BAND_LINES: usize = 4;

/// Evaluates an expression for each number that a tile's cell can have, so that the number is a constant there.
macro_rules! for_each_cell {
    ($cell:ident => $body:expr) => {
        for_each_cell!($cell in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18] => $body)
    };
    ($cell:ident in [$($number:literal)*] => $body:expr) => {$({
        let $cell: usize = $number;
        $body
    })*};
}

impl<T: Real> Band<'_, T> {
    /// In the usual windows, neighbouring pixels share each load of the input. Others take one tap at a time.
    unsafe fn run(&self) {
        // SAFETY: the caller's contract.
        unsafe {
            match (self.columns.size, self.columns.stride, self.columns.dilation) {
                (3, 1, 1) => self.sweep::<3, 1>(),
                (3, 2, 1) => self.sweep::<3, 2>(),
                (5, 1, 1) => self.sweep::<5, 1>(),
                (5, 2, 1) => self.sweep::<5, 2>(),
                (7, 1, 1) => self.sweep::<7, 1>(),
                _ => self.sweep::<1, 1>(),
            }
        }
    }

    unsafe fn sweep<const TAPS: usize, const STRIDE: usize>(&self) {
        // SAFETY: each tile's channels exist.
        vectorized!(simd => unsafe {
            let lanes = T::lanes(simd);
            let width = if has_many_registers(simd) { 2 * lanes } else { lanes };
            let (whole, rest) = (self.channels / width, self.channels / width * width..self.channels);
            for x in (0..self.columns.output).step_by(PIXELS) {
                if has_many_registers(simd) {
                    for channel in (0..whole).map(|tile| tile * width) {
                        for line in self.lines { self.tile::<_, TAPS, STRIDE, 2>(simd, line, x, channel, WHOLE); }
                    }
                } else {
                    // A tile reads only part of a cache line here, so the next one along the channels comes first.
                    for line in self.lines {
                        for tile in 0..whole { self.tile::<_, TAPS, STRIDE, 1>(simd, line, x, tile * width, WHOLE); }
                    }
                }
                for channel in rest.clone().step_by(lanes) {
                    for line in self.lines { self.tile::<_, TAPS, STRIDE, 1>(simd, line, x, channel, self.channels - channel); }
                }
            }
        })
    }

    /// Takes `TAPS` taps of a row at a time. They read a few cells of the input, of which a pixel starts at every
    /// `STRIDE`th. Cells in the padding are skipped.
    #[inline(always)]
    unsafe fn tile<S: Simd, const TAPS: usize, const STRIDE: usize, const VECTORS: usize>(
        &self,
        simd: S,
        line: &Line<T>,
        x: usize,
        channel: usize,
        last_lanes: usize,
    ) {
        let (&Self { columns, channels, .. }, zero) = (self, T::splat(simd, T::zero()));
        let extent = Extent { rows: PIXELS.min(columns.output - x), stride: channels, last_lanes };
        let (cell_step, tap_groups) = if TAPS == 1 { (columns.stride, columns.size) } else { (1, 1) };
        let (mut row, mut filter) = (line.input, line.filter.wrapping_add(channel));
        let (mut weights, mut values) = ([[zero; VECTORS]; TAPS], [zero; VECTORS]);
        let mut sums: Sums<T, S, PIXELS, VECTORS> = [[zero; VECTORS]; PIXELS];
        // SAFETY: the rows of taps lie on the input, and each cell is checked.
        unsafe {
            for _ in 0..line.tap_rows {
                let input = self.input.as_ptr().wrapping_add(row + channel);
                for group in 0..tap_groups {
                    for weights in &mut weights {
                        extent.load_row(simd, filter, weights);
                        filter = filter.wrapping_add(channels);
                    }
                    let mut column = columns.position(x, group);
                    let mut at = input.wrapping_add(column.wrapping_mul(channels));
                    for_each_cell!(cell => {
                        if cell < (PIXELS - 1) * STRIDE + TAPS && column < columns.input {
                            extent.load_row(simd, at, &mut values);
                            add_cell::<T, S, TAPS, STRIDE, VECTORS>(simd, cell, &values, &weights, &mut sums);
                        }
                        (column, at) = (column.wrapping_add(cell_step), at.wrapping_add(cell_step.wrapping_mul(channels)));
                    });
                    _ = (column, at);
                }
                row = row.wrapping_add(self.row_step);
                row -= if row >= self.input.len() { self.input.len() } else { 0 };
            }
            let target = self.target.advanced(line.output + x * channels + channel, channel);
            target.finish(simd, &mut sums, extent);
            target.store(simd, &sums, extent);
        }
    }
}

/// Adds a cell's products to the pixels whose windows hold it.
#[inline(always)]
fn add_cell<T: Real, S: Simd, const TAPS: usize, const STRIDE: usize, const VECTORS: usize>(
    simd: S,
    cell: usize,
    values: &[T::Vector<S>; VECTORS],
    weights: &Sums<T, S, TAPS, VECTORS>,
    sums: &mut Sums<T, S, PIXELS, VECTORS>,
) {
    for (pixel, sums) in sums.iter_mut().enumerate() {
        if let Some(weights) = weights.get(cell.wrapping_sub(pixel * STRIDE)) {
            for vector in 0..VECTORS {
                sums[vector] = T::mul_add_lanes(simd, values[vector], weights[vector], sums[vector]);
            }
        }
    }
}
