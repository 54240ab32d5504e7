//! Gradient rules of tensor lists. A list's gradient is a list as long, whose unwritten items are zeros.
//!
//! No rule reads a forward list but for its length and shape: keeping one would make each later change copy it.

use crate::error::Result;
use crate::op::{Backward, Expr, Operands, Part};
use crate::tensor::DType;

fn length(list: Expr) -> Expr {
    list.op("TensorListLength", ())
}

fn declared_shape(list: Expr) -> Expr {
    list.op("TensorListElementShape", ()).with("shape_type", DType::I32)
}

/// A list op with the node's `element_dtype`.
fn typed<'a>(node: &Backward<'a>, op: &'static str, inputs: impl Operands) -> Result<Expr<'a>> {
    Ok(node.sketch().op(op, inputs).with("element_dtype", node.attr::<DType>("element_dtype")?))
}

pub fn from_tensor(node: &Backward) -> Result<()> {
    let (tensor, stacked) =
        (node.input(0), typed(node, "TensorListStack", (node.grad(), node.input(0).shape().starting_at(1)))?);
    node.give(stacked.with("num_elements", tensor.static_shape().dim(0).to_i64()))
}

pub fn stack(node: &Backward) -> Result<()> {
    node.give(node.grad().op("TensorListFromTensor", declared_shape(node.input(0))))
}

pub fn scatter(node: &Backward) -> Result<()> {
    let [rows, indices] = node.inputs();
    node.give(typed(node, "TensorListGather", (node.grad(), indices, rows.shape().starting_at(1)))?)
}

pub fn scatter_into(node: &Backward) -> Result<()> {
    let (grad, [list, rows, indices]) = (node.grad(), node.inputs());
    let others = grad.op("TensorListScatterIntoExistingList", (rows.zeros_like(), indices));
    let picked = typed(node, "TensorListGather", (grad, indices, rows.shape().starting_at(1)))?;
    node.give([others.op("TensorListResize", length(list)), picked])
}

/// An item that was picked twice gets both gradients.
pub fn gather(node: &Backward) -> Result<()> {
    let [list, indices] = node.inputs();
    let [distinct, places] = indices.op("Unique", ()).outputs();
    let rows = node.grad().op("UnsortedSegmentSum", (places, distinct.op("Size", ())));
    node.give(rows.op("TensorListScatterV2", (distinct, declared_shape(list), length(list))))
}

pub fn split(node: &Backward) -> Result<()> {
    let [tensor, _, lengths] = node.inputs();
    let shape = node.concat(([-1], tensor.shape().starting_at(1)), 0);
    node.give(typed(node, "TensorListConcatV2", (node.grad(), shape, lengths))?)
}

pub fn concat(node: &Backward) -> Result<()> {
    node.give(node.grad().op("TensorListSplit", (declared_shape(node.input(0)), node.output(1))))
}

pub fn get_item(node: &Backward) -> Result<()> {
    node.give_part(0, Part::Item { index: node.input(1), value: node.grad() })
}

pub fn set_item(node: &Backward) -> Result<()> {
    let (grad, [list, index, item]) = (node.grad(), node.inputs());
    let own = typed(node, "TensorListGetItem", (grad, index, item.shape()))?;
    // Made from the item's gradient, the zeros come after it is read, and so the list changes in place.
    let others = grad.op("TensorListSetItem", (index, own.op("ZerosLike", ())));
    let may_grow: bool = node.attr("resize_if_index_out_of_bounds")?;
    node.give(if may_grow { others.op("TensorListResize", length(list)) } else { others })?;
    node.give_from(2, own)
}

pub fn push_back(node: &Backward) -> Result<()> {
    node.give(typed(node, "TensorListPopBack", (node.grad(), node.input(1).shape()))?.outputs::<2>())
}

pub fn pop_back(node: &Backward) -> Result<()> {
    node.give(node.grad_of(0).op("TensorListPushBack", node.grad_of(1)))
}

pub fn resize(node: &Backward) -> Result<()> {
    node.give(node.grad().op("TensorListResize", length(node.input(0))))
}
