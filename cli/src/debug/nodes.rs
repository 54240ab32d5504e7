//! The commands that describe the graph.

use std::collections::HashSet;
use std::path::Path;

use tenrill::error::Result;
use tenrill::graph::{Graph, NodeId, Port, TensorName};

use super::record::Record;
use super::{source, tensors};
use crate::job::full_name;
use crate::terminal::{printable, table};

/// By its name or an output's, or else by a signature's key.
pub fn find_node(graph: &Graph, record: &Record, name: &str) -> Result<NodeId> {
    graph.require(TensorName::parse(name).node).or_else(|_| find_tensor(graph, record, name).map(|port| port.node))
}

/// By name, or else by a signature's key.
pub fn find_tensor(graph: &Graph, record: &Record, name: &str) -> Result<Port> {
    graph.port(name).or_else(|error| record.request.name_of(name).map_or(Err(error), |name| graph.port(name)))
}

#[derive(Clone, Copy)]
pub enum Direction {
    Inputs,
    Outputs,
}

impl Direction {
    /// The nodes next to this one, each with the output on the edge. Control edges come last.
    fn neighbours(self, graph: &Graph, id: NodeId) -> Vec<(NodeId, Port)> {
        let node = graph.node(id);
        match self {
            Self::Inputs => node.sources().map(|(source, _)| (source.node, source)).collect(),
            Self::Outputs => {
                let outputs = (0..node.outputs.len() as u32).chain([Port::CONTROL]);
                outputs
                    .flat_map(|index| node.consumers(index).map(move |input| (input.node, Port { node: id, index })))
                    .collect()
            }
        }
    }

    fn label(self, graph: &Graph, (id, edge): (NodeId, Port)) -> String {
        match (self, edge.index) {
            (_, Port::CONTROL) => format!("^{}", graph.node(id).name),
            (Self::Inputs, _) => full_name(graph, edge),
            (Self::Outputs, _) => graph.node(id).name.to_string(),
        }
    }
}

#[derive(clap::Args)]
pub struct Info {
    #[arg(value_name = "NODE")]
    node: String,
    /// List its attributes too
    #[arg(short, long)]
    attributes: bool,
    /// List its values in this run too
    #[arg(short, long)]
    dumps: bool,
    /// Print the lines around the one that made it
    #[arg(short, long)]
    traceback: bool,
}

impl Info {
    pub fn run(&self, graph: &Graph, record: &Record, folder: &Path) -> Result<String> {
        let id = find_node(graph, record, &self.node)?;
        let (node, mut rows) = (graph.node(id), Vec::new());
        let mut add = |role: &str, text: String, detail: String| rows.push([role.into(), text, detail]);
        let kind = |port| graph.fact(port).map(|fact| format!(" {} {}", fact.dtype, fact.shape)).unwrap_or_default();
        node.device.iter().for_each(|device| add("device", device.to_string(), String::new()));
        for (role, direction) in [("input", Direction::Inputs), ("read by", Direction::Outputs)] {
            for (other, edge) in direction.neighbours(graph, id) {
                let kind = if matches!(direction, Direction::Inputs) { kind(edge) } else { String::new() };
                add(role, direction.label(graph, (other, edge)), format!("({}){kind}", graph.node(other).op.name()));
            }
        }
        for port in (0..node.outputs.len() as u32).map(|index| Port { node: id, index }) {
            add("output", full_name(graph, port), kind(port).trim().into());
        }
        for (name, value) in node.attrs.iter().filter(|_| self.attributes) {
            add("attribute", name.into(), value.to_string());
        }
        let mut text =
            format!("Node {} ({})\n{}", printable(&node.name), printable(node.op.name()), table(2, "<<<", rows));
        if let Some((file, line)) = source::place(node) {
            text += &format!("Made at {}:{line}\n", printable(file));
            text += &source::excerpt(&folder.join(file), line, if self.traceback { 3 } else { 0 });
        }
        if self.dumps {
            let values =
                Vec::from_iter(record.require_begun()?.tensors().filter(|entry| entry.about.node == *node.name));
            text += &tensors::rows(&values);
        }
        Ok(text)
    }
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Tree {
    #[arg(value_name = "NODE")]
    node: String,
    /// Follow control edges too, which are marked ^
    #[arg(short, long)]
    control: bool,
    /// Go on from each neighbour
    #[arg(short, long)]
    recursive: bool,
    /// How far to go with -r
    #[arg(short, long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    depth: u16,
    /// Show each node's op
    #[arg(short = 't', long)]
    op_type: bool,
}

impl Tree {
    /// A node that is met again is not opened again, so the tree is no larger than the graph.
    pub fn run(&self, graph: &Graph, record: &Record, direction: Direction) -> Result<String> {
        let root = find_node(graph, record, &self.node)?;
        let most = if self.recursive { usize::from(self.depth) } else { 1 };
        let neighbours = |id, depth| {
            let followed = direction
                .neighbours(graph, id)
                .into_iter()
                .filter(|edge| self.control || edge.1.index != Port::CONTROL);
            Vec::from_iter(followed.rev().map(|edge| (edge, depth)))
        };
        let (mut text, mut pending) = (printable(&graph.node(root).name) + "\n", neighbours(root, 1));
        let mut opened = HashSet::from([root]);
        while let Some((edge, depth)) = pending.pop() {
            let (op, further) = (graph.node(edge.0).op.name(), neighbours(edge.0, depth + 1));
            let note = match () {
                () if further.is_empty() || !self.recursive => "",
                () if depth == most => " ...",
                () if !opened.insert(edge.0) => " (see above)",
                () => {
                    pending.extend(further);
                    ""
                }
            };
            let op = if self.op_type { format!(" ({op})") } else { String::new() };
            text += &format!("{}{}{note}\n", "  ".repeat(depth), printable(direction.label(graph, edge) + &op));
        }
        Ok(text)
    }
}

#[derive(clap::Args)]
pub struct Math {
    #[arg(value_name = "TENSOR")]
    tensor: String,
    /// Show the tensors this many ops back as their names
    #[arg(short, long, default_value_t = 8)]
    depth: usize,
    /// Show constants as their names
    #[arg(short, long)]
    names: bool,
}

impl Math {
    pub fn run(&self, graph: &Graph, record: &Record) -> Result<String> {
        let port = find_tensor(graph, record, &self.tensor)?;
        let formula = graph.formula(port, self.names, self.depth)?;
        Ok(printable(format_args!("{} = {formula}", graph.tensor_name(port))) + "\n")
    }
}
