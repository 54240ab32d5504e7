//! Singular values. Small real matrices get Jacobi's rotations, as faer's set-up would take longer.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::{Auto, Mat, MatMut, MatRef, Par, Spec};

use super::batch::Scalar;
use super::normalized::Normalized;

/// The longest side of a small matrix.
const SMALL: usize = 8;
/// The shortest side that faer's divide-and-conquer method is tried on.
const LEAST_DIVIDED: usize = 128;

type Column = [f64; SMALL];

fn dot(a: &Column, b: &Column) -> f64 {
    let pair = |lane: usize| a[lane] * b[lane] + a[lane + SMALL / 2] * b[lane + SMALL / 2];
    (pair(0) + pair(2)) + (pair(1) + pair(3))
}

/// A matrix times `basis` is `columns`, which are orthogonal.
struct Rotated {
    columns: [Column; SMALL],
    basis: [Column; SMALL],
    /// The length and number of each column, longest first.
    lengths: [(f64, usize); SMALL],
}

impl Rotated {
    /// `None` unless the matrix is small, real, no wider than tall, and clearly of full rank.
    fn of<T: Scalar>(matrix: MatRef<T>) -> Option<Self> {
        let (rows, count) = matrix.shape();
        if T::DTYPE.is_complex() || rows > SMALL || count > rows {
            return None;
        }
        let mut rotated =
            Self { columns: [[0.0; SMALL]; SMALL], basis: [[0.0; SMALL]; SMALL], lengths: [(0.0, 0); SMALL] };
        for column in 0..count {
            (0..rows).for_each(|row| rotated.columns[column][row] = matrix[(row, column)].widen().re);
            rotated.basis[column][column] = 1.0;
        }
        rotated.orthogonalize(count, T::EPSILON.max(4.0 * f64::EPSILON)).map(|()| rotated)
    }

    fn orthogonalize(&mut self, count: usize, tolerance: f64) -> Option<()> {
        const MOST_SWEEPS: usize = 20;
        /// Lengths whose fourth powers stay clear of overflow and underflow.
        const SAFE: std::ops::Range<f64> = 1e-60..1e60;
        vectorized!(_ => {
            let mut sweeps = 0;
            while self.sweep(count, tolerance) {
                sweeps = Some(sweeps + 1).filter(|&sweeps| sweeps < MOST_SWEEPS)?;
            }
            Some(())
        })?;
        let lengths = &mut self.lengths[..count];
        for (number, (length, column)) in lengths.iter_mut().zip(&self.columns).enumerate() {
            *length = (dot(column, column).sqrt(), number);
        }
        lengths.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        lengths.iter().all(|length| SAFE.contains(&length.0) && length.0 > 1e-12 * lengths[0].0).then_some(())
    }

    /// Makes each pair of columns orthogonal in turn. Returns whether any was not.
    #[inline(always)]
    fn sweep(&mut self, count: usize, tolerance: f64) -> bool {
        let mut has_turned = false;
        // Pairs with the same sum share no column, so their rotations overlap in the processor.
        for sum in 1..(2 * count).saturating_sub(2) {
            for first in (sum + 1).saturating_sub(count)..sum.div_ceil(2) {
                let (a, b) = (&self.columns[first], &self.columns[sum - first]);
                let (own, other, overlap) = (dot(a, a), dot(b, b), dot(a, b));
                if overlap * overlap > tolerance * tolerance * own * other {
                    let half_gap = 0.5 * (other - own);
                    let run = half_gap + (half_gap * half_gap + overlap * overlap).sqrt().copysign(half_gap);
                    let scale = (run * run + overlap * overlap).sqrt().recip().copysign(run);
                    rotate(&mut self.columns, [first, sum - first], run * scale, overlap * scale);
                    rotate(&mut self.basis, [first, sum - first], run * scale, overlap * scale);
                    has_turned = true;
                }
            }
        }
        has_turned
    }
}

#[inline(always)]
fn rotate(columns: &mut [Column; SMALL], [first, second]: [usize; 2], cosine: f64, sine: f64) {
    let (a, b) = (columns[first], columns[second]);
    columns[first] = std::array::from_fn(|lane| cosine * a[lane] - sine * b[lane]);
    columns[second] = std::array::from_fn(|lane| sine * a[lane] + cosine * b[lane]);
}

/// Writes the singular values as a row, largest first, and as many left and right vectors as there is room for.
/// `None` if the matrix is not finite.
pub fn singular<T: Scalar>(matrix: MatRef<T>, mut values: MatMut<T>, vectors: Option<[MatMut<T>; 2]>) -> Option<()> {
    let (count, is_wide) = (values.ncols(), matrix.nrows() < matrix.ncols());
    let is_thin = vectors.iter().flatten().all(|side| side.ncols() == count);
    if is_thin && let Some(rotated) = Rotated::of(if is_wide { matrix.transpose() } else { matrix }) {
        let mut vectors = vectors.map(|[u, v]| if is_wide { [v, u] } else { [u, v] });
        for (place, &(length, column)) in rotated.lengths[..count].iter().enumerate() {
            values[(0, place)] = T::of(length);
            if let Some([u, v]) = &mut vectors {
                (0..u.nrows()).for_each(|row| u[(row, place)] = T::of(rotated.columns[column][row] / length));
                (0..count).for_each(|row| v[(row, place)] = T::of(rotated.basis[column][row]));
            }
        }
        return Some(());
    }
    let (unit, mut found) = (Normalized::new(matrix.to_owned())?, Diag::zeros(count));
    let (matrix, mut vectors) = (unit.matrix.as_ref(), vectors);
    // Dividing is much faster with vectors, but where many values are equal it can lose most of their digits.
    let is_done = vectors.as_mut().filter(|_| count >= LEAST_DIVIDED).is_some_and(|[u, v]| {
        factor(matrix, &mut found, Some([u.as_mut(), v.as_mut()]), LEAST_DIVIDED).is_some()
            && is_factoring(matrix, &found, [u, v].map(|side| side.as_ref().subcols(0, count)))
    });
    if !is_done {
        factor(matrix, &mut found, vectors, usize::MAX)?;
    }
    unit.restore(found.column_vector().iter().copied(), values);
    Some(())
}

/// By the QR algorithm, after dividing the matrix into parts with sides below `least_divided`.
fn factor<T: Scalar>(
    matrix: MatRef<T>,
    values: &mut Diag<T>,
    vectors: Option<[MatMut<T>; 2]>,
    least_divided: usize,
) -> Option<()> {
    let params = Spec::new(SvdParams { recursion_threshold: least_divided, ..Auto::<T>::auto() });
    let [u, v] = vectors.map_or([None, None], |sides| sides.map(Some));
    let [left, right] = [&u, &v].map(|side| match side {
        None => ComputeSvdVectors::No,
        Some(side) if side.ncols() == values.dim() => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    });
    let mut scratch = MemBuffer::try_new(svd_scratch(matrix.nrows(), matrix.ncols(), left, right, Par::Seq, params))
        .unwrap_or_else(|_| error!(ResourceExhausted, "out of memory for a factoring").raise());
    svd(matrix, values.as_mut(), u, v, Par::Seq, MemStack::new(&mut scratch), params).ok()
}

/// Whether `matrix v = u values`, and the vectors are orthonormal, when tried on one mixture of them all.
fn is_factoring<T: Scalar>(matrix: MatRef<T>, values: &Diag<T>, [u, v]: [MatRef<T>; 2]) -> bool {
    let count = values.dim();
    let column = |element: &dyn Fn(usize) -> T| Mat::from_fn(count, 1, |row, _| element(row));
    let mixture = column(&|row| T::of((row as f64 + 1.0).sin()));
    let stretched = column(&|row| mixture[(row, 0)] * values[row]);
    let is_small = |error: Mat<T>, scale: f64| {
        error.col(0).iter().all(|element| element.size() <= count as f64 * T::EPSILON * scale)
    };
    is_small(matrix * (v * &mixture) - u * stretched, values[0].size())
        && [u, v].into_iter().all(|side| is_small(side.adjoint() * (side * &mixture) - &mixture, 1.0))
}
