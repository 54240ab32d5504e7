//! Static shapes of a call's outputs, found by inferring through the function's body.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Graph, Shapes};
use crate::op::{Facts, FunctionRef, NodeView};

/// Functions can recurse, or call each other exponentially often. Past these limits shapes stay unknown.
const MOST_DEPTH: usize = 8;
const MOST_BYTES: usize = 8 << 20;

/// What is left to the inference of one outermost call.
pub(super) struct Budget {
    depth: usize,
    /// Of encoded function bodies.
    bytes: Arc<AtomicUsize>,
}

impl Graph {
    /// `None` unless the node is a call whose function can be followed.
    pub(super) fn call_facts(&self, node: NodeView) -> Option<Facts> {
        let (function, bindings) = match node.op {
            "PartitionedCall" | "StatefulPartitionedCall" => {
                let called: &FunctionRef = node.attr("f").ok()?;
                (self.library.get(&called.name)?, &called.attrs)
            }
            name => (self.library.get(name)?, node.attrs),
        };
        let budget = match &self.shapes {
            Shapes::InferredForCall(outer) => Budget { depth: outer.depth.checked_sub(1)?, bytes: outer.bytes.clone() },
            _ => Budget { depth: MOST_DEPTH, bytes: Arc::new(MOST_BYTES.into()) },
        };
        budget
            .bytes
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(function.encoded_len()))
            .ok()?;
        let body = function.build_body(self, bindings.clone(), Shapes::InferredForCall(budget), node.inputs).ok()?;
        let facts: Facts = body
            .results
            .iter()
            .map(|&port| Some(body.graph.fact(port).ok()?.without_value()))
            .collect::<Option<_>>()?;
        facts.iter().map(|fact| &fact.dtype).eq(node.output_dtypes).then_some(facts)
    }
}
