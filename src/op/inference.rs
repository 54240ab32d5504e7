//! Static inference for one node: its shapes, and the values of small results.

use std::ops::Deref;

use smallvec::SmallVec;

use super::{Carries, Fact, NodeView, OpType, evaluate};
use crate::error::{Result, caught};
use crate::memory::Allowance;
use crate::resource::Resources;
use crate::tensor::{DType, PartialShape};

/// Inference computes values of up to this many elements, which covers arithmetic on shapes.
pub(super) const MOST_EVALUATED: usize = 256;
/// Even a few strings can be long.
const MOST_EVALUATED_BYTES: usize = 256 << 10;

pub type Facts = SmallVec<Fact, 1>;

/// What a shape function works on. Outputs start with their dtypes and unknown shapes.
pub struct Inference<'a> {
    node: NodeView<'a>,
    pub outputs: Facts,
}

impl<'a> Deref for Inference<'a> {
    type Target = NodeView<'a>;

    fn deref(&self) -> &NodeView<'a> {
        &self.node
    }
}

impl Inference<'_> {
    /// Sets one output's shape. It cannot fail, but gives a `Result` so that it can end a shape function.
    pub fn set(&mut self, output: usize, shape: impl Into<PartialShape>) -> Result<()> {
        self.outputs[output].shape = shape.into();
        Ok(())
    }

    pub fn set_all(&mut self, shape: impl Into<PartialShape>) -> Result<()> {
        let shape = shape.into();
        self.outputs.iter_mut().for_each(|output| output.shape = shape.clone());
        Ok(())
    }
}

/// The facts of a node's outputs. Fails if its inputs' shapes cannot be valid.
pub fn infer(op_type: &OpType, node: NodeView) -> Result<Facts> {
    let outputs = node.output_dtypes.iter().map(|&dtype| Fact::new(dtype, PartialShape::UNKNOWN)).collect();
    let mut inference = Inference { node, outputs };
    op_type.custom_shape.iter().try_for_each(|shape| shape(&mut inference))?;
    if let Some(op) = op_type.op {
        (op.shape)(&mut inference)?;
        // A variant's size says nothing of what it holds.
        let is_small = |fact: &Fact| {
            fact.dtype != DType::VARIANT
                && fact.shape.element_count().get().is_some_and(|count| count <= MOST_EVALUATED)
        };
        let wanted =
            inference.outputs.iter().all(is_small) && inference.outputs.iter().any(|fact| fact.value().is_none());
        if wanted && inference.outputs.len() <= MOST_EVALUATED && op_type.is_pure(&node) {
            // A kernel's error is for the run that needs the value.
            _ = infer_values(op_type, node, op.carries, &mut inference.outputs);
        }
    }
    Ok(inference.outputs)
}

fn infer_values(op_type: &OpType, node: NodeView, carries: Carries, outputs: &mut [Fact]) -> Option<()> {
    let exact = node.inputs.iter().all(|fact| fact.value().is_some_and(|value| value.len() <= MOST_EVALUATED));
    let carried = match carries {
        _ if exact => 0,
        Carries::Nothing => return None,
        Carries::FirstInput => 1,
        Carries::AllInputs => node.inputs.len(),
    };
    let (data, others) = node.inputs.split_at(carried);
    let integral = outputs.iter().all(|fact| matches!(fact.dtype, DType::I32 | DType::I64));
    let is_partly_known = integral && data.iter().any(|fact| fact.has_elements());
    if !exact && !is_partly_known {
        return None;
    }
    let inputs = data.iter().map(|fact| fact.with_gaps()).chain(others.iter().map(|fact| fact.value().cloned()));
    let (inputs, allowance) = (inputs.collect::<Option<Vec<_>>>()?, Allowance::new(MOST_EVALUATED_BYTES));
    let values = allowance.cover(|| caught(|| evaluate(op_type, node, &inputs, &Resources::default()))).ok()?;
    for (fact, value) in outputs.iter_mut().zip(values) {
        if exact { fact.set_value(value) } else { fact.set_with_gaps(value).ok()? }
    }
    Some(())
}

impl OpType {
    /// Whether the node's outputs depend on its inputs alone, and running it changes nothing.
    pub fn is_pure(&self, node: &NodeView) -> bool {
        let is_state = |dtype: DType| dtype.is_ref() || dtype == DType::RESOURCE;
        self.op.is_some_and(|op| op.kernel.is_some() && !op.varies)
            && !self.signature.def.is_stateful
            && !node.inputs.iter().any(|fact| is_state(fact.dtype))
            && !node.output_dtypes.iter().any(|&dtype| is_state(dtype))
    }
}
