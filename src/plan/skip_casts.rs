//! Lets a resize read an image's small integers itself. It gives floats anyway, and often reads few of the pixels.

use std::sync::Arc;

use super::ir::{Readers, Slots, Values, Work};
use crate::tensor::DType;

pub fn skip(nodes: &mut Slots, values: &Values, readers: &Readers) {
    for index in 0..nodes.len() {
        let Some(cast) = nodes[index].as_ref().filter(|node| node.op_name() == "Cast" && node.is_free()) else {
            continue;
        };
        let (pixels, floats) = (cast.inputs[0], cast.outputs[0]);
        let dtype = values[pixels].fact.dtype;
        let is_exact =
            matches!(dtype, DType::U8 | DType::I8 | DType::U16 | DType::I16) && values[floats].fact.dtype == DType::F32;
        let Some(resize) = readers.sole(floats).filter(|_| is_exact).and_then(|reader| nodes[reader].as_mut()) else {
            continue;
        };
        if matches!(resize.op_name(), "ResizeBilinear" | "ResizeBicubic" | "ResizeArea")
            && let Work::Call(call) = &mut resize.work
        {
            Arc::make_mut(&mut call.attrs).set("T", dtype);
            resize.inputs[0] = pixels;
            nodes[index] = None;
        }
    }
}
