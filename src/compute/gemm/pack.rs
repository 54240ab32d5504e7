//! The right operand of a product, as panels of columns.

use std::marker::PhantomData;
use std::ops::Range;

use super::Matrix;
use super::tile::{tile_rows, widest_panel};
use crate::compute::number::Real;
use crate::error::Result;
use crate::pool;
use crate::tensor::Tensor;

/// Some columns of the right operand. Each row is whole vectors, of which the last may hold padding.
#[derive(Clone, Copy)]
pub(super) struct Panel<T> {
    pub first: *const T,
    pub stride: usize,
    pub columns: usize,
}

/// The right operand, ready to be read: packed, or a matrix that can serve as it lies.
#[derive(Clone, Copy)]
pub struct Right<'a, T> {
    data: *const T,
    /// The stride of a matrix that was not packed.
    row_stride: Option<usize>,
    lanes: usize,
    pub depth: usize,
    pub columns: usize,
    pub panel_width: usize,
    pub tile_rows: usize,
    lifetime: PhantomData<&'a [T]>,
}

// SAFETY: the pointer stands for a shared slice.
unsafe impl<T: Sync> Sync for Right<'_, T> {}

impl<'a, T: Real> Right<'a, T> {
    /// A product with this many rows never repays packing.
    pub const FEW_ROWS: usize = 12;

    fn new(data: &'a [T], depth: usize, columns: usize, row_stride: Option<usize>) -> Self {
        let (lanes, widest) = vectorized!(simd => (T::lanes(simd), widest_panel(simd)));
        // Panels are as equal as they can be: six vectors are 3 + 3, not 4 + 2.
        let vectors = columns.div_ceil(lanes).max(1);
        let width = vectors.div_ceil(vectors.div_ceil(widest));
        let (panel_width, tile_rows) = (width * lanes, tile_rows(widest, width));
        Self { data: data.as_ptr(), row_stride, lanes, depth, columns, panel_width, tile_rows, lifetime: PhantomData }
    }

    /// The matrix where it lies, if it can be read there and a product with `rows` rows would not repay packing.
    pub fn in_place(matrix: Matrix<'a, T>, rows: usize) -> Option<Self> {
        Self::unpacked(matrix).filter(|_| rows <= Self::FEW_ROWS || matrix.rows * matrix.row_stride <= 4096)
    }

    /// The matrix where it lies, if it can be read there.
    pub fn unpacked(matrix: Matrix<'a, T>) -> Option<Self> {
        let Matrix { data, rows: depth, columns, row_stride, column_stride } = matrix;
        let right = Self::new(data, depth, columns, Some(row_stride));
        // The last vector of a row may run on into the next. Those lanes' sums are never stored.
        let inside = depth > 0 && (depth - 1) * row_stride + columns.next_multiple_of(right.lanes) <= data.len();
        (column_stride == 1 && inside).then_some(right)
    }

    pub fn panels(&self) -> usize {
        self.columns.div_ceil(self.panel_width)
    }

    pub fn columns_of(&self, panel: usize) -> Range<usize> {
        panel * self.panel_width..self.columns.min((panel + 1) * self.panel_width)
    }

    /// Some rows of one panel, as an operand of their own.
    pub fn part(&self, rows: Range<usize>, panel: usize) -> Self {
        assert!(rows.end <= self.depth && panel < self.panels());
        let Panel { first, stride, columns } = self.panel(panel);
        Self {
            data: first.wrapping_add(rows.start * stride),
            row_stride: Some(stride),
            depth: rows.len(),
            columns,
            ..*self
        }
    }

    pub(super) fn panel(&self, index: usize) -> Panel<T> {
        let start = index * self.panel_width;
        let columns = self.panel_width.min(self.columns - start);
        match self.row_stride {
            Some(stride) => Panel { first: self.data.wrapping_add(start), stride, columns },
            None => {
                let stride = columns.next_multiple_of(self.lanes);
                Panel { first: self.data.wrapping_add(start * self.depth), stride, columns }
            }
        }
    }
}

/// A matrix copied into panels that each lie contiguous, one after another.
pub struct Packed {
    panels: Tensor,
    depth: usize,
    columns: usize,
}

impl Packed {
    pub fn new<T: Real>(matrix: Matrix<T>) -> Result<Self> {
        /// Rows are packed in bands, so that a wide matrix is read in order and a transposed one in whole lines.
        const BAND: usize = 16;
        let (depth, columns) = (matrix.rows, matrix.columns);
        let (panels, layout) = Self::blank::<T>(depth, columns)?;
        pool::ranges(depth.div_ceil(BAND), BAND * columns, |bands| {
            for (band, index) in bands.flat_map(|band| (0..layout.panels()).map(move |index| (band, index))) {
                let (panel, first_row) = (layout.panel(index), band * BAND);
                let len = BAND.min(depth - first_row) * panel.stride;
                // SAFETY: each band of each panel is its own part of the tensor.
                let out = unsafe {
                    std::slice::from_raw_parts_mut(panel.first.add(first_row * panel.stride).cast_mut(), len)
                };
                let start = first_row * matrix.row_stride + index * layout.panel_width * matrix.column_stride;
                pack_band(Matrix { data: &matrix.data[start..], columns: panel.columns, ..matrix }, out, panel.stride);
            }
        });
        Ok(Self { panels, depth, columns })
    }

    /// A matrix that `fill` writes panel by panel, given the columns, and the length of the panel's rows.
    pub fn build<T: Real>(
        depth: usize,
        columns: usize,
        fill: impl Fn(Range<usize>, usize, &mut [T]) + Sync,
    ) -> Result<Self> {
        let (panels, layout) = Self::blank::<T>(depth, columns)?;
        pool::ranges(layout.panels(), depth * layout.panel_width, |indices| {
            for index in indices {
                let Panel { first, stride, .. } = layout.panel(index);
                // SAFETY: each panel is its own part of the tensor.
                fill(layout.columns_of(index), stride, unsafe {
                    std::slice::from_raw_parts_mut(first.cast_mut(), depth * stride)
                });
            }
        });
        Ok(Self { panels, depth, columns })
    }

    /// The memory, and where each panel is to be written while that lives.
    fn blank<'a, T: Real>(depth: usize, columns: usize) -> Result<(Tensor, Right<'a, T>)> {
        let layout = Right::<T>::new(&[], depth, columns, None);
        let mut panels = Tensor::blank(T::DTYPE, &[depth, columns.next_multiple_of(layout.lanes)])?;
        let data = panels.values_mut::<T>().as_mut_ptr();
        Ok((panels, Right { data, ..layout }))
    }

    pub fn view<T: Real>(&self) -> Right<'_, T> {
        Right::new(self.panels.values(), self.depth, self.columns, None)
    }
}

fn pack_band<T: Real>(source: Matrix<T>, out: &mut [T], width: usize) {
    for (row, out) in out.chunks_exact_mut(width).enumerate() {
        let (values, padding) = out.split_at_mut(source.columns);
        let from = &source.data[row * source.row_stride..][..=(source.columns - 1) * source.column_stride];
        if source.column_stride == 1 {
            values.copy_from_slice(from);
        } else {
            for (column, value) in values.iter_mut().enumerate() {
                // SAFETY: `from` was cut to end at the last column.
                *value = unsafe { *from.get_unchecked(column * source.column_stride) };
            }
        }
        padding.fill(T::zero());
    }
}
