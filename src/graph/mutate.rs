//! Changes to finished nodes. Each is seen by the next run of every session.
//!
//! Callers change a node in several steps, so one that is not valid is kept, and fails only what needs it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use foldhash::HashMap;

use super::{Annotations, Graph, NodeId, Port};
use crate::error::Result;
use crate::op::{AttrValue, Attrs, Fact, Watcher};

/// Tells whether a graph's nodes have been changed since some moment.
#[derive(Default)]
pub struct Revision {
    latest: Arc<AtomicU64>,
    seen: u64,
}

impl Revision {
    #[inline]
    pub fn is_current(&self) -> bool {
        self.latest.load(Ordering::Relaxed) == self.seen
    }
}

impl Graph {
    pub fn revision(&self) -> Revision {
        Revision { latest: self.revision.latest.clone(), seen: self.revision.latest.load(Ordering::Relaxed) }
    }

    /// With no value, removes the attribute, or returns it to its default.
    pub fn set_attr(&mut self, id: NodeId, name: &str, value: Option<AttrValue>) {
        let attrs = Arc::make_mut(&mut self.nodes[id as usize].attrs);
        match value {
            Some(value) => attrs.set(name, value),
            None => _ = attrs.remove(name),
        }
        self.changed(id);
    }

    /// Sets an attribute that changes nothing about how the node runs.
    pub fn annotate(&mut self, id: NodeId, name: &str, value: impl Into<AttrValue>) {
        Arc::make_mut(&mut self.nodes[id as usize].attrs).set(name, value);
    }

    pub fn set_watcher(&mut self, port: Port, watcher: Option<Arc<dyn Watcher>>) -> Result<()> {
        self.fact(port)?;
        match watcher {
            Some(watcher) => self.watchers.insert(port, watcher),
            None => self.watchers.remove(&port),
        };
        self.revision.latest.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    pub fn set_device(&mut self, id: NodeId, device: &str) {
        self.nodes[id as usize].device = (!device.is_empty()).then(|| device.into());
    }

    pub fn set_full_type(&mut self, id: NodeId, encoded: Bytes) {
        let blank = || Box::new(Annotations { debug_info: Bytes::new(), full_type: Bytes::new() });
        self.nodes[id as usize].annotations.get_or_insert_with(blank).full_type = encoded;
    }

    /// Says what a resource or a variant holds.
    pub fn set_contents(&mut self, port: Port, contents: Vec<Fact>) -> Result<()> {
        self.fact(port)?;
        self.nodes[port.node as usize].outputs[port.index as usize].contents = Some(contents.into());
        Ok(())
    }

    pub fn add_control_input(&mut self, id: NodeId, source: NodeId) {
        if !self.node(id).control_inputs.contains(&source) {
            self.nodes[id as usize].control_inputs.push(source);
            self.nodes[source as usize].consumers.push((Port::CONTROL, Port::control(id)));
            self.changed(id);
        }
    }

    pub fn remove_control_inputs(&mut self, id: NodeId) {
        for source in std::mem::take(&mut self.nodes[id as usize].control_inputs) {
            self.nodes[source as usize].consumers.retain(|edge| edge.1 != Port::control(id));
        }
        self.changed(id);
    }

    /// Makes `input` read `source`, whose shape must agree with that of what it read before.
    pub fn update_edge(&mut self, source: Port, input: Port) -> Result<()> {
        let node = self.node(input.node);
        let missing = || node.blame(error!(OutOfRange, "there is no input {}", input.index.cast_signed()));
        let old = *node.inputs.get(input.index as usize).ok_or_else(missing)?;
        self.fact(source)?.shape.merge(&self.fact(old)?.shape).map_err(|error| node.blame(error))?;
        self.nodes[old.node as usize].consumers.retain(|edge| edge.1 != input);
        self.nodes[source.node as usize].consumers.push((source.index, input));
        self.nodes[input.node as usize].inputs[input.index as usize] = source;
        self.changed(input.node);
        Ok(())
    }

    /// Appends an input to a `While`, whose attributes must have room for it already.
    pub fn add_loop_input(&mut self, id: NodeId, source: Port) -> Result<()> {
        let node = self.node(id);
        require!(node.op.name().ends_with("While"), "'{}' is a {}, not a While", node.name, node.op.name())?;
        self.grow_input(id, source).map(|()| self.changed(id))
    }

    /// Checks a node again, and then those after it whose inputs' facts have changed.
    fn changed(&mut self, first: NodeId) {
        self.revision.latest.fetch_add(1, Ordering::Relaxed);
        // A node may come before its inputs, and so need another look; but facts may also go round a loop for ever.
        const MOST_CHECKS: u32 = 16;
        let (mut pending, mut checks) = (BTreeSet::from([first]), HashMap::<NodeId, u32>::default());
        while let Some(id) = pending.pop_first() {
            let count = checks.entry(id).and_modify(|count| *count += 1).or_insert(1);
            if *count <= MOST_CHECKS && self.recheck(id) {
                pending.extend(
                    self.node(id).consumers.iter().filter(|edge| edge.0 != Port::CONTROL).map(|edge| edge.1.node),
                );
            }
        }
    }

    /// Returns whether the facts of the node's outputs changed.
    fn recheck(&mut self, id: NodeId) -> bool {
        let (node, mut attrs) = (self.node(id), Attrs::clone(&self.node(id).attrs));
        let checked =
            self.check_node(&node.name, &node.op, &mut attrs, &node.inputs, true).and_then(|(dtypes, outputs)| {
                let keeps_outputs = node.outputs.len() <= outputs.len();
                require!(keeps_outputs, "it had {} outputs, and would have {}", node.outputs.len(), outputs.len())
                    .map(|()| (dtypes, outputs))
            });
        let node = &mut self.nodes[id as usize];
        node.fault = checked.as_ref().err().cloned();
        let Ok((dtypes, outputs)) = checked else { return false };
        let differs = outputs != node.outputs;
        (node.attrs, node.input_dtypes, node.outputs) = (Arc::new(attrs), dtypes, outputs);
        differs
    }
}
