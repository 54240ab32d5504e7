//! Folds a `Pad` into the convolution that reads it, as explicit padding.

use std::sync::Arc;

use super::ir::{Node, Readers, Slots, Values, Work};
use crate::op::AttrValue;

pub fn fuse(nodes: &mut Slots, values: &Values, readers: &Readers) {
    for index in 0..nodes.len() {
        let Some(pad) = nodes[index].as_ref().filter(|node| node.op_name() == "Pad" && node.is_free()) else {
            continue;
        };
        let Some((reader, margins)) = readers.sole(pad.outputs[0]).zip(spatial_margins(pad, values)) else { continue };
        let (source, padded) = (pad.inputs[0], pad.outputs[0]);
        let Some(Node { work: Work::Call(call), inputs, .. }) = &mut nodes[reader] else { continue };
        let is_convolution = matches!(call.op_type.name(), "Conv2D" | "DepthwiseConv2dNative") && inputs[0] == padded;
        if is_convolution
            && call.attrs.get("padding").ok() == Some("VALID")
            && call.attrs.get("data_format").ok() == Some("NHWC")
        {
            let attrs = Arc::make_mut(&mut call.attrs);
            attrs.set("padding", "EXPLICIT");
            attrs.set("explicit_paddings", margins.into_iter().collect::<AttrValue>());
            inputs[0] = source;
            nodes[index] = None;
        }
    }
}

/// The margins, if they are constant and on the two spatial axes alone.
fn spatial_margins(pad: &Node, values: &Values) -> Option<[i64; 8]> {
    let margins = values
        .constant(pad.inputs[1])
        .filter(|margins| margins.shape() == [4, 2])?
        .to_integers()
        .ok()?
        .into_inner()
        .ok()?;
    (matches!(margins, [0, 0, _, _, _, _, 0, 0]) && margins.iter().all(|&margin| margin >= 0)).then_some(margins)
}
