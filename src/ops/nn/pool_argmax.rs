//! Where each window's maximum lies, and the gradients of max pooling, which follow from that.

use super::pool::{Pooling, pool_shape, pooling_kernel};
use super::sliding::spatial_axes;
use crate::compute::number::Ordered;
use crate::compute::pooling::Windows;
use crate::compute::rows::{check_positions, indices};
use crate::error::Result;
use crate::op::{Backward, Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("MaxPoolWithArgmax", pool_shape, with_argmax).widening_halves(true).gradient(|node| {
        node.give(node.sibling("MaxPoolGradWithArgmax", [node.input(0), node.grad(), node.output(1)]))
    }),
    Op::new("MaxPoolGrad", input_shape, gradient)
        .widening_halves(true)
        .gradient(|node| route_back(node, "MaxPoolGradGrad")),
    Op::new("MaxPoolGradV2", input_shape, gradient)
        .widening_halves(true)
        .gradient(|node| route_back(node, "MaxPoolGradGradV2")),
    Op::new("MaxPool3DGrad", input_shape, gradient_to_ties)
        .widening_halves(true)
        .gradient(|node| route_back(node, "MaxPool3DGradGrad")),
    Op::new("MaxPoolGradWithArgmax", input_shape, gradient_by_argmax).widening_halves(true).gradient(pick_by_argmax),
    Op::new("MaxPoolGradGrad", second_gradient_shape, second_gradient)
        .widening_halves(true)
        .gradient(|node| route_back(node, "MaxPoolGrad")),
    Op::new("MaxPoolGradGradV2", second_gradient_shape, second_gradient)
        .widening_halves(true)
        .gradient(|node| route_back(node, "MaxPoolGradV2")),
    Op::new("MaxPool3DGradGrad", second_gradient_shape, second_gradient)
        .widening_halves(true)
        .gradient(|node| route_back(node, "MaxPool3DGrad")),
];

/// The place of the maximum of a window that lies wholly in the padding.
const NOWHERE: i64 = -1;

fn input_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(0).merge(&PartialShape::of_rank(spatial_axes(node) + 2))?)
}

fn second_gradient_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).merge(node.shape(2))?;
    pool_shape(node)?;
    node.set(0, node.outputs[0].shape.merge(node.shape(1))?)
}

/// The index, in the whole input, of each window's first maximum.
fn argmax<T: Ordered>(input: &[T], windows: &Windows) -> Result<Tensor> {
    let channels = windows.channels;
    Tensor::build::<i64>(&windows.output_shape(), |places| {
        pool::rows(places, channels, windows.cost(), |first, places| {
            let mut maxima = vec![T::LOWEST; channels];
            vectorized!(_ => for (places, window) in places.chunks_exact_mut(channels).zip(windows.starting_at(first)) {
                places.fill(NOWHERE);
                window.visit(#[inline(always)] |_, pixel| {
                    challenge(&mut maxima, places, &input[pixel * channels..], pixel * channels);
                });
            });
        });
        Ok(())
    })
}

#[inline(always)]
fn challenge<T: Ordered>(maxima: &mut [T], places: &mut [i64], values: &[T], start: usize) {
    for index in 0..maxima.len().min(places.len()).min(values.len()) {
        let wins = (maxima[index] < values[index]) | (places[index] == NOWHERE);
        maxima[index] = if wins { values[index] } else { maxima[index] };
        places[index] = if wins { (start + index) as i64 } else { places[index] };
    }
}

fn pick<T: Ordered>(values: &[T], places: &Tensor) -> Result<Tensor> {
    let at = |&place: &i64| values.get(place as usize).copied().unwrap_or_default();
    Tensor::collect(places.shape(), places.values().iter().map(at))
}

fn with_argmax(setup: &Setup) -> Result<Kernel> {
    let pooling = Pooling::of(setup)?.ok_or_else(|| invalid!("the window has no size"))?;
    let (counts_batch, dtype) = (setup.attr::<bool>("include_batch_in_index")?, setup.output_dtypes[1]);
    with_dtype!(setup.dtype(0), T in [reals] => kernel(move |inputs| {
        let windows = pooling.windows(inputs[0].shape())?;
        require!(!inputs[0].is_empty(), "the input {:?} must not be empty", inputs[0])?;
        let places = argmax::<T>(inputs[0].values(), &windows)?;
        Ok([pick::<T>(inputs[0].values(), &places)?, reported(places, &windows, counts_batch, dtype)?])
    }))
}

fn reported(mut places: Tensor, windows: &Windows, counts_batch: bool, dtype: DType) -> Result<Tensor> {
    if !counts_batch && !places.is_empty() {
        let images = places.values_mut::<i64>().chunks_exact_mut(windows.per_image() * windows.channels);
        for (image, places) in images.enumerate() {
            let start = (image * windows.pixels() * windows.channels) as i64;
            places.iter_mut().for_each(|place| *place -= start);
        }
    }
    Tensor::from_integers(dtype, places.shape(), places.values().iter().copied())
}

/// The windows, and the op's three tensors with channels last. The third is like the input or like the output.
fn operands(pooling: &Pooling, inputs: &Inputs, third_is_input: bool) -> Result<(Windows, [Tensor; 3])> {
    let windows = pooling.windows(inputs[0].shape())?;
    let (input, output) = (windows.input_shape(), windows.output_shape());
    let read = |index: usize, shape, what| {
        Ok::<_, crate::error::Error>(pooling.sliding.to_expected(&inputs[index], shape, what)?.into_owned())
    };
    let gradient = read(2, if third_is_input { &input } else { &output }, "the gradient")?;
    Ok((windows, [read(0, &input, "orig_input")?, read(1, &output, "orig_output")?, gradient]))
}

/// Adds each value of `gradient` at its place, which counts from the start of the batch or of its own image.
fn route<T: Ordered>(gradient: &[T], places: &[i64], windows: &Windows, counts_batch: bool) -> Result<Tensor> {
    windows.spread::<T>(|image, numbers| {
        let start = if counts_batch { numbers.start / numbers.len() * image.len() } else { 0 };
        let values = numbers.start * windows.channels..numbers.end * windows.channels;
        for (&value, &place) in gradient[values.clone()].iter().zip(&places[values]) {
            if let Some(sum) = image.get_mut((place as usize).wrapping_sub(start)) {
                *sum = sum.plus(value);
            }
        }
    })
}

fn gradient(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [reals] => pooling_kernel(setup, |pooling, inputs| {
        let (windows, [input, _, gradient]) = operands(pooling, inputs, false)?;
        pooling.sliding.restore_layout(windows.route_to_maxima::<T>(input.values(), gradient.values())?)
    }))
}

fn gradient_by_argmax(setup: &Setup) -> Result<Kernel> {
    let counts_batch = setup.attr("include_batch_in_index")?;
    with_dtype!(setup.dtype(0), T in [reals] => pooling_kernel(setup, move |pooling, inputs| {
        let (windows, [_, gradient, places]) = operands(pooling, inputs, false)?;
        let places = indices(&places)?;
        check_positions(&places, inputs[0].len(), "argmax")?;
        route::<T>(gradient.values(), &places, &windows, counts_batch)
    }))
}

/// In three dimensions, every value that is as good as equal to the maximum gets the whole gradient.
fn gradient_to_ties(setup: &Setup) -> Result<Kernel> {
    const TIE: f32 = 1e-5;
    pooling_kernel(setup, |pooling, inputs| {
        let (windows, tensors) = operands(pooling, inputs, false)?;
        let ([input, maxima, gradient], channels) = (tensors.each_ref().map(Tensor::values::<f32>), windows.channels);
        pooling.sliding.restore_layout(windows.spread::<f32>(|image, numbers| {
            let input = &input[numbers.start / numbers.len() * image.len()..];
            vectorized!(_ => for (number, window) in numbers.zip(windows.starting_at(0)) {
                let [maxima, gradient] = [maxima, gradient].map(|values| &values[number * channels..][..channels]);
                window.visit(#[inline(always)] |_, pixel| {
                    let (sums, input) = (&mut image[pixel * channels..][..channels], &input[pixel * channels..][..channels]);
                    for index in 0..channels {
                        sums[index] += if (input[index] - maxima[index]).abs() < TIE { gradient[index] } else { 0.0 };
                    }
                });
            });
        })?)
    })
}

fn second_gradient(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [reals] => pooling_kernel(setup, |pooling, inputs| {
        let (windows, [input, _, gradient]) = operands(pooling, inputs, true)?;
        pooling.sliding.restore_layout(pick::<T>(gradient.values(), &argmax::<T>(input.values(), &windows)?)?)
    }))
}

/// The node moves its third input between the maxima and their places, and `op` moves values the other way.
fn route_back(node: &Backward, op: &'static str) -> Result<()> {
    let (grad, [input, maxima]) = (node.grad(), node.inputs());
    let routed = if node.attr::<&str>("padding")? == "EXPLICIT" {
        // `MaxPoolGradGrad` takes no explicit margins.
        let margins = node.literal(node.attr::<Vec<i64>>("explicit_paddings")?).reshape([4, 2]);
        let padded = [input.op("PadV2", (margins, f64::NEG_INFINITY)), maxima, grad.op("Pad", margins)];
        node.sibling(op, padded).with("padding", "VALID")
    } else {
        node.sibling(op, (input, maxima, grad, node.all_inputs().split_off(3)))
    };
    node.give([input.zeros_like(), maxima.zeros_like(), routed])
}

fn pick_by_argmax(node: &Backward) -> Result<()> {
    let (grad, [input, _, places]) = (node.grad(), node.inputs());
    let picked = if node.attr("include_batch_in_index")? {
        grad.flatten().gather(places)
    } else {
        grad.reshape(node.stack((input.dim(0), -1))).op("GatherV2", (places, 1)).with("batch_dims", 1)
    };
    node.give([input.zeros_like(), picked])
}
