//! Ops that repeat a tensor, and those that work out how shapes broadcast.

use crate::compute::copy::{self, Layout, extract};
use crate::compute::elementwise::broadcast_shape;
use crate::compute::grid::strides_of;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, Op, Setup, kernel};
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Tile", tile_shape, tile).gradient(tile_gradient),
    Op::new("BroadcastTo", broadcast_to_shape, broadcast_to).gradient(|node| node.give_summed(0, node.grad())),
    Op::new("BroadcastArgs", broadcast_args_shape, broadcast_args),
    Op::new("BroadcastGradientArgs", broadcast_gradient_args_shape, broadcast_gradient_args),
];

fn tile_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<1>("the multiples")?;
    let (input, multiples) = (node.shape(0), node.shape_in(1, "the multiples")?);
    let rank = Dim::from(input.rank()).merge(multiples.rank(), "the input's rank and the number of multiples")?;
    let Some(rank) = rank.get() else { return Ok(()) };
    node.set(0, (0..rank as isize).map(|axis| input.dim(axis) * multiples.dim(axis)).collect::<PartialShape>())
}

fn tile(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let input = &inputs[0];
        require!(inputs[1].shape() == [input.rank()], "{input:?} needs a multiple for each axis, not {:?}", inputs[1])?;
        let multiples = inputs[1].to_dims("the multiples")?;
        let axes = || multiples.iter().zip(input.shape());
        // Each axis gets one in front of it that stays in place.
        let counts: Dims = axes().flat_map(|(&multiple, &size)| [multiple, size]).collect();
        let strides: Dims = strides_of(input.shape()).into_iter().flat_map(|stride| [0, stride]).collect();
        let tiled = extract(input, &counts, Layout { start: 0, strides: &strides })?;
        tiled.reshaped(&axes().map(|(multiple, size)| multiple * size).collect::<Dims>())
    })
}

/// Splits each axis in two, one that counts the copies and one within a copy, and sums over the first.
fn tile_gradient(node: &Backward) -> Result<()> {
    let [input, copies] = node.inputs();
    let split = node.columns([copies.converted(DType::I32), input.shape()]).flatten();
    node.give(node.grad().reshape(split).sum(node.range(input.rank()) * 2))
}

fn broadcast_to_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<1>("the shape")?;
    let (input, wanted) = (node.shape(0), node.shape_in(1, "the shape")?);
    let shape = wanted.map(|sizes| {
        input.with_rank_at_most(sizes.len(), "the input")?;
        let size = |(&size, from_end): (&Dim, isize)| match input.dim(from_end) {
            own if own.get() > Some(1) => own.merge(size, "a size above one and the size that it is broadcast to"),
            _ => Ok(size),
        };
        sizes.iter().zip(-(sizes.len() as isize)..).map(size).collect()
    })?;
    node.set(0, shape)
}

fn broadcast_to(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| copy::broadcast_to(&inputs[0], &inputs[1].to_dims("the shape")?))
}

fn broadcast_args_shape(node: &mut Inference) -> Result<()> {
    let ([a], [b]) = (node.shape(0).with_rank("each shape")?, node.shape(1).with_rank("each shape")?);
    node.set(0, [a.get().zip(b.get()).map(|(a, b)| a.max(b))])
}

/// The two shapes, and the one that they broadcast to. A negative size, which wraps round, is a size like any other.
fn broadcast_shapes(a: &Tensor, b: &Tensor) -> Result<[Dims; 3]> {
    require!(a.rank() == 1 && b.rank() == 1, "shapes must be vectors, not {a:?} and {b:?}")?;
    let sizes = [a.to_integers()?, b.to_integers()?];
    let [a, b] = sizes.each_ref().map(|sizes| Dims::from_iter(sizes.iter().map(|&size| size as usize)));
    let common = broadcast_shape([&*a, &*b].into_iter());
    Ok([a, b, common.map_err(|_| invalid!("shapes {:?} and {:?} cannot be broadcast together", sizes[0], sizes[1]))?])
}

fn broadcast_args(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let [_, _, common] = broadcast_shapes(&inputs[0], &inputs[1])?;
        Tensor::from_integers(inputs[0].dtype(), &[common.len()], common.iter().map(|&size| size as i64))
    })
}

fn broadcast_gradient_args_shape(node: &mut Inference) -> Result<()> {
    (0..2).try_for_each(|input| node.shape(input).with_rank::<1>("each shape").map(drop))?;
    node.set_all([Dim::UNKNOWN])
}

/// The axes along which each operand's gradient is summed.
fn broadcast_gradient_args(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let [a, b, common] = broadcast_shapes(&inputs[0], &inputs[1])?;
        let summed = |shape: &Dims| {
            let padded = std::iter::repeat_n(&1, common.len() - shape.len()).chain(shape);
            let axes: Vec<i64> = padded.zip(0..).filter(|axis| *axis.0 == 1 && a != b).map(|axis| axis.1).collect();
            Tensor::from_integers(inputs[0].dtype(), &[axes.len()], axes)
        };
        Ok([summed(&a)?, summed(&b)?])
    })
}
