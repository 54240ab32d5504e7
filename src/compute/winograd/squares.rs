//! Images cut into overlapping squares.

use std::ops::Range;

use super::transform::Vector;
use crate::compute::simd::{Lanes, Simd};
use crate::compute::window::Span;
use crate::error::Result;
use crate::tensor::{DType, Tensor};

/// Keeps the rows of a product from falling on the same sets of the cache.
pub const ROW_GAP: usize = 16;

/// The cells that squares of `size` outputs read, where the windows are `spans`.
pub struct Squares<'a> {
    images: &'a [f32],
    /// A pixel of the padding.
    zeros: Tensor,
    pub spans: [Span; 2],
    size: usize,
    /// The images, and the squares down and across each.
    counts: [usize; 3],
}

impl<'a> Squares<'a> {
    pub fn new(images: &'a Tensor, spans: [Span; 2], size: usize) -> Result<Self> {
        let [batch, height, width, channels] = images.dims("the images")?;
        assert_eq!([height, width], spans.map(|span| span.input));
        let counts = [batch, spans[0].output.div_ceil(size), spans[1].output.div_ceil(size)];
        Ok(Self { images: images.values(), zeros: Tensor::zeros(DType::F32, &[channels])?, spans, size, counts })
    }

    pub fn count(&self) -> usize {
        self.counts.iter().product()
    }

    pub fn channels(&self) -> usize {
        self.zeros.len()
    }

    /// A square's image, and the row and the column of its first output.
    #[inline]
    pub fn place(&self, square: usize) -> [usize; 3] {
        let [_, down, across] = self.counts;
        [square / (down * across), square / across % down * self.size, square % across * self.size]
    }

    /// Applies `transform` down and across some channels of a square. Each point's values go `stride` after the last's,
    /// which is whole vectors.
    #[inline(always)]
    pub fn evaluate<S: Simd, const CELLS: usize, const N: usize>(
        &self,
        simd: S,
        transform: impl Fn(S, [Vector<S>; CELLS]) -> [Vector<S>; N],
        (square, channels): (usize, Range<usize>),
        out: &mut [f32],
        stride: usize,
    ) {
        let ([image, top, left], [rows, columns], zeros) =
            (self.place(square), &self.spans, self.zeros.values::<f32>());
        let mut pixels = [[zeros[channels.clone()].as_ptr(); CELLS]; CELLS];
        for (column, pixels) in pixels.iter_mut().enumerate() {
            for (row, pixel) in pixels.iter_mut().enumerate() {
                let (y, x) = (rows.position(top, row), columns.position(left, column));
                if y < rows.input && x < columns.input {
                    *pixel = self.images[((image * rows.input + y) * columns.input + x) * zeros.len()..]
                        [channels.clone()]
                    .as_ptr();
                }
            }
        }
        let (zero, lanes) = (f32::splat(simd, 0.0), f32::lanes(simd));
        assert!(out.len() >= N * N * stride && channels.len().next_multiple_of(lanes) <= stride);
        for offset in (0..channels.len()).step_by(lanes) {
            let mut halfway = [[zero; CELLS]; N];
            for (column, pixels) in pixels.iter().enumerate() {
                let mut cells = [zero; CELLS];
                for (cell, pixel) in cells.iter_mut().zip(pixels) {
                    // SAFETY: each pixel has these channels.
                    *cell = unsafe { f32::load(simd, pixel.add(offset), channels.len() - offset) };
                }
                for (line, &value) in halfway.iter_mut().zip(&transform(simd, cells)) {
                    line[column] = value;
                }
            }
            for (row, &line) in halfway.iter().enumerate() {
                for (column, &value) in transform(simd, line).iter().enumerate() {
                    // SAFETY: the length was checked above.
                    unsafe {
                        f32::store(simd, out.as_mut_ptr().add((row * N + column) * stride + offset), lanes, value)
                    };
                }
            }
        }
    }
}
