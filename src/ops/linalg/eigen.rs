//! The eigenvalues of self-adjoint matrices.
//!
//! faer's QR algorithm pays for a call at each rotation, so real matrices too small for its other method are done here.

use faer::{Mat, MatMut, MatRef, Side};

use super::batch::Scalar;
use super::normalized::Normalized;
use crate::compute::number::Real;
use crate::compute::reduce::keep_loop_as_written;
use crate::tensor::DType;

/// The longest sides that are done here, with vectors and without.
const LONGEST_SIDES: [usize; 2] = [128, 256];
/// Relative to the largest element, a size that no longer counts, and whose square is still far from underflow.
const NEGLIGIBLE: f64 = 1e-100;

/// Rows are padded to whole chunks, so that no loop has a remainder.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Chunk<R, const LANES: usize>([R; LANES]);

/// The lanes of a chunk of doubles, in which the values are always found.
const DOUBLES: usize = 8;

/// Writes the eigenvalues as a row, least first, of the self-adjoint matrix that has this lower triangle. `None` if
/// they do not converge.
pub fn self_adjoint_eigen<T: Scalar>(matrix: MatRef<T>, values: MatMut<T>, vectors: Option<MatMut<T>>) -> Option<()> {
    let side = matrix.nrows();
    if !T::DTYPE.is_complex() && side <= LONGEST_SIDES[usize::from(vectors.is_none())] {
        // Turning vectors of several chunks is most of the work, so they are no more precise than they are wanted.
        let is_narrow = T::DTYPE == DType::F32 && side > DOUBLES;
        let find = if is_narrow { of_small::<T, f32, 16> } else { of_small::<T, f64, DOUBLES> };
        return find(matrix, values, vectors);
    }
    let mut lower = Mat::zeros(side, side);
    lower.copy_from_triangular_lower(matrix);
    let unit = Normalized::new(lower)?;
    if let Some(mut vectors) = vectors {
        let factors = unit.matrix.self_adjoint_eigen(Side::Lower).ok()?;
        unit.restore(factors.S().column_vector().iter().copied(), values);
        vectors.copy_from(factors.U());
    } else {
        unit.restore(unit.matrix.self_adjoint_eigenvalues(Side::Lower).ok()?.iter().map(T::from_real_impl), values);
    }
    Some(())
}

/// As [`self_adjoint_eigen`], for a real matrix, with the vectors computed in `R`.
fn of_small<T: Scalar, R: Real, const LANES: usize>(
    matrix: MatRef<T>,
    mut values: MatMut<T>,
    mut vectors: Option<MatMut<T>>,
) -> Option<()> {
    let side = matrix.nrows();
    // The last row is spare.
    let (mut whole, mut largest) = (Rows::zeros(side + 1, side), f64::MIN_POSITIVE);
    for (row, column) in (0..side).flat_map(|row| (0..row + 1).map(move |column| (row, column))) {
        let value = Some(matrix[(row, column)].widen().re).filter(|value| value.is_finite())?;
        (*whole.at(row, column), *whole.at(column, row), largest) = (value, value, largest.max(value.abs()));
    }
    let mut basis = Rows::<R, LANES>::zeros(side + 1, if vectors.is_some() { side } else { 0 });
    let mut bands = vec![Band::default(); side];
    vectorized!(_ => {
        whole.chunks.iter_mut().for_each(|chunk| chunk.0 = chunk.0.map(|value| value / largest));
        reflect_to_bands(&mut whole, &mut bands);
        if basis.width > 0 {
            multiply_reflections(&whole, side, &mut basis);
        }
        rotate_to_diagonal(&mut bands, &mut basis, T::EPSILON)
    })?;
    let mut found: Vec<_> = bands.iter().map(|band| band.diagonal * largest).zip(0..).collect();
    found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    for (place, (value, row)) in found.into_iter().enumerate() {
        values[(0, place)] = T::of(value);
        if let Some(vectors) = &mut vectors {
            let vector = basis.elements(row).map(|entry| T::of(entry.into()));
            vectors.as_mut().col_mut(place).iter_mut().zip(vector).for_each(|(out, entry)| *out = entry);
        }
    }
    Some(())
}

struct Rows<R, const LANES: usize> {
    chunks: Vec<Chunk<R, LANES>>,
    width: usize,
}

impl<R: Real, const LANES: usize> Rows<R, LANES> {
    fn zeros(rows: usize, columns: usize) -> Self {
        let width = columns.div_ceil(LANES);
        Self { chunks: vec![Chunk([R::zero(); LANES]); rows * width], width }
    }

    #[inline(always)]
    fn elements(&self, row: usize) -> impl Iterator<Item = R> {
        self.chunks[row * self.width..][..self.width].iter().flat_map(|chunk| &chunk.0).copied()
    }

    #[inline(always)]
    fn at(&mut self, row: usize, column: usize) -> &mut R {
        entry(&mut self.chunks[row * self.width..], column)
    }
}

#[inline(always)]
fn entry<R, const LANES: usize>(row: &mut [Chunk<R, LANES>], column: usize) -> &mut R {
    &mut row[column / LANES].0[column % LANES]
}

#[inline(always)]
fn dot<R: Real, const LANES: usize>(a: &[Chunk<R, LANES>], b: &[Chunk<R, LANES>]) -> R {
    let mut sums = [R::zero(); LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a.0[lane] * b.0[lane]);
        keep_loop_as_written();
    }
    // Adding halves makes a shorter chain than adding in order.
    for half in (0..LANES.ilog2()).rev().map(|power| 1 << power) {
        (0..half).for_each(|lane| sums[lane] += sums[lane + half]);
    }
    sums[0]
}

#[inline(always)]
fn add_scaled<R: Real, const LANES: usize>(sums: &mut [Chunk<R, LANES>], factor: R, row: &[Chunk<R, LANES>]) {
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
fn reflect_to_bands(matrix: &mut Rows<f64, DOUBLES>, bands: &mut [Band]) {
    let width = matrix.width;
    let (rows, spare) = matrix.chunks.split_at_mut(bands.len() * width);
    for last in (1..bands.len()).rev() {
        let (above, v) = rows[..(last + 1) * width].split_at_mut(last * width);
        let (left, diagonal) = (*entry(v, last - 1), *entry(v, last));
        let (v, w) = (&mut v[..last.div_ceil(DOUBLES)], &mut spare[..last.div_ceil(DOUBLES)]);
        (last - 1..v.len() * DOUBLES).for_each(|column| *entry(v, column) = 0.0);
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
        w.fill(Chunk([0.0; DOUBLES]));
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

/// Turns `basis`, whose last row is spare, from zeros into the product of the reflections.
#[inline(always)]
fn multiply_reflections<R: Real, const LANES: usize>(
    reflections: &Rows<f64, DOUBLES>,
    side: usize,
    basis: &mut Rows<R, LANES>,
) {
    let (rows, spare) = basis.chunks.split_at_mut(side * basis.width);
    for last in 0..side {
        let v = &mut spare[..last.div_ceil(LANES)];
        reflections.elements(last).take(last).enumerate().for_each(|(column, value)| *entry(v, column) = R::of(value));
        for row in rows.chunks_exact_mut(basis.width).take(last) {
            add_scaled(row, -dot(row, v), v);
        }
        *entry(&mut rows[last * basis.width..], last) = R::one();
    }
}

/// The implicit QR algorithm, with Wilkinson's shift. The rows of `basis` turn with the matrix.
#[inline(always)]
fn rotate_to_diagonal<R: Real, const LANES: usize>(
    bands: &mut [Band],
    basis: &mut Rows<R, LANES>,
    tolerance: f64,
) -> Option<()> {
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
fn sweep<R: Real, const LANES: usize>(bands: &mut [Band], basis: &mut [Chunk<R, LANES>], width: usize) {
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
        let ((upper, lower), cosine, sine) = (basis[row * width..].split_at_mut(width), R::of(cosine), R::of(sine));
        for (upper, lower) in upper.iter_mut().zip(lower) {
            let (a, b) = (upper.0, lower.0);
            upper.0 = std::array::from_fn(|lane| cosine * a[lane] + sine * b[lane]);
            lower.0 = std::array::from_fn(|lane| cosine * b[lane] - sine * a[lane]);
            keep_loop_as_written();
        }
    }
    bands[last] = Band { left: x, diagonal: a };
}
