//! Ops that fold axes away.

use num_traits::AsPrimitive;
use smallvec::SmallVec;

use super::cast::cast;
use crate::compute::number::{Number, Ordered};
use crate::compute::reduce::reduce;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::resolve_axis;
use crate::pool;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    reduction("Sum", |setup| with_dtype!(setup.dtype(0), T in [numbers] => reducer(setup, sum::<T>))),
    reduction("Mean", |setup| match setup.dtype(0) {
        dtype if dtype.is_integer() => reducer(setup, integer_mean),
        dtype => with_dtype!(dtype, T in [floats, complexes] => reducer(setup, mean::<T>)),
    }),
    reduction("EuclideanNorm", |setup| match setup.dtype(0) {
        dtype if dtype.is_complex() => with_dtype!(dtype, T in [complexes] => {
            reducer(setup, |x, axes| norm(x, axes, |z: T| z.norm_sqr().into(), |z| z.re.sqrt().into()))
        }),
        dtype => with_dtype!(dtype, T in [reals] => {
            reducer(setup, |x, axes| norm(x, axes, |x: T| x.times(x), |x| T::of(AsPrimitive::<f64>::as_(x).sqrt())))
        }),
    }),
    reduction(
        "Prod",
        |setup| with_dtype!(setup.dtype(0), T in [numbers] => reducer(setup, |x, axes| reduce(x, axes, T::of(1.0), T::times))),
    ),
    reduction(
        "Max",
        |setup| with_dtype!(setup.dtype(0), T in [reals] => reducer(setup, |x, axes| reduce(x, axes, T::LOWEST, T::greater))),
    ),
    reduction(
        "Min",
        |setup| with_dtype!(setup.dtype(0), T in [reals] => reducer(setup, |x, axes| reduce(x, axes, T::HIGHEST, T::lesser))),
    ),
    reduction("All", |setup| reducer(setup, |x, axes| reduce(x, axes, true, |a, b| a & b))),
    reduction("Any", |setup| reducer(setup, |x, axes| reduce(x, axes, false, |a, b| a | b))),
];

const fn reduction(name: &'static str, kernel: crate::op::KernelFn) -> Op {
    Op::new(name, reduction_shape, kernel).widening_halves(true)
}

/// For each axis, whether `axes` names it.
pub fn reduced_axes(axes: &Tensor, rank: usize) -> Result<SmallVec<[bool; 8]>> {
    let mut reduced = SmallVec::from_elem(false, rank);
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
