//! Matrix products, alone and in batches.

use std::borrow::Cow;

use super::cast::cast;
use super::complex::conjugate;
use super::product::Multiplier;
use crate::compute::elementwise::broadcast_shape;
use crate::compute::grid::{Grid, broadcast_strides};
use crate::compute::matmul::Product;
use crate::error::Result;
use crate::op::{Attrs, Backward, Expr, Inference, Kernel, Op, Setup, kernel};
use crate::tensor::{DType, Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &[product("MatMul"), product("BatchMatMul"), product("BatchMatMulV2"), product("BatchMatMulV3")];

const fn product(name: &'static str) -> Op {
    Op::new(name, matmul_shape, matmul).widening_halves(true).taking_epilogue(|_| true).gradient(matmul_gradient)
}

#[derive(Clone, Copy, PartialEq)]
enum Batches {
    None,
    Equal,
    Broadcast,
}

impl Batches {
    fn transpose_attrs(self) -> [&'static str; 2] {
        if self == Self::None { ["transpose_a", "transpose_b"] } else { ["adj_x", "adj_y"] }
    }
}

/// What an op allows of batch axes, and which operands it transposes.
fn form(op: &str, attrs: &Attrs) -> Result<(Batches, [bool; 2])> {
    let batches = match op {
        "MatMul" => Batches::None,
        "BatchMatMul" => Batches::Equal,
        _ => Batches::Broadcast,
    };
    let [first, second] = batches.transpose_attrs();
    Ok((batches, [attrs.get(first)?, attrs.get(second)?]))
}

/// The batch axes, and the rows and columns after any transpose.
type Matrices<'a, T> = (&'a [T], [T; 2]);

fn split<T: Copy>(shape: &[T], transposed: bool) -> Option<Matrices<'_, T>> {
    shape
        .split_last_chunk()
        .map(|(batch, &[rows, columns])| (batch, if transposed { [columns, rows] } else { [rows, columns] }))
}

fn matmul_shape(node: &mut Inference) -> Result<()> {
    let (batches, transposed) = form(node.op, node.attrs)?;
    let operand = |index: usize| -> Result<(PartialShape, [Dim; 2])> {
        let shape = match batches {
            Batches::None => node.shape(index).with_rank::<2>("each operand")?.into(),
            _ => node.shape(index).with_rank_at_least(2, "each operand")?.clone(),
        };
        let parts = shape.dims().and_then(|sizes| split(sizes, transposed[index]));
        Ok(parts.map_or((PartialShape::UNKNOWN, [Dim::UNKNOWN; 2]), |(batch, matrix)| (batch.into(), matrix)))
    };
    let ((a_batch, [rows, a_depth]), (b_batch, [b_depth, columns])) = (operand(0)?, operand(1)?);
    require!(
        a_depth.agrees(b_depth),
        "cannot multiply {} by {}: the inner sizes are {a_depth} and {b_depth}",
        node.shape(0),
        node.shape(1)
    )?;
    let batch = if batches == Batches::Broadcast { a_batch.broadcast(&b_batch)? } else { a_batch.merge(&b_batch)? };
    node.set(0, batch.concat(&[rows, columns].into()))
}

fn matmul(setup: &Setup) -> Result<Kernel> {
    let ((batches, transposed), dtype) = (form(setup.op, setup.attrs)?, setup.output_dtypes[0]);
    let weights = setup.constant(1).filter(|weights| weights.dtype() == dtype).and_then(|weights| {
        let (_, [depth, columns]) = split(weights.shape(), transposed[1])?;
        (weights.len() == depth * columns).then(|| (weights, Product::single(0, depth, columns, transposed)))
    });
    let multiplier = Multiplier::new(setup, weights)?;
    kernel(move |inputs| {
        let (a, b) = (&*operand(&inputs[0], dtype)?, &*operand(&inputs[1], dtype)?);
        let parts = split(a.shape(), transposed[0]).zip(split(b.shape(), transposed[1]));
        let fits = |&((a_batch, [_, a_depth]), (b_batch, [b_depth, _])): &(Matrices<usize>, Matrices<usize>)| {
            a_depth == b_depth
                && match batches {
                    Batches::None => a_batch.is_empty() && b_batch.is_empty(),
                    Batches::Equal => a_batch == b_batch,
                    Batches::Broadcast => true,
                }
        };
        let ((a_batch, [rows, depth]), (b_batch, [_, columns])) =
            parts.filter(fits).ok_or_else(|| invalid!("cannot multiply {a:?} by {b:?}"))?;
        let product = Product::single(rows, depth, columns, transposed);
        if batches == Batches::None {
            return multiplier.multiply(&product, [a, b], &[rows, columns], inputs.get(2));
        }
        let mut shape = broadcast_shape([a_batch, b_batch].into_iter())?;
        let steps = [(a_batch, rows * depth), (b_batch, depth * columns), (&shape, rows.saturating_mul(columns))];
        let strides = steps.map(|(batch, matrix)| (broadcast_strides(batch, shape.len()), matrix));
        let axis = |(axis, &size): (usize, &usize)| {
            (size, strides.each_ref().map(|(strides, matrix)| strides[axis].wrapping_mul(*matrix)))
        };
        let product = product.batched(Grid::new(shape.iter().enumerate().map(axis)));
        shape.extend([rows, columns]);
        multiplier.multiply(
            &product,
            [&*adjoint(a, transposed[0])?, &*adjoint(b, transposed[1])?],
            &shape,
            inputs.get(2),
        )
    })
}

/// Conjugates a complex operand that is to be transposed.
fn adjoint(operand: &Tensor, transposed: bool) -> Result<Cow<'_, Tensor>> {
    if !transposed || !operand.dtype().is_complex() {
        return Ok(Cow::Borrowed(operand));
    }
    conjugate(operand.clone()).map(Cow::Owned)
}

/// `BatchMatMulV3` multiplies in the dtype of its result.
fn operand(input: &Tensor, dtype: DType) -> Result<Cow<'_, Tensor>> {
    if input.dtype() == dtype { Ok(Cow::Borrowed(input)) } else { cast(input, dtype).map(Cow::Owned) }
}

fn matmul_gradient(node: &Backward) -> Result<()> {
    let (batches, [flips_a, flips_b]) = form(node.forward.op, node.forward.attrs)?;
    let (grad, dtype, inputs) = (node.grad(), node.output(0).dtype(), node.inputs::<2>());
    // The batched ops conjugate what they transpose, and `MatMul` does not.
    let [a, b] = inputs.map(|input| if batches == Batches::None { input.conj() } else { input.converted(dtype) });
    let multiply = |left, flips_left: bool, right, flips_right: bool| {
        let (op, [first, second]) =
            (if batches == Batches::None { "MatMul" } else { "BatchMatMulV2" }, batches.transpose_attrs());
        node.op(op, [left, right]).with(first, flips_left).with(second, flips_right)
    };
    let of_a = if flips_a { multiply(b, flips_b, grad, true) } else { multiply(grad, false, b, !flips_b) };
    let shapes = inputs.map(Expr::static_shape);
    // One matrix of weights gets one product over the rows of the whole batch, in place of a sum of products.
    let shares_b = batches == Batches::Broadcast && !flips_a && shapes[1].rank() == Some(2);
    let [a, grad] = if shares_b { [all_rows(a, inputs[0]), all_rows(grad, node.output(0))] } else { [a, grad] };
    let of_b = if flips_b { multiply(grad, true, a, flips_a) } else { multiply(a, !flips_a, grad, false) };

    let [a_batch, b_batch] = shapes.each_ref().map(|shape| Some(split(shape.dims()?, false)?.0));
    let are_alike = a_batch == b_batch && a_batch.is_some_and(|sizes| sizes.iter().all(|size| size.is_known()));
    let repeated = node.op("BroadcastGradientArgs", inputs.map(|input| input.shape().ending_at(-2)));
    for (index, (input, mut gradient)) in inputs.into_iter().zip([of_a, of_b]).enumerate() {
        if batches == Batches::Broadcast && !are_alike && !shares_b {
            gradient = gradient.sum(repeated.output(index)).reshape(input.shape());
        }
        node.give_from(index, if input.dtype() == dtype { gradient } else { gradient.cast(input.dtype()) })?;
    }
    Ok(())
}

/// A batch of matrices with the shape of `like`, as one tall matrix.
fn all_rows<'a>(matrices: Expr<'a>, like: Expr<'a>) -> Expr<'a> {
    matrices.reshape(matrices.sketch.stack([like.shape().ending_at(-1).product(), like.dim(-1)]))
}
