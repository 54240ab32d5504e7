//! Ops that deal rows out to several tensors, or put rows in their places.

use crate::compute::rows::{Fold, Routes, indices, positions, put, take};
use crate::error::Result;
use crate::op::{Backward, Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{after_prefix, concrete, row_shape, rows_of, unchanged};
use crate::tensor::{Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("DynamicPartition", partition_shape, partition).gradient(partition_gradient),
    Op::new("DynamicStitch", stitch_shape, stitch).gradient(stitch_gradient),
    Op::new("ParallelDynamicStitch", stitch_shape, stitch).gradient(stitch_gradient),
    Op::new("InplaceUpdate", unchanged, inplace_update),
    Op::new("InplaceAdd", unchanged, inplace_add).widening_halves(true),
]);

fn partition_shape(node: &mut Inference) -> Result<()> {
    node.set_all(rows_of(Dim::UNKNOWN, &after_prefix(node.shape(0), node.shape(1))?))
}

fn partition(setup: &Setup) -> Result<Kernel> {
    let count = setup.output_dtypes.len();
    kernel(move |inputs| {
        let mut shape =
            concrete([&inputs[0], &inputs[1]], |[data, parts]| Ok(rows_of(0, &after_prefix(data, parts)?)))?;
        let mut members = vec![Vec::new(); count];
        positions(&inputs[1], count, "partition")?
            .into_iter()
            .enumerate()
            .for_each(|(row, part)| members[part].push(row));
        let part = |rows: Vec<usize>| {
            shape[0] = rows.len();
            take(&inputs[0], &rows, &shape)
        };
        members.into_iter().map(part).collect::<Result<Vec<_>>>()
    })
}

/// Deals out the rows' numbers in the same way, to learn where each row came from.
fn partition_gradient(node: &Backward) -> Result<()> {
    let [data, parts] = node.inputs();
    let origins = node.sibling("DynamicPartition", [node.range(parts.size()).reshape(parts.shape()), parts]);
    let origins = Vec::from_iter((0..node.forward.outputs.len()).map(|part| origins.output(part)));
    node.give(node.op("DynamicStitch", (origins, node.all_grads())).reshape(data.shape()))
}

/// The shape of a row, given the shapes of all the indices and then of all the data.
fn stitched_row(shapes: &[PartialShape]) -> Result<PartialShape> {
    let (places, data) = shapes.split_at(shapes.len() / 2);
    data.iter()
        .zip(places)
        .try_fold(PartialShape::UNKNOWN, |row, (data, places)| row.merge(&after_prefix(data, places)?))
}

fn rows_needed(places: &Tensor) -> usize {
    places.values::<i32>().iter().fold(-1, |last, &place| last.max(place)).wrapping_add(1) as u32 as usize
}

fn stitch_shape(node: &mut Inference) -> Result<()> {
    let row = stitched_row(&node.inputs.iter().map(|input| input.shape.clone()).collect::<Vec<_>>())?;
    let count =
        (0..node.inputs.len() / 2).try_fold(0, |count, input| Some(rows_needed(node.constant(input)?).max(count)));
    node.set(0, rows_of(count, &row))
}

fn stitch(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (parts, row) =
            (inputs.count() / 2, stitched_row(&inputs.iter().map(|input| input.shape().into()).collect::<Vec<_>>())?);
        let count = inputs.iter().take(parts).map(rows_needed).max().unwrap_or(0);
        let mut output = Tensor::zeros(inputs[parts].dtype(), &concrete([], |[]| Ok(rows_of(count, &row)))?)?;
        for part in 0..parts {
            put(&mut output, &positions(&inputs[part], count, "index")?, &inputs[parts + part]);
        }
        Ok(output)
    })
}

/// A row that a later one replaced gets zeros. Stitching the rows' numbers shows which those are.
fn stitch_gradient(node: &Backward) -> Result<()> {
    let (grad, mut places) = (node.grad(), node.all_inputs());
    let data = places.split_off(places.len() / 2);
    let mut next = node.literal(0);
    let numbers = Vec::from_iter(places.iter().map(|places| {
        let first = next;
        next = next + places.size();
        first.op("Range", (next, 1)).reshape(places.shape())
    }));
    let survivors = node.op("DynamicStitch", (places.clone(), numbers.clone()));
    let gradients = places.iter().zip(numbers).zip(&data).map(|((&places, numbers), data)| {
        let survives = survivors.gather(places).equal(numbers);
        survives.extended_to(data.rank()).select(grad.gather(places), 0)
    });
    node.give_from(data.len(), Vec::from_iter(gradients))
}

/// The rows that an in-place op changes. Their numbers wrap around.
fn changed_rows(inputs: &Inputs) -> Result<Vec<usize>> {
    let [count] = inputs[1].dims("the row numbers")?;
    concrete([&inputs[0], &inputs[2]], |[whole, rows]| rows_of(count, &row_shape(whole, "the input")?).merge(rows))?;
    let size = inputs[0].shape()[0] as i64;
    Ok(indices(&inputs[1])?.iter().filter_map(|row| row.checked_rem_euclid(size)).map(|row| row as usize).collect())
}

fn inplace_update(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (rows, mut output) = (changed_rows(inputs)?, inputs.take(0).into_unique()?);
        if !output.is_empty() {
            put(&mut output, &rows, &inputs[2]);
        }
        Ok(output)
    })
}

fn inplace_add(setup: &Setup) -> Result<Kernel> {
    let add_rows = Fold::Sum.folder(setup.dtype(0))?;
    kernel(move |inputs| {
        let (rows, mut output) = (changed_rows(inputs)?, inputs.take(0).into_unique()?);
        let width = output.shape()[1..].iter().product();
        add_rows(&mut output, Routes::to(&rows, width), &inputs[2]);
        Ok(output)
    })
}
