//! Special functions. Outside their domains they give what TensorFlow's do, which is mostly NaN.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use libm::{erf, erfc};

use super::gamma::digamma;
use super::math::{exp, ln, polynomial};
use super::number::Real;
use super::simd::Fma;

/// The Bernoulli numbers `B₂, B₄, ...`.
pub(super) const BERNOULLI: [f64; 9] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
];
/// From here on, asymptotic series in the Bernoulli numbers reach full precision.
pub(super) const ASYMPTOTIC: f64 = 10.0;
/// Bounds the time spent on arguments for which a series or fraction converges slowly.
pub(super) const MOST_STEPS: usize = 2000;

/// `B₂ / 2!, B₄ / 4!, ...`.
const EULER_MACLAURIN: [f64; BERNOULLI.len()] = {
    let (mut terms, mut factorial, mut index) = (BERNOULLI, 1.0, 0);
    while index < terms.len() {
        factorial *= ((2 * index + 1) * (2 * index + 2)) as f64;
        terms[index] /= factorial;
        index += 1;
    }
    terms
};

/// The Hurwitz zeta function, by Euler and Maclaurin's summation, to the precision of `T`.
pub fn zeta<T: Real>(x: f64, mut q: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    if x < 1.0 || (q <= 0.0 && x != x.floor()) {
        return f64::NAN;
    }
    if q <= 0.0 && q == q.floor() {
        return if x % 2.0 == 0.0 { f64::INFINITY } else { f64::NAN };
    }
    if q < -ASYMPTOTIC {
        // The terms of negative base mirror those of a difference of two positive sums.
        let fraction = q - q.floor();
        return zeta::<f64>(x, fraction) + (-1f64).powf(x) * (zeta::<f64>(x, 1.0 - fraction) - zeta::<f64>(x, 1.0 - q));
    }
    let (tail_start, tolerance) = if T::IS_DOUBLE { (ASYMPTOTIC.max(x), f64::EPSILON) } else { (0.4 * x + 3.5, 1e-9) };
    let mut sum = 0.0;
    for _ in 0..MOST_STEPS {
        if q >= tail_start || q.is_nan() {
            break;
        }
        let term = q.powf(-x);
        (sum, q) = (sum + term, q + 1.0);
        if q > 1.0 && term.abs() <= tolerance * sum.abs() {
            return sum;
        }
    }
    let (mut tail, mut factor, inverse_square) = (q / (x - 1.0) + 0.5, x / q, 1.0 / (q * q));
    for (index, coefficient) in EULER_MACLAURIN.iter().enumerate() {
        let order = (2 * index + 2) as f64;
        tail += coefficient * factor;
        factor *= (x + order - 1.0) * (x + order) * inverse_square;
    }
    if q == f64::INFINITY { 0.0 } else { sum + tail * q.powf(-x) }
}

pub fn polygamma<T: Real>(order: f64, x: f64) -> f64 {
    match order {
        0.0 if x == 0.0 => f64::NAN,
        0.0 => digamma(Fma::SEPARATE, x),
        _ if order < 0.0 || order != order.floor() => f64::NAN,
        _ => (if order % 2.0 == 0.0 { -1.0 } else { 1.0 }) * libm::tgamma(order + 1.0) * zeta::<T>(order + 1.0, x),
    }
}

/// The `x >= 0` whose `erf` is `inside` and whose `erfc` is `outside`. The smaller of the two carries the precision.
fn inverse_error(inside: f64, outside: f64) -> f64 {
    if outside <= 0.0 {
        return if outside == 0.0 { f64::INFINITY } else { f64::NAN };
    }
    // Winitzki's approximation, good to three digits, and then Halley's method, which triples them at each step.
    const SHAPE: f64 = 0.147;
    let logarithm = (outside * (1.0 + inside)).ln().min(0.0);
    let middle = 2.0 / (PI * SHAPE) + logarithm / 2.0;
    let mut x = ((middle * middle - logarithm / SHAPE).sqrt() - middle).max(0.0).sqrt();
    for _ in 0..8 {
        let excess = if inside < 0.5 { erf(x) - inside } else { outside - erfc(x) };
        let step = excess / (FRAC_2_SQRT_PI * (-x * x).exp() + x * excess);
        x -= step;
        if step.abs() < 1e-6 || step.is_nan() {
            break;
        }
    }
    x
}

pub fn erfinv(x: f64) -> f64 {
    inverse_error(x.abs(), 1.0 - x.abs()).copysign(x)
}

/// The quantile of the standard normal distribution.
pub fn ndtri(p: f64) -> f64 {
    (SQRT_2 * inverse_error((2.0 * p - 1.0).abs(), 2.0 * p.min(1.0 - p))).copysign(p - 0.5)
}

/// A Chebyshev fit of `erfinv(x) / x` in `w - 2.5`, where `w = -ln(1 - x²)`, for `w <= 5`.
const INVERSE_ERROR_NEAR: [f64; 9] = [
    1.501_409_3,
    0.246_640_77,
    -0.004_177_346_4,
    -0.001_253_758_9,
    0.000_218_312_98,
    -4.380_346_6e-6,
    -3.454_779_5e-6,
    3.422_247e-7,
    2.260_597_8e-8,
];
/// A Chebyshev fit of `erfinv(x) / (x √w)` in `1 / √w - 0.25`, for `5 <= w <= 89`.
const INVERSE_ERROR_FAR: [f64; 11] = [
    0.959_946,
    -0.198_187_92,
    0.080_595_33,
    0.564_977_9,
    -0.564_037_86,
    6.173_846,
    36.769_566,
    30.584_354,
    -863.280_9,
    -1_075.999_1,
    8_383.149,
];

/// `erfinv(x)` in single precision, given `1 - x²` without cancellation.
#[inline(always)]
fn inverse_error_single(fma: Fma, x: f32, complement: f32) -> f32 {
    let w = -ln(fma, complement);
    let far = w.sqrt() * polynomial(fma, w.sqrt().recip() - 0.25, &INVERSE_ERROR_FAR);
    x * if w < 5.0 { polynomial(fma, w - 2.5, &INVERSE_ERROR_NEAR) } else { far }
}

#[inline(always)]
pub fn erfinv_single(fma: Fma, x: f32) -> f32 {
    inverse_error_single(fma, x, (1.0 - x) * (1.0 + x))
}

#[inline(always)]
pub fn ndtri_single(fma: Fma, p: f32) -> f32 {
    std::f32::consts::SQRT_2 * inverse_error_single(fma, 2.0 * p - 1.0, 4.0 * p * (1.0 - p))
}

/// The series of the modified Bessel function of the first kind, of order zero or one.
pub struct Bessel<const ORDER: usize>;

impl<const ORDER: usize> Bessel<ORDER> {
    /// `I(x) / (x/2)^ORDER`, in powers of `x²/4`.
    const NEAR: [f64; 35] = {
        let (mut terms, mut index) = ([1.0; 35], 1);
        while index < terms.len() {
            terms[index] = terms[index - 1] / (index * (index + ORDER)) as f64;
            index += 1;
        }
        terms
    };
    /// `I(x) √(2πx) / exp(x)`, in powers of `1/x`.
    const FAR: [f64; 26] = {
        let (mut terms, mut index) = ([1.0; 26], 1);
        while index < terms.len() {
            let odd = (2 * index - 1) as f64;
            terms[index] = terms[index - 1] * (odd * odd - (4 * ORDER) as f64) / (8 * index) as f64;
            index += 1;
        }
        terms
    };

    /// `I(x) exp(-|x|)`.
    #[inline(always)]
    pub fn scaled<T: Real>(fma: Fma, x: T) -> T {
        let (threshold, near_terms, far_terms) = if T::IS_DOUBLE { (19.0, 35, 26) } else { (9.0, 17, 11) };
        let (size, half) = (x.abs(), x.abs() * T::of(0.5));
        let near = polynomial(fma, half * half, &Self::NEAR[..near_terms]) * exp(fma, -size);
        let far = polynomial(fma, size.recip(), &Self::FAR[..far_terms]) * (size.recip() / T::TAU()).sqrt();
        let result = if size > T::of(threshold) {
            far
        } else if ORDER == 0 {
            near
        } else {
            near * half
        };
        if ORDER == 0 { result } else { result.copysign(x) }
    }

    #[inline(always)]
    pub fn plain<T: Real>(fma: Fma, x: T) -> T {
        Self::scaled(fma, x) * exp(fma, x.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::math::tests::check;

    #[test]
    fn single_precision_follows_double() {
        let fma = vectorized!(simd => Fma::of(simd));
        check("erfinv", 4.0, erfinv_single, erfinv);
        check("ndtri", 5.0, ndtri_single, ndtri);
        check::<f32>("i0e", 8.0, Bessel::<0>::scaled, |x| Bessel::<0>::scaled(fma, x));
        check::<f32>("i1e", 8.0, Bessel::<1>::scaled, |x| Bessel::<1>::scaled(fma, x));
    }

    #[test]
    fn zeta_reaches_single_precision() {
        for (x, q) in (1..400).flat_map(|x| (1..200).map(move |q| (1.0 + f64::from(x) / 8.0, f64::from(q) / 7.0))) {
            assert!((zeta::<f32>(x, q) / zeta::<f64>(x, q) - 1.0).abs() < f32::EPSILON.into(), "{x}, {q}");
        }
    }

    #[test]
    fn quantiles_invert_the_far_tail() {
        for p in (1..300).map(|digits| 0.1f64.powi(digits)) {
            assert!((0.5 * erfc(-ndtri(p) / SQRT_2) / p - 1.0).abs() < 1e-12, "{p}");
        }
    }
}
