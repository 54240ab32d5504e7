//! Error, gamma, beta, zeta and Bessel functions.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::scalar::{self, of_one, of_two};
use crate::compute::elementwise::Function;
use crate::compute::number::Real;
use crate::compute::special::{self, Bessel};
use crate::compute::{gamma, math};
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Kernel, Op, Setup, kernel};
use crate::tensor::PartialShape;

pub const OPS: &[Op] = &[
    Op::elementwise("Erf", either!(curve!([f32], math::erf), formula!([f64], of_one::<T, _>(libm::erf))))
        .gradient(|node| node.chain(|grad, x, _| grad * erf_slope(x))),
    Op::elementwise("Erfc", either!(curve!([f32], math::erfc), formula!([f64], of_one::<T, _>(libm::erfc))))
        .gradient(|node| node.chain(|grad, x, _| -grad * erf_slope(x))),
    Op::elementwise(
        "Erfinv",
        either!(curve!([f32], special::erfinv_single), formula!([f64], of_one::<T, _>(special::erfinv))),
    )
    .gradient(|node| node.chain(|grad, _, y| grad * (y.square().exp() / FRAC_2_SQRT_PI))),
    Op::elementwise(
        "Ndtri",
        either!(curve!([f32], special::ndtri_single), formula!([f64], of_one::<T, _>(special::ndtri))),
    )
    .gradient(|node| node.chain(|grad, _, y| grad * ((y.square() * 0.5).exp() * (2.0 * SQRT_2 / FRAC_2_SQRT_PI)))),
    Op::elementwise(
        "Lgamma",
        either!(curve!([f32], gamma::ln_gamma_single), formula!([f64], of_one::<T, _>(libm::lgamma))),
    )
    .gradient(|node| node.chain(|grad, x, _| grad * x.op("Digamma", ()))),
    Op::elementwise("Digamma", curve!([floats], gamma::digamma))
        .gradient(|node| node.chain(|grad, x, _| grad * x.sketch.op("Polygamma", (1, x)))),
    Op::elementwise("Polygamma", formula!([floats], of_two::<T, _>(special::polygamma::<T>)))
        .gradient(|node| node.give_summed(1, node.grad() * (node.input(0) + 1).op("Polygamma", node.input(1)))),
    Op::elementwise("Zeta", formula!([floats], of_two::<T, _>(special::zeta::<T>))).gradient(|node| {
        let [x, q] = node.inputs();
        node.give_summed(1, node.grad() * -x * (x + 1).op("Zeta", q))
    }),
    Op::elementwise("Igamma", formula!([floats], incomplete_gamma::<T>(gamma::igamma)))
        .gradient(|node| incomplete_gamma_gradient(node, node.grad())),
    Op::elementwise("Igammac", formula!([floats], incomplete_gamma::<T>(gamma::igammac)))
        .gradient(|node| incomplete_gamma_gradient(node, -node.grad())),
    Op::elementwise("IgammaGradA", formula!([floats], incomplete_gamma::<T>(gamma::igamma_slope)))
        .gradient(gamma_slope_gradient),
    Op::elementwise(
        "Betainc",
        formula!([floats], Function::on_three_blocks(gamma::betainc::<T>).costing(scalar::COST)),
    )
    .with_shape(betainc_shape)
    .fusable_if(|_| false, betainc)
    .gradient(betainc_gradient),
    Op::elementwise("BesselI0", curve!([floats], Bessel::<0>::plain))
        .gradient(|node| node.chain(|grad, x, _| grad * x.op("BesselI1", ()))),
    Op::elementwise("BesselI1", curve!([floats], Bessel::<1>::plain))
        .gradient(|node| node.chain(|grad, x, y| grad * first_order_slope(x, y, x.op("BesselI0", ())))),
    Op::elementwise("BesselI0e", curve!([floats], Bessel::<0>::scaled))
        .gradient(|node| node.chain(|grad, x, y| grad * (x.op("BesselI1e", ()) - x.op("Sign", ()) * y))),
    Op::elementwise("BesselI1e", curve!([floats], Bessel::<1>::scaled)).gradient(|node| {
        node.chain(|grad, x, y| grad * first_order_slope(x, y, x.op("BesselI0e", ()) - x.op("Sign", ()) * y))
    }),
];

fn incomplete_gamma<T: Real>(function: fn(&[T], &[T], &mut [T])) -> Function {
    let map = move |a: &[T], x: &[T], out: &mut [T]| {
        function(a, x, out);
        Ok(())
    };
    Function::on_blocks(map).costing(scalar::COST)
}

/// The shape of the operands that are not scalars, which must all have the same.
fn common_shape(shapes: impl Iterator<Item = PartialShape>) -> Result<PartialShape> {
    let mut others = shapes.filter(|shape| shape.rank() != Some(0));
    others.next().map_or(Ok(PartialShape::SCALAR), |first| others.try_fold(first, |common, shape| common.merge(&shape)))
}

fn betainc_shape(node: &mut Inference) -> Result<()> {
    node.set(0, common_shape(node.inputs.iter().map(|input| input.shape.clone()))?)
}

fn betainc(setup: &Setup) -> Result<Kernel> {
    let program = setup.program()?;
    kernel(move |inputs| {
        common_shape(inputs.iter().map(|input| input.shape().into()))?;
        program.run(inputs.iter())
    })
}

fn erf_slope(x: Expr) -> Expr {
    (-x.square()).exp() * FRAC_2_SQRT_PI
}

/// For a Bessel function `y` of order one: `rest - y / x`, which tends to a half at zero.
fn first_order_slope<'a>(x: Expr<'a>, y: Expr<'a>, rest: Expr<'a>) -> Expr<'a> {
    let is_zero = x.equal(0);
    is_zero.select(0.5, rest - y / is_zero.select(1, x))
}

/// `grad` is that of the lower function.
fn incomplete_gamma_gradient<'a>(node: &Backward<'a>, grad: Expr<'a>) -> Result<()> {
    let [a, x] = node.inputs();
    node.give_broadcast([grad * a.op("IgammaGradA", x), grad * gamma_density(a, x)])
}

fn gamma_density<'a>(a: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    ((a - 1).op("Xlogy", x) - x - a.op("Lgamma", ())).exp()
}

/// The slope along `x` is that of the density along `a`.
fn gamma_slope_gradient(node: &Backward) -> Result<()> {
    if node.forward.wanted[0] {
        return Err(error!(Unimplemented, "no op gives the incomplete gamma function's second derivative by a"));
    }
    let [a, x] = node.inputs();
    let density = gamma_density(a, x);
    node.give_summed(1, node.grad() * (density.op("Xlogy", x) - density * a.op("Digamma", ())))
}

/// No op gives the slopes along `a` and `b`, so they have no gradients.
fn betainc_gradient(node: &Backward) -> Result<()> {
    let [a, b, x] = node.inputs();
    let [of_a, of_b, of_both] = [a, b, a + b].map(|value| value.op("Lgamma", ()));
    let density = ((a - 1).op("Xlogy", x) + (b - 1).op("Xlog1py", -x) - (of_a + of_b - of_both)).exp();
    node.give_summed(2, node.grad() * density)
}
