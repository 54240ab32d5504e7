//! Changes to a graph that succeed as a whole, or leave no trace.

use std::sync::Arc;

use super::{Graph, NodeId, Port};
use crate::error::{Result, caught};
use crate::op::{Attrs, Fact, OpType};

/// A node as it was before it grew.
pub(super) struct Original {
    id: NodeId,
    op: Arc<OpType>,
    attrs: Arc<Attrs>,
    inputs: usize,
    outputs: usize,
}

impl Graph {
    /// Runs `change`, which may add nodes and functions and grow nodes, and takes all that back if it fails.
    pub fn transaction<R>(&mut self, change: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (count, library, versions) = (self.nodes.len(), self.library.clone(), self.versions.clone());
        let (earlier, surplus) = (self.originals.replace(Vec::new()), self.surplus);
        let result = caught(|| change(self));
        let originals = std::mem::replace(&mut self.originals, earlier).unwrap_or_default();
        if result.is_ok() {
            if let Some(outer) = &mut self.originals {
                outer.extend(originals);
            }
            return result;
        }
        for Original { id, op, attrs, inputs, outputs } in originals.into_iter().rev() {
            let node = &mut self.nodes[id as usize];
            (node.op, node.attrs) = (op, attrs);
            node.inputs.truncate(inputs);
            node.input_dtypes.truncate(inputs);
            node.outputs.truncate(outputs);
        }
        self.names.truncate(count);
        while let Some(node) = self.nodes.len().checked_sub(count + 1).and_then(|_| self.nodes.pop()) {
            self.by_name.remove(&*node.name);
            for (source, _) in node.sources() {
                let Some(source) = self.nodes.get_mut(source.node as usize) else { continue };
                source.consumers.pop();
            }
        }
        (self.library, self.versions, self.surplus) = (library, versions, surplus);
        result
    }

    fn remember(&mut self, id: NodeId) {
        if let Some(originals) = &mut self.originals
            && originals.last().is_none_or(|last| last.id != id)
        {
            let node = &self.nodes[id as usize];
            let (op, attrs, inputs, outputs) =
                (node.op.clone(), node.attrs.clone(), node.inputs.len(), node.outputs.len());
            originals.push(Original { id, op, attrs, inputs, outputs });
        }
    }

    /// Gives a call, a branch or a loop one more output. It is not whole again until [`Self::redefine`].
    pub fn grow_output(&mut self, id: NodeId, fact: Fact) -> Port {
        self.remember(id);
        let outputs = &mut self.nodes[id as usize].outputs;
        outputs.push(fact);
        Port { node: id, index: outputs.len() as u32 - 1 }
    }

    /// As [`Self::grow_output`], for an input, whose source must be a node that this transaction added.
    pub fn grow_input(&mut self, id: NodeId, source: Port) -> Result<()> {
        self.remember(id);
        let (dtype, node) = (self.fact(source)?.dtype.base(), &mut self.nodes[id as usize]);
        let input = Port { node: id, index: node.inputs.len() as u32 };
        node.inputs.push(source);
        node.input_dtypes.push(dtype);
        self.nodes[source.node as usize].consumers.push((source.index, input));
        Ok(())
    }

    /// Gives a node the op and attributes that match what it has grown to. Its old outputs must keep their values,
    /// as plans made from it stay in use.
    pub fn redefine(&mut self, id: NodeId, op: Arc<OpType>, attrs: Attrs) {
        self.remember(id);
        let node = &mut self.nodes[id as usize];
        (node.op, node.attrs) = (op, Arc::new(attrs));
        if let Some(annotations) = &mut node.annotations {
            annotations.full_type.clear();
        }
    }
}
