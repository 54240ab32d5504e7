//! Moves what Python recorded beside a graph into the graph: which variables train, and what custom gradients read.

use foldhash::{HashMap, HashSet};

use super::collection;
use crate::autodiff::SavedGradient;
use crate::error::Result;
use crate::graph::{Function, TensorName};
use crate::op::AttrValue;
use crate::proto::attr_value::Value;
use crate::proto::collection_def::Kind;
use crate::proto::node_def::AttrEntry;
use crate::proto::saved_object_graph::{ConcreteFunction, Object};
use crate::proto::{self, GraphDef, MetaGraphDef, NodeDef, SavedObjectGraph, StructuredValue, VariableDef};
use crate::training::TRAINABLE;

pub fn annotate(graph: &mut GraphDef, meta: &MetaGraphDef) -> Result<()> {
    let trainable =
        if meta.object_graph_def.is_empty() { listed_as_trainable(meta)? } else { Some(follow_objects(graph, meta)?) };
    let Some(trainable) = trainable else { return Ok(()) };
    let is_fixed = |node: &&mut NodeDef| {
        matches!(&*node.op, "VarHandleOp" | "Variable" | "VariableV2") && !trainable.contains(&node.name)
    };
    let value = AttrValue::Bool(false).to_proto()?;
    graph
        .node
        .iter_mut()
        .filter(is_fixed)
        .for_each(|node| node.attr.push(AttrEntry { key: TRAINABLE.into(), value: Some(value.clone()) }));
    Ok(())
}

/// The trainable nodes of a TensorFlow 1 model, if it lists its variables.
fn listed_as_trainable(meta: &MetaGraphDef) -> Result<Option<HashSet<String>>> {
    let name = |encoded: &bytes::Bytes| {
        let variable: VariableDef = proto::decode("VariableDef", encoded.clone())?;
        Ok(TensorName::parse(&variable.variable_name).node.to_owned())
    };
    match collection(meta, "trainable_variables") {
        Some(Kind::BytesList(list)) => list.value.iter().map(name).collect::<Result<_>>().map(Some),
        _ => Ok(collection(meta, "variables").map(|_| HashSet::default())),
    }
}

/// A TensorFlow 2 model's objects, and the tensors of its graph that stand for them.
struct Objects<'a> {
    nodes: &'a [Object],
    functions: HashMap<&'a str, &'a ConcreteFunction>,
    tensors: HashMap<i32, String>,
}

/// Describes the custom gradients, and returns the trainable nodes that a signature uses.
fn follow_objects(graph: &mut GraphDef, meta: &MetaGraphDef) -> Result<HashSet<String>> {
    let saved: SavedObjectGraph = proto::decode("SavedObjectGraph", meta.object_graph_def.clone())?;
    let functions =
        saved.concrete_functions.iter().filter_map(|entry| Some((&*entry.key, entry.value.as_ref()?))).collect();
    let mut objects = Objects { nodes: &saved.nodes, functions, tensors: HashMap::default() };
    // A call passes a function's objects as its last inputs.
    for node in &graph.node {
        let called =
            node.attr.iter().find(|entry| entry.key == "f").and_then(|entry| entry.value.as_ref()?.value.as_ref());
        let Some(Value::Func(called)) = called else { continue };
        let bound = objects.functions.get(&*called.name).into_iter().flat_map(|function| &function.bound_inputs);
        let inputs = node.input.iter().filter(|input| !input.starts_with('^'));
        objects.tensors.extend(bound.rev().copied().zip(inputs.rev().cloned()));
    }
    if let Some(library) = graph.library.as_mut().filter(|library| !library.registered_gradients.is_empty()) {
        let gradients: HashSet<_> = library.registered_gradients.iter().map(|named| &*named.gradient_func).collect();
        for encoded in &mut library.function {
            let function = Function::decode(encoded.clone())?;
            if let Some(details) = gradients.get(function.name()).and_then(|name| objects.gradient(name)) {
                *encoded = details.attach_to(encoded)?;
            }
        }
    }
    let is_trainable = |id: i32| {
        objects.nodes.get(id as usize).and_then(|object| object.variable).is_some_and(|variable| variable.trainable)
    };
    Ok(objects
        .tensors
        .iter()
        .filter(|tensor| is_trainable(*tensor.0))
        .map(|tensor| TensorName::parse(tensor.1).node.to_owned())
        .collect())
}

impl Objects<'_> {
    fn gradient(&self, name: &str) -> Option<SavedGradient> {
        let function = self.functions.get(name)?;
        let capture = |id: &i32| match &self.nodes.get(*id as usize)?.captured_tensor {
            Some(captured) => Some((captured.concrete_function.clone(), captured.name.clone())),
            None => Some((String::new(), self.tensors.get(id)?.clone())),
        };
        let results: StructuredValue = proto::decode("StructuredValue", function.output_signature.clone()).ok()?;
        Some(SavedGradient {
            captures: function.bound_inputs.iter().map(capture).collect::<Option<_>>()?,
            answered: results
                .list_value
                .or(results.tuple_value)?
                .values
                .iter()
                .map(|item| item.none_value.is_none())
                .collect(),
        })
    }
}
