//! Functions. A body stays encoded until a plan calls it, as most of a SavedModel's functions never run.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::import::Dialect;
use super::{Graph, NodeId, Port, Shapes};
use crate::error::{Result, suggestions};
use crate::op::{Argument, Attrs, Fact, FunctionRef, OpType, Registry, Signature};
use crate::proto::attr_value::Value;
use crate::proto::{self, FunctionDef, FunctionDefLibrary, FunctionHeader, GradientDef, NodeDef, RegisteredGradient};
use crate::tensor::PartialShape;

/// The attribute by which a node asks for another gradient than its op's.
pub const GRADIENT_OP_TYPE: &str = "_gradient_op_type";

pub struct Function {
    pub op_type: Arc<OpType>,
    encoded: Bytes,
}

/// A function as a graph of its own.
pub struct Body {
    pub graph: Graph,
    /// The first nodes are placeholders for this many arguments.
    pub arguments: usize,
    pub results: Vec<Port>,
    /// Nodes that run on every call, whether or not a result needs them.
    pub effects: Vec<NodeId>,
}

impl Function {
    pub fn decode(encoded: Bytes) -> Result<Self> {
        let header: FunctionHeader = proto::decode("FunctionDef", encoded.clone())?;
        let signature = Signature::of_function(header.signature.unwrap_or_default())?;
        Ok(Self { op_type: OpType::new(signature, None)?, encoded })
    }

    pub fn name(&self) -> &str {
        self.op_type.name()
    }

    pub(super) fn encoded_len(&self) -> usize {
        self.encoded.len()
    }

    pub fn decoded(&self) -> Result<FunctionDef> {
        proto::decode("FunctionDef", self.encoded.clone())
    }

    /// One of the attributes that describe the function itself, and not a call of it.
    pub fn attr(&self, name: &str) -> Result<proto::AttrValue> {
        let found = self.decoded()?.attr.into_iter().rfind(|entry| entry.key == name);
        Ok(found
            .ok_or_else(|| invalid!("function '{}' has no attribute '{name}'", self.name()))?
            .value
            .unwrap_or_default())
    }

    pub fn with_attr(&self, name: &str, value: proto::AttrValue) -> Result<Self> {
        let mut def = self.decoded()?;
        def.attr.retain(|entry| entry.key != name);
        def.attr.push(proto::function_def::AttrEntry { key: name.into(), value: Some(value) });
        Ok(Self { op_type: self.op_type.clone(), encoded: proto::encode(&def)?.into() })
    }

    /// The definition, with its maps sorted so that equal functions compare equal.
    fn canonical(&self) -> Result<FunctionDef> {
        let mut def = self.decoded()?;
        def.node_def.iter_mut().for_each(|node| node.attr.sort_by(|a, b| a.key.cmp(&b.key)));
        def.attr.sort_by(|a, b| a.key.cmp(&b.key));
        def.ret.sort_by(|a, b| a.key.cmp(&b.key));
        def.control_ret.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(FunctionDef { arg_attr: Vec::new(), resource_arg_unique_id: Vec::new(), ..def })
    }

    /// Builds the body for a call from `caller`. `bindings` give the function's own attributes.
    pub fn instantiate(&self, caller: &Graph, bindings: &Attrs) -> Result<Body> {
        self.build_body(caller, bindings.clone(), Shapes::Skipped, &[])
            .map_err(|error| error.within(format_args!("function '{}'", self.name())))
    }

    /// As [`Self::instantiate`], with the static facts that follow from those of the arguments.
    pub fn instantiate_for(&self, caller: &Graph, bindings: &Attrs, arguments: &[&Fact]) -> Result<Body> {
        self.build_body(caller, bindings.clone(), Shapes::Inferred, arguments)
            .or_else(|_| self.instantiate(caller, bindings))
    }

    /// A value for an attribute that calls this function, which must have no attributes of its own.
    pub fn reference(&self) -> FunctionRef {
        FunctionRef { name: self.name().to_owned(), attrs: Attrs::default() }
    }

    pub fn is_stateful(&self) -> bool {
        self.op_type.signature.def.is_stateful
    }

    /// `known` is what inference may assume of the arguments.
    pub(super) fn build_body(
        &self,
        caller: &Graph,
        mut bindings: Attrs,
        shapes: Shapes,
        known: &[&Fact],
    ) -> Result<Body> {
        let def = self.decoded()?;
        let signature = &self.op_type.signature;
        signature.complete(&mut bindings)?;
        if let Some(list) = signature.inputs.iter().find(|argument| argument.is_list()) {
            return Err(error!(Unimplemented, "its argument '{}' is a list", list.name));
        }
        let mut graph = Graph { shapes, ..caller.sibling() };
        let dtypes = Argument::dtypes(&signature.inputs, &bindings)?;
        for (index, (argument, dtype)) in signature.inputs.iter().zip(dtypes).enumerate() {
            let fact = known.get(index).filter(|fact| fact.dtype.base() == dtype.base());
            let fact = fact.map_or_else(|| Fact::new(dtype, PartialShape::UNKNOWN), |&fact| fact.clone());
            graph.add_placeholder(&argument.name, fact)?;
        }
        graph.import_nodes(
            def.node_def,
            &Default::default(),
            Dialect::Function(&bindings),
            caller.versions.producer,
        )?;

        let returned: BTreeMap<_, _> = def.ret.iter().map(|entry| (&entry.key, &entry.value)).collect();
        let mut results = Vec::new();
        for output in &signature.outputs {
            let source = returned
                .get(&output.name)
                .ok_or_else(|| invalid!("nothing is returned for output '{}'", output.name))?;
            let (node, selector) = source.split_once(':').unwrap_or((source, ""));
            results.extend(graph.select_outputs(graph.require(node)?, selector)?);
        }
        let dtypes = results.iter().map(|&port| Ok(graph.fact(port)?.dtype.base())).collect::<Result<Vec<_>>>()?;
        let declared = Argument::dtypes(&signature.outputs, &bindings)?;
        require!(*dtypes == *declared, "it returns {dtypes:?}, but declares {declared:?}")?;
        let mut effects: Vec<_> =
            def.control_ret.iter().map(|entry| graph.require(&entry.value)).collect::<Result<_>>()?;
        // Functions from before control outputs existed run all of their stateful nodes.
        if effects.is_empty() {
            let has_effects =
                |op_type: &OpType| op_type.signature.def.is_stateful && !op_type.op.is_some_and(|op| op.only_reads);
            effects.extend((0..).zip(&graph.nodes).filter(|(_, node)| has_effects(&node.op)).map(|(id, _)| id));
        }
        Ok(Body { graph, arguments: signature.inputs.len(), results, effects })
    }
}

impl Graph {
    /// Adds a function, and perhaps the one that is its gradient; or neither.
    pub fn add_function(&mut self, function: &Arc<Function>, gradient: Option<&Arc<Function>>) -> Result<()> {
        let link = |gradient: &Arc<Function>| GradientDef {
            function_name: function.name().into(),
            gradient_func: gradient.name().into(),
        };
        let functions = [function].into_iter().chain(gradient).map(|each| each.encoded.clone()).collect();
        let added = FunctionDefLibrary {
            function: functions,
            gradient: gradient.map(link).into_iter().collect(),
            registered_gradients: Vec::new(),
        };
        match gradient {
            None => Arc::make_mut(&mut self.library).add(function.clone(), self.registry),
            Some(_) => self.transaction(|graph| Arc::make_mut(&mut graph.library).extend(added, graph.registry)),
        }
    }

    /// The outputs that a function body means by `node`, `node:argument` or `node:argument:index`.
    pub(super) fn select_outputs(&self, id: NodeId, selector: &str) -> Result<impl Iterator<Item = Port> + use<>> {
        let node = self.node(id);
        let (name, index) = selector.split_once(':').map_or((selector, None), |(name, index)| (name, Some(index)));
        let mut range =
            if name.is_empty() { 0..1 } else { Argument::range(&node.op.signature.outputs, &node.attrs, name)? };
        if let Some(index) = index {
            let chosen = index.parse().ok().and_then(|index| range.nth(index));
            range = chosen
                .map(|at| at..at + 1)
                .ok_or_else(|| invalid!("node '{}' has no output '{selector}'", node.name))?;
        }
        Ok(range.map(move |index| Port { node: id, index: index as u32 }))
    }
}

#[derive(Clone, Default)]
pub struct Library {
    functions: BTreeMap<String, Arc<Function>>,
    gradients: BTreeMap<String, String>,
    /// The function for each `_gradient_op_type` of Python's custom gradients.
    named_gradients: BTreeMap<String, String>,
}

impl Library {
    pub fn get(&self, name: &str) -> Option<&Arc<Function>> {
        self.functions.get(name)
    }

    pub fn require(&self, name: &str) -> Result<&Arc<Function>> {
        let names = || self.functions.keys().map(String::as_str);
        self.get(name)
            .ok_or_else(|| error!(NotFound, "the graph has no function '{name}'{}", suggestions(name, names())))
    }

    /// The function that is declared to be the gradient of the function `name`.
    pub fn gradient_of(&self, name: &str) -> Option<&Arc<Function>> {
        self.get(self.gradients.get(name)?)
    }

    pub fn named_gradient(&self, name: &str) -> Option<&Arc<Function>> {
        self.get(self.named_gradients.get(name)?)
    }

    pub fn functions(&self) -> impl Iterator<Item = &Arc<Function>> {
        self.functions.values()
    }

    /// Adding a function again is harmless, but a name cannot get a second meaning.
    pub fn add(&mut self, function: Arc<Function>, registry: &Registry) -> Result<()> {
        let name = function.name();
        require!(!registry.contains(name), "function '{name}' has the name of an op")?;
        if let Some(known) = self.get(name) {
            let same = known.encoded == function.encoded || known.canonical()? == function.canonical()?;
            return require!(same, "the graph already has a different function named '{name}'");
        }
        self.functions.insert(name.to_owned(), function);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.functions.remove(name);
    }

    pub(super) fn extend(&mut self, library: FunctionDefLibrary, registry: &Registry) -> Result<()> {
        for encoded in library.function {
            self.add(Arc::new(Function::decode(encoded)?), registry)?;
        }
        for GradientDef { function_name, gradient_func } in library.gradient {
            let known = self.gradients.entry(function_name.clone()).or_insert_with(|| gradient_func.clone());
            require!(*known == gradient_func, "function '{function_name}' already has the gradient '{known}'")?;
        }
        let named = library.registered_gradients.into_iter();
        self.named_gradients.extend(named.map(|named| (named.registered_op_type, named.gradient_func)));
        Ok(())
    }

    /// The part of the library that `nodes` need, to run or to be differentiated.
    pub(super) fn needed_by(&self, nodes: &[NodeDef]) -> Result<Self> {
        let (mut needed, mut pending) = (Self::default(), Vec::from_iter(nodes.iter().flat_map(mentioned_names)));
        while let Some(name) = pending.pop() {
            for (all, kept) in
                [(&self.gradients, &mut needed.gradients), (&self.named_gradients, &mut needed.named_gradients)]
            {
                pending.extend(
                    all.get(&name).filter(|&gradient| kept.insert(name.clone(), gradient.clone()).is_none()).cloned(),
                );
            }
            if let Some(function) = self.get(&name)
                && needed.functions.insert(name, function.clone()).is_none()
            {
                pending.extend(function.decoded()?.node_def.iter().flat_map(mentioned_names));
            }
        }
        Ok(needed)
    }

    pub(super) fn to_proto(&self) -> FunctionDefLibrary {
        let gradient = |(name, gradient): (&String, &String)| GradientDef {
            function_name: name.clone(),
            gradient_func: gradient.clone(),
        };
        let named = |(name, gradient): (&String, &String)| RegisteredGradient {
            registered_op_type: name.clone(),
            gradient_func: gradient.clone(),
        };
        FunctionDefLibrary {
            function: self.functions.values().map(|function| function.encoded.clone()).collect(),
            gradient: self.gradients.iter().map(gradient).collect(),
            registered_gradients: self.named_gradients.iter().map(named).collect(),
        }
    }
}

/// Whatever in a node may name a function or a gradient.
fn mentioned_names(node: &NodeDef) -> Vec<String> {
    let mut names = vec![node.op.clone()];
    for (key, value) in node.attr.iter().filter_map(|entry| Some((&entry.key, entry.value.as_ref()?.value.as_ref()?))) {
        match value {
            Value::Func(function) => names.push(function.name.clone()),
            Value::List(list) => names.extend(list.func.iter().map(|function| function.name.clone())),
            Value::S(name) if key == GRADIENT_OP_TYPE => names.push(String::from_utf8_lossy(name).into_owned()),
            _ => {}
        }
    }
    names
}
