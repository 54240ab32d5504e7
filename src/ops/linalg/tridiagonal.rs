//! Products and systems with tridiagonal matrices, given as their diagonals from the upper one down.

use faer::{MatMut, MatRef};

use super::batch::{Scalar, elements, elements_mut, map_matrices, sides, static_parts};
use super::decompose::matrix_op;
use super::solve_gradients as gradients;
use crate::compute::reduce::accumulate;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};

pub const OPS: &[Op] = &Op::using_scratch([
    matrix_op!("TridiagonalMatMul", |node| checked_shape(node, 1), multiply).gradient(gradients::tridiagonal_product),
    matrix_op!("TridiagonalSolve", |node| checked_shape(node, 3), solve).gradient(gradients::tridiagonal_solve),
]);

/// The last input's shape, where each other input is `rows` diagonals.
fn checked_shape(node: &mut Inference, rows: usize) -> Result<()> {
    let (right, diagonals) = node.inputs.split_last().expect("the op has inputs");
    let (batch, side, _) = static_parts(&right.shape)?;
    diagonals.iter().try_for_each(|input| input.shape.merge(&batch.concat(&[rows.into(), side].into())).map(drop))?;
    node.set(0, &right.shape)
}

#[inline(always)]
fn add_row<T: Scalar>(sums: &mut [T], factor: T, matrix: &[T], row: usize) {
    accumulate(sums, &matrix[row * sums.len()..][..sums.len()], |sum, value| sum.plus(factor.times(value)));
}

fn multiply<T: Scalar>(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let [side, columns] = sides(&inputs[3])?;
        (0..3).try_for_each(|index| {
            require!(sides(&inputs[index])? == [1, side], "{:?} is not one diagonal of {side}", inputs[index])
        })?;
        map_matrices::<T, 4, 1>([0, 1, 2, 3].map(|index| &inputs[index]), [&[side, columns]], |operands, [out]| {
            let ([upper, main, lower, right], out) = (operands.map(elements), elements_mut(out));
            vectorized!(_ => for (row, sums) in out.chunks_exact_mut(columns).enumerate() {
                add_row(sums, main[row], right, row);
                if row + 1 < side {
                    add_row(sums, upper[row], right, row + 1);
                }
                if row > 0 {
                    add_row(sums, lower[row], right, row - 1);
                }
            });
            Ok(())
        })
    })
}

fn solve<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let (pivots, perturbs): (bool, bool) = (setup.attr("partial_pivoting")?, setup.attr("perturb_singular")?);
    require!(pivots || !perturbs, "perturb_singular needs partial_pivoting")?;
    kernel(move |inputs| {
        let [side, columns] = sides(&inputs[1])?;
        require!(sides(&inputs[0])? == [3, side], "{:?} is not three diagonals of {side}", inputs[0])?;
        map_matrices::<T, 2, 1>([&inputs[0], &inputs[1]], [&[side, columns]], |[diagonals, right], [mut out]| {
            out.copy_from(right);
            if eliminate(diagonals, pivots, perturbs, out.as_mut()).is_none() {
                out.fill(T::of(f64::NAN));
            }
            Ok(())
        })
    })
}

/// Gaussian elimination, which turns the right-hand sides into the solution. `None` if the matrix is singular.
fn eliminate<T: Scalar>(diagonals: MatRef<T>, pivots: bool, perturbs: bool, mut x: MatMut<T>) -> Option<()> {
    let (side, zero) = (diagonals.ncols(), T::of(0.0));
    let upper = |row: usize| if row + 1 < side { diagonals[(0, row)] } else { zero };
    let subtract = |x: &mut MatMut<T>, target: usize, factor: T, source: usize| {
        (0..x.ncols())
            .for_each(|column| x[(target, column)] = x[(target, column)].minus(factor.times(x[(source, column)])));
    };
    let nudge = || {
        T::of(
            f64::from(f32::EPSILON).powi(size_of::<T::Real>() as i32 / 4)
                * diagonals.row_iter().flat_map(|row| row.iter()).map(|value| value.size()).fold(1e-30, f64::max),
        )
    };
    // Each row of the upper triangle, from its diagonal on. Swaps can fill a third entry.
    let mut triangle = Vec::with_capacity(side);
    let mut current = [diagonals[(1, 0)], upper(0), zero];
    for row in 0..side {
        let mut next =
            if row + 1 < side { [diagonals[(2, row + 1)], diagonals[(1, row + 1)], upper(row + 1)] } else { [zero; 3] };
        if pivots && next[0].size() > current[0].size() {
            std::mem::swap(&mut current, &mut next);
            faer::perm::swap_rows_idx(x.as_mut(), row, row + 1);
        }
        if current[0] == zero {
            current[0] = perturbs.then(nudge)?;
        }
        triangle.push(current);
        let factor = next[0] / current[0];
        current = [next[1].minus(factor.times(current[1])), next[2].minus(factor.times(current[2])), zero];
        if row + 1 < side {
            subtract(&mut x, row + 1, factor, row);
        }
    }
    for (row, entries) in triangle.into_iter().enumerate().rev() {
        (1..3.min(side - row)).for_each(|step| subtract(&mut x, row, entries[step], row + step));
        x.as_mut().row_mut(row).iter_mut().for_each(|value| *value /= entries[0]);
    }
    Some(())
}
