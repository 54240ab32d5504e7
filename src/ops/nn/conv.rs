//! Convolutions.

use std::borrow::Cow;
use std::sync::Arc;

use super::conv_gradient::convolution_gradient;
use super::sliding::{Sliding, has_channels_last, spatial_axes};
use crate::compute::conv::{PackedFilter, convolve, winograd_square};
use crate::compute::copy::broadcast_to;
use crate::compute::depthwise::convolve_depthwise;
use crate::compute::epilogue::Epilogue;
use crate::compute::matmul::Fused;
use crate::compute::number::Real;
use crate::compute::window::Span;
use crate::error::Result;
use crate::op::{Inference, Kernel, KernelFn, NodeView, Op, Setup, ShapeFn, kernel};
use crate::resource::Prepared;
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    convolution("Conv", conv_shape, conv),
    convolution("Conv2D", conv_shape, conv).gradient(convolution_gradient),
    convolution("Conv3D", conv_shape, conv).gradient(convolution_gradient),
    convolution(
        "DepthwiseConv2dNative",
        depthwise_shape,
        |setup| with_dtype!(setup.dtype(0), T in [floats] => depthwise::<T>(setup)),
    )
    .gradient(convolution_gradient),
];

const fn convolution(name: &'static str, shape: ShapeFn, kernel: KernelFn) -> Op {
    Op::new(name, shape, kernel).widening_halves(true).taking_epilogue(has_channels_last)
}

/// How many groups the channels form, when each filter reads `filter_channels` of them.
pub fn group_count(channels: usize, filter_channels: usize, filters: usize) -> Result<usize> {
    let groups =
        channels.checked_div(filter_channels).filter(|&groups| groups > 0 && groups * filter_channels == channels);
    let groups = groups
        .ok_or_else(|| invalid!("the input's {channels} channels are no multiple of the filter's {filter_channels}"))?;
    require!(filters.is_multiple_of(groups), "{filters} filters cannot be shared among {groups} groups")
        .map(|()| groups)
}

fn sliding_of(node: &NodeView) -> Result<Sliding> {
    if node.op != "Conv" {
        return Sliding::of(node, spatial_axes(node));
    }
    let rank = node.attr::<Vec<i64>>("strides")?.len();
    require!(rank == 4 || rank == 5, "strides must have 4 or 5 values, not {rank}")?;
    Sliding::of(node, rank - 2)
}

/// Whether the input may have several batch axes.
fn takes_batches(node: &NodeView) -> bool {
    node.op == "Conv"
}

fn conv_shape(node: &mut Inference) -> Result<()> {
    let sliding = sliding_of(node)?;
    let (axes, filter) = (sliding.strides.len(), sliding.sizes(node.shape(1), "the filter")?);
    let extra =
        node.shape(0).rank().filter(|_| takes_batches(node)).map_or(0, |rank| rank.saturating_sub(sliding.rank()));
    let (outer, input) = match node.shape(0).dims() {
        Some(sizes) => (sizes[..extra].into(), sliding.sizes(&sizes[extra..].into(), "the input")?),
        None if takes_batches(node) => return Ok(()),
        None => (PartialShape::SCALAR, sliding.sizes(node.shape(0), "the input")?),
    };
    if let Some((channels, filter_channels)) = sliding.split(&input).2.get().zip(filter[axes].get()) {
        let groups = group_count(channels, filter_channels, filter[axes + 1].get().unwrap_or(0))?;
        let stated = node.attr_or("groups", groups)?;
        require!(stated == groups, "groups is {stated}, but the channels form {groups}")?;
    }
    node.set(0, outer.concat(&sliding.output_shape(&input, &filter[..axes], filter[axes + 1])?))
}

fn conv(setup: &Setup) -> Result<Kernel> {
    if setup.dtype(0) == DType::I32 {
        let layer = Layer::plain(setup)?;
        return kernel(move |inputs| through_doubles([&inputs[0], &inputs[1]], |a, b| layer.run::<f64>(a, b, None)));
    }
    with_dtype!(setup.dtype(0), T in [floats] => {
        let layer = Layer::new::<T>(setup)?;
        kernel(move |inputs| layer.run::<T>(&inputs[0], &inputs[1], inputs.get(2)))
    })
}

/// Evaluates a bilinear function of int32 tensors in `f64`. Sums of products of 16-bit halves are exact there, so
/// the result wraps just as integer arithmetic would.
pub fn through_doubles(operands: [&Tensor; 2], product: impl Fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let halves = |tensor: &Tensor| -> Result<_> {
        let (values, low) = (tensor.values::<i32>(), |value: &i32| i32::from(*value as i16));
        let high = |value: &i32| value.wrapping_sub(low(value)) >> 16;
        let doubles =
            |half: &dyn Fn(&i32) -> i32| Tensor::collect(tensor.shape(), values.iter().map(half).map(f64::from));
        Ok((doubles(&low)?, values.iter().any(|value| high(value) != 0).then(|| doubles(&high)).transpose()?))
    };
    let ((a, a_high), (b, b_high)) = (halves(operands[0])?, halves(operands[1])?);
    let (low, wrapped) = (product(&a, &b)?, |value: &f64| *value as i64 as i32);
    let mut result = Tensor::collect(low.shape(), low.values().iter().map(wrapped))?;
    for cross in [a_high.map(|high| product(&high, &b)), b_high.map(|high| product(&a, &high))].into_iter().flatten() {
        for (sum, value) in result.values_mut::<i32>().iter_mut().zip(cross?.values()) {
            *sum = sum.wrapping_add(wrapped(value) << 16);
        }
    }
    Ok(result)
}

struct Layer {
    sliding: Sliding,
    epilogue: Option<Epilogue>,
    prepared: Option<Arc<Prepared<PackedFilter>>>,
    takes_batches: bool,
}

impl Layer {
    fn plain(node: &NodeView) -> Result<Self> {
        Ok(Self { sliding: sliding_of(node)?, epilogue: None, prepared: None, takes_batches: takes_batches(node) })
    }

    fn new<T: Real>(setup: &Setup) -> Result<Self> {
        let layer = Self::plain(setup)?;
        let sliding = &layer.sliding;
        let axes = sliding.strides.len();
        let prepare = |filter: &Tensor| {
            let from_end = if sliding.channels_first { axes as isize + 1 } else { 1 };
            let channels = setup.shape(0).dim(-from_end).get().unwrap_or(filter.shape()[axes]);
            let groups = group_count(channels, filter.shape()[axes], filter.shape()[axes + 1]).ok()?;
            let square = setup.shape(0).to_dims().filter(|sizes| sizes.len() == axes + 2).and_then(|sizes| {
                let spans =
                    sliding.spans(&sizes[1 + usize::from(sliding.channels_first)..][..axes], &filter.shape()[..axes]);
                winograd_square::<T>(filter.shape(), groups, sizes[0], &spans.ok()?, true)
            });
            let layout = [groups, square.map_or(0, |square| square as usize)];
            Some(setup.resources.prepared(filter, &layout, || PackedFilter::new::<T>(filter, groups, square)))
        };
        let prepared = setup.constant(1).filter(|filter| filter.rank() == axes + 2).and_then(prepare).transpose()?;
        Ok(Self { epilogue: setup.take_epilogue(), prepared, ..layer })
    }

    fn run<T: Real>(&self, input: &Tensor, filter: &Tensor, residual: Option<&Tensor>) -> Result<Tensor> {
        let (sliding, axes) = (&self.sliding, self.sliding.strides.len());
        if self.takes_batches && input.rank() > sliding.rank() {
            let (batch, image) = input.shape().split_at(input.rank() - axes - 1);
            let flat = input.clone().reshaped(&[&[batch.iter().product()], image].concat())?;
            let output = self.run::<T>(&flat, filter, residual)?;
            let shape = [batch, &output.shape()[1..]].concat();
            return output.reshaped(&shape);
        }
        let (input, fresh) = (sliding.to_channels_last(input, "the input")?, &mut None);
        require!(filter.rank() == axes + 2, "the filter must have rank {}, not {filter:?}", axes + 2)?;
        require!(!filter.shape()[..axes].contains(&0), "the filter {filter:?} must have taps")?;
        let (taps, channels) = (&filter.shape()[..axes], input.shape()[axes + 1]);
        let groups = group_count(channels, filter.shape()[axes], filter.shape()[axes + 1])?;
        let spans = sliding.spans(&input.shape()[1..=axes], taps)?;
        let fused = self.epilogue.as_ref().map(|epilogue| (epilogue, residual));
        let packed = match self.prepared.as_ref().map(|prepared| &prepared.value) {
            _ if axes == 2 && groups > 1 && groups == channels && !filter.is_empty() => {
                return sliding.restore_layout(per_channel::<T>(&input, &spans, filter, fused)?);
            }
            Some(packed) if packed.groups() == groups => packed,
            _ => {
                let square = winograd_square::<T>(filter.shape(), groups, input.shape()[0], &spans, false);
                fresh.insert(PackedFilter::new::<T>(filter, groups, square)?)
            }
        };
        sliding.restore_layout(convolve::<T>(&input, &spans, packed, fused)?)
    }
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

/// Convolves each channel alone.
fn per_channel<T: Real>(input: &Tensor, spans: &[Span], filter: &Tensor, fused: Fused) -> Result<Tensor> {
    let input = repeat_channels(input, filter.shape()[2] * filter.shape()[3])?;
    convolve_depthwise::<T>(&input, [spans[0], spans[1]], filter.values(), fused)
}

/// The images with each channel repeated once for each of its filters, of which there are `filters` in all.
pub fn repeat_channels(images: &Tensor, filters: usize) -> Result<Cow<'_, Tensor>> {
    let [batch, height, width, channels] = images.dims("the input")?;
    if filters == channels {
        return Ok(Cow::Borrowed(images));
    }
    let repeated = broadcast_to(&images.clone().reshaped(&[images.len(), 1])?, &[images.len(), filters / channels])?;
    repeated.reshaped(&[batch, height, width, filters]).map(Cow::Owned)
}
