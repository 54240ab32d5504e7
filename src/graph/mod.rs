//! Graphs: lists of checked nodes that are never removed, with a library of functions.

mod call_shapes;
mod description;
mod edit;
mod export;
mod format;
mod formula;
pub mod frames;
mod function;
mod import;
mod mutate;
mod name;
mod naming;
mod order;
mod to_function;
mod while_loop;
mod writer;

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use smallvec::SmallVec;

pub use self::description::Description;
pub use self::format::{decode_graph_def, foreign_format};
pub use self::function::{Body, Function, GRADIENT_OP_TYPE, Library};
pub use self::import::{ImportOptions, Imported};
pub use self::mutate::Revision;
pub use self::name::{Name, TensorName, check_node_name, escape_name};
pub use self::naming::{pop_scope, push_scope};
pub use self::order::topological_order;
pub use self::to_function::{Declaration, Outline, identifier};
pub use self::while_loop::{LoopPart, while_attrs};
pub use self::writer::Writer;
use crate::error::{Error, Result, suggestions};
use crate::memory::{ensure_growth, ensure_room};
use crate::op::{self, Argument, Attrs, DTypes, Fact, Facts, NodeView, OpType, Registry, Watcher};
use crate::proto::VersionDef;
use crate::tensor::PartialShape;

/// The GraphDef version of the TensorFlow release whose API this is.
pub const GRAPH_DEF_VERSION: i32 = 2474;

/// The deepest nesting of calls, branches and loops.
pub const MOST_NESTING: usize = 200;
/// The most nodes that the calls in one run, or one gradient, may expand to.
pub const MOST_INLINED: usize = 4_000_000;
/// Bounds the sum of [`surplus_outputs`] over a graph.
const MOST_SURPLUS: usize = 1 << 20;

/// What one more copy of a node takes: in a graph's store, in a copy of the graph, or as a protobuf.
const BYTES_A_NODE: usize = 3 * size_of::<Node>();

/// The outputs past those that an ordinary node has. A few bytes of a file can ask for a great many.
pub fn surplus_outputs(outputs: &[Fact]) -> usize {
    outputs.len().saturating_sub(16)
}

/// The attribute under which a node's source is exported. TensorFlow ignores it.
const SOURCE: &str = "_source";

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

    /// The source of the control edges from a node.
    pub fn control(node: NodeId) -> Self {
        Self { node, index: Self::CONTROL }
    }
}

/// A node before it is checked and added.
pub struct Draft {
    pub name: Name,
    pub op: Arc<OpType>,
    pub device: Option<Name>,
    pub attrs: Attrs,
    pub inputs: SmallVec<Port, 2>,
    pub control_inputs: Vec<NodeId>,
    pub source: Option<Name>,
    pub annotations: Option<Box<Annotations>>,
}

impl Draft {
    pub fn new(name: Name, op: Arc<OpType>, inputs: impl IntoIterator<Item = Port>, attrs: Attrs) -> Self {
        let inputs = inputs.into_iter().collect();
        Self { name, op, device: None, attrs, inputs, control_inputs: Vec::new(), source: None, annotations: None }
    }
}

/// Parts of a NodeDef that only pass from import to export.
#[derive(Clone)]
pub struct Annotations {
    pub debug_info: Bytes,
    pub full_type: Bytes,
}

#[derive(Clone)]
pub struct Node {
    pub name: Name,
    pub op: Arc<OpType>,
    pub device: Option<Name>,
    pub attrs: Arc<Attrs>,
    /// Earlier nodes' outputs, except where a `Merge` closes a loop, or a loop has grown.
    pub inputs: SmallVec<Port, 2>,
    pub input_dtypes: DTypes,
    pub control_inputs: Vec<NodeId>,
    pub outputs: Facts,
    /// The `file:line` that made it.
    pub source: Option<Name>,
    /// Why the node, having been changed, is not valid.
    fault: Option<Error>,
    /// Each output index that is read, and the input that reads it.
    consumers: SmallVec<(u32, Port), 1>,
    annotations: Option<Box<Annotations>>,
}

impl Node {
    /// Says that an error is about this node.
    pub fn blame(&self, error: Error) -> Error {
        at_node(error, &self.name, self.op.name(), self.source.as_ref())
    }

    /// Fails if a change has left the node invalid.
    pub fn check_valid(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), |fault| Err(self.blame(fault)))
    }

    /// The inputs that read an output, or with [`Port::CONTROL`] the nodes that wait for this one.
    pub fn consumers(&self, output: u32) -> impl Iterator<Item = Port> {
        self.consumers.iter().filter(move |edge| edge.0 == output).map(|edge| edge.1)
    }

    /// Each output that the node reads and the input that does, and then its control edges.
    pub fn sources(&self) -> impl Iterator<Item = (Port, u32)> {
        let control = self.control_inputs.iter().map(|&node| (Port::control(node), Port::CONTROL));
        self.inputs.iter().copied().zip(0..).chain(control)
    }
}

/// Says which node an error is about.
pub fn at_node(error: Error, name: &str, op: &str, source: Option<&Name>) -> Error {
    match source {
        Some(source) => error.within(format_args!("node '{name}' ({op}, made at {source})")),
        None => error.within(format_args!("node '{name}' ({op})")),
    }
}

pub struct Graph {
    pub registry: &'static Registry,
    pub library: Arc<Library>,
    pub versions: VersionDef,
    nodes: Vec<Node>,
    surplus: usize,
    by_name: HashMap<Name, NodeId>,
    names: naming::Names,
    watchers: HashMap<Port, Arc<dyn Watcher>>,
    shapes: Shapes,
    revision: Revision,
    /// In a transaction, the nodes that have grown, for a failure to restore.
    originals: Option<Vec<edit::Original>>,
}

/// How a graph infers its shapes.
enum Shapes {
    Inferred,
    /// In a function's body, for the sake of one call.
    InferredForCall(call_shapes::Budget),
    /// In a function's body for a plan, which infers its own, and for an eager op.
    Skipped,
}

/// Stands for an input that a later node gives, through [`Graph::connect`].
pub const UNCONNECTED: Port = Port { node: NodeId::MAX, index: 0 };

impl Graph {
    pub fn new(registry: &'static Registry) -> Self {
        let versions = VersionDef { producer: GRAPH_DEF_VERSION, ..VersionDef::default() };
        Self {
            registry,
            library: Arc::default(),
            versions,
            nodes: Vec::new(),
            surplus: 0,
            by_name: HashMap::default(),
            names: naming::Names::default(),
            watchers: HashMap::default(),
            shapes: Shapes::Inferred,
            revision: Revision::default(),
            originals: None,
        }
    }

    /// An empty graph with the same ops, functions and version.
    pub fn sibling(&self) -> Self {
        Self { library: self.library.clone(), versions: self.versions.clone(), ..Self::new(self.registry) }
    }

    /// As [`Self::sibling`], for nodes whose shapes are never asked for. It runs no shape function, some of which
    /// refuse what is unknown.
    pub fn sibling_without_shapes(&self) -> Self {
        Self { shapes: Shapes::Skipped, ..self.sibling() }
    }

    /// A graph with the same nodes under the same ids. They share their constants.
    pub fn duplicate(&self) -> Result<Self> {
        self.ensure_room_to_walk()?;
        Ok(Self { nodes: self.nodes.clone(), surplus: self.surplus, by_name: self.by_name.clone(), ..self.sibling() })
    }

    /// Goes before work that keeps something for each node.
    pub fn ensure_room_to_walk(&self) -> Result<()> {
        ensure_room(self.nodes.len() * BYTES_A_NODE)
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

    /// `wanted`, with a number after it if a node has that name already.
    pub fn unused_name(&self, wanted: String) -> Name {
        let mut numbered = (self.nodes.len()..).map(|number| format!("{wanted}_{number}"));
        let other = self.find(&wanted).and_then(|_| numbered.find(|name| self.find(name).is_none()));
        other.as_ref().unwrap_or(&wanted).as_str().into()
    }

    /// Whether a node has this name, or is in a scope of this name.
    pub fn has_scope(&self, name: &str) -> bool {
        self.nodes
            .iter()
            .filter_map(|node| node.name.strip_prefix(name))
            .any(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// `wanted`, or else the first of `wanted_1`, `wanted_2` and so on, that is no node's name or scope.
    pub fn unused_scope(&self, wanted: &str) -> String {
        let endings = self.nodes.iter().filter_map(|node| node.name.strip_prefix(wanted)?.split('/').next());
        let taken: foldhash::HashSet<_> = endings.collect();
        let mut endings = std::iter::once(String::new()).chain((1u64..).map(|number| format!("_{number}")));
        wanted.to_owned() + &endings.find(|ending| !taken.contains(ending.as_str())).expect("there are endless numbers")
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
            node.blame(error!(OutOfRange, "there is no output {index}, as it has {count}"))
        })
    }

    /// Adds to what is known of an output's shape.
    pub fn refine_shape(&mut self, port: Port, shape: &PartialShape) -> Result<()> {
        let merged = self.fact(port)?.shape.merge(shape).map_err(|error| self.node(port.node).blame(error))?;
        self.nodes[port.node as usize].outputs[port.index as usize].shape = merged;
        Ok(())
    }

    pub fn watcher(&self, port: Port) -> Option<&Arc<dyn Watcher>> {
        self.watchers.get(&port)
    }

    /// Runs `change`, and notes that the nodes that it adds were made at `source`.
    pub fn made_at<R>(&mut self, source: Option<Name>, change: impl FnOnce(&mut Self) -> R) -> R {
        let (first, result) = (self.nodes.len(), change(self));
        self.nodes[first..].iter_mut().for_each(|node| node.source.clone_from(&source));
        result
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

    /// Adds a stand-in for a value of which `fact` is known, such as a function's argument.
    pub fn add_placeholder(&mut self, name: &str, fact: Fact) -> Result<Port> {
        let mut attrs = Attrs::default();
        attrs.set("dtype", fact.dtype.base());
        let node = self.add(Draft::new(self.unused_name(name.into()), self.op_type("Placeholder")?, [], attrs))?;
        self.nodes[node as usize].outputs[0] = fact.dereferenced();
        Ok(Port { node, index: 0 })
    }

    /// Adds a node that only waits for others.
    pub fn add_no_op(&mut self, name: &str, control_inputs: Vec<NodeId>) -> Result<NodeId> {
        let draft = Draft::new(self.unused_name(name.into()), self.op_type("NoOp")?, [], Attrs::default());
        self.add(Draft { control_inputs, ..draft })
    }

    fn add_from_version(&mut self, mut draft: Draft, producer: i32, looks_into_calls: bool) -> Result<NodeId> {
        ensure_growth(self.nodes.len(), 1, BYTES_A_NODE)?;
        let (input_dtypes, outputs) = self
            .check(&mut draft, producer, looks_into_calls)
            .map_err(|error| at_node(error, &draft.name, draft.op.name(), draft.source.as_ref()))?;
        self.surplus += surplus_outputs(&outputs);
        let Draft { name, op, device, attrs, inputs, control_inputs, source, annotations } = draft;
        let (id, attrs, consumers) = (self.nodes.len() as NodeId, Arc::new(attrs), SmallVec::new());
        let node = Node {
            name,
            op,
            device,
            attrs,
            inputs,
            input_dtypes,
            control_inputs,
            outputs,
            source,
            fault: None,
            consumers,
            annotations,
        };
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
        let checked = self.check_node(&draft.name, &draft.op, &mut draft.attrs, &draft.inputs, looks_into_calls)?;
        if self.surplus + surplus_outputs(&checked.1) > MOST_SURPLUS {
            return Err(error!(
                ResourceExhausted,
                "the graph's lists of outputs hold more than {MOST_SURPLUS} tensors"
            ));
        }
        Ok(checked)
    }

    /// Completes the attributes, and returns the inputs' dtypes and the outputs' facts.
    fn check_node(
        &self,
        name: &str,
        op: &OpType,
        attrs: &mut Attrs,
        ports: &[Port],
        looks_into_calls: bool,
    ) -> Result<(DTypes, Facts)> {
        let signature = &op.signature;
        signature.complete(attrs)?;
        let input_dtypes = Argument::dtypes(&signature.inputs, attrs)?;
        let output_dtypes = Argument::dtypes(&signature.outputs, attrs)?;
        let (given, expected) = (ports.len(), input_dtypes.len());
        require!(given == expected, "it has {given} inputs, but needs {expected}: {signature}")?;
        let unconnected = Fact::default();
        let mut inputs = SmallVec::<&Fact, 4>::new();
        for (index, (&port, &dtype)) in ports.iter().zip(&input_dtypes).enumerate() {
            if port == UNCONNECTED {
                inputs.push(&unconnected);
                continue;
            }
            inputs.push(self.fact(port).map_err(|error| invalid!("input {index}: {error}"))?);
            signature.check_input(attrs, index, dtype, inputs[index].dtype)?;
        }
        let is_generic = attrs.iter().any(|(_, value)| matches!(value, op::AttrValue::Placeholder(_)));
        let node = NodeView { name, op: signature.name(), attrs, inputs: &inputs, output_dtypes: &output_dtypes };
        let outputs = if matches!(self.shapes, Shapes::Skipped) || is_generic {
            output_dtypes.iter().map(|&dtype| Fact::new(dtype, PartialShape::UNKNOWN)).collect()
        } else {
            looks_into_calls.then(|| self.call_facts(node)).flatten().map_or_else(|| op::infer(op, node), Ok)?
        };
        Ok((input_dtypes, outputs))
    }

    /// Gives an unconnected input its source.
    pub fn connect(&mut self, source: Port, input: Port) -> Result<()> {
        let (node, index) = (self.node(input.node), input.index as usize);
        let given = self.fact(source).map_err(|error| invalid!("input {index}: {error}"));
        let checked = given
            .and_then(|given| node.op.signature.check_input(&node.attrs, index, node.input_dtypes[index], given.dtype));
        checked.map_err(|error| node.blame(error))?;
        self.nodes[input.node as usize].inputs[index] = source;
        self.nodes[source.node as usize].consumers.push((source.index, input));
        Ok(())
    }
}
