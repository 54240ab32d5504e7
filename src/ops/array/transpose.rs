//! Ops that reorder axes.

use crate::compute::copy;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::math::conjugate;
use crate::ops::shapes::resolve_axis;
use crate::tensor::{Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Transpose", transpose_shape, transpose)
        .forwarding(keeps_order)
        .gradient(|node| transpose_gradient(node, "Transpose")),
    Op::new("ConjugateTranspose", transpose_shape, conjugate_transpose)
        .gradient(|node| transpose_gradient(node, "ConjugateTranspose")),
];

/// The order of a tensor's axes that `order` spells.
pub fn permutation(order: &Tensor, rank: usize) -> Result<Dims> {
    require!(order.shape() == [rank], "a tensor of rank {rank} needs a permutation of {rank} axes, not {order:?}")?;
    let axes = order.to_integers()?.into_iter().map(|axis| resolve_axis(axis, rank)).collect::<Result<Dims>>()?;
    require!((0..rank).all(|axis| axes.contains(&axis)), "{axes:?} is not a permutation").map(|()| axes)
}

fn keeps_order(node: &NodeView, _: usize) -> Option<usize> {
    let rank = node.shape(0).rank()?;
    permutation(node.constant(1)?, rank).ok()?.into_iter().eq(0..rank).then_some(0)
}

pub fn transpose_shape(node: &mut Inference) -> Result<()> {
    let (input, [count]) = (node.shape(0), node.shape(1).with_rank("the permutation")?);
    let Some(rank) = count.merge(input.rank(), "the rank and the permutation's length")?.get() else { return Ok(()) };
    match node.constant(1) {
        Some(order) => node.set(
            0,
            permutation(order, rank)?.into_iter().map(|axis| input.dim(axis as isize)).collect::<PartialShape>(),
        ),
        None => node.set(0, PartialShape::of_rank(rank)),
    }
}

fn transpose(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| copy::transpose(&inputs[0], &permutation(&inputs[1], inputs[0].rank())?))
}

fn conjugate_transpose(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| conjugate(copy::transpose(&inputs[0], &permutation(&inputs[1], inputs[0].rank())?)?))
}

fn transpose_gradient(node: &Backward, op: &'static str) -> Result<()> {
    let [input, order] = node.inputs();
    node.give(node.grad().op(op, order.resolved_in(input).op("InvertPermutation", ())))
}
