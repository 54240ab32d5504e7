//! Ops that run functions, and those that serve them.

use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{passed_on, scalar, unknown};
use crate::tensor::{Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::structural("PartitionedCall", unknown).entered_by_gradients(),
    Op::structural("StatefulPartitionedCall", unknown).entered_by_gradients(),
    Op::structural("If", |node| declared_shapes(node, unknown)).entered_by_gradients(),
    Op::structural("StatelessIf", |node| declared_shapes(node, unknown)).entered_by_gradients(),
    Op::structural("Case", |node| declared_shapes(node, unknown)).entered_by_gradients(),
    Op::structural("StatelessCase", |node| declared_shapes(node, unknown)).entered_by_gradients(),
    Op::structural("While", |node| declared_shapes(node, passed_on)).entered_by_gradients(),
    Op::structural("StatelessWhile", |node| declared_shapes(node, passed_on)).entered_by_gradients(),
    Op::new("ToBool", scalar, |_| kernel(|inputs| Tensor::scalar(inputs[0].is_true()?))),
    Op::new("FakeParam", |node| node.set(0, node.attr::<&PartialShape>("shape")?), fake_param).varying(),
    Op::new("DeviceIndex", scalar, device_index).session_constant(|_| true),
];

/// Stands for a value of the branch that is not taken. Its unknown sizes are zero.
fn fake_param(setup: &Setup) -> Result<Kernel> {
    let sizes = setup.attr::<&PartialShape>("shape")?.dims().unwrap_or_default();
    let (dtype, shape) = (setup.output_dtypes[0], sizes.iter().map(|size| size.get().unwrap_or(0)).collect::<Dims>());
    kernel(move |_| Tensor::zeros(dtype, &shape))
}

/// The position of the CPU among the listed devices, or their number. As a constant, it prunes GPU-only branches.
fn device_index(setup: &Setup) -> Result<Kernel> {
    let names: Vec<&str> = setup.attr("device_names")?;
    let index = names.iter().position(|&name| name == "CPU").unwrap_or(names.len()) as i32;
    kernel(move |_| Tensor::scalar(index))
}

/// The `output_shapes` attribute, if it is given.
fn declared_shapes(node: &mut Inference, otherwise: fn(&mut Inference) -> Result<()>) -> Result<()> {
    otherwise(node)?;
    let (shapes, count) = (node.attr::<Vec<&PartialShape>>("output_shapes")?, node.outputs.len());
    require!(
        shapes.is_empty() || shapes.len() == count,
        "output_shapes has {} shapes for {count} outputs",
        shapes.len()
    )?;
    shapes.into_iter().enumerate().try_for_each(|(output, shape)| node.set(output, shape))
}
