//! Ops that pick slices by index.

use num_traits::AsPrimitive;

use crate::error::Result;
use crate::op::{Backward, Carries, Expr, Inference, Kernel, Op, Part, Setup, kernel};
use crate::ops::shapes::{concrete, resolve_axis};
use crate::pool;
use crate::tensor::{DType, Element, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Gather", gather_shape, gather_kernel).carrying(Carries::FirstInput).gradient(give_rows),
    Op::new("GatherV2", gather_shape, gather_kernel).carrying(Carries::FirstInput).gradient(gather_gradient),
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
        // A row far from the last one costs a trip to memory.
        pool::try_rows(output, width, width + 32, |first, mut output| {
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

fn gather_gradient(node: &Backward) -> Result<()> {
    let [params, indices, axis] = node.inputs();
    let first_from_end = params.static_shape().rank().map(|rank| -(rank as i64));
    if matches!(axis.static_integers().as_deref(), Some(&[axis]) if axis == 0 || Some(axis) == first_from_end) {
        return give_rows(node);
    }
    let batch_dims: i64 = node.attr("batch_dims")?;
    let batch = if batch_dims < 0 { indices.rank() + batch_dims } else { node.literal(batch_dims) };
    node.give(ungathered(node.grad(), [params, indices], axis.resolved_in(params), batch))
}

/// The sparse gradient of an op that picks one row of its first input for each element of its second.
pub fn give_rows(node: &Backward) -> Result<()> {
    let ([params, mut indices], mut values) = (node.inputs(), node.grad());
    let rank = params.static_shape().rank();
    if rank.is_none() || rank != node.output(0).static_shape().rank() {
        values = values.reshape(node.concat([node.stack(indices.size()), params.shape().starting_at(1)], 0));
    }
    if indices.static_shape().rank() != Some(1) {
        indices = indices.flatten();
    }
    node.give_part(0, Part::Rows { indices, values })
}

/// Adds each slice of `slices` into zeros like `params`, at the place that a gather takes it from. `axis` and the
/// number of batch axes must not be negative.
pub fn ungathered<'a>(slices: Expr<'a>, [params, indices]: [Expr<'a>; 2], axis: Expr<'a>, batch: Expr<'a>) -> Expr<'a> {
    let sketch = slices.sketch;
    let count = |tensor: Expr<'a>, start: Expr<'a>, end: Expr<'a>| {
        tensor.shape().op("StridedSlice", (sketch.stack(start), sketch.stack(end), [1])).product()
    };
    // The sizes are named as in `Sizes`.
    let (batches, between) = (count(params, sketch.literal(0), batch), count(params, batch, axis));
    let (choices, width) = (params.shape().gather(axis), count(params, axis + 1, params.rank()));
    let (tables, picks) = (batches * between, count(indices, batch, indices.rank()));
    let starts = (sketch.range(tables) * choices).reshape(sketch.stack((batches, between, 1)));
    let rows = starts + indices.converted(DType::I32).reshape(sketch.stack((batches, 1, picks)));
    let slices = slices.reshape(sketch.stack([batches, between, picks, width]));
    slices.op("UnsortedSegmentSum", (rows, tables * choices)).reshape(params.shape())
}
