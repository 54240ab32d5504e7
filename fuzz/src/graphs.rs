//! Imports a graph, runs it, differentiates it and exports it.

use std::collections::HashSet;
use std::time::Duration;

use tenrill::autodiff::add_gradients;
use tenrill::error::Result;
use tenrill::files::FileAccess;
use tenrill::graph::{Graph, ImportOptions, Node, NodeId, Port, decode_graph_def};
use tenrill::memory::Allowance;
use tenrill::op::TensorAttr;
use tenrill::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use tenrill::tensor::Tensor;

use crate::contained;

/// The attribute in which a placeholder carries the value to feed it.
pub const FEED: &str = "_feed";
const MOST_ENDS: usize = 6;

pub fn options() -> SessionOptions {
    SessionOptions { threads: 1, timeout: Some(Duration::from_millis(200)), ..SessionOptions::default() }
}

/// Returns whether some part of the graph ran to a result.
pub fn graph_def(bytes: &[u8]) -> bool {
    let (mut graph, allowance) = (Graph::new(tenrill::ops::registry()), Allowance::new((4 << 20) + 64 * bytes.len()));
    let imported = allowance.cover(|| graph.import(decode_graph_def(bytes)?, &ImportOptions::default()));
    assert!(!allowance.was_exceeded(), "a small graph took much memory to import");
    let graph = SharedGraph::new(graph.into());
    imported.is_ok() && exercise(Session::new(graph, options()))
}

/// Runs the nodes that nothing reads, and then the gradient of the last one.
pub fn exercise(session: Session) -> bool {
    let session = session.with_files(FileAccess::ReadUnder("no such folder".into()));
    let (inputs, ends) = (placeholders(&session.graph().read()), ends(&session.graph().read()));
    let (feeds, values): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
    let run = |fetches: &[Port], targets: &[NodeId]| {
        let (request, values) = (Request { feeds: &feeds, fetches, targets }, Vec::from_iter(&values));
        contained(|| session.fetch(request, &values, &RunOptions::default())).is_some()
    };
    let outputs = |node: NodeId| {
        let count = session.graph().read().node(node).outputs.len().min(16) as u32;
        Vec::from_iter((0..count).map(|index| Port { node, index }))
    };
    let results = ends.iter().filter(|&&end| run(&outputs(end), &[end])).count();
    if let Some(&last) = ends.last().map(|&end| outputs(end)).unwrap_or_default().first() {
        let gradients = contained(|| add_gradients(&mut session.graph().write(), None, &[(last, None)], &feeds));
        run(&Vec::from_iter(gradients.into_iter().flatten().flatten()), &[]);
        contained(|| session.graph().read().formula(last, false, 4));
    }
    contained(|| session.graph().read().to_graph_def());
    results > 0
}

fn numbered(graph: &Graph) -> impl Iterator<Item = (NodeId, &Node)> {
    (0..).zip(graph.nodes())
}

fn placeholders(graph: &Graph) -> Vec<(Port, Tensor)> {
    let value = |node: &Node| -> Result<Tensor> {
        let shape = node.outputs[0].shape.dims().unwrap_or_default().iter().map(|size| size.get().unwrap_or(2));
        node.attrs
            .get(FEED)
            .and_then(TensorAttr::value)
            .cloned()
            .or_else(|_| Tensor::zeros(node.outputs[0].dtype, &Vec::from_iter(shape)))
    };
    let fed = |(id, node): (NodeId, &Node)| Some((Port { node: id, index: 0 }, contained(|| value(node))?));
    numbered(graph).filter(|(_, node)| node.op.name() == "Placeholder").take(64).filter_map(fed).collect()
}

fn ends(graph: &Graph) -> Vec<NodeId> {
    let read: HashSet<_> = graph.nodes().iter().flat_map(Node::sources).map(|(port, _)| port.node).collect();
    let mut ends = Vec::from_iter(numbered(graph).map(|(id, _)| id).filter(|id| !read.contains(id)));
    // The first ones initialise, and the last ones compute.
    ends.drain(
        (MOST_ENDS / 2).min(ends.len())..ends.len().saturating_sub(MOST_ENDS / 2).max((MOST_ENDS / 2).min(ends.len())),
    );
    ends
}
