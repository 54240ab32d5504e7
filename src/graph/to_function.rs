//! Makes a function of part of a graph.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{BYTES_A_NODE, Function, Graph, NodeId, Port};
use crate::compute::hash::fingerprint;
use crate::error::Result;
use crate::memory::ensure_room;
use crate::op::Argument;
use crate::proto::function_def::{ControlRetEntry, RetEntry};
use crate::proto::op_def::ArgDef;
use crate::proto::{self, FunctionDef, NodeDef, OpDef};

/// The ends of a function in a graph.
#[derive(Clone, Copy)]
pub struct Outline<'a> {
    pub arguments: &'a [Port],
    pub results: &'a [Port],
    pub effects: &'a [NodeId],
}

/// How a function presents itself. Where there are no names, they come from the nodes'.
#[derive(Default)]
pub struct Declaration {
    pub name: String,
    /// A hash of the definition in the name keeps any two different functions apart.
    pub appends_hash: bool,
    pub description: String,
    pub result_names: Option<Vec<String>>,
    pub effect_names: Option<Vec<String>>,
}

impl Graph {
    /// A function of what the results and the effects need. Its name starts like `stem`.
    pub fn to_function(&self, stem: &str, outline: Outline) -> Result<Arc<Function>> {
        let positions = self.argument_positions(outline.arguments);
        let roots = outline.results.iter().copied().chain(outline.effects.iter().copied().map(Port::control));
        let declaration = Declaration { name: identifier(stem), appends_hash: true, ..Declaration::default() };
        self.encode_function(declaration, outline, &self.ancestors(roots, |port| positions.contains_key(&port)))
    }

    /// A function of `body`, or if there is none of all the nodes but the arguments'.
    pub fn declare_function(
        &self,
        declaration: Declaration,
        outline: Outline,
        body: Option<Vec<NodeId>>,
    ) -> Result<Arc<Function>> {
        let (positions, name) = (self.argument_positions(outline.arguments), |port: &Port| &self.node(port.node).name);
        for port in outline.arguments.iter().chain(outline.results) {
            require!(
                !self.fact(*port)?.dtype.is_ref(),
                "a function cannot take or return '{}', a reference",
                name(port)
            )?;
        }
        let mut seen = HashSet::default();
        outline
            .arguments
            .iter()
            .try_for_each(|port| require!(seen.insert(port), "'{}' is among the inputs twice", name(port)))?;
        let body = match body {
            Some(body) => body,
            None => {
                let shared = outline.arguments.iter().find(|port| self.node(port.node).outputs.len() > 1);
                shared.map_or(Ok(()), |port| {
                    Err(invalid!("'{}' has several outputs, so the body's operations must be listed", name(port)))
                })?;
                (0..self.nodes.len() as NodeId)
                    .filter(|&node| !positions.contains_key(&Port { node, index: 0 }))
                    .collect()
            }
        };
        let inside: HashSet<_> = body.iter().collect();
        let read = body.iter().flat_map(|&id| self.node(id).sources().map(|edge| edge.0));
        for port in
            read.chain(outline.results.iter().copied()).chain(outline.effects.iter().copied().map(Port::control))
        {
            let is_known = inside.contains(&port.node) || positions.contains_key(&port);
            require!(
                is_known,
                "the function needs '{}', which is neither in its body nor among its inputs",
                name(&port)
            )?;
        }
        self.encode_function(declaration, outline, &body)
    }

    /// Waiting for a node that has no inputs, such as a placeholder, is waiting for the argument that it stands for.
    fn argument_positions(&self, arguments: &[Port]) -> HashMap<Port, usize> {
        let placeholders = arguments.iter().zip(0..).filter(|(port, _)| self.node(port.node).inputs.is_empty());
        placeholders
            .map(|(port, position)| (Port::control(port.node), position))
            .chain(arguments.iter().copied().zip(0..))
            .collect()
    }

    /// The nodes that `roots` need, in the graph's order, short of the outputs for which `is_given` holds.
    pub fn ancestors(&self, roots: impl IntoIterator<Item = Port>, is_given: impl Fn(Port) -> bool) -> Vec<NodeId> {
        let (mut is_needed, mut pending) = (vec![false; self.nodes.len()], Vec::from_iter(roots));
        while let Some(port) = pending.pop() {
            if !is_given(port) && !std::mem::replace(&mut is_needed[port.node as usize], true) {
                pending.extend(self.node(port.node).sources().map(|edge| edge.0));
            }
        }
        (0..).zip(is_needed).filter_map(|(id, is_needed)| is_needed.then_some(id)).collect()
    }

    fn encode_function(&self, declaration: Declaration, outline: Outline, body: &[NodeId]) -> Result<Arc<Function>> {
        ensure_room(body.len() * 4 * BYTES_A_NODE)?;
        let mut def = self.to_function_def(&declaration, outline, body)?;
        let hashed = declaration.appends_hash.then(|| proto::encode(&def)).transpose()?;
        let hash = hashed.map(|encoded| format!("_{:016x}", fingerprint(&encoded)));
        let signature = def.signature.get_or_insert_default();
        (signature.name, signature.description) =
            (declaration.name + &hash.unwrap_or_default(), declaration.description);
        Function::decode(proto::encode(&def)?.into()).map(Arc::new)
    }

    fn to_function_def(&self, declaration: &Declaration, outline: Outline, body: &[NodeId]) -> Result<FunctionDef> {
        let (Outline { arguments, results, effects }, positions) =
            (outline, self.argument_positions(outline.arguments));
        let given_names = declaration.result_names.iter().flatten().cloned();
        let mut taken: HashSet<String> =
            body.iter().map(|&id| self.node(id).name.to_string()).chain(given_names).collect();
        let mut describe = |port: Port, given: Option<&String>| -> Result<ArgDef> {
            let mut name = given.cloned().unwrap_or_else(|| identifier(&self.node(port.node).name));
            while given.is_none() && !taken.insert(name.clone()) {
                name = format!("{name}_{}", taken.len());
            }
            Ok(ArgDef { name, r#type: self.fact(port)?.dtype.base().0, ..ArgDef::default() })
        };
        let input_arg: Vec<_> = arguments.iter().map(|&port| describe(port, None)).collect::<Result<_>>()?;
        let output = |(index, &port)| {
            describe(port, declaration.result_names.as_ref().and_then(|names| names.get::<usize>(index)))
        };
        let output_arg: Vec<_> = results.iter().enumerate().map(output).collect::<Result<_>>()?;
        let spell = |port: Port| {
            let node = self.node(port.node);
            let mut outputs = Argument::ranges(&node.op.signature.outputs, &node.attrs);
            match (positions.get(&port), outputs.find(|(_, range)| range.contains(&(port.index as usize)))) {
                (Some(&position), None) => format!("^{}", input_arg[position].name),
                (Some(&position), Some(_)) => input_arg[position].name.clone(),
                (None, None) => format!("^{}", node.name),
                (None, Some((output, range))) => {
                    format!("{}:{}:{}", node.name, output.name, port.index as usize - range.start)
                }
            }
        };
        let node_def = |&id: &NodeId| {
            let node = self.node(id);
            Ok(NodeDef { input: node.sources().map(|edge| spell(edge.0)).collect(), ..self.to_node_def(node)? })
        };
        let effect_nodes = Vec::from_iter(effects.iter().map(|&id| self.node(id).name.to_string()));
        let control_output = declaration.effect_names.clone().unwrap_or_else(|| effect_nodes.clone());
        let returned = |(output, &port): (&ArgDef, _)| RetEntry { key: output.name.clone(), value: spell(port) };
        let awaited = |(name, node): (&String, String)| ControlRetEntry { key: name.clone(), value: node };
        Ok(FunctionDef {
            node_def: body.iter().map(node_def).collect::<Result<_>>()?,
            ret: output_arg.iter().zip(results).map(returned).collect(),
            control_ret: control_output.iter().zip(effect_nodes).map(awaited).collect(),
            signature: Some(OpDef {
                is_stateful: body.iter().any(|&id| self.node(id).op.signature.def.is_stateful),
                input_arg,
                output_arg,
                control_output,
                ..OpDef::default()
            }),
            ..FunctionDef::default()
        })
    }
}

/// A name that an argument may have: a small letter, and then those, digits and underscores.
pub fn identifier(name: &str) -> String {
    let name = name.trim_start_matches(|first: char| !first.is_ascii_alphabetic());
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' };
    if name.is_empty() { "unknown".into() } else { name.chars().map(plain).collect() }
}
