//! Ops that make complex numbers and take them apart.

use num_complex::Complex;

use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::trigonometry::atan2;
use crate::error::Result;
use crate::op::{Backward, Expr, FormulaFn, NodeView, Op};
use crate::pool;
use crate::tensor::{Complex32, Tensor};

/// An op whose two dtypes must have the same precision.
macro_rules! conversion {
    ($name:literal, $formula:expr) => {
        Op::elementwise($name, |node, formula, inputs| as_declared($formula, node, formula, inputs))
    };
}

pub const OPS: &[Op] = &[
    conversion!("Complex", binary!([floats], Complex::new)).gradient(|node| {
        let (grad, dtype) = (node.grad(), node.input(0).dtype());
        node.give_broadcast(["Real", "Imag"].map(|part| grad.op(part, ()).with("Tout", dtype)))
    }),
    conversion!("Real", unary!([complexes], |z| z.re))
        .gradient(|node| node.give(node.grad().cast(node.input(0).dtype()))),
    conversion!("Imag", unary!([complexes], |z| z.im)).gradient(|node| node.give(imaginary_gradient(node))),
    conversion!(
        "Angle",
        formula!(
            [complexes],
            Function::curve(
                #[inline(always)]
                |fma, z: T| atan2(fma, z.im, z.re)
            )
        )
    )
    .gradient(|node| node.give(imaginary_gradient(node) / node.input(0).conj())),
    conversion!("ComplexAbs", either!(unary!([Complex32], magnitude), unary!([complexes], T::norm))).gradient(|node| {
        let (z, dtype) = (node.input(0), node.input(0).dtype());
        node.give((node.grad().cast(dtype) * z).op("DivNoNan", node.output(0).cast(dtype)))
    }),
    Op::elementwise("Conj", unary!([complexes], |z| z.conj())).gradient(|node| node.give(node.grad().conj())),
];

fn as_declared(extend: FormulaFn, node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let (result, declared) = (extend(node, formula, inputs)?, node.output_dtypes[0]);
    if result.dtype == declared { Ok(result) } else { Err(declared.unsupported()) }
}

/// The real gradient of the output, times `i`.
fn imaginary_gradient<'a>(node: &Backward<'a>) -> Expr<'a> {
    let grad = node.grad();
    grad.sketch.op("Complex", (0, grad)).with("Tout", node.input(0).dtype())
}

/// The squares cannot overflow in `f64`.
#[inline(always)]
fn magnitude(z: Complex32) -> f32 {
    let size = Complex::<f64>::new(z.re.into(), z.im.into()).norm_sqr().sqrt() as f32;
    if z.re.is_infinite() | z.im.is_infinite() { f32::INFINITY } else { size }
}

/// The complex conjugate. A tensor of any other dtype is its own.
pub fn conjugate(tensor: Tensor) -> Result<Tensor> {
    if !tensor.dtype().is_complex() {
        return Ok(tensor);
    }
    let mut tensor = tensor.into_unique()?;
    with_dtype!(tensor.dtype(), T in [complexes] => {
        pool::rows(tensor.values_mut::<T>(), 1, 2, |_, values| values.iter_mut().for_each(|z| z.im = -z.im));
        Ok(tensor)
    })
}
