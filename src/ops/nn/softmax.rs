//! Softmax over the last axis.

use crate::compute::number::Real;
use crate::compute::softmax::softmax;
use crate::error::Result;
use crate::op::{Expr, Inference, Kernel, Op, Setup, kernel};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::new("Softmax", softmax_shape, |setup| softmax_kernel(setup, false))
        .widening_halves(true)
        .gradient(|node| node.give(through_softmax(node.grad(), node.output(0)))),
    Op::new("LogSoftmax", softmax_shape, |setup| softmax_kernel(setup, true))
        .widening_halves(true)
        .gradient(|node| node.chain(|grad, _, y| grad - grad.sum_keeping(-1) * y.exp())),
];

fn softmax_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(0).with_rank_at_least(1, "the logits")?)
}

fn softmax_kernel(setup: &Setup, logarithm: bool) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [floats] => kernel(move |inputs| {
        let logits = &inputs[0];
        let width = *logits.shape().last().ok_or_else(|| invalid!("the logits must not be a scalar"))?;
        normalized::<T>(logits, width, logarithm)
    }))
}

/// The softmax of each row of `width` values, or its logarithm.
pub fn normalized<T: Real>(logits: &Tensor, width: usize, logarithm: bool) -> Result<Tensor> {
    Tensor::build::<T>(logits.shape(), |output| {
        softmax(logits.values(), width, logarithm, output);
        Ok(())
    })
}

/// The gradient of the logits, from that of their softmax.
pub fn through_softmax<'a>(grad: Expr<'a>, softmax: Expr<'a>) -> Expr<'a> {
    (grad - (grad * softmax).sum_keeping(-1)) * softmax
}
