//! Convolutions.

use std::borrow::Cow;

use super::sliding::{Sliding, has_channels_last};
use crate::compute::conv::{PackedFilter, convolve};
use crate::compute::copy::broadcast_to;
use crate::compute::depthwise::convolve_depthwise;
use crate::compute::number::Real;
use crate::error::Result;
use crate::op::{Inference, Kernel, KernelFn, Op, Setup, ShapeFn, kernel};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    convolution(
        "Conv2D",
        |node| conv_shape(node, 2),
        |setup| with_dtype!(setup.dtype(0), T in [floats] => conv::<T>(setup, 2)),
    ),
    convolution(
        "Conv3D",
        |node| conv_shape(node, 3),
        |setup| with_dtype!(setup.dtype(0), T in [floats] => conv::<T>(setup, 3)),
    ),
    convolution(
        "DepthwiseConv2dNative",
        depthwise_shape,
        |setup| with_dtype!(setup.dtype(0), T in [floats] => depthwise::<T>(setup)),
    ),
];

const fn convolution(name: &'static str, shape: ShapeFn, kernel: KernelFn) -> Op {
    Op::new(name, shape, kernel).widening_halves(true).taking_epilogue(has_channels_last)
}

/// How many groups the channels form, when each filter reads `filter_channels` of them.
fn group_count(channels: usize, filter_channels: usize, filters: usize) -> Result<usize> {
    let groups =
        channels.checked_div(filter_channels).filter(|&groups| groups > 0 && groups * filter_channels == channels);
    let groups = groups
        .ok_or_else(|| invalid!("the input's {channels} channels are no multiple of the filter's {filter_channels}"))?;
    require!(filters.is_multiple_of(groups), "{filters} filters cannot be shared among {groups} groups")
        .map(|()| groups)
}

fn conv_shape(node: &mut Inference, axes: usize) -> Result<()> {
    let sliding = Sliding::of(node, axes)?;
    let (input, filter) = (sliding.sizes(node.shape(0), "the input")?, sliding.sizes(node.shape(1), "the filter")?);
    if let Some((channels, filter_channels)) = sliding.split(&input).2.get().zip(filter[axes].get()) {
        group_count(channels, filter_channels, filter[axes + 1].get().unwrap_or(0))?;
    }
    node.set(0, sliding.output_shape(&input, &filter[..axes], filter[axes + 1])?)
}

fn conv<T: Real>(setup: &Setup, axes: usize) -> Result<Kernel> {
    let (sliding, epilogue) = (Sliding::of(setup, axes)?, setup.take_epilogue());
    let prepare = |filter: &Tensor| {
        let channels =
            setup.shape(0).dim(if sliding.channels_first { 1 } else { -1 }).get().unwrap_or(filter.shape()[axes]);
        let groups = group_count(channels, filter.shape()[axes], filter.shape()[axes + 1]).ok()?;
        Some(setup.resources.prepared(filter, &[groups], || PackedFilter::new::<T>(filter, groups)))
    };
    let prepared = setup.constant(1).filter(|filter| filter.rank() == axes + 2).and_then(prepare).transpose()?;
    kernel(move |inputs| {
        let (input, filter, fresh) = (sliding.to_channels_last(&inputs[0], "the input")?, &inputs[1], &mut None);
        require!(filter.rank() == axes + 2, "the filter must have rank {}, not {filter:?}", axes + 2)?;
        let (taps, channels) = (&filter.shape()[..axes], input.shape()[axes + 1]);
        let groups = group_count(channels, filter.shape()[axes], filter.shape()[axes + 1])?;
        let spans = sliding.spans(&input.shape()[1..=axes], taps)?;
        let fused = epilogue.as_ref().map(|epilogue| (epilogue, inputs.get(2)));
        let packed = match prepared.as_ref().map(|prepared| &prepared.value) {
            _ if axes == 2 && groups > 1 && groups == channels => {
                return sliding.restore_layout(per_channel::<T>(&input, &spans, filter, fused)?);
            }
            Some(packed) if packed.groups() == groups => packed,
            _ => fresh.insert(PackedFilter::new::<T>(filter, groups)?),
        };
        sliding.restore_layout(convolve::<T>(&input, &spans, packed, fused)?)
    })
}

fn depthwise_shape(node: &mut Inference) -> Result<()> {
    let sliding = Sliding::of(node, 2)?;
    let (input, [rows, columns, channels, multiplier]) =
        (sliding.sizes(node.shape(0), "the input")?, node.shape(1).with_rank("the filter")?);
    let channels = channels.merge(sliding.split(&input).2, "the channels of the filter and of the input")?;
    node.set(0, sliding.output_shape(&input, &[rows, columns], channels * multiplier)?)
}

fn depthwise<T: Real>(setup: &Setup) -> Result<Kernel> {
    let (sliding, epilogue) = (Sliding::of(setup, 2)?, setup.take_epilogue());
    kernel(move |inputs| {
        let (input, filter) = (sliding.to_channels_last(&inputs[0], "the input")?, &inputs[1]);
        let [rows, columns, channels, _] = filter.dims("the filter")?;
        require!(
            input.shape()[3] == channels,
            "the input has {} channels, but the filter {channels}",
            input.shape()[3]
        )?;
        let (spans, fused) = (
            sliding.spans(&input.shape()[1..3], &[rows, columns])?,
            epilogue.as_ref().map(|epilogue| (epilogue, inputs.get(2))),
        );
        sliding.restore_layout(per_channel::<T>(&input, &spans, filter, fused)?)
    })
}

/// Convolves each channel alone. Where a channel has several filters, it is repeated once for each.
fn per_channel<T: Real>(
    input: &Tensor,
    spans: &[crate::compute::window::Span],
    filter: &Tensor,
    fused: crate::compute::matmul::Fused,
) -> Result<Tensor> {
    let ([batch, height, width, channels], outputs) = (input.dims("the input")?, filter.shape()[2] * filter.shape()[3]);
    let input = if outputs == channels {
        Cow::Borrowed(input)
    } else {
        let repeated = broadcast_to(&input.clone().reshaped(&[input.len(), 1])?, &[input.len(), outputs / channels])?;
        Cow::Owned(repeated.reshaped(&[batch, height, width, outputs])?)
    };
    convolve_depthwise::<T>(&input, [spans[0], spans[1]], filter.values(), fused)
}
