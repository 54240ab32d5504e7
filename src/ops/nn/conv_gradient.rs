//! The gradients of convolutions. That of the input is also the transposed convolution.

use std::borrow::Cow;
use std::sync::Arc;

use super::conv::{group_count, repeat_channels, through_doubles};
use super::sliding::{Sliding, spatial_axes};
use crate::compute::conv::winograd_square;
use crate::compute::conv_gradient::{
    TransposedFilter, depthwise_filter_gradient, depthwise_input_gradient, filter_gradient, is_narrow,
    narrow_input_gradient,
};
use crate::compute::number::Real;
use crate::compute::pooling::Windows;
use crate::compute::reduce::reduce;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::resource::Prepared;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Conv2DBackpropInput", input_shape, of_input).widening_halves(true).gradient(of_input_gradient),
    Op::new("Conv3DBackpropInputV2", input_shape, of_input).widening_halves(true).gradient(of_input_gradient),
    Op::new("DepthwiseConv2dNativeBackpropInput", input_shape, of_input)
        .widening_halves(true)
        .gradient(of_input_gradient),
    Op::new("Conv2DBackpropFilter", filter_shape, of_filter).widening_halves(true).gradient(of_filter_gradient),
    Op::new("Conv3DBackpropFilterV2", filter_shape, of_filter).widening_halves(true).gradient(of_filter_gradient),
    Op::new("DepthwiseConv2dNativeBackpropFilter", filter_shape, of_filter)
        .widening_halves(true)
        .gradient(of_filter_gradient),
];

/// The convolution that is being differentiated.
struct Forward {
    sliding: Sliding,
    is_depthwise: bool,
}

/// A convolution's sizes, and its output's gradient with channels last.
struct Sizes<'a> {
    windows: Windows,
    groups: usize,
    filters: usize,
    gradient: Cow<'a, Tensor>,
}

impl Sizes<'_> {
    fn is_per_channel(&self) -> bool {
        self.windows.spans().len() == 2 && self.groups > 1 && self.groups == self.windows.channels
    }

    /// The windows, were each channel repeated once for each of its filters.
    fn repeated(&self) -> Windows {
        Windows::new(self.windows.batch, self.windows.spans(), self.filters)
    }
}

impl Forward {
    fn of(node: &NodeView) -> Result<Self> {
        Ok(Self { sliding: Sliding::of(node, spatial_axes(node))?, is_depthwise: node.op.starts_with("Depthwise") })
    }

    fn sizes<'a>(&self, input: &[usize], filter: &[usize], gradient: &'a Tensor) -> Result<Sizes<'a>> {
        let axes = self.sliding.strides.len();
        require!(filter.len() == axes + 2, "the filter must have rank {}, but has shape {filter:?}", axes + 2)?;
        let windows = self.sliding.windows(input, &filter[..axes])?;
        let (channels, filters) = (filter[axes], filter[axes + 1]);
        let (groups, filters) = if self.is_depthwise {
            require!(
                windows.channels == channels,
                "the input has {} channels, the filter {channels}",
                windows.channels
            )?;
            (channels, channels.saturating_mul(filters))
        } else {
            (group_count(windows.channels, channels, filters)?, filters)
        };
        let mut output = windows.output_shape();
        output[axes + 1] = filters;
        Ok(Sizes { windows, groups, filters, gradient: self.sliding.to_expected(gradient, &output, "the gradient")? })
    }

    /// The input's shape. In two dimensions the sizes may be the spatial ones alone.
    fn complete<T: Copy>(&self, sizes: &[T], batch: T, channels: T) -> Vec<T> {
        match *sizes {
            [height, width] if !self.is_depthwise && self.sliding.channels_first => {
                vec![batch, channels, height, width]
            }
            [height, width] if !self.is_depthwise => vec![batch, height, width, channels],
            _ => sizes.to_vec(),
        }
    }
}

fn input_shape(node: &mut Inference) -> Result<()> {
    let (forward, stated) = (Forward::of(node)?, node.shape_in(0, "input_sizes")?);
    let sliding = &forward.sliding;
    if node.op != "Conv2DBackpropInput" {
        return node.set(0, sliding.sizes(&stated, "the input")?.as_slice());
    }
    let batch = sliding.sizes(node.shape(2), "the gradient")?[0];
    let channels = sliding.sizes(node.shape(1), "the filter")?[2];
    let stated = stated.map(|sizes| Ok(forward.complete(sizes, batch, channels).as_slice().into()))?;
    let mut sizes: Vec<Dim> = sliding.sizes(&stated, "the input")?;
    sizes[0] = sizes[0].merge(batch, "the batch sizes of the input and the gradient")?;
    node.set(0, sizes.as_slice())
}

fn filter_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape_in(1, "filter_sizes")?.merge(&PartialShape::of_rank(spatial_axes(node) + 2))?)
}

struct Transposed {
    forward: Forward,
    prepared: Option<Arc<Prepared<TransposedFilter>>>,
}

impl Transposed {
    fn new<T: Real>(setup: &Setup) -> Result<Self> {
        let forward = Forward::of(setup)?;
        let Sliding { strides, dilations, .. } = &forward.sliding;
        let is_usable = |filter: &&Tensor| filter.rank() == strides.len() + 2 && !filter.is_empty();
        let prepare = |filter| {
            let layout = [strides.as_slice(), dilations].concat();
            setup
                .resources
                .prepared(filter, &layout, || TransposedFilter::new::<T>(filter, strides, dilations, 1, None))
        };
        let prepared =
            setup.constant(1).filter(|_| !forward.is_depthwise).filter(is_usable).map(prepare).transpose()?;
        Ok(Self { forward, prepared })
    }

    fn run<T: Real>(&self, stated: &Tensor, filter: &Tensor, gradient: &Tensor) -> Result<Tensor> {
        let (forward, sliding) = (&self.forward, &self.forward.sliding);
        let size = |tensor: &Tensor, axis: usize| tensor.shape().get(axis).copied().unwrap_or(0);
        let shape = forward.complete(&stated.to_dims("input_sizes")?, size(gradient, 0), size(filter, 2));
        let sizes = forward.sizes(&shape, filter.shape(), gradient)?;
        if filter.is_empty() || gradient.is_empty() {
            return Tensor::zeros(T::DTYPE, &shape);
        }
        let prepared = self.prepared.as_ref().map(|prepared| &prepared.value);
        sliding.restore_layout(match prepared.filter(|prepared| prepared.groups == sizes.groups) {
            _ if sizes.groups == 1 && is_narrow(filter.shape()) => {
                narrow_input_gradient::<T>(&sizes.gradient, filter, &sizes.windows)?
            }
            Some(prepared) => prepared.apply::<T>(&sizes.gradient, &sizes.windows)?,
            None if sizes.is_per_channel() => {
                let each = depthwise_input_gradient::<T>(sizes.gradient.values(), filter.values(), &sizes.repeated())?;
                let multiplier = sizes.filters / sizes.groups;
                let by_channel = [each.len() / multiplier, multiplier];
                let summed = reduce(&each.reshaped(&by_channel)?, &[false, true], T::zero(), T::plus)?;
                summed.reshaped(&sizes.windows.input_shape())?
            }
            None => {
                let (windows, groups) = (&sizes.windows, sizes.groups);
                let square = winograd_square::<T>(filter.shape(), groups, windows.batch, windows.spans(), false);
                TransposedFilter::new::<T>(filter, &sliding.strides, &sliding.dilations, groups, square)?
                    .apply::<T>(&sizes.gradient, windows)?
            }
        })
    }
}

fn of_input(setup: &Setup) -> Result<Kernel> {
    if setup.dtype(1) == DType::I32 {
        let layer = Transposed { forward: Forward::of(setup)?, prepared: None };
        return kernel(move |inputs| {
            through_doubles([&inputs[1], &inputs[2]], |filter, gradient| layer.run::<f64>(&inputs[0], filter, gradient))
        });
    }
    with_dtype!(setup.dtype(1), T in [floats] => {
        let layer = Transposed::new::<T>(setup)?;
        kernel(move |inputs| layer.run::<T>(&inputs[0], &inputs[1], &inputs[2]))
    })
}

fn of_filter(setup: &Setup) -> Result<Kernel> {
    fn run<T: Real>(forward: &Forward, input: &Tensor, shape: &Dims, gradient: &Tensor) -> Result<Tensor> {
        let sizes = forward.sizes(input.shape(), shape, gradient)?;
        if crate::tensor::element_count(shape)? == 0 || input.is_empty() || gradient.is_empty() {
            return Tensor::zeros(T::DTYPE, shape);
        }
        let input = forward.sliding.to_channels_last(input, "the input")?;
        if !sizes.is_per_channel() {
            return filter_gradient::<T>(&input, &sizes.gradient, sizes.windows.spans(), shape);
        }
        let input = repeat_channels(&input, sizes.filters)?;
        depthwise_filter_gradient::<T>(input.values(), sizes.gradient.values(), &sizes.repeated())?.reshaped(shape)
    }
    let forward = Forward::of(setup)?;
    with_dtype!(setup.dtype(0), T in [floats] => {
        kernel(move |inputs| run::<T>(&forward, &inputs[0], &inputs[1].to_dims("filter_sizes")?, &inputs[2]))
    })
}

/// The node's kind of convolution, and the ops for the gradients of its input and of its filter. Each of the three is
/// bilinear, and has the other two as its gradients.
fn relatives(node: &Backward) -> [&'static str; 3] {
    match node.forward.op {
        op if op.starts_with("Conv2D") => ["Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"],
        op if op.starts_with("Conv3D") => ["Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"],
        _ => ["DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"],
    }
}

pub fn convolution_gradient(node: &Backward) -> Result<()> {
    let ([_, of_input, of_filter], grad, [input, filter]) = (relatives(node), node.grad(), node.inputs());
    node.give([
        node.sibling(of_input, [input.shape(), filter, grad]),
        node.sibling(of_filter, [input, filter.shape(), grad]),
    ])
}

fn of_input_gradient(node: &Backward) -> Result<()> {
    let ([convolution, _, of_filter], grad, [_, filter, upstream]) = (relatives(node), node.grad(), node.inputs());
    node.give_from(
        1,
        [node.sibling(of_filter, [grad, filter.shape(), upstream]), node.sibling(convolution, [grad, filter])],
    )
}

fn of_filter_gradient(node: &Backward) -> Result<()> {
    let ([convolution, of_input, _], grad, [input, _, upstream]) = (relatives(node), node.grad(), node.inputs());
    node.give(node.sibling(of_input, [input.shape(), grad, upstream]))?;
    node.give_from(2, node.sibling(convolution, [input, grad]))
}
