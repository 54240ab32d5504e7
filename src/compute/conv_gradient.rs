//! The gradients of convolutions, channels last.

use smallvec::SmallVec;

use super::conv::{PackedFilter, convolve, winograd_square};
use super::copy::{Layout, copy_region, extract, pad};
use super::epilogue::Epilogue;
use super::gemm::{Left, Matrix, Packed, multiply};
use super::grid::{Grid, strides_of};
use super::matmul::Product;
use super::number::Real;
use super::pooling::Windows;
use super::reduce::reduce;
use super::window::Span;
use super::winograd::{self, Square};
use crate::error::Result;
use crate::pool;
use crate::tensor::{Dims, Tensor};

/// Every `period`th tap of an axis, from `first`. These taps alone reach every `stride`th cell of the input.
#[derive(Clone, Copy)]
struct Phase {
    first: usize,
    period: usize,
    taps: usize,
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl Phase {
    fn all(size: usize, stride: usize, dilation: usize) -> impl Iterator<Item = Self> {
        let period = stride / greatest_common_divisor(stride, dilation);
        (0..period.min(size)).map(move |first| Self { first, period, taps: (size - first).div_ceil(period) })
    }

    /// The first input cell that the phase reaches, the first cell of the gradient that it reads, and the window
    /// that slides over the gradient from there.
    fn reversed(&self, span: &Span) -> (usize, usize, Span) {
        let last_tap = (self.first + (self.taps - 1) * self.period) * span.dilation;
        let offset = last_tap.cast_signed() - span.before.cast_signed();
        let (lead, cell) = (offset.div_euclid(span.stride as isize), offset.rem_euclid(span.stride as isize) as usize);
        let skipped = lead.min(0).unsigned_abs().min(span.output);
        let window = Span {
            input: span.output - skipped,
            output: span.input.saturating_sub(cell).div_ceil(span.stride),
            size: self.taps,
            stride: 1,
            dilation: span.dilation / greatest_common_divisor(span.stride, span.dilation),
            before: lead.max(0).unsigned_abs(),
        };
        (cell, skipped, window)
    }
}

/// A filter as the transposed convolution reads it: flipped, and cut into phases that are plain convolutions. No
/// product is then spent on the zeros that a stride would insert.
pub struct TransposedFilter {
    phases: Vec<(SmallVec<Phase, 3>, PackedFilter)>,
    pub groups: usize,
}

impl TransposedFilter {
    /// `filter` is `[taps..., channels of a group, filters]` and not empty; `groups` divides the filters.
    pub fn new<T: Real>(
        filter: &Tensor,
        strides: &[usize],
        dilations: &[usize],
        groups: usize,
        square: Option<Square>,
    ) -> Result<Self> {
        let (axes, steps) = (strides.len(), strides_of(filter.shape()));
        let (channels, filters) = (filter.shape()[axes], filter.shape()[axes + 1] / groups);
        let mut choices = vec![SmallVec::<Phase, 3>::new()];
        for axis in 0..axes {
            let phases = || Phase::all(filter.shape()[axis], strides[axis], dilations[axis]);
            let extended = |outer: &SmallVec<_, _>, phase| outer.iter().copied().chain([phase]).collect();
            choices = choices.iter().flat_map(|outer| phases().map(move |phase| extended(outer, phase))).collect();
        }
        let pack = |phases: SmallVec<Phase, 3>| {
            let each = || phases.iter().zip(&steps);
            let start = each().map(|(phase, step)| (phase.first + (phase.taps - 1) * phase.period) * step).sum();
            let backwards = each().map(|(phase, step)| phase.period.wrapping_mul(*step).wrapping_neg());
            let strides: Dims = backwards.chain([1, filters, steps[axes]]).collect();
            let shape = |end: &[usize]| phases.iter().map(|phase| phase.taps).chain(end.to_vec()).collect::<Dims>();
            let flipped = extract(filter, &shape(&[filters, groups, channels]), Layout { start, strides: &strides })?;
            let packed =
                PackedFilter::new::<T>(&flipped.reshaped(&shape(&[filters, groups * channels]))?, groups, square)?;
            Ok((phases, packed))
        };
        Ok(Self { phases: choices.into_iter().map(pack).collect::<Result<_>>()?, groups })
    }

    /// The gradient of the input of `windows`, given that of the output.
    pub fn apply<T: Real>(&self, gradient: &Tensor, windows: &Windows) -> Result<Tensor> {
        let (spans, shape) = (windows.spans(), windows.input_shape());
        let (steps, gradient_steps) = (strides_of(&shape), strides_of(gradient.shape()));
        let convolve_phase = |(phases, filter): &(SmallVec<Phase, 3>, PackedFilter)| {
            let (mut region, mut from, mut to) = (Dims::from(gradient.shape()), 0, 0);
            let mut reversed = SmallVec::<Span, 3>::new();
            for (axis, (phase, span)) in (1..).zip(phases.iter().zip(spans)) {
                let (cell, skipped, window) = phase.reversed(span);
                (region[axis], from) = (window.input, from + skipped * gradient_steps[axis]);
                to = cell.wrapping_mul(steps[axis]).wrapping_add(to);
                reversed.push(window);
            }
            let read = extract(gradient, &region, Layout { start: from, strides: &gradient_steps })?;
            convolve::<T>(&read, &reversed, filter, None).map(|part| (part, to))
        };
        if spans.iter().all(|span| span.stride == 1) {
            return Ok(convolve_phase(&self.phases[0])?.0);
        }
        let is_covered = self.phases.len() == spans.iter().fold(1, |count, span| span.stride.saturating_mul(count));
        let mut result = if is_covered { Tensor::blank(T::DTYPE, &shape) } else { Tensor::zeros(T::DTYPE, &shape) }?;
        let mut strides = steps.clone();
        strides[1..].iter_mut().zip(spans).for_each(|(step, span)| *step = step.wrapping_mul(span.stride));
        for phase in &self.phases {
            let (part, start) = convolve_phase(phase)?;
            let from = Layout { start: 0, strides: &strides_of(part.shape()) };
            copy_region(part.shape(), &part, from, &mut result, Layout { start, strides: &strides });
        }
        Ok(result)
    }
}

/// Whether a filter of `shape` and one group has too few channels to fill a vector, and is better served by
/// [`narrow_input_gradient`], whose scratch memory is then within a few times the gradient's size.
pub fn is_narrow(shape: &[usize]) -> bool {
    let [ref taps @ .., channels @ 1..=4, filters] = *shape else { return false };
    taps.iter().product::<usize>() * channels <= 4 * filters
}

/// The input's gradient, as the sum of those of the patches. Nothing may be empty.
pub fn narrow_input_gradient<T: Real>(gradient: &Tensor, filter: &Tensor, windows: &Windows) -> Result<Tensor> {
    fn add_patches<T: Real, const CHANNELS: usize>(image: &mut [T], patches: &[T], width: usize, windows: &Windows) {
        // The last axis is walked here, so that the work of finding a window is spread over a whole line.
        let (last, outer) = windows.spans().split_last().expect("a convolution has a spatial axis");
        let (image, taps) = (image.as_chunks_mut::<CHANNELS>().0, width / CHANNELS);
        let lines = patches.as_chunks::<CHANNELS>().0.chunks_exact(last.output * taps);
        for (patches, window) in lines.zip(Windows::new(1, outer, CHANNELS).starting_at(0)) {
            window.visit(|outer_tap, line| {
                let line = &mut image[line * last.input..][..last.input];
                for tap in 0..last.size {
                    let mut at = (tap * last.dilation).wrapping_sub(last.before);
                    for patch in patches[outer_tap * last.size + tap..].iter().step_by(taps) {
                        if let Some(pixel) = line.get_mut(at) {
                            *pixel = std::array::from_fn(|channel| pixel[channel] + patch[channel]);
                        }
                        at = at.wrapping_add(last.stride);
                    }
                }
            });
        }
    }
    let filters = filter.shape()[filter.rank() - 1];
    let (count, width) = (gradient.len() / filters, filter.len() / filters);
    let mut patches = Tensor::blank(T::DTYPE, &[count, width])?;
    Product::single(count, filters, width, [false, true]).run([gradient, filter], None, None, &mut patches)?;
    let add =
        [add_patches::<T, 1>, add_patches::<T, 2>, add_patches::<T, 3>, add_patches::<T, 4>][windows.channels - 1];
    windows.spread::<T>(|image, numbers| {
        add(image, &patches.values()[numbers.start * width..numbers.end * width], width, windows)
    })
}

/// The gradient of a filter of `shape`: the transposed patches times the output's gradient. Nothing may be empty.
pub fn filter_gradient<T: Real>(input: &Tensor, gradient: &Tensor, spans: &[Span], shape: &[usize]) -> Result<Tensor> {
    let (channels, filters) = (shape[spans.len()], shape[spans.len() + 1]);
    let groups = input.shape()[spans.len() + 1] / channels;
    if winograd_square::<T>(shape, groups, input.shape()[0], spans, false) == Some(Square::Four)
        && let Some(result) = winograd::filter_gradient(input, gradient, [spans[0], spans[1]])?
    {
        return Ok(result);
    }
    let margins: SmallVec<_, 5> = [[0, 0]].into_iter().chain(spans.iter().map(Span::margins)).chain([[0, 0]]).collect();
    let input = pad(input, &margins, &Tensor::scalar(T::zero())?)?;
    let strides = strides_of(input.shape());
    let spatial = || spans.iter().zip(&strides[1..]);
    let taps = spatial().map(|(span, stride)| (span.size, [span.dilation.wrapping_mul(*stride)]));
    let taps = Grid::new(taps.chain([(channels, [1])]));
    let pixels = spatial().map(|(span, stride)| (span.output, [span.stride.wrapping_mul(*stride)]));
    let mut runs = Grid::new([(input.shape()[0], [strides[0]])].into_iter().chain(pixels));
    let (run, rows, columns) = (runs.pop(), gradient.len() / filters, filters / groups);
    Tensor::build::<T>(shape, |output| {
        let target = Epilogue::NONE.target(output, filters, None)?;
        (0..groups).try_for_each(|group| {
            let data = &gradient.values::<T>()[group * columns..];
            let packed = Packed::new(Matrix { data, rows, columns, row_stride: filters, column_stride: 1 })?;
            let patches = Left::new(&input.values()[group * channels..], taps.clone(), &runs, run.size, run.strides[0]);
            // SAFETY: the output is ours alone.
            unsafe { multiply(&patches, &packed.view(), &target.advanced(group * columns, group * columns), filters) }
        })
    })
}

#[inline(always)]
fn add_products<T: Real>(sums: &mut [T], a: &[T], b: &[T]) {
    for index in 0..sums.len().min(a.len()).min(b.len()) {
        sums[index] += a[index] * b[index];
    }
}

/// The input's gradient, where each channel has one filter.
pub fn depthwise_input_gradient<T: Real>(gradient: &[T], filter: &[T], windows: &Windows) -> Result<Tensor> {
    let channels = windows.channels;
    windows.spread::<T>(|image, numbers| {
        vectorized!(_ => for (number, window) in numbers.zip(windows.starting_at(0)) {
            let gradient = &gradient[number * channels..][..channels];
            window.visit(#[inline(always)] |tap, pixel| {
                add_products(&mut image[pixel * channels..], gradient, &filter[tap * channels..]);
            });
        });
    })
}

/// The filter's gradient, as `[1, taps × channels]`, where each channel has one filter.
pub fn depthwise_filter_gradient<T: Real>(input: &[T], gradient: &[T], windows: &Windows) -> Result<Tensor> {
    /// The windows are summed in this many parts at most, however many threads there are.
    const PARTS: usize = 16;
    let (channels, count) = (windows.channels, windows.batch * windows.per_image());
    let width = windows.spans().iter().map(|span| span.size).product::<usize>() * channels;
    let parts = (count.saturating_mul(width) / pool::GRAIN).clamp(1, PARTS);
    let mut sums = Tensor::zeros(T::DTYPE, &[parts, width])?;
    pool::rows(sums.values_mut::<T>(), width, pool::GRAIN, |first, sums| {
        vectorized!(_ => for (part, sums) in (first..).zip(sums.chunks_exact_mut(width)) {
            let numbers = pool::share_of(count, parts, part);
            for (number, window) in numbers.clone().zip(windows.starting_at(numbers.start)) {
                let gradient = &gradient[number * channels..][..channels];
                window.visit(#[inline(always)] |tap, pixel| {
                    add_products(&mut sums[tap * channels..], gradient, &input[pixel * channels..]);
                });
            }
        });
    });
    reduce(&sums, &[true, false], T::zero(), T::plus)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::compute::testing::small_integers;
    use crate::compute::window::Padding;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]

        /// Doubles always take the direct form.
        #[test]
        fn winograds_filter_gradient_is_close_to_the_direct_one(
            sizes in [3..20usize, 3..20usize], margins in [0..3usize, 0..3usize], channels in 1..50usize, filters in 1..90usize,
        ) {
            let spans = sizes.map(|size| Span::new(size, 3, 1, 1, Padding::Explicit(margins)).unwrap());
            let shapes = [[3, sizes[0], sizes[1], channels], [3, spans[0].output, spans[1].output, filters]];
            let [input, gradient] = shapes.map(|shape| small_integers::<f64>(&shape));
            let expected = filter_gradient::<f64>(&input, &gradient, &spans, &[3, 3, channels, filters]).unwrap();
            let [input, gradient] = shapes.map(|shape| small_integers::<f32>(&shape));
            let result = pool::scope(0, || winograd::filter_gradient(&input, &gradient, spans)).unwrap().unwrap();
            let largest = expected.array::<f64>().fold(1.0f64, |largest, sum| largest.max(sum.abs()));
            let errors = result.array::<f32>().mapv(f64::from) - expected.array::<f64>();
            prop_assert!(errors.iter().all(|error| error.abs() <= 2e-5 * largest));
        }
    }
}
