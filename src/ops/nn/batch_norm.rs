//! Batch normalisation: each channel is shifted and scaled by its own statistics, or by given ones.

use std::iter::repeat_n;

use super::batch_norm_gradient::{backward_gradient, forward_gradient};
use super::bias::sum_channels;
use super::sliding::has_channels_last;
use crate::compute::elementwise::{Formula, Function, Program};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("FusedBatchNorm", forward_shape, forward).gradient(|node| forward_gradient(node, "FusedBatchNormGrad")),
    Op::new("FusedBatchNormV2", forward_shape, forward)
        .widening_halves(true)
        .gradient(|node| forward_gradient(node, "FusedBatchNormGradV2")),
    Op::new("FusedBatchNormV3", forward_shape, forward)
        .widening_halves(true)
        .gradient(|node| forward_gradient(node, "FusedBatchNormGradV3")),
    Op::new("FusedBatchNormGrad", backward_shape, backward).gradient(backward_gradient),
    Op::new("FusedBatchNormGradV2", backward_shape, backward).widening_halves(true).gradient(backward_gradient),
    Op::new("FusedBatchNormGradV3", backward_shape, backward).widening_halves(true).gradient(backward_gradient),
];

/// The shape of `images` and the number of channels, given the inputs that hold one value for each.
fn static_sizes(
    node: &NodeView,
    images: &PartialShape,
    vectors: std::ops::Range<usize>,
) -> Result<(PartialShape, Dim)> {
    let rank = node.attr::<&str>("data_format")?.len();
    let mut sizes = images.merge(&PartialShape::of_rank(rank))?.dims().unwrap_or_default().to_vec();
    let axis = if has_channels_last(node) { rank - 1 } else { 1 };
    for input in vectors {
        let [length] = node.shape(input).with_rank("a vector of the channels")?;
        sizes[axis] = sizes[axis].merge(length, "the numbers of channels")?;
    }
    Ok((sizes.as_slice().into(), sizes[axis]))
}

/// Whether the given mean and variance are read.
fn uses_estimates(node: &NodeView) -> Result<bool> {
    Ok(!node.attr::<bool>("is_training")? || node.attr::<f32>("exponential_avg_factor")? != 1.0)
}

fn forward_shape(node: &mut Inference) -> Result<()> {
    let (shape, channels) = static_sizes(node, node.shape(0), 1..if uses_estimates(node)? { 5 } else { 3 })?;
    (1..5).try_for_each(|output| node.set(output, [channels]))?;
    node.set(0, shape)
}

fn backward_shape(node: &mut Inference) -> Result<()> {
    let (shape, channels) = static_sizes(node, &node.shape(0).merge(node.shape(1))?, 2..5)?;
    node.set_all([0usize])?;
    (1..3).try_for_each(|output| node.set(output, [channels]))?;
    node.set(0, shape)
}

fn program(function: Function, arity: usize) -> Program {
    let mut formula = Formula::default();
    let inputs: Vec<_> = (0..arity).map(|_| formula.input(DType::F32)).collect();
    let result = formula.apply(function, &inputs);
    Program::new(formula, result)
}

struct Normalizer {
    channels_first: bool,
    is_training: bool,
    epsilon: f32,
    /// `a * b + c`.
    multiply_add: Program,
    /// `(a - b) * c`.
    scaled_difference: Program,
}

impl Normalizer {
    fn new(node: &NodeView) -> Result<Self> {
        Ok(Self {
            channels_first: !has_channels_last(node),
            is_training: node.attr("is_training")?,
            epsilon: node.attr("epsilon")?,
            multiply_add: program(Function::ternary(|a: f32, b: f32, c| a * b + c), 3),
            scaled_difference: program(Function::ternary(|a: f32, b: f32, c| (a - b) * c), 3),
        })
    }

    /// The number of channels, after a check that each of `vectors` has one value for each.
    fn channels(&self, inputs: &Inputs, vectors: std::ops::Range<usize>) -> Result<usize> {
        let images = &inputs[0];
        require!(matches!(images.rank(), 4 | 5), "the input must have rank 4 or 5, not {images:?}")?;
        let channels = images.shape()[if self.channels_first { 1 } else { images.rank() - 1 }];
        for vector in vectors.map(|input| &inputs[input]) {
            require!(vector.shape() == [channels], "{vector:?} is not one value for each channel of {images:?}")?;
        }
        Ok(channels)
    }

    /// One value for each channel, shaped to broadcast against `images`.
    fn along(&self, images: &Tensor, value: impl Fn(usize) -> f32) -> Result<Tensor> {
        let axis = if self.channels_first { 1 } else { images.rank() - 1 };
        let mut shape = Dims::from_iter(repeat_n(1, images.rank() - axis));
        shape[0] = images.shape()[axis];
        Tensor::collect(&shape, (0..shape[0]).map(value))
    }

    fn sums(&self, images: &Tensor) -> Result<Tensor> {
        sum_channels::<f32>(images, self.channels_first)
    }

    fn inverse_deviation(&self, variance: f32) -> f32 {
        (variance + self.epsilon).sqrt().recip()
    }
}

fn vector(length: usize, value: impl Fn(usize) -> f32) -> Result<Tensor> {
    Tensor::collect(&[length], (0..length).map(value))
}

fn forward(setup: &Setup) -> Result<Kernel> {
    let (normalizer, factor) = (Normalizer::new(setup)?, setup.attr::<f32>("exponential_avg_factor")?);
    let (uses_estimates, outputs) = (uses_estimates(setup)?, setup.output_dtypes.len());
    let squared_difference = program(Function::binary(|a: f32, b: f32| (a - b) * (a - b)), 2);
    kernel(move |inputs| {
        let (x, channels) = (&inputs[0], normalizer.channels(inputs, 1..if uses_estimates { 5 } else { 3 })?);
        let count = x.len().checked_div(channels).unwrap_or(0) as f32;
        let means_of = |images: &Tensor| {
            let sums = normalizer.sums(images)?;
            vector(channels, |channel| sums.values::<f32>()[channel] / count)
        };
        let (mut statistics, mut running) = ([3, 4].map(|input| inputs[input].clone()), None);
        if normalizer.is_training || x.is_empty() {
            let mean = means_of(x)?;
            let centre = normalizer.along(x, |channel| mean.values()[channel])?;
            statistics = [mean, means_of(&squared_difference.run([x, &centre].into_iter())?)?];
            let blend = |which: usize, correction: f32| {
                let kept = |channel| if uses_estimates { inputs[3 + which].values()[channel] } else { 0f32 };
                let fresh = statistics[which].values::<f32>();
                vector(channels, |channel| (1.0 - factor) * kept(channel) + factor * correction * fresh[channel])
            };
            running = Some([blend(0, 1.0)?, blend(1, count / (count - 1.0).max(1.0))?]);
        }
        let [scale, offset, mean, variance] =
            [&inputs[1], &inputs[2], &statistics[0], &statistics[1]].map(Tensor::values::<f32>);
        let gain = normalizer.along(x, |channel| scale[channel] * normalizer.inverse_deviation(variance[channel]))?;
        let shift = normalizer.along(x, |channel| offset[channel] - mean[channel] * gain.values::<f32>()[channel])?;
        let y = normalizer.multiply_add.run([x, &gain, &shift].into_iter())?;
        let running = running.unwrap_or_else(|| statistics.clone());
        Ok([y]
            .into_iter()
            .chain(running)
            .chain(statistics)
            .chain([Tensor::scalar(0f32)?])
            .take(outputs)
            .collect::<Vec<_>>())
    })
}

fn backward(setup: &Setup) -> Result<Kernel> {
    let normalizer = Normalizer::new(setup)?;
    kernel(move |inputs| {
        let (gradient, x, channels) = (&inputs[0], &inputs[1], normalizer.channels(inputs, 2..5)?);
        require!(gradient.shape() == x.shape(), "the gradient {gradient:?} must have the shape of {x:?}")?;
        let [scale, mean, variance] = [2, 3, 4].map(|input| inputs[input].values::<f32>());
        let inverse = |channel: usize| normalizer.inverse_deviation(variance[channel]);
        let (centre, gain) = (
            normalizer.along(x, |channel| mean[channel])?,
            normalizer.along(x, |channel| scale[channel] * inverse(channel))?,
        );
        let products = normalizer.sums(&normalizer.scaled_difference.run([x, &centre, gradient].into_iter())?)?;
        let of_scale = vector(channels, |channel| products.values::<f32>()[channel] * inverse(channel))?;
        let of_offset = normalizer.sums(gradient)?;
        // In training the statistics depend on the input too, which adds a term that is affine in it.
        let rest = if normalizer.is_training {
            let count = x.len().checked_div(channels).unwrap_or(0) as f32;
            let share =
                |sums: &Tensor, channel: usize| -gain.values::<f32>()[channel] * sums.values::<f32>()[channel] / count;
            let slope = normalizer.along(x, |channel| share(&of_scale, channel) * inverse(channel))?;
            let shift = normalizer
                .along(x, |channel| share(&of_offset, channel) - slope.values::<f32>()[channel] * mean[channel])?;
            normalizer.multiply_add.run([x, &slope, &shift].into_iter())?
        } else {
            Tensor::scalar(0f32)?
        };
        let (of_x, unused) =
            (normalizer.multiply_add.run([gradient, &gain, &rest].into_iter())?, Tensor::vector::<f32>(&[])?);
        Ok([of_x, of_scale, of_offset, unused.clone(), unused])
    })
}
