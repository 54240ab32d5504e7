//! `ArgMax` and `ArgMin`. The first of equal values wins, and NaN never does.

use super::cast::cast;
use crate::compute::number::Ordered;
use crate::compute::reduce::fold;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{around, resolve_axis, scalar_integer, without_axis};
use crate::pool;
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("ArgMax", extremum_shape, extremum).widening_halves(true),
    Op::new("ArgMin", extremum_shape, extremum).widening_halves(true),
];

/// How many values are compared at a time.
const STRIP: usize = 256;

type Search = fn(&Tensor, [usize; 2], &mut [i64]);

fn extremum_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<0>("the axis")?;
    let shape = node.shape(0).map(|sizes| match node.integer(1, "the axis")? {
        _ if sizes.len() <= 1 => Ok(PartialShape::SCALAR),
        Some(axis) => Ok(without_axis(sizes, resolve_axis(axis, sizes.len())?).as_slice().into()),
        None => Ok(PartialShape::of_rank(sizes.len() - 1)),
    })?;
    node.set(0, shape)
}

fn extremum(setup: &Setup) -> Result<Kernel> {
    let (dtype, index_dtype) =
        (if setup.dtype(0) == DType::BOOL { DType::U8 } else { setup.dtype(0) }, setup.output_dtypes[0]);
    let search = with_dtype!(dtype, T in [reals] => Ok::<Search, _>(match setup.op {
        "ArgMax" => |input, sizes, out| search(input.values(), sizes, out, T::LOWEST, |a, b| a > b),
        _ => |input, sizes, out| search(input.values(), sizes, out, T::HIGHEST, |a, b| a < b),
    }))?;
    kernel(move |inputs| {
        let input = &inputs[0];
        let axis = resolve_axis(scalar_integer(&inputs[1], "the axis")?, input.rank())?;
        let [_, length, width] = around(input.shape(), axis);
        require!(length > 0, "axis {axis} of shape {:?} is empty", input.shape())?;
        let mut places = Tensor::zeros(DType::I64, &without_axis(input.shape(), axis))?;
        search(input, [length, width], places.values_mut());
        cast(&places, index_dtype)
    })
}

/// `values` is `[_, length, width]`, and `out` starts as zeros.
fn search<T: Ordered>(
    values: &[T],
    [length, width]: [usize; 2],
    out: &mut [i64],
    worst: T,
    beats: impl Fn(T, T) -> bool + Copy + Sync,
) {
    pool::rows(out, 1, length, |first, out| match width {
        1 => vectorized!(_ => for (place, row) in out.iter_mut().zip(values[first * length..].chunks_exact(length)) {
            *place = search_row(row, worst, beats) as i64;
        }),
        _ => search_columns(values, [length, width], first, out, worst, beats),
    });
}

#[inline(always)]
fn search_row<T: Ordered>(row: &[T], worst: T, beats: impl Fn(T, T) -> bool + Copy) -> usize {
    let (mut best, mut start) = (worst, 0);
    for (index, strip) in row.chunks(STRIP).enumerate() {
        let candidate = fold(
            strip,
            worst,
            #[inline(always)]
            |best, value| if beats(value, best) { value } else { best },
        );
        if beats(candidate, best) {
            (best, start) = (candidate, index * STRIP);
        }
    }
    if best == worst { 0 } else { start + row[start..].iter().position(|&value| value == best).unwrap_or(0) }
}

fn search_columns<T: Ordered>(
    values: &[T],
    [length, width]: [usize; 2],
    mut first: usize,
    mut out: &mut [i64],
    worst: T,
    beats: impl Fn(T, T) -> bool,
) {
    while !out.is_empty() {
        let (matrix, column) = (&values[first / width * length * width..], first % width);
        let count = out.len().min(width - column).min(STRIP);
        let (places, mut best) = (out.split_off_mut(..count).unwrap_or_default(), [worst; STRIP]);
        vectorized!(_ => for row in 0..length {
            for ((best, place), &value) in best.iter_mut().zip(&mut *places).zip(&matrix[row * width + column..]) {
                (*best, *place) = if beats(value, *best) { (value, row as i64) } else { (*best, *place) };
            }
        });
        first += count;
    }
}
