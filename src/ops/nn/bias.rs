//! Adding one value to each channel.

use std::iter::repeat_n;

use crate::compute::number::Number;
use crate::compute::reduce::reduce;
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    bias_add("BiasAdd"),
    bias_add("BiasAddV1"),
    Op::new("BiasAddGrad", sums_shape, sums)
        .widening_halves(true)
        .gradient(|node| node.give(node.sibling("BiasAdd", [node.input(0).zeros_like(), node.grad()]))),
];

const fn bias_add(name: &'static str) -> Op {
    Op::elementwise(name, binary!([numbers], T::plus))
        .with_shape(bias_add_shape)
        .fusable_if(is_plain_sum, add_to_channels)
        .gradient(|node| {
            let grad = node.grad();
            node.give([grad, node.sibling("BiasAddGrad", grad)])
        })
}

/// The axis of the channels, in a tensor of `rank`.
fn channel_axis(channels_first: bool, rank: usize) -> usize {
    if channels_first { 1 } else { rank - 1 }
}

fn has_channels_first(node: &NodeView) -> Result<bool> {
    Ok(node.attr_or("data_format", "NHWC")? == "NCHW")
}

fn bias_add_shape(node: &mut Inference) -> Result<()> {
    let ([channels], channels_first) = (node.shape(1).with_rank("the bias")?, has_channels_first(node)?);
    let shape = node.shape(0).with_rank_at_least(2, "the input")?.map(|sizes| {
        let (mut sizes, axis) = (sizes.to_vec(), channel_axis(channels_first, sizes.len()));
        sizes[axis] = sizes[axis].merge(channels, "the numbers of channels and of biases")?;
        Ok(PartialShape::from(sizes.as_slice()))
    })?;
    node.set(0, shape)
}

fn is_plain_sum(node: &NodeView) -> bool {
    let channels: Dim = node.shape(0).dim(-1);
    node.shape(0).rank() >= Some(2)
        && channels.is_known()
        && *node.shape(1) == [channels].into()
        && has_channels_first(node).is_ok_and(|first| !first)
}

fn add_to_channels(setup: &Setup) -> Result<Kernel> {
    let (sum, channels_first) = (setup.program()?, has_channels_first(setup)?);
    kernel(move |inputs| {
        let (input, bias) = (&inputs[0], &inputs[1]);
        require!(input.rank() >= 2, "the input must have rank 2 or more, not {input:?}")?;
        let axis = channel_axis(channels_first, input.rank());
        require!(
            bias.shape() == &input.shape()[axis..=axis],
            "{bias:?} is not one bias for each channel of {input:?}"
        )?;
        let mut shape = Dims::from_iter(repeat_n(1, input.rank() - axis));
        shape[0] = bias.len();
        sum.run([input, &bias.clone().reshaped(&shape)?].into_iter())
    })
}

fn sums_shape(node: &mut Inference) -> Result<()> {
    let shape = node.shape(0).with_rank_at_least(2, "the gradient")?;
    node.set(0, [shape.dim(if has_channels_first(node)? { 1 } else { -1 })])
}

fn sums(setup: &Setup) -> Result<Kernel> {
    let channels_first = has_channels_first(setup)?;
    with_dtype!(setup.dtype(0), T in [numbers] => kernel(move |inputs| sum_channels::<T>(&inputs[0], channels_first)))
}

/// The vector of each channel's sum.
pub fn sum_channels<T: Number>(values: &Tensor, channels_first: bool) -> Result<Tensor> {
    require!(values.rank() >= 2, "the gradient must have rank 2 or more, not {values:?}")?;
    let axis = channel_axis(channels_first, values.rank());
    let others: Vec<bool> = (0..values.rank()).map(|other| other != axis).collect();
    reduce(values, &others, T::zero(), T::plus)?.reshaped(&values.shape()[axis..=axis])
}
