//! Error, gamma, beta, zeta and Bessel functions.

use super::scalar::{self, of_one, of_two};
use crate::compute::elementwise::Function;
use crate::compute::number::Real;
use crate::compute::special::{self, Bessel};
use crate::compute::{gamma, math};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::tensor::PartialShape;

pub const OPS: &[Op] = &[
    Op::elementwise("Erf", either!(curve!([f32], math::erf), formula!([f64], of_one::<T, _>(libm::erf)))),
    Op::elementwise("Erfc", either!(curve!([f32], math::erfc), formula!([f64], of_one::<T, _>(libm::erfc)))),
    Op::elementwise(
        "Erfinv",
        either!(curve!([f32], special::erfinv_single), formula!([f64], of_one::<T, _>(special::erfinv))),
    ),
    Op::elementwise(
        "Ndtri",
        either!(curve!([f32], special::ndtri_single), formula!([f64], of_one::<T, _>(special::ndtri))),
    ),
    Op::elementwise(
        "Lgamma",
        either!(curve!([f32], gamma::ln_gamma_single), formula!([f64], of_one::<T, _>(libm::lgamma))),
    ),
    Op::elementwise("Digamma", curve!([floats], gamma::digamma)),
    Op::elementwise("Polygamma", formula!([floats], of_two::<T, _>(special::polygamma::<T>))),
    Op::elementwise("Zeta", formula!([floats], of_two::<T, _>(special::zeta::<T>))),
    Op::elementwise("Igamma", formula!([floats], incomplete_gamma::<T>(gamma::igamma))),
    Op::elementwise("Igammac", formula!([floats], incomplete_gamma::<T>(gamma::igammac))),
    Op::elementwise("IgammaGradA", formula!([floats], incomplete_gamma::<T>(gamma::igamma_slope))),
    Op::elementwise(
        "Betainc",
        formula!([floats], Function::on_three_blocks(gamma::betainc::<T>).costing(scalar::COST)),
    )
    .with_shape(betainc_shape)
    .fusable_if(|_| false, betainc),
    Op::elementwise("BesselI0", curve!([floats], Bessel::<0>::plain)),
    Op::elementwise("BesselI1", curve!([floats], Bessel::<1>::plain)),
    Op::elementwise("BesselI0e", curve!([floats], Bessel::<0>::scaled)),
    Op::elementwise("BesselI1e", curve!([floats], Bessel::<1>::scaled)),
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
