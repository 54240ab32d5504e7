//! `GatherNd`: slices picked by several indices each.

use crate::compute::rows::{NOWHERE, indices, scratch, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::concrete;
use crate::tensor::{PartialShape, Tensor};

pub const OPS: &[Op] = &[Op::new("GatherNd", gather_nd_shape, gather_nd_kernel)];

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

fn gather_nd_kernel(setup: &Setup) -> Result<Kernel> {
    let ignores_strays = match setup.attr("bad_indices_policy")? {
        "" | "DEFAULT" | "ERROR" => false,
        "IGNORE" => true,
        other => return Err(invalid!("bad_indices_policy must be DEFAULT, ERROR or IGNORE, not '{other}'")),
    };
    kernel(move |inputs| pick(&inputs[0], &inputs[1], ignores_strays))
}

/// The slices of `params` that the last axis of `indices` names. An index out of range is an error.
pub fn gather_nd(params: &Tensor, indices: &Tensor) -> Result<Tensor> {
    pick(params, indices, false)
}

fn pick(params: &Tensor, picks: &Tensor, ignores_strays: bool) -> Result<Tensor> {
    require!(params.rank() > 0, "params must have rank 1 or more, but is a scalar")?;
    let shape = concrete([params, picks], |[params, picks]| gathered_nd_shape(params, picks))?;
    let (outer, depth) = (&picks.shape()[..picks.rank() - 1], picks.shape()[picks.rank() - 1]);
    let (sizes, mut rows) = (&params.shape()[..depth], scratch(outer.iter().product(), 0)?);
    require!(rows.is_empty() || !params.is_empty(), "cannot pick {} slices from the empty {params:?}", rows.len())?;
    for (row, index) in rows.iter_mut().zip(indices(picks)?.chunks_exact(depth.max(1))) {
        let step = |row, (&at, &size): (&i64, &usize)| ((at as u64) < size as u64).then(|| row * size + at as usize);
        *row = match index.iter().zip(sizes).try_fold(0, step) {
            Some(row) => row,
            None if ignores_strays => NOWHERE,
            None => return Err(invalid!("index {index:?} does not lie in shape {:?}", params.shape())),
        };
    }
    take(params, &rows, &shape)
}
