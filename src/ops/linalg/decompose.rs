//! Factorisations, and the determinants that come from them.

use faer::{Mat, MatRef};
use smallvec::SmallVec;

use super::batch::{Scalar, map_matrices, sides, square_side, static_parts, static_square};
use super::decompose_gradients as gradients;
use super::eigen::self_adjoint_eigen;
use super::elimination::{Lu, cholesky_factor};
use super::singular::singular;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::tensor::{Complex64, DType, Dim, Tensor};

/// A table entry for an op whose `$make::<T>` gives its kernel.
macro_rules! matrix_op {
    ($name:literal, $shape:expr, $make:ident) => {
        Op::new($name, $shape, |setup| with_dtype!(setup.dtype(0), T in [floats, complexes] => $make::<T>(setup))).widening_halves(true)
    };
}
pub(super) use matrix_op;

pub const OPS: &[Op] = &Op::using_scratch([
    matrix_op!("Cholesky", square_shape, cholesky).gradient(gradients::cholesky),
    matrix_op!("Lu", lu_shape, lu),
    matrix_op!("MatrixDeterminant", |node| node.set_all(static_square(node.shape(0))?.0), determinant)
        .gradient(gradients::determinant),
    matrix_op!("LogMatrixDeterminant", |node| node.set_all(static_square(node.shape(0))?.0), log_determinant)
        .gradient(gradients::log_determinant),
    matrix_op!("Qr", qr_shape, qr).gradient(gradients::qr),
    matrix_op!("SelfAdjointEigV2", eigen_shape, eigen).gradient(gradients::eigen),
    matrix_op!("Svd", svd_shape, svd).gradient(gradients::svd),
]);

pub fn square_shape(node: &mut Inference) -> Result<()> {
    let (batch, side) = static_square(node.shape(0))?;
    node.set(0, batch.concat(&[side, side].into()))
}

/// A matrix that is not positive definite gives NaNs.
fn cholesky<T: Scalar>(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        map_matrices::<T, 1, 1>([&inputs[0]], [&[square_side(&inputs[0])?; 2]], |[matrix], [mut lower]| {
            if cholesky_factor(matrix, lower.as_mut()).is_none() {
                lower.copy_from_triangular_lower(Mat::full(matrix.nrows(), matrix.ncols(), T::of(f64::NAN)));
            }
            Ok(())
        })
    })
}

fn lu_shape(node: &mut Inference) -> Result<()> {
    let (batch, side) = static_square(node.shape(0))?;
    node.set(1, batch.concat(&[side].into()))?;
    square_shape(node)
}

fn lu<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[1];
    kernel(move |inputs| {
        let side = square_side(&inputs[0])?;
        let [factors, order] =
            map_matrices::<T, 1, 2>([&inputs[0]], [&[side, side], &[side]], |[matrix], [packed, mut order]| {
                let factors = Lu::new(matrix, false);
                factors.pack(packed);
                factors.order().iter().enumerate().for_each(|(row, &source)| order[(0, row)] = T::of(source as f64));
                factors.check_pivots()
            })?;
        Ok([
            factors,
            Tensor::from_integers(dtype, order.shape(), order.values::<T>().iter().map(|row| row.widen().re as i64))?,
        ])
    })
}

/// The determinant's sign, and the logarithm of its size.
fn signed_logarithm<T: Scalar>(matrix: MatRef<T>) -> (Complex64, f64) {
    let factors = Lu::new(matrix, false);
    let (mut order, mut sign, mut logarithm) = (SmallVec::<_, 8>::from(factors.order()), Complex64::ONE, 0.0);
    for row in 0..order.len() {
        while order[row] != row {
            let other = order[row];
            order.swap(row, other);
            sign = -sign;
        }
        let pivot = factors.pivot(row);
        if pivot.size() == 0.0 {
            return (Complex64::ZERO, f64::NEG_INFINITY);
        }
        (sign, logarithm) = (sign * pivot.widen() / pivot.size(), logarithm + pivot.size().ln());
    }
    (sign, logarithm)
}

fn determinant<T: Scalar>(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        square_side(&inputs[0])?;
        map_matrices::<T, 1, 1>([&inputs[0]], [&[]], |[matrix], [mut out]| {
            let (sign, logarithm) = signed_logarithm(matrix);
            out.fill(T::narrow(sign * logarithm.exp()));
            Ok(())
        })
    })
}

fn log_determinant<T: Scalar>(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        square_side(&inputs[0])?;
        map_matrices::<T, 1, 2>([&inputs[0]], [&[], &[]], |[matrix], [mut signs, mut logarithms]| {
            let (sign, logarithm) = signed_logarithm(matrix);
            signs.fill(T::narrow(sign));
            logarithms.fill(T::of(logarithm));
            Ok(())
        })
    })
}

fn lesser(a: Dim, b: Dim) -> Dim {
    if a.get() == Some(0) || b.get() == Some(0) { 0.into() } else { a.get().zip(b.get()).map(|(a, b)| a.min(b)).into() }
}

fn qr_shape(node: &mut Inference) -> Result<()> {
    let (batch, rows, columns) = static_parts(node.shape(0))?;
    let inner = if node.attr("full_matrices")? { rows } else { lesser(rows, columns) };
    node.set(0, batch.concat(&[rows, inner].into()))?;
    node.set(1, batch.concat(&[inner, columns].into()))
}

fn qr<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let is_full: bool = setup.attr("full_matrices")?;
    kernel(move |inputs| {
        let [rows, columns] = sides(&inputs[0])?;
        let inner = if is_full { rows } else { rows.min(columns) };
        map_matrices::<T, 1, 2>([&inputs[0]], [&[rows, inner], &[inner, columns]], |[matrix], [mut q, r]| {
            let factors = matrix.qr();
            q.copy_from(if is_full { factors.compute_Q() } else { factors.compute_thin_Q() });
            r.subrows_mut(0, rows.min(columns)).copy_from(factors.thin_R());
            Ok(())
        })
    })
}

/// An output that was not asked for.
fn absent(dtype: DType, input: &Tensor) -> Result<Tensor> {
    Tensor::zeros(dtype, &input.shape()[..input.rank() - 2])
}

fn eigen_shape(node: &mut Inference) -> Result<()> {
    let (batch, side) = static_square(node.shape(0))?;
    node.set(0, batch.concat(&[side].into()))?;
    node.set(1, if node.attr("compute_v")? { batch.concat(&[side, side].into()) } else { batch })
}

fn eigen<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let has_vectors: bool = setup.attr("compute_v")?;
    let failed = || invalid!("the eigenvalues did not converge; the input may not be finite");
    kernel(move |inputs| {
        let side = square_side(&inputs[0])?;
        if has_vectors {
            return map_matrices::<T, 1, 2>([&inputs[0]], [&[side], &[side, side]], |[matrix], [values, vectors]| {
                self_adjoint_eigen(matrix, values, Some(vectors)).ok_or_else(failed)
            });
        }
        let [values] = map_matrices::<T, 1, 1>([&inputs[0]], [&[side]], |[matrix], [values]| {
            self_adjoint_eigen(matrix, values, None).ok_or_else(failed)
        })?;
        Ok([values, absent(T::DTYPE, &inputs[0])?])
    })
}

fn svd_shape(node: &mut Inference) -> Result<()> {
    let ((batch, rows, columns), is_full) = (static_parts(node.shape(0))?, node.attr("full_matrices")?);
    node.set_all(&batch)?;
    node.set(0, batch.concat(&[lesser(rows, columns)].into()))?;
    if node.attr("compute_uv")? {
        for (output, side) in [(1, rows), (2, columns)] {
            node.set(output, batch.concat(&[side, if is_full { side } else { lesser(rows, columns) }].into()))?;
        }
    }
    Ok(())
}

/// A matrix that is not finite gives NaNs.
fn svd<T: Scalar>(setup: &Setup) -> Result<Kernel> {
    let (has_vectors, is_full): (bool, bool) = (setup.attr("compute_uv")?, setup.attr("full_matrices")?);
    kernel(move |inputs| {
        let [rows, columns] = sides(&inputs[0])?;
        let (count, nan) = (rows.min(columns), T::of(f64::NAN));
        if !has_vectors {
            let [values] = map_matrices::<T, 1, 1>([&inputs[0]], [&[count]], |[matrix], [mut values]| {
                if singular(matrix, values.as_mut(), None).is_none() {
                    values.fill(nan);
                }
                Ok(())
            })?;
            return Ok([values, absent(T::DTYPE, &inputs[0])?, absent(T::DTYPE, &inputs[0])?]);
        }
        let [left, right] = [rows, columns].map(|side| [side, if is_full { side } else { count }]);
        map_matrices::<T, 1, 3>([&inputs[0]], [&[count], &left, &right], |[matrix], [mut values, mut u, mut v]| {
            if singular(matrix, values.as_mut(), Some([u.as_mut(), v.as_mut()])).is_none() {
                [values, u, v].iter_mut().for_each(|result| result.fill(nan));
            }
            Ok(())
        })
    })
}
