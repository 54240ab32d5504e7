//! Variables behind resource handles.

use std::sync::Arc;

use crate::error::Result;
use crate::op::{Fact, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{scalar, unknown};
use crate::resource::{self, Variable};
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("VarHandleOp", handle_shape, handle).session_constant(|node| !is_anonymous(node)),
    Op::new("ReadVariableOp", |node| node.set(0, variable_shape(node, node.output_dtypes[0])?), read).only_reading(),
    Op::new("AssignVariableOp", assign_shape, assign),
    Op::new("VarIsInitializedOp", scalar, is_initialized).only_reading(),
    Op::new("DisableCopyOnRead", unknown, |_| kernel(|_| Ok(()))).only_reading(),
];

/// TensorFlow's name for a resource that is new each time its op runs.
fn is_anonymous(node: &NodeView) -> bool {
    node.attr("shared_name").ok() == Some("cd2c89b7-88b7-44c8-ad83-06c2a9158347")
}

fn handle_shape(node: &mut Inference) -> Result<()> {
    node.outputs[0].contents =
        Some([Fact::new(node.attr("dtype")?, node.attr::<&PartialShape>("shape")?.clone())].into());
    scalar(node)
}

fn handle(setup: &Setup) -> Result<Kernel> {
    if is_anonymous(setup) {
        let name = setup.name.to_owned();
        return kernel(move |_| resource::handle(Arc::new(Variable::new(name.clone()))));
    }
    let handle = resource::handle(setup.shared_resource(|name| Ok(Variable::new(name)))?)?;
    kernel(move |_| Ok(handle.clone()))
}

/// The declared shape of the variable behind the first input, which must hold `dtype`.
pub fn variable_shape(node: &NodeView, dtype: DType) -> Result<PartialShape> {
    let Some([declared, ..]) = node.inputs[0].contents.as_deref() else { return Ok(PartialShape::UNKNOWN) };
    require!(declared.dtype == dtype, "the variable holds {}, not {dtype}", declared.dtype)
        .map(|()| declared.shape.clone())
}

pub fn check_dtype(value: &Tensor, dtype: DType) -> Result<()> {
    require!(value.dtype() == dtype, "the variable holds {}, not {dtype}", value.dtype())
}

fn read(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| Variable::of(&inputs[0])?.read().and_then(|value| check_dtype(&value, dtype).map(|()| value)))
}

fn assign_shape(node: &mut Inference) -> Result<()> {
    variable_shape(node, node.dtype(1))?.merge(node.shape(1)).map(drop)
}

fn assign(setup: &Setup) -> Result<Kernel> {
    let validates_shape: bool = setup.attr("validate_shape")?;
    kernel(move |inputs| {
        let new = inputs.take(1).into_retained()?;
        Variable::of(&inputs[0])?.replace(|value| {
            if let Some(old) = value {
                check_dtype(old, new.dtype())?;
                require!(
                    !validates_shape || old.shape() == new.shape(),
                    "cannot assign {new:?} to a variable that holds {old:?}"
                )?;
            }
            *value = Some(new);
            Ok(())
        })
    })
}

fn is_initialized(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Tensor::scalar(Variable::of(&inputs[0]).is_ok_and(Variable::is_initialized)))
}
