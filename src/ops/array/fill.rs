//! Ops that make a tensor out of one or two values.

use num_traits::One;

use crate::compute::copy::broadcast_to;
use crate::compute::rows::{filled, indices};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::containers::zeros_like_variant;
use crate::ops::shapes::{passed_on, scalar_size, unchanged};
use crate::tensor::{DType, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Fill", fill_shape, fill).gradient(|node| node.give_from(1, node.grad().flatten().sum(0))),
    Op::new("Empty", |node| node.set(0, node.shape_in(0, "the shape")?), empty),
    Op::new("ZerosLike", passed_on, zeros_like).stopping_gradients(),
    Op::new("OnesLike", unchanged, ones_like).stopping_gradients(),
    Op::new("OneHot", one_hot_shape, one_hot).stopping_gradients(),
];

fn fill_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<1>("the shape")?;
    node.shape(1).with_rank::<0>("the value")?;
    node.constant(0).map(|sizes| sizes.to_dims("the shape")).transpose()?;
    node.outputs[0].contents = node.inputs[1].contents.clone();
    node.set(0, node.shape_in(0, "the shape")?)
}

fn fill(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let value = &inputs[1];
        require!(value.len() == 1 && value.rank() <= 1, "the value must be a scalar, not {value:?}")?;
        broadcast_to(&value.window(0, &[]), &inputs[0].to_dims("the shape")?)
    })
}

/// Always zeros, so that a result never shows what memory held before.
fn empty(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        inputs[0].dims::<1>("the shape")?;
        Tensor::zeros(dtype, &inputs[0].to_dims("the shape")?)
    })
}

fn zeros_like(setup: &Setup) -> Result<Kernel> {
    match setup.dtype(0) {
        DType::VARIANT => kernel(|inputs| zeros_like_variant(&inputs[0])),
        dtype => like(Tensor::zeros(dtype, &[])?),
    }
}

fn ones_like(setup: &Setup) -> Result<Kernel> {
    like(match setup.dtype(0) {
        DType::BOOL => Tensor::scalar(true)?,
        dtype => with_dtype!(dtype, T in [numbers, halves] => Tensor::scalar(T::one()))?,
    })
}

fn like(value: Tensor) -> Result<Kernel> {
    kernel(move |inputs| broadcast_to(&value, inputs[0].shape()))
}

/// Where the new axis goes among those of indices of `rank`.
fn hot_axis(axis: i64, rank: usize) -> Result<usize> {
    let place = if axis == -1 { Some(rank) } else { usize::try_from(axis).ok().filter(|&axis| axis <= rank) };
    place.ok_or_else(|| invalid!("the axis must be -1 or in [0, {rank}], but is {axis}"))
}

fn one_hot_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<0>("the depth")?;
    let (depth, axis) = (node.size_in(1, "the depth")?, node.attr("axis")?);
    require!(axis >= -1, "the axis must be -1 or more, but is {axis}")?;
    let shape = node.shape(0).map(|sizes| {
        let (before, after) = sizes.split_at(hot_axis(axis, sizes.len())?);
        Ok(before.iter().chain([&depth]).chain(after).copied().collect::<PartialShape>())
    })?;
    node.set(0, shape)
}

fn one_hot(setup: &Setup) -> Result<Kernel> {
    let axis = setup.attr("axis")?;
    kernel(move |inputs| {
        let (depth, on, off) = (scalar_size(&inputs[1], "the depth")?, &inputs[2], &inputs[3]);
        require!(on.rank() == 0 && off.rank() == 0, "the on and off values must be scalars, not {on:?} and {off:?}")?;
        let (axis, mut shape) = (hot_axis(axis, inputs[0].rank())?, Dims::from(inputs[0].shape()));
        let width = shape[axis..].iter().product::<usize>().max(1);
        shape.insert(axis, depth);
        let (mut output, picks) = (filled(&shape, off)?, indices(&inputs[0])?);
        with_storage!(on.storage(), T => {
            for (matrix, picks) in output.values_mut::<T>().chunks_exact_mut(depth.max(1) * width).zip(picks.chunks_exact(width)) {
                for (column, &pick) in picks.iter().enumerate().filter(|pick| (*pick.1 as u64) < depth as u64) {
                    matrix[pick as usize * width + column].clone_from(&on.values()[0]);
                }
            }
        });
        Ok(output)
    })
}
