//! Quotients and remainders.

use num_complex::Complex;
use num_traits::{Float, One};

use super::arithmetic::{unaffected, unless_zero};
use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::number::{Ordered, Real};
use crate::error::Result;
use crate::op::{Backward, FormulaFn, NodeView, Op};

pub const OPS: &[Op] = &[
    Op::elementwise("RealDiv", QUOTIENT)
        .forwarding(|node, _| unaffected(node, 0, 1.0))
        .gradient(|node| quotient_gradient(node, "RealDiv")),
    Op::elementwise("Div", either!(QUOTIENT, INTEGER_QUOTIENT)).gradient(|node| quotient_gradient(node, "Div")),
    Op::elementwise("DivNoNan", binary!([floats, complexes], |a, b| unless_zero(b, a.over(b))))
        .gradient(|node| quotient_gradient(node, "DivNoNan")),
    Op::elementwise("Xdivy", binary!([floats, complexes], |a, b| unless_zero(a, a.over(b)))).gradient(xdivy_gradient),
    Op::elementwise("Reciprocal", unary!([floats, complexes], |x| T::one().over(x)))
        .gradient(|node| node.give(node.output(0).op("ReciprocalGrad", node.grad()))),
    Op::elementwise(
        "TruncateDiv",
        either!(INTEGER_QUOTIENT, |node, formula, inputs| {
            rounded_quotient(node, formula, inputs, unary!([floats], Float::trunc))
        }),
    )
    .widening_halves(false)
    .stopping_gradients(),
    Op::elementwise(
        "FloorDiv",
        either!(
            formula!(
                [integers],
                dividing(|a: T, b| { a.wrapping_div(b) - T::from(signs_differ(a.wrapping_rem(b), b)) })
            ),
            |node, formula, inputs| { rounded_quotient(node, formula, inputs, unary!([floats], Float::floor)) }
        ),
    )
    .widening_halves(false)
    .stopping_gradients(),
    Op::elementwise("Mod", REMAINDER),
    Op::elementwise("TruncateMod", REMAINDER),
    Op::elementwise(
        "FloorMod",
        either!(
            formula!([integers], dividing(|a: T, b| floored(a.wrapping_rem(b), b))),
            formula!([floats], remainder(|a: T, b| floored(a % b, b)))
        ),
    )
    .gradient(|node| {
        let grad = node.grad();
        node.give_broadcast([grad, grad * -node.op("FloorDiv", node.inputs::<2>())])
    }),
];

const QUOTIENT: FormulaFn = binary!([floats, complexes], T::over);
const INTEGER_QUOTIENT: FormulaFn = formula!([integers], dividing(T::wrapping_div));
const REMAINDER: FormulaFn =
    either!(formula!([i32, i64], dividing(T::wrapping_rem)), formula!([floats], remainder(|a: T, b| a % b)));

/// Division of floats and of complex numbers.
pub trait Quotient {
    fn over(self, divisor: Self) -> Self;
}

impl Quotient for f32 {
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl Quotient for f64 {
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl<T: Real> Quotient for Complex<T> {
    /// Scales the divisor first, so that its square neither overflows nor vanishes.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        let scale = divisor.re.abs().greater(divisor.im.abs());
        self / divisor.unscale(scale) / scale
    }
}

/// Whether a truncating division left a remainder on the other side of zero than the divisor.
#[inline(always)]
fn signs_differ<T: Ordered>(remainder: T, divisor: T) -> bool {
    !remainder.is_zero() & ((remainder < T::zero()) != (divisor < T::zero()))
}

#[inline(always)]
fn floored<T: Ordered>(remainder: T, divisor: T) -> T {
    if signs_differ(remainder, divisor) { remainder.plus(divisor) } else { remainder }
}

/// An integer function that fails on a zero divisor.
fn dividing<T: Ordered>(function: impl Fn(T, T) -> T + Send + Sync + 'static) -> Function {
    let divide = move |dividends: &[T], divisors: &[T], out: &mut [T]| {
        for ((out, &dividend), &divisor) in out.iter_mut().zip(dividends).zip(divisors) {
            require!(!divisor.is_zero(), "integer division by zero")?;
            *out = function(dividend, divisor);
        }
        Ok(())
    };
    Function::on_blocks(divide).costing(12)
}

fn remainder<T: Real>(function: impl Fn(T, T) -> T + Send + Sync + 'static) -> Function {
    let divide = move |dividends: &[T], divisors: &[T], out: &mut [T]| {
        out.iter_mut().zip(dividends).zip(divisors).for_each(|((out, &a), &b)| *out = function(a, b));
        Ok(())
    };
    Function::on_blocks(divide).costing(40)
}

/// A half quotient is rounded to its own dtype first, which can carry it to the next whole number.
fn rounded_quotient(node: &NodeView, formula: &mut Formula, inputs: &[Term], round: FormulaFn) -> Result<Term> {
    let (dtype, operands) = (inputs[0].dtype, [inputs[0], inputs[1]].map(|term| formula.widen_half(term)));
    let quotient = QUOTIENT(node, formula, &operands)?;
    let quotient = formula.narrow_to_half(quotient, dtype);
    let quotient = formula.widen_half(quotient);
    let whole = round(node, formula, &[quotient])?;
    Ok(formula.narrow_to_half(whole, dtype))
}

/// Divides twice, since the divisor's square could overflow.
fn quotient_gradient(node: &Backward, divide: &'static str) -> Result<()> {
    let (grad, [x, y]) = (node.grad(), node.inputs().map(|input| input.conj()));
    node.give_broadcast([grad.op(divide, y), grad * (-x).op(divide, y).op(divide, y)])
}

/// Both gradients are zero where the dividend is. As in Python, nothing is conjugated.
fn xdivy_gradient(node: &Backward) -> Result<()> {
    let (grad, [x, y]) = (node.grad(), node.inputs());
    let slopes = [x.op("NotEqual", 0).cast(x.dtype()).op("Xdivy", y), (-x).op("Xdivy", y.square())];
    node.give_broadcast(slopes.map(|slope| grad * slope))
}
