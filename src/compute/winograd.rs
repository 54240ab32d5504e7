//! Winograd's form of a 3x3 convolution of stride one, in `f32`: a square of outputs from one product for each cell
//! of the square of inputs that they read, where the direct form takes nine for each output.
//!
//! Squares of inputs and filters are evaluated at a few points, multiplied point by point, which is one matrix product
//! a point, and interpolated. A task does all three for a few squares, so they stay in its cache.

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::epilogue::{Extent, Target};
use super::gemm::{Matrix, Packed, Right, multiply_here};
use super::simd::{Lanes, Simd};
use super::window::Span;
use crate::error::Result;
use crate::pool;
use crate::tensor::{DType, Tensor};

type Vector<S> = <f32 as Lanes>::Vector<S>;

/// The size of a square of outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Square {
    Two = 2,
    Four = 4,
}

/// The points of the larger square, besides their negatives, zero and infinity. They are exact in binary, and round
/// less than the usual 1 and 2.
const NEAR: f32 = 0.625;
const FAR: f32 = 1.5;

/// What a task may keep of evaluated squares, beside the filter's stream, in a second-level cache.
const TASK_BYTES: usize = 640 << 10;
/// Keeps the rows of a product from falling on the same sets of the cache.
const ROW_GAP: usize = 16;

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

/// `factor * a + b`.
#[inline(always)]
fn scaled<S: Simd>(simd: S, factor: f32, a: Vector<S>, b: Vector<S>) -> Vector<S> {
    f32::mul_add_lanes(simd, f32::splat(simd, factor), a, b)
}

/// The transforms along one axis, between `OUTPUTS` cells and `N` points.
trait Transform<const OUTPUTS: usize, const N: usize> {
    /// The finite points.
    const POINTS: &[f32];

    fn evaluate<S: Simd>(simd: S, cells: [Vector<S>; N]) -> [Vector<S>; N];
    fn interpolate<S: Simd>(simd: S, values: [Vector<S>; N]) -> [Vector<S>; OUTPUTS];

    /// Each point's factors for a filter's three taps, with the divisions that interpolating would otherwise need.
    fn tap_factors() -> [[f32; 3]; N] {
        from_fn(|index| {
            let Some(&point) = Self::POINTS.get(index) else { return [0.0, 0.0, 1.0] };
            let divisor: f32 =
                Self::POINTS.iter().filter(|&&other| other != point).map(|other| point - other).product();
            [1.0, point, point * point].map(|power| power / divisor)
        })
    }
}

struct OfTwo;
struct OfFour;

impl Transform<2, 4> for OfTwo {
    const POINTS: &[f32] = &[0.0, 1.0, -1.0];

    #[inline(always)]
    fn evaluate<S: Simd>(simd: S, [a, b, c, d]: [Vector<S>; 4]) -> [Vector<S>; 4] {
        [simd.sub_f32s(c, a), simd.add_f32s(c, b), simd.sub_f32s(c, b), simd.sub_f32s(d, b)]
    }

    #[inline(always)]
    fn interpolate<S: Simd>(simd: S, [zero, plus, minus, last]: [Vector<S>; 4]) -> [Vector<S>; 2] {
        [simd.add_f32s(zero, simd.add_f32s(plus, minus)), simd.add_f32s(simd.sub_f32s(plus, minus), last)]
    }
}

impl Transform<4, 6> for OfFour {
    const POINTS: &[f32] = &[0.0, NEAR, -NEAR, FAR, -FAR];

    #[inline(always)]
    fn evaluate<S: Simd>(simd: S, [a, b, c, d, e, f]: [Vector<S>; 6]) -> [Vector<S>; 6] {
        let (near, far) = (NEAR * NEAR, FAR * FAR);
        let (near_even, near_odd) = (scaled(simd, -far, c, e), scaled(simd, -far, b, d));
        let (far_even, far_odd) = (scaled(simd, -near, c, e), scaled(simd, -near, b, d));
        [
            scaled(simd, near * far, a, scaled(simd, -near - far, c, e)),
            scaled(simd, NEAR, near_odd, near_even),
            scaled(simd, -NEAR, near_odd, near_even),
            scaled(simd, FAR, far_odd, far_even),
            scaled(simd, -FAR, far_odd, far_even),
            scaled(simd, near * far, b, scaled(simd, -near - far, d, f)),
        ]
    }

    #[inline(always)]
    fn interpolate<S: Simd>(simd: S, [zero, a, b, c, d, last]: [Vector<S>; 6]) -> [Vector<S>; 4] {
        let (near_even, near_odd) = (simd.add_f32s(a, b), simd.sub_f32s(a, b));
        let (far_even, far_odd) = (simd.add_f32s(c, d), simd.sub_f32s(c, d));
        [
            simd.add_f32s(zero, simd.add_f32s(near_even, far_even)),
            scaled(simd, NEAR, near_odd, simd.mul_f32s(simd.splat_f32s(FAR), far_odd)),
            scaled(simd, NEAR * NEAR, near_even, simd.mul_f32s(simd.splat_f32s(FAR * FAR), far_even)),
            scaled(simd, NEAR * NEAR * NEAR, near_odd, scaled(simd, FAR * FAR * FAR, far_odd, last)),
        ]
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
                Square::Two => evaluate_panel(simd, OfTwo::tap_factors(), taps, filters, columns, stride, panel),
                Square::Four => evaluate_panel(simd, OfFour::tap_factors(), taps, filters, columns, stride, panel),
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
        let [batch, height, width, channels] = input.dims("the input")?;
        assert_eq!((height, width, channels), (spans[0].input, spans[1].input, self.channels));
        let (right, points) = (self.values.view::<f32>(), self.square.points());
        let counts = spans.map(|span| span.output.div_ceil(self.square as usize));
        let zeros = Tensor::zeros(DType::F32, &[channels])?;
        let job = Job { input: input.values(), zeros: zeros.values(), spans, counts, right, target: *target };

        let squares = batch * counts[0] * counts[1];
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
    input: &'a [f32],
    /// A pixel of the padding.
    zeros: &'a [f32],
    spans: [Span; 2],
    /// The squares down and across an image.
    counts: [usize; 2],
    right: Right<'a, f32>,
    target: Target<'a, f32>,
}

impl Job<'_> {
    /// A square's image, and the row and the column of its first output.
    fn place(&self, square: usize, size: usize) -> [usize; 3] {
        let [down, across] = self.counts;
        [square / (down * across), square / across % down * size, square % across * size]
    }

    /// # Safety
    /// These squares and panels of the output must be this thread's.
    unsafe fn run<X: Transform<M, N>, const M: usize, const N: usize>(
        &self,
        squares: Range<usize>,
        panels: Range<usize>,
    ) -> Result<bool> {
        let (channels, count, width) = (self.zeros.len(), squares.len(), self.right.panel_width);
        let point_stride = channels.next_multiple_of(vectorized!(simd => f32::lanes(simd)));
        let (left_stride, sums_stride) = (N * N * point_stride + ROW_GAP, N * N * width + ROW_GAP);
        let mut scratch = Tensor::blank(DType::F32, &[count, left_stride + sums_stride])?;
        let (left, sums) = scratch.values_mut::<f32>().split_at_mut(count * left_stride);
        vectorized!(simd => for (square, row) in squares.clone().zip(left.chunks_exact_mut(left_stride)) {
            self.evaluate::<_, X, M, N>(simd, square, row, point_stride);
        });
        let mut is_finite = true;
        for panel in panels {
            let filters = self.right.columns_of(panel);
            for point in 0..N * N {
                let data = &left[point * point_stride..];
                let rows = Matrix { data, rows: count, columns: channels, row_stride: left_stride, column_stride: 1 };
                let right = self.right.part(point * channels..(point + 1) * channels, panel);
                multiply_here(rows, &right, &mut sums[point * width..], sums_stride)?;
            }
            for (square, sums) in squares.clone().zip(sums.chunks_exact(sums_stride)) {
                // SAFETY: the caller's contract.
                is_finite &= unsafe { self.finish::<X, M, N>(square, filters.clone(), sums)? };
            }
        }
        Ok(is_finite)
    }

    /// Writes a square's values at each point, `stride` apart, which is whole vectors.
    #[inline(always)]
    fn evaluate<S: Simd, X: Transform<M, N>, const M: usize, const N: usize>(
        &self,
        simd: S,
        square: usize,
        out: &mut [f32],
        stride: usize,
    ) {
        let ([image, top, left], [rows, columns], channels) = (self.place(square, M), &self.spans, self.zeros.len());
        let mut pixels = [[self.zeros.as_ptr(); N]; N];
        for (column, pixels) in pixels.iter_mut().enumerate() {
            for (row, pixel) in pixels.iter_mut().enumerate() {
                let (y, x) = (rows.position(top, row), columns.position(left, column));
                if y < rows.input && x < columns.input {
                    *pixel =
                        self.input[((image * rows.input + y) * columns.input + x) * channels..][..channels].as_ptr();
                }
            }
        }
        assert!(out.len() >= N * N * stride);
        let (zero, lanes) = (simd.splat_f32s(0.0), f32::lanes(simd));
        for channel in (0..channels).step_by(lanes) {
            let mut halfway = [[zero; N]; N];
            for (column, pixels) in pixels.iter().enumerate() {
                let mut cells = [zero; N];
                for (cell, pixel) in cells.iter_mut().zip(pixels) {
                    // SAFETY: each pixel has `channels` values.
                    *cell = unsafe { f32::load(simd, pixel.add(channel), channels - channel) };
                }
                for (row, &value) in X::evaluate(simd, cells).iter().enumerate() {
                    halfway[row][column] = value;
                }
            }
            for (row, &line) in halfway.iter().enumerate() {
                for (column, &value) in X::evaluate(simd, line).iter().enumerate() {
                    // SAFETY: the length was checked above.
                    unsafe {
                        f32::store(simd, out.as_mut_ptr().add((row * N + column) * stride + channel), lanes, value)
                    };
                }
            }
        }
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
        let ([image, top, left], [rows, columns]) = (self.place(square, M), &self.spans);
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
        if self.target.cost() > 0 {
            // SAFETY: the caller's contract.
            (0..height)
                .try_for_each(|row| unsafe { target_at(row, filters.start).activate(width, filters.len(), stride) })?;
        }
        Ok(spoilt == [0.0; 16])
    }
}
