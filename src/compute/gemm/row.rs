//! One row times a matrix, which takes as long as reading the matrix does.

use std::cell::Cell;
use std::ops::Range;

use super::pack::Panel;
use super::{Right, work_of};
use crate::compute::epilogue::{Extent, Sums, Target};
use crate::compute::number::Real;
use crate::compute::simd::{Simd, WHOLE, has_many_registers};
use crate::error::Result;
use crate::pool;

thread_local! {
    /// Products take the panels forwards and backwards in turn. A recurrent layer's next step then starts with those
    /// that are still in the cache.
    static GOES_BACKWARDS: Cell<bool> = const { Cell::new(false) };
}

/// Writes `row × right` to the first row of `target`.
///
/// # Safety
/// No other thread may use that row meanwhile.
pub unsafe fn multiply_row<T: Real>(row: &[T], right: &Right<T>, target: &Target<T>) -> Result<()> {
    assert!(row.len() == right.depth && target.holds(1, right.columns, 0), "a product leaves its operands");
    let (work, panels) = (work_of(1, right, target.cost()), right.panels());
    let tasks = match work / pool::GRAIN {
        0 => 1,
        1 => 1 + usize::from(pool::is_at_hand()),
        grains => grains,
    };
    let tasks = tasks.min(pool::threads()).min(panels);
    pool::try_for_each(tasks, |task| {
        let panels = pool::share_of(panels, tasks, task);
        let first = panels.start * right.panel_width;
        let columns = right.columns.min(panels.end * right.panel_width) - first;
        // SAFETY: the panels are as deep as the row is long, and the tasks' columns are disjoint.
        unsafe {
            vectorized!(simd => sweep(simd, row, right, target, panels));
            target.advanced(first, first).activate(1, columns, columns)
        }
    })
}

#[inline(always)]
unsafe fn sweep<S: Simd, T: Real>(simd: S, row: &[T], right: &Right<T>, target: &Target<T>, panels: Range<usize>) {
    let goes_backwards = GOES_BACKWARDS.replace(!GOES_BACKWARDS.get());
    for turn in 0..panels.len() {
        let index = if goes_backwards { panels.end - 1 - turn } else { panels.start + turn };
        let (panel, column) = (right.panel(index), index * right.panel_width);
        let target = target.advanced(column, column);
        target.prefetch_residual(panel.columns);
        // SAFETY: the caller's contract.
        unsafe {
            match (has_many_registers(simd), panel.columns.div_ceil(T::lanes(simd))) {
                (_, 1) => one_panel::<_, T, 4, 1>(simd, row, panel, target),
                (false, _) | (true, 2) => one_panel::<_, T, 4, 2>(simd, row, panel, target),
                (true, 3) => one_panel::<_, T, 2, 3>(simd, row, panel, target),
                (true, _) => one_panel::<_, T, 2, 4>(simd, row, panel, target),
            }
        }
    }
}

/// Each column has `CHAINS` sums, of alternate terms: one would be too few to hide the latency of a multiply-add.
#[inline(always)]
unsafe fn one_panel<S: Simd, T: Real, const CHAINS: usize, const VECTORS: usize>(
    simd: S,
    row: &[T],
    panel: Panel<T>,
    target: Target<T>,
) {
    let (lanes, mut right) = (T::lanes(simd), panel.first);
    let mut chains: Sums<T, S, CHAINS, VECTORS> = [[T::splat(simd, T::zero()); VECTORS]; CHAINS];
    let (groups, rest) = row.as_chunks::<CHAINS>();
    // SAFETY: the caller's contract.
    unsafe {
        for group in groups {
            for (sums, &factor) in chains.iter_mut().zip(group) {
                right = add_term(simd, sums, factor, right, panel.stride);
            }
        }
        let mut total = [chains[0]];
        for &factor in rest {
            right = add_term(simd, &mut total[0], factor, right, panel.stride);
        }
        for sums in &chains[1..] {
            for (total, &sum) in total[0].iter_mut().zip(sums) {
                *total = T::add_lanes(simd, *total, sum);
            }
        }
        let extent = Extent { rows: 1, stride: 0, last_lanes: panel.columns - (VECTORS - 1) * lanes };
        target.finish(simd, &mut total, extent);
        target.store(simd, &total, extent);
    }
}

/// Adds a multiple of the panel's row at `right`, and returns the next row.
#[inline(always)]
unsafe fn add_term<S: Simd, T: Real, const VECTORS: usize>(
    simd: S,
    sums: &mut [T::Vector<S>; VECTORS],
    factor: T,
    right: *const T,
    stride: usize,
) -> *const T {
    let factor = T::splat(simd, factor);
    for (vector, sum) in sums.iter_mut().enumerate() {
        // SAFETY: the caller's contract.
        let values = unsafe { T::load(simd, right.add(vector * T::lanes(simd)), WHOLE) };
        *sum = T::mul_add_lanes(simd, factor, values, *sum);
    }
    right.wrapping_add(stride)
}
