//! Turns a convolution between `SpaceToBatchND` and `BatchToSpaceND`, which is how Python writes a dilated one, back
//! into that. It saves two copies, and lets the bias and the activation fuse. The old nodes are left to `prune`.

use std::sync::Arc;

use foldhash::HashMap;

use super::ir::{Node, Program, Value, Values, Work};
use crate::error::Result;
use crate::op::{AttrValue, Attrs, Fact, Registry};
use crate::tensor::Tensor;

/// Returns whether anything changed.
pub fn dilate(program: &mut Program, registry: &Registry) -> Result<bool> {
    let (mut pending, mut has_changed) = (vec![&mut program.root], false);
    while let Some(block) = pending.pop() {
        let mut makers = HashMap::default();
        for node in std::mem::take(&mut block.nodes) {
            let maker = |value: Value| makers.get(&value).map(|&index| &block.nodes[index]);
            if let Some(found) = Dilated::ending_in(&node, &program.values, maker) {
                let nodes = found.into_nodes(&node, &mut program.values, registry)?;
                block.nodes.extend(nodes);
                has_changed = true;
                continue;
            }
            if let (&[output], true) = (&node.outputs[..], node.is_free()) {
                makers.insert(output, block.nodes.len());
            }
            block.nodes.push(node);
        }
        pending.extend(block.nodes.iter_mut().flat_map(Node::blocks_mut));
    }
    Ok(has_changed)
}

struct Dilated<'a> {
    input: Value,
    convolution: &'a Node,
    /// The axis of size one that makes a sequence an image.
    unit_axis: Option<usize>,
    dilations: Vec<i64>,
    margins: Vec<[i64; 2]>,
}

impl<'a> Dilated<'a> {
    fn ending_in(last: &Node, values: &Values, maker: impl Fn(Value) -> Option<&'a Node>) -> Option<Self> {
        (last.op_name() == "BatchToSpaceND" && last.is_free()).then_some(())?;
        let dims = |value: Value| values[value].fact.shape.to_dims();
        let integers = |value: Value| values.constant(value)?.to_integers().ok();
        let before_reshape = |value: Value| match maker(value)? {
            node if node.call()?.is(|op| op.only_reshapes) => maker(node.inputs[0]),
            node => Some(node),
        };
        let convolution = before_reshape(last.inputs[0]).filter(|node| is_plain_convolution(node))?;
        let first = before_reshape(convolution.inputs[0]).filter(|node| node.op_name() == "SpaceToBatchND")?;
        let (blocks, paddings, crops) =
            (integers(first.inputs[1])?, integers(first.inputs[2])?, integers(last.inputs[2])?);
        let (batched, image, filter) =
            (dims(first.outputs[0])?, dims(convolution.inputs[0])?, dims(convolution.inputs[1])?);
        let (convolved, result) = (dims(convolution.outputs[0])?, dims(last.inputs[0])?);
        let unit_axis = [None, Some(1), Some(2)]
            .into_iter()
            .find(|&axis| with_unit(&batched, axis, 1) == *image && with_unit(&result, axis, 1) == *convolved)?;
        // In the batched form, a 3x3 filter gets Winograd's form, which saves more.
        let prefers_batches = convolution.op_name() == "Conv2D" && filter.starts_with(&[3, 3]);
        let fits = blocks.len() + 2 == batched.len() && blocks == integers(last.inputs[1])?;
        (fits && !prefers_batches && dims(first.inputs[0]).is_some() && dims(last.outputs[0]).is_some())
            .then_some(())?;
        let margins = Vec::from_iter(paddings.iter().zip(&crops).map(|(padding, crop)| padding - crop));
        let margins = [&[[0; 2]], margins.as_chunks().0, &[[0; 2]]].concat();
        margins.as_flattened().iter().all(|&margin| margin >= 0).then(|| Self {
            input: first.inputs[0],
            convolution,
            unit_axis,
            dilations: with_unit(&[&[1], &blocks[..], &[1]].concat(), unit_axis, 1),
            margins: with_unit(&margins, unit_axis, [0; 2]),
        })
    }

    fn into_nodes(self, last: &Node, values: &mut Values, registry: &Registry) -> Result<[Node; 3]> {
        let (result, presence) = (last.outputs[0], values[last.outputs[0]].presence);
        let dims = |values: &Values, value: Value| values[value].fact.shape.to_dims().expect("its shape is known");
        let [image, convolved] = [self.input, result].map(|value| {
            let shape = with_unit(&dims(values, value), self.unit_axis, 1);
            values.add(Fact::new(values[value].fact.dtype, shape[..].into()), presence)
        });
        let mut call = self.convolution.call().expect("a convolution is a call").clone();
        let attrs = Arc::make_mut(&mut call.attrs);
        attrs.set("padding", "EXPLICIT");
        attrs.set("explicit_paddings", self.margins.into_iter().flatten().collect::<AttrValue>());
        attrs.set("dilations", self.dilations.into_iter().collect::<AttrValue>());
        let inputs = [image, self.convolution.inputs[1]][..].into();
        let convolution = self.convolution.with_work(Work::Call(call), inputs, [convolved][..].into());
        let mut reshape = |from: Value, to: Value| {
            let shape = dims(values, to);
            let sizes = values.add_constant(Tensor::collect(&[shape.len()], shape.iter().map(|&size| size as i64))?);
            last.calling(registry, values, "Reshape", &[from, sizes], to, Attrs::default())
        };
        Ok([reshape(self.input, image)?, convolution, reshape(convolved, result)?])
    }
}

fn with_unit<T: Copy>(values: &[T], axis: Option<usize>, unit: T) -> Vec<T> {
    let mut values = values.to_vec();
    axis.filter(|&axis| axis <= values.len()).inspect(|&axis| values.insert(axis, unit));
    values
}

/// Whether the node convolves channels-last images with no padding, strides or dilations.
fn is_plain_convolution(node: &Node) -> bool {
    node.call().is_some_and(|call| {
        let is_ones = |name| call.attrs.get::<Vec<i64>>(name).is_ok_and(|steps| steps == [1; 4]);
        matches!(node.op_name(), "Conv2D" | "DepthwiseConv2dNative")
            && call.attrs.get("padding").ok() == Some("VALID")
            && call.attrs.get("data_format").ok() == Some("NHWC")
            && is_ones("strides")
            && is_ones("dilations")
    })
}
