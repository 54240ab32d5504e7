//! The innermost loops of the product: a tile of sums that stays in registers.

use super::Run;
use super::pack::Panel;
use crate::compute::epilogue::{Extent, Sums, Target};
use crate::compute::number::Real;
use crate::compute::simd::{Simd, WHOLE, has_many_registers, prefetch};

/// The most vectors across a panel.
#[inline(always)]
pub(super) fn widest_panel<S: Simd>(simd: S) -> usize {
    if has_many_registers(simd) { 4 } else { 2 }
}

/// The rows of a full tile that is `vectors` wide: as many as the vector and pointer registers allow.
pub(super) const fn tile_rows(widest_panel: usize, vectors: usize) -> usize {
    if vectors == widest_panel { 6 } else { 8 }
}

/// Some rows times one block of one panel.
pub(super) struct Strip<'a, T> {
    pub rows: &'a [*const T],
    pub runs: &'a [Run],
    pub step: usize,
    /// The runs' total length.
    pub depth: usize,
    pub panel: Panel<T>,
    pub target: Target<'a, T>,
    pub stride: usize,
    /// Whether the target holds the sums of earlier blocks.
    pub resumes: bool,
    /// Whether this is the last block.
    pub finishes: bool,
}

impl<T: Real> Strip<'_, T> {
    /// # Safety
    /// Every run of every row, and `depth` rows of the panel, must be readable, and the target's rows this thread's.
    pub unsafe fn multiply(&self) {
        // SAFETY: the caller's contract.
        vectorized!(simd => unsafe {
            match (has_many_registers(simd), self.panel.columns.div_ceil(T::lanes(simd))) {
                (_, 1) => self.sweep::<_, 8, 1>(simd),
                (false, _) => self.sweep::<_, 6, 2>(simd),
                (true, 2) => self.sweep::<_, 8, 2>(simd),
                (true, 3) => self.sweep::<_, 8, 3>(simd),
                (true, _) => self.sweep::<_, 6, 4>(simd),
            }
        })
    }

    /// Covers the rows with full tiles, and what is left with the smallest tile that holds it.
    #[inline(always)]
    unsafe fn sweep<S: Simd, const ROWS: usize, const VECTORS: usize>(&self, simd: S) {
        // The next block follows this one in memory. Fetching it is spread over all the tiles' steps.
        let row_bytes = VECTORS * size_of::<T::Vector<S>>();
        let tiles = self.rows.len().div_ceil(ROWS);
        let pace =
            if self.panel.stride * size_of::<T>() == row_bytes && tiles > 1 { row_bytes.div_ceil(tiles) } else { 0 };
        let mut ahead = self.panel.first.cast::<u8>().wrapping_add(if pace > 0 { self.depth * row_bytes } else { 0 });
        for first in (0..self.rows.len()).step_by(ROWS) {
            // SAFETY: the caller's contract.
            unsafe {
                match self.rows.len() - first {
                    1 => self.tile::<S, 1, VECTORS>(simd, first, ahead, pace),
                    2 => self.tile::<S, 2, VECTORS>(simd, first, ahead, pace),
                    3 | 4 => self.tile::<S, 4, VECTORS>(simd, first, ahead, pace),
                    _ => self.tile::<S, ROWS, VECTORS>(simd, first, ahead, pace),
                }
            }
            ahead = ahead.wrapping_add(pace * self.depth);
        }
    }

    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        first: usize,
        mut ahead: *const u8,
        pace: usize,
    ) {
        let (lanes, height) = (T::lanes(simd), ROWS.min(self.rows.len() - first));
        let zero = T::splat(simd, T::zero());
        // Rows past the end repeat the last one, and are not stored.
        let mut rows = [self.rows[first]; ROWS];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = self.rows[first + index.min(height - 1)];
        }
        let mut sums: Sums<T, S, ROWS, VECTORS> = [[zero; VECTORS]; ROWS];
        let (mut right, mut values) = (self.panel.first, [zero; VECTORS]);
        // SAFETY: the caller's contract.
        unsafe {
            for run in self.runs {
                let mut at = run.offset;
                for _ in 0..run.len {
                    for (vector, value) in values.iter_mut().enumerate() {
                        *value = T::load(simd, right.add(vector * lanes), WHOLE);
                    }
                    prefetch(ahead);
                    for (sums, row) in sums.iter_mut().zip(&rows) {
                        let factor = T::splat(simd, *row.add(at));
                        for (sum, &value) in sums.iter_mut().zip(&values) {
                            *sum = T::mul_add_lanes(simd, factor, value, *sum);
                        }
                    }
                    (at, right, ahead) =
                        (at + self.step, right.wrapping_add(self.panel.stride), ahead.wrapping_add(pace));
                }
            }
            let target = self.target.advanced(first * self.stride, 0);
            let extent =
                Extent { rows: height, stride: self.stride, last_lanes: self.panel.columns - (VECTORS - 1) * lanes };
            if self.resumes {
                target.resume(simd, &mut sums, extent);
            }
            if self.finishes {
                target.finish(simd, &mut sums, extent);
            }
            target.store(simd, &sums, extent);
        }
    }
}
