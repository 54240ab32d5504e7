//! Ops that give each empty row of a sparse or ragged tensor one entry.

use super::coordinates::{Sparse, static_dense_shape, static_sizes};
use super::gradients;
use crate::compute::rows::{NOWHERE, copy_row, filled, position, positions, put, scratch, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::math::sum_axes;
use crate::ops::shapes::scalar_size;
use crate::tensor::{DType, Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SparseFillEmptyRows", sparse_shape, sparse_fill)
        .gradient(|node| gradients::fill_rows(node, "SparseFillEmptyRowsGrad")),
    Op::new("RaggedFillEmptyRows", ragged_shape, ragged_fill)
        .gradient(|node| gradients::fill_rows(node, "RaggedFillEmptyRowsGrad")),
    Op::new("SparseFillEmptyRowsGrad", gradient_shape, gradient)
        .widening_halves(true)
        .gradient(gradients::fill_rows_gradient),
    Op::new("RaggedFillEmptyRowsGrad", gradient_shape, gradient)
        .widening_halves(true)
        .gradient(gradients::fill_rows_gradient),
]);

fn set_filled(node: &mut Inference, indices: PartialShape, rows: Dim, count: Dim) -> Result<()> {
    node.shape(3).with_rank::<0>("the default value")?;
    [indices, [Dim::UNKNOWN].into(), [rows].into(), [count].into()]
        .into_iter()
        .enumerate()
        .try_for_each(|(output, shape)| node.set(output, shape))
}

fn sparse_shape(node: &mut Inference) -> Result<()> {
    let [count, rank] = static_sizes(node, [0, 1, 2])?;
    require!(rank.get() != Some(0), "a scalar has no rows to fill")?;
    set_filled(node, [Dim::UNKNOWN, rank].into(), static_dense_shape(node, 2)?.dim(0), count)
}

fn ragged_shape(node: &mut Inference) -> Result<()> {
    node.shape(2).with_rank::<0>("the number of rows")?;
    let [count] = node.shape(0).merge(node.shape(1))?.with_rank("the row ids and the values")?;
    set_filled(node, [Dim::UNKNOWN].into(), node.size_in(2, "the number of rows")?, count)
}

/// The indices, the values, which rows were empty, and where each entry went. `indices` is a matrix with columns.
fn fill(indices: &Tensor, values: &Tensor, rows: usize, default: &Tensor) -> Result<[Tensor; 4]> {
    default.dims::<0>("the default value")?;
    let rank = indices.shape()[1];
    let entries = indices.values::<i64>().chunks_exact(rank);
    let (mut next, mut total) = (scratch(rows, 0)?, 0);
    for index in entries.clone() {
        next[position(index[0], rows, "row")?] += 1;
    }
    let was_empty = Tensor::collect(&[rows], next.iter().map(|&count| count == 0))?;
    for next in &mut next {
        (*next, total) = (total, total + (*next).max(1));
    }
    let (mut new_indices, mut new_values) = (Tensor::zeros(DType::I64, &[total, rank])?, filled(&[total], default)?);
    let flat = new_indices.values_mut::<i64>();
    next.iter().zip(0..).for_each(|(start, row)| flat[start * rank] = row);
    let places = Tensor::build::<i64>(&[values.len()], |places| {
        for (index, place) in entries.zip(places) {
            let next = &mut next[index[0] as usize];
            copy_row(&mut flat[*next * rank..][..rank], index);
            (*place, *next) = (*next as i64, *next + 1);
        }
        Ok(())
    })?;
    put(&mut new_values, bytemuck::cast_slice(places.values::<i64>()), values);
    Ok([new_indices, new_values, was_empty, places])
}

fn sparse_fill(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let rows =
            Sparse::at(inputs, 0)?.shape.first().copied().ok_or_else(|| invalid!("a scalar has no rows to fill"))?;
        fill(&inputs[0], &inputs[1], rows, &inputs[3])
    })
}

fn ragged_fill(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let ([count], rows) = (inputs[0].dims("the row ids")?, scalar_size(&inputs[2], "the number of rows")?);
        require!(inputs[1].shape() == [count], "{count} row ids need as many values, not {:?}", inputs[1])?;
        let [ids, values, was_empty, places] = fill(&inputs[0].window(0, &[count, 1]), &inputs[1], rows, &inputs[3])?;
        Ok([ids.reshaped(values.shape())?, values, was_empty, places])
    })
}

fn gradient_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<1>("the gradient")?;
    node.set(0, node.shape(0).with_rank::<1>("the reverse index map")?)?;
    node.set(1, PartialShape::SCALAR)
}

fn gradient(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let ([count], [total]) = (inputs[0].dims("the reverse index map")?, inputs[1].dims("the gradient")?);
        let (places, mut defaults): (_, Vec<_>) = (positions(&inputs[0], total, "index")?, (0..total).collect());
        places.iter().for_each(|&place| defaults[place] = NOWHERE);
        Ok([
            take(&inputs[1], &places, &[count])?,
            sum_axes(&take(&inputs[1], &defaults, &[total])?, &[true])?.reshaped(&[])?,
        ])
    })
}
