//! Graphs and nodes as protobufs.

use std::fmt;
use std::sync::Arc;

use super::description::COLOCATION;
use super::{Graph, Library, Node, Port, SOURCE, TensorName};
use crate::error::{Result, joined};
use crate::memory::ensure_growth;
use crate::op::AttrValue;
use crate::proto::attr_value::Value;
use crate::proto::node_def::AttrEntry;
use crate::proto::{GraphDef, Message, NodeDef, TensorProto};

/// One line a node, in the graph's order.
impl fmt::Display for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.nodes.iter().try_for_each(|node| {
            let attrs = joined(node.attrs.iter().map(|(name, value)| format!("{name}={value}")), ", ");
            let inputs = joined(node.sources().map(|(port, _)| self.tensor_name(port)), ", ");
            writeln!(formatter, "{} = {}[{attrs}]({inputs})", node.name, node.op.name())
        })
    }
}

/// Collects nodes while memory lasts.
fn node_defs(defs: impl Iterator<Item = Result<NodeDef>>) -> Result<Vec<NodeDef>> {
    defs.enumerate().map(|(count, def)| ensure_growth(count, 1, 2 * size_of::<NodeDef>()).and(def)).collect()
}

impl Graph {
    pub fn tensor_name(&self, port: Port) -> TensorName<'_> {
        TensorName { node: &self.node(port.node).name, index: port.index }
    }

    pub fn to_graph_def(&self) -> Result<GraphDef> {
        Ok(self.graph_def_of(node_defs(self.nodes.iter().map(|node| self.to_node_def(node)))?, &self.library))
    }

    /// For looking at, not for running: large constants keep their dtypes and shapes, and lose their elements.
    pub fn to_graph_def_without_weights(&self) -> Result<GraphDef> {
        const MOST_BYTES: usize = 1024;
        let light = |node| {
            let mut def = self.to_node_def(node)?;
            for value in def.attr.iter_mut().filter_map(|entry| entry.value.as_mut()?.value.as_mut()) {
                if let Value::Tensor(tensor) = value
                    && tensor.encoded_len() > MOST_BYTES
                {
                    let (dtype, tensor_shape) = (tensor.dtype, tensor.tensor_shape.take());
                    **tensor = TensorProto { dtype, tensor_shape, ..TensorProto::default() };
                }
            }
            Ok(def)
        };
        Ok(self.graph_def_of(node_defs(self.nodes.iter().map(light))?, &self.library))
    }

    fn graph_def_of(&self, node: Vec<NodeDef>, library: &Library) -> GraphDef {
        GraphDef {
            node,
            library: Some(library.to_proto()),
            versions: Some(self.versions.clone()),
            ..GraphDef::default()
        }
    }

    /// Only the nodes and functions that `roots` need, in a form that means the same to TensorFlow.
    pub fn to_pruned_graph_def(&self, roots: impl IntoIterator<Item = Port>) -> Result<GraphDef> {
        let portable = |id| {
            let mut node = self.node(id).clone();
            let attrs = Arc::make_mut(&mut node.attrs);
            // The node that it names may be gone.
            attrs.remove(COLOCATION);
            // Handles without a name are all one variable to TensorFlow.
            if node.op.name() == "VarHandleOp" && attrs.get::<&[u8]>("shared_name")?.is_empty() {
                attrs.set("shared_name", &*node.name);
            }
            self.to_node_def(&node)
        };
        let node = node_defs(self.ancestors(roots, |_| false).into_iter().map(portable))?;
        let library = self.library.needed_by(&node)?;
        Ok(self.graph_def_of(node, &library))
    }

    pub fn to_node_def(&self, node: &Node) -> Result<NodeDef> {
        let spell = |(port, _): (Port, u32)| self.tensor_name(port).to_string();
        let annotations = node.annotations.as_deref();
        let mut attr = node.attrs.to_protos(|key, value| AttrEntry { key, value })?;
        if let Some(source) = node.source.as_deref() {
            attr.push(AttrEntry { key: SOURCE.into(), value: Some(AttrValue::from(source).to_proto()?) });
        }
        Ok(NodeDef {
            name: node.name.to_string(),
            op: node.op.name().to_owned(),
            input: node.sources().map(spell).collect(),
            device: node.device.as_deref().unwrap_or_default().to_owned(),
            attr,
            experimental_debug_info: annotations.map(|kept| kept.debug_info.clone()).unwrap_or_default(),
            experimental_type: annotations.map(|kept| kept.full_type.clone()).unwrap_or_default(),
        })
    }
}
