//! A graph in Graphviz's language, with a frame around each name scope.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use tenrill::graph::{Graph, Node, Port};

use crate::terminal::{counted, printable};

/// Graphviz cannot nest frames without end.
const MOST_DEPTH: usize = 64;

/// A string in which no character has a meaning. Graphviz reads HTML entities even in plain labels.
fn quoted(lines: &[&str]) -> String {
    let line = |text: &&str| printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", Vec::from_iter(lines.iter().map(line)).join("\\n"))
}

/// Nodes in scopes deeper than `depth` are drawn as one box for each scope at that depth.
pub fn write(out: &mut dyn Write, graph: &Graph, depth: Option<usize>) -> io::Result<()> {
    let depth = depth.unwrap_or(MOST_DEPTH).clamp(1, MOST_DEPTH);
    // Sorting by path brings each scope's boxes together.
    let mut boxes = BTreeMap::<Vec<&str>, Vec<usize>>::new();
    for (id, node) in graph.nodes().iter().enumerate() {
        boxes.entry(node.name.split('/').take(depth).collect()).or_default().push(id);
    }
    writeln!(out, "digraph model {{")?;
    writeln!(out, "graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color=gray60, newrank=true];")?;
    writeln!(out, "node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", color=gray40];")?;
    writeln!(out, "edge [fontname=Helvetica, fontsize=8, color=gray40, fontcolor=gray30];")?;
    let (mut box_of, mut open): (_, &[&str]) = (vec![0; graph.nodes().len()], &[]);
    for (number, (path, ids)) in boxes.iter().enumerate() {
        let (name, scopes) = path.split_last().expect("a name has a part");
        let shared = open.iter().zip(scopes).take_while(|(a, b)| a == b).count();
        write!(out, "{}", "}\n".repeat(open.len() - shared))?;
        for (level, scope) in scopes.iter().enumerate().skip(shared) {
            writeln!(out, "subgraph cluster_{number}_{level} {{ label={};", quoted(&[scope]))?;
        }
        let (kind, colour) = match ids[..] {
            [id] => (graph.nodes()[id].op.name().to_owned(), colour(&graph.nodes()[id])),
            _ => (counted(ids.len(), "node"), "lavender"),
        };
        let label = if kind == *name { quoted(&[name]) } else { quoted(&[name, &kind]) };
        writeln!(out, "n{number} [label={label}, fillcolor={colour}];")?;
        ids.iter().for_each(|&id| box_of[id] = number);
        open = scopes;
    }
    write!(out, "{}", "}\n".repeat(open.len()))?;
    let mut drawn = BTreeSet::new();
    for (node, &to) in graph.nodes().iter().zip(&box_of) {
        for (source, _) in node.sources() {
            let from = box_of[source.node as usize];
            if from != to && drawn.insert((from, to)) {
                writeln!(out, "n{from} -> n{to} [{}];", edge_style(graph, source))?;
            }
        }
    }
    writeln!(out, "}}")
}

fn colour(node: &Node) -> &'static str {
    match node.op.name() {
        "Placeholder" => "palegreen",
        "VarHandleOp" | "Variable" | "VariableV2" => "lightgoldenrod1",
        "Const" => "gray92",
        _ => "white",
    }
}

fn edge_style(graph: &Graph, source: Port) -> String {
    match graph.fact(source).map(|fact| &fact.shape) {
        Ok(shape) if shape.rank() > Some(0) => format!("label={}", quoted(&[&format!(" {shape}")])),
        Ok(_) => String::new(),
        Err(_) => "style=dashed".into(),
    }
}
