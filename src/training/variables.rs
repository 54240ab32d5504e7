//! Variables as a graph declares them, of either generation.

use crate::error::Result;
use crate::graph::{Draft, Graph, NodeId, Port};
use crate::op::symbolic::Sketch;
use crate::op::{Attrs, Expr, Operands};
use crate::tensor::{DType, PartialShape};

/// The bool attribute that, if false, keeps a variable from being trained.
pub const TRAINABLE: &str = "_trainable";
const OPTIMIZER_STATE: &str = "_optimizer_state";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Trainable,
    /// A moving average, a counter, or a frozen layer's weights.
    Fixed,
    OptimizerState,
}

#[derive(Clone)]
pub struct GraphVariable {
    /// The handle or the reference.
    pub port: Port,
    pub is_resource: bool,
    pub dtype: DType,
    pub shape: PartialShape,
    pub purpose: Purpose,
}

impl GraphVariable {
    /// `None` unless the node is a variable.
    pub fn at(graph: &Graph, id: NodeId) -> Option<Self> {
        let node = graph.node(id);
        let (is_resource, fact) = match node.op.name() {
            "VarHandleOp" => (true, node.outputs[0].contents.as_deref()?.first()?),
            "Variable" | "VariableV2" => (false, &node.outputs[0]),
            _ => return None,
        };
        let (dtype, flag) = (fact.dtype.base(), |name, absent| node.attrs.get_or(name, absent).unwrap_or(absent));
        let purpose = match flag(TRAINABLE, true) && (dtype.is_float() || dtype.is_complex()) {
            _ if flag(OPTIMIZER_STATE, false) => Purpose::OptimizerState,
            true => Purpose::Trainable,
            false => Purpose::Fixed,
        };
        Some(Self { port: Port { node: id, index: 0 }, is_resource, dtype, shape: fact.shape.clone(), purpose })
    }

    /// In the graph's order.
    pub fn all(graph: &Graph) -> impl Iterator<Item = Self> {
        (0..graph.nodes().len() as NodeId).filter_map(|id| Self::at(graph, id))
    }

    pub fn trainable(graph: &Graph) -> impl Iterator<Item = Self> {
        Self::all(graph).filter(|variable| variable.purpose == Purpose::Trainable)
    }

    /// Adds a variable for an optimizer's use.
    pub(super) fn add_state(
        graph: &mut Graph,
        name: String,
        is_resource: bool,
        dtype: DType,
        shape: PartialShape,
    ) -> Result<Self> {
        let (name, mut attrs) = (graph.unused_name(name), Attrs::default());
        attrs.set("dtype", dtype);
        attrs.set("shape", shape.clone());
        attrs.set("shared_name", &*name);
        attrs.set(OPTIMIZER_STATE, true);
        let node = graph.add(Draft::new(
            name,
            graph.op_type(if is_resource { "VarHandleOp" } else { "VariableV2" })?,
            [],
            attrs,
        ))?;
        Ok(Self { port: Port { node, index: 0 }, is_resource, dtype, shape, purpose: Purpose::OptimizerState })
    }

    /// The op of this variable's generation, with the variable as its first input.
    pub fn op<'s>(
        &self,
        sketch: &'s Sketch<'s>,
        [for_resource, for_reference]: [&'static str; 2],
        others: impl Operands,
    ) -> Expr<'s> {
        sketch.symbol(self.port.into()).op(if self.is_resource { for_resource } else { for_reference }, others)
    }

    pub fn read<'s>(&self, sketch: &'s Sketch<'s>) -> Expr<'s> {
        self.typed(self.op(sketch, ["ReadVariableOp", "Identity"], ()))
    }

    pub fn gather<'s>(&self, indices: Expr<'s>) -> Expr<'s> {
        self.typed(self.op(indices.sketch, ["ResourceGather", "Gather"], indices))
    }

    pub fn assign<'s>(&self, value: Expr<'s>) -> Expr<'s> {
        self.op(value.sketch, ["AssignVariableOp", "Assign"], value)
    }

    pub fn is_initialized<'s>(&self, sketch: &'s Sketch<'s>) -> Expr<'s> {
        self.op(sketch, ["VarIsInitializedOp", "IsVariableInitialized"], ())
    }

    fn typed<'s>(&self, read: Expr<'s>) -> Expr<'s> {
        if self.is_resource { read.with("dtype", self.dtype) } else { read }
    }
}
