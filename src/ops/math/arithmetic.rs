//! Differences, products, signs and rounding, element by element.

use num_traits::Float;

use crate::compute::number::{Number, Ordered};
use crate::error::Result;
use crate::op::{NodeView, Op};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::elementwise("Sub", binary!([numbers], T::minus)).forwarding(|node, _| unaffected(node, 0, 0.0)),
    Op::elementwise("Mul", binary!([numbers], T::times))
        .forwarding(|node, _| unaffected(node, 0, 1.0).or(unaffected(node, 1, 1.0)))
        .gradient(|node| {
            let (grad, [x, y]) = (node.grad(), node.inputs());
            node.give_broadcast([grad * y.conj(), grad * x.conj()])
        }),
    Op::elementwise("MulNoNan", binary!([floats, complexes], |a, b| unless_zero(b, a * b))),
    Op::elementwise("Maximum", binary!([reals], T::greater)),
    Op::elementwise("Minimum", binary!([reals], T::lesser)),
    Op::elementwise("Neg", unary!([numbers], T::negated)),
    Op::elementwise("Square", unary!([numbers], |x| x.times(x))),
    Op::elementwise(
        "SquaredDifference",
        either!(
            binary!([floats, i32, i64], |a, b| a.minus(b).times(a.minus(b))),
            binary!([complexes], |a, b| T::from((a - b).norm_sqr()))
        ),
    ),
    Op::elementwise("Abs", either!(unary!([floats], Float::abs), unary!([signed], T::wrapping_abs))),
    Op::elementwise(
        "Sign",
        either!(
            unary!([floats], |x| if x == 0.0 { 0.0 } else { x.signum() }),
            unary!([signed], T::signum),
            unary!([complexes], |z| unless_zero(z, z / z.norm()))
        ),
    ),
    Op::elementwise("Floor", unary!([floats], T::floor)),
    Op::elementwise("Ceil", unary!([floats], T::ceil)),
    Op::elementwise("Rint", unary!([floats], T::round_ties_even)),
    Op::elementwise("Round", either!(unary!([floats], T::round_ties_even), unary!([signed], |x| x))),
    Op::elementwise("NextAfter", either!(binary!([f32], libm::nextafterf), binary!([f64], libm::nextafter))),
];

/// Zero where `guard` is, even if `value` is NaN or infinite there.
#[inline(always)]
pub fn unless_zero<T: Number>(guard: T, value: T) -> T {
    if guard.is_zero() { T::zero() } else { value }
}

/// `input`, if the other operand is a real scalar with the bits of `neutral`.
pub fn unaffected(node: &NodeView, input: usize, neutral: f64) -> Option<usize> {
    let other = node.constant(1 - input)?;
    let neutral: Result<Tensor> = with_dtype!(other.dtype(), T in [reals] => Tensor::scalar(T::of(neutral)));
    (*other == neutral.ok()?).then_some(input)
}
