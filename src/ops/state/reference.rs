//! The variables of TensorFlow 1, which travel as references.

use std::sync::Arc;

use super::access::{held_dtype, read, same_variable};
use super::resource_variable::is_initialized;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::scalar;
use crate::resource::{self, Variable};
use crate::tensor::{PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Variable", declared_shape, variable).session_constant(|_| true),
    Op::new("VariableV2", declared_shape, variable).session_constant(|_| true),
    Op::new("IsVariableInitialized", scalar, is_initialized).only_reading(),
    Op::new("TemporaryVariable", declared_shape, temporary),
    Op::new("DestroyTemporaryVariable", same_variable, destroy_temporary),
];

fn declared_shape(node: &mut Inference) -> Result<()> {
    let shape: &PartialShape = node.attr("shape")?;
    // The first version could not tell a scalar from an unknown shape.
    if node.op == "Variable" && shape.rank() == Some(0) { Ok(()) } else { node.set(0, shape) }
}

pub fn variable(setup: &Setup) -> Result<Kernel> {
    setup.handle_kernel(|name| Ok(Variable::new(name)))
}

fn temporary(setup: &Setup) -> Result<Kernel> {
    let (name, dtype, shape) = (setup.name.to_owned(), held_dtype(setup)?, setup.attr::<&PartialShape>("shape")?);
    let shape = shape.to_dims().ok_or_else(|| invalid!("a temporary variable needs a full shape, not {shape}"))?;
    kernel(move |_| {
        let (variable, zeros) = (Variable::new(name.clone()), Tensor::zeros(dtype, &shape)?);
        variable.replace(|value| Ok(value.replace(zeros)))?;
        resource::handle(Arc::new(variable))
    })
}

/// The variable itself goes with its last handle, at the end of the run.
fn destroy_temporary(setup: &Setup) -> Result<Kernel> {
    let dtype = held_dtype(setup)?;
    kernel(move |inputs| read(&inputs[0], dtype))
}
