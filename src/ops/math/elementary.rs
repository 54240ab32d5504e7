//! Roots, exponentials, logarithms, circular and hyperbolic functions, and the ops for their gradients.

use num_complex::ComplexFloat;
use num_traits::Zero;

use super::arithmetic::unless_zero;
use super::division::Quotient;
use super::scalar;
use crate::compute::elementwise::Function;
use crate::compute::number::Real;
use crate::compute::simd::Fma;
use crate::compute::{math, trigonometry};
use crate::error::Result;
use crate::op::{Backward, Expr, Op};
use crate::tensor::Complex64;

/// An op with one formula for floats, and a function of complex numbers.
macro_rules! analytic {
    ($name:literal, $real:expr, $complex:expr) => {
        Op::elementwise($name, either!($real, |_, formula, inputs| scalar::complex(formula, inputs, $complex)))
    };
}

macro_rules! circular {
    ($name:literal, $function:ident, $complex:expr) => {
        analytic!(
            $name,
            formula!(
                [floats],
                periodic::<T>(
                    #[inline(always)]
                    |fma, x| trigonometry::$function(fma, x),
                    f64::$function
                )
            ),
            $complex
        )
    };
}

const I: Complex64 = Complex64::I;

pub const OPS: &[Op] = &[
    analytic!("Sqrt", unary!([floats], T::sqrt), complex_sqrt)
        .gradient(|node| node.give(node.output(0).op("SqrtGrad", node.grad()))),
    analytic!("Rsqrt", unary!([floats], |x| x.sqrt().recip()), |z| complex_sqrt(z).finv())
        .gradient(|node| node.give(node.output(0).op("RsqrtGrad", node.grad()))),
    analytic!("Exp", curve!([floats], math::exp), Complex64::exp).gradient(|node| node.chain(|grad, _, y| grad * y)),
    analytic!("Expm1", curve!([floats], math::exp_m1), complex_exp_m1)
        .gradient(|node| node.chain(|grad, x, _| grad * x.exp())),
    analytic!("Log", curve!([floats], math::ln), Complex64::ln).gradient(|node| node.chain(|grad, x, _| grad / x)),
    analytic!("Log1p", curve!([floats], math::ln_1p), complex_ln_1p)
        .gradient(|node| node.chain(|grad, x, _| grad / (x + 1))),
    analytic!("Sigmoid", curve!([floats], math::sigmoid), |z| complex_tanh(z * 0.5) * 0.5 + 0.5)
        .gradient(|node| node.chain(|grad, _, y| y.op("SigmoidGrad", grad))),
    circular!("Sin", sin, Complex64::sin).gradient(|node| node.chain(|grad, x, _| grad * x.op("Cos", ()))),
    circular!("Cos", cos, Complex64::cos).gradient(|node| node.chain(|grad, x, _| -grad * x.op("Sin", ()))),
    circular!("Tan", tan, |z| complex_tanh(z * I) * -I)
        .gradient(|node| node.chain(|grad, x, _| grad / x.op("Cos", ()).square())),
    analytic!("Asin", curve!([floats], trigonometry::asin), complex_asin)
        .gradient(|node| node.chain(|grad, x, _| grad / (1.0 - x.square()).op("Sqrt", ()))),
    analytic!("Acos", curve!([floats], trigonometry::acos), complex_acos)
        .gradient(|node| node.chain(|grad, x, _| -grad / (1.0 - x.square()).op("Sqrt", ()))),
    analytic!("Atan", curve!([floats], trigonometry::atan), |z| swapped(complex_atanh(swapped(z))))
        .gradient(|node| node.chain(|grad, x, _| grad / (1.0 + x.square()))),
    Op::elementwise("Atan2", surface!([floats], trigonometry::atan2)).gradient(atan2_gradient),
    analytic!("Sinh", curve!([floats], math::sinh), Complex64::sinh)
        .gradient(|node| node.chain(|grad, x, _| grad * x.op("Cosh", ()))),
    analytic!("Cosh", curve!([floats], math::cosh), Complex64::cosh)
        .gradient(|node| node.chain(|grad, x, _| grad * x.op("Sinh", ()))),
    analytic!("Tanh", curve!([floats], math::tanh), complex_tanh)
        .gradient(|node| node.chain(|grad, _, y| y.op("TanhGrad", grad))),
    analytic!("Asinh", curve!([floats], math::asinh), |z| swapped(complex_asin(swapped(z))))
        .gradient(|node| node.chain(|grad, _, y| grad / y.op("Cosh", ()))),
    analytic!("Acosh", curve!([floats], math::acosh), complex_acosh)
        .gradient(|node| node.chain(|grad, _, y| grad / y.op("Sinh", ()))),
    analytic!("Atanh", curve!([floats], math::atanh), complex_atanh)
        .gradient(|node| node.chain(|grad, x, _| grad / (1.0 - x.square()))),
    Op::elementwise(
        "Xlogy",
        either!(
            surface!([floats], |fma, x, y| unless_zero(x, x * math::ln(fma, y))),
            formula!([complexes], scalar::of_two::<T, Complex64>(|x, y| unless_zero(x, x * y.ln())))
        ),
    )
    .gradient(|node| scaled_logarithm_gradient(node, "Log", node.input(1))),
    Op::elementwise(
        "Xlog1py",
        either!(
            surface!([floats], |fma, x, y| unless_zero(x, x * math::ln_1p(fma, y))),
            formula!([complexes], scalar::of_two::<T, Complex64>(|x, y| unless_zero(x, x * complex_ln_1p(y))))
        ),
    )
    .gradient(|node| scaled_logarithm_gradient(node, "Log1p", node.input(1) + 1)),
    // A gradient takes the function's result and the gradient of that.
    Op::elementwise("SqrtGrad", binary!([floats, complexes], |y, dy| unless_zero(dy, (dy * 0.5).over(y.conj()))))
        .gradient(|node| {
            let quotient = node.grad() / node.input(0);
            node.give([-quotient.conj() * node.output(0), quotient * 0.5])
        }),
    Op::elementwise(
        "RsqrtGrad",
        binary!([floats, complexes], |y, dy| unless_zero(dy, dy * y.conj() * (y * y).conj() * -0.5)),
    )
    .gradient(|node| second_gradient(node, "RsqrtGrad", |grad, y, dy| grad.conj() * dy * y.square() * -1.5)),
    Op::elementwise("ReciprocalGrad", binary!([floats, complexes], |y, dy| unless_zero(dy, -dy * (y * y).conj())))
        .gradient(|node| second_gradient(node, "ReciprocalGrad", |grad, y, dy| grad.conj() * dy * y * -2)),
    Op::elementwise("TanhGrad", binary!([floats, complexes], |y, dy| dy * (1.0 - y * y)))
        .gradient(|node| second_gradient(node, "TanhGrad", |grad, y, dy| grad * dy.conj() * y * -2)),
    Op::elementwise("SigmoidGrad", binary!([floats, complexes], |y, dy| dy * y * (1.0 - y)))
        .gradient(|node| second_gradient(node, "SigmoidGrad", |grad, y, dy| grad * dy.conj() * (1.0 - y * 2))),
];

fn atan2_gradient(node: &Backward) -> Result<()> {
    let [y, x] = node.inputs();
    let scaled = node.grad() / (x.square() + y.square());
    node.give_broadcast([x * scaled, -y * scaled])
}

/// `argument` is what the op takes the natural logarithm of. As in Python, nothing is conjugated.
fn scaled_logarithm_gradient(node: &Backward, logarithm: &'static str, argument: Expr) -> Result<()> {
    let (grad, [x, y]) = (node.grad(), node.inputs());
    node.give_broadcast([grad * y.op(logarithm, ()), grad * x.op("Xdivy", argument)])
}

/// For `op(y, dy)`, which is linear in `dy`. `of_result` gives the gradient of `y` from that of the output, the
/// conjugate of `y`, and `dy`.
fn second_gradient(
    node: &Backward,
    op: &'static str,
    of_result: for<'a> fn(Expr<'a>, Expr<'a>, Expr<'a>) -> Expr<'a>,
) -> Result<()> {
    let (grad, y) = (node.grad(), node.input(0).conj());
    node.give([of_result(grad, y, node.input(1)), y.op(op, grad)])
}

/// Uses `fast` throughout, and then `exact` for any angles that were too large for it.
fn periodic<T: Real>(fast: impl Fn(Fma, T) -> T + Send + Sync + 'static, exact: fn(f64) -> f64) -> Function {
    let is_large = |angle: T| angle.abs() > T::of(trigonometry::LARGEST_ANGLE);
    let map = move |angles: &[T], out: &mut [T]| {
        let mut any_large = false;
        vectorized!(simd => for index in 0..out.len().min(angles.len()) {
            out[index] = fast(Fma::of(simd), angles[index]);
        });
        vectorized!(_ => any_large = angles.iter().fold(false, |any, &angle| any | is_large(angle)));
        if any_large {
            for (out, &angle) in out.iter_mut().zip(angles).filter(|pair| is_large(*pair.1)) {
                *out = T::of(exact(angle.into()));
            }
        }
    };
    Function::on_block(map).costing(8)
}

/// The mirror image in the diagonal, which turns an odd circular function into its hyperbolic twin.
fn swapped(z: Complex64) -> Complex64 {
    Complex64::new(z.im, z.re)
}

fn complex_sqrt(z: Complex64) -> Complex64 {
    if z.is_zero() || z.im.is_infinite() {
        return Complex64::new(z.im.abs(), z.im);
    }
    let larger = (0.5 * z.re.abs() + 0.5 * z.norm()).sqrt();
    let smaller = 0.5 * z.im.abs() / larger;
    let (re, im) = if z.re < 0.0 { (smaller, larger) } else { (larger, smaller) };
    Complex64::new(re, im.copysign(z.im))
}

fn complex_exp_m1(z: Complex64) -> Complex64 {
    let (growth, half_sine) = (z.re.exp_m1(), (0.5 * z.im).sin());
    Complex64::new(growth * z.im.cos() - 2.0 * half_sine * half_sine, (growth + 1.0) * z.im.sin())
}

fn complex_ln_1p(z: Complex64) -> Complex64 {
    if z.l1_norm() > 0.5 {
        return (z + 1.0).ln();
    }
    Complex64::new(0.5 * (2.0 * z.re + z.norm_sqr()).ln_1p(), z.im.atan2(1.0 + z.re))
}

fn complex_tanh(z: Complex64) -> Complex64 {
    // Past this the result is ±1 to full precision, and further on the terms would overflow.
    const FLAT: f64 = 100.0;
    let (x, (sine, cosine)) = (z.re.clamp(-FLAT, FLAT), z.im.sin_cos());
    Complex64::new(x.sinh() * x.cosh(), sine * cosine) / (x.sinh().powi(2) + cosine * cosine)
}

/// `√(1 - z)` and `√(1 + z)`. Kahan's formulas in these keep the branch cuts on their proper sides.
fn roots_around(z: Complex64) -> (Complex64, Complex64) {
    (complex_sqrt(Complex64::new(1.0 - z.re, -z.im)), complex_sqrt(z + 1.0))
}

fn complex_asin(z: Complex64) -> Complex64 {
    let (below, above) = roots_around(z);
    Complex64::new(z.re.atan2((below * above).re), (below.conj() * above).im.asinh())
}

fn complex_acos(z: Complex64) -> Complex64 {
    let (below, above) = roots_around(z);
    Complex64::new(2.0 * below.re.atan2(above.re), (above.conj() * below).im.asinh())
}

fn complex_acosh(z: Complex64) -> Complex64 {
    let angle = complex_acos(z);
    Complex64::new(angle.im.abs(), angle.re.copysign(z.im))
}

fn complex_atanh(z: Complex64) -> Complex64 {
    (complex_ln_1p(z) - complex_ln_1p(-z)) * 0.5
}
