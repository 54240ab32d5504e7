//! Ops that join tensors along an axis.

use std::ops::Range;

use crate::compute::copy::join;
use crate::error::Result;
use crate::op::{Carries, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::resolve_axis;
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Pack", pack_shape, pack).carrying(Carries::AllInputs),
    Op::new("Concat", concat_shape, concat).carrying(Carries::AllInputs),
    Op::new("ConcatV2", concat_shape, concat).carrying(Carries::AllInputs),
];

fn pack_shape(node: &mut Inference) -> Result<()> {
    let item = node.inputs.iter().try_fold(PartialShape::UNKNOWN, |shape, input| shape.merge(&input.shape))?;
    let packed = item.map(|sizes| {
        let (before, after) = sizes.split_at(resolve_axis(node.attr("axis")?, sizes.len() + 1)?);
        Ok(before.iter().copied().chain([node.inputs.len().into()]).chain(after.iter().copied()).collect())
    })?;
    node.set(0, packed)
}

fn pack(setup: &Setup) -> Result<Kernel> {
    let axis = setup.attr("axis")?;
    kernel(move |inputs| {
        let (first, mut shape) = (&inputs[0], Dims::from_slice(inputs[0].shape()));
        inputs
            .iter()
            .try_for_each(|item| require!(item.shape() == first.shape(), "cannot stack {first:?} with {item:?}"))?;
        let axis = resolve_axis(axis, shape.len() + 1)?;
        shape.insert(axis, inputs.count());
        Ok(join(inputs.iter(), shape[..axis].iter().product(), Tensor::blank(first.dtype(), &shape)?))
    })
}

/// The input that is the axis, and those that are joined.
fn concat_inputs(node: &NodeView) -> (usize, Range<usize>) {
    let count = node.inputs.len();
    if node.op == "Concat" { (0, 1..count) } else { (count - 1, 0..count - 1) }
}

fn concat_shape(node: &mut Inference) -> Result<()> {
    let (axis, parts) = concat_inputs(node);
    node.shape(axis).with_rank::<0>("the axis")?;
    let shapes = || node.inputs[parts.clone()].iter().map(|part| &part.shape);
    let Some(rank) = shapes().find_map(PartialShape::rank) else { return Ok(()) };
    require!(rank > 0, "scalars cannot be concatenated; stack them instead")?;
    let Some(axis) = node.integer(axis, "the axis")? else {
        shapes().try_fold(PartialShape::of_rank(rank), |any, shape| shape.merge(&any).map(|_| any))?;
        return node.set(0, PartialShape::of_rank(rank));
    };
    let (axis, mut sizes) = (resolve_axis(axis, rank)?, vec![Dim::UNKNOWN; rank]);
    sizes[axis] = 0.into();
    for shape in shapes() {
        require!(shape.rank().is_none_or(|own| own == rank), "a part has shape {shape}, but another has rank {rank}")?;
        for (index, size) in sizes.iter_mut().enumerate() {
            let own = shape.dim(index as isize);
            *size = if index == axis { *size + own } else { size.merge(own, "the parts' sizes off the joined axis")? };
        }
    }
    node.set(0, sizes.as_slice())
}

fn concat(setup: &Setup) -> Result<Kernel> {
    let (axis, parts) = concat_inputs(setup);
    kernel(move |inputs| {
        let (first, all) = (&inputs[parts.start], || parts.clone().map(|index| &inputs[index]));
        // Old graphs join scalars as if they were vectors.
        let mut shape = Dims::from_slice(if first.rank() == 0 { &[1] } else { first.shape() });
        let axis = resolve_axis(inputs[axis].to_integer("the axis")?, shape.len())?;
        shape[axis] = 0;
        for part in all() {
            let fits = part.rank() == first.rank()
                && (0..part.rank()).all(|index| index == axis || part.shape()[index] == shape[index]);
            require!(fits, "cannot join {first:?} with {part:?} along axis {axis}")?;
            shape[axis] = shape[axis].saturating_add(part.shape().get(axis).copied().unwrap_or(1));
        }
        Ok(join(all(), shape[..axis].iter().product(), Tensor::blank(first.dtype(), &shape)?))
    })
}
