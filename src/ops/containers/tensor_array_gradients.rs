//! Gradient rules of tensor arrays. The items' gradients go through a second array, which the first one owns, and
//! the gradient of a `flow` only puts the ops on that array in order.

use crate::error::Result;
use crate::op::{Backward, Expr};

/// The gradients' array and a flow, once `flow` shows that the forward array has reached its size.
fn companion<'a>(node: &Backward<'a>, flow: Expr<'a>) -> [Expr<'a>; 2] {
    node.input(0).op("TensorArrayGradV3", flow).with("source", node.forward.source).outputs()
}

/// For an op that reads: `op` writes its output's gradient, given the arguments before and after that.
fn write_back<'a>(node: &Backward<'a>, op: &'static str, before: Vec<Expr<'a>>, after: Vec<Expr<'a>>) -> Result<()> {
    let last = node.forward.inputs.len() - 1;
    let [array, flow] = companion(node, node.input(last));
    node.give_from(last, array.op(op, (before, node.grad(), after, flow)))
}

/// For an op that writes input `value`: `op` reads its gradient, given the places.
fn read_back<'a>(node: &Backward<'a>, op: &'static str, value: usize, places: Vec<Expr<'a>>) -> Result<()> {
    let grad = node.grad();
    let [array, flow] = companion(node, grad + node.output(0));
    node.give_from(value, array.op(op, (places, flow)).with("dtype", node.input(value).dtype()))?;
    node.give_from(3, grad)
}

pub fn read(node: &Backward) -> Result<()> {
    write_back(node, "TensorArrayWriteV3", vec![node.input(1)], Vec::new())
}

pub fn gather(node: &Backward) -> Result<()> {
    write_back(node, "TensorArrayScatterV3", vec![node.input(1)], Vec::new())
}

pub fn concat(node: &Backward) -> Result<()> {
    write_back(node, "TensorArraySplitV3", Vec::new(), vec![node.output(1)])
}

pub fn write(node: &Backward) -> Result<()> {
    read_back(node, "TensorArrayReadV3", 2, vec![node.input(1)])
}

pub fn scatter(node: &Backward) -> Result<()> {
    read_back(node, "TensorArrayGatherV3", 2, vec![node.input(1)])
}

pub fn split(node: &Backward) -> Result<()> {
    read_back(node, "TensorArrayConcatV3", 1, Vec::new())
}
