//! The gamma function's logarithm and slope, and the incomplete gamma and beta functions, written to vectorise.
//!
//! All work in double precision. Outside their domains they give what TensorFlow's do, which is mostly NaN.

use std::f64::consts::PI;

use super::math::{exp, ln, ln_1p, polynomial};
use super::number::Real;
use super::simd::Fma;
use super::special::{ASYMPTOTIC, BERNOULLI, MOST_STEPS};
use super::trigonometry::{sin, tan};

/// The asymptotic series of `ψ` and of `ln Γ`, in powers of `1/x²`.
const SERIES: [[f64; BERNOULLI.len()]; 2] = {
    let (mut terms, mut index) = ([BERNOULLI; 2], 0);
    while index < BERNOULLI.len() {
        let order = (2 * index + 2) as f64;
        terms[0][index] /= order;
        terms[1][index] /= order * (order - 1.0);
        index += 1;
    }
    terms
};

/// Raises `x >= 0` by ones until the series hold. Returns that, the product of the values passed, and its derivative.
#[inline(always)]
fn raised(fma: Fma, x: f64) -> [f64; 3] {
    let (mut factor, mut product, mut derivative) = (x, 1.0, 0.0);
    for _ in 0..ASYMPTOTIC as usize {
        (factor, product, derivative) = (factor + 1.0, product * factor, fma.apply(derivative, factor, product));
    }
    if x < ASYMPTOTIC { [factor, product, derivative] } else { [x, 1.0, 0.0] }
}

/// `ln Γ(x)` for `x >= 0`. Near its zeros the error is about 1e-14, however small the result.
#[inline(always)]
fn ln_gamma_positive(fma: Fma, x: f64) -> f64 {
    const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;
    let [far, product, _] = raised(fma, x);
    let series = polynomial(fma, far.recip() * far.recip(), &SERIES[1]) * far.recip();
    (far - 0.5) * (ln(fma, far) - 1.0) + (LN_SQRT_TAU - 0.5) + series - ln(fma, product)
}

#[inline(always)]
pub fn ln_gamma_single(fma: Fma, x: f32) -> f32 {
    let wide = f64::from(x);
    let direct = ln_gamma_positive(fma, if x < 0.0 { 1.0 - wide } else { wide });
    let reflected = ln(fma, PI / sin(fma, PI * (wide - wide.nearest_even())).abs()) - direct;
    let result = if x < 0.0 { reflected } else { direct } as f32;
    let result = if (x == 1.0) | (x == 2.0) { 0.0 } else { result };
    if x.is_infinite() { f32::INFINITY } else { result }
}

#[inline(always)]
fn digamma_positive(fma: Fma, x: f64) -> f64 {
    let [far, product, derivative] = raised(fma, x);
    let inverse_square = far.recip() * far.recip();
    let series = polynomial(fma, inverse_square, &SERIES[0]) * inverse_square;
    ln(fma, far) - 0.5 * far.recip() - series - derivative / product.abs()
}

#[inline(always)]
pub fn digamma<T: Real>(fma: Fma, x: T) -> T {
    let x: f64 = x.into();
    let (direct, fraction) = (digamma_positive(fma, if x < 0.0 { 1.0 - x } else { x }), x - x.nearest_even());
    let reflected = if fraction == 0.0 { f64::NAN } else { direct - PI / tan(fma, PI * fraction) };
    T::of(if x < 0.0 { reflected } else { direct })
}

/// The sums of this many arguments advance together. One that has converged stays as it is, so no result depends on
/// its neighbours.
const LANES: usize = 32;
type Lanes = [f64; LANES];

/// Applies `function`, which also gets the relative size of a negligible term, to each group of arguments.
fn map_lanes<T: Real, const N: usize>(arguments: [&[T]; N], out: &mut [T], function: fn(&[Lanes; N], f64) -> Lanes) {
    let tolerance = f64::EPSILON.max(T::epsilon().into() / 32.0);
    for (out, first) in out.chunks_mut(LANES).zip((0..).step_by(LANES)) {
        let mut lanes = [[f64::NAN; LANES]; N];
        for (lanes, values) in lanes.iter_mut().zip(arguments) {
            lanes.iter_mut().zip(&values[first..]).for_each(|(lane, &value)| *lane = value.into());
        }
        out.iter_mut().zip(function(&lanes, tolerance)).for_each(|(out, result)| *out = T::of(result));
    }
}

/// Whether the upper tail of the gamma distribution is the smaller, roughly.
#[inline(always)]
fn is_upper(a: f64, x: f64) -> bool {
    (x > 1.0) & (x > a)
}

/// The smaller tail, and if `SLOPE` its derivative in `a`. Both are NaN outside the domain.
///
/// The lower tail is the series `Σ xⁿ / (a (a + 1) ... (a + n))`. The upper is Legendre's continued fraction, summed
/// as differences of convergents. In both, each term is the last times a pull and a ratio.
#[inline(always)]
fn gamma_tails<const SLOPE: bool>(fma: Fma, [a, x]: &[Lanes; 2], tolerance: f64) -> [Lanes; 2] {
    let [mut scales, mut ratios, mut terms, mut ratio_slopes, mut term_slopes] = [[0.0; LANES]; 5];
    for lane in 0..LANES {
        let (a, x) = (a[lane], x[lane]);
        let scale = if x == f64::INFINITY { 0.0 } else { exp(fma, a * ln(fma, x) - x - ln_gamma_positive(fma, a)) };
        scales[lane] = if (a > 0.0) & (x >= 0.0) { scale } else { f64::NAN };
        let (ratio, sign) = if is_upper(a, x) { (x + 1.0 - a, 1.0) } else { (a, -1.0) };
        let ratio = if scales[lane] > 0.0 { ratio.recip() } else { 0.0 };
        (ratios[lane], terms[lane]) = (ratio, ratio);
        (ratio_slopes[lane], term_slopes[lane]) =
            (sign * ratio * ratio, if SLOPE { sign * ratio * ratio } else { 0.0 });
    }
    let (mut sums, mut slopes) = (terms, term_slopes);
    for step in 1..MOST_STEPS {
        let (step, mut live) = (step as f64, 0u64);
        for lane in 0..LANES {
            let (a, x, last, term, term_slope) = (a[lane], x[lane], ratios[lane], terms[lane], term_slopes[lane]);
            let is_live = term.abs() + if SLOPE { term_slope.abs() } else { 0.0 } > tolerance * sums[lane].abs();
            let pull = if is_upper(a, x) { step * (step - a) * last } else { x };
            let ratio = 1.0 / if is_upper(a, x) { x + 2.0 * step + 1.0 - a - pull } else { a + step };
            (ratios[lane], terms[lane]) = (ratio, if is_live { term * pull * ratio } else { 0.0 });
            sums[lane] += terms[lane];
            if SLOPE {
                let pull_slope = if is_upper(a, x) { step * ((step - a) * ratio_slopes[lane] - last) } else { 0.0 };
                ratio_slopes[lane] = ratio * ratio * if is_upper(a, x) { 1.0 + pull_slope } else { -1.0 };
                let next = term_slope * pull * ratio + term * (pull_slope * ratio + pull * ratio_slopes[lane]);
                term_slopes[lane] = if is_live { next } else { 0.0 };
                slopes[lane] += term_slopes[lane];
            }
            live += u64::from(is_live);
        }
        if live == 0 {
            break;
        }
    }
    for lane in 0..LANES {
        if SLOPE {
            let slope = slopes[lane] + sums[lane] * (ln(fma, x[lane]) - digamma_positive(fma, a[lane]));
            slopes[lane] = if scales[lane] == 0.0 { 0.0 } else { scales[lane] * slope };
        }
        sums[lane] *= scales[lane];
    }
    [sums, slopes]
}

/// Each argument's upper tail if `upper`, and otherwise its lower.
fn chosen_tails(arguments @ [a, x]: &[Lanes; 2], tolerance: f64, upper: bool) -> Lanes {
    let [tails, _] = vectorized!(simd => gamma_tails::<false>(Fma::of(simd), arguments, tolerance));
    std::array::from_fn(|lane| match tails[lane] {
        _ if !upper && x[lane] == 0.0 => 0.0,
        tail if is_upper(a[lane], x[lane]) == upper => tail,
        tail => 1.0 - tail,
    })
}

/// The regularised lower incomplete gamma function.
pub fn igamma<T: Real>(a: &[T], x: &[T], out: &mut [T]) {
    map_lanes([a, x], out, |arguments, tolerance| chosen_tails(arguments, tolerance, false));
}

pub fn igammac<T: Real>(a: &[T], x: &[T], out: &mut [T]) {
    map_lanes([a, x], out, |arguments, tolerance| chosen_tails(arguments, tolerance, true));
}

/// The derivative of [`igamma`] in `a`.
pub fn igamma_slope<T: Real>(a: &[T], x: &[T], out: &mut [T]) {
    fn lower_slopes(arguments @ [a, x]: &[Lanes; 2], tolerance: f64) -> Lanes {
        let [_, slopes] = vectorized!(simd => gamma_tails::<true>(Fma::of(simd), arguments, tolerance));
        std::array::from_fn(|lane| match slopes[lane] {
            _ if x[lane] == 0.0 => 0.0,
            slope if is_upper(a[lane], x[lane]) => 0.0 - slope,
            slope => slope,
        })
    }
    map_lanes([a, x], out, lower_slopes);
}

/// Whether the beta function's fraction converges sooner from the other end.
#[inline(always)]
fn is_mirrored(a: f64, b: f64, x: f64) -> bool {
    x * (a + b + 2.0) > a + 1.0
}

/// The tail at the nearer end, for positive `a` and `b` and `0 < x < 1`: a continued fraction, summed as differences
/// of convergents.
#[inline(always)]
fn beta_tails(fma: Fma, &[mut a, mut b, mut x]: &[Lanes; 3], tolerance: f64) -> Lanes {
    let [mut scales, mut ratios, mut terms] = [[1.0; LANES]; 3];
    for lane in 0..LANES {
        let given @ (p, q, at) = (a[lane], b[lane], x[lane]);
        let ln_beta = ln_gamma_positive(fma, p) + ln_gamma_positive(fma, q) - ln_gamma_positive(fma, p + q);
        (a[lane], b[lane], x[lane]) = if is_mirrored(p, q, at) { (q, p, 1.0 - at) } else { given };
        scales[lane] = exp(fma, p * ln(fma, at) + q * ln_1p(fma, -at) - ln_beta) / a[lane];
        terms[lane] = if scales[lane] > 0.0 { 1.0 } else { 0.0 };
    }
    let mut sums = terms;
    for step in 1..MOST_STEPS {
        let (half, whole, mut live) = ((step / 2) as f64, step as f64, 0u64);
        for lane in 0..LANES {
            let (a, b, is_live) = (a[lane], b[lane], terms[lane].abs() > tolerance * sums[lane].abs());
            let product = if step % 2 == 0 { half * (b - half) } else { -(a + half) * (a + b + half) };
            let (pull, denominator) = (product * x[lane] * ratios[lane], (a + (whole - 1.0)) * (a + whole));
            let inverse = 1.0 / (denominator + pull);
            ratios[lane] = denominator * inverse;
            terms[lane] = if is_live { -terms[lane] * pull * inverse } else { 0.0 };
            sums[lane] += terms[lane];
            live += u64::from(is_live);
        }
        if live == 0 {
            break;
        }
    }
    for lane in 0..LANES {
        sums[lane] *= scales[lane];
    }
    sums
}

/// The regularised incomplete beta function.
pub fn betainc<T: Real>(a: &[T], b: &[T], x: &[T], out: &mut [T]) {
    fn lower_tails(arguments: &[Lanes; 3], tolerance: f64) -> Lanes {
        let tails = vectorized!(simd => beta_tails(Fma::of(simd), arguments, tolerance));
        std::array::from_fn(|lane| match [arguments[0][lane], arguments[1][lane], arguments[2][lane]] {
            [a, b, x] if a < 0.0 || b < 0.0 || (a == 0.0 && b == 0.0) || x.lt(&0.0) || x.gt(&1.0) => f64::NAN,
            // All the mass then lies at one end.
            [a, b, _] if a == 0.0 || b == 0.0 => f64::from(a == 0.0),
            [_, _, x] if x == 0.0 || x == 1.0 => x,
            [a, b, x] if is_mirrored(a, b, x) => 1.0 - tails[lane],
            _ => tails[lane],
        })
    }
    map_lanes([a, b, x], out, lower_tails);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::math::tests::check;

    #[test]
    fn the_logarithm_follows_libm() {
        check("lgamma", 2.0, ln_gamma_single, libm::lgamma);
    }

    #[test]
    fn no_result_depends_on_its_neighbours() {
        let [a, x] = [0.37, 0.61].map(|step| (0..70).map(|index| (index as f32 * step) % 13.0).collect::<Vec<_>>());
        let (mut together, mut alone) = ([0.0; 70], [0.0]);
        igamma_slope(&a, &x, &mut together);
        for (index, together) in together.into_iter().enumerate() {
            igamma_slope(&a[index..=index], &x[index..=index], &mut alone);
            assert_eq!(alone[0].to_bits(), together.to_bits());
        }
    }
}
