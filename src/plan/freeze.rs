//! Chooses the variables that a plan treats as constants: those that it reads, and cannot write.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::ir::{Block, Node, Program, Value, Work};
use crate::resource::{self, Variable};
use crate::tensor::{DType, Tensor};

/// Snapshots of variables, by address.
#[derive(Default)]
pub struct Frozen(HashMap<*const Variable, (Arc<Variable>, Tensor, u64)>);

impl Frozen {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn value(&self, handle: &Tensor) -> Option<&Tensor> {
        self.0.get(&std::ptr::from_ref(Variable::of(handle).ok()?)).map(|snapshot| &snapshot.1)
    }

    /// The versions for which the plan is right.
    pub fn into_versions(self) -> Vec<(Arc<Variable>, u64)> {
        self.0.into_values().map(|(variable, _, version)| (variable, version)).collect()
    }
}

pub fn freeze_unwritten_variables(program: &Program) -> Frozen {
    // A handle that is fed could be any variable's, and a run that waits may be waiting for a write.
    let feeds_handle = program.feeds.iter().any(|&feed| program.values[feed].fact.dtype == DType::RESOURCE);
    if feeds_handle || program.root.nodes.iter().any(Node::may_block) {
        return Frozen::default();
    }
    let variable = |value: &Value| resource::object(program.values[*value].fact.value()?)?.share::<Variable>();
    let blocks = program.root.with_nested();
    let read_in = |blocks: &[&Block]| -> Vec<_> {
        let reads = blocks.iter().flat_map(|block| &block.nodes).filter(|node| node.op_name() == "ReadVariableOp");
        reads.filter_map(|node| variable(&node.inputs[0])).collect()
    };
    let nodes = || blocks.iter().flat_map(|block| &block.nodes);

    // A handle that goes anywhere but to a reader may come to a writer. Through a switch it is still known.
    let is_harmless =
        |node: &&Node| matches!(node.work, Work::Switch) || node.call().is_some_and(|call| call.is(|op| op.only_reads));
    let escaping = nodes().filter(|node| !is_harmless(node)).flat_map(|node| &node.inputs);
    let written = escaping.chain(blocks.iter().flat_map(|block| &block.results)).filter_map(variable);
    // A single value that a loop reads may be a flag, by which another thread ends the loop.
    let loops = nodes().filter(|node| matches!(node.work, Work::Loop { .. }));
    let in_loops: Vec<_> = loops.flat_map(Node::blocks).flat_map(Block::with_nested).collect();
    let flags = read_in(&in_loops).into_iter().filter(|variable| variable.read().is_ok_and(|value| value.len() == 1));
    let changing: HashSet<_> = written.chain(flags).map(|variable| Arc::as_ptr(&variable)).collect();

    let snapshot = |variable: Arc<Variable>| {
        variable.freeze().map(|(value, version)| (Arc::as_ptr(&variable), (variable, value, version)))
    };
    Frozen(
        read_in(&blocks)
            .into_iter()
            .filter(|variable| !changing.contains(&Arc::as_ptr(variable)))
            .filter_map(snapshot)
            .collect(),
    )
}
