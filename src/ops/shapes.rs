//! Shape functions, and checks of axes and shapes, common to many families.

use smallvec::SmallVec;

use crate::error::Result;
use crate::op::{Inference, NodeView};
use crate::tensor::{Dim, PartialShape, Tensor};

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

/// The sizes of all axes but one.
pub fn without_axis<T: Copy>(sizes: &[T], axis: usize) -> SmallVec<T, 5> {
    sizes[..axis].iter().chain(&sizes[axis + 1..]).copied().collect()
}

/// The sizes, with that of one axis changed.
pub fn with_size<T: Copy>(sizes: &[T], axis: usize, size: T) -> SmallVec<T, 5> {
    let mut sizes = SmallVec::from(sizes);
    sizes[axis] = size;
    sizes
}

/// The shape of one row: all axes but the first, which must exist.
pub fn row_shape(shape: &PartialShape, what: &str) -> Result<PartialShape> {
    shape.with_rank_at_least(1, what)?.map(|sizes| Ok(sizes[1..].into()))
}

/// The shape of `count` rows of shape `row`.
pub fn rows_of(count: impl Into<Dim>, row: &PartialShape) -> PartialShape {
    PartialShape::from([count.into()]).concat(row)
}

/// What follows `prefix` in a shape that must start with it.
pub fn after_prefix(shape: &PartialShape, prefix: &PartialShape) -> Result<PartialShape> {
    let (Some(sizes), Some(rank)) = (shape.dims(), prefix.rank()) else { return Ok(PartialShape::UNKNOWN) };
    let parts = sizes.split_at_checked(rank).filter(|parts| prefix.agrees(&parts.0.into()));
    parts.map(|parts| parts.1.into()).ok_or_else(|| invalid!("shape {shape} must start with {prefix}"))
}

/// The value of an integer tensor that must be a scalar.
pub fn scalar_integer(tensor: &Tensor, what: &str) -> Result<i64> {
    tensor.dims::<0>(what)?;
    tensor.to_integer(what)
}

/// The value of an integer scalar that must not be negative.
pub fn scalar_size(tensor: &Tensor, what: &str) -> Result<usize> {
    let size = scalar_integer(tensor, what)?;
    usize::try_from(size).map_err(|_| invalid!("{what} must not be negative, but is {size}"))
}
