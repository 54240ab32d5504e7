//! Conversions between dtypes.

use num_traits::AsPrimitive;

use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::number::Number;
use crate::error::Result;
use crate::op::{Carries, NodeView, Op};
use crate::tensor::DType;

pub const OPS: &[Op] = &[Op::elementwise("Cast", cast).carrying(Carries::FirstInput).forwarding(keeps_dtype)];

fn keeps_dtype(node: &NodeView, _: usize) -> Option<usize> {
    (node.dtype(0) == node.output_dtypes[0]).then_some(0)
}

fn cast(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let function = match (inputs[0].dtype, node.output_dtypes[0]) {
        (DType::BOOL, to) => with_dtype!(to, T in [reals] => Ok(Function::unary::<u8, T>(u8::as_))),
        (from, DType::BOOL) => with_dtype!(from, T in [reals] => Ok(Function::unary(|x: T| x != T::of(0.0)))),
        (from, to) => {
            with_dtype!(from, F in [reals] => with_dtype!(to, T in [reals] => Ok(Function::unary::<F, T>(F::as_))))
        }
    };
    Ok(formula.apply(function?, inputs))
}
