//! The transforms along one axis, between cells and their polynomial's values at a few points.

use crate::compute::simd::{Lanes, Simd};

pub type Vector<S> = <f32 as Lanes>::Vector<S>;

/// The points of the larger square, besides their negatives, zero and infinity. They are exact in binary, and round
/// less than the usual 1 and 2.
const NEAR: f32 = 0.625;
const FAR: f32 = 1.5;

/// The powers of each finite point, with the division that interpolating would otherwise need; and then infinity's.
const fn tap_factors<const N: usize>(points: &[f32]) -> [[f32; 3]; N] {
    let (mut factors, mut index) = ([[0.0, 0.0, 1.0]; N], 0);
    while index < points.len() {
        let (point, mut divisor, mut other) = (points[index], 1.0, 0);
        while other < points.len() {
            divisor *= if other == index { 1.0 } else { point - points[other] };
            other += 1;
        }
        factors[index] = [1.0 / divisor, point / divisor, point * point / divisor];
        index += 1;
    }
    factors
}

/// `factor * a + b`.
#[inline(always)]
pub fn scaled<S: Simd>(simd: S, factor: f32, a: Vector<S>, b: Vector<S>) -> Vector<S> {
    f32::mul_add_lanes(simd, f32::splat(simd, factor), a, b)
}

/// The transforms along one axis, between `OUTPUTS` cells and `N` points.
pub trait Transform<const OUTPUTS: usize, const N: usize> {
    /// Each point's factors for a filter's three taps.
    const TAP_FACTORS: [[f32; 3]; N];

    fn evaluate<S: Simd>(simd: S, cells: [Vector<S>; N]) -> [Vector<S>; N];
    fn interpolate<S: Simd>(simd: S, values: [Vector<S>; N]) -> [Vector<S>; OUTPUTS];
}

pub struct OfTwo;
pub struct OfFour;

impl Transform<2, 4> for OfTwo {
    const TAP_FACTORS: [[f32; 3]; 4] = tap_factors(&[0.0, 1.0, -1.0]);

    #[inline(always)]
    fn evaluate<S: Simd>(simd: S, [a, b, c, d]: [Vector<S>; 4]) -> [Vector<S>; 4] {
        [simd.sub_f32s(c, a), simd.add_f32s(c, b), simd.sub_f32s(c, b), simd.sub_f32s(d, b)]
    }

    #[inline(always)]
    fn interpolate<S: Simd>(simd: S, [zero, plus, minus, last]: [Vector<S>; 4]) -> [Vector<S>; 2] {
        [simd.add_f32s(zero, simd.add_f32s(plus, minus)), simd.add_f32s(simd.sub_f32s(plus, minus), last)]
    }
}

impl Transform<4, 6> for OfFour {
    const TAP_FACTORS: [[f32; 3]; 6] = tap_factors(&[0.0, NEAR, -NEAR, FAR, -FAR]);

    #[inline(always)]
    fn evaluate<S: Simd>(simd: S, [a, b, c, d, e, f]: [Vector<S>; 6]) -> [Vector<S>; 6] {
        let (near, far) = (NEAR * NEAR, FAR * FAR);
        let (near_even, near_odd) = (scaled(simd, -far, c, e), scaled(simd, -far, b, d));
        let (far_even, far_odd) = (scaled(simd, -near, c, e), scaled(simd, -near, b, d));
        [
            scaled(simd, near * far, a, scaled(simd, -near - far, c, e)),
            scaled(simd, NEAR, near_odd, near_even),
            scaled(simd, -NEAR, near_odd, near_even),
            scaled(simd, FAR, far_odd, far_even),
            scaled(simd, -FAR, far_odd, far_even),
            scaled(simd, near * far, b, scaled(simd, -near - far, d, f)),
        ]
    }

    #[inline(always)]
    fn interpolate<S: Simd>(simd: S, [zero, a, b, c, d, last]: [Vector<S>; 6]) -> [Vector<S>; 4] {
        let (near_even, near_odd) = (simd.add_f32s(a, b), simd.sub_f32s(a, b));
        let (far_even, far_odd) = (simd.add_f32s(c, d), simd.sub_f32s(c, d));
        [
            simd.add_f32s(zero, simd.add_f32s(near_even, far_even)),
            scaled(simd, NEAR, near_odd, simd.mul_f32s(simd.splat_f32s(FAR), far_odd)),
            scaled(simd, NEAR * NEAR, near_even, simd.mul_f32s(simd.splat_f32s(FAR * FAR), far_even)),
            scaled(simd, NEAR * NEAR * NEAR, near_odd, scaled(simd, FAR * FAR * FAR, far_odd, last)),
        ]
    }
}

impl OfFour {
    /// The transpose of [`Transform::interpolate`].
    #[inline(always)]
    pub fn evaluate_outputs<S: Simd>(simd: S, [a, b, c, d]: [Vector<S>; 4]) -> [Vector<S>; 6] {
        let (near_even, near_odd) = (scaled(simd, NEAR * NEAR, c, a), scaled(simd, NEAR * NEAR, d, b));
        let (far_even, far_odd) = (scaled(simd, FAR * FAR, c, a), scaled(simd, FAR * FAR, d, b));
        let (near, far) = (scaled(simd, NEAR, near_odd, near_even), scaled(simd, FAR, far_odd, far_even));
        [a, near, scaled(simd, -NEAR, near_odd, near_even), far, scaled(simd, -FAR, far_odd, far_even), d]
    }
}
