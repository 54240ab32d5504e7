//! faer's iterations take a matrix to be of unit scale: their tolerances are absolute, and their squares overflow.

use faer::{Mat, MatMut};

use super::batch::Scalar;

/// A matrix whose largest element is of size one.
pub struct Normalized<T> {
    pub matrix: Mat<T>,
    scale: f64,
}

impl<T: Scalar> Normalized<T> {
    /// `None` unless the matrix is finite.
    pub fn new(mut matrix: Mat<T>) -> Option<Self> {
        let widen = |largest: f64, element: &T| {
            Some(element.size()).filter(|size| size.is_finite()).map(|size| size.max(largest))
        };
        let scale = matrix.col_iter().flat_map(|column| column.iter()).try_fold(f64::MIN_POSITIVE, widen)?;
        faer::zip!(&mut matrix).for_each(|faer::unzip!(element)| *element = T::narrow(element.widen() / scale));
        Some(Self { matrix, scale })
    }

    /// Writes as a row the original's eigenvalues or singular values, given this matrix's.
    pub fn restore(&self, found: impl Iterator<Item = T>, values: MatMut<T>) {
        values.row_mut(0).iter_mut().zip(found).for_each(|(out, value)| *out = T::narrow(value.widen() * self.scale));
    }
}
