//! Moves and combines rows by index: the mechanism under gathers, partitions, segments and sparse tensors.
//!
//! A row is `width` neighbouring elements. Callers check their indices; a row that does not exist is a panic.

use std::borrow::Cow;
use std::fmt::Debug;
use std::hint::select_unpredictable;
use std::ops::Range;

use num_traits::AsPrimitive;

use super::copy::broadcast_to;
use super::number::{Number, Ordered};
use super::reduce::accumulate_rows;
use crate::error::Result;
use crate::memory::ensure_room;
use crate::pool;
use crate::tensor::{DType, Element, Tensor};

/// In a list of rows, stands for no row.
pub const NOWHERE: usize = usize::MAX;

/// The elements of a tensor of any integer dtype, so that code over indices is compiled once.
pub fn indices(tensor: &Tensor) -> Result<Cow<'_, [i64]>> {
    if tensor.dtype() == DType::I64 {
        return Ok(tensor.values().into());
    }
    with_dtype!(tensor.dtype(), T in [integers] => Ok(tensor.values::<T>().iter().map(|index| index.as_()).collect()))
}

/// An index that must lie in `0..size`. `what` names it in the error.
#[inline]
pub fn position(index: i64, size: usize, what: &str) -> Result<usize> {
    if (index as u64) < size as u64 {
        Ok(index as usize)
    } else {
        Err(invalid!("{what} {index} is not in [0, {size})"))
    }
}

pub fn check_positions(indices: &[i64], size: usize, what: &str) -> Result<()> {
    let largest = vectorized!(_ => indices.iter().fold(0, |largest, &index| largest.max(index as u64)));
    if largest < size as u64 {
        Ok(())
    } else {
        indices.iter().try_for_each(|&index| position(index, size, what).map(drop))
    }
}

/// The elements of an integer tensor, which must all lie in `0..size`.
pub fn positions(tensor: &Tensor, size: usize, what: &str) -> Result<Vec<usize>> {
    let values = indices(tensor)?;
    check_positions(&values, size, what)?;
    Ok(values.iter().map(|&index| index as usize).collect())
}

/// What becomes of an index that lies outside its shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strays {
    Fail,
    /// It leads [`NOWHERE`].
    Ignore,
}

/// The offsets under `strides` of the `count` indices into `shape` that lie one after another in `flat`.
pub fn offsets<I: AsPrimitive<i64> + Debug + Sync>(
    flat: &[I],
    count: usize,
    [shape, strides]: [&[usize]; 2],
    strays: Strays,
) -> Result<Vec<usize>> {
    /// Returns whether all lie inside. A constant `rank` lets the loop vectorise.
    #[inline(always)]
    fn fill<I: AsPrimitive<i64>>(
        out: &mut [usize],
        flat: &[I],
        rank: usize,
        shape: &[usize],
        strides: &[usize],
    ) -> bool {
        let (shape, strides, mut all_inside) = (&shape[..rank], &strides[..rank], true);
        for (out, index) in out.iter_mut().zip(flat.chunks_exact(rank)) {
            let (mut offset, mut is_inside) = (0usize, true);
            for axis in 0..rank {
                let at = index[axis].as_() as usize;
                offset = offset.wrapping_add(at.wrapping_mul(strides[axis]));
                is_inside &= at < shape[axis];
            }
            *out = if is_inside { offset } else { NOWHERE };
            all_inside &= is_inside;
        }
        all_inside
    }
    let (mut offsets, rank) = (scratch(count, 0)?, shape.len());
    pool::try_rows(&mut offsets, 1, rank + 1, |first, out| {
        let flat = &flat[first * rank..];
        let all_inside = vectorized!(_ => match rank {
            0 => true,
            1 => fill(out, flat, 1, shape, strides),
            2 => fill(out, flat, 2, shape, strides),
            3 => fill(out, flat, 3, shape, strides),
            _ => fill(out, flat, rank, shape, strides),
        });
        if all_inside || strays == Strays::Ignore {
            return Ok(());
        }
        let stray = out.iter().take_while(|&&offset| offset != NOWHERE).count();
        Err(invalid!("index {:?} does not lie in shape {shape:?}", &flat[stray * rank..][..rank]))
    })?;
    Ok(offsets)
}

/// A vector whose length came from outside, so that there may be no memory for it.
pub fn scratch<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    ensure_room(len.saturating_mul(size_of::<T>())).map(|()| vec![value; len])
}

/// A tensor that may be written, and that starts as `value` broadcast to `shape`.
pub fn filled(shape: &[usize], value: &Tensor) -> Result<Tensor> {
    broadcast_to(value, shape)?.into_unique()
}

/// The shortest rows cost less as plain moves than as calls.
#[inline(always)]
pub fn copy_row<T: Clone>(out: &mut [T], row: &[T]) {
    match row.len() {
        1 => out[..1].clone_from_slice(row),
        2 => out[..2].clone_from_slice(row),
        3 => out[..3].clone_from_slice(row),
        _ => out.clone_from_slice(row),
    }
}

/// A tensor of `shape` whose row `i` is row `picks[i]` of `source`, or zeros for [`NOWHERE`].
pub fn take(source: &Tensor, picks: &[usize], shape: &[usize]) -> Result<Tensor> {
    let mut output = Tensor::blank(source.dtype(), shape)?;
    let width = output.len().checked_div(picks.len()).unwrap_or(0);
    with_storage!(source.storage(), T => pool::rows(output.values_mut::<T>(), width, width + 4, |first, out| {
        take_rows(source.values(), &picks[first..], width, out);
    }));
    Ok(output)
}

/// As [`take`], for picks along `axis` that are worked out where they are needed. `find` gets the number of a line,
/// counted over the earlier axes, and fills in its picks.
///
/// The lines fall into `parts` equal stretches, which are filled side by side. That suits stretches that read the same
/// memory.
pub fn take_lines(
    source: &Tensor,
    shape: &[usize],
    axis: usize,
    parts: usize,
    find: &(dyn Fn(usize, &mut [usize]) + Sync),
) -> Result<Tensor> {
    let mut output = Tensor::blank(source.dtype(), shape)?;
    if output.is_empty() {
        return Ok(output);
    }
    let (length, width) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let (size, stretch) = (length * width, output.len() / (length * width) / parts);
    with_storage!(source.storage(), T => {
        let start = pool::Shared(output.values_mut::<T>().as_mut_ptr());
        pool::try_ranges(stretch, parts * length * (width + 4), |lines| {
            let mut picks = scratch(length, NOWHERE)?;
            for line in lines.flat_map(|line| (0..parts).map(move |part| part * stretch + line)) {
                find(line, &mut picks);
                // SAFETY: the line lies within `output`, and the ranges are disjoint, so no other task has it.
                let out = unsafe { std::slice::from_raw_parts_mut(start.get().add(line * size), size) };
                take_rows(source.values(), &picks, width, out);
            }
            Ok(())
        })
    })?;
    Ok(output)
}

fn take_rows<T: Element>(source: &[T], picks: &[usize], width: usize, out: &mut [T]) {
    if width == 1 {
        let zero = T::default();
        for (out, &row) in out.iter_mut().zip(picks) {
            let from = select_unpredictable(row < source.len(), source.as_ptr().wrapping_add(row), &raw const zero);
            // SAFETY: the pointer is to an element of `source`, or to `zero`.
            out.clone_from(unsafe { &*from });
        }
        return;
    }
    // Rows of a few cache lines cost less as vector moves than as calls. The last move overlaps the one before.
    // A captured length would not be a constant in the vectorized code, and each move would be a call again.
    let line = || 64 / size_of::<T>();
    if !std::mem::needs_drop::<T>() && (line()..=4 * line()).contains(&width) {
        return vectorized!(_ => {
            let (line, width) = (line(), width);
            for (out, &row) in out.chunks_exact_mut(width).zip(picks) {
                let row = (row != NOWHERE).then(|| &source[row * width..][..width]);
                let mut fill = |start: usize| match row {
                    Some(row) => out[start..start + line].clone_from_slice(&row[start..start + line]),
                    None => out[start..start + line].fill(T::default()),
                };
                for start in [0, line, 2 * line] {
                    if start + line < width {
                        fill(start);
                    }
                }
                fill(width - line);
            }
        });
    }
    for (out, &row) in out.chunks_exact_mut(width).zip(picks) {
        if row == NOWHERE { out.fill(T::default()) } else { copy_row(out, &source[row * width..][..width]) }
    }
}

/// Writes row `i` of `source` over row `places[i]` of `target`, in order. `source` has a row for each place.
pub fn put(target: &mut Tensor, places: &[usize], source: &Tensor) {
    fn copy<T: Element>(target: &mut [T], places: &[usize], source: &[T]) {
        let width = source.len() / places.len();
        // A task owns some target rows, and can find their sources only if the places are sorted.
        let work = (places.len() * (width + 8)).min(target.len());
        let work = if work >= 2 * pool::GRAIN && places.is_sorted() { work } else { 0 };
        pool::rows(target, width, work.div_ceil((target.len() / width).max(1)), |first, out| {
            let own = if work > 0 { leading_to(places, first..first + out.len() / width) } else { 0..places.len() };
            for (row, &place) in source[own.start * width..].chunks_exact(width).zip(&places[own]) {
                if place != NOWHERE {
                    copy_row(&mut out[(place - first) * width..][..width], row);
                }
            }
        });
    }
    if !source.is_empty() {
        with_storage!(source.storage(), T => copy::<T>(target.values_mut(), places, source.values()));
    }
}

/// The part of the sorted `places` that lies in `rows`.
fn leading_to(places: &[usize], rows: Range<usize>) -> Range<usize> {
    places.partition_point(|&place| place < rows.start)..places.partition_point(|&place| place < rows.end)
}

/// Row `sources[i]`, or row `i` if there is no such list, goes to row `targets[i]`, which may be [`NOWHERE`].
#[derive(Clone, Copy)]
pub struct Routes<'a> {
    pub sources: Option<&'a [usize]>,
    pub targets: &'a [usize],
    pub width: usize,
}

impl<'a> Routes<'a> {
    pub fn to(targets: &'a [usize], width: usize) -> Self {
        Self { sources: None, targets, width }
    }
}

/// Combines rows of the last tensor into rows of the first, in the order of the routes.
pub type Folder = fn(&mut Tensor, Routes, &Tensor);

/// How rows that meet are combined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Product,
    Maximum,
    Minimum,
}

impl Fold {
    pub fn folder(self, dtype: DType) -> Result<Folder> {
        macro_rules! folder {
            ($types:tt $combine:ident) => {
                with_dtype!(dtype, T in $types => Ok(|target, routes, source| {
                    fold_rows::<T>(target.values_mut(), routes, source.values(), T::$combine)
                }))
            };
        }
        match self {
            Self::Sum => folder!([numbers] plus),
            Self::Product => folder!([numbers] times),
            Self::Maximum => folder!([reals] greater),
            Self::Minimum => folder!([reals] lesser),
        }
    }
}

fn fold_rows<T: Number>(target: &mut [T], routes: Routes, source: &[T], combine: impl Fn(T, T) -> T + Copy + Sync) {
    let Routes { sources, targets, width } = routes;
    let source_row = |route: usize| sources.map_or(route, |sources| sources[route]);
    if width <= 1 {
        for (route, &row) in targets.iter().enumerate() {
            if let Some(total) = target.get_mut(row) {
                *total = combine(*total, source[source_row(route)]);
            }
        }
        return;
    }
    // A task owns some target rows. Unless the routes are sorted it reads them all, so there are few tasks then.
    let (is_sorted, work) = (targets.is_sorted(), targets.len().saturating_mul(width));
    let work = if is_sorted { work } else { work.min(pool::threads() * pool::GRAIN) };
    pool::rows(target, width, work.div_ceil((target.len() / width).max(1)), |first, out| {
        let own = first..first + out.len() / width;
        let routes = if is_sorted { leading_to(targets, own.clone()) } else { 0..targets.len() };
        let mut end = routes.start;
        vectorized!(_ => for run in targets[routes].chunk_by(|a, b| a == b) {
            let start = end;
            end += run.len();
            if own.contains(&run[0]) {
                let rows = (start..end).map(|route| &source[source_row(route) * width..][..width]);
                accumulate_rows(&mut out[(run[0] - first) * width..][..width], rows, combine);
            }
        });
    });
}
