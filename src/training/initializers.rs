//! New variables, and the op that gives all of them their first values.

use super::variables::TRAINABLE;
use crate::error::Result;
use crate::graph::{Draft, Graph, NodeId, Port};
use crate::op::Attrs;

/// The bool attribute of a node that [`add_initializer`] runs.
pub const INITIALIZER: &str = "_initializer";

pub struct NewVariable {
    pub handle: Port,
    pub value: Port,
    pub initializer: NodeId,
}

/// A resource variable like `initial`, under a unique name like `name`. On failure the graph is as it was.
pub fn add_variable(graph: &mut Graph, name: String, initial: Port, is_trainable: bool) -> Result<NewVariable> {
    let (name, fact) = (graph.unique_name(name), graph.fact(initial)?.clone());
    let mut typed = Attrs::default();
    typed.set("dtype", fact.dtype.base());
    let mut declared = typed.clone();
    declared.set("shape", fact.shape);
    declared.set("shared_name", name.as_str());
    declared.set(TRAINABLE, is_trainable);
    graph.transaction(|graph| {
        let mut add = |suffix: &str, op: &str, inputs: &[Port], attrs: Attrs| {
            let name = [&name, suffix].concat();
            let node = graph.add(Draft::new(name.as_str().into(), graph.op_type(op)?, inputs.iter().copied(), attrs));
            node.map(|node| Port { node, index: 0 })
        };
        let handle = add("", "VarHandleOp", &[], declared)?;
        let initializer = add("/Assign", "AssignVariableOp", &[handle, initial], typed.clone())?.node;
        let value = add("/Read", "ReadVariableOp", &[handle], typed)?;
        graph.annotate(initializer, INITIALIZER, true);
        Ok(NewVariable { handle, value, initializer })
    })
}

/// One node that runs the initializers of the variables and the training steps so far. They run in the graph's
/// order, so one may read an earlier variable.
pub fn add_initializer(graph: &mut Graph, name: String) -> Result<NodeId> {
    let is_marked = |&id: &NodeId| graph.node(id).attrs.find(INITIALIZER).is_some();
    let initializers = (0..graph.nodes().len() as NodeId).filter(is_marked).collect();
    let name = graph.unique_name(name);
    graph.add_no_op(&name, initializers)
}
