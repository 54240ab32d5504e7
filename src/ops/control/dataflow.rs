//! TensorFlow 1's control flow.

use crate::error::Result;
use crate::op::{Backward, Inference, Op, kernel};
use crate::ops::shapes::{passed_on, unknown};
use crate::tensor::PartialShape;

pub const OPS: &[Op] = &[
    Op::structural("Switch", switch_shape).gradient(switch_gradient),
    Op::structural("RefSwitch", switch_shape).gradient(switch_gradient),
    Op::structural("Merge", merge_shape).gradient(merge_gradient),
    Op::structural("RefMerge", merge_shape).gradient(merge_gradient),
    Op::structural("Enter", enter_shape).entered_by_gradients(),
    Op::structural("RefEnter", passed_on).entered_by_gradients(),
    Op::structural("Exit", passed_on).entered_by_gradients(),
    Op::structural("RefExit", passed_on).entered_by_gradients(),
    Op::structural("NextIteration", passed_on).entered_by_gradients(),
    Op::structural("RefNextIteration", passed_on).entered_by_gradients(),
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

/// The gradient of the side that was taken. Each is switched again, as one may be alive although its side is dead.
fn switch_gradient(node: &Backward) -> Result<()> {
    let [data, predicate] = node.inputs();
    let side = |side: usize| node.dense(&node.forward.upstream[side], data).op("Switch", predicate).output(side);
    node.give(node.op("Merge", [side(0), side(1)]))
}

/// The gradient goes to the input that was alive, and is dead for the others.
fn merge_gradient(node: &Backward) -> Result<()> {
    let grad = node.grad();
    let gradient = |input: usize| grad.op("Switch", node.output(1).op("Equal", input)).output(1);
    node.give(Vec::from_iter((0..node.forward.inputs.len()).map(gradient)))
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
