//! Makes a function of part of a graph.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Function, Graph, NodeId, Port};
use crate::compute::hash::fingerprint;
use crate::error::Result;
use crate::op::Argument;
use crate::proto::function_def::{ControlRetEntry, RetEntry};
use crate::proto::op_def::ArgDef;
use crate::proto::{FunctionDef, Message, NodeDef, OpDef};

/// The ends of a function in a graph. Its body is what the results and the effects need, short of the arguments.
#[derive(Clone, Copy)]
pub struct Outline<'a> {
    pub arguments: &'a [Port],
    pub results: &'a [Port],
    pub effects: &'a [NodeId],
}

impl Graph {
    /// The function's name is `stem` and a hash of its definition, so no two different functions share one.
    pub fn to_function(&self, stem: &str, outline: Outline) -> Result<Arc<Function>> {
        let mut def = self.to_function_def(outline)?;
        let name = format!("{}_{:016x}", identifier(stem), fingerprint(&def.encode_to_vec()));
        def.signature.get_or_insert_default().name = name;
        Function::decode(def.encode_to_vec().into()).map(Arc::new)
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

    fn to_function_def(&self, Outline { arguments, results, effects }: Outline) -> Result<FunctionDef> {
        // Waiting for a placeholder is waiting for the argument that it stands for.
        let mut positions: HashMap<Port, usize> = arguments.iter().copied().zip(0..).collect();
        let placeholders = arguments.iter().zip(0..).filter(|(port, _)| self.node(port.node).inputs.is_empty());
        positions.extend(placeholders.map(|(port, position)| (Port::control(port.node), position)));
        let roots = results.iter().copied().chain(effects.iter().copied().map(Port::control));
        let body = self.ancestors(roots, |port| positions.contains_key(&port));

        let mut taken: HashSet<String> = body.iter().map(|&id| self.node(id).name.to_string()).collect();
        let mut describe = |port: Port, stem: &str| -> Result<ArgDef> {
            let mut name = identifier(stem);
            while !taken.insert(name.clone()) {
                name = format!("{name}_{}", taken.len());
            }
            Ok(ArgDef { name, r#type: self.fact(port)?.dtype.base().0, ..ArgDef::default() })
        };
        let input_arg: Vec<_> =
            arguments.iter().map(|&port| describe(port, &self.node(port.node).name)).collect::<Result<_>>()?;
        let output_arg: Vec<_> = results.iter().map(|&port| describe(port, "output")).collect::<Result<_>>()?;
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
        let control_output: Vec<_> = effects.iter().map(|&id| self.node(id).name.to_string()).collect();
        let returned = |(output, &port): (&ArgDef, _)| RetEntry { key: output.name.clone(), value: spell(port) };
        let awaited = |name: &String| ControlRetEntry { key: name.clone(), value: name.clone() };
        Ok(FunctionDef {
            node_def: body.iter().map(node_def).collect::<Result<_>>()?,
            ret: output_arg.iter().zip(results).map(returned).collect(),
            control_ret: control_output.iter().map(awaited).collect(),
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
