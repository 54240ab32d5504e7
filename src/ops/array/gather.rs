//! Ops that pick slices by index.

use num_traits::AsPrimitive;

use crate::error::Result;
use crate::op::{Carries, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{concrete, resolve_axis};
use crate::pool;
use crate::tensor::{Element, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Gather", gather_shape, gather_kernel).carrying(Carries::FirstInput),
    Op::new("GatherV2", gather_shape, gather_kernel).carrying(Carries::FirstInput),
];

/// The axis and the number of batch axes, counted from the start.
fn resolve(params_rank: usize, indices_rank: usize, axis: i64, batch_dims: i64) -> Result<[usize; 2]> {
    let axis = resolve_axis(axis, params_rank)?;
    let batch = usize::try_from(if batch_dims < 0 { batch_dims + indices_rank as i64 } else { batch_dims }).ok();
    let batch = batch.filter(|&batch| batch <= indices_rank.min(axis));
    Ok([
        axis,
        batch.ok_or_else(|| {
            invalid!("batch_dims {batch_dims} does not fit axis {axis} and indices of rank {indices_rank}")
        })?,
    ])
}

pub fn gathered_shape(
    params: &PartialShape,
    indices: &PartialShape,
    axis: i64,
    batch_dims: i64,
) -> Result<PartialShape> {
    let Some(sizes) = params.dims() else { return Ok(PartialShape::UNKNOWN) };
    resolve_axis(axis, sizes.len())?;
    indices.map(|picks| {
        let [axis, batch] = resolve(sizes.len(), picks.len(), axis, batch_dims)?;
        require!(
            sizes.iter().zip(&picks[..batch]).all(|(size, &pick)| size.agrees(pick)),
            "the batch axes of {params} and {indices} differ"
        )?;
        Ok([&sizes[..axis], &picks[batch..], &sizes[axis + 1..]].concat().as_slice().into())
    })
}

fn gather_shape(node: &mut Inference) -> Result<()> {
    let (params, indices, batch_dims) =
        (node.shape(0).with_rank_at_least(1, "params")?, node.shape(1), node.attr_or("batch_dims", 0)?);
    if node.inputs.len() == 2 {
        return node.set(0, gathered_shape(params, indices, 0, 0)?);
    }
    node.shape(2).with_rank::<0>("the axis")?;
    match (node.integer(2, "the axis")?, params.rank().zip(indices.rank())) {
        (Some(axis), _) => node.set(0, gathered_shape(params, indices, axis, batch_dims)?),
        (None, Some((params, indices))) => {
            let [_, batch] = resolve(params, indices, -1, batch_dims)?;
            node.set(0, PartialShape::of_rank(params - 1 + indices - batch))
        }
        (None, None) => Ok(()),
    }
}

fn gather_kernel(setup: &Setup) -> Result<Kernel> {
    let batch_dims = setup.attr_or("batch_dims", 0)?;
    kernel(move |inputs| {
        let axis = inputs.get(2).map_or(Ok(0), |axis| axis.dims::<0>("the axis").and(axis.to_integer("the axis")))?;
        gather(&inputs[0], &inputs[1], axis, batch_dims)
    })
}

pub fn gather(params: &Tensor, indices: &Tensor, axis: i64, batch_dims: i64) -> Result<Tensor> {
    let shape = concrete([params, indices], |[params, indices]| gathered_shape(params, indices, axis, batch_dims))?;
    let [axis, batch] = resolve(params.rank(), indices.rank(), axis, batch_dims)?;
    let mut output = Tensor::blank(params.dtype(), &shape)?;
    if output.is_empty() {
        return Ok(output);
    }
    let count = |sizes: &[usize]| sizes.iter().product::<usize>();
    let sizes = Sizes {
        between: count(&params.shape()[batch..axis]),
        choices: params.shape()[axis],
        picks: count(&indices.shape()[batch..]),
        width: count(&params.shape()[axis + 1..]),
    };
    with_dtype!(indices.dtype(), I in [i16, i32, i64] => {
        with_storage!(params.storage(), T => sizes.pick::<T, I>(params.values(), indices.values(), output.values_mut()))
    })?;
    Ok(output)
}

/// `params` is `[batch, between, choices, width]` and the indices `[batch, picks]`.
struct Sizes {
    between: usize,
    choices: usize,
    picks: usize,
    width: usize,
}

impl Sizes {
    fn pick<T: Element, I: AsPrimitive<i64> + Sync>(
        &self,
        params: &[T],
        indices: &[I],
        output: &mut [T],
    ) -> Result<()> {
        let Self { between, choices, picks, width } = *self;
        pool::try_rows(output, width, width + 4, |first, mut output| {
            let (mut table, mut start) = (first / picks, first % picks);
            while !output.is_empty() {
                let count = (picks - start).min(output.len() / width);
                let rows = output.split_off_mut(..count * width).unwrap_or_default();
                let (source, chosen) = (
                    &params[table * choices * width..][..choices * width],
                    &indices[table / between * picks + start..][..count],
                );
                let row = |index: &I| {
                    let index: i64 = index.as_();
                    let row = usize::try_from(index).ok().filter(|&row| row < choices);
                    row.ok_or_else(|| invalid!("index {index} is not in [0, {choices})"))
                };
                if width == 1 {
                    rows.iter_mut()
                        .zip(chosen)
                        .try_for_each(|(out, index)| row(index).map(|row| out.clone_from(&source[row])))?;
                } else {
                    for (out, index) in rows.chunks_exact_mut(width).zip(chosen) {
                        out.clone_from_slice(&source[row(index)? * width..][..width]);
                    }
                }
                (table, start) = (table + 1, 0);
            }
            Ok(())
        })
    }
}
