//! Walks over strided, multi-dimensional positions without dividing at each one.

use std::iter::repeat_n;
use std::ops::Range;

use smallvec::SmallVec;

use crate::tensor::Dims;

/// An axis that `N` arrays share, each with its own stride. A negative stride is stored wrapped.
#[derive(Clone, Copy, Debug)]
pub struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [usize; N],
}

/// Axes from the outermost in, with those of size one dropped and neighbours merged where every array allows.
#[derive(Clone, Debug, Default)]
pub struct Grid<const N: usize>(pub SmallVec<Axis<N>, 4>);

/// The strides of a row-major array.
pub fn strides_of(shape: &[usize]) -> Dims {
    let mut strides = Dims::from_iter(repeat_n(1, shape.len()));
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

/// The strides that read a row-major array as if broadcast to `rank` axes.
pub fn broadcast_strides(shape: &[usize], rank: usize) -> Dims {
    let own = strides_of(shape).into_iter().zip(shape).map(|(stride, &size)| if size == 1 { 0 } else { stride });
    repeat_n(0, rank - shape.len()).chain(own).collect()
}

impl<const N: usize> Grid<N> {
    pub fn new(axes: impl IntoIterator<Item = (usize, [usize; N])>) -> Self {
        let mut merged = SmallVec::<Axis<N>, 4>::new();
        for (size, strides) in axes.into_iter().filter(|axis| axis.0 != 1) {
            match merged.last_mut() {
                Some(outer) if outer.strides == strides.map(|stride| stride.wrapping_mul(size)) => {
                    *outer = Axis { size: outer.size * size, strides };
                }
                _ => merged.push(Axis { size, strides }),
            }
        }
        Self(merged)
    }

    /// The number of positions.
    pub fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.size).product()
    }

    /// Each array's offset at the last position. The grid must not be empty.
    pub fn last(&self) -> [usize; N] {
        std::array::from_fn(|array| self.0.iter().map(|axis| (axis.size - 1) * axis.strides[array]).sum())
    }

    /// Removes the innermost axis; a grid without axes gives one of size one.
    pub fn pop(&mut self) -> Axis<N> {
        self.0.pop().unwrap_or(Axis { size: 1, strides: [1; N] })
    }

    /// Calls `visit` with each array's offset at the positions in `range`, counted in row-major order.
    #[inline(always)]
    pub fn walk(&self, range: Range<usize>, mut visit: impl FnMut([usize; N])) {
        let axes = self.0.as_slice();
        let mut index = Dims::from_iter(repeat_n(0, axes.len()));
        let (index, mut offsets, mut rest) = (index.as_mut_slice(), [0usize; N], range.start);
        let advance = |offsets: &mut [usize; N], axis: &Axis<N>, steps: usize| {
            (0..N).for_each(|array| {
                offsets[array] = offsets[array].wrapping_add(axis.strides[array].wrapping_mul(steps))
            });
        };
        for (axis, index) in axes.iter().zip(&mut *index).rev() {
            if rest > 0 {
                (*index, rest) = (rest % axis.size, rest / axis.size);
                advance(&mut offsets, axis, *index);
            }
        }
        for _ in range {
            visit(offsets);
            for (axis, index) in axes.iter().zip(&mut *index).rev() {
                *index += 1;
                advance(&mut offsets, axis, 1);
                if *index < axis.size {
                    break;
                }
                *index = 0;
                advance(&mut offsets, axis, axis.size.wrapping_neg());
            }
        }
    }
}
