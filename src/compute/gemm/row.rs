//! One row times two full panels at once. A single panel has too few sums to hide the latency of a multiply-add.

use super::pack::Panel;
use crate::compute::epilogue::{Extent, Sums, Target};
use crate::compute::number::Real;
use crate::compute::simd::{Simd, WHOLE, has_many_registers};

/// # Safety
/// Each panel must be as wide as a panel can be and as deep as the row is long, and the targets' rows this thread's.
pub(super) unsafe fn multiply<T: Real>(row: &[T], panels: [Panel<T>; 2], targets: [Target<T>; 2]) {
    // SAFETY: the caller's contract.
    vectorized!(simd => unsafe {
        match has_many_registers(simd) {
            true => both::<_, T, 4>(simd, row, panels, targets),
            false => both::<_, T, 2>(simd, row, panels, targets),
        }
    })
}

#[inline(always)]
unsafe fn both<S: Simd, T: Real, const VECTORS: usize>(
    simd: S,
    row: &[T],
    panels: [Panel<T>; 2],
    targets: [Target<T>; 2],
) {
    let mut sums: [Sums<T, S, 1, VECTORS>; 2] = [[[T::splat(simd, T::zero()); VECTORS]]; 2];
    // SAFETY: the caller's contract.
    unsafe {
        for (step, &factor) in row.iter().enumerate() {
            let factor = T::splat(simd, factor);
            for ([sums], panel) in sums.iter_mut().zip(&panels) {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    let values = T::load(simd, panel.first.add(step * panel.stride + vector * T::lanes(simd)), WHOLE);
                    *sum = T::mul_add_lanes(simd, factor, values, *sum);
                }
            }
        }
        let extent = Extent { rows: 1, stride: 0, last_lanes: WHOLE };
        for (mut sums, target) in sums.into_iter().zip(&targets) {
            target.finish(simd, &mut sums, extent);
            target.store(simd, &sums, extent);
        }
    }
}
