//! Reductions along any axes.
//!
//! Long axes are folded in segments, and the segments' results folded again. That bounds rounding error, gives
//! threads their tasks, and depends on the sizes alone.

use crate::error::Result;
use crate::pool;
use crate::tensor::{Dims, Element, Tensor};

const LANES: usize = 32;
/// The most values of a row, and the most rows of a matrix, that are folded in one go.
const ROW_SEGMENT: usize = 4096;
const COLUMN_SEGMENT: usize = 128;
const COLUMN_STRIP: usize = 1024;

/// Folds the axes for which `reduced` holds, with an associative and commutative `combine`. They stay, with
/// size one.
pub fn reduce<T: Element + Copy>(
    input: &Tensor,
    reduced: &[bool],
    identity: T,
    combine: impl Fn(T, T) -> T + Copy + Sync,
) -> Result<Tensor> {
    let shape: Dims =
        input.shape().iter().zip(reduced).map(|(&size, &reduced)| if reduced { 1 } else { size }).collect();
    if input.is_empty() {
        return Tensor::collect(&shape, std::iter::repeat(identity));
    }
    // Neighbouring reduced axes count as one, and are folded from the innermost out.
    let (mut partial, mut length, mut width) = (input.clone(), 1, 1);
    let axes = input.shape().iter().zip(reduced).filter(|axis| *axis.0 != 1).rev();
    for (&size, &reduced) in axes.chain([(&1, &false)]) {
        if reduced {
            length *= size;
            continue;
        }
        while length > 1 {
            let segment = if width == 1 { ROW_SEGMENT } else { COLUMN_SEGMENT };
            // Rows too narrow for a vector, such as pixels, lie side by side in groups. The next round folds the groups.
            let is_narrow = (2..LANES / 2).contains(&width) && length > LANES;
            let group = if is_narrow { LANES.min(1 << length.trailing_zeros()) } else { 1 };
            let (values, segments) = (partial.values::<T>(), (length / group).div_ceil(segment) * group);
            partial = Tensor::build(&[values.len() / length * segments], |out| {
                match width {
                    1 => fold_rows(values, length, out, identity, combine),
                    _ => fold_columns(values, length / group, width * group, out, combine),
                }
                Ok(())
            })?;
            length = segments;
        }
        width *= size;
    }
    partial.reshaped(&shape)
}

fn fold_rows<T: Element + Copy>(
    values: &[T],
    length: usize,
    out: &mut [T],
    identity: T,
    combine: impl Fn(T, T) -> T + Copy + Sync,
) {
    let segments = length.div_ceil(ROW_SEGMENT);
    pool::rows(out, 1, length.min(ROW_SEGMENT), |first, out| {
        match length {
            2 => return fold_short_rows::<T, 2>(&values[first * 2..], out, combine),
            3 => return fold_short_rows::<T, 3>(&values[first * 3..], out, combine),
            _ => {}
        }
        let (mut row, mut start) = (first / segments * length, first % segments * ROW_SEGMENT);
        vectorized!(_ => for out in out {
            let end = length.min(start + ROW_SEGMENT);
            *out = fold(&values[row + start..row + end], identity, combine);
            (row, start) = if end == length { (row + length, 0) } else { (row, end) };
        });
    });
}

/// Pairs, and the coordinates of points.
fn fold_short_rows<T: Copy, const N: usize>(values: &[T], out: &mut [T], combine: impl Fn(T, T) -> T) {
    for (out, row) in out.iter_mut().zip(values.as_chunks::<N>().0) {
        *out = row[1..].iter().fold(row[0], |total, &value| combine(total, value));
    }
}

fn fold_columns<T: Element + Copy>(
    values: &[T],
    length: usize,
    width: usize,
    out: &mut [T],
    combine: impl Fn(T, T) -> T + Copy + Sync,
) {
    let segments = length.div_ceil(COLUMN_SEGMENT);
    // Tasks are cut anywhere in a wide row, so that a single one can be shared too.
    let unit = if width > COLUMN_STRIP { 1 } else { width };
    pool::rows(out, unit, unit * length.min(COLUMN_SEGMENT), |first, mut out| {
        let (line, mut column) = (first * unit / width, first * unit % width);
        let (mut matrix, mut start) = (line / segments * length, line % segments * COLUMN_SEGMENT);
        vectorized!(_ => while !out.is_empty() {
            let (count, end) = (out.len().min(width - column).min(COLUMN_STRIP), length.min(start + COLUMN_SEGMENT));
            let (strip, rest) = std::mem::take(&mut out).split_at_mut(count);
            let row = |index: usize| &values[(matrix + index) * width + column..][..count];
            strip.copy_from_slice(row(start));
            for index in start + 1..end {
                accumulate(strip, row(index), combine);
            }
            (out, column) = (rest, column + count);
            if column == width {
                (matrix, start, column) = if end == length { (matrix + length, 0, 0) } else { (matrix, end, 0) };
            }
        });
    });
}

/// Combines `values` into `totals`, element by element. Rows as short as one vector still vectorise.
#[inline(always)]
pub fn accumulate<T: Copy>(totals: &mut [T], values: &[T], combine: impl Fn(T, T) -> T) {
    let ((total_chunks, total_rest), (chunks, rest)) = (totals.as_chunks_mut::<16>(), values.as_chunks::<16>());
    for (totals, values) in total_chunks.iter_mut().zip(chunks) {
        let (mut sums, values) = (*totals, *values);
        for lane in 0..16 {
            sums[lane] = combine(sums[lane], values[lane]);
        }
        *totals = sums;
        keep_loop_as_written();
    }
    for (total, &value) in total_rest.iter_mut().zip(rest) {
        *total = combine(*total, value);
    }
}

/// As [`accumulate`] for each of `rows` in turn, with the totals in registers meanwhile.
#[inline(always)]
pub fn accumulate_rows<'a, T: Copy + 'a>(
    totals: &mut [T],
    rows: impl Iterator<Item = &'a [T]> + Clone,
    combine: impl Fn(T, T) -> T,
) {
    let (chunks, rest) = totals.as_chunks_mut::<16>();
    for (chunk, totals) in chunks.iter_mut().enumerate() {
        let mut sums = *totals;
        for row in rows.clone() {
            let values = &row[chunk * 16..][..16];
            for lane in 0..16 {
                sums[lane] = combine(sums[lane], values[lane]);
            }
            keep_loop_as_written();
        }
        *totals = sums;
    }
    for (column, total) in (chunks.len() * 16..).zip(rest) {
        *total = rows.clone().fold(*total, |total, row| combine(total, row[column]));
    }
}

/// Stops the compiler from vectorising across the iterations of a loop whose body is already a vector wide, which
/// it would do with gathers.
#[inline(always)]
pub fn keep_loop_as_written() {
    // SAFETY: the block is empty.
    unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
}

/// Folds a slice through independent lanes, so that the loop vectorises.
#[inline(always)]
pub fn fold<T: Copy>(values: &[T], identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut total = identity;
    if !chunks.is_empty() {
        let mut lanes = [identity; LANES];
        for chunk in chunks {
            for lane in 0..LANES {
                lanes[lane] = combine(lanes[lane], chunk[lane]);
            }
            keep_loop_as_written();
        }
        total = fold_lanes(lanes, combine);
    }
    for &value in rest {
        total = combine(total, value);
    }
    total
}

#[inline(always)]
pub fn fold_lanes<T: Copy>(lanes: [T; LANES], combine: impl Fn(T, T) -> T) -> T {
    // Seen through, the last steps would persuade the compiler to use narrow vectors in the caller's loop too.
    let mut lanes = std::hint::black_box(lanes);
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::compute::testing::small_integers;

    proptest! {
        #[test]
        fn sums_match_ndarray(mut axes in vec((0..7usize, any::<bool>()), 1..5), long in 0..5usize, size in 100..9000usize) {
            if let Some(axis) = axes.get_mut(long) {
                axis.0 = size;
            }
            let (shape, reduced): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
            let input = small_integers::<f32>(&shape);
            let mut expected = input.array::<f32>().to_owned();
            for axis in (0..shape.len()).filter(|&axis| reduced[axis]) {
                expected = expected.sum_axis(Axis(axis)).insert_axis(Axis(axis));
            }
            let sums = pool::scope(0, || reduce(&input, &reduced, 0.0f32, |a, b| a + b)).unwrap();
            prop_assert_eq!(sums.array::<f32>(), expected);
        }
    }

    #[test]
    fn a_long_sum_keeps_its_precision() -> Result<()> {
        let input = Tensor::collect(&[1 << 22, 2], std::iter::repeat(0.1f32))?;
        for reduced in [[true, true], [true, false]] {
            let sums = reduce(&input, &reduced, 0.0f32, |a, b| a + b)?;
            let exact = 0.1 * (input.len() / sums.len()) as f32;
            assert!((sums.values::<f32>()[0] / exact - 1.0).abs() < 5e-6);
        }
        Ok(())
    }
}
