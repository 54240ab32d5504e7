//! Where values enter a graph.

use super::identity::{pass_back, pass_on};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, TensorAttr, kernel};
use crate::ops::shapes::same_input;
use crate::tensor::PartialShape;

pub const OPS: &[Op] = &[
    Op::new("Const", const_shape, constant),
    Op::new("Placeholder", declared_shape, placeholder).varying(),
    Op::new("PlaceholderWithDefault", default_shape, pass_on).forwarding(same_input).varying().gradient(pass_back),
];

fn const_shape(node: &mut Inference) -> Result<()> {
    let (_, shape) = node.attr::<&TensorAttr>("value")?.dtype_and_shape()?;
    node.set(0, shape.as_slice())
}

fn constant(setup: &Setup) -> Result<Kernel> {
    let (value, declared) = (setup.attr::<&TensorAttr>("value")?.value()?.clone(), setup.output_dtypes[0]);
    require!(value.dtype() == declared, "its dtype is {declared}, but its value is {value:?}")?;
    kernel(move |_| Ok(value.clone()))
}

fn declared_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.attr::<&PartialShape>("shape")?)
}

fn default_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).merge(node.attr("shape")?)?;
    declared_shape(node)
}

/// Only a placeholder that is not fed needs a kernel.
fn placeholder(setup: &Setup) -> Result<Kernel> {
    let (name, dtype, shape) = (setup.name, setup.output_dtypes[0], setup.attr::<&PartialShape>("shape")?);
    Err(invalid!("You must feed a value for placeholder tensor '{name}' with dtype {dtype} and shape {shape}"))
}
