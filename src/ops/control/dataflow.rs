//! TensorFlow 1's control flow.

use crate::error::Result;
use crate::op::{Inference, Op, kernel};
use crate::ops::shapes::{passed_on, unknown};
use crate::tensor::PartialShape;

pub const OPS: &[Op] = &[
    Op::structural("Switch", switch_shape),
    Op::structural("RefSwitch", switch_shape),
    Op::structural("Merge", merge_shape),
    Op::structural("RefMerge", merge_shape),
    Op::structural("Enter", enter_shape),
    Op::structural("RefEnter", passed_on),
    Op::structural("Exit", passed_on),
    Op::structural("RefExit", passed_on),
    Op::structural("NextIteration", passed_on),
    Op::structural("RefNextIteration", passed_on),
    Op::structural("LoopCond", |node| {
        node.shape(0).with_rank::<0>("the condition").and_then(|sizes| node.set(0, sizes))
    }),
    Op::new("ControlTrigger", unknown, |_| kernel(|_| Ok(()))),
];

fn switch_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<0>("the predicate")?;
    passed_on(node)?;
    node.outputs[1] = node.outputs[0].clone();
    Ok(())
}

fn merge_shape(node: &mut Inference) -> Result<()> {
    let either = node.inputs[1..].iter().fold(node.inputs[0].without_value(), |fact, input| fact.relax(input));
    (node.outputs[0].shape, node.outputs[0].contents) = (either.shape, either.contents);
    node.set(1, PartialShape::SCALAR)
}

/// A loop variable may change its shape; only a constant keeps it.
fn enter_shape(node: &mut Inference) -> Result<()> {
    passed_on(node)?;
    if node.attr("is_constant")? { Ok(()) } else { node.set(0, PartialShape::UNKNOWN) }
}
