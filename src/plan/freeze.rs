//! Chooses the variables that a plan treats as constants: those that it reads, and cannot write.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::ir::{Node, Program, Value};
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
    // A handle that is fed could be any variable's.
    if program.feeds.iter().any(|&feed| program.values[feed].fact.dtype == DType::RESOURCE) {
        return Frozen::default();
    }
    let variable = |value: &Value| resource::object(program.values.constant(*value)?)?.share::<Variable>();
    let only_reads = |node: &&Node| node.call().is_some_and(|call| call.is(|op| op.only_reads));
    let blocks = program.root.with_nested();
    let nodes = || blocks.iter().flat_map(|block| &block.nodes);
    // A handle that goes anywhere but to a reader may come to a writer.
    let escaping = nodes()
        .filter(|node| !only_reads(node))
        .flat_map(|node| &node.inputs)
        .chain(blocks.iter().flat_map(|block| &block.results));
    let written: HashSet<_> = escaping.filter_map(variable).map(|variable| Arc::as_ptr(&variable)).collect();
    let read = nodes().filter(|node| node.op_name() == "ReadVariableOp").filter_map(|node| variable(&node.inputs[0]));
    let snapshot = |variable: Arc<Variable>| {
        variable.freeze().map(|(value, version)| (Arc::as_ptr(&variable), (variable, value, version)))
    };
    Frozen(read.filter(|variable| !written.contains(&Arc::as_ptr(variable))).filter_map(snapshot).collect())
}
