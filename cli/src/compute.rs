//! Tenrill's own ops, applied to tensors at hand.

use tenrill::error::Result;
use tenrill::graph::{Description, Graph, Port};
use tenrill::op::{AttrValue, Fact};
use tenrill::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use tenrill::tensor::{DType, Tensor};

/// The op's first output.
pub fn compute(op: &str, inputs: &[&Tensor], attrs: &[(&str, AttrValue)]) -> Result<Tensor> {
    let (mut graph, mut node) = (Graph::new(tenrill::ops::registry()), Description::new(op, op, None));
    let stand_in = |input: &&Tensor| graph.add_placeholder("input", Fact::new(input.dtype(), input.shape().into()));
    let feeds = inputs.iter().map(stand_in).collect::<Result<Vec<_>>>()?;
    node.add_all_inputs(&graph, &feeds)?;
    attrs.iter().for_each(|(name, value)| node.set_attr(name, value.clone()));
    let output = Port { node: node.finish(&mut graph)?, index: 0 };
    let session = Session::new(SharedGraph::new(graph.into()), SessionOptions::default());
    let request = Request { feeds: &feeds, fetches: &[output], targets: &[] };
    Ok(session.fetch(request, inputs, &RunOptions::default())?.remove(0))
}

pub fn cast(value: &Tensor, dtype: DType) -> Result<Tensor> {
    if value.dtype() == dtype { Ok(value.clone()) } else { compute("Cast", &[value], &[("DstT", dtype.into())]) }
}
