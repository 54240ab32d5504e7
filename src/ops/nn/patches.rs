//! Each window's values, laid out along the channels.

use super::sliding::{Sliding, spatial_axes};
use crate::compute::copy::{Layout, extract, pad};
use crate::compute::grid::strides_of;
use crate::compute::window::Span;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{Dim, Dims, Tensor, element_count};

pub const OPS: &[Op] = &[
    Op::new("ExtractImagePatches", patches_shape, patches)
        .gradient(|node| patches_gradient(node, "ExtractImagePatches")),
    Op::new("ExtractVolumePatches", patches_shape, patches)
        .gradient(|node| patches_gradient(node, "ExtractVolumePatches")),
];

fn window(node: &NodeView) -> Result<(Sliding, Dims)> {
    let sliding = Sliding::of(node, spatial_axes(node))?;
    let taps = sliding.spatial_sizes(&node.attr::<Vec<i64>>("ksizes")?, "ksizes")?;
    Ok((sliding, taps))
}

fn patches_shape(node: &mut Inference) -> Result<()> {
    let (sliding, taps) = window(node)?;
    let (input, taps) =
        (sliding.sizes(node.shape(0), "the input")?, taps.into_iter().map(Dim::from).collect::<Vec<_>>());
    let channels = taps.iter().fold(sliding.split(&input).2, |channels, &taps| channels * taps);
    node.set(0, sliding.output_shape(&input, &taps, channels)?)
}

fn patches(setup: &Setup) -> Result<Kernel> {
    let (sliding, taps) = window(setup)?;
    kernel(move |inputs| {
        let windows = sliding.windows(inputs[0].shape(), &taps)?;
        let (spans, mut shape) = (windows.spans(), windows.output_shape());
        let margins: Vec<_> = [[0, 0]].into_iter().chain(spans.iter().map(Span::margins)).chain([[0, 0]]).collect();
        let padded = pad(&inputs[0], &margins, &Tensor::zeros(inputs[0].dtype(), &[])?)?;
        let steps = strides_of(padded.shape());
        let scaled = |by: fn(&Span) -> usize| {
            spans.iter().zip(&steps[1..]).map(move |(span, step)| by(span).wrapping_mul(*step))
        };
        let strides: Dims = [steps[0]]
            .into_iter()
            .chain(scaled(|span| span.stride))
            .chain(scaled(|span| span.dilation))
            .chain([1])
            .collect();
        let region = [&shape[..=taps.len()], &taps, &[windows.channels]].concat();
        shape[taps.len() + 1] = element_count(&region[taps.len() + 1..])?;
        extract(&padded, &region, Layout { start: 0, strides: &strides })?.reshaped(&shape)
    })
}

/// The patches of the pixels' numbers say where each value came from. The numbers start at one, as padding is zero.
fn patches_gradient(node: &Backward, op: &'static str) -> Result<()> {
    let input = node.input(0);
    let (pixels, channels) = (input.shape().ending_at(-1), node.stack(input.dim(-1)));
    let count = pixels.product();
    let origins = node.sibling(op, (node.range(count) + 1).reshape(pixels).expand_dims(-1)) - 1;
    let grad = node.grad().reshape(node.concat([origins.op("Shape", ()), channels], 0));
    node.give(grad.op("UnsortedSegmentSum", [origins, count]).reshape(input.shape()))
}
