//! Ops that reverse or rotate axes.

use std::iter::repeat_n;

use crate::compute::copy::{Layout, copy_region, extract};
use crate::compute::grid::strides_of;
use crate::compute::rows::positions;
use crate::error::Result;
use crate::op::{Carries, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{around, concrete, resolve_axis, with_size};
use crate::tensor::{Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Reverse", reverse_shape, reverse)
        .gradient(|node| node.give(node.sibling("Reverse", [node.grad(), node.input(1)]))),
    Op::new("ReverseV2", reverse_shape, reverse)
        .carrying(Carries::FirstInput)
        .gradient(|node| node.give(node.sibling("ReverseV2", [node.grad(), node.input(1)]))),
    Op::new("ReverseSequence", reverse_sequence_shape, reverse_sequence)
        .gradient(|node| node.give(node.sibling("ReverseSequence", [node.grad(), node.input(1)]))),
    Op::new("Roll", roll_shape, roll)
        .gradient(|node| node.give(node.grad().op("Roll", [-node.input(1), node.input(2)]))),
];

/// The axes that a vector of flags, or of numbers, names.
fn reversed_axes(axes: &Tensor, rank: usize) -> Result<Dims> {
    let [count] = axes.dims("the axes")?;
    if !axes.dtype().is_integer() {
        require!(count == rank, "a tensor of rank {rank} needs as many flags, not {count}")?;
        return Ok((0..rank).filter(|&axis| axes.values()[axis]).collect());
    }
    let axes = axes.to_integers()?.into_iter().map(|axis| resolve_axis(axis, rank)).collect::<Result<Dims>>()?;
    require!((0..count).all(|at| !axes[..at].contains(&axes[at])), "an axis is named twice in {axes:?}").map(|()| axes)
}

fn reverse_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<1>("the axes")?;
    node.constant(1).zip(node.shape(0).rank()).map(|(axes, rank)| reversed_axes(axes, rank)).transpose()?;
    node.set(0, node.shape(0))
}

fn reverse(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let input = &inputs[0];
        if input.rank() == 0 {
            return Ok(input.clone());
        }
        let (mut start, mut strides) = (0, strides_of(input.shape()));
        for axis in reversed_axes(&inputs[1], input.rank())? {
            start += input.shape()[axis].saturating_sub(1) * strides[axis];
            strides[axis] = strides[axis].wrapping_neg();
        }
        extract(input, input.shape(), Layout { start, strides: &strides })
    })
}

/// The batch axis and the sequence axis.
fn sequence_axes(node: &NodeView) -> Result<[usize; 2]> {
    let (batch, sequence): (i64, i64) = (node.attr("batch_dim")?, node.attr("seq_dim")?);
    require!(
        batch >= 0 && sequence >= 0,
        "batch_dim and seq_dim must not be negative, but are {batch} and {sequence}"
    )?;
    Ok([batch as usize, sequence as usize])
}

fn reverse_sequence_shape(node: &mut Inference) -> Result<()> {
    let ([batch, sequence], [lengths]) = (sequence_axes(node)?, node.shape(1).with_rank("the lengths")?);
    let shape = node.shape(0).with_rank_at_least(batch.max(sequence) + 1, "the input")?.map(|sizes| {
        Ok(with_size(sizes, batch, sizes[batch].merge(lengths, "the batch size and the number of lengths")?)
            .as_slice()
            .into())
    })?;
    node.set(0, shape)
}

fn reverse_sequence(setup: &Setup) -> Result<Kernel> {
    let [batch, sequence] = sequence_axes(setup)?;
    require!(batch != sequence, "batch_dim and seq_dim must differ, but both are {batch}")?;
    kernel(move |inputs| {
        let (input, lengths) = (&inputs[0], &inputs[1]);
        require!(batch.max(sequence) < input.rank(), "{input:?} has no axes {batch} and {sequence}")?;
        require!(
            lengths.shape() == [input.shape()[batch]],
            "{input:?} needs a length for each sequence, not {lengths:?}"
        )?;
        let (steps, forwards) = (input.shape()[sequence], strides_of(input.shape()));
        let backwards = with_size(&forwards, sequence, forwards[sequence].wrapping_neg());
        let (mut output, mut region) =
            (Tensor::blank(input.dtype(), input.shape())?, with_size(input.shape(), batch, 1));
        for (item, length) in positions(lengths, steps + 1, "length")?.into_iter().enumerate() {
            let at =
                |step: usize, strides| Layout { start: item * forwards[batch] + step * forwards[sequence], strides };
            region[sequence] = length;
            copy_region(&region, input, at(length.saturating_sub(1), &backwards), &mut output, at(0, &forwards));
            region[sequence] = steps - length;
            copy_region(&region, input, at(length, &forwards), &mut output, at(length, &forwards));
        }
        Ok(output)
    })
}

fn rolled_shape([input, shifts, axes]: [&PartialShape; 3]) -> Result<PartialShape> {
    shifts.merge(axes)?.with_rank_at_most(1, "the shifts and the axes")?;
    input.with_rank_at_least(1, "the input").cloned()
}

fn roll_shape(node: &mut Inference) -> Result<()> {
    node.set(0, rolled_shape([0, 1, 2].map(|input| node.shape(input)))?)
}

fn roll(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let shape = concrete([&inputs[0], &inputs[1], &inputs[2]], rolled_shape)?;
        let mut shifts = Dims::from_iter(repeat_n(0, shape.len()));
        for (shift, axis) in inputs[1].to_integers()?.into_iter().zip(inputs[2].to_integers()?) {
            let axis = resolve_axis(axis, shape.len())?;
            let size = shape[axis].max(1);
            shifts[axis] = (shifts[axis] + shift.rem_euclid(size as i64) as usize) % size;
        }
        let mut moved = shifts.into_iter().enumerate().filter(|axis| axis.1 != 0);
        moved.try_fold(inputs.take(0), |input, (axis, shift)| rotated(&input, axis, shift))
    })
}

fn rotated(input: &Tensor, axis: usize, shift: usize) -> Result<Tensor> {
    let ([rows, size, width], mut output) = (around(input.shape(), axis), Tensor::blank(input.dtype(), input.shape())?);
    let (strides, wrapped, kept) = ([size * width, 1], shift * width, (size - shift) * width);
    let at = |start| Layout { start, strides: &strides };
    copy_region(&[rows, kept], input, at(0), &mut output, at(wrapped));
    copy_region(&[rows, wrapped], input, at(kept), &mut output, at(0));
    Ok(output)
}
