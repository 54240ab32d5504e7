//! The value of an output that no feed and no state can change.

use std::collections::BTreeMap;

use super::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use crate::error::Result;
use crate::graph::{Node, Port};
use crate::tensor::Tensor;

/// `None` if the value is not constant, or computing it fails.
pub fn evaluate_constant(shared: &SharedGraph, output: Port) -> Result<Option<Tensor>> {
    let graph = shared.read();
    let known = |port: Port| graph.fact(port).ok().and_then(|fact| fact.value());
    if let Some(value) = graph.fact(output)?.value() {
        return Ok(Some(value.clone()));
    }
    let needed =
        Vec::from_iter(graph.ancestors([output], |port| known(port).is_some()).into_iter().map(|id| graph.node(id)));
    let is_pure = |node: &&Node| {
        node.op.op.is_some_and(|op| op.kernel.is_some() && !op.varies) && !node.op.signature.def.is_stateful
    };
    if !needed.iter().all(is_pure) {
        return Ok(None);
    }
    // What inference knows may stand on placeholders, as a static shape does.
    let inputs = needed.iter().flat_map(|node| &node.inputs).filter_map(|&port| Some((port, known(port)?.clone())));
    let (feeds, values): (Vec<_>, Vec<_>) = BTreeMap::from_iter(inputs).into_iter().unzip();
    drop(graph);
    let (session, request) = (
        Session::new(shared.clone(), SessionOptions::default()),
        Request { feeds: &feeds, fetches: &[output], targets: &[] },
    );
    Ok(session
        .fetch(request, &Vec::from_iter(&values), &RunOptions::default())
        .ok()
        .and_then(|mut values| values.pop()))
}
