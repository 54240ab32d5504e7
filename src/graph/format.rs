//! Tells a user what a file is when it is not the model format that they took it for.

use crate::error::Result;
use crate::proto::{self, GraphDef, MetaGraphDef, SavedModel};

/// Decodes a GraphDef. If the bytes are something else that we know, the error says what, and what to do.
pub fn decode_graph_def(bytes: &[u8]) -> Result<GraphDef> {
    let decoded = proto::decode::<GraphDef>("GraphDef", bytes);
    if decoded.as_ref().is_ok_and(|def| def.node.iter().all(|node| !node.op.is_empty() && node.op.is_ascii())) {
        return decoded;
    }
    match foreign_format(bytes).or_else(|| other_tensorflow_format(bytes)) {
        Some(advice) => Err(invalid!("Invalid GraphDef: this is {advice}")),
        None => decoded.map_err(|error| error.within("Invalid GraphDef")),
    }
}

/// Recognises files that are no TensorFlow protobuf at all.
pub fn foreign_format(bytes: &[u8]) -> Option<&'static str> {
    let magic: [(usize, &[u8], &str); 4] = [
        (0, b"version https://git-lfs", "a Git LFS pointer, not the model; run `git lfs pull` to fetch the real file"),
        (
            0,
            b"PK\x03\x04",
            "a zip archive, such as a .keras file; load it in Keras and call model.export(folder) to get a SavedModel",
        ),
        (0, b"\x89HDF", "an HDF5 (.h5) file; load it in Keras and call model.export(folder) to get a SavedModel"),
        (
            4,
            b"TFL3",
            "a TensorFlow Lite (.tflite) model, which needs LiteRT; use the SavedModel that it was converted from",
        ),
    ];
    magic
        .iter()
        .find(|(offset, mark, _)| bytes.get(*offset..).is_some_and(|rest| rest.starts_with(mark)))
        .map(|entry| entry.2)
}

fn other_tensorflow_format(bytes: &[u8]) -> Option<&'static str> {
    let has_graph =
        |bytes: &[u8]| proto::decode::<MetaGraphDef>("", bytes).is_ok_and(|meta| !meta.graph_def.is_empty());
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    let mut lines = head.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
    if lines.any(|line| ["node {", "node{", "node: {", "meta_graphs {"].iter().any(|start| line.starts_with(start))) {
        Some("a graph in text form (.pbtxt); write it in binary, with as_text=False")
    } else if proto::decode::<SavedModel>("", bytes)
        .is_ok_and(|model| model.meta_graphs.iter().any(|meta| has_graph(meta)))
    {
        Some("a SavedModel's saved_model.pb; give its folder to TF_LoadSessionFromSavedModel")
    } else if has_graph(bytes) {
        Some("a MetaGraphDef (.meta); import its graph_def field, or export a SavedModel")
    } else {
        None
    }
}
