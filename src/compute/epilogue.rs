//! What a matrix product or a convolution does to its results before they leave the registers or the cache.

use std::ptr;

use super::elementwise::Program;
use super::number::Real;
use super::simd::{Simd, WHOLE, prefetch};
use crate::error::Result;
use crate::tensor::Tensor;

/// The steps, in the order that they apply. The default does nothing.
#[derive(Default)]
pub struct Epilogue {
    /// A factor and then a term for each column: a bias, a batch normalisation, or both.
    pub affine: Option<[Tensor; 2]>,
    /// Whether a tensor of the output's size is added.
    pub adds_residual: bool,
    /// Whether that tensor is instead the terms of `affine`: a bias that is being trained.
    pub takes_terms: bool,
    /// The lowest and the highest result.
    pub bounds: Option<[f64; 2]>,
    /// Any function of one value.
    pub activation: Option<Program>,
}

/// An epilogue bound to one output. Its address, and the residual's, move together.
#[derive(Clone, Copy)]
pub struct Target<'a, T> {
    output: *mut T,
    residual: *const T,
    affine: Option<[*const T; 2]>,
    bounds: Option<[T; 2]>,
    activation: Option<&'a Program>,
    /// The elements and columns left from this position on.
    len: usize,
    columns: usize,
}

// SAFETY: writing is unsafe, and each writer says why its part is its own.
unsafe impl<T: Sync> Sync for Target<'_, T> {}

impl Epilogue {
    pub const NONE: &Self =
        &Self { affine: None, adds_residual: false, takes_terms: false, bounds: None, activation: None };

    /// Binds the epilogue to an output whose rows have `columns` values.
    pub fn target<'a, T: Real>(
        &'a self,
        output: &'a mut [T],
        columns: usize,
        residual: Option<&'a Tensor>,
    ) -> Result<Target<'a, T>> {
        // These sizes come from static shapes, which a graph can state wrongly.
        let affine_fits = self.affine.iter().flatten().all(|values| values.len() == columns);
        let residual_fits = residual.map(Tensor::len)
            == self.adds_residual.then_some(if self.takes_terms { columns } else { output.len() });
        require!(affine_fits && residual_fits, "the result's shape is not the one that the graph declares")?;
        let (terms, residual) = if self.takes_terms { (residual, None) } else { (None, residual) };
        let address = |values: &Tensor| values.values().as_ptr();
        Ok(Target {
            output: output.as_mut_ptr(),
            residual: residual.map_or(ptr::null(), address),
            affine: self.affine.as_ref().map(|[factors, own]| [factors, terms.unwrap_or(own)].map(address)),
            bounds: self.bounds.map(|bounds| bounds.map(T::of)),
            activation: self.activation.as_ref(),
            len: output.len(),
            columns,
        })
    }
}

/// A tile of `ROWS` by `VECTORS` registers.
pub type Sums<T, S, const ROWS: usize, const VECTORS: usize> = [[<T as super::simd::Lanes>::Vector<S>; VECTORS]; ROWS];

/// The part of a tile that lies in the output.
#[derive(Clone, Copy)]
pub struct Extent {
    pub rows: usize,
    pub stride: usize,
    /// How many lanes of each row's last vector.
    pub last_lanes: usize,
}

impl Extent {
    #[inline(always)]
    pub fn lanes<const VECTORS: usize>(&self, vector: usize) -> usize {
        if vector + 1 == VECTORS { self.last_lanes } else { WHOLE }
    }

    /// # Safety
    /// A row of this extent must be readable at `from`.
    #[inline(always)]
    pub unsafe fn load_row<T: Real, S: Simd, const V: usize>(
        &self,
        simd: S,
        from: *const T,
        row: &mut [T::Vector<S>; V],
    ) {
        for (vector, values) in row.iter_mut().enumerate() {
            // SAFETY: the caller's contract.
            *values = unsafe { T::load(simd, from.add(vector * T::lanes(simd)), self.lanes::<V>(vector)) };
        }
    }
}

impl<T: Real> Target<'_, T> {
    /// The target that starts `offset` elements later, and `column` columns to the right among them.
    #[inline(always)]
    pub fn advanced(&self, offset: usize, column: usize) -> Self {
        Self {
            output: self.output.wrapping_add(offset),
            residual: if self.residual.is_null() { self.residual } else { self.residual.wrapping_add(offset) },
            affine: self.affine.map(|[scale, shift]| [scale.wrapping_add(column), shift.wrapping_add(column)]),
            len: self.len - offset,
            columns: self.columns - column,
            ..*self
        }
    }

    /// Whether `rows` rows of `columns` values, `stride` apart, lie in the output.
    pub fn holds(&self, rows: usize, columns: usize, stride: usize) -> bool {
        columns <= self.columns && (rows == 0 || (rows - 1) * stride + columns <= self.len)
    }

    /// The work that the activation adds to each element.
    pub fn cost(&self) -> usize {
        self.activation.map_or(0, Program::cost)
    }

    /// Starts fetching some values of the residual, which another thread may have made.
    #[inline(always)]
    pub fn prefetch_residual(&self, len: usize) {
        const LINE: usize = 64;
        let bytes = if self.residual.is_null() { 0 } else { len * size_of::<T>() };
        (0..bytes).step_by(LINE).for_each(|at| prefetch(self.residual.cast::<u8>().wrapping_add(at)));
    }

    /// Adds what [`Self::store`] left in the output.
    ///
    /// # Safety
    /// The extent must lie in the output, in a part that is this thread's.
    #[inline(always)]
    pub unsafe fn resume<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        sums: &mut Sums<T, S, R, V>,
        extent: Extent,
    ) {
        // SAFETY: the caller's contract.
        unsafe { Self::add(simd, sums, self.output, extent) }
    }

    #[inline(always)]
    unsafe fn add<S: Simd, const R: usize, const V: usize>(
        simd: S,
        sums: &mut Sums<T, S, R, V>,
        from: *const T,
        extent: Extent,
    ) {
        for (row, sums) in sums.iter_mut().enumerate() {
            // Rows past the extent read the last one again, which keeps this loop free of branches.
            let from = from.wrapping_add(row.min(extent.rows - 1) * extent.stride);
            for (vector, sum) in sums.iter_mut().enumerate() {
                // SAFETY: the lanes lie in the extent.
                let values = unsafe { T::load(simd, from.add(vector * T::lanes(simd)), extent.lanes::<V>(vector)) };
                *sum = T::add_lanes(simd, *sum, values);
            }
        }
    }

    /// Applies every step but the activation.
    ///
    /// # Safety
    /// As for [`Self::resume`].
    #[inline(always)]
    pub unsafe fn finish<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        sums: &mut Sums<T, S, R, V>,
        extent: Extent,
    ) {
        if let Some([scale, shift]) = self.affine {
            for vector in 0..V {
                let (at, lanes) = (vector * T::lanes(simd), extent.lanes::<V>(vector));
                // SAFETY: there is a value for each column.
                let (scale, shift) =
                    unsafe { (T::load(simd, scale.add(at), lanes), T::load(simd, shift.add(at), lanes)) };
                for row in &mut *sums {
                    row[vector] = T::mul_add_lanes(simd, row[vector], scale, shift);
                }
            }
        }
        if !self.residual.is_null() {
            // SAFETY: the residual has the output's layout.
            unsafe { Self::add(simd, sums, self.residual, extent) };
        }
        if let Some([low, high]) = self.bounds {
            for row in sums {
                for sum in row {
                    *sum = T::clamp_lanes(simd, *sum, low, high);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::resume`].
    #[inline(always)]
    pub unsafe fn store<S: Simd, const R: usize, const V: usize>(
        &self,
        simd: S,
        sums: &Sums<T, S, R, V>,
        extent: Extent,
    ) {
        for (row, sums) in sums.iter().enumerate() {
            if row < extent.rows {
                for (vector, &sum) in sums.iter().enumerate() {
                    let at = row * extent.stride + vector * T::lanes(simd);
                    // SAFETY: the lanes lie in the extent.
                    unsafe { T::store(simd, self.output.add(at), extent.lanes::<V>(vector), sum) };
                }
            }
        }
    }

    /// Applies the activation to finished rows.
    ///
    /// # Safety
    /// The rows must lie in the output, in a part that is this thread's.
    pub unsafe fn activate(&self, rows: usize, columns: usize, stride: usize) -> Result<()> {
        // SAFETY: the caller's contract.
        self.activation.map_or(Ok(()), |program| unsafe { program.map_rows(self.output, rows, columns, stride) })
    }
}
