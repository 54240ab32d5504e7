//! Ops that fold axes away.

use std::iter::repeat_n;

use num_traits::AsPrimitive;
use smallvec::SmallVec;

use super::cast::cast;
use crate::compute::number::{Number, Ordered};
use crate::compute::reduce::reduce;
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::resolve_axis;
use crate::pool;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    reduction("Sum", |setup| with_dtype!(setup.dtype(0), T in [numbers] => reducer(setup, sum::<T>))).forwarding(|node, _| node.constant(1)?.is_empty().then_some(0)).gradient(|node| node.give(with_axes_kept(node, node.grad())?.broadcast_to(node.input(0).shape()))),
    reduction("Mean", |setup| match setup.dtype(0) {
        dtype if dtype.is_integer() => reducer(setup, integer_mean),
        dtype => with_dtype!(dtype, T in [floats, complexes] => reducer(setup, mean::<T>)),
    }).gradient(mean_gradient),
    reduction("EuclideanNorm", |setup| match setup.dtype(0) {
        dtype if dtype.is_complex() => with_dtype!(dtype, T in [complexes] => {
            reducer(setup, |x, axes| norm(x, axes, |z: T| z.norm_sqr().into(), |z| z.re.sqrt().into()))
        }),
        dtype => with_dtype!(dtype, T in [reals] => {
            reducer(setup, |x, axes| norm(x, axes, |x: T| x.times(x), |x| T::of(AsPrimitive::<f64>::as_(x).sqrt())))
        }),
    }).gradient(norm_gradient),
    reduction(
        "Prod",
        |setup| with_dtype!(setup.dtype(0), T in [numbers] => reducer(setup, |x, axes| reduce(x, axes, T::of(1.0), T::times))),
    ).gradient(product_gradient),
    reduction(
        "Max",
        |setup| with_dtype!(setup.dtype(0), T in [reals] => reducer(setup, |x, axes| reduce(x, axes, T::LOWEST, T::greater))),
    ).gradient(extreme_gradient),
    reduction(
        "Min",
        |setup| with_dtype!(setup.dtype(0), T in [reals] => reducer(setup, |x, axes| reduce(x, axes, T::HIGHEST, T::lesser))),
    ).gradient(extreme_gradient),
    reduction("All", |setup| reducer(setup, |x, axes| reduce(x, axes, true, |a, b| a & b))),
    reduction("Any", |setup| reducer(setup, |x, axes| reduce(x, axes, false, |a, b| a | b))),
];

const fn reduction(name: &'static str, kernel: crate::op::KernelFn) -> Op {
    Op::new(name, reduction_shape, kernel).widening_halves(true)
}

/// For each axis, whether `axes` names it.
pub fn reduced_axes(axes: &Tensor, rank: usize) -> Result<SmallVec<bool, 8>> {
    let mut reduced = SmallVec::from_iter(repeat_n(false, rank));
    axes.to_integers()?.into_iter().try_for_each(|axis| resolve_axis(axis, rank).map(|axis| reduced[axis] = true))?;
    Ok(reduced)
}

fn reduction_shape(node: &mut Inference) -> Result<()> {
    node.set(0, reduced_shape(node.shape(0), node.constant(1), node.attr("keep_dims")?)?)
}

/// `axes` is absent if it is not known.
pub fn reduced_shape(input: &PartialShape, axes: Option<&Tensor>, keeps_axes: bool) -> Result<PartialShape> {
    let (Some(sizes), Some(axes)) = (input.dims(), axes) else {
        return Ok(PartialShape::of_rank(input.rank().filter(|_| keeps_axes)));
    };
    let axes = sizes.iter().zip(reduced_axes(axes, sizes.len())?);
    let kept = axes.filter_map(|(&size, reduced)| if reduced { keeps_axes.then_some(Dim::ONE) } else { Some(size) });
    Ok(kept.collect())
}

/// `fold` leaves the reduced axes with size one.
fn reducer(setup: &Setup, fold: fn(&Tensor, &[bool]) -> Result<Tensor>) -> Result<Kernel> {
    let keeps_axes: bool = setup.attr("keep_dims")?;
    kernel(move |inputs| {
        let reduced = reduced_axes(&inputs[1], inputs[0].rank())?;
        require!(
            reduced.iter().filter(|&&axis| axis).count() == inputs[1].len(),
            "an axis is named twice in {:?}",
            inputs[1].to_integers()?
        )?;
        let folded = fold(&inputs[0], &reduced)?;
        let shape: Dims =
            folded.shape().iter().zip(reduced).filter(|axis| keeps_axes || !axis.1).map(|axis| *axis.0).collect();
        folded.reshaped(&shape)
    })
}

fn sum<T: Number>(input: &Tensor, reduced: &[bool]) -> Result<Tensor> {
    reduce(input, reduced, T::zero(), T::plus)
}

fn mean<T: Number + std::ops::Div<Output = T>>(input: &Tensor, reduced: &[bool]) -> Result<Tensor> {
    let mut sums = sum::<T>(input, reduced)?.into_unique()?;
    let count = T::of(input.len().checked_div(sums.len()).unwrap_or(0) as f64);
    sums.values_mut::<T>().iter_mut().for_each(|sum| *sum = *sum / count);
    Ok(sums)
}

/// Sums in 64 bits, and rounds towards zero. The mean of nothing is zero.
fn integer_mean(input: &Tensor, reduced: &[bool]) -> Result<Tensor> {
    if input.is_empty() {
        return sum_axes(input, reduced);
    }
    let means = match input.dtype() {
        DType::U64 => mean::<u64>(input, reduced)?,
        _ => mean::<i64>(&cast(input, DType::I64)?, reduced)?,
    };
    cast(&means, input.dtype())
}

fn norm<T: Number>(
    input: &Tensor,
    reduced: &[bool],
    square: impl Fn(T) -> T + Sync,
    root: impl Fn(T) -> T,
) -> Result<Tensor> {
    let squares = Tensor::build(input.shape(), |out| {
        pool::rows(out, 1, 1, |first, out| {
            out.iter_mut().zip(&input.values()[first..]).for_each(|(out, &x)| *out = square(x))
        });
        Ok(())
    })?;
    let sums = sum::<T>(&squares, reduced)?;
    Tensor::collect(sums.shape(), sums.values().iter().map(|&sum| root(sum)))
}

/// Sums over the axes for which `reduced` holds, which stay with size one.
pub fn sum_axes(input: &Tensor, reduced: &[bool]) -> Result<Tensor> {
    with_dtype!(input.dtype(), T in [numbers] => sum::<T>(input, reduced))
}

/// Makes a tensor with the shape of the node's output broadcast properly against its input.
fn with_axes_kept<'a>(node: &Backward<'a>, reduced: Expr<'a>) -> Result<Expr<'a>> {
    if node.attr("keep_dims")? || node.output(0).static_shape().rank() == Some(0) {
        return Ok(reduced);
    }
    let (input, axes) = (node.input(0), named_axes(node));
    Ok(match (node.input(1).static_integers().as_deref(), input.static_shape().rank()) {
        (Some(&[axis]), _) => reduced.expand_dims(axis),
        (Some(axes), Some(rank)) => (0..rank)
            .filter(|&axis| axes.iter().any(|named| named.rem_euclid(rank as i64) == axis as i64))
            .fold(reduced, Expr::expand_dims),
        _ => {
            let is_reduced = input.sketch.range(input.rank()).expand_dims(1).equal(axes).op("Any", 1);
            reduced.reshape(is_reduced.select(1, input.shape()))
        }
    })
}

/// The reduced axes, as a vector.
fn named_axes<'a>(node: &Backward<'a>) -> Expr<'a> {
    node.input(1).resolved_in(node.input(0)).flatten()
}

fn mean_gradient(node: &Backward) -> Result<()> {
    let input = node.input(0);
    let count = input.shape().gather(named_axes(node)).product().op("Maximum", 1);
    node.give(with_axes_kept(node, node.grad().op("Div", count.cast(input.dtype())))?.broadcast_to(input.shape()))
}

/// Zero where the norm is.
fn norm_gradient(node: &Backward) -> Result<()> {
    node.give(node.input(0).op("DivNoNan", with_axes_kept(node, node.output(0))?) * with_axes_kept(node, node.grad())?)
}

fn extreme_gradient(node: &Backward) -> Result<()> {
    let (grad, extremes) = (with_axes_kept(node, node.grad())?, with_axes_kept(node, node.output(0))?);
    node.give(shared_among_equals(grad, node.input(0), extremes, node.input(1)))
}

/// Divides the gradient of each value `chosen` along `axes` among the elements of `input` that equal it.
pub fn shared_among_equals<'a>(grad: Expr<'a>, input: Expr<'a>, chosen: Expr<'a>, axes: Expr<'a>) -> Expr<'a> {
    let is_chosen = input.equal(chosen).cast(input.dtype());
    is_chosen.op("Div", is_chosen.sum_keeping(axes)) * grad
}

/// A factor's slope is the product of those before it and those after it. Nothing is divided, so zeros are no trouble.
fn product_gradient(node: &Backward) -> Result<()> {
    let (input, reduced) = (node.input(0), named_axes(node));
    let (shape, kept) = (input.shape(), node.range(input.rank()).op("ListDiff", reduced));
    let order = node.concat([kept, reduced], 0);
    let rows =
        input.conj().transpose(order).reshape(node.stack([kept, reduced].map(|axes| shape.gather(axes).product())));
    let [before, after] =
        [false, true].map(|reverse| rows.op("Cumprod", 1).with("exclusive", true).with("reverse", reverse));
    let slopes = (before * after).reshape(shape.gather(order)).transpose(order.op("InvertPermutation", ()));
    node.give((with_axes_kept(node, node.grad())? * slopes).reshape(shape))
}
