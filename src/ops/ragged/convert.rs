//! Conversions of ragged tensors to sparse and dense ones.

use super::gradients;
use super::splits::{Ragged, Splits, uniform_levels};
use crate::compute::rows::{NOWHERE, filled, indices, put, scratch};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{concrete, row_shape, scalar_size, with_size};
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("RaggedTensorToSparse", to_sparse_shape, to_sparse).gradient(gradients::to_sparse),
    Op::new("RaggedTensorToTensor", to_tensor_shape, to_tensor).gradient(gradients::to_tensor),
]);

fn to_sparse_shape(node: &mut Inference) -> Result<()> {
    let depth = node.inputs.len() - 1;
    (0..depth).try_for_each(|input| node.shape(input).with_rank::<1>("the row splits").map(drop))?;
    let values = node.shape(depth).with_rank_at_least(1, "the values")?;
    let (count, rank) = (values.element_count(), Dim::from(values.rank()) + depth);
    node.set(0, [count, rank])?;
    node.set(1, [count])?;
    node.set(2, [rank])
}

fn to_sparse(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let depth = inputs.count() - 1;
        let ragged = Ragged::new(inputs.iter().take(depth), &inputs[depth])?;
        let is_whole = |(level, splits): (usize, &Splits)| splits.all_items() == (0..ragged.rows_at(level + 1));
        require!(ragged.levels.iter().enumerate().all(is_whole), "row splits must run from 0 to the number of items")?;
        let Ragged { levels, values } = &ragged;
        let widths = levels.iter().map(Splits::longest_row);
        let shape: Dims =
            [ragged.rows_at(0)].into_iter().chain(widths).chain(values.shape()[1..].iter().copied()).collect();
        let mut entries = Tensor::blank(DType::I64, &[values.len(), shape.len()])?;
        if !values.is_empty() {
            let mut inner = uniform_levels(values.shape())?;
            inner.splice(..0, levels.iter().cloned());
            write_indices(&inner, entries.values_mut());
        }
        let sizes = Tensor::collect(&[shape.len()], shape.iter().map(|&size| size as i64))?;
        Ok([entries, values.window(0, &[values.len()]), sizes])
    })
}

/// Writes the index of each item of the last level.
fn write_indices(levels: &[Splits], out: &mut [i64]) {
    // The row of each level that the current item lies in. They only ever move forwards.
    let mut rows = vec![0; levels.len()];
    for (mut item, index) in out.chunks_exact_mut(levels.len() + 1).enumerate() {
        for ((splits, row), at) in levels.iter().zip(&mut rows).zip(&mut index[1..]).rev() {
            while splits.items(*row..*row + 1).end <= item {
                *row += 1;
            }
            (*at, item) = ((item - splits.items(*row..*row + 1).start) as i64, *row);
        }
        index[0] = item as i64;
    }
}

/// How the inputs of `RaggedTensorToTensor` spell its rows.
struct Partitions {
    /// Whether the first of them is the number of rows.
    has_row_count: bool,
    /// For each level, whether it is the row of each item rather than row splits.
    is_row_ids: Vec<bool>,
}

/// The input that holds the first partition.
const FIRST_PARTITION: usize = 3;

impl Partitions {
    fn of(node: &NodeView) -> Result<Self> {
        let kinds: Vec<&str> = node.attr("row_partition_types")?;
        let count = node.inputs.len() - FIRST_PARTITION;
        require!(kinds.len() == count, "{count} row partitions need as many types, not {kinds:?}")?;
        let has_row_count = kinds[0] == "FIRST_DIM_SIZE";
        let levels = &kinds[usize::from(has_row_count)..];
        let is_valid = levels.iter().all(|kind| matches!(*kind, "ROW_SPLITS" | "VALUE_ROWIDS"))
            && !levels.is_empty()
            && kinds[0] != "VALUE_ROWIDS";
        require!(is_valid, "row partitions of types {kinds:?} do not make a ragged tensor")?;
        Ok(Self { has_row_count, is_row_ids: levels.iter().map(|&kind| kind == "VALUE_ROWIDS").collect() })
    }

    /// The dense shape, in which the sizes that the rows must decide are unknown.
    fn dense_shape(
        &self,
        wanted: &PartialShape,
        values: &PartialShape,
        default: &PartialShape,
    ) -> Result<PartialShape> {
        let row = row_shape(values, "the values")?;
        let stretched = default.broadcast(&row).ok().filter(|stretched| stretched.agrees(&row));
        require!(stretched.is_some(), "a default of shape {default} does not fit rows of shape {row}")?;
        wanted.merge(&PartialShape::of_rank(self.is_row_ids.len() + 1).concat(&row))
    }

    /// The number of outermost rows, and the splits of each level.
    fn levels(&self, inputs: &Inputs) -> Result<(usize, Vec<Splits>)> {
        let first = &inputs[FIRST_PARTITION];
        let count =
            if self.has_row_count { scalar_size(first, "the number of rows")? } else { first.len().saturating_sub(1) };
        let (mut levels, mut rows) = (Vec::new(), count);
        for (partition, &is_row_ids) in
            inputs.iter().skip(FIRST_PARTITION + usize::from(self.has_row_count)).zip(&self.is_row_ids)
        {
            let splits = if is_row_ids { splits_of_row_ids(partition, rows)? } else { Splits::new(partition)? };
            require!(
                splits.rows() <= rows && splits.all_items().start == 0,
                "{partition:?} does not split {rows} rows from their start"
            )?;
            rows = splits.all_items().end;
            levels.push(splits);
        }
        Ok((count, levels))
    }
}

/// Rows past the last id are left out.
fn splits_of_row_ids(ids: &Tensor, rows: usize) -> Result<Splits> {
    ids.dims::<1>("the row ids")?;
    let (ids, mut splits) = (indices(ids)?, Splits::default());
    let is_valid = ids.is_sorted() && ids.iter().all(|&id| (id as u64) < rows as u64);
    require!(is_valid, "row ids must ascend, and lie in [0, {rows})")?;
    let mut lengths = scratch(ids.last().map_or(0, |&last| last as usize + 1), 0)?;
    ids.iter().for_each(|&id| lengths[id as usize] += 1);
    lengths.into_iter().for_each(|length| splits.push(length));
    Ok(splits)
}

fn to_tensor_shape(node: &mut Inference) -> Result<()> {
    node.set(0, Partitions::of(node)?.dense_shape(&node.shape_in(0, "the shape")?, node.shape(1), node.shape(2))?)
}

fn to_tensor(setup: &Setup) -> Result<Kernel> {
    let partitions = Partitions::of(setup)?;
    kernel(move |inputs| {
        let (values, default, (count, levels)) = (&inputs[1], &inputs[2], partitions.levels(inputs)?);
        let wanted = match (inputs[0].rank(), inputs[0].to_integers()?) {
            (0, sizes) if sizes[0] == -1 => PartialShape::UNKNOWN,
            (1, sizes) => PartialShape::from_sizes(&sizes)?,
            _ => return Err(invalid!("the shape must be a vector or -1, not {:?}", inputs[0])),
        };
        let shape = concrete([values, default], |[values, default]| {
            let widths = levels.iter().map(Splits::longest_row);
            let mut natural = [count].into_iter().chain(widths);
            partitions
                .dense_shape(&wanted, values, default)?
                .map(|sizes| Ok(sizes.iter().map(|size| size.get().or(natural.next())).collect()))
        })?;
        let mut output = filled(&shape, default)?;
        if !output.is_empty() {
            let places = dense_rows(&levels, &shape, values.shape()[0])?;
            put(&mut output, &places, &values.window(0, &with_size(values.shape(), 0, places.len())));
        }
        Ok(output)
    })
}

/// The row of a dense tensor of `shape` that each of at most `count` values goes to. What does not fit goes nowhere.
fn dense_rows(levels: &[Splits], shape: &[usize], count: usize) -> Result<Vec<usize>> {
    let mut places: Vec<_> = (0..levels[0].rows()).map(|row| if row < shape[0] { row } else { NOWHERE }).collect();
    let held = levels[levels.len() - 1].all_items().end;
    require!(held <= count, "the row partitions hold {held} values, but there are only {count}")?;
    for (level, (splits, &width)) in levels.iter().zip(&shape[1..]).enumerate() {
        // The next level may leave out empty rows at its end.
        let mut inner = vec![NOWHERE; levels.get(level + 1).map_or(held, Splits::rows)];
        for (items, place) in splits.iter().zip(places).filter(|row| row.1 != NOWHERE) {
            let slots = inner.iter_mut().skip(items.start).take(items.len());
            slots.zip(place * width..(place + 1) * width).for_each(|(slot, place)| *slot = place);
        }
        places = inner;
    }

    Ok(places)
}
