//! Gradient rules of inverses, roots and linear systems.

use super::decompose_gradients::magnitude;
use super::matrices::{
    COLUMNS, Longer, ROWS, adjoint, between, inner, outer, product, shorter_side, split, triangle, with_diagonal,
};
use crate::error::Result;
use crate::op::{Backward, Expr};

pub fn inverse(node: &Backward) -> Result<()> {
    let (inverse, grad) = (node.output(0), node.grad());
    let sandwich = match node.attr("adjoint")? {
        true => product(outer(inverse, grad), inverse),
        false => outer(inner(inverse, grad), inverse),
    };
    node.give(-sandwich)
}

/// The gradients of a whole square matrix and of the right-hand sides, with the solution's batch.
fn of_system<'a>(node: &Backward<'a>, op: &'static str) -> Result<[Expr<'a>; 2]> {
    let (is_adjoint, solution): (bool, _) = (node.attr("adjoint")?, node.output(0));
    let of_right = node.sibling(op, [node.input(0), node.grad()]).with("adjoint", !is_adjoint);
    Ok([if is_adjoint { outer(solution, -of_right) } else { outer(-of_right, solution) }, of_right])
}

pub fn solve(node: &Backward) -> Result<()> {
    node.give(of_system(node, "MatrixSolve")?)
}

pub fn triangular_solve(node: &Backward) -> Result<()> {
    let ([of_matrix, of_right], inputs) = (of_system(node, "MatrixTriangularSolve")?, node.inputs::<2>());
    let gradients = [triangle(of_matrix, node.attr("lower")?), of_right];
    if inputs.iter().all(|input| input.static_shape().rank() == Some(2)) {
        return node.give(gradients);
    }
    let repeated = node.op("BroadcastGradientArgs", inputs.map(|input| input.shape().ending_at(ROWS)));
    node.give([0, 1].map(|index| gradients[index].sum(repeated.output(index)).reshape(inputs[index].shape())))
}

/// The regularizer has no gradient.
pub fn least_squares(node: &Backward) -> Result<()> {
    let ([matrix, right, penalty], solution, grad) = (node.inputs(), node.output(0), node.grad());
    let (transposed, fit) = (adjoint(matrix), |matrix, right| node.sibling("MatrixSolveLs", [matrix, right, penalty]));
    let of_right = fit(transposed, grad);
    let (residual, grad_residual) = (right - product(matrix, solution), grad - inner(matrix, of_right));
    let of_residuals = if node.attr("fast")? {
        // The normal equations are those of the shorter side. Cutting both kinds to that size lets a run choose.
        let (is_wide, side) = (Longer::along(matrix, COLUMNS), shorter_side(matrix));
        let [[rows, _], [columns, _]] = [ROWS, COLUMNS].map(|axis| split(matrix, axis, side));
        let [[right, right_rest], [grad, grad_rest]] = [right, grad].map(|whole| split(whole, ROWS, side));
        let gram = is_wide.select(outer(rows, rows), inner(columns, columns));
        let gram = with_diagonal(gram, |diagonal| diagonal + penalty.converted(matrix.dtype()));
        let solved = gram.op("MatrixSolve", is_wide.select(right, grad));
        let [if_wide, if_tall] = [right_rest, grad_rest].map(|rest| node.concat([solved, rest], ROWS));
        outer(is_wide.select(if_wide, residual), is_wide.select(grad_residual, if_tall))
    } else {
        // Golub and Pereyra's derivative of the pseudo-inverse, which holds while the rank stays the same.
        outer(residual, fit(matrix, of_right)) + outer(fit(transposed, solution), grad_residual)
    };
    node.give([of_residuals - outer(of_right, solution), of_right])
}

/// The gradient `x` solves `rootᴴ x + x rootᴴ = grad`, so it is the corner of the root of `[[aᴴ, grad], [0, aᴴ]]`.
/// That takes cubic time, where a system with an unknown for each entry would take the sixth power.
pub fn square_root(node: &Backward) -> Result<()> {
    let (matrix, grad) = (adjoint(node.input(0)), node.grad());
    // Blocks of like size keep the corner as accurate as the rest.
    let [grad_size, size] = [grad, matrix].map(|block| magnitude(block).op("Max", [-2, -1]).with("keep_dims", true));
    let ratio = grad_size.op("DivNoNan", size).op("StopGradient", ());
    let scale = ratio.equal(0).select(1, ratio).converted(matrix.dtype());
    let blocks = [[matrix, grad / scale], [matrix.zeros_like(), matrix]].map(|row| node.concat(row, COLUMNS));
    let (root, side) = (node.concat(blocks, ROWS).op("MatrixSquareRoot", ()), matrix.dim(ROWS));
    node.give(split(split(root, ROWS, side)[0], COLUMNS, side)[1] * scale)
}

/// Each row or column replaced by the next one, and the last by zeros.
fn next(matrix: Expr, axis: i64) -> Expr {
    let [first, rest] = split(matrix, axis, 1);
    matrix.sketch.concat([rest, first.op("ZerosLike", ())], axis)
}

/// Each row or column replaced by the one before, and the first by zeros.
fn previous(matrix: Expr, axis: i64) -> Expr {
    let [rest, last] = split(matrix, axis, -1);
    matrix.sketch.concat([last.op("ZerosLike", ()), rest], axis)
}

/// The three diagonals of `a bᴴ`, each as a row.
fn outer_diagonals<'a>(a: Expr<'a>, b: Expr<'a>) -> [Expr<'a>; 3] {
    let b = b.conj();
    [next(b, ROWS), b, previous(b, ROWS)].map(|b| (a * b).sum(COLUMNS).expand_dims(ROWS))
}

fn adjoint_diagonals([upper, main, lower]: [Expr; 3]) -> [Expr; 3] {
    [next(lower.conj(), COLUMNS), main.conj(), previous(upper.conj(), COLUMNS)]
}

pub fn tridiagonal_product(node: &Backward) -> Result<()> {
    let grad = node.grad();
    node.give((
        outer_diagonals(grad, node.input(3)),
        node.op("TridiagonalMatMul", (adjoint_diagonals(node.inputs()), grad)),
    ))
}

pub fn tridiagonal_solve(node: &Backward) -> Result<()> {
    let diagonals = adjoint_diagonals([0, 1, 2].map(|row| between(node.input(0), ROWS, row, row + 1)));
    let of_right = node.sibling("TridiagonalSolve", [node.concat(diagonals, ROWS), node.grad()]);
    node.give([node.concat(outer_diagonals(-of_right, node.output(0)), ROWS), of_right])
}
