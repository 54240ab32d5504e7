//! Ops that join tensors along an axis.

use std::ops::Range;

use crate::compute::copy::join;
use crate::error::Result;
use crate::op::{Backward, Carries, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{concrete, resolve_axis, row_shape, rows_of, scalar_integer};
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Pack", pack_shape, pack).carrying(Carries::AllInputs).gradient(pack_gradient),
    Op::new("Concat", concat_shape, concat).carrying(Carries::AllInputs).gradient(concat_gradient),
    Op::new("ConcatV2", concat_shape, concat).carrying(Carries::AllInputs).gradient(concat_gradient),
    Op::new("ParallelConcat", parallel_concat_shape, parallel_concat),
    Op::new("ConcatOffset", concat_offset_shape, concat_offset),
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
        let (first, mut shape) = (&inputs[0], Dims::from(inputs[0].shape()));
        inputs
            .iter()
            .try_for_each(|item| require!(item.shape() == first.shape(), "cannot stack {first:?} with {item:?}"))?;
        let axis = resolve_axis(axis, shape.len() + 1)?;
        shape.insert(axis, inputs.count());
        Ok(join(inputs.iter(), shape[..axis].iter().product(), Tensor::blank(first.dtype(), &shape)?))
    })
}

fn pack_gradient(node: &Backward) -> Result<()> {
    let count = node.forward.inputs.len();
    node.give_outputs(0, node.sibling("Unpack", node.grad()).with("num", count as i64), count)
}

/// The input that is the axis, and those that are joined.
fn concat_inputs(op: &str, count: usize) -> (usize, Range<usize>) {
    if op == "Concat" { (0, 1..count) } else { (count - 1, 0..count - 1) }
}

fn concat_shape(node: &mut Inference) -> Result<()> {
    let (axis, parts) = concat_inputs(node.op, node.inputs.len());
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
    let (axis, parts) = concat_inputs(setup.op, setup.inputs.len());
    kernel(move |inputs| {
        let (first, all) = (&inputs[parts.start], || parts.clone().map(|index| &inputs[index]));
        // Old graphs join scalars as if they were vectors.
        let mut shape = Dims::from(if first.rank() == 0 { &[1] } else { first.shape() });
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

fn concat_gradient(node: &Backward) -> Result<()> {
    let (axis, parts) = concat_inputs(node.forward.op, node.forward.inputs.len());
    let (axis, count) = (node.input(axis), parts.len());
    let sizes = parts.clone().map(|part| match axis.static_integers().as_deref() {
        Some(&[axis]) => node.input(part).dim(axis),
        _ => node.input(part).shape().gather(axis.resolved_in(node.output(0))),
    });
    let split = node.grad().op("SplitV", (node.stack(Vec::from_iter(sizes)), axis.converted(DType::I32)));
    node.give_outputs(parts.start, split.with("num_split", count as i64), count)
}

/// The declared shape, of which each part must be one row.
fn declared_rows(declared: &PartialShape, mut parts: impl Iterator<Item = PartialShape>) -> Result<PartialShape> {
    require!(declared.to_dims().is_some(), "the shape attribute must be fully known, but is {declared}")?;
    let row = rows_of(1, &row_shape(declared, "the shape attribute")?);
    parts.try_for_each(|part| require!(part == row, "each part must have shape {row}, not {part}"))?;
    Ok(declared.clone())
}

fn parallel_concat_shape(node: &mut Inference) -> Result<()> {
    node.set(0, declared_rows(node.attr("shape")?, node.inputs.iter().map(|part| part.shape.clone()))?)
}

fn parallel_concat(setup: &Setup) -> Result<Kernel> {
    let declared = setup.attr::<&PartialShape>("shape")?.clone();
    kernel(move |inputs| {
        let shape = concrete([], |[]| declared_rows(&declared, inputs.iter().map(|part| part.shape().into())))?;
        require!(inputs.count() <= shape[0], "{} rows do not fit in shape {shape:?}", inputs.count())?;
        Ok(join(inputs.iter(), 1, Tensor::zeros(inputs[0].dtype(), &shape)?))
    })
}

fn concat_offset(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (first, mut start) = (inputs[1].to_integers()?, 0i64);
        let axis = resolve_axis(scalar_integer(&inputs[0], "the axis")?, first.len())?;
        let offset = |shape: &Tensor| {
            let sizes = shape.to_integers()?;
            let fits =
                shape.shape() == [first.len()] && (0..first.len()).all(|at| at == axis || sizes[at] == first[at]);
            require!(fits, "cannot join shapes {first:?} and {sizes:?} along axis {axis}")?;
            let own = start;
            start = start.saturating_add(sizes[axis]);
            Tensor::from_integers(shape.dtype(), shape.shape(), (0..).map(|at| if at == axis { own } else { 0 }))
        };
        inputs.iter().skip(1).map(offset).collect::<Result<Vec<_>>>()
    })
}

fn concat_offset_shape(node: &mut Inference) -> Result<()> {
    (1..node.inputs.len()).try_for_each(|input| node.set(input - 1, node.shape(input)))
}
