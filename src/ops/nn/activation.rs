//! Activation functions and their gradients.

use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::math;
use crate::compute::number::{Number, Ordered, Real};
use crate::compute::simd::Fma;
use crate::error::Result;
use crate::op::{Backward, Expr, FormulaFn, Kernel, NodeView, Op, Setup, kernel};

pub const OPS: &[Op] = &[
    Op::elementwise("Relu", unary!([reals], |x| x.greater(T::of(0.0))))
        .gradient(|node| node.give(node.sibling("ReluGrad", [node.grad(), node.output(0)]))),
    Op::elementwise("Relu6", unary!([reals], |x| x.greater(T::of(0.0)).lesser(T::of(6.0))))
        .gradient(|node| node.give(node.sibling("Relu6Grad", [node.grad(), node.output(0)]))),
    Op::elementwise("LeakyRelu", leaky_relu)
        .gradient(|node| node.give(node.sibling("LeakyReluGrad", [node.grad(), node.input(0)]))),
    Op::elementwise("Elu", curve!([floats], elu)).gradient(|node| node.chain(|grad, x, _| grad * elu_slope(x))),
    Op::elementwise("Selu", curve!([floats], selu)).gradient(|node| {
        node.chain(|grad, x, _| grad * x.op("GreaterEqual", 0).select(SELU_SCALE, elu_slope(x) * SELU_SCALED_ALPHA))
    }),
    Op::elementwise("Softplus", curve!([floats], math::softplus))
        .gradient(|node| node.give(node.sibling("SoftplusGrad", [node.grad(), node.input(0)]))),
    Op::elementwise("Softsign", unary!([floats], |x| x / (x.abs() + 1.0)))
        .gradient(|node| node.give(node.sibling("SoftsignGrad", [node.grad(), node.input(0)]))),
    backward("ReluGrad", binary!([reals], |gradient, x| gradient.times(T::from(x > T::of(0.0)))))
        .gradient(|node| second_gradient(node, "ReluGrad", |_, x| x.zeros_like())),
    backward("Relu6Grad", binary!([reals], |gradient, x| gradient.times(T::from((x > T::of(0.0)) & (x < T::of(6.0))))))
        .gradient(|node| second_gradient(node, "Relu6Grad", |_, x| x.zeros_like())),
    backward("LeakyReluGrad", leaky_relu_backward)
        .gradient(|node| second_gradient(node, "LeakyReluGrad", |_, x| x.zeros_like())),
    backward("EluGrad", binary!([floats], |gradient, y| if y < 0.0 { (y + 1.0) * gradient } else { gradient }))
        .gradient(|node| second_gradient(node, "EluGrad", |weight, y| y.op("Less", 0).select(weight, 0))),
    backward("SeluGrad", binary!([floats], selu_backward))
        .gradient(|node| second_gradient(node, "SeluGrad", |weight, y| y.op("Less", 0).select(weight, 0))),
    backward("SoftplusGrad", softplus_backward).gradient(|node| {
        second_gradient(node, "SoftplusGrad", |weight, x| weight * x.op("Sigmoid", ()) * (-x).op("Sigmoid", ()))
    }),
    backward("SoftsignGrad", binary!([floats], |gradient, x| gradient / ((x.abs() + 1.0) * (x.abs() + 1.0)))).gradient(
        |node| {
            second_gradient(node, "SoftsignGrad", |weight, x| {
                weight * x.op("Sign", ()) * -2 / (x.op("Abs", ()) + 1).op("Pow", 3)
            })
        },
    ),
];

const SELU_SCALE: f64 = 1.0507009873554805;
const SELU_SCALED_ALPHA: f64 = 1.7580993408473768;

/// An op of a gradient and the values that it was taken at. They do not broadcast.
const fn backward(name: &'static str, formula: FormulaFn) -> Op {
    Op::elementwise(name, formula)
        .with_shape(|node| node.set(0, node.shape(0).merge(node.shape(1))?))
        .fusable_if(|node| node.shape(0) == node.shape(1) && node.shape(0).to_dims().is_some(), on_equal_shapes)
}

/// For `op(gradient, x)`, which is `gradient` times a slope at `x`. `bend` multiplies a weight by that slope's own.
fn second_gradient(node: &Backward, op: &'static str, bend: for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Result<()> {
    let (grad, [gradient, x]) = (node.grad(), node.inputs());
    node.give([node.sibling(op, [grad, x]), bend(grad * gradient, x)])
}

/// `EluGrad` works from the result, in which a small slope has been rounded away.
fn elu_slope(x: Expr) -> Expr {
    x.op("Minimum", 0).exp()
}

fn on_equal_shapes(setup: &Setup) -> Result<Kernel> {
    let program = setup.program()?;
    kernel(move |inputs| {
        let (gradient, values) = (&inputs[0], &inputs[1]);
        require!(gradient.shape() == values.shape(), "the gradient {gradient:?} must have the shape of {values:?}")?;
        program.run(inputs.iter())
    })
}

#[inline(always)]
fn elu<T: Real>(fma: Fma, x: T) -> T {
    let negative = math::exp_m1(fma, x);
    if x < T::zero() { negative } else { x }
}

#[inline(always)]
fn selu<T: Real>(fma: Fma, x: T) -> T {
    elu(fma, x) * T::of(if x < T::zero() { SELU_SCALED_ALPHA } else { SELU_SCALE })
}

#[inline(always)]
fn selu_backward<T: Real>(gradient: T, y: T) -> T {
    gradient * if y < T::zero() { y + T::of(SELU_SCALED_ALPHA) } else { T::of(SELU_SCALE) }
}

/// `value` where `x` is positive, and otherwise `alpha` times it.
#[inline(always)]
fn leak<T: Real>(value: T, x: T, alpha: T) -> T {
    if x > T::zero() { value } else { value * alpha }
}

fn leaky_relu(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let alpha: f32 = node.attr("alpha")?;
    with_dtype!(inputs[0].dtype, T in [floats] => {
        Ok(formula.apply(Function::unary(move |x: T| leak(x, x, T::of(alpha.into()))), inputs))
    })
}

fn leaky_relu_backward(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let alpha: f32 = node.attr("alpha")?;
    with_dtype!(inputs[0].dtype, T in [floats] => {
        Ok(formula.apply(Function::binary(move |gradient: T, x| leak(gradient, x, T::of(alpha.into()))), inputs))
    })
}

fn softplus_backward(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let [sigmoid, product]: [FormulaFn; 2] = [curve!([floats], math::sigmoid), binary!([floats], T::times)];
    let slope = sigmoid(node, formula, &inputs[1..])?;
    product(node, formula, &[inputs[0], slope])
}
