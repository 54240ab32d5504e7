//! Reads any block of a tensor as if the tensor had been broadcast to a larger shape.

use std::iter::repeat_n;

use crate::compute::grid::{Axis, Grid, broadcast_strides};
use crate::error::{Result, joined};
use crate::tensor::{Dims, Tensor};

/// The shape that all of `shapes` broadcast to, by NumPy's rules.
pub fn broadcast_shape<'a>(shapes: impl Iterator<Item = &'a [usize]> + Clone) -> Result<Dims> {
    let mut result = Dims::from_iter(repeat_n(1, shapes.clone().map(<[usize]>::len).max().unwrap_or(0)));
    for shape in shapes.clone() {
        for (common, &size) in result.iter_mut().rev().zip(shape.iter().rev()) {
            if *common == 1 {
                *common = size;
            } else if size != 1 && size != *common {
                let listed =
                    joined(shapes.filter(|shape| !shape.is_empty()).map(|shape| format!("{shape:?}")), " and ");
                return Err(invalid!("shapes {listed} cannot be broadcast together"));
            }
        }
    }
    Ok(result)
}

/// A tensor with fewer elements than the shape that it is read as.
pub(super) struct Stretched<'a> {
    tensor: &'a Tensor,
    /// Starts at the first axis along which the tensor varies.
    grid: Grid<1>,
    /// The values repeat after this many.
    pub period: usize,
}

impl<'a> Stretched<'a> {
    pub fn new(tensor: &'a Tensor, shape: &[usize]) -> Self {
        if tensor.len() == 1 {
            return Self { tensor, grid: Grid::default(), period: 1 };
        }
        let axes = shape.iter().zip(broadcast_strides(tensor.shape(), shape.len()));
        let grid = Grid::new(axes.skip_while(|axis| axis.1 == 0).map(|(&size, stride)| (size, [stride])));
        Self { tensor, period: grid.count(), grid }
    }

    /// The address of the `len` values from position `start`: in the tensor if they lie together, else in `spare`.
    ///
    /// # Safety
    /// `spare` must have aligned room for `len` elements. Strings there are copies of bits, never to be dropped.
    pub unsafe fn block(&self, start: usize, len: usize, spare: *mut u8) -> *const u8 {
        let (size, source) = (self.tensor.storage().size(), self.tensor.as_ptr().cast_const());
        let start = if self.period == 1 { 0 } else { start % self.period };
        if self.grid.0.len() <= 1 && start + len <= self.period {
            return source.wrapping_add(start * size);
        }
        // SAFETY: each type has the size of the elements, and the caller vouches for `spare`.
        unsafe {
            match size {
                1 => self.write::<u8>(start, len, spare),
                2 => self.write::<u16>(start, len, spare),
                4 => self.write::<u32>(start, len, spare),
                8 => self.write::<u64>(start, len, spare),
                16 => self.write::<[u64; 2]>(start, len, spare),
                _ => self.write::<[u64; 3]>(start, len, spare),
            }
        }
        spare
    }

    unsafe fn write<T: Copy>(&self, start: usize, len: usize, spare: *mut u8) {
        // SAFETY: as in `block`.
        let (source, out) = unsafe {
            let source = std::slice::from_raw_parts(self.tensor.as_ptr().cast::<T>(), self.tensor.len());
            (source, std::slice::from_raw_parts_mut(spare.cast::<T>(), len))
        };
        repeat(source, &self.grid.0, self.period, start, out);
    }
}

/// Writes the endless repetition of `axes`, which span `period` positions, from position `start` on.
fn repeat<T: Copy>(source: &[T], axes: &[Axis<1>], period: usize, start: usize, out: &mut [T]) {
    if period == 1 {
        return vectorized!(_ => out.fill(source[0]));
    }
    let mut written = period.min(out.len());
    let (head, tail) = out[..written].split_at_mut(written.min(period - start));
    expand(source, axes, period, start, head);
    expand(source, axes, period, 0, tail);
    while written < out.len() {
        let count = written.min(out.len() - written);
        out.copy_within(..count, written);
        written += count;
    }
}

/// Writes positions of `axes` from `start` on. The tensor varies along the first axis and every second one after.
fn expand<T: Copy>(source: &[T], axes: &[Axis<1>], span: usize, start: usize, mut out: &mut [T]) {
    let [varying, repeated, inner @ ..] = axes else { return out.copy_from_slice(&source[start..][..out.len()]) };
    let span = span / varying.size;
    let (period, mut index, mut within) = (span / repeated.size, start / span, start % span);
    while !out.is_empty() {
        if period == 1 && within == 0 {
            let done = match span {
                2 => repeat_each::<T, 2>(&source[index..], out),
                3 => repeat_each::<T, 3>(&source[index..], out),
                4 => repeat_each::<T, 4>(&source[index..], out),
                _ => 0,
            };
            (out, index) = (&mut out[done * span..], index + done);
            let rows = out.chunks_mut(span).zip(&source[index..]);
            return vectorized!(_ => for (row, &value) in rows {
                row.fill(value);
            });
        }
        let (part, rest) = out.split_at_mut((span - within).min(out.len()));
        repeat(&source[index * varying.strides[0]..], inner, period, within % period, part);
        (out, index, within) = (rest, index + 1, 0);
    }
}

/// Fills whole rows that are too short for a loop of their own. Returns how many there were.
fn repeat_each<T: Copy, const N: usize>(source: &[T], out: &mut [T]) -> usize {
    out.as_chunks_mut::<N>().0.iter_mut().zip(source).map(|(row, &value)| *row = [value; N]).count()
}
