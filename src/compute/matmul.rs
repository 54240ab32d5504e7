//! Batches of strided matrix products: what `MatMul`, `BatchMatMul` and `Einsum` all come down to.

use bytemuck::Pod;
use num_complex::Complex;

use super::copy::{Layout, extract};
use super::epilogue::{Epilogue, Target};
use super::gemm::{Left, Matrix, Packed, Right, multiply, multiply_row};
use super::grid::Grid;
use super::number::{Number, Real};
use super::reduce::keep_loop_as_written;
use super::simd::Fma;
use crate::error::Result;
use crate::pool::{self, Shared};
use crate::tensor::{DType, Element, Tensor};

/// A number of columns that makes whole vectors, on every instruction set.
const STRIP: usize = 32;

/// The sizes and strides of the products `c = a × b`. Together the matrices of `c` cover the output once.
#[derive(Clone, Debug)]
pub struct Product {
    /// Where each `a`, `b` and `c` starts.
    pub batch: Grid<3>,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    /// The row and column strides.
    pub a: [usize; 2],
    pub b: [usize; 2],
    /// The row stride; columns are adjacent.
    pub c: usize,
}

impl Product {
    /// One product of row-major matrices, which are stored transposed where `transposed` says so.
    pub fn single(rows: usize, depth: usize, columns: usize, transposed: [bool; 2]) -> Self {
        let a = if transposed[0] { [1, rows] } else { [depth, 1] };
        let b = if transposed[1] { [1, depth] } else { [columns, 1] };
        Self { batch: Grid::default(), rows, depth, columns, a, b, c: columns }
    }

    /// Repeats the product over `batch`. Matrices of `a` that follow each other and share a `b` become one.
    pub fn batched(mut self, mut batch: Grid<3>) -> Self {
        if let Some(inner) = batch.0.last()
            && inner.strides == [self.rows * self.a[0], 0, self.rows * self.c]
        {
            self.rows *= batch.pop().size;
        }
        Self { batch, ..self }
    }

    fn left<'a, T>(&self, data: &'a [T], start: usize) -> Matrix<'a, T> {
        let data = data.get(start..).unwrap_or_default();
        Matrix { data, rows: self.rows, columns: self.depth, row_stride: self.a[0], column_stride: self.a[1] }
    }

    pub fn right<'a, T>(&self, data: &'a [T], start: usize) -> Matrix<'a, T> {
        let data = data.get(start..).unwrap_or_default();
        Matrix { data, rows: self.depth, columns: self.columns, row_stride: self.b[0], column_stride: self.b[1] }
    }

    /// Fills `output`. `packed`, if given, is the one matrix of `b`.
    pub fn run(&self, [a, b]: [&Tensor; 2], packed: Option<&Packed>, fused: Fused, output: &mut Tensor) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        assert_eq!(self.batch.count() * self.rows * self.columns, output.len());
        if output.dtype().is_float() {
            return with_dtype!(output.dtype(), T in [floats] => self.run_floats::<T>(a.values(), b.values(), packed, fused, output.values_mut()));
        }
        let repays_tiles = self.rows >= 4 && self.columns >= 4 && self.depth >= 16;
        let repays_strips = repays_tiles && self.columns >= STRIP && self.b[1] == 1;
        match output.dtype() {
            DType::COMPLEX64 if repays_tiles => return self.run_complex::<f32>(a, b, output),
            DType::COMPLEX128 if repays_tiles => return self.run_complex::<f64>(a, b, output),
            DType::I32 if repays_strips => return self.run_strips::<i32>(a.values(), b.values(), output.values_mut()),
            DType::I64 if repays_strips => return self.run_strips::<i64>(a.values(), b.values(), output.values_mut()),
            _ => {}
        }
        with_dtype!(output.dtype(), T in [integers, complexes] => {
            self.run_plain::<T>(a.values(), b.values(), output.values_mut());
            Ok(())
        })
    }

    fn run_floats<T: Real>(
        &self,
        a: &[T],
        b: &[T],
        packed: Option<&Packed>,
        fused: Fused,
        output: &mut [T],
    ) -> Result<()> {
        if fused.is_none() && self.run_as_dots(a, b, packed.is_some(), output) {
            return Ok(());
        }
        let (epilogue, residual) = fused.unwrap_or((Epilogue::NONE, None));
        let target = epilogue.target(output, self.columns, residual)?;
        if let Some(packed) = packed.filter(|_| self.rows == 1 && self.batch.count() == 1 && self.a[1] == 1) {
            // SAFETY: the output is borrowed.
            return unsafe { multiply_row(&a[..self.depth], &packed.view(), &target) };
        }
        self.for_each(|starts| self.run_one(a, b, packed, &target, starts))
    }

    /// Calls `run` with the starts of each product.
    fn for_each(&self, run: impl Fn([usize; 3]) -> Result<()> + Sync) -> Result<()> {
        let count = self.batch.count();
        if count == 1 {
            return run([0; 3]);
        }
        // A few large products share the threads one after another; otherwise each product is one thread's.
        let work = (self.rows * self.columns).saturating_mul(self.depth / 8 + 1) + 256;
        let cost = if count < 4 * pool::threads() && work > 16 * pool::GRAIN { 0 } else { work };
        pool::try_ranges(count, cost, |range| {
            let mut result = Ok(());
            self.batch.walk(range, |starts| {
                if result.is_ok() {
                    result = run(starts);
                }
            });
            result
        })
    }

    fn run_one<T: Real>(
        &self,
        a: &[T],
        b: &[T],
        packed: Option<&Packed>,
        target: &Target<T>,
        starts: [usize; 3],
    ) -> Result<()> {
        let (left, matrix) = (self.left(a, starts[0]).into(), self.right(b, starts[1]));
        let run = |right: &Right<T>, column: usize| {
            // SAFETY: the products' outputs are disjoint.
            unsafe { multiply(&left, right, &target.advanced(starts[2] + column, column), self.c) }
        };
        if let Some(right) = packed.map(Packed::view).or_else(|| Right::in_place(matrix, self.rows)) {
            return run(&right, 0);
        }
        // If only its ragged edge keeps a matrix from being read in place, the edge alone is packed.
        let head = self.columns / STRIP * STRIP;
        let in_place = Right::in_place(Matrix { columns: head, ..matrix }, self.rows);
        let done = match in_place.filter(|_| self.rows <= Right::<T>::FEW_ROWS) {
            Some(right) => run(&right, 0).map(|()| head)?,
            None => 0,
        };
        run(&Packed::new(Matrix { columns: self.columns - done, ..self.right(b, starts[1] + done) })?.view(), done)
    }

    /// `a × b` is `re(a) × b + i im(a) × b`: one real product, of the parts of `a` in alternate rows.
    fn run_complex<T: Real + Pod>(&self, a: &Tensor, b: &Tensor, output: &mut Tensor) -> Result<()>
    where
        Complex<T>: Element,
    {
        let Self { rows, depth, columns, .. } = *self;
        assert!(self.batch.last()[2] + (rows - 1) * self.c + columns <= output.len());
        let output = Shared(output.values_mut::<Complex<T>>().as_mut_ptr());
        self.for_each(|starts| {
            let b = extract(b, &[depth, columns], Layout { start: starts[1], strides: &self.b })?;
            let right = Packed::new::<T>(Matrix::row_major(
                bytemuck::cast_slice(b.values::<Complex<T>>()),
                depth,
                2 * columns,
            ))?;
            let parts = bytemuck::cast_slice(&a.values::<Complex<T>>()[starts[0]..]);
            let left = Left::new(
                parts,
                Grid::new([(rows, [2 * self.a[0]]), (2, [1])]),
                &Grid::default(),
                depth,
                2 * self.a[1],
            );
            let halves = Tensor::build::<T>(&[2 * rows, 2 * columns], |halves| {
                // SAFETY: the tensor is ours alone.
                unsafe {
                    multiply(&left, &right.view(), &Epilogue::NONE.target(halves, 2 * columns, None)?, 2 * columns)
                }
            })?;
            let halves: &[Complex<T>] = bytemuck::cast_slice(halves.values::<T>());
            pool::ranges(rows, 4 * columns, |range| {
                for row in range {
                    // SAFETY: the rows of the output are disjoint, and the last was checked above.
                    let out =
                        unsafe { std::slice::from_raw_parts_mut(output.get().add(starts[2] + row * self.c), columns) };
                    let (real, imaginary) = halves[2 * row * columns..].split_at(columns);
                    for ((out, p), q) in out.iter_mut().zip(real).zip(imaginary) {
                        *out = Complex::new(p.re - q.im, p.im + q.re);
                    }
                }
            });
            Ok(())
        })
    }

    /// Takes a product with one column, or one row and an unpacked transposed `b`, where tiles would waste most of
    /// their lanes or their time. Returns whether it did.
    fn run_as_dots<T: Real>(&self, a: &[T], b: &[T], is_packed: bool, output: &mut [T]) -> bool {
        let contiguous = self.batch.count() == 1 && self.a[1] == 1 && self.b[0] == 1 && self.depth >= 32;
        let (matrix, stride, vector) = match (self.rows, self.columns) {
            (_, 1) if contiguous => (a, self.a[0], b),
            (1, _) if contiguous && !is_packed => (b, self.b[1], a),
            _ => return false,
        };
        pool::rows(output, 1, self.depth, |first, output| {
            vectorized!(simd => for (row, out) in (first..).zip(output) {
                *out = dot(Fma::of(simd), &matrix[row * stride..][..self.depth], &vector[..self.depth]);
            });
        });
        true
    }

    /// Integers, in tiles of a few rows by a strip, whose sums stay in registers. The last two strips overlap.
    fn run_strips<T: Number>(&self, a: &[T], b: &[T], output: &mut [T]) -> Result<()> {
        const ROWS: usize = 4;
        let Self { rows, depth, columns, .. } = *self;
        assert!(self.batch.last()[2] + (rows - 1) * self.c + columns <= output.len());
        let output = Shared(output.as_mut_ptr());
        self.for_each(|starts| {
            pool::ranges(rows.div_ceil(ROWS), ROWS * depth * columns / 8, |tiles| {
                for (top, first) in
                    tiles.flat_map(|tile| (0..columns).step_by(STRIP).map(move |first| (tile * ROWS, first)))
                {
                    // Rows past the end repeat the last one.
                    let (own, first) =
                        (std::array::from_fn(|row| (top + row).min(rows - 1)), first.min(columns - STRIP));
                    let left: [_; ROWS] = own.map(|row| &a[starts[0] + row * self.a[0]..]);
                    let sums = vectorized!(_ => self.sum_tile(left, &b[starts[1] + first..]));
                    for (row, sums) in own.into_iter().zip(sums) {
                        // SAFETY: the rows of the output are disjoint, and the last was checked above.
                        unsafe { output.get().add(starts[2] + row * self.c + first).cast::<[T; STRIP]>().write(sums) };
                    }
                }
            });
            Ok(())
        })
    }

    #[inline(always)]
    fn sum_tile<T: Number, const ROWS: usize>(&self, left: [&[T]; ROWS], right: &[T]) -> [[T; STRIP]; ROWS] {
        let mut sums = [[T::zero(); STRIP]; ROWS];
        for k in 0..self.depth {
            let values = &right[k * self.b[0]..][..STRIP];
            for row in 0..ROWS {
                let factor = left[row][k * self.a[1]];
                for lane in 0..STRIP {
                    sums[row][lane] = sums[row][lane].plus(factor.times(values[lane]));
                }
            }
            keep_loop_as_written();
        }
        sums
    }

    /// Other integer and complex products: each row of `c` is a sum of scaled rows of `b`.
    fn run_plain<T: Number>(&self, a: &[T], b: &[T], output: &mut [T]) {
        assert!(self.batch.last()[2] + (self.rows - 1) * self.c + self.columns <= output.len());
        let rows =
            self.batch.0.iter().map(|axis| (axis.size, axis.strides)).chain([(self.rows, [self.a[0], 0, self.c])]);
        let (rows, output) = (Grid::new(rows), Shared(output.as_mut_ptr()));
        pool::ranges(rows.count(), self.depth * self.columns, |range| {
            rows.walk(range, |[a_row, b_start, c_row]| {
                // SAFETY: the rows of the output are disjoint, and the last was checked above.
                let out = unsafe { std::slice::from_raw_parts_mut(output.get().add(c_row), self.columns) };
                out.fill(T::zero());
                vectorized!(_ => for k in 0..self.depth {
                    let (factor, row) = (a[a_row + k * self.a[1]], &b[b_start + k * self.b[0]..]);
                    if self.b[1] == 1 {
                        for (sum, &value) in out.iter_mut().zip(row) {
                            *sum = sum.plus(factor.times(value));
                        }
                    } else {
                        for (column, sum) in out.iter_mut().enumerate() {
                            *sum = sum.plus(factor.times(row[column * self.b[1]]));
                        }
                    }
                });
            });
        });
    }
}

/// An epilogue, and the residual that it adds.
pub type Fused<'a> = Option<(&'a Epilogue, Option<&'a Tensor>)>;

#[inline(always)]
fn dot<T: Real>(fma: Fma, a: &[T], b: &[T]) -> T {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut sums = [T::zero(); 32];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..32 {
            sums[lane] = fma.apply(a[lane], b[lane], sums[lane]);
        }
    }
    let total = super::reduce::fold_lanes(sums, T::plus);
    a_rest.iter().zip(b_rest).fold(total, |total, (&a, &b)| fma.apply(a, b, total))
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Ix2};
    use proptest::prelude::*;

    use super::*;
    use crate::compute::testing::{busy_epilogue, small_integers};

    fn check<T: Real>(sizes: [usize; 3], transposed: [bool; 2], prepacked: bool, fused: bool) -> Result<()> {
        let [rows, depth, columns] = sizes;
        let operand = |shape: [usize; 2], transposed: bool| {
            let tensor = small_integers::<T>(&if transposed { [shape[1], shape[0]] } else { shape });
            let array: Array2<T> = tensor.array().into_dimensionality::<Ix2>().unwrap().to_owned();
            (tensor, if transposed { array.reversed_axes() } else { array })
        };
        let ((a, a_array), (b, b_array)) =
            (operand([rows, depth], transposed[0]), operand([depth, columns], transposed[1]));
        let product = Product::single(rows, depth, columns, transposed);
        let packed = prepacked.then(|| Packed::new(product.right(b.values::<T>(), 0))).transpose()?;
        let mut expected = a_array.dot(&b_array).into_dyn();
        let epilogue = fused.then(|| busy_epilogue(&mut expected));
        let fused = epilogue.as_ref().map(|(epilogue, residual)| (epilogue, Some(residual)));
        let mut output = Tensor::blank(T::DTYPE, &[rows, columns])?;
        pool::scope(0, || product.run([&a, &b], packed.as_ref(), fused, &mut output))?;
        assert!(output.array::<T>() == expected);
        Ok(())
    }

    proptest! {
        #[test]
        fn products_match_ndarray(
            rows in prop_oneof![0..20usize, 370..420usize],
            depth in prop_oneof![0..70usize, 1020..1030usize],
            columns in prop_oneof![0..140usize, Just(1), Just(64)],
            transposed: [bool; 2], prepacked: bool, fused: bool, double: bool,
        ) {
            let check = if double { check::<f64> } else { check::<f32> };
            check([rows, depth, columns], transposed, prepacked, fused).unwrap();
        }
    }
}
