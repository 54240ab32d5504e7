//! Strided copies: the one mechanism under transposes, slices, joins, tiles and pads. Any dtype can be moved.

use std::any::TypeId;
use std::iter::repeat_n;
use std::ops::Range;

use bytemuck::Pod;

use super::grid::{Axis, Grid, broadcast_strides, strides_of};
use crate::error::Result;
use crate::pool::{self, Shared};
use crate::tensor::{Dims, Element, Tensor, element_count};

/// Where a region lies in a tensor, in elements. A negative stride is stored wrapped.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub start: usize,
    pub strides: &'a [usize],
}

impl Layout<'_> {
    fn fits(&self, shape: &[usize], len: usize) -> bool {
        let (mut low, mut high) = (self.start as i128, self.start as i128);
        for (&size, &stride) in shape.iter().zip(self.strides) {
            let reach = (size as i128 - 1) * stride.cast_signed() as i128;
            *(if reach < 0 { &mut low } else { &mut high }) += reach;
        }
        self.strides.len() == shape.len() && low >= 0 && high < len as i128
    }
}

/// Copies a region of `shape`. Panics if it leaves either tensor. `to` must not visit an element twice.
pub fn copy_region(shape: &[usize], source: &Tensor, from: Layout, target: &mut Tensor, to: Layout) {
    if shape.contains(&0) {
        return;
    }
    assert!(from.fits(shape, source.len()) && to.fits(shape, target.len()), "a copy leaves its tensor");
    let mut outer = Grid::new((0..shape.len()).map(|axis| (shape[axis], [from.strides[axis], to.strides[axis]])));
    let columns = outer.pop();
    // In a transpose, the axis that is contiguous in the source joins the inner loops, so that both sides use
    // their cache lines whole.
    let contiguous = outer.0.iter().position(|axis| axis.strides[0] == 1).filter(|_| columns.strides[0] > 1);
    let rows = if let Some(index) = contiguous { outer.0.remove(index) } else { outer.pop() };
    with_storage!(source.storage(), T => {
        let source = Shared(source.values::<T>()[from.start..].as_ptr().cast_mut());
        let target = Shared(target.values_mut::<T>()[to.start..].as_mut_ptr());
        share_planes(&outer, rows, columns, &|[from, to], rows, columns| {
            // SAFETY: the region fits both tensors, and each element of the target belongs to one task.
            unsafe { copy_plane(source.get().wrapping_add(from), target.get().wrapping_add(to), rows, columns) }
        });
    });
}

type PlaneTask<'a> = dyn Fn([usize; 2], Axis<2>, Axis<2>) + Sync + 'a;

/// Shares out whole planes if there are many, and otherwise cuts each along its longer useful axis.
fn share_planes(outer: &Grid<2>, rows: Axis<2>, columns: Axis<2>, task: &PlaneTask) {
    const MANY: usize = 8;
    /// Rows are worth sharing early: the thread that made them, and the one that reads them next, is often the same.
    const ROW_WEIGHT: usize = 3;
    let part = |offsets: [usize; 2], axis: Axis<2>, range: Range<usize>| {
        let moved = [0, 1].map(|side| offsets[side].wrapping_add(axis.strides[side].wrapping_mul(range.start)));
        (moved, Axis { size: range.len(), ..axis })
    };
    let planes = outer.count();
    if planes >= MANY {
        let copy = |range| outer.walk(range, |offsets| task(offsets, rows, columns));
        return pool::ranges(planes, rows.size * columns.size, copy);
    }
    outer.walk(0..planes, |offsets| {
        if rows.size >= MANY {
            pool::ranges(rows.size, ROW_WEIGHT * columns.size, |range| {
                let (offsets, rows) = part(offsets, rows, range);
                task(offsets, rows, columns);
            });
        } else {
            pool::ranges(columns.size, rows.size, |range| {
                let (offsets, columns) = part(offsets, columns, range);
                task(offsets, rows, columns);
            });
        }
    });
}

/// # Safety
/// Every position must be readable in `source`, and writable in `target` by this thread alone.
unsafe fn copy_plane<T: Element>(source: *const T, target: *mut T, rows: Axis<2>, columns: Axis<2>) {
    /// Shorter rows cost less as plain loops than as calls.
    const SHORT: usize = 8;
    const TILE: usize = 32;
    let at = |row: usize, column: usize, rows: Axis<2>, columns: Axis<2>| {
        let offset =
            |side: usize| rows.strides[side].wrapping_mul(row).wrapping_add(columns.strides[side].wrapping_mul(column));
        (source.wrapping_add(offset(0)), target.wrapping_add(offset(1)))
    };
    if columns.size >= SHORT && matches!(columns.strides, [0 | 1, 1]) {
        for row in 0..rows.size {
            let (from, to) = at(row, 0, rows, columns);
            // SAFETY: the row is contiguous in the target, and contiguous or one element in the source.
            unsafe {
                let to = std::slice::from_raw_parts_mut(to, columns.size);
                match columns.strides[0] {
                    0 => to.fill((*from).clone()),
                    _ => to.clone_from_slice(std::slice::from_raw_parts(from, columns.size)),
                }
            }
        }
        return;
    }
    let (rows, columns) =
        if columns.size < SHORT && rows.size > columns.size { (columns, rows) } else { (rows, columns) };
    for first in (0..columns.size).step_by(TILE) {
        for row in 0..rows.size {
            for column in first..columns.size.min(first + TILE) {
                let (from, to) = at(row, column, rows, columns);
                // SAFETY: the position lies in the plane.
                unsafe { (*to).clone_from(&*from) };
            }
        }
    }
}

/// Copies a matrix of `rows` by `columns` to its transpose. The rows of each side are its stride apart.
///
/// # Safety
/// Both matrices must be valid and apart, and the target this thread's alone.
pub unsafe fn copy_transposed<T: Pod>(
    source: *const T,
    source_stride: usize,
    target: *mut T,
    target_stride: usize,
    [rows, columns]: [usize; 2],
) {
    /// A square of this side is turned in registers.
    const SIDE: usize = 4;
    if size_of::<T>() == 8 && TypeId::of::<T>() != TypeId::of::<u64>() {
        // SAFETY: the caller's contract. As words, the two parts of a complex number move together.
        return unsafe {
            copy_transposed::<u64>(source.cast(), source_stride, target.cast(), target_stride, [rows, columns])
        };
    }
    let from = move |row: usize, column: usize| source.wrapping_add(row * source_stride + column);
    let to = move |row: usize, column: usize| target.wrapping_add(column * target_stride + row);
    let (whole_rows, whole_columns) = (rows / SIDE * SIDE, columns / SIDE * SIDE);
    vectorized!(_ => for row in (0..whole_rows).step_by(SIDE) {
        for column in (0..whole_columns).step_by(SIDE) {
            // SAFETY: the square lies in both matrices.
            unsafe {
                let read = |step: usize| from(row + step, column).cast::<[T; SIDE]>().read_unaligned();
                let (a, b, c, d) = (read(0), read(1), read(2), read(3));
                for step in 0..SIDE {
                    to(row, column + step).cast::<[T; SIDE]>().write_unaligned([a[step], b[step], c[step], d[step]]);
                }
            }
        }
    });
    for (rows, columns) in [(0..whole_rows, whole_columns..columns), (whole_rows..rows, 0..columns)] {
        for column in columns {
            // SAFETY: the positions lie in both matrices.
            rows.clone().for_each(|row| unsafe { to(row, column).write_unaligned(from(row, column).read_unaligned()) });
        }
    }
}

/// A region of `source`, as a tensor of its own. One that is contiguous shares the source's memory.
pub fn extract(source: &Tensor, shape: &[usize], from: Layout) -> Result<Tensor> {
    if element_count(shape)? == 0 {
        return Tensor::blank(source.dtype(), shape);
    }
    let strides = strides_of(shape);
    if (0..shape.len()).all(|axis| shape[axis] == 1 || from.strides[axis] == strides[axis]) {
        return Ok(source.window(from.start, shape));
    }
    let mut target = Tensor::blank(source.dtype(), shape)?;
    copy_region(shape, source, from, &mut target, Layout { start: 0, strides: &strides });
    Ok(target)
}

/// As [`Tensor::into_unique`], with a large copy shared among threads.
pub fn unshared(source: Tensor) -> Result<Tensor> {
    if source.is_unique() || source.len() < 2 * pool::GRAIN {
        return source.into_unique();
    }
    // Split as element-wise work is, so that each thread copies what its own cache is likely to hold.
    let mut copy = Tensor::blank(source.dtype(), source.shape())?;
    with_storage!(source.storage(), T => pool::rows(copy.values_mut::<T>(), 1, 1, |first, out| {
        out.clone_from_slice(&source.values()[first..][..out.len()]);
    }));
    Ok(copy)
}

/// Axis `i` of the result is axis `order[i]` of `source`.
pub fn transpose(source: &Tensor, order: &[usize]) -> Result<Tensor> {
    let permuted = |values: &[usize]| order.iter().map(|&axis| values[axis]).collect::<Dims>();
    extract(source, &permuted(source.shape()), Layout { start: 0, strides: &permuted(&strides_of(source.shape())) })
}

pub fn broadcast_to(source: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let mut pairs = source.shape().iter().rev().zip(shape.iter().rev());
    let fits = source.rank() <= shape.len() && pairs.all(|(&from, &to)| from == 1 || from == to);
    require!(fits, "shape {:?} cannot be broadcast to {shape:?}", source.shape())?;
    extract(source, shape, Layout { start: 0, strides: &broadcast_strides(source.shape(), shape.len()) })
}

/// Surrounds each axis with `[before, after]` copies of the scalar `value`.
pub fn pad(source: &Tensor, margins: &[[usize; 2]], value: &Tensor) -> Result<Tensor> {
    if margins.iter().all(|margin| *margin == [0, 0]) {
        return Ok(source.clone());
    }
    let padded = |(&size, [before, after]): (&usize, &[usize; 2])| size.saturating_add(*before).saturating_add(*after);
    let shape: Dims = source.shape().iter().zip(margins).map(padded).collect();
    let mut target = Tensor::blank(source.dtype(), &shape)?;
    let (strides, repeat) = (strides_of(&shape), Dims::from_iter(repeat_n(0, shape.len())));
    // Each axis fills its two margins and narrows the region, which ends as the source's place.
    let (mut region, mut start) = (shape.clone(), 0);
    for (axis, (&size, &[before, after])) in source.shape().iter().zip(margins).enumerate() {
        for (first, width) in [(0, before), (before + size, after)] {
            region[axis] = width;
            let to = Layout { start: start + first * strides[axis], strides: &strides };
            copy_region(&region, value, Layout { start: 0, strides: &repeat }, &mut target, to);
        }
        region[axis] = size;
        start += before * strides[axis];
    }
    let from = Layout { start: 0, strides: &strides_of(source.shape()) };
    copy_region(&region, source, from, &mut target, Layout { start, strides: &strides });
    Ok(target)
}

/// Fills `target` with `parts` side by side, each taken as `rows` rows.
pub fn join<'a>(parts: impl IntoIterator<Item = &'a Tensor>, rows: usize, mut target: Tensor) -> Tensor {
    let (width, mut start) = (target.len().checked_div(rows).unwrap_or(0), 0);
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        let columns = part.len() / rows;
        let (from, to) = (Layout { start: 0, strides: &[columns, 1] }, Layout { start, strides: &[width, 1] });
        copy_region(&[rows, columns], part, from, &mut target, to);
        start += columns;
    }
    target
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayD, Slice};
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn ramp(shape: &[usize]) -> Tensor {
        Tensor::collect(shape, 1i32..).unwrap()
    }

    proptest! {
        #[test]
        fn transposes_match_ndarray(shape in vec(0..20usize, 4), order in Just(vec![0, 1, 2, 3]).prop_shuffle()) {
            let source = ramp(&shape);
            let result = pool::scope(0, || transpose(&source, &order)).unwrap();
            prop_assert_eq!(result.array::<i32>(), source.array::<i32>().permuted_axes(order));
        }

        #[test]
        fn pads_match_ndarray(shape in vec(0..12usize, 3), margins in vec([0..3usize, 0..3usize], 3)) {
            let source = ramp(&shape);
            let result = pad(&source, &margins, &Tensor::scalar(-1).unwrap()).unwrap();
            let mut expected = ArrayD::from_elem(result.shape(), -1);
            let inside = |axis: usize| Slice::from(margins[axis][0]..margins[axis][0] + shape[axis]);
            expected.slice_each_axis_mut(|axis| inside(axis.axis.0)).assign(&source.array::<i32>());
            prop_assert_eq!(result.array::<i32>(), expected);
        }
    }
}
