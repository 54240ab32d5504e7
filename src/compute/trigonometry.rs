//! Circular functions and their inverses, without branches, so that loops over them vectorise.

use super::math::{polynomial, rounder};
use super::number::Real;
use super::simd::Fma;

/// [`sin`], [`cos`] and [`tan`] are accurate for angles up to this size.
pub const LARGEST_ANGLE: f64 = 1e6;

/// `π / 2`, split so that each of the first two parts times a number of quarter turns is exact.
const QUARTER_TURN: [f64; 3] = [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

/// `-1/first!, 1/(first + 2)!, ...`: the Taylor series of the sine or cosine, after its first term.
const fn alternating_factorials(first: usize) -> [f64; 8] {
    let (mut terms, mut index) = ([-1.0 / (first * (first - 1)) as f64; 8], 1);
    while index < terms.len() {
        let order = first + 2 * index;
        terms[index] = -terms[index - 1] / (order * (order - 1)) as f64;
        index += 1;
    }
    terms
}

const SINE: [f64; 8] = alternating_factorials(3);
const COSINE: [f64; 8] = alternating_factorials(2);

/// `(atan(t) - t) / t³`, as a series in `t²`.
const ARCTANGENT: [f64; 19] = {
    let (mut terms, mut index) = ([0.0; 19], 0);
    while index < terms.len() {
        terms[index] = if index % 2 == 0 { -1.0 } else { 1.0 } / (2 * index + 3) as f64;
        index += 1;
    }
    terms
};

/// `(asin(t) - t) / t³`, as a series in `t²`.
const ARCSINE: [f64; 24] = {
    let (mut terms, mut index) = ([1.0 / 6.0; 24], 1);
    while index < terms.len() {
        let odd = (2 * index + 1) as f64;
        terms[index] = terms[index - 1] * odd * odd / ((odd + 1.0) * (odd + 2.0));
        index += 1;
    }
    terms
};

#[inline(always)]
fn sin_cos<T: Real>(fma: Fma, x: T) -> (T, T) {
    let x: f64 = x.into();
    let rounded = fma.apply(x, std::f64::consts::FRAC_2_PI, rounder());
    let (turns, quadrant) = (rounded - rounder::<f64>(), rounded.to_bits() as u32);
    let rest = fma.apply(turns, -QUARTER_TURN[1], fma.apply(turns, -QUARTER_TURN[0], x));
    let rest = T::of(fma.apply(turns, -QUARTER_TURN[2], rest));
    let (square, terms) = (rest * rest, if T::IS_DOUBLE { 8 } else { 4 });
    let sine = fma.apply(rest * square, polynomial(fma, square, &SINE[..terms]), rest).copysign(rest);
    let cosine = fma.apply(square, polynomial(fma, square, &COSINE[..terms]), T::one());
    let (sine, cosine) = if quadrant & 1 == 0 { (sine, cosine) } else { (cosine, -sine) };
    if quadrant & 2 == 0 { (sine, cosine) } else { (-sine, -cosine) }
}

#[inline(always)]
pub fn sin<T: Real>(fma: Fma, x: T) -> T {
    sin_cos(fma, x).0
}

#[inline(always)]
pub fn cos<T: Real>(fma: Fma, x: T) -> T {
    sin_cos(fma, x).1
}

#[inline(always)]
pub fn tan<T: Real>(fma: Fma, x: T) -> T {
    let (sine, cosine) = sin_cos(fma, x);
    sine / cosine
}

#[inline(always)]
pub fn atan2<T: Real>(fma: Fma, y: T, x: T) -> T {
    let (rise, run) = (y.abs(), x.abs());
    let (short, long) = if rise > run { (run, rise) } else { (rise, run) };
    // Two zeros and two infinities have no quotient, but do have an angle.
    let slope = if rise == run { if rise == T::zero() { T::zero() } else { T::one() } } else { short / long };
    // Turning by π/4 brings the slope within tan(π/8), where the series is short.
    let is_turned = slope > T::SQRT_2() - T::one();
    let t = if is_turned { (slope - T::one()) / (slope + T::one()) } else { slope };
    let series = polynomial(fma, t * t, &ARCTANGENT[..if T::IS_DOUBLE { 19 } else { 8 }]);
    let angle = fma.apply(t * t * t, series, t) + if is_turned { T::FRAC_PI_4() } else { T::zero() };
    let angle = if rise > run { T::FRAC_PI_2() - angle } else { angle };
    (if x.is_sign_negative() { T::PI() - angle } else { angle }).copysign(y)
}

#[inline(always)]
pub fn atan<T: Real>(fma: Fma, x: T) -> T {
    atan2(fma, x, T::one())
}

/// Whether `|x|` is above a half; and then `acos |x|`, or else `asin |x|`. The series is short for both.
#[inline(always)]
fn smaller_arc<T: Real>(fma: Fma, x: T) -> (bool, T) {
    let (is_steep, half_gap) = (x.abs() > T::of(0.5), (T::one() - x.abs()) * T::of(0.5));
    let (t, square) = if is_steep { (half_gap.sqrt(), half_gap) } else { (x.abs(), x * x) };
    let angle = fma.apply(t * square, polynomial(fma, square, &ARCSINE[..if T::IS_DOUBLE { 24 } else { 9 }]), t);
    (is_steep, if is_steep { angle + angle } else { angle })
}

#[inline(always)]
pub fn asin<T: Real>(fma: Fma, x: T) -> T {
    let (is_steep, angle) = smaller_arc(fma, x);
    (if is_steep { T::FRAC_PI_2() - angle } else { angle }).copysign(x)
}

#[inline(always)]
pub fn acos<T: Real>(fma: Fma, x: T) -> T {
    let (is_steep, angle) = smaller_arc(fma, x);
    let steep = if x < T::zero() { T::PI() - angle } else { angle };
    if is_steep { steep } else { T::FRAC_PI_2() - angle.copysign(x) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::math::tests::check;

    fn check_all<T: Real>() {
        let within = |x: f64| if x.abs() > LARGEST_ANGLE { LARGEST_ANGLE } else { x };
        check::<T>("sin", 2.0, |fma, x| sin(fma, T::of(within(x.into()))), |x| within(x).sin());
        check::<T>("cos", 2.0, |fma, x| cos(fma, T::of(within(x.into()))), |x| within(x).cos());
        check::<T>("tan", 4.0, |fma, x| tan(fma, T::of(within(x.into()))), |x| within(x).tan());
        check::<T>("asin", 4.0, asin, f64::asin);
        check::<T>("acos", 4.0, acos, f64::acos);
        for other in [0.0, -0.0, 1.0, -3.0, f64::INFINITY, f64::NEG_INFINITY] {
            check::<T>("atan2", 3.0, |fma, y| atan2(fma, y, T::of(other)), |y| y.atan2(other));
        }
    }

    #[test]
    fn errors_stay_within_their_bounds() {
        check_all::<f32>();
        check_all::<f64>();
    }
}
