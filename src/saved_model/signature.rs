//! A SavedModel's named ways in: for each, the graph's outputs behind its input and output keys.

use crate::graph::{Graph, Name, Port};
use crate::proto::{MetaGraphDef, TensorInfo};

pub struct Signature {
    pub key: Name,
    /// Sorted by key.
    pub inputs: Vec<(Name, Port)>,
    pub outputs: Vec<(Name, Port)>,
}

/// Sorted by key. Those that TensorFlow keeps for itself, which start with `__`, are left out.
pub fn signatures(meta: &MetaGraphDef, graph: &Graph) -> Vec<Signature> {
    let side = |entries: Vec<(&String, &Option<TensorInfo>)>| {
        let mut tensors = Vec::new();
        entries
            .into_iter()
            .for_each(|(key, info)| info.iter().for_each(|info| flatten(key, info, graph, &mut tensors)));
        tensors.sort_by(|a, b| str::cmp(&a.0, &b.0));
        tensors
    };
    let public = meta.signature_def.iter().filter(|entry| !entry.key.starts_with("__"));
    let mut signatures: Vec<_> = public
        .filter_map(|entry| {
            let def = entry.value.as_ref()?;
            let inputs = side(def.inputs.iter().map(|input| (&input.key, &input.value)).collect());
            let outputs = side(def.outputs.iter().map(|output| (&output.key, &output.value)).collect());
            Some(Signature { key: entry.key.as_str().into(), inputs, outputs })
        })
        .collect();
    signatures.sort_by(|a, b| str::cmp(&a.key, &b.key));
    signatures
}

/// A sparse or composite tensor gives one entry for each of its parts. Names that the graph lacks are dropped.
fn flatten(key: &str, info: &TensorInfo, graph: &Graph, tensors: &mut Vec<(Name, Port)>) {
    let mut add = |key: &str, name: &str| tensors.extend(graph.port(name).ok().map(|port| (key.into(), port)));
    match (&info.coo_sparse, &info.composite_tensor) {
        (Some(sparse), _) => {
            add(&format!("{key}/indices"), &sparse.indices_tensor_name);
            add(&format!("{key}/values"), &sparse.values_tensor_name);
            add(&format!("{key}/dense_shape"), &sparse.dense_shape_tensor_name);
        }
        (_, Some(composite)) => {
            composite
                .components
                .iter()
                .enumerate()
                .for_each(|(index, part)| flatten(&format!("{key}/{index}"), part, graph, tensors));
        }
        _ => add(key, &info.name),
    }
}
