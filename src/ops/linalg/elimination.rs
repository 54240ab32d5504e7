//! Gaussian elimination and Cholesky's method. Small matrices get plain loops, as faer's set-up would take longer
//! than their arithmetic.

use faer::linalg::solvers::{DenseSolveCore, PartialPivLu, Solve};
use faer::{MatMut, MatRef, Side};
use smallvec::SmallVec;

use super::batch::{Scalar, elements, elements_mut};
use crate::error::Result;

/// The longest side of a small matrix.
const SMALL: usize = 16;

/// The rows of a square matrix, reordered, as a unit lower triangle times an upper one.
pub enum Lu<T> {
    /// Both triangles in one row-major matrix.
    Small {
        factors: SmallVec<T, 36>,
        order: SmallVec<usize, 6>,
    },
    Large(Box<PartialPivLu<T>>),
}

impl<T: Scalar> Lu<T> {
    /// Factors the matrix, or its adjoint.
    #[inline]
    pub fn new(matrix: MatRef<T>, is_adjoint: bool) -> Self {
        let side = matrix.nrows();
        if side > SMALL {
            return Self::Large(Box::new(if is_adjoint {
                matrix.adjoint().partial_piv_lu()
            } else {
                matrix.partial_piv_lu()
            }));
        }
        let (mut factors, mut order) = (SmallVec::from(elements(matrix)), (0..side).collect::<SmallVec<_, _>>());
        if is_adjoint {
            MatMut::from_row_major_slice_mut(&mut factors, side, side).copy_from(matrix.adjoint());
        }
        eliminate(&mut factors, &mut order);
        Self::Small { factors, order }
    }

    /// The row of the matrix that each row of the product is.
    pub fn order(&self) -> &[usize] {
        match self {
            Self::Small { order, .. } => order,
            Self::Large(factors) => factors.P().arrays().0,
        }
    }

    /// The diagonal of the upper triangle.
    pub fn pivot(&self, row: usize) -> T {
        match self {
            Self::Small { factors, order } => factors[row * order.len() + row],
            Self::Large(factors) => factors.U()[(row, row)],
        }
    }

    pub fn check_pivots(&self) -> Result<()> {
        let is_regular = (0..self.order().len()).all(|row| !self.pivot(row).is_zero());
        require!(is_regular, "Input is not invertible: the matrix is singular")
    }

    /// Writes both triangles, without the diagonal of ones.
    pub fn pack(&self, mut out: MatMut<T>) {
        match self {
            Self::Small { factors, .. } => elements_mut(out).copy_from_slice(factors),
            Self::Large(factors) => {
                out.copy_from(factors.U());
                out.copy_from_strict_triangular_lower(factors.L());
            }
        }
    }

    /// Without right-hand sides, gives the inverse. `out` starts as zeros.
    pub fn solve(&self, right: Option<MatRef<T>>, mut out: MatMut<T>) -> Result<()> {
        self.check_pivots()?;
        match self {
            Self::Large(factors) => {
                out.copy_from(right.map_or_else(|| factors.inverse(), |right| factors.solve(right)))
            }
            Self::Small { factors, order } => {
                let (width, out) = (out.ncols(), elements_mut(out));
                for (row, &source) in order.iter().enumerate() {
                    match right.map(elements) {
                        Some(right) => out[row * width..][..width].copy_from_slice(&right[source * width..][..width]),
                        None => out[row * width + source] = T::one(),
                    }
                }
                substitute(factors, order.len(), out, width);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn subtract_scaled<T: Scalar>(row: &mut [T], factor: T, other: &[T]) {
    row.iter_mut().zip(other).for_each(|(value, &other)| *value = value.minus(factor.times(other)));
}

fn eliminate<T: Scalar>(matrix: &mut [T], order: &mut [usize]) {
    let side = order.len();
    for step in 0..side {
        let (mut best, mut largest) = (step, matrix[step * side + step].size());
        for row in step + 1..side {
            let size = matrix[row * side + step].size();
            (best, largest) = if size > largest { (row, size) } else { (best, largest) };
        }
        if largest == 0.0 {
            continue;
        }
        if best != step {
            order.swap(step, best);
            (0..side).for_each(|column| matrix.swap(step * side + column, best * side + column));
        }
        let (pivots, below) = matrix[step * side..].split_at_mut(side);
        for row in 0..side - step - 1 {
            let row = &mut below[row * side..][..side];
            let factor = row[step].over(pivots[step]);
            row[step] = factor;
            subtract_scaled(&mut row[step + 1..], factor, &pivots[step + 1..]);
        }
    }
}

/// Turns reordered right-hand sides, in rows of `width`, into the solutions.
fn substitute<T: Scalar>(factors: &[T], side: usize, x: &mut [T], width: usize) {
    for row in 1..side {
        let (above, own) = x[..(row + 1) * width].split_at_mut(row * width);
        (0..row).for_each(|other| subtract_scaled(own, factors[row * side + other], &above[other * width..]));
    }
    for row in (0..side).rev() {
        let ((own, below), upper) = (x[row * width..].split_at_mut(width), &factors[row * side..][row..side]);
        (1..upper.len()).for_each(|step| subtract_scaled(own, upper[step], &below[(step - 1) * width..]));
        own.iter_mut().for_each(|value| *value = value.over(upper[0]));
    }
}

/// Writes the lower triangle that times its adjoint is the matrix. `None` unless that is positive definite.
pub fn cholesky_factor<T: Scalar>(matrix: MatRef<T>, mut lower: MatMut<T>) -> Option<()> {
    let side = matrix.nrows();
    if side > SMALL {
        return matrix.llt(Side::Lower).ok().map(|factors| lower.copy_from_triangular_lower(factors.L()));
    }
    let (matrix, lower) = (elements(matrix), elements_mut(lower));
    for column in 0..side {
        let mut root = T::one();
        for row in column..side {
            let known = lower[row * side..][..column].iter().zip(&lower[column * side..]);
            let rest = known.fold(matrix[row * side + column], |rest, (a, b)| rest.minus(a.times(T::conj_impl(b))));
            if row == column {
                root = T::of(Some(rest.widen().re).filter(|&square| square > 0.0 && square.is_finite())?.sqrt());
            }
            lower[row * side + column] = if row == column { root } else { rest.over(root) };
        }
    }
    Some(())
}
