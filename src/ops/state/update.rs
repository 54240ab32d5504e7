//! Writes to a whole variable, or to a slice of one.

use super::access::{as_missing, check_dtype, held_dtype, held_shape, same_variable, updater, writer};
use crate::compute::copy::{Layout, broadcast_to, copy_region};
use crate::compute::grid::strides_of;
use crate::compute::number::Number;
use crate::compute::reduce::accumulate;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::array::strided_slice::Masks;
use crate::ops::shapes::scalar;
use crate::pool;
use crate::resource::Variable;
use crate::tensor::{DType, Element, Tensor};

/// The kernel of an op that combines a variable with a tensor, by a method of `Number` or an operator on halves.
macro_rules! in_place {
    ($method:ident, $operator:tt) => {
        |setup| match held_dtype(setup)? {
            dtype if dtype.is_half() => with_dtype!(dtype, T in [halves] => combining(setup, |a: T, b| a $operator b)),
            dtype => with_dtype!(dtype, T in [numbers] => combining(setup, T::$method)),
        }
    };
}

pub const OPS: &[Op] = &[
    Op::new("Assign", assign_shape, assign).stopping_gradients(),
    Op::new("AssignVariableOp", equal_shapes, assign),
    Op::new("AssignAdd", equal_shapes, ADD).stopping_gradients(),
    Op::new("AssignAddVariableOp", equal_shapes, ADD),
    Op::new("AssignSub", equal_shapes, SUBTRACT).stopping_gradients(),
    Op::new("AssignSubVariableOp", equal_shapes, SUBTRACT),
    Op::new("StridedSliceAssign", same_variable, assign_slice),
    Op::new("ResourceStridedSliceAssign", same_variable, assign_slice),
    Op::new("CountUpTo", scalar, count_up),
    Op::new("ResourceCountUpTo", scalar, count_up),
];

const ADD: crate::op::KernelFn = in_place!(plus, +);
const SUBTRACT: crate::op::KernelFn = in_place!(minus, -);

fn equal_shapes(node: &mut Inference) -> Result<()> {
    node.set_all(held_shape(node, 0)?.merge(node.shape(1))?)
}

fn assign_shape(node: &mut Inference) -> Result<()> {
    if node.attr("validate_shape")? { equal_shapes(node) } else { node.set(0, node.shape(1)) }
}

fn check_shape(variable: &Tensor, value: &Tensor) -> Result<()> {
    require!(variable.shape() == value.shape(), "cannot write {value:?} to a variable that holds {variable:?}")
}

fn assign(setup: &Setup) -> Result<Kernel> {
    let validates_shape: bool = setup.attr("validate_shape")?;
    writer(setup, move |inputs| {
        let new = inputs.take(1).into_retained()?;
        Variable::of(&inputs[0])?.replace(|value| {
            if let Some(old) = value {
                check_dtype(old, new.dtype())?;
                if validates_shape {
                    check_shape(old, &new)?;
                }
            }
            *value = Some(new);
            Ok(())
        })
    })
}

fn combining<T: Element + Copy>(
    setup: &Setup,
    combine: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<Kernel> {
    updater(setup, move |variable, inputs| {
        let operand = inputs[1].values::<T>();
        check_shape(variable, &inputs[1])?;
        pool::rows(variable.values_mut(), 1, 1, |first, values| {
            vectorized!(_ => accumulate(values, &operand[first..][..values.len()], combine));
        });
        Ok(())
    })
}

fn assign_slice(setup: &Setup) -> Result<Kernel> {
    let masks = Masks::of(setup)?;
    updater(setup, move |variable, inputs| {
        let region = masks.region(variable.shape(), [&inputs[1], &inputs[2], &inputs[3]])?;
        let value = &inputs[4];
        let ones =
            value.shape().iter().take(value.rank().saturating_sub(region.shape.len())).take_while(|&&size| size == 1);
        let value = broadcast_to(&value.clone().reshaped(&value.shape()[ones.count()..])?, &region.shape)?;
        let from = Layout { start: 0, strides: &strides_of(&region.counts) };
        copy_region(&region.counts, &value, from, variable, region.layout());
        Ok(())
    })
}

fn count_up(setup: &Setup) -> Result<Kernel> {
    let (dtype, limit): (DType, i64) = (held_dtype(setup)?, setup.attr("limit")?);
    let report = if setup.op == "CountUpTo" { std::convert::identity } else { as_missing };
    kernel(move |inputs| {
        let step = |value: &mut Tensor| {
            check_dtype(value, dtype)?;
            let count = value.dims::<0>("the counter").and(value.to_integer("the counter"))?;
            if count >= limit {
                return Err(error!(OutOfRange, "the counter has reached its limit of {limit}"));
            }
            Ok(std::mem::replace(value, Tensor::from_integers(dtype, &[], [count + 1])?))
        };
        Variable::of(&inputs[0])?.update(step).map_err(report)
    })
}
