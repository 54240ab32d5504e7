//! The largest or the mean value of each window.

use super::sliding::Sliding;
use crate::compute::number::{Ordered, Real};
use crate::compute::pooling::pool_windows;
use crate::compute::window::Span;
use crate::error::Result;
use crate::op::{Inference, Kernel, KernelFn, NodeView, Op, Setup, kernel};
use crate::tensor::{Dim, Dims, Tensor};

pub const OPS: &[Op] = &[
    pooling("MaxPool", max_pool),
    pooling("MaxPool3D", max_pool),
    pooling("AvgPool", average_pool),
    pooling("AvgPool3D", average_pool),
];

const fn pooling(name: &'static str, kernel: KernelFn) -> Op {
    Op::new(name, pool_shape, kernel).widening_halves(true)
}

/// How the window slides, and its size along each spatial axis.
fn window(node: &NodeView) -> Result<(Sliding, Dims)> {
    let sliding = Sliding::of(node, if node.op.contains("3D") { 3 } else { 2 })?;
    let taps = sliding.spatial_sizes(&node.attr::<Vec<i64>>("ksize")?, "ksize")?;
    Ok((sliding, taps))
}

fn pool_shape(node: &mut Inference) -> Result<()> {
    let (sliding, taps) = window(node)?;
    let (input, taps) =
        (sliding.sizes(node.shape(0), "the input")?, taps.into_iter().map(Dim::from).collect::<Vec<_>>());
    node.set(0, sliding.output_shape(&input, &taps, sliding.split(&input).2)?)
}

fn max_pool(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [reals] => pool::<T>(setup, |input, spans, channels, output| {
        pool_windows(input, spans, channels, output, T::LOWEST, T::greater, |maximum, _| maximum);
    }))
}

fn average_pool(setup: &Setup) -> Result<Kernel> {
    fn average<T: Real>(input: &[T], spans: [Span; 3], channels: usize, output: &mut [T]) {
        pool_windows(input, spans, channels, output, T::zero(), T::plus, |sum, count| sum / T::of(count as f64));
    }
    with_dtype!(setup.dtype(0), T in [floats] => pool::<T>(setup, average))
}

fn pool<T: Ordered>(setup: &Setup, fold: fn(&[T], [Span; 3], usize, &mut [T])) -> Result<Kernel> {
    let (sliding, taps) = window(setup)?;
    kernel(move |inputs| {
        let input = sliding.to_channels_last(&inputs[0], "the input")?;
        let (spans, channels) = (sliding.spans(&input.shape()[1..=taps.len()], &taps)?, input.shape()[taps.len() + 1]);
        let shape: Dims =
            [input.shape()[0]].into_iter().chain(spans.iter().map(|span| span.output)).chain([channels]).collect();
        let mut volume = [Span::UNIT; 3];
        volume[3 - spans.len()..].copy_from_slice(&spans);
        sliding.restore_layout(Tensor::build(&shape, |output| {
            fold(input.values(), volume, channels, output);
            Ok(())
        })?)
    })
}
