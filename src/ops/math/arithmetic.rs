//! Sums, products and quotients, element by element.

use crate::compute::number::{Number, Ordered};
use crate::error::Result;
use crate::op::{NodeView, Op};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::elementwise("Sub", binary!([numbers] T::minus)).forwarding(|node, _| unaffected(node, 0, 0.0)),
    Op::elementwise("Mul", binary!([numbers] T::times))
        .forwarding(|node, _| unaffected(node, 0, 1.0).or(unaffected(node, 1, 1.0))),
    Op::elementwise("RealDiv", binary!([floats, complexes] | a, b | a / b))
        .forwarding(|node, _| unaffected(node, 0, 1.0)),
    Op::elementwise("Maximum", binary!([reals] T::greater)),
    Op::elementwise("Minimum", binary!([reals] T::lesser)),
    Op::elementwise("Neg", unary!([numbers] T::negated)),
    Op::elementwise("Square", unary!([numbers] | x | x.times(x))),
];

/// `input`, if the other operand is a real scalar with the bits of `neutral`.
fn unaffected(node: &NodeView, input: usize, neutral: f64) -> Option<usize> {
    let other = node.constant(1 - input)?;
    let neutral: Result<Tensor> = with_dtype!(other.dtype(), T in [reals] => Tensor::scalar(T::of(neutral)));
    (*other == neutral.ok()?).then_some(input)
}
