//! Gradient rules of ragged tensors. Only the flat values have gradients.

use crate::error::Result;
use crate::op::{Backward, Expr, Part};
use crate::tensor::DType;

/// The number of each row. An op that is given these in place of its values shows where each row went.
fn row_numbers(values: Expr) -> Expr {
    values.sketch.range(values.dim(0))
}

pub fn gather(node: &Backward) -> Result<()> {
    let (mut inputs, input, output) =
        (node.all_inputs(), node.forward.inputs.len() - 2, node.forward.outputs.len() - 1);
    inputs[input] = row_numbers(inputs[input]);
    let indices = node.sibling("RaggedGather", inputs).output(output);
    node.give_part(input, Part::Rows { indices, values: node.grad_of(output) })
}

pub fn to_sparse(node: &Backward) -> Result<()> {
    let values = node.forward.inputs.len() - 1;
    node.give_from(values, node.grad_of(1).reshape(node.input(values).shape()))
}

pub fn to_tensor(node: &Backward) -> Result<()> {
    let ([_, values, default], output, grad) = (node.inputs(), node.output(0), node.grad());
    let kinds: Vec<&str> = node.attr("row_partition_types")?;
    let depth = kinds.iter().filter(|&&kind| kind != "FIRST_DIM_SIZE").count() as i64;
    let operands = (output.shape().ending_at(depth + 1), row_numbers(values), -1, node.all_inputs().split_off(3));
    let sources = node.sibling("RaggedTensorToTensor", operands);
    let of_padding = sources.extended_to(output.rank()).equal(-1).select(grad, 0);
    let of_default = of_padding.summed_to(default.shape(), output.shape());
    node.give_from(1, [grad.op("UnsortedSegmentSum", (sources, values.dim(0))), of_default])
}

fn encoded<'a>(splits: Vec<Expr<'a>>, values: Expr<'a>, is_batched: bool) -> Expr<'a> {
    values.sketch.op("RaggedTensorToVariant", (splits, values)).with("batched_input", is_batched)
}

pub fn encode(node: &Backward) -> Result<()> {
    let (mut splits, depth) = (node.all_inputs(), node.forward.inputs.len() - 1);
    let values = splits.remove(depth);
    // Where each variant's values start, which gives the size of one that has no gradient.
    let starts = match splits.into_iter().reduce(|outer, inner| inner.gather(outer)) {
        _ if !node.attr::<bool>("batched_input")? => node.literal(0),
        Some(starts) => starts,
        None => node.range(values.dim(0) + 1),
    };
    let gradient = node.op("RaggedTensorToVariantGradient", [node.grad(), starts, values.shape()]);
    node.give_from(depth, gradient.with("Tvalues", node.attr::<DType>("Tvalues")?))
}

pub fn decode(node: &Backward) -> Result<()> {
    let (variants, depth) = (node.input(0), node.forward.outputs.len() - 1);
    let declared =
        usize::try_from(node.attr::<i64>("input_ragged_rank")?).ok().and_then(|inner| depth.checked_sub(inner));
    let rank = variants.static_shape().rank().or(declared).unwrap_or(depth.min(1));
    // The op encodes along one axis at most, so the outer axes are merged and then restored.
    let splits = (rank.saturating_sub(1)..depth).map(|level| node.output(level)).collect();
    let gradient = encoded(splits, node.grad_of(depth), rank > 0);
    node.give(if rank > 1 { gradient.reshape(variants.shape()) } else { gradient })
}

/// The op reads only the variants' flat values, so their gradients hold only those.
pub fn encode_gradient(node: &Backward) -> Result<()> {
    let [variants, starts] = node.inputs();
    let has_starts = starts.static_shape().rank() != Some(0);
    let is_batched = variants.static_shape().rank().map_or(has_starts, |rank| rank > 0);
    node.give(encoded(Vec::from_iter((is_batched && has_starts).then_some(starts)), node.grad(), is_batched))
}
