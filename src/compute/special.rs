//! Special functions. Outside their domains they give what TensorFlow's do, which is mostly NaN.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use libm::{erf, erfc, lgamma};

use super::math::{exp, ln, polynomial};
use super::number::Real;
use super::simd::Fma;

/// The Bernoulli numbers `B₂, B₄, ...`.
const BERNOULLI: [f64; 9] = [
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
const ASYMPTOTIC: f64 = 10.0;
/// Bounds the time spent on arguments for which a series or fraction converges slowly.
const MOST_STEPS: usize = 2000;

pub fn digamma(mut x: f64) -> f64 {
    if x < 0.0 {
        return if x == x.floor() { f64::NAN } else { digamma(1.0 - x) - PI / (PI * (x - x.round())).tan() };
    }
    // The sum of 1/x, 1/(x + 1), ..., as one fraction.
    let (mut numerator, mut denominator) = (0.0, 1.0);
    while x < ASYMPTOTIC {
        (numerator, denominator, x) = (numerator * x + denominator, denominator * x, x + 1.0);
    }
    let inverse_square = 1.0 / (x * x);
    let terms = BERNOULLI.iter().enumerate().rev();
    let series = terms.fold(0.0, |sum, (index, number)| (sum + number / (2 * index + 2) as f64) * inverse_square);
    x.ln() - 0.5 / x - series - numerator / denominator.abs()
}

/// The Hurwitz zeta function, by Euler and Maclaurin's summation.
pub fn zeta(x: f64, mut q: f64) -> f64 {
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
        return zeta(x, fraction) + (-1f64).powf(x) * (zeta(x, 1.0 - fraction) - zeta(x, 1.0 - q));
    }
    let mut sum = 0.0;
    for _ in 0..MOST_STEPS {
        if q >= ASYMPTOTIC.max(x) || q.is_nan() {
            break;
        }
        let term = q.powf(-x);
        (sum, q) = (sum + term, q + 1.0);
        if q > 1.0 && term.abs() <= f64::EPSILON * sum.abs() {
            return sum;
        }
    }
    let (mut tail, mut factor) = (q / (x - 1.0) + 0.5, x / (2.0 * q));
    for (index, number) in BERNOULLI.iter().enumerate() {
        let order = (2 * index + 2) as f64;
        tail += number * factor;
        factor *= (x + order - 1.0) * (x + order) / ((order + 1.0) * (order + 2.0) * q * q);
    }
    if q == f64::INFINITY { 0.0 } else { sum + tail * q.powf(-x) }
}

pub fn polygamma(order: f64, x: f64) -> f64 {
    match order {
        0.0 if x == 0.0 => f64::NAN,
        0.0 => digamma(x),
        _ if order < 0.0 || order != order.floor() => f64::NAN,
        _ => (if order % 2.0 == 0.0 { -1.0 } else { 1.0 }) * libm::tgamma(order + 1.0) * zeta(order + 1.0, x),
    }
}

/// The smaller tail of the gamma distribution, roughly.
struct GammaTail {
    is_upper: bool,
    value: f64,
    /// The derivative of the value's logarithm in `a`, without the terms `ln x - ψ(a)`.
    slope: f64,
}

impl GammaTail {
    /// `None` outside the domain.
    fn at(a: f64, x: f64) -> Option<Self> {
        if !(a > 0.0 && x >= 0.0) {
            return None;
        }
        let (is_upper, scale) = (x > 1.0 && x > a, (a * x.ln() - x - lgamma(a)).exp());
        if scale == 0.0 || x == f64::INFINITY {
            return Some(Self { is_upper, value: 0.0, slope: 0.0 });
        }
        let [sum, derivative] = if is_upper { Self::fraction(a, x) } else { Self::series(a, x) };
        Some(Self { is_upper, value: scale * sum, slope: derivative / sum })
    }

    /// `Σ xⁿ / (a (a + 1) ... (a + n))`, and its derivative in `a`.
    fn series(a: f64, x: f64) -> [f64; 2] {
        let (mut term, mut harmonic, mut sum, mut derivative) = (1.0 / x, 0.0, 0.0, 0.0);
        for step in 0..MOST_STEPS {
            let inverse = 1.0 / (a + step as f64);
            (term, harmonic) = (term * x * inverse, harmonic + inverse);
            (sum, derivative) = (sum + term, derivative - term * harmonic);
            if term <= f64::EPSILON * sum {
                break;
            }
        }
        [sum, derivative]
    }

    /// Legendre's continued fraction, summed as differences of convergents, and its derivative in `a`.
    fn fraction(a: f64, x: f64) -> [f64; 2] {
        let mut ratio = 1.0 / (x + 1.0 - a);
        let mut ratio_slope = ratio * ratio;
        let (mut term, mut term_slope, mut sum, mut derivative) = (ratio, ratio_slope, ratio, ratio_slope);
        for step in (1..MOST_STEPS).map(|step| step as f64) {
            let (pull, pull_slope) = (step * (step - a) * ratio, step * ((step - a) * ratio_slope - ratio));
            ratio = 1.0 / (x + 2.0 * step + 1.0 - a - pull);
            ratio_slope = ratio * ratio * (1.0 + pull_slope);
            term_slope = term_slope * pull * ratio + term * (pull_slope * ratio + pull * ratio_slope);
            term *= pull * ratio;
            (sum, derivative) = (sum + term, derivative + term_slope);
            if term.abs() + term_slope.abs() <= f64::EPSILON * sum {
                break;
            }
        }
        [sum, derivative]
    }
}

/// The regularised lower incomplete gamma function.
pub fn igamma(a: f64, x: f64) -> f64 {
    let outside = if x == 0.0 { 0.0 } else { f64::NAN };
    GammaTail::at(a, x).map_or(outside, |tail| if tail.is_upper { 1.0 - tail.value } else { tail.value })
}

pub fn igammac(a: f64, x: f64) -> f64 {
    GammaTail::at(a, x).map_or(f64::NAN, |tail| if tail.is_upper { tail.value } else { 1.0 - tail.value })
}

/// The derivative of [`igamma`] in `a`.
pub fn igamma_slope(a: f64, x: f64) -> f64 {
    match GammaTail::at(a, x) {
        None if x != 0.0 => f64::NAN,
        Some(GammaTail { is_upper, value, slope }) if value != 0.0 => {
            (slope + x.ln() - digamma(a)) * if is_upper { -value } else { value }
        }
        _ => 0.0,
    }
}

/// The regularised incomplete beta function, by Lentz's evaluation of its continued fraction.
pub fn betainc(a: f64, b: f64, x: f64) -> f64 {
    if a < 0.0 || b < 0.0 || (a == 0.0 && b == 0.0) || x.lt(&0.0) || x.gt(&1.0) {
        return f64::NAN;
    }
    // All the mass then lies at one end.
    if a == 0.0 || b == 0.0 {
        return f64::from(a == 0.0);
    }
    if x == 0.0 || x == 1.0 {
        return x;
    }
    let scale = (lgamma(a + b) - lgamma(a) - lgamma(b) + a * x.ln() + b * (-x).ln_1p()).exp();
    let is_mirrored = x * (a + b + 2.0) > a + 1.0;
    let (a, b, x) = if is_mirrored { (b, a, 1.0 - x) } else { (a, b, x) };
    let nonzero = |value: f64| if value == 0.0 { f64::EPSILON * f64::EPSILON } else { value };
    let (mut fraction, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for step in 1..MOST_STEPS {
        let (half, whole) = ((step / 2) as f64, step as f64);
        let product = if step % 2 == 0 { half * (b - half) } else { -(a + half) * (a + b + half) };
        let numerator = product * x / ((a + whole - 1.0) * (a + whole));
        (upper, lower) = (nonzero(1.0 + numerator / upper), 1.0 / nonzero(1.0 + numerator * lower));
        fraction *= upper * lower;
        if (upper * lower - 1.0).abs() <= 2.0 * f64::EPSILON || fraction.is_nan() {
            break;
        }
    }
    let tail = scale / (a * fraction);
    if is_mirrored { 1.0 - tail } else { tail }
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
    fn quantiles_invert_the_far_tail() {
        for p in (1..300).map(|digits| 0.1f64.powi(digits)) {
            assert!((0.5 * erfc(-ndtri(p) / SQRT_2) / p - 1.0).abs() < 1e-12, "{p}");
        }
    }
}
