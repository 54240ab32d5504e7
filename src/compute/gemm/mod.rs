//! The matrix product, for `f32` and `f64`.
//!
//! The right operand is packed into panels a few vectors wide, once if it is constant. The left operand is read
//! where it lies, through a table of row offsets, which is why a convolution needs no patch buffer.

mod pack;
mod row;
mod tile;

use std::ops::Range;

use smallvec::SmallVec;

pub use self::pack::{Packed, Right};
pub use self::row::multiply_row;
use self::tile::Strip;
use super::epilogue::{Epilogue, Target};
use super::grid::Grid;
use super::number::Real;
use crate::error::Result;
use crate::pool;

/// How much of a panel is used at a time. With the next block arriving, it must fit the second-level cache.
const BLOCK_DEPTH: usize = 1024;
const MOST_TASK_ROWS: usize = 384;

/// A strided view of a matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub data: &'a [T],
    pub rows: usize,
    pub columns: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

impl<'a, T> Matrix<'a, T> {
    pub fn row_major(data: &'a [T], rows: usize, columns: usize) -> Self {
        Self { data, rows, columns, row_stride: columns, column_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }
}

/// Values of a row that lie evenly spaced, from an offset to the row's start.
#[derive(Clone, Copy)]
struct Run {
    offset: usize,
    len: usize,
}

/// The left operand. Each row starts at a position of a grid, and is the same few runs from there.
pub struct Left<'a, T> {
    data: &'a [T],
    rows: Grid<1>,
    runs: SmallVec<Run, 4>,
    step: usize,
}

impl<'a, T> Left<'a, T> {
    /// A row is `len` values, `step` apart, from each position of `runs`.
    pub fn new(data: &'a [T], rows: Grid<1>, runs: &Grid<1>, len: usize, step: usize) -> Self {
        let mut pieces = SmallVec::new();
        if rows.count() > 0 && runs.count() > 0 && len > 0 {
            assert!(rows.last()[0] + runs.last()[0] + (len - 1) * step < data.len(), "a matrix leaves its data");
            let parts = len.div_ceil(BLOCK_DEPTH);
            runs.walk(0..runs.count(), |[offset]| {
                let piece = |part: Range<usize>| Run { offset: offset + part.start * step, len: part.len() };
                (0..parts).for_each(|part| pieces.push(piece(pool::share_of(len, parts, part))));
            });
        }
        Self { data, rows, runs: pieces, step }
    }

    /// The values of a matrix that has one row, if they lie together.
    fn sole_row(&self) -> Option<&'a [T]> {
        let (first, last) = self.runs.first().zip(self.runs.last()).filter(|_| self.rows.count() == 1)?;
        let are_joined = self.runs.windows(2).all(|pair| pair[0].offset + pair[0].len == pair[1].offset);
        (self.step == 1 && are_joined).then(|| &self.data[first.offset..last.offset + last.len])
    }
}

impl<'a, T> From<Matrix<'a, T>> for Left<'a, T> {
    fn from(matrix: Matrix<'a, T>) -> Self {
        let rows = Grid::new([(matrix.rows, [matrix.row_stride])]);
        Self::new(matrix.data, rows, &Grid::default(), matrix.columns, matrix.column_stride)
    }
}

/// Writes `left × right` to rows of `target` that are `stride` apart.
///
/// # Safety
/// No other thread may use those rows' values meanwhile.
pub unsafe fn multiply<T: Real>(left: &Left<T>, right: &Right<T>, target: &Target<T>, stride: usize) -> Result<()> {
    let rows = left.rows.count();
    if rows == 0 || right.columns == 0 {
        return Ok(());
    }
    assert!(target.holds(rows, right.columns, stride), "a product leaves its output");
    assert_eq!(left.runs.iter().map(|run| run.len).sum::<usize>(), right.depth);
    if let Some(row) = left.sole_row() {
        // SAFETY: the caller's contract.
        return unsafe { multiply_row(row, right, target) };
    }
    let split = Split::new(rows, right, target.cost());
    pool::try_for_each(split.row_blocks * split.column_blocks, |task| {
        let (rows, panels) = split.task(task);
        // SAFETY: the tasks' parts of the output are disjoint.
        unsafe { multiply_block(left, right, target, stride, rows, panels, Writing::Replace) }
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writing {
    Replace,
    Add,
}

/// Writes `left × right` to rows of `output` that are `stride` apart, on this thread alone.
pub fn multiply_here<T: Real>(
    left: Matrix<T>,
    right: &Right<T>,
    output: &mut [T],
    stride: usize,
    writing: Writing,
) -> Result<()> {
    let target = Epilogue::NONE.target(output, right.columns, None)?;
    assert!(target.holds(left.rows, right.columns, stride) && left.columns == right.depth);
    // SAFETY: the block is all of the output, which is borrowed.
    unsafe { multiply_block(&left.into(), right, &target, stride, 0..left.rows, 0..right.panels(), writing) }
}

/// Writes `left × right` to the first rows of `target`, on this thread alone.
///
/// # Safety
/// No other thread may use those rows meanwhile.
pub unsafe fn multiply_into<T: Real>(left: Matrix<T>, right: &Right<T>, target: &Target<T>) -> Result<()> {
    /// So few rows stay in the first-level cache from one panel to the next, and until their activation.
    const BLOCK_ROWS: usize = 48;
    assert!(target.holds(left.rows, right.columns, right.columns) && left.columns == right.depth);
    let (rows, left) = (left.rows, left.into());
    (0..rows).step_by(BLOCK_ROWS).map(|first| first..rows.min(first + BLOCK_ROWS)).try_for_each(|rows| {
        // SAFETY: the caller's contract.
        unsafe { multiply_block(&left, right, target, right.columns, rows, 0..right.panels(), Writing::Replace) }
    })
}

/// A product's time, in simple element operations.
fn work_of<T>(rows: usize, right: &Right<T>, epilogue_cost: usize) -> usize {
    /// The multiply-adds that take as long as one of those.
    const RATE: usize = 8;
    /// Below this many rows, waiting for the right operand takes longer than the arithmetic.
    const FEW_ROWS: usize = 4;
    (rows.max(FEW_ROWS) * right.columns).saturating_mul(right.depth / RATE + 1 + epilogue_cost)
}

/// How a product is cut into tasks. Sums are never cut, so the result does not depend on it.
struct Split {
    rows: usize,
    tile_rows: usize,
    panels: usize,
    row_blocks: usize,
    column_blocks: usize,
}

impl Split {
    fn new<T: Real>(rows: usize, right: &Right<T>, epilogue_cost: usize) -> Self {
        const ROWS_A_TASK: usize = 48;
        let (tile_rows, panels) = (right.tile_rows, right.panels());
        let work = work_of(rows, right, epilogue_cost);
        let threads = if work < 2 * pool::GRAIN { 1 } else { pool::threads() };
        let (tiles, least) = (rows.div_ceil(tile_rows), rows.div_ceil(MOST_TASK_ROWS - tile_rows));
        // Each thread reads all of one operand and its own share of the other, which should be the larger. Rows
        // that stay with a thread are also still in its cache for the next layer.
        let small_right = right.depth * right.columns * size_of::<T>() <= 512 << 10;
        let by_rows = panels == 1 || rows >= right.columns || (small_right && tiles >= 2 * threads);
        let (row_blocks, column_blocks) = match (threads, by_rows) {
            (1, _) => (least, 1),
            (_, true) => {
                ((rows / ROWS_A_TASK).min(work / pool::GRAIN).min(16 * threads).max(least).next_multiple_of(threads), 1)
            }
            (_, false) if panels.is_multiple_of(threads) || panels > 8 * threads => (least, panels),
            (_, false) => (least.next_multiple_of(threads), panels),
        };
        Self { rows, tile_rows, panels, row_blocks: row_blocks.min(tiles), column_blocks }
    }

    /// The rows and panels of a task.
    fn task(&self, index: usize) -> (Range<usize>, Range<usize>) {
        let tiles = pool::share_of(self.rows.div_ceil(self.tile_rows), self.row_blocks, index % self.row_blocks);
        let panels = pool::share_of(self.panels, self.column_blocks, index / self.row_blocks);
        (tiles.start * self.tile_rows..self.rows.min(tiles.end * self.tile_rows), panels)
    }
}

/// # Safety
/// The block must lie in the target, and be this thread's.
unsafe fn multiply_block<T: Real>(
    left: &Left<T>,
    right: &Right<T>,
    target: &Target<T>,
    stride: usize,
    rows: Range<usize>,
    panels: Range<usize>,
    writing: Writing,
) -> Result<()> {
    let mut starts = SmallVec::<*const T, MOST_TASK_ROWS>::new();
    starts.extend(std::iter::repeat_n(left.data.as_ptr(), rows.len()));
    let mut unset = starts.iter_mut();
    left.rows.walk(rows.clone(), |[offset]| _ = unset.next().map(|start| *start = start.wrapping_add(offset)));
    let at_column = |column| target.advanced(rows.start * stride + column, column);
    for index in panels.clone() {
        let (mut panel, mut runs, mut resumes) = (right.panel(index), left.runs.as_slice(), writing == Writing::Add);
        let target = at_column(index * right.panel_width);
        loop {
            let (mut count, mut depth) = (0, 0);
            while count < runs.len() && depth + runs[count].len <= BLOCK_DEPTH {
                (count, depth) = (count + 1, depth + runs[count].len);
            }
            let (block, rest) = runs.split_at(count);
            let finishes = rest.is_empty();
            let strip =
                Strip { rows: &starts, runs: block, step: left.step, depth, panel, target, stride, resumes, finishes };
            // SAFETY: `Left::new` checked the runs, the panel is as deep as they are long, and the block is ours.
            unsafe { strip.multiply() };
            if finishes {
                break;
            }
            (panel.first, runs, resumes) = (panel.first.wrapping_add(depth * panel.stride), rest, true);
        }
    }
    let columns = panels.start * right.panel_width..right.columns.min(panels.end * right.panel_width);
    // SAFETY: the caller's contract.
    unsafe { at_column(columns.start).activate(rows.len(), columns.len(), stride) }
}
