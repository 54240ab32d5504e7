//! Rewrites an inference-time `FusedBatchNorm` as a product and a sum, which the later passes can fuse.

use std::iter::repeat_n;
use std::sync::Arc;

use super::ir::{Call, Node, Program, Value, Values, Work};
use crate::error::Result;
use crate::op::{Attrs, Registry};
use crate::tensor::{DType, Dims, Tensor};

pub fn expand(program: &mut Program, registry: &Registry) -> Result<()> {
    let uses = program.count_uses();
    let mut pending = vec![&mut program.root];
    while let Some(block) = pending.pop() {
        for node in std::mem::take(&mut block.nodes) {
            // The other outputs are statistics, which only training reads.
            let has_one_result = node.outputs.iter().skip(1).all(|output| uses[output.0 as usize] == 0);
            match has_one_result.then(|| factors_and_terms(&node, &program.values)).flatten() {
                Some(constants) => block.nodes.extend(product_and_sum(node, constants, &mut program.values, registry)?),
                None => block.nodes.push(node),
            }
        }
        pending.extend(block.nodes.iter_mut().flat_map(Node::blocks_mut));
    }
    Ok(())
}

/// `None` unless the node normalises `f32` values with constant statistics that fit them.
fn factors_and_terms(node: &Node, values: &Values) -> Option<[Tensor; 2]> {
    let call =
        node.call().filter(|_| matches!(node.op_name(), "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3"))?;
    let (input, format) = (&values[node.inputs[0]].fact, call.attrs.get::<&str>("data_format").ok()?);
    let is_plain = node.is_free() && input.dtype == DType::F32 && input.shape.rank() == Some(format.len());
    let axis = format.find('C').filter(|_| is_plain && call.attrs.get("is_training").ok() == Some(false))?;
    let channels = input.shape.dim(axis as isize).get()?;
    let fits = |constant: &&Tensor| constant.dtype() == DType::F32 && constant.shape() == [channels];
    let [scale, offset, mean, variance] =
        [1, 2, 3, 4].map(|index| values.constant(node.inputs[index]).filter(fits).map(Tensor::values::<f32>));
    let (scale, offset, mean, variance, epsilon) =
        (scale?, offset?, mean?, variance?, call.attrs.get::<f32>("epsilon").ok()?);

    let mut shape = Dims::from_iter(repeat_n(1, format.len() - axis));
    shape[0] = channels;
    let factor = |channel: usize| scale[channel] / (variance[channel] + epsilon).sqrt();
    let term = |channel: usize| offset[channel] - mean[channel] * factor(channel);
    Some([
        Tensor::collect(&shape, (0..channels).map(factor)).ok()?,
        Tensor::collect(&shape, (0..channels).map(term)).ok()?,
    ])
}

fn product_and_sum(
    node: Node,
    [factors, terms]: [Tensor; 2],
    values: &mut Values,
    registry: &Registry,
) -> Result<[Node; 2]> {
    let result = node.outputs[0];
    let scaled = values.add(values[result].fact.without_value(), values[result].presence);
    let mut step = |op: &str, input: Value, constant: Tensor, output: Value| -> Result<Node> {
        let mut attrs = Attrs::default();
        attrs.set("T", DType::F32);
        let work = Work::Call(Call { op_type: registry.get(op)?.clone(), attrs: Arc::new(attrs) });
        let (inputs, outputs) = ([input, values.add_constant(constant)][..].into(), [output][..].into());
        Ok(Node {
            name: node.name.clone(),
            source: node.source.clone(),
            work,
            inputs,
            outputs,
            gates: Vec::new(),
            ..node
        })
    };
    Ok([step("Mul", node.inputs[0], factors, scaled)?, step("AddV2", scaled, terms, result)?])
}
