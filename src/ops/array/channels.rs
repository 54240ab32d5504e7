//! Quantization ranges: one for a whole tensor, or one for each channel.

use crate::error::Result;
use crate::op::NodeView;
use crate::ops::shapes::around;
use crate::pool;
use crate::tensor::{Element, PartialShape, Tensor};

/// The axis that has a range for each entry, if there is one.
pub fn channel_axis(node: &NodeView) -> Result<Option<usize>> {
    let axis: i64 = node.attr_or("axis", -1)?;
    require!(axis >= -1, "the axis must be -1 or more, but is {axis}")?;
    Ok(usize::try_from(axis).ok())
}

/// The shape that the bounds of `input` must both have.
pub fn bounds_shape(axis: Option<usize>, [input, low, high]: [&PartialShape; 3]) -> Result<PartialShape> {
    let expected = match axis {
        Some(axis) => PartialShape::from([input.with_rank_at_least(axis + 1, "the input")?.dim(axis as isize)]),
        None => PartialShape::SCALAR,
    };
    expected.merge(low).and_then(|shape| shape.merge(high)).map_err(|error| error.within("the bounds of the range"))
}

/// The `[low, high]` of each channel.
pub fn ranges<T: Element + Copy>(axis: Option<usize>, [input, low, high]: [&Tensor; 3]) -> Result<Vec<[T; 2]>> {
    bounds_shape(axis, [input, low, high].map(|tensor| PartialShape::from(tensor.shape())).each_ref())?;
    Ok(low.values().iter().zip(high.values()).map(|(&low, &high)| [low, high]).collect())
}

/// Applies `function` to each element, with the parameters of its channel.
///
/// The loop vectorises only if `function` holds its captures by value.
pub fn map_channels<P: Copy + Sync, A: Element + Copy, R: Element>(
    input: &Tensor,
    axis: Option<usize>,
    parameters: &[P],
    function: impl Fn(P, A) -> R + Sync + Copy,
) -> Result<Tensor> {
    let run = axis.map_or(input.len(), |axis| around(input.shape(), axis)[2]);
    Tensor::build(input.shape(), |out| {
        pool::rows(out, 1, 4, |mut first, mut out| {
            while !out.is_empty() {
                let channel = first / run % parameters.len();
                let count = out.len().min(if run == 1 { parameters.len() - channel } else { run - first % run });
                let (part, values) =
                    (out.split_off_mut(..count).unwrap_or_default(), &input.values()[first..][..count]);
                vectorized!(_ => if run == 1 {
                    let own = &parameters[channel..][..count];
                    fill(part, #[inline(always)] move |index| function(own[index], values[index]));
                } else {
                    let own = parameters[channel];
                    fill(part, #[inline(always)] move |index| function(own, values[index]));
                });
                first += count;
            }
        });
        Ok(())
    })
}

#[inline(always)]
fn fill<R>(out: &mut [R], element: impl Fn(usize) -> R) {
    for (index, out) in out.iter_mut().enumerate() {
        *out = element(index);
    }
}
