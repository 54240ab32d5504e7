//! Elementary functions without branches or tables, so that loops over them vectorise.
//!
//! The tests state each error bound. Denormal arguments and results count as zero, as they do during a run.

use super::number::Real;
use super::simd::Fma;

/// `ln 2`, split so that the first part times a small integer is exact.
const LN_2_HIGH: f64 = 0.693_359_375;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

/// `(exp(r) - 1 - r) / r²` for `|r| <= ln(2) / 2`: a Chebyshev fit for `f32`, and the Taylor series for `f64`.
const EXP_SINGLE: [f64; 5] = [0.5, 0.166_665_78, 0.041_666_944, 0.008_363_130_5, 0.001_389_383_2];
const EXP_DOUBLE: [f64; 12] = {
    let (mut terms, mut index) = ([0.5; 12], 1);
    while index < terms.len() {
        terms[index] = terms[index - 1] / (index + 2) as f64;
        index += 1;
    }
    terms
};

/// `(2 atanh(s) - 2s) / s³`, as a series in `s²`.
const ATANH: [f64; 10] = {
    let (mut terms, mut index) = ([0.0; 10], 0);
    while index < terms.len() {
        terms[index] = 2.0 / (2 * index + 3) as f64;
        index += 1;
    }
    terms
};

/// A Chebyshev fit of `erfc(x) exp(x²) / t` in `t = 1 / (1 + x / 2)`, for `0 <= x <= 10.2`.
const ERFC: [f64; 9] = [
    0.282_082_14,
    0.282_458_04,
    0.242_447_36,
    0.205_492_8,
    -0.033_724_613,
    0.289_005_1,
    -0.497_271_87,
    0.289_665_94,
    -0.060_154_94,
];

/// A Chebyshev fit of `erf(x) / x` in `x²`, for `|x| <= 1`.
const ERF: [f64; 7] = [
    std::f64::consts::FRAC_2_SQRT_PI,
    -0.376_126_26,
    0.112_835_824,
    -0.026_853_692,
    0.005_188_099,
    -0.000_800_818_96,
    7.847_259e-5,
];

/// The polynomial whose coefficients are given from the constant term up.
#[inline(always)]
pub fn polynomial<T: Real>(fma: Fma, x: T, coefficients: &[f64]) -> T {
    let last = coefficients.len() - 1;
    let mut sum = T::of(coefficients[last]);
    // An inclusive range would be unrolled too late for the caller's loop to vectorise.
    for index in 1..coefficients.len() {
        sum = fma.apply(sum, x, T::of(coefficients[last - index]));
    }
    sum
}

/// Keeps NaNs.
#[inline(always)]
fn clamp<T: Real>(x: T, low: f64, high: f64) -> T {
    let x = if x < T::of(low) { T::of(low) } else { x };
    if x > T::of(high) { T::of(high) } else { x }
}

/// Adding this rounds to an integer, which then lies in the low bits of the sum.
#[inline(always)]
pub(super) fn rounder<T: Real>() -> T {
    T::of(1.5 * (1u64 << T::MANTISSA_BITS) as f64)
}

/// Splits `exp(x)` into `2ⁿ (1 + m)`, and returns `2ⁿ⁻¹` and `m`. Halving the power lets `n` reach the overflow
/// threshold. The power is zero, or infinite, at the very ends of the exponent's range; `x` must not go past them.
#[inline(always)]
fn exp_parts<T: Real>(fma: Fma, x: T) -> (T, T) {
    let rounded = fma.apply(x, T::LOG2_E(), rounder());
    let n = rounded - rounder();
    let r = fma.apply(n, T::of(-LN_2_LOW), fma.apply(n, T::of(-LN_2_HIGH), x));
    let tail = if T::IS_DOUBLE { polynomial(fma, r, &EXP_DOUBLE) } else { polynomial(fma, r, &EXP_SINGLE) };
    (rounded.bits_shifted_left(T::MANTISSA_BITS).bits_plus(T::of(0.5)), fma.apply(r * r, tail, r))
}

#[inline(always)]
fn exp_range<T: Real>(x: T) -> T {
    if T::IS_DOUBLE { clamp(x, -708.5, 710.5) } else { clamp(x, -87.5, 89.5) }
}

#[inline(always)]
pub fn exp<T: Real>(fma: Fma, x: T) -> T {
    let (half_power, m) = exp_parts(fma, exp_range(x));
    fma.apply(m, T::of(2.0), T::of(2.0)) * half_power
}

#[inline(always)]
pub fn exp_m1<T: Real>(fma: Fma, x: T) -> T {
    let (half_power, m) = exp_parts(fma, exp_range(x));
    let near = fma.apply(half_power, m, half_power - T::of(0.5)) * T::of(2.0);
    let result = if half_power == T::infinity() { half_power } else { near };
    if x.abs() < T::epsilon() { x } else { result }
}

#[inline(always)]
pub fn ln<T: Real>(fma: Fma, x: T) -> T {
    // Counting from the bits of 1/√2 puts the mantissa between that and √2.
    let biased = x.bits_plus(T::one().bits_minus(T::FRAC_1_SQRT_2())).bits_shifted_right(T::MANTISSA_BITS);
    let one_biased = T::one().bits_shifted_right(T::MANTISSA_BITS);
    let exponent = rounder::<T>().bits_plus(biased).bits_minus(one_biased) - rounder();
    let f = x.bits_minus(biased.bits_shifted_left(T::MANTISSA_BITS)).bits_plus(T::one()) - T::one();
    // ln(1 + f) = 2 atanh(s), and 2s = f - sf.
    let s = f / (f + T::of(2.0));
    let series = polynomial(fma, s * s, &ATANH[..if T::IS_DOUBLE { 10 } else { 4 }]);
    let small = fma.apply(s, fma.apply(s * s, series, -f), exponent * T::of(LN_2_LOW));
    let result = fma.apply(exponent, T::of(LN_2_HIGH), f + small);
    let result = if x < T::infinity() { result } else { x };
    let result = if x < T::min_positive_value() { T::neg_infinity() } else { result };
    if x < T::zero() { T::nan() } else { result }
}

#[inline(always)]
pub fn ln_1p<T: Real>(fma: Fma, x: T) -> T {
    // The quotient undoes the rounding of the sum.
    let sum = T::one() + x;
    let result = ln(fma, sum) * (x / (sum - T::one()));
    if (sum == T::one()) | (x == T::infinity()) { x } else { result }
}

#[inline(always)]
pub fn sigmoid<T: Real>(fma: Fma, x: T) -> T {
    // A plain negation would be moved into the clamp, which then takes five instructions in place of two.
    let (half_power, m) = exp_parts(fma, exp_range(T::zero() - x));
    T::of(0.5) / fma.apply(m + T::one(), half_power, T::of(0.5))
}

#[inline(always)]
pub fn tanh<T: Real>(fma: Fma, x: T) -> T {
    let (half_power, m) = exp_parts(fma, clamp(x.abs() + x.abs(), 0.0, 40.0));
    let half_exp_m1 = fma.apply(half_power, m, half_power - T::of(0.5));
    (half_exp_m1 / (half_exp_m1 + T::one())).copysign(x)
}

/// `ln(1 + exp(x))`.
#[inline(always)]
pub fn softplus<T: Real>(fma: Fma, x: T) -> T {
    x.greater(T::zero()) + ln_1p(fma, exp(fma, -x.abs()))
}

#[inline(always)]
pub fn erfc(fma: Fma, x: f32) -> f32 {
    // At this size the exponential has just reached zero.
    let size = if x.abs() > 9.354 { 9.354 } else { x.abs() };
    let (t, square) = (1.0 / fma.apply(size, 0.5, 1.0), size * size);
    // The exponential magnifies the square's rounding error, so that is taken out again.
    let scaled = t * polynomial(fma, t, &ERFC);
    let (half_power, m) = exp_parts(fma, -square);
    let result = fma.apply(m, 2.0, 2.0) * half_power * fma.apply(scaled, fma.apply(-size, size, square), scaled);
    if x < 0.0 { 2.0 - result } else { result }
}

#[inline(always)]
pub fn erf(fma: Fma, x: f32) -> f32 {
    let (near, far) = (x * polynomial(fma, x * x, &ERF), (1.0 - erfc(fma, x.abs())).copysign(x));
    if x.abs() < 1.0 { near } else { far }
}

#[inline(always)]
pub fn sinh<T: Real>(fma: Fma, x: T) -> T {
    // 2 sinh(x/2) cosh(x/2), which overflows no sooner than the result.
    let m = exp_m1(fma, x.abs() * T::of(0.5));
    let (root, inverse) = (m + T::one(), T::one() / (m + T::one()));
    let result = fma.apply(m, inverse, m) * ((root + inverse) * T::of(0.5));
    (if m == T::infinity() { m } else { result }).copysign(x)
}

#[inline(always)]
pub fn cosh<T: Real>(fma: Fma, x: T) -> T {
    let root = exp(fma, x.abs() * T::of(0.5));
    let half = root * T::of(0.5) * root;
    half + T::of(0.25) / half
}

/// Past this, `x² + 1` is `x²`.
const HUGE: f64 = 1e9;

#[inline(always)]
pub fn asinh<T: Real>(fma: Fma, x: T) -> T {
    let size = x.abs();
    let near = size + size * size / (T::one() + fma.apply(size, size, T::one()).sqrt());
    let (argument, offset) = if size > T::of(HUGE) { (size, T::LN_2()) } else { (near, T::zero()) };
    (ln_1p(fma, argument) + offset).copysign(x)
}

#[inline(always)]
pub fn acosh<T: Real>(fma: Fma, x: T) -> T {
    let excess = x - T::one();
    let near = excess + (excess * (x + T::one())).sqrt();
    let (argument, offset) = if x > T::of(HUGE) { (excess, T::LN_2()) } else { (near, T::zero()) };
    let result = ln_1p(fma, argument) + offset;
    if x < T::one() { T::nan() } else { result }
}

#[inline(always)]
pub fn atanh<T: Real>(fma: Fma, x: T) -> T {
    let size = x.abs();
    (ln_1p(fma, (size + size) / (T::one() - size)) * T::of(0.5)).copysign(x)
}

/// C's `powf`. The logarithm is taken in `f64`, since the exponent magnifies its error.
#[inline(always)]
pub fn pow(fma: Fma, base: f32, exponent: f32) -> f32 {
    let power = f64::from(exponent) * ln(fma, f64::from(base.abs()));
    let (high, half) = (power as f32, exponent * 0.5);
    let low = if high.abs() < 128.0 { (power - f64::from(high)) as f32 } else { 0.0 };
    let size = if (base.abs() == 1.0) & !exponent.is_nan() { 1.0 } else { exp(fma, high) * (1.0 + low) };
    let is_whole = exponent.floor() == exponent;
    let result = if is_whole & (half.floor() != half) { size.copysign(base) } else { size };
    let result = if (base < 0.0) & (base > f32::NEG_INFINITY) & !is_whole { f32::NAN } else { result };
    if (exponent == 0.0) | (base == 1.0) { 1.0 } else { result }
}

/// C's `nextafter`.
#[inline(always)]
pub fn next_after<T: Real>(x: T, target: T) -> T {
    let (from, to, least) =
        (x.ordinal(), target.ordinal(), T::min_positive_value().bits_shifted_right(T::MANTISSA_BITS));
    let moved = if (from < to) == (from > 0) { x.bits_plus(least) } else { x.bits_minus(least) };
    let moved = if from == 0 { least.copysign(target) } else { moved };
    let moved = if from == to { target } else { moved };
    if x.is_nan() | target.is_nan() { T::nan() } else { moved }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Checks the relative error, in units of the type's epsilon, over all magnitudes and the special values.
    pub fn check<T: Real>(name: &str, bound: f64, ours: impl Fn(Fma, T) -> T, exact: impl Fn(f64) -> f64) {
        let fma = vectorized!(simd => Fma::of(simd));
        let magnitudes = (-30_000..12_000).map(|step| (f64::from(step) / 1000.0).exp2());
        let special = [0.0, 88.7, 709.7, 1e30, f64::INFINITY, f64::NAN];
        for x in magnitudes.chain(special).flat_map(|x| [T::of(x), T::of(-x)]) {
            let (got, want): (f64, f64) = (ours(fma, x).into(), T::of(exact(x.into())).into());
            let allowed = bound * T::epsilon().into() * want.abs() + 2.0 * T::min_positive_value().into();
            let close = want.is_finite() && (got - want).abs() <= allowed;
            assert!(close || got == want || (got.is_nan() && want.is_nan()), "{name}({x}) = {got}, not {want}");
        }
    }

    fn check_shared<T: Real>() {
        check::<T>("exp", 2.0, exp, f64::exp);
        check::<T>("exp_m1", 3.0, exp_m1, f64::exp_m1);
        check::<T>("ln", 2.0, ln, f64::ln);
        check::<T>("ln_1p", 3.0, ln_1p, f64::ln_1p);
        check::<T>("sigmoid", 3.0, sigmoid, |x| 1.0 / (1.0 + (-x).exp()));
        check::<T>("tanh", 3.0, tanh, f64::tanh);
        check::<T>("softplus", 4.0, softplus, |x| x.max(0.0) + (-x.abs()).exp().ln_1p());
        check::<T>("sinh", 5.0, sinh, f64::sinh);
        check::<T>("cosh", 4.0, cosh, f64::cosh);
        check::<T>("asinh", 4.0, asinh, libm::asinh);
        check::<T>("acosh", 4.0, acosh, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) });
        check::<T>("atanh", 4.0, atanh, libm::atanh);
    }

    #[test]
    fn next_after_matches_libm() {
        let sizes = [0.0, 1e-45, 1e-40, f32::MIN_POSITIVE, 1.0, f32::MAX, f32::INFINITY];
        let values = || sizes.into_iter().flat_map(|size| [size, -size]);
        for (x, target) in values().flat_map(|x| values().map(move |target| (x, target))) {
            assert_eq!(next_after(x, target).to_bits(), libm::nextafterf(x, target).to_bits(), "{x} to {target}");
        }
    }

    #[test]
    fn errors_stay_within_their_bounds() {
        check_shared::<f32>();
        check_shared::<f64>();
        for other in [0.0, 1.0, -1.0, 0.3, 3.0, -2.0, 17.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN] {
            check("pow of", 3.0, |fma, x| pow(fma, x, other), |x| x.powf(other.into()));
            check("pow to", 3.0, |fma, x| pow(fma, other, x), |x| f64::from(other).powf(x));
        }
        check("erf", 3.0, erf, libm::erf);
        // Without a fused multiply-add, the rounding of x² shows in the far tail.
        let fused = vectorized!(simd => Fma::of(simd)).apply(1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0) != 0.0;
        check("erfc", if fused { 6.0 } else { 40.0 }, erfc, libm::erfc);
    }
}
