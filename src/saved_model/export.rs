//! Describes a session as a MetaGraph, in TensorFlow 1's form, which every loader reads.

use std::path::PathBuf;

use bytes::Bytes;

use super::MAIN_OP;
use super::saver::{Saver, State};
use super::signature::Signature;
use crate::error::Result;
use crate::graph::{Graph, NodeId, Port};
use crate::proto::collection_def::{BytesList, Kind, NodeList};
use crate::proto::meta_graph_def::{CollectionDefEntry, MetaInfoDef, SignatureDefEntry};
use crate::proto::saver_def::CheckpointFormatVersion;
use crate::proto::{
    self, AssetFileDef, CollectionDef, Message, MetaGraphDef, SavedModel, SaverDef, TensorInfo, VariableDef,
};
use crate::training::Purpose;

/// What a SavedModel is to hold, besides the session's state.
#[derive(Default)]
pub struct Contents<'a> {
    pub tags: Vec<&'a str>,
    pub signatures: Vec<&'a Signature>,
    /// These run on loading, after the variables are restored.
    pub initializers: Vec<NodeId>,
    /// Further nodes to keep, such as a training step.
    pub kept: Vec<NodeId>,
    /// Each constant that names an asset, and the asset.
    pub assets: Vec<(Port, PathBuf)>,
}

impl Contents<'_> {
    /// What the model's users can reach.
    pub fn roots(&self) -> impl Iterator<Item = Port> {
        let tensors = self.signatures.iter().flat_map(|signature| signature.inputs.iter().chain(&signature.outputs));
        let nodes = self.initializers.iter().chain(&self.kept).copied().map(Port::control);
        tensors.map(|tensor| tensor.1).chain(nodes).chain(self.assets.iter().map(|asset| asset.0))
    }
}

pub fn tensor_name(graph: &Graph, port: Port) -> String {
    format!("{}:{}", graph.node(port.node).name, port.index)
}

/// An encoded SavedModel. `assets` are the names of the contents' assets in its folder.
pub fn encode(
    graph: &Graph,
    contents: &Contents,
    initializer: Option<NodeId>,
    assets: &[String],
    saver: Option<(&Saver, &[State])>,
) -> Result<Vec<u8>> {
    let saver_roots = saver.iter().flat_map(|(saver, _)| [saver.save, Port::control(saver.restore)]);
    let roots = contents.roots().chain(saver_roots).chain(initializer.map(Port::control));
    let signature = |each: &&Signature| SignatureDefEntry { key: each.key.to_string(), value: Some(each.def.clone()) };
    let main_op = initializer
        .map(|op| collection(MAIN_OP, Kind::NodeList(NodeList { value: vec![graph.node(op).name.to_string()] })));
    let asset = |(asset, filename): (&(Port, PathBuf), &String)| AssetFileDef {
        tensor_info: Some(TensorInfo { name: tensor_name(graph, asset.0), ..TensorInfo::default() }),
        filename: filename.clone(),
    };
    let meta = MetaGraphDef {
        meta_info_def: Some(MetaInfoDef {
            tags: contents.tags.iter().map(|&tag| tag.into()).collect(),
            ..MetaInfoDef::default()
        }),
        graph_def: proto::encode(&graph.to_pruned_graph_def(roots)?)?.into(),
        saver_def: saver.map(|(saver, _)| saver_def(graph, saver)),
        collection_def: saver
            .into_iter()
            .flat_map(|(saver, state)| variable_lists(graph, saver, state))
            .chain(main_op)
            .collect(),
        signature_def: contents.signatures.iter().map(signature).collect(),
        asset_file_def: contents.assets.iter().zip(assets).map(asset).collect(),
        ..MetaGraphDef::default()
    };
    proto::encode(&SavedModel { saved_model_schema_version: 1, meta_graphs: vec![proto::encode(&meta)?.into()] })
}

fn saver_def(graph: &Graph, saver: &Saver) -> SaverDef {
    SaverDef {
        filename_tensor_name: tensor_name(graph, saver.filename),
        save_tensor_name: tensor_name(graph, saver.save),
        restore_op_name: graph.node(saver.restore).name.to_string(),
        version: CheckpointFormatVersion::V2.into(),
        ..SaverDef::default()
    }
}

/// The lists from which Python makes its variable objects.
fn variable_lists(graph: &Graph, saver: &Saver, state: &[State]) -> [CollectionDefEntry; 2] {
    let mut lists = [("trainable_variables", Vec::<Bytes>::new()), ("variables", Vec::new())];
    for (state, &(read, restore)) in state.iter().zip(&saver.accessors) {
        let State::Variable(variable) = state else { continue };
        let def = VariableDef {
            variable_name: tensor_name(graph, variable.port),
            initializer_name: graph.node(restore).name.to_string(),
            snapshot_name: tensor_name(graph, read),
            is_resource: variable.is_resource,
            trainable: variable.purpose == Purpose::Trainable,
        };
        lists[usize::from(!def.trainable)..].iter_mut().for_each(|list| list.1.push(def.encode_to_vec().into()));
    }
    lists.map(|(key, value)| collection(key, Kind::BytesList(BytesList { value })))
}

fn collection(key: &str, kind: Kind) -> CollectionDefEntry {
    CollectionDefEntry { key: key.into(), value: Some(CollectionDef { kind: Some(kind) }) }
}
