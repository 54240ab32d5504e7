//! Evenly spaced values.

use num_traits::AsPrimitive;

use super::cast::cast;
use crate::compute::number::{Ordered, Real};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::scalar_size;
use crate::pool;
use crate::tensor::{DType, Dim, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Range", range_shape, range).widening_halves(true).stopping_gradients(),
    Op::new("LinSpace", lin_space_shape, lin_space).widening_halves(true).stopping_gradients(),
];

/// A type that ranges are made of.
pub trait Step: Ordered {
    /// How many steps from `start` stay short of `limit`, which lies in the direction of `delta`.
    fn steps(start: Self, limit: Self, delta: Self) -> Option<usize>;
    fn from_index(index: usize) -> Self;

    /// `start`, `start + delta`, and so on, from the `first` of them.
    #[inline(always)]
    fn fill(out: &mut [Self], start: Self, delta: Self, first: usize) {
        for (index, out) in out.iter_mut().enumerate() {
            *out = start.plus(Self::from_index(first + index).times(delta));
        }
    }
}

macro_rules! steps {
    ($($type:ty),* => |$start:ident, $limit:ident, $delta:ident| $steps:expr) => {$(
        impl Step for $type {
            fn steps($start: Self, $limit: Self, $delta: Self) -> Option<usize> {
                $steps
            }

            #[inline(always)]
            fn from_index(index: usize) -> Self {
                (index as i64).as_()
            }
        }
    )*};
}

steps!(i32, i64 => |start, limit, delta| usize::try_from(limit.abs_diff(start).div_ceil(delta.unsigned_abs())).ok());
steps!(f32, f64 => |start, limit, delta| num_traits::cast(((limit - start) / delta).abs().ceil()));

/// The number of values from a start up to a limit, in steps of a delta.
#[inline]
pub fn range_length<T: Step>([start, limit, delta]: [T; 3]) -> Result<usize> {
    let is_backwards = if delta > T::zero() { start > limit } else { start < limit };
    require!(!delta.is_zero() && !is_backwards, "steps of {delta} do not lead from {start} to {limit}")?;
    let length = T::steps(start, limit, delta).filter(|&length| length <= isize::MAX as usize);
    length.ok_or_else(|| invalid!("there are too many steps of {delta} from {start} to {limit}"))
}

/// The start, the limit and the step.
fn bounds<T: Step>(inputs: [&Tensor; 3]) -> Result<[T; 3]> {
    let is_single = |input: &&Tensor| input.len() == 1 && input.rank() <= 1;
    require!(inputs.iter().all(is_single), "a range's start, limit and delta must be scalars, not {inputs:?}")?;
    Ok(inputs.map(|input| input.values()[0]))
}

fn range_shape(node: &mut Inference) -> Result<()> {
    (0..3).try_for_each(|input| node.shape(input).with_rank::<0>("each of start, limit and delta").map(drop))?;
    let dtype = if node.dtype(0).is_half() { DType::F32 } else { node.dtype(0) };
    let ([Some(start), Some(limit), Some(delta)], DType::F32 | DType::F64 | DType::I32 | DType::I64) =
        ([0, 1, 2].map(|input| node.constant(input)), dtype)
    else {
        return node.set(0, [Dim::UNKNOWN]);
    };
    let inputs = [&cast(start, dtype)?, &cast(limit, dtype)?, &cast(delta, dtype)?];
    node.set(0, [with_dtype!(dtype, T in [floats, i32, i64] => range_length(bounds::<T>(inputs)?))?])
}

fn range(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [floats, i32, i64] => kernel(|inputs| {
        let [start, limit, delta] = bounds::<T>([&inputs[0], &inputs[1], &inputs[2]])?;
        spaced(range_length([start, limit, delta])?, start, delta)
    }))
}

fn spaced<T: Step>(count: usize, start: T, delta: T) -> Result<Tensor> {
    Tensor::build(&[count], |out| {
        pool::rows(out, 1, 1, |first, out| vectorized!(_ => T::fill(out, start, delta, first)));
        Ok(())
    })
}

fn lin_space_shape(node: &mut Inference) -> Result<()> {
    (0..3).try_for_each(|input| node.shape(input).with_rank::<0>("each of start, stop and num").map(drop))?;
    let count = node.size_in(2, "num")?;
    require!(count.get() != Some(0), "num must be positive, but is 0")?;
    node.set(0, [count])
}

fn lin_space(setup: &Setup) -> Result<Kernel> {
    fn between<T: Step + Real>(start: T, stop: T, count: usize) -> Result<Tensor> {
        require!(count > 0, "num must be positive, but is 0")?;
        let mut points = spaced(count, start, (stop - start) / T::from_index(count - 1))?;
        let values = points.values_mut();
        (values[count - 1], values[0]) = (stop, start);
        Ok(points)
    }
    with_dtype!(setup.dtype(0), T in [floats] => kernel(|inputs| {
        between::<T>(*inputs[0].to_scalar("start")?, *inputs[1].to_scalar("stop")?, scalar_size(&inputs[2], "num")?)
    }))
}
