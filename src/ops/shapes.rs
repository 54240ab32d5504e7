//! Shape functions, and checks of axes and shapes, that many families share.

use crate::error::Result;
use crate::op::{Inference, NodeView};
use crate::tensor::{PartialShape, Tensor};

/// The outputs' shapes stay unknown, or there are no outputs.
pub fn unknown(_: &mut Inference) -> Result<()> {
    Ok(())
}

/// Every output is a scalar.
pub fn scalar(node: &mut Inference) -> Result<()> {
    node.set_all(PartialShape::SCALAR)
}

/// Every output has the first input's shape.
pub fn unchanged(node: &mut Inference) -> Result<()> {
    node.set_all(node.shape(0))
}

/// Each output has the shape, and the contents, of the input of the same number.
pub fn passed_on(node: &mut Inference) -> Result<()> {
    let inputs = node.inputs;
    for (output, input) in node.outputs.iter_mut().zip(inputs) {
        (output.shape, output.contents) = (input.shape.clone(), input.contents.clone());
    }
    Ok(())
}

/// For [`crate::op::Op::forwarding`]: each output is the input of the same number.
pub fn same_input(_: &NodeView, output: usize) -> Option<usize> {
    Some(output)
}

/// An axis of a tensor of `rank`, counted from the end if negative.
pub fn resolve_axis(axis: i64, rank: usize) -> Result<usize> {
    let resolved = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank);
    resolved.ok_or_else(|| invalid!("axis {axis} is out of range for a tensor of rank {rank}"))
}

/// Lets a kernel reuse a shape function: the sizes that `infer` gives for the tensors' real shapes.
pub fn concrete<const N: usize>(
    tensors: [&Tensor; N],
    infer: impl FnOnce([&PartialShape; N]) -> Result<PartialShape>,
) -> Result<crate::tensor::Dims> {
    let shape = infer(tensors.map(|tensor| PartialShape::from(tensor.shape())).each_ref())?;
    shape.to_dims().ok_or_else(|| invalid!("the result, of shape {shape}, is too large"))
}

/// The numbers of elements before, along and after an axis.
pub fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}
