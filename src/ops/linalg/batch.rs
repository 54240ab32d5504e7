//! Applies a function of single matrices across the batch axes of its operands.

use faer::traits::ComplexField;
use faer::{MatMut, MatRef};
use smallvec::SmallVec;

use crate::compute::copy::broadcast_to;
use crate::compute::elementwise::broadcast_shape;
use crate::compute::number::Number;
use crate::error::Result;
use crate::pool::{self, Denormals, Shared};
use crate::tensor::{Complex32, Complex64, Dim, Dims, PartialShape, Tensor};

/// A float or a complex number.
pub trait Scalar: Number + ComplexField<Canonical = Self> + std::ops::Div<Output = Self> {
    const EPSILON: f64;

    /// The quotient, which overflows only if it must.
    fn over(self, divisor: Self) -> Self;
    fn widen(self) -> Complex64;
    /// A real type drops the imaginary part.
    fn narrow(value: Complex64) -> Self;

    fn size(self) -> f64 {
        let Complex64 { re, im } = self.widen();
        if im == 0.0 { re.abs() } else { re.hypot(im) }
    }
}

macro_rules! scalars {
    ($($real:ty, $complex:ty;)*) => {$(
        impl Scalar for $real {
            const EPSILON: f64 = <$real>::EPSILON as f64;

            fn over(self, divisor: Self) -> Self {
                self / divisor
            }

            fn widen(self) -> Complex64 {
                Complex64::new(self.into(), 0.0)
            }

            fn narrow(value: Complex64) -> Self {
                value.re as Self
            }
        }

        impl Scalar for $complex {
            const EPSILON: f64 = <$real>::EPSILON as f64;

            fn over(self, divisor: Self) -> Self {
                let scale = divisor.re.abs().max(divisor.im.abs());
                self.unscale(scale) / divisor.unscale(scale)
            }

            fn widen(self) -> Complex64 {
                Complex64::new(self.re.into(), self.im.into())
            }

            fn narrow(value: Complex64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
        }
    )*};
}

scalars!(f32, Complex32; f64, Complex64;);

/// The batch axes, rows and columns of a static shape.
pub fn static_parts(shape: &PartialShape) -> Result<(PartialShape, Dim, Dim)> {
    let batch = shape.with_rank_at_least(2, "a batch of matrices")?.map(|sizes| Ok(sizes[..sizes.len() - 2].into()))?;
    Ok((batch, shape.dim(-2), shape.dim(-1)))
}

/// The batch axes and the side of square matrices.
pub fn static_square(shape: &PartialShape) -> Result<(PartialShape, Dim)> {
    let (batch, rows, columns) = static_parts(shape)?;
    Ok((batch, rows.merge(columns, "a square matrix's rows and columns")?))
}

/// The rows and columns of each matrix.
pub fn sides(tensor: &Tensor) -> Result<[usize; 2]> {
    tensor.shape().last_chunk().copied().ok_or_else(|| invalid!("{tensor:?} is not a batch of matrices"))
}

pub fn square_side(tensor: &Tensor) -> Result<usize> {
    let [rows, columns] = sides(tensor)?;
    require!(rows == columns, "the matrices of {tensor:?} are not square").map(|()| rows)
}

/// Broadcasts the batch axes of two operands together.
pub fn broadcast_batches(operands: [&Tensor; 2]) -> Result<[Tensor; 2]> {
    let sides = [sides(operands[0])?, sides(operands[1])?];
    let batch = broadcast_shape(operands.iter().map(|operand| &operand.shape()[..operand.rank() - 2]))?;
    let stretched = |index: usize| broadcast_to(operands[index], &[&*batch, &sides[index]].concat());
    Ok([stretched(0)?, stretched(1)?])
}

/// The elements of an operand of [`map_matrices`], row by row.
#[inline]
pub fn elements<T>(matrix: MatRef<'_, T>) -> &[T] {
    assert!(is_packed(matrix));
    // SAFETY: the matrix borrows exactly these elements.
    unsafe { std::slice::from_raw_parts(matrix.as_ptr(), matrix.nrows() * matrix.ncols()) }
}

/// As [`elements`], for a result.
#[inline]
pub fn elements_mut<T>(matrix: MatMut<'_, T>) -> &mut [T] {
    assert!(is_packed(matrix.as_ref()));
    // SAFETY: the matrix borrows exactly these elements, and is given up.
    unsafe { std::slice::from_raw_parts_mut(matrix.as_ptr_mut(), matrix.nrows() * matrix.ncols()) }
}

fn is_packed<T>(matrix: MatRef<T>) -> bool {
    matrix.col_stride() == 1 && matrix.row_stride() == matrix.ncols() as isize
}

/// Calls `compute` on each batch entry's matrices. A result has the batch axes and then one of `shapes`, and comes
/// to `compute` as a matrix of zeros: a vector as one row, and a scalar as one element.
pub fn map_matrices<T: Scalar, const N: usize, const M: usize>(
    operands: [&Tensor; N],
    shapes: [&[usize]; M],
    compute: impl Fn([MatRef<T>; N], [MatMut<T>; M]) -> Result<()> + Sync,
) -> Result<[Tensor; M]> {
    let all_sides = operands.iter().map(|operand| sides(operand)).collect::<Result<SmallVec<_, 4>>>()?;
    let batch = &operands[0].shape()[..operands[0].rank() - 2];
    require!(
        operands.iter().all(|operand| operand.shape()[..operand.rank() - 2] == *batch),
        "the batch axes of {operands:?} differ"
    )?;
    let results =
        shapes.iter().map(|shape| Tensor::blank(T::DTYPE, &batch.iter().chain(*shape).copied().collect::<Dims>()));
    let mut results: [Tensor; M] =
        results.collect::<Result<Vec<_>>>()?.try_into().expect("there is a result for each shape");
    let starts = results.each_mut().map(|result| Shared(result.values_mut::<T>().as_mut_ptr()));
    let count = if results.iter().all(Tensor::is_empty) { 0 } else { batch.iter().product() };
    let [rows, columns] = all_sides[0];
    let written: usize = results.iter().map(|result| result.len() / count.max(1)).sum();
    let cost = (rows * columns).saturating_mul(rows.min(columns)).saturating_add(4 * written + 500);
    pool::try_ranges(count, cost, |mut entries| {
        // faer's complex division scales by the smallest normal number.
        let _mode = Denormals::keep();
        entries.try_for_each(|entry| {
            let input = |index: usize| {
                let [rows, columns] = all_sides[index];
                MatRef::from_row_major_slice(
                    &operands[index].values()[entry * rows * columns..][..rows * columns],
                    rows,
                    columns,
                )
            };
            let output = |index: usize| {
                let (len, rows) =
                    (shapes[index].iter().product::<usize>(), if let [rows, _] = *shapes[index] { rows } else { 1 });
                // SAFETY: each entry has its own part of each result.
                let values = unsafe { std::slice::from_raw_parts_mut(starts[index].get().add(entry * len), len) };
                values.fill(T::zero());
                MatMut::from_row_major_slice_mut(values, rows, shapes[index].last().copied().unwrap_or(1))
            };
            compute(std::array::from_fn(input), std::array::from_fn(output))
        })
    })?;
    Ok(results)
}
