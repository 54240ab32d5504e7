//! The eigenvalues of self-adjoint matrices.
//!
//! faer's QR algorithm pays for a call at each rotation, so real matrices too small for its other method are done here.

use faer::{MatMut, MatRef, Side};

use super::batch::Scalar;
use crate::compute::reduce::keep_loop_as_written;

/// The longest sides that are done here, with vectors and without.
const LONGEST_SIDES: [usize; 2] = [128, 256];
/// Relative to the largest element, a size that no longer counts, and whose square is still far from underflow.
const NEGLIGIBLE: f64 = 1e-100;

const LANES: usize = 8;
/// Rows are padded to whole chunks, so that no loop has a remainder.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Chunk([f64; LANES]);

/// Writes the eigenvalues as a row, least first, of the self-adjoint matrix that has this lower triangle. `None` if
/// they do not converge.
pub fn self_adjoint_eigen<T: Scalar>(
    matrix: MatRef<T>,
    mut values: MatMut<T>,
    mut vectors: Option<MatMut<T>>,
) -> Option<()> {
    let side = matrix.nrows();
    if !T::DTYPE.is_complex() && side <= LONGEST_SIDES[usize::from(vectors.is_none())] {
        let (mut whole, mut largest) = (Rows::zeros(side + 1, side), f64::MIN_POSITIVE);
        for (row, column) in (0..side).flat_map(|row| (0..row + 1).map(move |column| (row, column))) {
            let value = Some(matrix[(row, column)].widen().re).filter(|value| value.is_finite())?;
            (*whole.at(row, column), *whole.at(column, row), largest) = (value, value, largest.max(value.abs()));
        }
        let (found, basis) = diagonalize(whole, side, largest, vectors.is_some(), T::EPSILON)?;
        for (place, (value, row)) in found.into_iter().enumerate() {
            values[(0, place)] = T::of(value);
            if let Some(vectors) = &mut vectors {
                let vector = basis.row(row).iter().flat_map(|chunk| chunk.0);
                vectors.as_mut().col_mut(place).iter_mut().zip(vector).for_each(|(out, entry)| *out = T::of(entry));
            }
        }
    } else if let Some(mut vectors) = vectors {
        let factors = matrix.self_adjoint_eigen(Side::Lower).ok()?;
        values.row_mut(0).copy_from(factors.S().column_vector().transpose());
        vectors.copy_from(factors.U());
    } else {
        let found = matrix.self_adjoint_eigenvalues(Side::Lower).ok()?;
        found.iter().enumerate().for_each(|(place, value)| values[(0, place)] = T::from_real_impl(value));
    }
    Some(())
}

/// The eigenvalues in order, each with the number of the row that is its vector, if those are wanted. `matrix` has a
/// spare row, and no element larger than `largest`.
fn diagonalize(
    mut matrix: Rows,
    side: usize,
    largest: f64,
    has_vectors: bool,
    tolerance: f64,
) -> Option<(Vec<(f64, usize)>, Rows)> {
    let mut basis = Rows::zeros(side, if has_vectors { side } else { 0 });
    let mut bands = vec![Band::default(); side];
    vectorized!(_ => {
        matrix.chunks.iter_mut().for_each(|chunk| chunk.0 = chunk.0.map(|value| value / largest));
        reflect_to_bands(&mut matrix, &mut bands);
        if has_vectors {
            multiply_reflections(&matrix, side, &mut basis);
        }
        rotate_to_diagonal(&mut bands, &mut basis, tolerance)
    })?;
    let mut values: Vec<_> = bands.iter().map(|band| band.diagonal * largest).zip(0..).collect();
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    Some((values, basis))
}

struct Rows {
    chunks: Vec<Chunk>,
    width: usize,
}

impl Rows {
    fn zeros(rows: usize, columns: usize) -> Self {
        let width = columns.div_ceil(LANES);
        Self { chunks: vec![Chunk::default(); rows * width], width }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[Chunk] {
        &self.chunks[row * self.width..][..self.width]
    }

    #[inline(always)]
    fn at(&mut self, row: usize, column: usize) -> &mut f64 {
        entry(&mut self.chunks[row * self.width..], column)
    }
}

#[inline(always)]
fn entry(row: &mut [Chunk], column: usize) -> &mut f64 {
    &mut row[column / LANES].0[column % LANES]
}

#[inline(always)]
fn dot(a: &[Chunk], b: &[Chunk]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a.0[lane] * b.0[lane]);
        keep_loop_as_written();
    }
    sums.iter().sum()
}

#[inline(always)]
fn add_scaled(sums: &mut [Chunk], factor: f64, row: &[Chunk]) {
    for (sums, &Chunk(values)) in sums.iter_mut().zip(row) {
        (0..LANES).for_each(|lane| sums.0[lane] += factor * values[lane]);
        keep_loop_as_written();
    }
}

/// A row of a symmetric tridiagonal matrix.
#[derive(Clone, Copy, Default)]
struct Band {
    left: f64,
    diagonal: f64,
}

/// Householder's reduction, from the last row up. Each row of `matrix` becomes the `v` of its reflection `1 - v vᵀ`.
#[inline(always)]
fn reflect_to_bands(matrix: &mut Rows, bands: &mut [Band]) {
    let width = matrix.width;
    let (rows, spare) = matrix.chunks.split_at_mut(bands.len() * width);
    for last in (1..bands.len()).rev() {
        let (above, v) = rows[..(last + 1) * width].split_at_mut(last * width);
        let (left, diagonal) = (*entry(v, last - 1), *entry(v, last));
        let (v, w) = (&mut v[..last.div_ceil(LANES)], &mut spare[..last.div_ceil(LANES)]);
        (last - 1..v.len() * LANES).for_each(|column| *entry(v, column) = 0.0);
        let rest = dot(v, v);
        if rest < NEGLIGIBLE * NEGLIGIBLE {
            bands[last] = Band { left, diagonal };
            continue;
        }
        let length = (rest + left * left).sqrt().copysign(left);
        bands[last] = Band { left: -length, diagonal };
        *entry(v, last - 1) = left + length;
        let scale = (length * (left + length)).sqrt().recip();
        v.iter_mut().for_each(|chunk| chunk.0 = chunk.0.map(|value| value * scale));
        w.fill(Chunk::default());
        for row in 0..last {
            add_scaled(w, *entry(v, row), &above[row * width..]);
        }
        add_scaled(w, -0.5 * dot(v, w), v);
        for row in 0..last {
            add_scaled(&mut above[row * width..], -*entry(v, row), w);
            add_scaled(&mut above[row * width..], -*entry(w, row), v);
        }
    }
    if let Some(first) = bands.first_mut() {
        first.diagonal = *entry(rows, 0);
    }
}

/// Turns `basis` from zeros into the product of the reflections.
#[inline(always)]
fn multiply_reflections(reflections: &Rows, side: usize, basis: &mut Rows) {
    for last in 0..side {
        let v = &reflections.row(last)[..last.div_ceil(LANES)];
        for row in basis.chunks.chunks_exact_mut(basis.width).take(last) {
            add_scaled(row, -dot(row, v), v);
        }
        *basis.at(last, last) = 1.0;
    }
}

/// The implicit QR algorithm, with Wilkinson's shift. The rows of `basis` turn with the matrix.
#[inline(always)]
fn rotate_to_diagonal(bands: &mut [Band], basis: &mut Rows, tolerance: f64) -> Option<()> {
    const MOST_SWEEPS: usize = 60;
    for last in (1..bands.len()).rev() {
        for sweeps in 0.. {
            let is_split = |&row: &usize| {
                bands[row].left.abs()
                    <= tolerance * 0.5 * (bands[row - 1].diagonal.abs() + bands[row].diagonal.abs()) + NEGLIGIBLE
            };
            match (1..last + 1).rev().find(is_split).unwrap_or(0) {
                first if first == last => break,
                _ if sweeps == MOST_SWEEPS => return None,
                first => sweep(&mut bands[first..=last], &mut basis.chunks[first * basis.width..], basis.width),
            }
        }
    }
    Some(())
}

#[inline(always)]
fn sweep(bands: &mut [Band], basis: &mut [Chunk], width: usize) {
    let last = bands.len() - 1;
    let (Band { left, diagonal }, half_gap) = (bands[last], 0.5 * (bands[last - 1].diagonal - bands[last].diagonal));
    let shift = diagonal - left * left / (half_gap + (half_gap * half_gap + left * left).sqrt().copysign(half_gap));
    // Each rotation waits for the last, so what it needs stays out of memory, and its root and quotient overlap.
    let (mut x, mut bulge, mut a, mut left) =
        (bands[0].diagonal - shift, bands[1].left, bands[0].diagonal, bands[1].left);
    for row in 0..last {
        if x * x + bulge * bulge < f64::MIN_POSITIVE {
            (x, bulge) = (NEGLIGIBLE, 0.0);
        }
        let (square, b) = (x * x + bulge * bulge, bands[row + 1].diagonal);
        let (length, inverse) = (square.sqrt(), square.recip());
        let (cosine, sine, mixed) = (x * inverse * length, bulge * inverse * length, bulge * (b - a) + 2.0 * x * left);
        let (moved, next) = (bulge * inverse * mixed, bands.get(row + 2).map_or(0.0, |next| next.left));
        bands[row] = Band { left: if row > 0 { length } else { 0.0 }, diagonal: a + moved };
        (x, bulge, a, left) = (x * inverse * mixed - left, sine * next, b - moved, cosine * next);
        let (upper, lower) = basis[row * width..].split_at_mut(width);
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let (a, b) = (upper.0, lower.0);
            upper.0 = std::array::from_fn(|lane| cosine * a[lane] + sine * b[lane]);
            lower.0 = std::array::from_fn(|lane| cosine * b[lane] - sine * a[lane]);
            keep_loop_as_written();
        }
    }
    bands[last] = Band { left: x, diagonal: a };
}
