//! Differences, products, signs and rounding, element by element.

use num_traits::Float;

use crate::compute::math::next_after;
use crate::compute::number::{Number, Ordered};
use crate::error::Result;
use crate::op::{Backward, NodeView, Op};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::elementwise("Sub", binary!([numbers], T::minus)).forwarding(|node, _| unaffected(node, 0, 0.0)).gradient(
        |node| {
            let grad = node.grad();
            node.give_broadcast([grad, -grad])
        },
    ),
    Op::elementwise("Mul", binary!([numbers], T::times))
        .forwarding(|node, _| unaffected(node, 0, 1.0).or(unaffected(node, 1, 1.0)))
        .gradient(|node| {
            let (grad, [x, y]) = (node.grad(), node.inputs());
            node.give_broadcast([grad * y.conj(), grad * x.conj()])
        }),
    Op::elementwise("MulNoNan", binary!([floats, complexes], |a, b| unless_zero(b, a * b))).gradient(|node| {
        // As in Python, nothing is conjugated.
        let (grad, [x, y]) = (node.grad(), node.inputs());
        node.give_broadcast([grad.op("MulNoNan", y), x.op("MulNoNan", grad)])
    }),
    Op::elementwise("Maximum", binary!([reals], T::greater)).gradient(|node| choice_gradient(node, "GreaterEqual")),
    Op::elementwise("Minimum", binary!([reals], T::lesser)).gradient(|node| choice_gradient(node, "LessEqual")),
    Op::elementwise("Neg", unary!([numbers], T::negated)).gradient(|node| node.give(-node.grad())),
    Op::elementwise("Square", unary!([numbers], |x| x.times(x)))
        .gradient(|node| node.chain(|grad, x, _| grad * (x * 2))),
    Op::elementwise(
        "SquaredDifference",
        either!(
            binary!([floats, i32, i64], |a, b| a.minus(b).times(a.minus(b))),
            binary!([complexes], |a, b| T::from((a - b).norm_sqr()))
        ),
    )
    .gradient(|node| {
        let first = node.grad() * 2 * (node.input(0) - node.input(1));
        node.give_broadcast([first, -first])
    }),
    Op::elementwise("Abs", either!(unary!([floats], Float::abs), unary!([signed], T::wrapping_abs)))
        .gradient(|node| node.chain(|grad, x, _| grad * x.op("Sign", ()))),
    Op::elementwise(
        "Sign",
        either!(
            unary!([floats], |x| if x == 0.0 { 0.0 } else { x.signum() }),
            unary!([signed], T::signum),
            unary!([complexes], |z| unless_zero(z, z / z.norm()))
        ),
    )
    .gradient(|node| node.give(node.input(0).zeros_like())),
    Op::elementwise("Floor", unary!([floats], T::floor)).stopping_gradients(),
    Op::elementwise("Ceil", unary!([floats], T::ceil)).stopping_gradients(),
    Op::elementwise("Rint", unary!([floats], T::round_ties_even)).stopping_gradients(),
    Op::elementwise("Round", either!(unary!([floats], T::round_ties_even), unary!([signed], |x| x)))
        .stopping_gradients(),
    Op::elementwise("NextAfter", binary!([floats], next_after)).gradient(|node| {
        node.give_broadcast([node.grad()])?;
        node.give_from(1, node.input(1).zeros_like())
    }),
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

/// The first input takes the whole gradient where `comparison` holds, ties included, and the second elsewhere.
fn choice_gradient(node: &Backward, comparison: &'static str) -> Result<()> {
    let (grad, is_first) = (node.grad(), node.op(comparison, node.inputs::<2>()));
    node.give_broadcast([is_first.select(grad, 0), is_first.select(0, grad)])
}
