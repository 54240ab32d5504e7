//! Variables behind resource handles: making, reading and destroying them.

use super::access::{as_missing, held_dtype, held_shape, read, same_variable};
use super::reference::variable;
use crate::error::Result;
use crate::op::{Backward, Fact, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::array::gather::{gather, gathered_shape, give_rows, ungathered};
use crate::ops::array::gather_nd::{gather_nd, gather_nd_gradient, gathered_nd_shape};
use crate::ops::shapes::{scalar, unknown};
use crate::resource::{self, Variable};
use crate::tensor::{PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("VarHandleOp", handle_shape, variable).session_constant(|node| !is_anonymous(node)),
    Op::new("ReadVariableOp", same_variable, read_whole).only_reading().gradient(|node| node.pass(0, 0)),
    Op::new("VarIsInitializedOp", scalar, is_initialized).only_reading(),
    Op::new("DisableCopyOnRead", unknown, |_| kernel(|_| Ok(()))).only_reading(),
    Op::new("VariableShape", sizes_shape, sizes).only_reading(),
    Op::new("ResourceGather", gather_shape, read_slices).only_reading().gradient(gather_gradient),
    Op::new("ResourceGatherNd", gather_nd_shape, read_nd_slices).only_reading().gradient(gather_nd_gradient),
    Op::new("DestroyResourceOp", unknown, destroy),
];

fn is_anonymous(node: &NodeView) -> bool {
    node.attr("shared_name").ok() == Some(resource::ANONYMOUS)
}

fn handle_shape(node: &mut Inference) -> Result<()> {
    node.outputs[0].contents =
        Some([Fact::new(node.attr("dtype")?, node.attr::<&PartialShape>("shape")?.clone())].into());
    scalar(node)
}

fn read_whole(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| read(&inputs[0], dtype))
}

pub fn is_initialized(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Tensor::scalar(Variable::of(&inputs[0]).is_ok_and(Variable::is_initialized)))
}

fn sizes_shape(node: &mut Inference) -> Result<()> {
    node.set(0, [held_shape(node, 0)?.rank()])
}

fn sizes(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        let value = Variable::of(&inputs[0])?.read().map_err(as_missing)?;
        Tensor::from_integers(dtype, &[value.rank()], value.shape().iter().map(|&size| size as i64))
    })
}

/// The number of batch axes, which is also the axis that is picked from.
fn batch_axes(node: &NodeView) -> Result<i64> {
    let count = node.attr("batch_dims")?;
    require!(count >= 0, "batch_dims must not be negative, but is {count}").map(|()| count)
}

fn gather_shape(node: &mut Inference) -> Result<()> {
    let axis = batch_axes(node)?;
    node.set(0, gathered_shape(&held_shape(node, 0)?, node.shape(1), axis, axis)?)
}

fn read_slices(setup: &Setup) -> Result<Kernel> {
    let (dtype, axis) = (held_dtype(setup)?, batch_axes(setup)?);
    kernel(move |inputs| gather(&read(&inputs[0], dtype).map_err(as_missing)?, &inputs[1], axis, axis))
}

fn gather_gradient(node: &Backward) -> Result<()> {
    match node.attr::<i64>("batch_dims")? {
        0 => give_rows(node),
        axis => node.give(ungathered(node.grad(), node.inputs(), node.literal(axis), node.literal(axis))),
    }
}

fn gather_nd_shape(node: &mut Inference) -> Result<()> {
    node.set(0, gathered_nd_shape(&held_shape(node, 0)?, node.shape(1))?)
}

fn read_nd_slices(setup: &Setup) -> Result<Kernel> {
    let dtype = held_dtype(setup)?;
    kernel(move |inputs| gather_nd(&read(&inputs[0], dtype).map_err(as_missing)?, &inputs[1]))
}

/// A variable loses its value. Any other resource lasts as long as its session.
fn destroy(setup: &Setup) -> Result<Kernel> {
    let ignores_missing: bool = setup.attr("ignore_lookup_error")?;
    kernel(move |inputs| {
        let Ok(variable) = Variable::of(&inputs[0]) else { return Ok(()) };
        let existed = variable.replace(|value| Ok(value.take()))?.is_some();
        if existed || ignores_missing { Ok(()) } else { Err(as_missing(variable.uninitialized())) }
    })
}
