//! The principal square root of a matrix, by Björck and Hammarling's method: take it of the triangular Schur form.

use faer::{Mat, MatRef};

use super::batch::{Scalar, map_matrices, square_side};
use super::decompose::{matrix_op, square_shape};
use crate::error::Result;
use crate::op::{Kernel, Op, Setup, kernel};
use crate::tensor::Complex64;

pub const OPS: &[Op] = &[matrix_op!("MatrixSquareRoot", square_shape, square_root)];

/// A real matrix without a real root gives NaNs.
fn square_root<T: Scalar>(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let side = square_side(&inputs[0])?;
        map_matrices::<T, 1, 1>([&inputs[0]], [&[side; 2]], |[matrix], [mut out]| {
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
