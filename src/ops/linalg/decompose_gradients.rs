//! Gradient rules of factorisations and determinants.

use super::matrices::{
    COLUMNS, Longer, ROWS, adjoint, diagonal, inner, lower_half, outer, plus_adjoint, product, scale_columns,
    shorter_side, split, with_diagonal,
};
use crate::error::Result;
use crate::op::{Backward, Expr};
use crate::tensor::DType;

/// `t⁻ᴴ right` or `t⁻¹ right`, whichever solves with an upper triangle.
fn back_substitute<'a>(triangle: Expr<'a>, is_lower: bool, right: Expr<'a>) -> Expr<'a> {
    triangle.op("MatrixTriangularSolve", right).with("lower", is_lower).with("adjoint", is_lower)
}

/// The gradient is Hermitian, although the op reads only the lower triangle.
pub fn cholesky(node: &Backward) -> Result<()> {
    let lower = node.output(0);
    let middle = plus_adjoint(lower_half(inner(lower, node.grad()))) * 0.5;
    node.give(back_substitute(lower, true, adjoint(back_substitute(lower, true, middle))))
}

/// Singular values are real even where their dtype is complex. Saying so keeps second derivatives right.
fn real_valued(values: Expr) -> Expr {
    if values.dtype().is_complex() { (values + values.conj()) * 0.5 } else { values }
}

/// The singular values and the thin bases of the input.
fn thin_svd<'a>(node: &Backward<'a>) -> [Expr<'a>; 3] {
    let [values, u, v] = node.input(0).op("Svd", ()).outputs();
    [real_valued(values), u, v]
}

/// The cofactors come from singular values, since a singular matrix has them but no inverse.
pub fn determinant(node: &Backward) -> Result<()> {
    let [values, u, v] = thin_svd(node);
    let [before, after] =
        [false, true].map(|reverse| values.op("Cumprod", -1).with("exclusive", true).with("reverse", reverse));
    let sign = u.op("MatrixDeterminant", ()).conj() * v.op("MatrixDeterminant", ());
    node.give(outer(scale_columns(u, before * after * (node.grad() * sign).expand_dims(-1)), v))
}

/// The sign counts as constant, and a singular matrix's pseudo-inverse stands for its inverse.
pub fn log_determinant(node: &Backward) -> Result<()> {
    let (matrix, [values, u, v]) = (node.input(0), thin_svd(node));
    let sizes = magnitude(values);
    let epsilon = match sizes.dtype() {
        DType::F64 => f64::EPSILON,
        DType::F32 => f32::EPSILON.into(),
        _ => half::f16::EPSILON.into(),
    };
    let noise = sizes.op("Max", -1).with("keep_dims", true) * (matrix.dim(COLUMNS).cast(sizes.dtype()) * epsilon);
    let divisors = sizes.op("Greater", noise).select(values, 0);
    node.give(outer(scale_columns(u, node.grad_of(1).expand_dims(-1).op("DivNoNan", divisors)), v))
}

pub fn magnitude(values: Expr) -> Expr {
    match values.dtype() {
        DType::COMPLEX64 => values.op("ComplexAbs", ()),
        DType::COMPLEX128 => values.op("ComplexAbs", ()).with("Tout", DType::F64),
        _ => values.op("Abs", ()),
    }
}

/// Of an output that is an orthonormal basis: the columns that the input determines, and their gradient.
///
/// Any completion of those to a full basis would do, so the other columns are taken to turn no more than they must.
fn thin_basis<'a>(node: &Backward<'a>, output: usize) -> Result<[Expr<'a>; 2]> {
    let whole = [node.output(output), node.grad_of(output)];
    if !node.attr::<bool>("full_matrices")? {
        return Ok(whole);
    }
    let [[basis, rest], [grad, rest_grad]] = whole.map(|whole| split(whole, COLUMNS, shorter_side(node.input(0))));
    Ok([basis, grad - product(rest, inner(rest_grad, basis))])
}

pub fn qr(node: &Backward) -> Result<()> {
    let (matrix, [q, q_grad]) = (node.input(0), thin_basis(node, 0)?);
    let (side, is_full) = (shorter_side(matrix), node.attr("full_matrices")?);
    let [r, r_grad] = [node.output(1), node.grad_of(1)].map(|r| if is_full { split(r, ROWS, side)[0] } else { r });
    let with_square_r = |q_grad, r, r_grad| {
        let middle = plus_adjoint(lower_half(outer(r, r_grad) - inner(q_grad, q)));
        adjoint(back_substitute(r, false, adjoint(q_grad + product(q, middle))))
    };
    if Longer::along(matrix, COLUMNS).known == Some(false) {
        return node.give(with_square_r(q_grad, r, r_grad));
    }
    // The first columns of a wide matrix settle `q`, and the others are only multiplied by it.
    let [[_, rest], [r, _], [r_grad, rest_grad]] = [matrix, r, r_grad].map(|whole| split(whole, COLUMNS, side));
    node.give(node.concat([with_square_r(q_grad + outer(rest, rest_grad), r, r_grad), product(q, rest_grad)], COLUMNS))
}

/// A reciprocal that is zero at zero, so that repeated or vanishing values give finite gradients.
fn damped_reciprocal(values: Expr) -> Expr {
    values / (values.square() + 1e-20)
}

/// The matrix of `1 / (values[column] - values[row])`, with zeros on its diagonal.
fn reciprocal_gaps(values: Expr) -> Expr {
    damped_reciprocal(values.expand_dims(ROWS) - values.expand_dims(COLUMNS)).op("MatrixSetDiag", values.zeros_like())
}

/// Only the lower triangle has a gradient, as only that is read.
pub fn eigen(node: &Backward) -> Result<()> {
    let has_vectors = node.attr("compute_v")?;
    let vectors = if has_vectors { node.output(1) } else { node.input(0).op("SelfAdjointEigV2", ()).output(1) };
    let mut left = scale_columns(vectors, node.grad());
    if has_vectors && node.has_grad(1) {
        left = left + product(vectors, reciprocal_gaps(node.output(0)) * inner(vectors, node.grad_of(1)));
    }
    node.give(lower_half(plus_adjoint(outer(left, vectors))))
}

pub fn svd(node: &Backward) -> Result<()> {
    if !node.attr::<bool>("compute_uv")? {
        let [_, u, v] = thin_svd(node);
        return node.give(outer(scale_columns(u, node.grad()), v));
    }
    let (matrix, values, [u, u_grad], [v, v_grad]) =
        (node.input(0), real_valued(node.output(0)), thin_basis(node, 1)?, thin_basis(node, 2)?);
    if !node.has_grad(1) && !node.has_grad(2) {
        return node.give(outer(scale_columns(u, node.grad()), v));
    }
    let (gaps, reciprocals) = (reciprocal_gaps(values.square()), damped_reciprocal(values));
    let (u_turn, v_turn, mut stretch) = (inner(u, u_grad), inner(v, v_grad), node.grad());
    if matrix.dtype().is_complex() {
        // A change in a value's phase goes to the vectors.
        stretch = stretch + (diagonal(v_turn).conj() - diagonal(v_turn)) * reciprocals * 0.5;
    }
    let turns =
        scale_columns(plus_adjoint(gaps * u_turn), values) + values.expand_dims(COLUMNS) * plus_adjoint(gaps * v_turn);
    let within = outer(product(u, with_diagonal(turns, |diagonal| diagonal + stretch)), v);
    // The basis on the longer side can also leave its own span. On the other side this term is only rounding error.
    let leaving = |basis, grad, turn| scale_columns(-product(basis, turn) + grad, reciprocals);
    let total = Longer::along(matrix, ROWS).select(within + outer(leaving(u, u_grad, u_turn), v), within);
    node.give(Longer::along(matrix, COLUMNS).select(within + outer(u, leaving(v, v_grad, v_turn)), total))
}
