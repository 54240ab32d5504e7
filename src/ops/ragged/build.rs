//! Ops that make ragged tensors out of ranges, and out of the rows of others.

use super::gradients;
use super::splits::{Ragged, Splits, uniform_levels};
use crate::compute::rows::{positions, scratch, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::math::{Step, range_length};
use crate::ops::shapes::{concrete, row_shape, rows_of, with_size};
use crate::tensor::{Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new(
        "RaggedRange",
        range_shape,
        |setup| with_dtype!(setup.dtype(0), T in [floats, i32, i64] => range::<T>(setup)),
    )
    .widening_halves(true)
    .stopping_gradients(),
    Op::new("RaggedGather", gather_shape, gather).gradient(gradients::gather),
]);

/// The shape of the splits. The bounds are vectors of one length, or scalars that serve every row.
fn range_splits_shape(bounds: [&PartialShape; 3]) -> Result<PartialShape> {
    let mut rows = if bounds.iter().all(|bound| bound.rank() == Some(0)) { Dim::ONE } else { Dim::UNKNOWN };
    for bound in bounds {
        rows =
            rows.merge(bound.with_rank_at_most(1, "each of starts, limits and deltas")?.dim(0), "the bounds' lengths")?;
    }
    Ok([rows + 1].into())
}

fn range_shape(node: &mut Inference) -> Result<()> {
    node.set(0, range_splits_shape([0, 1, 2].map(|input| node.shape(input)))?)?;
    node.set(1, [Dim::UNKNOWN])
}

fn range<T: Step>(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        let tensors = [&inputs[0], &inputs[1], &inputs[2]];
        let columns = tensors.map(|bound| (bound.values::<T>(), bound.rank()));
        let bounds = |row: usize| columns.map(|(values, stride)| values[row * stride]);
        let mut splits = Splits::default();
        for row in 0..concrete(tensors, range_splits_shape)?[0] - 1 {
            let [start, limit, delta] = bounds(row);
            let leads_away = (delta > T::zero() && limit < start) || (delta < T::zero() && limit > start);
            splits.push(if leads_away { 0 } else { range_length([start, limit, delta])? });
        }
        let split_tensor = splits.to_tensor(dtype)?;
        let values = Tensor::build(&[splits.all_items().end], |out| {
            for (row, items) in splits.iter().enumerate() {
                let [start, _, delta] = bounds(row);
                T::fill(&mut out[items], start, delta, 0);
            }
            Ok(())
        })?;
        Ok([split_tensor, values])
    })
}

fn gather_shape(node: &mut Inference) -> Result<()> {
    let (depth, new_depth) = (node.inputs.len() - 2, node.outputs.len() - 1);
    (0..depth).try_for_each(|input| node.shape(input).with_rank::<1>("the row splits").map(drop))?;
    let rank = node.shape(depth + 1).rank();
    require!(
        rank.is_none_or(|rank| depth + rank == new_depth + 1),
        "indices of shape {} do not give ragged rank {new_depth}",
        node.shape(depth + 1)
    )?;
    node.set_all([Dim::UNKNOWN])?;
    node.set(new_depth, rows_of(Dim::UNKNOWN, &row_shape(node.shape(depth), "the values")?))
}

fn gather(setup: &Setup) -> Result<Kernel> {
    let (depth, new_depth, dtype) = (setup.inputs.len() - 2, setup.output_dtypes.len() - 1, setup.dtype(0));
    kernel(move |inputs| {
        let (params, picks) = (Ragged::new(inputs.iter().take(depth), &inputs[depth])?, &inputs[depth + 1]);
        require!(depth + picks.rank() == new_depth + 1, "indices {picks:?} do not give ragged rank {new_depth}")?;
        let mut inner = vec![Splits::default(); depth];
        let runs: Vec<_> = positions(picks, params.rows_at(0), "index")?
            .into_iter()
            .map(|row| params.copy_rows(0, row..row + 1, &mut inner))
            .collect();
        let mut rows = scratch(inner[depth - 1].all_items().end, 0)?;
        rows.iter_mut().zip(runs.into_iter().flatten()).for_each(|(slot, row)| *slot = row);
        let values = take(&params.values, &rows, &with_size(params.values.shape(), 0, rows.len()))?;
        // A scalar index takes one row, without the level that would hold it.
        let levels =
            uniform_levels(picks.shape())?.into_iter().chain(inner).skip(usize::from(picks.rank() == 0)).collect();
        Ragged { levels, values }.into_outputs(dtype)
    })
}
