//! Inverses, and systems of linear equations.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatMut, MatRef, Side};

use super::batch::{Scalar, broadcast_batches, map_matrices, sides, square_side, static_parts, static_square};
use super::decompose::{matrix_op, square_shape};
use super::elimination::Lu;
use super::singular::singular;
use super::solve_gradients as gradients;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &Op::using_scratch([
    matrix_op!("MatrixInverse", square_shape, inverse).gradient(gradients::inverse),
    matrix_op!("MatrixSolve", solve_shape, solve).gradient(gradients::solve),
    matrix_op!("MatrixTriangularSolve", solve_shape, triangular_solve).gradient(gradients::triangular_solve),
    matrix_op!("MatrixSolveLs", solve_shape, least_squares).gradient(gradients::least_squares),
]);

fn solve_shape(node: &mut Inference) -> Result<()> {
    let ((batch, rows, mut unknowns), (right_batch, right_rows, columns)) =
        (static_parts(node.shape(0))?, static_parts(node.shape(1))?);
    let rows = rows.merge(right_rows, "the rows of the matrix and of the right-hand sides")?;
    if node.op == "MatrixSolveLs" {
        node.shape(2).with_rank::<0>("l2_regularizer")?;
    } else {
        unknowns = static_square(&[rows, unknowns].into())?.1;
    }
    let batch =
        if node.op == "MatrixTriangularSolve" { batch.broadcast(&right_batch)? } else { batch.merge(&right_batch)? };
    node.set(0, batch.concat(&[unknowns, columns].into()))
}

/// The shape of each solution.
fn solution_sides(matrix: &Tensor, right: &Tensor) -> Result<[usize; 2]> {
    let ([rows, unknowns], [right_rows, columns]) = (sides(matrix)?, sides(right)?);
    require!(rows == right_rows, "{matrix:?} and the right-hand sides {right:?} differ in rows")
        .map(|()| [unknowns, columns])
}

fn inverse<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let is_adjoint: bool = setup.attr("adjoint")?;
    kernel(move |inputs| {
        map_matrices::<T, 1, 1>([&inputs[0]], [&[square_side(&inputs[0])?; 2]], |[matrix], [out]| {
            Lu::new(matrix, is_adjoint).solve(None, out)
        })
    })
}

fn solve<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let is_adjoint: bool = setup.attr("adjoint")?;
    kernel(move |inputs| {
        square_side(&inputs[0])?;
        map_matrices::<T, 2, 1>(
            [&inputs[0], &inputs[1]],
            [&solution_sides(&inputs[0], &inputs[1])?],
            |[matrix, right], [out]| Lu::new(matrix, is_adjoint).solve(Some(right), out),
        )
    })
}

fn triangular_solve<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let (is_lower, is_adjoint): (bool, bool) = (setup.attr("lower")?, setup.attr("adjoint")?);
    kernel(move |inputs| {
        square_side(&inputs[0])?;
        let [matrices, right] = broadcast_batches([&inputs[0], &inputs[1]])?;
        map_matrices::<T, 2, 1>(
            [&matrices, &right],
            [&solution_sides(&matrices, &right)?],
            |[matrix, right], [mut out]| {
                out.copy_from(right);
                match (is_lower, is_adjoint) {
                    (true, false) => matrix.solve_lower_triangular_in_place(out),
                    (false, false) => matrix.solve_upper_triangular_in_place(out),
                    (true, true) => matrix.adjoint().solve_upper_triangular_in_place(out),
                    (false, true) => matrix.adjoint().solve_lower_triangular_in_place(out),
                }
                Ok(())
            },
        )
    })
}

fn least_squares<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let is_fast: bool = setup.attr("fast")?;
    kernel(move |inputs| {
        let penalty = *inputs[2].to_scalar::<f64>("l2_regularizer")?;
        require!(penalty >= 0.0, "l2_regularizer must not be negative, but is {penalty}")?;
        map_matrices::<T, 2, 1>(
            [&inputs[0], &inputs[1]],
            [&solution_sides(&inputs[0], &inputs[1])?],
            |[matrix, right], [out]| {
                if is_fast {
                    by_normal_equations(matrix, right, penalty, out)
                } else {
                    by_singular_values(matrix, right, out)
                }
            },
        )
    })
}

fn by_normal_equations<T: Scalar>(matrix: MatRef<T>, right: MatRef<T>, penalty: f64, mut out: MatMut<T>) -> Result<()> {
    let is_tall = matrix.nrows() >= matrix.ncols();
    let mut gram: Mat<T> = if is_tall { matrix.adjoint() * matrix } else { matrix * matrix.adjoint() };
    gram.diagonal_mut().column_vector_mut().iter_mut().for_each(|value| *value = value.plus(T::of(penalty)));
    let factors = gram
        .llt(Side::Lower)
        .map_err(|_| invalid!("the matrix is rank deficient; set fast to false, or l2_regularizer above zero"))?;
    out.copy_from(if is_tall {
        factors.solve(matrix.adjoint() * right)
    } else {
        matrix.adjoint() * factors.solve(right)
    });
    Ok(())
}

/// The solution of least norm, whatever the matrix's rank.
fn by_singular_values<T: Scalar>(matrix: MatRef<T>, right: MatRef<T>, mut out: MatMut<T>) -> Result<()> {
    let ((rows, columns), count) = (matrix.shape(), matrix.nrows().min(matrix.ncols()));
    let mut factors = Mat::<T>::zeros(1 + rows + columns, count);
    let (mut values, vectors) = factors.as_mut().split_at_row_mut(1);
    let (mut u, mut v) = vectors.split_at_row_mut(rows);
    singular(matrix, values.as_mut(), Some([u.as_mut(), v.as_mut()]))
        .ok_or_else(|| invalid!("the matrix is not finite"))?;
    let mut projected: Mat<T> = u.adjoint() * right;
    for (row, &value) in projected.row_iter_mut().zip(values.as_ref().row(0).iter()) {
        let is_noise = value.size() <= T::EPSILON * count as f64 * values[(0, 0)].size();
        row.iter_mut().for_each(|entry| *entry = if is_noise { T::of(0.0) } else { *entry / value });
    }
    out.copy_from(v * projected);
    Ok(())
}
