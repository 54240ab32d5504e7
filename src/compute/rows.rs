//! Moves and combines rows by index: the mechanism under gathers, partitions, segments and sparse tensors.
//!
//! A row is `width` neighbouring elements. Callers check their indices; a row that does not exist is a panic.

use std::borrow::Cow;

use num_traits::AsPrimitive;

use super::copy::broadcast_to;
use super::number::{Number, Ordered};
use super::reduce::accumulate;
use crate::error::Result;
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

/// The elements of an integer tensor, which must all lie in `0..size`.
pub fn positions(tensor: &Tensor, size: usize, what: &str) -> Result<Vec<usize>> {
    let values = indices(tensor)?;
    values.iter().try_for_each(|&index| position(index, size, what).map(drop))?;
    Ok(values.iter().map(|&index| index as usize).collect())
}

/// A vector whose length came from outside, so that there may be no memory for it.
pub fn scratch<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| error!(ResourceExhausted, "out of memory for {len} entries"))?;
    values.resize(len, value);
    Ok(values)
}

/// A tensor that may be written, and that starts as `value` broadcast to `shape`.
pub fn filled(shape: &[usize], value: &Tensor) -> Result<Tensor> {
    broadcast_to(value, shape)?.into_unique()
}

/// A tensor of `shape` whose row `i` is row `picks[i]` of `source`, or zeros for [`NOWHERE`].
pub fn take(source: &Tensor, picks: &[usize], shape: &[usize]) -> Result<Tensor> {
    fn copy<T: Element>(source: &[T], picks: &[usize], width: usize, out: &mut [T]) {
        if width == 1 {
            return out
                .iter_mut()
                .zip(picks)
                .for_each(|(out, &row)| *out = source.get(row).cloned().unwrap_or_default());
        }
        for (out, &row) in out.chunks_exact_mut(width).zip(picks) {
            if row == NOWHERE { out.fill(T::default()) } else { out.clone_from_slice(&source[row * width..][..width]) }
        }
    }
    let mut output = Tensor::blank(source.dtype(), shape)?;
    let width = output.len().checked_div(picks.len()).unwrap_or(0);
    with_storage!(source.storage(), T => pool::rows(output.values_mut::<T>(), width, width + 4, |first, out| {
        copy(source.values(), &picks[first..], width, out);
    }));
    Ok(output)
}

/// Writes row `i` of `source` over row `places[i]` of `target`, in order. `source` has a row for each place.
pub fn put(target: &mut Tensor, places: &[usize], source: &Tensor) {
    fn copy<T: Element>(target: &mut [T], places: &[usize], source: &[T]) {
        let width = source.len() / places.len();
        for (row, &place) in source.chunks_exact(width).zip(places).filter(|pair| *pair.1 != NOWHERE) {
            match row {
                [only] => target[place].clone_from(only),
                _ => target[place * width..][..width].clone_from_slice(row),
            }
        }
    }
    if !source.is_empty() {
        with_storage!(source.storage(), T => copy::<T>(target.values_mut(), places, source.values()));
    }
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
        let bound = |row| targets.partition_point(|&target| target < row);
        let routes = if is_sorted { bound(own.start)..bound(own.end) } else { 0..targets.len() };
        vectorized!(_ => for route in routes {
            if own.contains(&targets[route]) {
                let totals = &mut out[(targets[route] - first) * width..][..width];
                accumulate(totals, &source[source_row(route) * width..][..width], combine);
            }
        });
    });
}
