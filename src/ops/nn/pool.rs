//! The largest or the mean value of each window.

use std::borrow::Cow;

use num_traits::Bounded;

use super::sliding::{Sliding, spatial_axes};
use crate::compute::number::{Ordered, Real};
use crate::compute::pooling::Windows;
use crate::compute::reduce::{accumulate, reduce};
use crate::error::{Code, Result};
use crate::op::{Backward, Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("MaxPool", pool_shape, max_pool).widening_halves(true).gradient(|node| max_gradient(node, "MaxPoolGrad")),
    Op::new("MaxPoolV2", pool_shape, max_pool)
        .widening_halves(true)
        .gradient(|node| max_gradient(node, "MaxPoolGradV2")),
    Op::new("MaxPool3D", pool_shape, max_pool)
        .widening_halves(true)
        .gradient(|node| max_gradient(node, "MaxPool3DGrad")),
    Op::new("AvgPool", pool_shape, average_pool)
        .widening_halves(true)
        .gradient(|node| node.give(node.sibling("AvgPoolGrad", [node.input(0).shape(), node.grad()]))),
    Op::new("AvgPool3D", pool_shape, average_pool)
        .widening_halves(true)
        .gradient(|node| node.give(node.sibling("AvgPool3DGrad", [node.input(0).shape(), node.grad()]))),
    Op::new("AvgPoolGrad", average_backward_shape, average_backward)
        .widening_halves(true)
        .gradient(|node| node.give_from(1, node.sibling("AvgPool", node.grad()))),
    Op::new("AvgPool3DGrad", average_backward_shape, average_backward)
        .widening_halves(true)
        .gradient(|node| node.give_from(1, node.sibling("AvgPool3D", node.grad()))),
];

#[derive(Clone)]
pub struct Pooling {
    pub sliding: Sliding,
    taps: Dims,
    /// How many neighbouring channels a window takes. If several, it takes one pixel.
    depth: usize,
}

impl Pooling {
    /// `None` if the sizes are inputs that the graph does not fix.
    pub fn of(node: &NodeView) -> Result<Option<Self>> {
        let sizes = if node.op.ends_with("V2") {
            let last = node.inputs.len() - 1;
            node.shape(last - 1).merge(node.shape(last))?.merge(&[4usize].into())?;
            node.integers(last - 1).zip(node.integers(last))
        } else {
            Some((node.attr("ksize")?, node.attr("strides")?))
        };
        sizes.map(|(taps, strides)| Self::new(&Self::unit_sliding(node)?, &taps, &strides)).transpose()
    }

    fn unit_sliding(node: &NodeView) -> Result<Sliding> {
        Sliding::with_strides(node, spatial_axes(node), &[1; 5][..spatial_axes(node) + 2])
    }

    fn new(unit: &Sliding, taps: &[i64], strides: &[i64]) -> Result<Self> {
        let mut sliding = unit.clone();
        if let [1, 1, 1, depth @ (2..)] = *taps
            && taps == strides
            && !sliding.channels_first
        {
            return Ok(Self { sliding, taps: Dims::from([1; 2]), depth: depth as usize });
        }
        sliding.strides = sliding.spatial_sizes(strides, "strides")?;
        Ok(Self { taps: sliding.spatial_sizes(taps, "ksize")?, sliding, depth: 1 })
    }

    pub fn windows(&self, shape: &[usize]) -> Result<Windows> {
        if self.depth > 1 {
            return Err(error!(Unimplemented, "only MaxPool can pool across channels"));
        }
        self.sliding.windows(shape, &self.taps)
    }
}

/// Makes the kernel of a pooling op, whose sizes may be its last two inputs.
pub fn pooling_kernel(
    setup: &Setup,
    run: impl Fn(&Pooling, &Inputs) -> Result<Tensor> + Send + Sync + 'static,
) -> Result<Kernel> {
    let (unit, fixed) = (Pooling::unit_sliding(setup)?, Pooling::of(setup)?);
    kernel(move |inputs| {
        let sizes = |from_end: usize| inputs[inputs.count() - from_end].to_integers();
        let pooling = match &fixed {
            Some(pooling) => Cow::Borrowed(pooling),
            None => Cow::Owned(Pooling::new(&unit, &sizes(2)?, &sizes(1)?)?),
        };
        run(&pooling, inputs)
    })
}

pub fn pool_shape(node: &mut Inference) -> Result<()> {
    let input = Pooling::unit_sliding(node)?.sizes(node.shape(0), "the input")?;
    let Pooling { sliding, taps, depth } = match Pooling::of(node) {
        Ok(Some(pooling)) => pooling,
        Err(error) if error.code() != Code::Unimplemented => return Err(error),
        // A graph may hold a window that cannot be computed; only a run refuses it.
        _ => return node.set_all(PartialShape::of_rank(input.len())),
    };
    let (taps, channels) = (taps.into_iter().map(Dim::from).collect::<Vec<_>>(), sliding.split(&input).2.get());
    node.set_all(sliding.output_shape(&input, &taps, channels.map(|channels| channels / depth).into())?)
}

fn max_pool(setup: &Setup) -> Result<Kernel> {
    fn run<T: Ordered + Bounded>(pooling: &Pooling, inputs: &Inputs) -> Result<Tensor> {
        let input = pooling.sliding.to_channels_last(&inputs[0], "the input")?;
        if pooling.depth > 1 {
            let ([batch, height, width, channels], depth) = (input.dims("the input")?, pooling.depth);
            if !channels.is_multiple_of(depth) {
                return Err(error!(Unimplemented, "windows of {depth} do not divide {channels} channels"));
            }
            let groups = Tensor::clone(&input).reshaped(&[input.len() / depth, depth])?;
            let maxima = reduce(&groups, &[false, true], T::LOWEST, T::greater)?;
            return maxima.reshaped(&[batch, height, width, channels / depth]);
        }
        let windows = pooling.windows(inputs[0].shape())?;
        // As in TensorFlow, NaN is passed over, and the result is never below the lowest finite value.
        let greater = |maximum: T, value: T| if maximum < value { value } else { maximum };
        pooling.sliding.restore_layout(windows.fold(input.values(), T::min_value(), greater, |maximum, _| maximum)?)
    }
    with_dtype!(setup.dtype(0), T in [reals] => pooling_kernel(setup, run::<T>))
}

fn average_pool(setup: &Setup) -> Result<Kernel> {
    fn run<T: Real>(pooling: &Pooling, inputs: &Inputs) -> Result<Tensor> {
        let (windows, input) =
            (pooling.windows(inputs[0].shape())?, pooling.sliding.to_channels_last(&inputs[0], "the input")?);
        let means = windows.fold(input.values(), T::zero(), T::plus, |sum, count| sum / T::of(count as f64))?;
        pooling.sliding.restore_layout(means)
    }
    with_dtype!(setup.dtype(0), T in [floats] => pooling_kernel(setup, run::<T>))
}

fn average_backward_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape_in(0, "orig_input_shape")?.merge(&PartialShape::of_rank(spatial_axes(node) + 2))?)
}

fn average_backward(setup: &Setup) -> Result<Kernel> {
    fn run<T: Real>(pooling: &Pooling, inputs: &Inputs) -> Result<Tensor> {
        let windows = pooling.windows(&inputs[0].to_dims("orig_input_shape")?)?;
        let gradient = pooling.sliding.to_expected(&inputs[1], &windows.output_shape(), "the gradient")?;
        let (gradient, channels) = (gradient.values::<T>(), windows.channels);
        pooling.sliding.restore_layout(windows.spread::<T>(|image, numbers| {
            vectorized!(_ => for (number, window) in numbers.zip(windows.starting_at(0)) {
                let (gradient, share) = (&gradient[number * channels..][..channels], T::of(window.count() as f64).recip());
                window.visit(#[inline(always)] |_, pixel| {
                    accumulate(&mut image[pixel * channels..][..channels], gradient, |sum, value| sum + value * share);
                });
            });
        })?)
    }
    with_dtype!(setup.dtype(1), T in [floats] => pooling_kernel(setup, run::<T>))
}

fn max_gradient(node: &Backward, op: &'static str) -> Result<()> {
    let window = node.all_inputs().split_off(1);
    node.give(node.sibling(op, (node.input(0), node.output(0), node.grad(), window)))
}
