//! Ops whose results are positions.

use std::iter::repeat_n;

use crate::compute::number::Ordered;
use crate::compute::rows::{indices, position, positions};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::math::cast;
use crate::ops::shapes::{concrete, rows_of};
use crate::pool;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor, element_count};

pub const OPS: &[Op] = &[
    Op::new("Where", |node| node.set(0, [Dim::UNKNOWN, node.shape(0).rank().into()]), nonzero),
    Op::new("LowerBound", bound_shape, bound).widening_halves(true),
    Op::new("UpperBound", bound_shape, bound).widening_halves(true),
    Op::new(
        "InvertPermutation",
        |node| node.set(0, node.shape(0).with_rank::<1>("the permutation")?),
        invert_permutation,
    ),
    Op::new("UnravelIndex", |node| node.set(0, unravelled_shape([node.shape(0), node.shape(1)])?), unravel_index),
];

fn nonzero(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        require!(inputs[0].rank() > 0, "the input must have rank 1 or more, but is a scalar")?;
        let flags = cast(&inputs[0], DType::BOOL)?;
        let count = vectorized!(_ => flags.bytes().iter().map(|&flag| usize::from(flag)).sum());
        Tensor::build(&[count, flags.rank()], |out| {
            if let Some((&width, outer)) = flags.shape().split_last().filter(|_| count > 0) {
                write_coordinates(flags.values(), outer, width, out);
            }
            Ok(())
        })
    })
}

/// `flags` has shape `[outer..., width]`, and `out` has room for the index of each that is set.
fn write_coordinates(flags: &[bool], outer: &[usize], width: usize, mut out: &mut [i64]) {
    const STRIP: usize = 256;
    let (mut index, mut columns) = (Dims::from_iter(repeat_n(0, outer.len())), [0; STRIP]);
    for row in flags.chunks_exact(width) {
        for (strip, first) in row.chunks(STRIP).zip((0..).step_by(STRIP)) {
            // Every column is written, and kept only if it is set, so that there is no branch to mispredict.
            let mut count = 0;
            for (&flag, column) in strip.iter().zip(first..) {
                columns[count % STRIP] = column;
                count += usize::from(flag);
            }
            let entries = out.split_off_mut(..count * (outer.len() + 1)).unwrap_or_default();
            for (entry, &column) in entries.chunks_exact_mut(outer.len() + 1).zip(&columns) {
                entry.iter_mut().zip(&index).for_each(|(out, &at)| *out = at as i64);
                entry[outer.len()] = column;
            }
        }
        for (at, &size) in index.iter_mut().zip(outer).rev() {
            *at = if *at + 1 == size { 0 } else { *at + 1 };
            if *at != 0 {
                break;
            }
        }
    }
}

fn searched_shape([sorted, values]: [&PartialShape; 2]) -> Result<PartialShape> {
    let ([rows, _], [value_rows, count]) = (sorted.with_rank("the sorted input")?, values.with_rank("the values")?);
    Ok([rows.merge(value_rows, "the numbers of sorted rows and of rows of values")?, count].into())
}

fn bound_shape(node: &mut Inference) -> Result<()> {
    node.set(0, searched_shape([node.shape(0), node.shape(1)])?)
}

fn bound(setup: &Setup) -> Result<Kernel> {
    fn search<T: Ordered>(sorted: &Tensor, values: &Tensor, is_upper: bool, out: &mut [i64]) {
        let (length, count) = (sorted.shape()[1], values.shape()[1]);
        pool::rows(out, 1, 32, |first, out| {
            let rows =
                (first / count..).flat_map(|row| repeat_n(&sorted.values::<T>()[row * length..][..length], count));
            for ((out, value), row) in out.iter_mut().zip(&values.values::<T>()[first..]).zip(rows.skip(first % count))
            {
                *out = if is_upper {
                    row.partition_point(|item| !value.lt(item))
                } else {
                    row.partition_point(|item| item < value)
                } as i64;
            }
        });
    }
    let (is_upper, dtype) = (setup.op == "UpperBound", setup.output_dtypes[0]);
    let search =
        with_dtype!(setup.dtype(0), T in [reals] => Ok(search::<T> as fn(&Tensor, &Tensor, bool, &mut [i64])))?;
    kernel(move |inputs| {
        let mut places = Tensor::blank(DType::I64, &concrete([&inputs[0], &inputs[1]], searched_shape)?)?;
        search(&inputs[0], &inputs[1], is_upper, places.values_mut());
        cast(&places, dtype)
    })
}

fn invert_permutation(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let [count] = inputs[0].dims("the permutation")?;
        let mut inverse = vec![-1; count];
        for (target, place) in positions(&inputs[0], count, "entry")?.into_iter().zip(0..) {
            require!(std::mem::replace(&mut inverse[target], place) < 0, "{target} appears twice in the permutation")?;
        }
        Tensor::from_integers(inputs[0].dtype(), &[count], inverse)
    })
}

fn unravelled_shape([offsets, shape]: [&PartialShape; 2]) -> Result<PartialShape> {
    Ok(rows_of(shape.with_rank::<1>("the shape")?[0], offsets.with_rank_at_most(1, "the indices")?))
}

fn unravel_index(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (shape, sizes) = (concrete([&inputs[0], &inputs[1]], unravelled_shape)?, inputs[1].to_dims("the shape")?);
        let (mut offsets, total) = (indices(&inputs[0])?.into_owned(), element_count(&sizes)?);
        require!(!offsets.is_empty() && total > 0, "neither the indices nor shape {sizes:?} may be empty")?;
        offsets.iter().try_for_each(|&offset| position(offset, total, "index").map(drop))?;
        let coordinates = Tensor::build::<i64>(&shape, |out| {
            for (line, &size) in out.chunks_exact_mut(offsets.len()).zip(&sizes).rev() {
                for (out, rest) in line.iter_mut().zip(&mut offsets) {
                    (*out, *rest) = (*rest % size as i64, *rest / size as i64);
                }
            }
            Ok(())
        })?;
        cast(&coordinates, inputs[0].dtype())
    })
}
