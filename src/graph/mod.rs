//! Graphs: append-only lists of checked nodes, with a library of functions.

mod call_shapes;
mod description;
mod export;
mod format;
mod function;
mod import;

mod name;
mod order;

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use smallvec::SmallVec;

pub use self::description::Description;
pub use self::format::{decode_graph_def, foreign_format};
pub use self::function::{Body, Function, Library};
pub use self::import::{ImportOptions, Imported};
pub use self::name::{Name, TensorName};
pub use self::order::topological_order;
use crate::error::{Error, Result, suggestions};
use crate::op::{self, Argument, Attrs, DTypes, Fact, Facts, NodeView, OpType, Registry};
use crate::proto::VersionDef;
use crate::tensor::PartialShape;

/// The GraphDef version of the TensorFlow release whose API this is.
pub const GRAPH_DEF_VERSION: i32 = 2474;

/// A node's position in its graph.
pub type NodeId = u32;

/// One output, or one input, of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    pub node: NodeId,
    pub index: u32,
}

impl Port {
    /// The index at both ends of a control edge.
    pub const CONTROL: u32 = u32::MAX;
}

/// A node before it is checked and added.
pub struct Draft {
    pub name: Name,
    pub op: Arc<OpType>,
    pub device: Option<Name>,
    pub attrs: Attrs,
    pub inputs: SmallVec<[Port; 2]>,
    pub control_inputs: Vec<NodeId>,
    pub annotations: Option<Box<Annotations>>,
}

/// Parts of a NodeDef that only pass from import to export.
pub struct Annotations {
    pub debug_info: Bytes,
    pub full_type: Bytes,
}

pub struct Node {
    pub name: Name,
    pub op: Arc<OpType>,
    pub device: Option<Name>,
    pub attrs: Arc<Attrs>,
    /// Earlier nodes' outputs, except where a `Merge` closes a loop.
    pub inputs: SmallVec<[Port; 2]>,
    pub input_dtypes: DTypes,
    pub control_inputs: Vec<NodeId>,
    pub outputs: Facts,
    /// Each output index that is read, and the input that reads it.
    consumers: SmallVec<[(u32, Port); 1]>,
    annotations: Option<Box<Annotations>>,
}

impl Node {
    /// The inputs that read an output, or with [`Port::CONTROL`] the nodes that wait for this one.
    pub fn consumers(&self, output: u32) -> impl Iterator<Item = Port> {
        self.consumers.iter().filter(move |edge| edge.0 == output).map(|edge| edge.1)
    }

    /// Each output that the node reads and the input that does, and then its control edges.
    pub fn sources(&self) -> impl Iterator<Item = (Port, u32)> {
        let control = self.control_inputs.iter().map(|&node| (Port { node, index: Port::CONTROL }, Port::CONTROL));
        self.inputs.iter().copied().zip(0..).chain(control)
    }
}

/// Says which node an error is about.
pub fn at_node(error: Error, name: &str, op: &str) -> Error {
    error.within(format_args!("node '{name}' ({op})"))
}

pub struct Graph {
    pub registry: &'static Registry,
    pub library: Arc<Library>,
    pub versions: VersionDef,
    nodes: Vec<Node>,
    by_name: HashMap<Name, NodeId>,
    shapes: Shapes,
}

/// How a graph infers its shapes.
enum Shapes {
    Inferred,
    /// In a function's body, for the sake of one call.
    InferredForCall(call_shapes::Budget),
    /// In a function's body for a plan, which infers its own.
    Skipped,
}

/// Stands for an input that a later node gives.
const UNCONNECTED: Port = Port { node: NodeId::MAX, index: 0 };

impl Graph {
    pub fn new(registry: &'static Registry) -> Self {
        let versions = VersionDef { producer: GRAPH_DEF_VERSION, ..VersionDef::default() };
        Self {
            registry,
            library: Arc::default(),
            versions,
            nodes: Vec::new(),
            by_name: HashMap::default(),
            shapes: Shapes::Inferred,
        }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    /// As [`Self::find`]; the error lists the nearest names.
    pub fn require(&self, name: &str) -> Result<NodeId> {
        let names = || self.nodes.iter().map(|node| &*node.name);
        self.find(name).ok_or_else(|| error!(NotFound, "the graph has no node '{name}'{}", suggestions(name, names())))
    }

    /// The output that a name such as `dense/MatMul:0` means.
    pub fn port(&self, name: &str) -> Result<Port> {
        let name = TensorName::parse(name);
        let port = Port { node: self.require(name.node)?, index: name.index };
        self.fact(port).map(|_| port)
    }

    /// What is known of an output; `OutOfRange` if the node has no such output.
    pub fn fact(&self, port: Port) -> Result<&Fact> {
        let node = self.node(port.node);
        node.outputs.get(port.index as usize).ok_or_else(|| {
            let (index, count) = (port.index.cast_signed(), node.outputs.len());
            at_node(error!(OutOfRange, "there is no output {index}, as it has {count}"), &node.name, node.op.name())
        })
    }

    /// Adds to what is known of an output's shape.
    pub fn refine_shape(&mut self, port: Port, shape: &PartialShape) -> Result<()> {
        let merged = self.fact(port)?.shape.merge(shape);
        let node = &mut self.nodes[port.node as usize];
        node.outputs[port.index as usize].shape = merged.map_err(|error| at_node(error, &node.name, node.op.name()))?;
        Ok(())
    }

    /// A function of this graph, or else a registered op.
    pub fn op_type(&self, name: &str) -> Result<Arc<OpType>> {
        match self.library.get(name) {
            Some(function) => Ok(function.op_type.clone()),
            None => self.registry.get(name).cloned(),
        }
    }

    /// Completes, checks and appends a node. On failure the graph is as it was.
    pub fn add(&mut self, draft: Draft) -> Result<NodeId> {
        self.add_from_version(draft, self.versions.producer, true)
    }

    fn add_from_version(&mut self, mut draft: Draft, producer: i32, looks_into_calls: bool) -> Result<NodeId> {
        let (input_dtypes, outputs) = self
            .check(&mut draft, producer, looks_into_calls)
            .map_err(|error| at_node(error, &draft.name, draft.op.name()))?;
        let Draft { name, op, device, attrs, inputs, control_inputs, annotations } = draft;
        let (id, attrs, consumers) = (self.nodes.len() as NodeId, Arc::new(attrs), SmallVec::new());
        let node =
            Node { name, op, device, attrs, inputs, input_dtypes, control_inputs, outputs, consumers, annotations };
        for (source, index) in node.sources().filter(|edge| edge.0 != UNCONNECTED) {
            self.nodes[source.node as usize].consumers.push((source.index, Port { node: id, index }));
        }
        self.by_name.insert(node.name.clone(), id);
        self.nodes.push(node);
        Ok(id)
    }

    fn check(&self, draft: &mut Draft, producer: i32, looks_into_calls: bool) -> Result<(DTypes, Facts)> {
        let signature = &draft.op.signature;

        require!(self.find(&draft.name).is_none(), "the graph already has a node of this name")?;
        if let Some(version) =
            signature.def.deprecation.as_ref().map(|since| since.version).filter(|&version| producer >= version)
        {
            return Err(error!(
                Unimplemented,
                "the op was removed in GraphDef version {version}, and this graph has version {producer}"
            ));
        }
        if draft.control_inputs.len() > 1 {
            let mut seen = foldhash::HashSet::default();
            draft.control_inputs.retain(|&node| seen.insert(node));
        }
        signature.complete(&mut draft.attrs)?;
        let input_dtypes = Argument::dtypes(&signature.inputs, &draft.attrs)?;
        let output_dtypes = Argument::dtypes(&signature.outputs, &draft.attrs)?;
        let (given, expected) = (draft.inputs.len(), input_dtypes.len());
        require!(given == expected, "it has {given} inputs, but needs {expected}: {signature}")?;
        let unconnected = Fact::default();
        let mut inputs = SmallVec::<[&Fact; 4]>::new();
        for (index, (&port, &dtype)) in draft.inputs.iter().zip(&input_dtypes).enumerate() {
            if port == UNCONNECTED {
                inputs.push(&unconnected);
                continue;
            }
            inputs.push(self.fact(port).map_err(|error| invalid!("input {index}: {error}"))?);
            signature.check_input(&draft.attrs, index, dtype, inputs[index].dtype)?;
        }
        let is_generic = draft.attrs.iter().any(|(_, value)| matches!(value, op::AttrValue::Placeholder(_)));
        let (name, attrs) = (&*draft.name, &draft.attrs);
        let node = NodeView { name, op: signature.name(), attrs, inputs: &inputs, output_dtypes: &output_dtypes };
        let outputs = if matches!(self.shapes, Shapes::Skipped) || is_generic {
            output_dtypes.iter().map(|&dtype| Fact::new(dtype, PartialShape::UNKNOWN)).collect()
        } else {
            looks_into_calls.then(|| self.call_facts(node)).flatten().map_or_else(|| op::infer(&draft.op, node), Ok)?
        };
        Ok((input_dtypes, outputs))
    }

    /// Gives an unconnected input its source.
    fn connect(&mut self, source: Port, input: Port) -> Result<()> {
        let (node, index) = (self.node(input.node), input.index as usize);
        let given = self.fact(source).map_err(|error| invalid!("input {index}: {error}"));
        let checked = given
            .and_then(|given| node.op.signature.check_input(&node.attrs, index, node.input_dtypes[index], given.dtype));
        checked.map_err(|error| at_node(error, &node.name, node.op.name()))?;
        self.nodes[input.node as usize].inputs[index] = source;
        self.nodes[source.node as usize].consumers.push((source.index, input));
        Ok(())
    }

    /// Runs `change`, which may only add to the graph, and takes its additions back if it fails.
    pub fn transaction<R>(&mut self, change: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (count, library, versions) = (self.nodes.len(), self.library.clone(), self.versions.clone());
        change(self).inspect_err(|_| {
            for node in self.nodes.split_off(count) {
                self.by_name.remove(&*node.name);
                for (source, _) in node.sources() {
                    let Some(source) = self.nodes.get_mut(source.node as usize) else { continue };
                    source.consumers.pop();
                }
            }
            (self.library, self.versions) = (library, versions);
        })
    }
}
