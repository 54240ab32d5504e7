//! Windows that slide over up to three spatial axes, channels last. Padding takes no part in a window.

use std::ops::Range;

use smallvec::SmallVec;

use super::number::Ordered;
use super::reduce::keep_loop_as_written;
use super::window::Span;
use crate::error::Result;
use crate::pool;
use crate::tensor::{Dims, Element, Tensor};

/// The windows of a batch of images. Windows and input pixels are numbered across the whole batch.
#[derive(Clone, Copy)]
pub struct Windows {
    spans: [Span; 3],
    axes: usize,
    pub batch: usize,
    pub channels: usize,
}

/// One place of the window.
#[derive(Clone)]
pub struct Window<'a> {
    spans: &'a [Span; 3],
    image: usize,
    place: [usize; 3],
    taps: [Range<usize>; 3],
}

impl Windows {
    pub fn new(batch: usize, spans: &[Span], channels: usize) -> Self {
        let mut volume = [Span::UNIT; 3];
        volume[3 - spans.len()..].copy_from_slice(spans);
        Self { spans: volume, axes: spans.len(), batch, channels }
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans[3 - self.axes..]
    }

    fn shape(&self, size: fn(&Span) -> usize) -> Dims {
        [self.batch].into_iter().chain(self.spans().iter().map(size)).chain([self.channels]).collect()
    }

    pub fn input_shape(&self) -> Dims {
        self.shape(|span| span.input)
    }

    pub fn output_shape(&self) -> Dims {
        self.shape(|span| span.output)
    }

    /// The number of input pixels in one image.
    pub fn pixels(&self) -> usize {
        self.spans.iter().map(|span| span.input).product()
    }

    /// The number of windows on one image.
    pub fn per_image(&self) -> usize {
        self.spans.iter().map(|span| span.output).product()
    }

    /// The work of visiting every channel of one window.
    pub fn cost(&self) -> usize {
        self.spans.iter().fold(self.channels, |cost, span| cost.saturating_mul(span.size.min(span.input)))
    }

    /// The windows from number `first` on, without end. There must be some.
    #[inline(always)]
    pub fn starting_at(&self, first: usize) -> impl Iterator<Item = Window<'_>> {
        let (spans, mut image, mut place) = (&self.spans, first, [0; 3]);
        for axis in (0..3).rev() {
            (image, place[axis]) = (image / spans[axis].output, image % spans[axis].output);
        }
        let mut next = Window { spans, image, place, taps: [0, 1, 2].map(|axis| spans[axis].taps(place[axis])) };
        std::iter::repeat_with(
            #[inline(always)]
            move || {
                let window = next.clone();
                next.advance();
                window
            },
        )
    }

    /// Folds each window from `identity`; `finish` then gets the result and the number of values in it.
    pub fn fold<T: Element + Copy>(
        &self,
        input: &[T],
        identity: T,
        combine: impl Fn(T, T) -> T + Sync,
        finish: impl Fn(T, usize) -> T + Sync,
    ) -> Result<Tensor> {
        let channels = self.channels;
        Tensor::build(&self.output_shape(), |output| {
            pool::rows(output, channels, self.cost(), |first, output| {
                let mut starts = Starts::new();
                vectorized!(_ => for (out, window) in output.chunks_exact_mut(channels).zip(self.starting_at(first)) {
                    window.find_starts(channels, &mut starts);
                    let finish = |value| finish(value, starts.len());
                    let done = fold_channels::<T, LANES>(input, &starts, out, identity, &combine, finish);
                    fold_channels::<T, 1>(&input[done..], &starts, &mut out[done..], identity, &combine, finish);
                });
            });
            Ok(())
        })
    }

    /// The gradient of max pooling: each of `gradient` goes to its window's first maximum.
    pub fn route_to_maxima<T: Ordered>(&self, input: &[T], gradient: &[T]) -> Result<Tensor> {
        let channels = self.channels;
        self.spread::<T>(|image, numbers| {
            let (input, mut starts) = (&input[numbers.start / numbers.len() * image.len()..], Starts::new());
            vectorized!(_ => for (number, window) in numbers.zip(self.starting_at(0)) {
                window.find_starts(channels, &mut starts);
                let gradient = &gradient[number * channels..][..channels];
                let done = route_channels::<T, LANES>(input, &starts, gradient, image);
                route_channels::<T, 1>(&input[done..], &starts, &gradient[done..], &mut image[done..]);
            });
        })
    }

    /// A tensor of the input's shape that starts as zeros. `add` gets each image of it, and the numbers of that
    /// image's windows. Within the image alone, those are the windows from zero on.
    pub fn spread<T: Element>(&self, add: impl Fn(&mut [T], Range<usize>) + Sync) -> Result<Tensor> {
        let mut result = Tensor::blank(T::DTYPE, &self.input_shape())?;
        let (width, count) = (self.pixels() * self.channels, self.per_image());
        pool::rows(result.values_mut(), width, count.saturating_mul(self.cost()), |first, images| {
            for (image, values) in (first..).zip(images.chunks_exact_mut(width)) {
                values.fill(T::default());
                if count > 0 {
                    add(values, image * count..(image + 1) * count);
                }
            }
        });
        Ok(result)
    }
}

/// Where the channels of each pixel of a window start.
type Starts = SmallVec<usize, 64>;

/// Channels are taken this many at a time, so that a window's running results stay in registers.
const LANES: usize = 16;

/// Fills as much of `out` as is whole groups of `N` channels, and returns how much that is.
#[inline(always)]
fn fold_channels<T: Copy, const N: usize>(
    input: &[T],
    starts: &[usize],
    out: &mut [T],
    identity: T,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(T) -> T,
) -> usize {
    let groups = out.as_chunks_mut::<N>().0;
    for (group, out) in groups.iter_mut().enumerate() {
        let mut totals = [identity; N];
        for start in starts {
            let values = &input[start + group * N..][..N];
            for lane in 0..N {
                totals[lane] = combine(totals[lane], values[lane]);
            }
            keep_loop_as_written();
        }
        for lane in 0..N {
            out[lane] = finish(totals[lane]);
        }
    }
    groups.len() * N
}

/// As [`fold_channels`], for one window's gradient.
#[inline(always)]
fn route_channels<T: Ordered, const N: usize>(input: &[T], starts: &[usize], gradient: &[T], image: &mut [T]) -> usize {
    let groups = gradient.as_chunks::<N>().0;
    let Some(first) = starts.first() else { return groups.len() * N };
    for (group, &gradient) in groups.iter().enumerate() {
        let (mut maxima, mut winners) = ([T::LOWEST; N], [0u32; N]);
        maxima.copy_from_slice(&input[first + group * N..][..N]);
        for (tap, start) in (1..).zip(&starts[1..]) {
            let values = &input[start + group * N..][..N];
            for lane in 0..N {
                let wins = maxima[lane] < values[lane];
                maxima[lane] = if wins { values[lane] } else { maxima[lane] };
                winners[lane] = if wins { tap } else { winners[lane] };
            }
            keep_loop_as_written();
        }
        for (tap, start) in (0..).zip(starts) {
            let sums = &mut image[start + group * N..][..N];
            for lane in 0..N {
                sums[lane] = sums[lane].plus(if winners[lane] == tap { gradient[lane] } else { T::zero() });
            }
            keep_loop_as_written();
        }
    }
    groups.len() * N
}

impl Window<'_> {
    #[inline(always)]
    fn find_starts(&self, channels: usize, starts: &mut Starts) {
        starts.clear();
        self.visit(
            #[inline(always)]
            |_, pixel| starts.push(pixel * channels),
        );
    }

    #[inline(always)]
    fn advance(&mut self) {
        for axis in (0..3).rev() {
            let next = self.place[axis] + 1;
            self.place[axis] = if next < self.spans[axis].output { next } else { 0 };
            self.taps[axis] = self.spans[axis].taps(self.place[axis]);
            if self.place[axis] > 0 {
                return;
            }
        }
        self.image += 1;
    }

    /// The number of taps that fall on the input.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.taps[0].len() * self.taps[1].len() * self.taps[2].len()
    }

    /// Calls `action` with the number of each tap that falls on the input, and of the pixel under it.
    #[inline(always)]
    pub fn visit(&self, mut action: impl FnMut(usize, usize)) {
        let ([planes, rows, columns], [z, y, x]) = (self.spans, self.place);
        for i in self.taps[0].clone() {
            let plane = self.image * planes.input + planes.position(z, i);
            for j in self.taps[1].clone() {
                let row = plane * rows.input + rows.position(y, j);
                let first_tap = i.wrapping_mul(rows.size).wrapping_add(j).wrapping_mul(columns.size);
                for k in self.taps[2].clone() {
                    action(first_tap.wrapping_add(k), row * columns.input + columns.position(x, k));
                }
            }
        }
    }
}
