//! Winograd's form of a 3x3 convolution of stride one, in `f32`: a square of outputs from one product for each cell
//! of the square of inputs that they read, where the direct form takes nine for each output.
//!
//! Squares of inputs and filters are evaluated at a few points, multiplied point by point, which is one matrix product
//! a point, and interpolated. A task does all three for a few squares, so they stay in its cache.

#![allow(clippy::redundant_closure, reason = "only a closure can be made to inline, and so get the wide instructions")]

mod gradient;
mod squares;
mod transform;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

pub use self::gradient::filter_gradient;
use self::squares::{ROW_GAP, Squares};
use self::transform::{OfFour, OfTwo, Transform, scaled};
use super::epilogue::{Extent, Target};
use super::gemm::{Matrix, Packed, Right, Writing, multiply_here};
use super::simd::{Lanes, Simd};
use super::window::Span;
use crate::error::Result;
use crate::pool;
use crate::tensor::{DType, Tensor};

/// The size of a square of outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Square {
    Two = 2,
    Four = 4,
}

/// What a task may keep of evaluated squares, beside the filter's stream, in a second-level cache.
const TASK_BYTES: usize = 640 << 10;

impl Square {
    fn points(self) -> usize {
        (self as usize + 2).pow(2)
    }

    /// The size that saves most time, if any saves enough. `is_reused` says whether the filter is evaluated only once.
    pub fn best(filter: &[usize], batch: usize, spans: &[Span], is_reused: bool) -> Option<Self> {
        // In units of one multiply-add of a vector.
        const FETCHING_A_WEIGHT: usize = 12;
        const EVALUATING_A_WEIGHT: usize = 10;
        const TRANSFORMING_A_CELL: usize = 8;
        let (&[3, 3, channels, filters], [rows, columns]) = (filter, spans) else { return None };
        spans.iter().all(|span| span.stride == 1 && span.dilation == 1).then_some(())?;
        let lanes = vectorized!(simd => f32::lanes(simd));
        let (weights, cell) = (channels * filters.div_ceil(lanes), channels.div_ceil(lanes) + filters.div_ceil(lanes));
        let count =
            |size: usize| batch as f64 * rows.output.div_ceil(size) as f64 * columns.output.div_ceil(size) as f64;
        let a_weight = (FETCHING_A_WEIGHT + if is_reused { 0 } else { EVALUATING_A_WEIGHT }) as f64;
        let cost = |square: Self| {
            let squares = count(square as usize);
            square.points() as f64
                * (weights as f64 * (squares + a_weight) + (cell * TRANSFORMING_A_CELL) as f64 * squares)
        };
        let best = if cost(Self::Four) < cost(Self::Two) { Self::Four } else { Self::Two };
        (channels >= 8 && cost(best) < 0.8 * 9.0 * weights as f64 * (count(1) + a_weight)).then_some(best)
    }
}

/// A filter's values at each point: one matrix of channels by filters after another.
pub struct EvaluatedFilter {
    square: Square,
    values: Packed,
    channels: usize,
}

impl EvaluatedFilter {
    /// `filter` has shape `[3, 3, channels, filters]`.
    pub fn new(filter: &Tensor, square: Square) -> Result<Self> {
        let [_, _, channels, filters] = filter.dims("the filter")?;
        let taps = filter.values::<f32>();
        assert_eq!(taps.len(), 9 * channels * filters);
        let values = Packed::build(square.points() * channels, filters, |columns, stride, panel| {
            vectorized!(simd => match square {
                Square::Two => evaluate_panel(simd, OfTwo::TAP_FACTORS, taps, filters, columns, stride, panel),
                Square::Four => evaluate_panel(simd, OfFour::TAP_FACTORS, taps, filters, columns, stride, panel),
            });
        })?;
        Ok(Self { square, values, channels })
    }

    /// Writes the convolution of `[batch, rows, columns, channels]` to `target`, and returns whether every sum was
    /// finite. If not, the results are useless, as an infinity spoils its whole square.
    ///
    /// # Safety
    /// `target` must hold the output, and no other thread may use it meanwhile.
    pub unsafe fn convolve(&self, input: &Tensor, spans: [Span; 2], target: &Target<f32>) -> Result<bool> {
        let (right, points, channels) = (self.values.view::<f32>(), self.square.points(), self.channels);
        let job = Job { squares: Squares::new(input, spans, self.square as usize)?, right, target: *target };
        assert_eq!(job.squares.channels(), channels);
        let squares = job.squares.count();
        let a_square = points * (channels + right.panel_width) * size_of::<f32>();
        let (tiles, tiles_a_task) =
            (squares.div_ceil(right.tile_rows), (TASK_BYTES / a_square / right.tile_rows).clamp(2, 8));
        let (threads, least) = (pool::threads(), tiles.div_ceil(tiles_a_task));
        // A thread that shares its squares evaluates them again, and one that does not fetches the whole filter.
        let (row_blocks, column_blocks) = match least < threads && right.panels() >= threads {
            true => (least, threads),
            false => (least.next_multiple_of(threads).min(tiles), 1),
        };
        let is_finite = AtomicBool::new(true);
        pool::try_for_each(row_blocks * column_blocks, |task| {
            let squares = pool::share_of(squares, row_blocks, task / column_blocks);
            let panels = pool::share_of(right.panels(), column_blocks, task % column_blocks);
            // SAFETY: the tasks' parts of the output are disjoint.
            let finite = unsafe {
                match self.square {
                    Square::Two => job.run::<OfTwo, 2, 4>(squares, panels),
                    Square::Four => job.run::<OfFour, 4, 6>(squares, panels),
                }
            };
            finite.map(|finite| _ = is_finite.fetch_and(finite, Ordering::Relaxed))
        })?;
        Ok(is_finite.into_inner())
    }
}

/// Fills the panel of some `columns` of the filter. Its rows are `stride` long, which is whole vectors.
#[inline(always)]
fn evaluate_panel<S: Simd, const N: usize>(
    simd: S,
    factors: [[f32; 3]; N],
    taps: &[f32],
    filters: usize,
    columns: Range<usize>,
    stride: usize,
    panel: &mut [f32],
) {
    let (channels, lanes, zero) = (taps.len() / 9 / filters, f32::lanes(simd), simd.splat_f32s(0.0));
    for channel in 0..channels {
        for offset in (0..stride).step_by(lanes) {
            let mut cells = [[zero; 3]; 3];
            for (tap, cell) in cells.as_flattened_mut().iter_mut().enumerate() {
                let from = &taps[(tap * channels + channel) * filters..][columns.start + offset..columns.end];
                // SAFETY: no more is read than the slice has.
                *cell = unsafe { f32::load(simd, from.as_ptr(), from.len()) };
            }
            for (row, down) in factors.iter().enumerate() {
                let mut line = [zero; 3];
                for tap in 0..9 {
                    line[tap % 3] = scaled(simd, down[tap / 3], cells[tap / 3][tap % 3], line[tap % 3]);
                }
                for (column, across) in factors.iter().enumerate() {
                    let value = scaled(simd, across[0], line[0], zero);
                    let value = scaled(simd, across[2], line[2], scaled(simd, across[1], line[1], value));
                    let to = &mut panel[((row * N + column) * channels + channel) * stride + offset..][..lanes];
                    // SAFETY: the slice is one vector long.
                    unsafe { f32::store(simd, to.as_mut_ptr(), lanes, value) };
                }
            }
        }
    }
}

struct Job<'a> {
    squares: Squares<'a>,
    right: Right<'a, f32>,
    target: Target<'a, f32>,
}

impl Job<'_> {
    /// # Safety
    /// These squares and panels of the output must be this thread's.
    unsafe fn run<X: Transform<M, N>, const M: usize, const N: usize>(
        &self,
        squares: Range<usize>,
        panels: Range<usize>,
    ) -> Result<bool> {
        let (channels, count, width) = (self.squares.channels(), squares.len(), self.right.panel_width);
        let point_stride = channels.next_multiple_of(vectorized!(simd => f32::lanes(simd)));
        let (left_stride, sums_stride) = (N * N * point_stride + ROW_GAP, N * N * width + ROW_GAP);
        let mut scratch = Tensor::blank(DType::F32, &[count, left_stride + sums_stride])?;
        let (left, sums) = scratch.values_mut::<f32>().split_at_mut(count * left_stride);
        vectorized!(simd => for (square, row) in squares.clone().zip(left.chunks_exact_mut(left_stride)) {
            self.squares.evaluate(simd, #[inline(always)] |simd, cells| X::evaluate(simd, cells), (square, 0..channels), row, point_stride);
        });
        let mut is_finite = true;
        for panel in panels {
            let filters = self.right.columns_of(panel);
            for point in 0..N * N {
                let data = &left[point * point_stride..];
                let rows = Matrix { data, rows: count, columns: channels, row_stride: left_stride, column_stride: 1 };
                let right = self.right.part(point * channels..(point + 1) * channels, panel);
                multiply_here(rows, &right, &mut sums[point * width..], sums_stride, Writing::Replace)?;
            }
            for (square, sums) in squares.clone().zip(sums.chunks_exact(sums_stride)) {
                // SAFETY: the caller's contract.
                is_finite &= unsafe { self.finish::<X, M, N>(square, filters.clone(), sums)? };
            }
        }
        Ok(is_finite)
    }

    /// Interpolates a square's sums for some filters, and applies the epilogue. Returns whether they were finite.
    ///
    /// # Safety
    /// That part of the output must be this thread's.
    unsafe fn finish<X: Transform<M, N>, const M: usize, const N: usize>(
        &self,
        square: usize,
        filters: Range<usize>,
        sums: &[f32],
    ) -> Result<bool> {
        let ([image, top, left], [rows, columns]) = (self.squares.place(square), &self.squares.spans);
        let (height, width, stride) = (M.min(rows.output - top), M.min(columns.output - left), self.right.columns);
        let first = ((image * rows.output + top) * columns.output + left) * stride;
        let target_at =
            |row: usize, filter: usize| self.target.advanced(first + row * columns.output * stride + filter, filter);
        let point_stride = self.right.panel_width;
        assert!(sums.len() >= N * N * point_stride && filters.len() <= point_stride);
        // It becomes a NaN once any result is not finite.
        let mut spoilt = [0.0; 16];
        // SAFETY: the sums were checked above, and the extents lie in the square.
        vectorized!(simd => unsafe {
            let (zero, lanes) = (f32::splat(simd, 0.0), f32::lanes(simd));
            let mut check = zero;
            for filter in filters.clone().step_by(lanes) {
                let (from, count) = (sums.as_ptr().add(filter - filters.start), filters.end - filter);
                let mut halfway = [[zero; N]; M];
                for column in 0..N {
                    let mut values = [zero; N];
                    for (row, value) in values.iter_mut().enumerate() {
                        *value = f32::load(simd, from.add((row * N + column) * point_stride), count);
                    }
                    for (line, &value) in halfway.iter_mut().zip(&X::interpolate(simd, values)) {
                        line[column] = value;
                    }
                }
                for (row, &line) in halfway.iter().enumerate().take(height) {
                    let (mut pixels, mut total) = ([[zero]; M], zero);
                    for (pixel, &value) in pixels.iter_mut().zip(&X::interpolate(simd, line)) {
                        (*pixel, total) = ([value], f32::add_lanes(simd, total, value));
                    }
                    check = scaled(simd, 0.0, total, check);
                    let (target, extent) = (target_at(row, filter), Extent { rows: width, stride, last_lanes: count });
                    target.finish(simd, &mut pixels, extent);
                    target.store(simd, &pixels, extent);
                }
            }
            f32::store(simd, spoilt.as_mut_ptr(), spoilt.len(), check);
        });
        for row in 0..height {
            // SAFETY: the caller's contract.
            unsafe { target_at(row, filters.start).activate(width, filters.len(), stride)? };
        }
        Ok(spoilt == [0.0; 16])
    }
}
