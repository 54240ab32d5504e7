//! Windows that slide over up to three spatial axes, channels last. Padding takes no part in a window.

use std::ops::Range;

use super::reduce::accumulate;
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
                vectorized!(_ => for (out, window) in output.chunks_exact_mut(channels).zip(self.starting_at(first)) {
                    out.fill(identity);
                    window.visit(#[inline(always)] |_, pixel| {
                        accumulate(out, &input[pixel * channels..][..channels], &combine);
                    });
                    let count = window.count();
                    for value in out {
                        *value = finish(*value, count);
                    }
                });
            });
            Ok(())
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

impl Window<'_> {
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
