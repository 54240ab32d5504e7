//! The principal square root of a matrix, in double precision.
//!
//! Björck and Hammarling's method, which takes it of the triangular Schur form, serves any matrix. Quicker ones are
//! tried first.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatMut, MatRef};

use super::batch::{Scalar, map_matrices, square_side};
use super::decompose::{matrix_op, square_shape};
use super::eigen::self_adjoint_eigen;
use super::solve_gradients as gradients;
use crate::error::Result;
use crate::op::{Kernel, Op, Setup, kernel};
use crate::tensor::Complex64;

pub const OPS: &[Op] =
    &Op::using_scratch([matrix_op!("MatrixSquareRoot", square_shape, square_root).gradient(gradients::square_root)]);

/// A real matrix without a real root gives NaNs.
fn square_root<T: Scalar>(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let side = square_side(&inputs[0])?;
        map_matrices::<T, 1, 1>([&inputs[0]], [&[side; 2]], |[matrix], [mut out]| {
            let quick_root = if T::DTYPE.is_complex() { quick_root::<T, Complex64> } else { quick_root::<T, f64> };
            if quick_root(matrix, out.as_mut()).is_some() {
                return Ok(());
            }
            let root =
                Schur::of(Mat::from_fn(side, side, |row, column| matrix[(row, column)].widen())).map(Schur::root);
            let is_real = |root: &Mat<Complex64>| {
                let noise = 1e-6 * root.norm_max();
                root.col_iter().flat_map(|column| column.iter()).all(|value| value.im.abs() <= noise)
            };
            match root.filter(|root| T::DTYPE.is_complex() || is_real(root)) {
                Some(root) => out.copy_from(Mat::from_fn(side, side, |row, column| T::narrow(root[(row, column)]))),
                None => out.fill(T::of(f64::NAN)),
            }
            Ok(())
        })
    })
}

fn quick_root<T: Scalar, Wide: Scalar>(matrix: MatRef<T>, mut out: MatMut<T>) -> Option<()> {
    let side = matrix.nrows();
    let wide = Mat::from_fn(side, side, |row, column| Wide::narrow(matrix[(row, column)].widen()));
    let root = semidefinite_root(wide.as_ref()).or_else(|| iterated_root(wide.as_ref(), T::EPSILON))?;
    faer::zip!(&mut out, &root).for_each(|faer::unzip!(out, value)| *out = T::narrow(value.widen()));
    Some(())
}

/// Denman and Beavers's iteration in product form, scaled by the determinant. `None` unless it ends on a root that is
/// good to `precision`, as it may not if an eigenvalue is near zero or the negative axis.
fn iterated_root<T: Scalar>(matrix: MatRef<T>, precision: f64) -> Option<Mat<T>> {
    /// Up to this side, the Schur form is as quick.
    const SMALL: usize = 12;
    const MOST_STEPS: usize = 16;
    let side = Some(matrix.nrows()).filter(|&side| side > SMALL)?;
    let (size, identity) =
        (|matrix: MatRef<T>| T::from_real_impl(&matrix.norm_l2()).size(), Mat::<T>::identity(side, side));
    // The square of `root` is always the matrix times `excess`.
    let (mut root, mut excess) = (matrix.to_owned(), matrix.to_owned());
    for _ in 0..MOST_STEPS {
        // Convergence is quadratic, so one more step is then enough.
        let (is_last, factors) = (size((&excess - &identity).as_ref()) < precision.sqrt(), excess.partial_piv_lu());
        let logarithm: f64 = (0..side).map(|row| factors.U()[(row, row)].size().ln()).sum();
        let scale = Some((-0.5 * logarithm / side as f64).exp()).filter(|scale| scale.is_normal())?;
        let mut step = factors.inverse();
        faer::zip!(&mut step, &mut excess, &identity).for_each(|faer::unzip!(step, excess, one)| {
            let inverse = step.times(T::of(1.0 / (scale * scale)));
            *excess = excess.times(T::of(scale * scale)).plus(inverse).plus(one.plus(*one)).times(T::of(0.25));
            *step = one.plus(inverse).times(T::of(0.5 * scale));
        });
        root = &root * &step;
        if is_last {
            return (size((&root * &root - matrix).as_ref()) <= side as f64 * precision * size(matrix)).then_some(root);
        }
    }
    None
}

/// The root of a self-adjoint matrix without negative eigenvalues, such as a covariance. Its Schur form is diagonal.
fn semidefinite_root<T: Scalar>(matrix: MatRef<T>) -> Option<Mat<T>> {
    let side = matrix.nrows();
    let is_mirrored = |row| (0..=row).all(|column| matrix[(row, column)] == T::conj_impl(&matrix[(column, row)]));
    if !(0..side).all(is_mirrored) {
        return None;
    }
    let (mut values, mut vectors) = (Mat::zeros(1, side), Mat::zeros(side, side));
    self_adjoint_eigen(matrix, values.as_mut(), Some(vectors.as_mut()))?;
    for (column, value) in vectors.col_iter_mut().zip(values.row(0).iter()) {
        let scale = T::of(Some(value.widen().re).filter(|&value| value >= 0.0)?.sqrt().sqrt());
        column.iter_mut().for_each(|entry| *entry = entry.times(scale));
    }
    Some(&vectors * vectors.adjoint())
}

/// The matrix is `basis × triangle × basisᴴ`.
struct Schur {
    triangle: Mat<Complex64>,
    basis: Mat<Complex64>,
}

impl Schur {
    /// The shifted QR algorithm. `None` if it does not converge.
    fn of(matrix: Mat<Complex64>) -> Option<Self> {
        const MOST_SWEEPS: usize = 60;
        let (side, negligible) = (matrix.nrows(), f64::EPSILON * matrix.norm_max());
        let mut schur = Self { triangle: matrix, basis: Mat::identity(side, side) };
        for (row, column) in (0..side).flat_map(|column| (column + 2..side).rev().map(move |row| (row, column))) {
            schur.rotate(row - 1, [schur.triangle[(row - 1, column)], schur.triangle[(row, column)]], column..side);
        }
        for last in (1..side).rev() {
            for sweep in 0.. {
                let is_split = |row: &usize| schur.triangle[(*row, row - 1)].l1_norm() <= negligible;
                match (1..=last).rev().find(is_split).unwrap_or(0) {
                    first if first == last => break,
                    _ if sweep == MOST_SWEEPS => return None,
                    first => schur.sweep(first, last, sweep % 10 == 9),
                }
            }
        }
        Some(schur)
    }

    /// One step on rows `first..=last`, with Wilkinson's shift, or with an arbitrary one to break a cycle.
    fn sweep(&mut self, first: usize, last: usize, is_stuck: bool) {
        let at = |row, column| self.triangle[(row, column)];
        let (corner, half_gap) = (at(last, last), (at(last - 1, last - 1) - at(last, last)) / 2.0);
        let spread = (half_gap * half_gap + at(last - 1, last) * at(last, last - 1)).sqrt();
        let offset =
            if (half_gap + spread).norm() < (half_gap - spread).norm() { half_gap + spread } else { half_gap - spread };
        let shift = corner + if is_stuck { at(last, last - 1).norm().into() } else { offset };
        self.rotate(first, [at(first, first) - shift, at(first + 1, first)], first..(first + 3).min(last + 1));
        for row in first + 1..last {
            self.rotate(
                row,
                [self.triangle[(row, row - 1)], self.triangle[(row + 1, row - 1)]],
                row - 1..(row + 3).min(last + 1),
            );
        }
    }

    /// Applies to `row` and the next the rotation that zeroes `b` against `a`. Those rows are zero before column
    /// `reach.start`, and those columns zero from row `reach.end` on.
    fn rotate(&mut self, row: usize, [a, b]: [Complex64; 2], reach: std::ops::Range<usize>) {
        if b == Complex64::ZERO {
            return;
        }
        let (length, side) = (a.norm().hypot(b.norm()), self.basis.nrows());
        let (cosine, sine) = (a / length, b / length);
        for column in reach.start..side {
            let [x, y] = &mut self.triangle.col_as_slice_mut(column)[row..row + 2] else {
                unreachable!("two rows were cut")
            };
            (*x, *y) = (cosine.conj() * *x + sine.conj() * *y, cosine * *y - sine * *x);
        }
        for (matrix, rows) in [(&mut self.triangle, reach.end), (&mut self.basis, side)] {
            let (left, right) = matrix.as_mut().subrows_mut(0, rows).two_cols_mut(row, row + 1);
            faer::zip!(left, right).for_each(|faer::unzip!(x, y)| {
                (*x, *y) = (*x * cosine + *y * sine, *y * cosine.conj() - *x * sine.conj())
            });
        }
    }

    fn root(self) -> Mat<Complex64> {
        let (side, triangle): (_, MatRef<Complex64>) = (self.basis.nrows(), self.triangle.as_ref());
        let mut root = Mat::<Complex64>::zeros(side, side);
        for column in 0..side {
            root[(column, column)] = triangle[(column, column)].sqrt();
            for row in (0..column).rev() {
                let rest = triangle[(row, column)]
                    - (row + 1..column).map(|k| root[(row, k)] * root[(k, column)]).sum::<Complex64>();
                root[(row, column)] =
                    if rest == Complex64::ZERO { rest } else { rest / (root[(row, row)] + root[(column, column)]) };
            }
        }
        &self.basis * root * self.basis.adjoint()
    }
}
