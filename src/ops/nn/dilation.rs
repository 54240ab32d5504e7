//! Greyscale dilation: a convolution in which products are sums, and sums are maxima.

use super::sliding::Sliding;
use crate::compute::number::Ordered;
use crate::compute::pooling::Windows;
use crate::error::Result;
use crate::op::{AttrValue, Backward, Expr, Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::pool;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Dilation2D", dilation_shape, dilation).widening_halves(true).gradient(dilation_gradient),
    Op::new("Dilation2DBackpropInput", unchanged, |setup| backward(setup, 0))
        .widening_halves(true)
        .gradient(|node| pick_at_maxima(node, windows_of(node, node.grad())?)),
    Op::new("Dilation2DBackpropFilter", |node| node.set(0, node.shape(1)), |setup| backward(setup, 1))
        .widening_halves(true)
        .gradient(|node| pick_at_maxima(node, taps_of(node, node.grad()))),
];

fn dilation_shape(node: &mut Inference) -> Result<()> {
    let sliding = Sliding::of(node, 2)?;
    let (input, [rows, columns, channels]) =
        (sliding.sizes(node.shape(0), "the input")?, node.shape(1).with_rank("the filter")?);
    let channels = channels.merge(input[3], "the channels of the filter and of the input")?;
    node.set(0, sliding.output_shape(&input, &[rows, columns], channels)?)
}

fn windows(sliding: &Sliding, inputs: &Inputs) -> Result<Windows> {
    let [rows, columns, channels] = inputs[1].dims("the filter")?;
    let windows = sliding.windows(inputs[0].shape(), &[rows, columns])?;
    require!(windows.channels == channels, "the input has {} channels, but the filter {channels}", windows.channels)?;
    Ok(windows)
}

fn dilation(setup: &Setup) -> Result<Kernel> {
    fn run<T: Ordered>(input: &[T], filter: &[T], windows: &Windows, output: &mut [T]) {
        let channels = windows.channels;
        pool::rows(output, channels, windows.cost(), |first, output| {
            vectorized!(_ => for (maxima, window) in output.chunks_exact_mut(channels).zip(windows.starting_at(first)) {
                maxima.fill(T::LOWEST);
                window.visit(#[inline(always)] |tap, pixel| {
                    let (input, filter) = (&input[pixel * channels..][..channels], &filter[tap * channels..][..channels]);
                    for index in 0..channels {
                        let sum = input[index].plus(filter[index]);
                        maxima[index] = if sum > maxima[index] { sum } else { maxima[index] };
                    }
                });
            });
        });
    }
    let sliding = Sliding::of(setup, 2)?;
    with_dtype!(setup.dtype(0), T in [reals] => kernel(move |inputs| {
        let windows = windows(&sliding, inputs)?;
        let mut output = Tensor::blank(inputs[0].dtype(), &windows.output_shape())?;
        run::<T>(inputs[0].values(), inputs[1].values(), &windows, output.values_mut());
        Ok(output)
    }))
}

/// Notes `place` for each channel whose sum is a new maximum.
#[inline(always)]
fn track<T: Ordered>(maxima: &mut [T], places: &mut [usize], input: &[T], filter: &[T], place: usize) {
    let (places, input, filter) = (&mut places[..maxima.len()], &input[..maxima.len()], &filter[..maxima.len()]);
    for index in 0..maxima.len() {
        let (sum, maximum) = (input[index].plus(filter[index]), maxima[index]);
        (maxima[index], places[index]) = if sum > maximum { (sum, place) } else { (maximum, places[index]) };
    }
}

/// The gradient of input number `operand`: each window's goes to the pixel, or the tap, of its first maximum.
fn backward(setup: &Setup, operand: usize) -> Result<Kernel> {
    fn run<T: Ordered>([input, filter, gradient]: [&[T]; 3], windows: &Windows, operand: usize, sums: &mut [T]) {
        let channels = windows.channels;
        let (mut maxima, mut places) = (vec![T::LOWEST; channels], vec![0; channels]);
        vectorized!(_ => for (gradient, window) in gradient.chunks_exact(channels).zip(windows.starting_at(0)) {
            let mut is_empty = true;
            window.visit(#[inline(always)] |tap, pixel| {
                let place = [pixel, tap][operand];
                if std::mem::take(&mut is_empty) {
                    maxima.fill(T::LOWEST);
                    places.fill(place);
                }
                track(&mut maxima, &mut places, &input[pixel * channels..], &filter[tap * channels..], place);
            });
            if !is_empty {
                for (channel, (&place, &value)) in places.iter().zip(gradient).enumerate() {
                    sums[place * channels + channel] = sums[place * channels + channel].plus(value);
                }
            }
        });
    }
    let sliding = Sliding::of(setup, 2)?;
    with_dtype!(setup.dtype(0), T in [reals] => kernel(move |inputs| {
        let windows = windows(&sliding, inputs)?;
        sliding.to_expected(&inputs[2], &windows.output_shape(), "the gradient")?;
        let mut sums = Tensor::zeros(inputs[0].dtype(), inputs[operand].shape())?;
        if !inputs[2].is_empty() {
            run::<T>([0, 1, 2].map(|index| inputs[index].values()), &windows, operand, sums.values_mut());
        }
        Ok(sums)
    }))
}

fn dilation_gradient(node: &Backward) -> Result<()> {
    let inputs = (node.inputs::<2>(), node.grad());
    node.give(["Dilation2DBackpropInput", "Dilation2DBackpropFilter"].map(|op| node.sibling(op, inputs)))
}

/// A tensor like the filter, as `[taps, channels]`.
fn taps_of<'a>(node: &Backward<'a>, values: Expr<'a>) -> Expr<'a> {
    let filter = node.input(1);
    values.reshape(values.sketch.stack([filter.dim(0) * filter.dim(1), filter.dim(2)]))
}

/// The windows of a tensor like the input, as `[batch, rows, columns, taps, channels]`, with zeros in the padding.
fn windows_of<'a>(node: &Backward<'a>, images: Expr<'a>) -> Result<Expr<'a>> {
    let (filter, sketch) = (node.input(1), images.sketch);
    let [Some(rows), Some(columns)] = [0, 1].map(|axis| filter.static_shape().dim(axis).get()) else {
        return Err(error!(Unimplemented, "the second gradient of a dilation needs a filter of known size"));
    };
    let sizes = AttrValue::from_iter([1, rows as i64, columns as i64, 1]);
    let shape = sketch.concat([node.input(2).shape().ending_at(3), sketch.stack((rows * columns, filter.dim(2)))], 0);
    Ok(node.sibling("ExtractImagePatches", images).with("ksizes", sizes).reshape(shape))
}

/// The gradient of a gradient op: of `values`, which have one for each tap, those at each window's first maximum.
fn pick_at_maxima<'a>(node: &Backward<'a>, values: Expr<'a>) -> Result<()> {
    let [input, filter] = node.inputs();
    let is_padding = windows_of(node, input.sketch.ones(input.shape(), input.dtype()))?.equal(0);
    let sums = is_padding.select(f64::NEG_INFINITY, windows_of(node, input)? + taps_of(node, filter));
    let winners = sums.op("ArgMax", 3).with("output_type", DType::I32).expand_dims(3);
    let is_winner = winners.equal(node.range(filter.dim(0) * filter.dim(1)).expand_dims(1));
    node.give([input.zeros_like(), filter.zeros_like(), is_winner.select(values, 0).sum(3)])
}
