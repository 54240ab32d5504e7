//! `Pow`.

use num_traits::{AsPrimitive, Zero};

use super::scalar;
use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::math;
use crate::compute::number::Number;
use crate::error::Result;
use crate::op::{Backward, FormulaFn, NodeView, Op};
use crate::tensor::Complex64;

pub const OPS: &[Op] = &[Op::elementwise(
    "Pow",
    either!(
        small_power,
        surface!([f32], math::pow),
        formula!([f64], scalar::of_two::<T, _>(f64::powf)),
        formula!([complexes], scalar::of_two::<T, _>(complex_power)),
        formula!([signed], Function::on_blocks(integer_powers::<T>).costing(12))
    ),
)
.gradient(power_gradient)];

/// Products in place of the constant exponents that models use. Fails for any other exponent.
fn small_power(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let other = || error!(Unimplemented, "the exponent is not a small constant");
    let exponent = node.constant(1).filter(|exponent| exponent.rank() == 0).ok_or_else(other)?;
    let power: FormulaFn = match with_dtype!(exponent.dtype(), T in [floats] => Ok(exponent.values::<T>()[0].as_()))? {
        1f64 => binary!([floats], |x, _| x),
        2.0 => binary!([floats], |x, _| x * x),
        3.0 => binary!([floats], |x, _| x * x * x),
        4.0 => binary!([floats], |x, _| (x * x) * (x * x)),
        -1.0 => binary!([floats], |x, _| x.recip()),
        0.5 => binary!([floats], |x, _| if x == T::NEG_INFINITY { T::INFINITY } else { x.sqrt() + 0.0 }),
        _ => return Err(other()),
    };
    power(node, formula, inputs)
}

fn complex_power(base: Complex64, exponent: Complex64) -> Complex64 {
    if base.is_zero() && exponent.re > 0.0 { Complex64::ZERO } else { (exponent * base.ln()).exp() }
}

fn integer_powers<T: Number + Into<i64>>(bases: &[T], exponents: &[T], out: &mut [T]) -> Result<()> {
    for ((out, &base), &exponent) in out.iter_mut().zip(bases).zip(exponents) {
        let (mut power, mut square, mut bits): (T, T, i64) = (T::one(), base, exponent.into());
        require!(bits >= 0, "an integer cannot be raised to the negative power {bits}")?;
        while bits > 0 {
            power = if bits & 1 == 1 { power.times(square) } else { power };
            (square, bits) = (square.times(square), bits >> 1);
        }
        *out = power;
    }
    Ok(())
}

/// The exponent's gradient is zero where the base has no logarithm.
fn power_gradient(node: &Backward) -> Result<()> {
    let (grad, [base, exponent]) = (node.grad(), node.inputs().map(|input| input.conj()));
    let has_logarithm = base.op(if node.input(0).dtype().is_complex() { "NotEqual" } else { "Greater" }, 0);
    let logarithm = has_logarithm.select(base, 1).op("Log", ());
    node.give_broadcast([grad * exponent * base.op("Pow", exponent - 1), grad * node.output(0).conj() * logarithm])
}
