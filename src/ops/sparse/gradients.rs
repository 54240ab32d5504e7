//! Gradient rules of sparse tensors. Only values have gradients, and no rule makes a sparse tensor dense.

use crate::error::Result;
use crate::op::{Backward, Expr};
use crate::tensor::DType;

/// Numbers the elements of a vector from one. An op that moves elements or makes zeros then shows where each went.
fn labels(values: Expr) -> Expr {
    values.sketch.range(values.size()) + 1
}

/// The gradient of `values`, from that of a tensor in which their [`labels`] became `moved`.
fn moved_back<'a>(grad: Expr<'a>, moved: Expr<'a>, values: Expr<'a>) -> Expr<'a> {
    grad.op("UnsortedSegmentSum", (moved - 1, values.size()))
}

/// Where each index lies in a flat tensor of the int64 `shape`, whose axes of size one are broadcast.
fn offsets<'a>(indices: Expr<'a>, shape: Expr<'a>) -> Expr<'a> {
    let strides = shape.op("Cumprod", 0).with("exclusive", true).with("reverse", true);
    (indices * shape.equal(1).select(0, strides)).sum(1)
}

/// A sparse tensor's shape, with size one along `axes`.
fn collapsed<'a>(shape: Expr<'a>, axes: Expr<'a>) -> Expr<'a> {
    let rank = shape.size();
    let matches = axes.reshape([-1, 1]).op("FloorMod", rank).equal(shape.sketch.range(rank));
    matches.op("Any", 0).select(1, shape)
}

pub fn reorder(node: &Backward) -> Result<()> {
    let [indices, values, shape] = node.inputs();
    let moved = node.op("SparseReorder", [indices, labels(values), shape]).output(1);
    node.give_from(1, moved_back(node.grad_of(1), moved, values))
}

pub fn slice(node: &Backward) -> Result<()> {
    node.give_from(1, node.op("SparseSliceGrad", [node.grad_of(1), node.input(0), node.input(3), node.output(0)]))
}

pub fn slice_gradient(node: &Backward) -> Result<()> {
    let [values, indices, start, kept] = node.inputs();
    node.give(moved_back(node.grad(), node.op("SparseSliceGrad", [labels(values), indices, start, kept]), values))
}

/// The entries of each operand of a merge, taken from `merged`, which is like the node's values.
fn unmerged<'a>(node: &Backward<'a>, merged: Expr<'a>) -> [Expr<'a>; 2] {
    merged.op("SparseAddGrad", [node.input(0), node.input(3), node.output(0)]).outputs()
}

pub fn add(node: &Backward) -> Result<()> {
    let [of_a, of_b] = unmerged(node, node.grad_of(1));
    node.give_from(1, of_a)?;
    node.give_from(4, of_b)
}

pub fn add_gradient(node: &Backward) -> Result<()> {
    let [values, a, b, sum] = node.inputs();
    let moved = node.op("SparseAddGrad", [labels(values), a, b, sum]);
    node.give(moved_back(node.grad_of(0), moved, values) + moved_back(node.grad_of(1), moved.output(1), values))
}

/// A tie goes to the first operand, as between dense tensors.
pub fn extreme(node: &Backward) -> Result<()> {
    let ([a_indices, a, a_shape, b_indices, b, b_shape], grad) = (node.inputs(), node.grad_of(1));
    let operands = [a_indices, a, a_shape, b_indices, b.zeros_like(), b_shape, node.scalar(0.0, a.dtype())];
    let is_first = node.op("SparseAdd", operands).output(1).equal(node.output(1));
    node.give_from(1, unmerged(node, is_first.select(grad, 0))[0])?;
    node.give_from(4, unmerged(node, is_first.select(0, grad))[1])
}

/// The indices may be a scalar or a vector, and one value may serve them all.
pub fn to_dense(node: &Backward) -> Result<()> {
    let ([indices, shape, values], grad) = (node.inputs(), node.grad());
    let count = node.concat((indices.shape(), [1]), 0).at(0);
    let indices = indices.converted(DType::I64).reshape(node.stack([count, shape.size()]));
    let picked = grad.flatten().gather(offsets(indices, shape.converted(DType::I64)));
    node.give_from(2, [picked.summed_to(values.shape(), node.stack(count)), grad.flatten().sum(0) - picked.sum(0)])
}

pub fn dense_add(node: &Backward) -> Result<()> {
    node.give_from(1, node.grad().op("GatherNd", node.input(0)))?;
    node.pass(0, 3)
}

/// For an op between each entry and the element of a dense tensor that is broadcast to it. `rule` is given the
/// gradient and the conjugates of those two, and returns their gradients.
pub fn with_dense(node: &Backward, rule: for<'a> fn(Expr<'a>, Expr<'a>, Expr<'a>) -> [Expr<'a>; 2]) -> Result<()> {
    let [indices, values, shape, dense] = node.inputs();
    let added = node.ones(node.stack(shape.size() - dense.rank()), DType::I32);
    let places = offsets(indices, node.concat([added, dense.shape()], 0).cast(DType::I64));
    let [of_values, of_elements] = rule(node.grad(), values.conj(), dense.conj().flatten().gather(places));
    node.give_from(1, of_values)?;
    node.give_from(3, of_elements.op("UnsortedSegmentSum", (places, dense.size())).reshape(dense.shape()))
}

pub fn matmul(node: &Backward) -> Result<()> {
    let ([indices, values, shape, dense], grad) = (node.inputs(), node.grad());
    let (flips_sparse, flips_dense): (bool, bool) = (node.attr("adjoint_a")?, node.attr("adjoint_b")?);
    let [rows, depths] =
        [flips_sparse, !flips_sparse].map(|is_second| indices.op("GatherV2", (i32::from(is_second), 1)));
    let conjugate = if flips_dense { dense.transpose([1, 0]) } else { dense.conj() };
    let of_values = (grad.gather(rows) * conjugate.gather(depths)).sum(1);
    node.give_from(1, if flips_sparse && values.dtype().is_complex() { of_values.conj() } else { of_values })?;
    let of_dense = node.op("SparseTensorDenseMatMul", [indices, values, shape, grad]).with("adjoint_a", !flips_sparse);
    node.give_from(3, if flips_dense { of_dense.op("ConjugateTranspose", [1, 0]) } else { of_dense })
}

pub fn reduce_sum(node: &Backward) -> Result<()> {
    let [indices, _, shape, axes] = node.inputs();
    node.give_from(1, node.grad().flatten().gather(offsets(indices, collapsed(shape, axes))))
}

/// The op's results are in the order of the sorted indices.
pub fn softmax(node: &Backward) -> Result<()> {
    let ([indices, logits, shape], shares, grad) = (node.inputs(), node.output(0), node.grad());
    let [indices, moved] = node.op("SparseReorder", [indices, labels(logits), shape]).outputs();
    let [rows, groups] = offsets(indices, collapsed(shape, node.literal(-1))).op("Unique", ()).outputs();
    let means = (shares * grad).op("UnsortedSegmentSum", (groups, rows.size()));
    node.give_from(1, moved_back(shares * (grad - means.gather(groups)), moved, logits))
}

/// `op` is the op that computes the gradient.
pub fn fill_rows(node: &Backward, op: &'static str) -> Result<()> {
    let [of_values, of_default] = node.op(op, [node.output(3), node.grad_of(1)]).outputs();
    node.give_from(1, of_values)?;
    node.give_from(3, of_default)
}

pub fn fill_rows_gradient(node: &Backward) -> Result<()> {
    let [places, filled] = node.inputs();
    let sources = labels(places).op("UnsortedSegmentSum", (places, filled.size()));
    node.give_from(1, node.concat([node.stack(node.grad_of(1)), node.grad()], 0).gather(sources))
}
