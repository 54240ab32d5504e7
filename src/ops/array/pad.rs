//! Ops that add margins.

use crate::compute::copy;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::tensor::{PartialShape, Tensor, dims_from};

pub const OPS: &[Op] = &[Op::new("Pad", pad_shape, pad), Op::new("PadV2", pad_shape, pad)];

/// Each axis's margins, before and after.
pub fn margins(paddings: &Tensor, rank: usize) -> Result<Vec<[usize; 2]>> {
    require!(
        paddings.shape() == [rank, 2],
        "a tensor of rank {rank} needs paddings of shape [{rank}, 2], not {:?}",
        paddings.shape()
    )?;
    let sizes = dims_from(&paddings.to_integers()?).map_err(|_| invalid!("paddings must not be negative"))?;
    Ok(sizes.as_chunks().0.to_vec())
}

fn pad_shape(node: &mut Inference) -> Result<()> {
    let (input, [axes, sides]) = (node.shape(0), node.shape(1).with_rank("the paddings")?);
    sides.merge(2, "the paddings' columns and the sides of an axis")?;
    let Some(rank) = axes.merge(input.rank(), "the paddings' rows and the input's rank")?.get() else { return Ok(()) };
    let Some(paddings) = node.constant(1) else { return node.set(0, PartialShape::of_rank(rank)) };
    let sizes =
        margins(paddings, rank)?.into_iter().zip(0..).map(|([before, after], axis)| input.dim(axis) + before + after);
    node.set(0, sizes.collect::<PartialShape>())
}

fn pad(setup: &Setup) -> Result<Kernel> {
    let zero = Tensor::zeros(setup.dtype(0), &[])?;
    kernel(move |inputs| {
        let value = inputs.get(2).unwrap_or(&zero);
        value.dims::<0>("the value to pad with")?;
        copy::pad(&inputs[0], &margins(&inputs[1], inputs[0].rank())?, value)
    })
}
