//! What a SavedModel offers, read without restoring or running anything.

use std::path::Path;

use super::signature::{definitions, tensor_info, tensors};
use super::{import, locate};
use crate::error::Result;
use crate::graph::Graph;
use crate::op::Registry;
use crate::proto::{MetaGraphDef, TensorInfo};
use crate::tensor::{DType, PartialShape};

pub struct MetaGraphListing {
    pub tags: Vec<String>,
    pub signatures: Vec<SignatureListing>,
}

pub struct SignatureListing {
    pub key: String,
    pub method: String,
    pub inputs: Vec<TensorListing>,
    pub outputs: Vec<TensorListing>,
}

pub struct TensorListing {
    pub key: String,
    pub name: String,
    pub dtype: DType,
    pub shape: PartialShape,
}

pub fn list(folder: &Path, registry: &'static Registry) -> Result<Vec<MetaGraphListing>> {
    let listed = |(_, meta): &(_, MetaGraphDef)| list_meta_graph(meta, import(meta, registry).ok().as_ref());
    Ok(locate::meta_graphs(folder)?.iter().map(listed).collect())
}

/// Signatures can be wrong about dtypes, so `graph` has the last word, if it could be imported.
pub fn list_meta_graph(meta: &MetaGraphDef, graph: Option<&Graph>) -> MetaGraphListing {
    let shape_of = |info: &TensorInfo| {
        info.tensor_shape.as_ref().and_then(|shape| PartialShape::from_proto(shape).ok()).unwrap_or_default()
    };
    let tensor = |(key, recorded): (String, TensorInfo)| {
        let actual = graph.and_then(|graph| tensor_info(graph, graph.port(&recorded.name).ok()?).ok());
        let actual = actual.as_ref().unwrap_or(&recorded);
        let shape = shape_of(actual).merge(&shape_of(&recorded)).unwrap_or_else(|_| shape_of(actual));
        TensorListing { key, name: actual.name.clone(), dtype: DType(actual.dtype), shape }
    };
    let signatures = definitions(meta).into_iter().map(|(key, def)| {
        let [inputs, outputs] = tensors(def).map(|side| side.into_iter().map(tensor).collect());
        SignatureListing { key: key.into(), method: def.method_name.clone(), inputs, outputs }
    });
    MetaGraphListing {
        tags: meta.meta_info_def.iter().flat_map(|info| info.tags.clone()).collect(),
        signatures: signatures.collect(),
    }
}
