//! `GatherNd`: slices picked by several indices each.

use super::gather::give_rows;
use crate::compute::grid::strides_of;
use crate::compute::rows::{Strays, indices, offsets, take};
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::concrete;
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[Op::new("GatherNd", gather_nd_shape, gather_nd_kernel).gradient(gather_nd_gradient)];

pub fn gathered_nd_shape(params: &PartialShape, indices: &PartialShape) -> Result<PartialShape> {
    indices.with_rank_at_least(1, "the indices")?;
    let (Some(sizes), Some([outer @ .., depth])) = (params.dims(), indices.dims()) else {
        return Ok(PartialShape::UNKNOWN);
    };
    let Some(depth) = depth.get() else { return Ok(PartialShape::UNKNOWN) };
    require!(depth <= sizes.len(), "a tensor of shape {params} cannot take {depth} indices")?;
    Ok(outer.iter().chain(&sizes[depth..]).copied().collect())
}

fn gather_nd_shape(node: &mut Inference) -> Result<()> {
    node.set(0, gathered_nd_shape(node.shape(0), node.shape(1))?)
}

pub fn bad_indices_policy(node: &NodeView) -> Result<Strays> {
    match node.attr_or("bad_indices_policy", "")? {
        "" | "DEFAULT" | "ERROR" => Ok(Strays::Fail),
        "IGNORE" => Ok(Strays::Ignore),
        other => Err(invalid!("bad_indices_policy must be DEFAULT, ERROR or IGNORE, not '{other}'")),
    }
}

/// The row-major numbers of the `count` indices into `shape` that `picks` holds.
pub fn slice_numbers(picks: &Tensor, count: usize, shape: &[usize], strays: Strays) -> Result<Vec<usize>> {
    let layout = [shape, &strides_of(shape)];
    match picks.dtype() {
        DType::I32 => offsets(picks.values::<i32>(), count, layout, strays),
        _ => offsets(&indices(picks)?, count, layout, strays),
    }
}

fn gather_nd_kernel(setup: &Setup) -> Result<Kernel> {
    let strays = bad_indices_policy(setup)?;
    kernel(move |inputs| pick(&inputs[0], &inputs[1], strays))
}

/// The slices of `params` that the last axis of `indices` names. An index out of range is an error.
pub fn gather_nd(params: &Tensor, indices: &Tensor) -> Result<Tensor> {
    pick(params, indices, Strays::Fail)
}

fn pick(params: &Tensor, picks: &Tensor, strays: Strays) -> Result<Tensor> {
    require!(params.rank() > 0, "params must have rank 1 or more, but is a scalar")?;
    let shape = concrete([params, picks], |[params, picks]| gathered_nd_shape(params, picks))?;
    let (outer, depth) = (&picks.shape()[..picks.rank() - 1], picks.shape()[picks.rank() - 1]);
    let count = outer.iter().product();
    require!(count == 0 || !params.is_empty(), "cannot pick {count} slices from the empty {params:?}")?;
    take(params, &slice_numbers(picks, count, &params.shape()[..depth], strays)?, &shape)
}

/// Sparse if each index names a row, and none may be out of range.
pub fn gather_nd_gradient(node: &Backward) -> Result<()> {
    let [params, indices] = node.inputs();
    if indices.static_shape().dim(-1).get() == Some(1) && node.attr_or("bad_indices_policy", "")? != "IGNORE" {
        return give_rows(node);
    }
    // `ScatterNd` refuses a lone index, so every set of indices becomes a batch of one.
    let batch = [indices, node.grad()].map(|tensor| tensor.expand_dims(0));
    node.give(node.sibling("ScatterNd", (batch, params.shape_as(indices.dtype()))))
}
