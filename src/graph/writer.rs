//! Adds sketched ops to a graph.

use std::sync::Arc;

use super::{Draft, Graph, NodeId, Port};
use crate::error::Result;
use crate::op::symbolic::{Builder, Sketch, Symbol, Symbols};
use crate::op::{Attrs, Expr, Fact, OpType};
use crate::tensor::Tensor;

impl From<Port> for Symbol {
    fn from(port: Port) -> Self {
        Self { scope: 0, node: port.node, output: port.index }
    }
}

impl From<Symbol> for Port {
    fn from(symbol: Symbol) -> Self {
        Self { node: symbol.node, index: symbol.output }
    }
}

pub struct Writer<'a> {
    pub graph: &'a mut Graph,
    /// New nodes are named after their ops, under this scope.
    pub scope: String,
    /// What each new node that has inputs waits for.
    pub awaited: Vec<NodeId>,
}

impl<'a> Writer<'a> {
    pub fn new(graph: &'a mut Graph, scope: String) -> Self {
        Self { graph, scope, awaited: Vec::new() }
    }

    pub fn value(&mut self, draw: impl for<'s> FnOnce(&'s Sketch<'s>) -> Expr<'s>) -> Result<Port> {
        Sketch::on(self, |sketch| draw(sketch).build()).map(Port::from)
    }

    /// Adds a new op, which may have no outputs, for its effect.
    pub fn effect(&mut self, draw: impl for<'s> FnOnce(&'s Sketch<'s>) -> Expr<'s>) -> Result<NodeId> {
        Sketch::on(self, |sketch| draw(sketch).build_op()).map(|()| self.graph.nodes().len() as NodeId - 1)
    }

    /// A node that waits for `effects`.
    pub fn group(&mut self, name: &str, effects: Vec<NodeId>) -> Result<NodeId> {
        self.graph.add_no_op(&format!("{}/{name}", self.scope), effects)
    }
}

impl Builder for Writer<'_> {
    fn op_type(&self, name: &str) -> Result<Arc<OpType>> {
        self.graph.op_type(name)
    }

    fn fact(&self, symbol: Symbol) -> &Fact {
        &self.graph.node(symbol.node).outputs[symbol.output as usize]
    }

    fn constant(&mut self, value: Tensor) -> Result<Symbol> {
        Ok(self.apply(self.op_type("Const")?, &[], Attrs::of_constant(value))?[0])
    }

    fn apply(&mut self, op: Arc<OpType>, inputs: &[Symbol], attrs: Attrs) -> Result<Symbols> {
        let name = self.graph.unused_name(format!("{}/{}", self.scope, op.name()));
        let control_inputs = if inputs.is_empty() { Vec::new() } else { self.awaited.clone() };
        let node = self
            .graph
            .add(Draft { control_inputs, ..Draft::new(name, op, inputs.iter().map(|&input| input.into()), attrs) })?;
        Ok((0..self.graph.node(node).outputs.len() as u32).map(|index| Port { node, index }.into()).collect())
    }
}
