//! The largest values of each row. Of equal values the first ranks higher, and NaN ranks above all.

use std::cmp::Ordering;

use crate::compute::number::Ordered;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, Op, Setup, kernel};
use crate::ops::array::gather::ungathered;
use crate::ops::math::shared_among_equals;
use crate::pool;
use crate::tensor::{DType, Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("TopK", top_k_shape, top_k).widening_halves(true).gradient(top_k_gradient),
    Op::new("TopKV2", top_k_shape, top_k).widening_halves(true).gradient(top_k_gradient),
    Op::new("InTopK", in_top_k_shape, in_top_k),
    Op::new("InTopKV2", in_top_k_shape, in_top_k),
    Op::new("NthElement", nth_shape, nth).widening_halves(true).gradient(nth_gradient),
]);

/// An entry of a row: its value and its place.
type Entry<T> = (T, usize);

#[inline(always)]
fn descending<T: Ordered>(a: &Entry<T>, b: &Entry<T>) -> Ordering {
    b.0.partial_cmp(&a.0).unwrap_or_else(|| b.0.is_unordered().cmp(&a.0.is_unordered())).then(a.1.cmp(&b.1))
}

/// Leaves the `k` best entries of `row` in `best`, the worst of them last. `k` is from one to the row's length.
fn select<T: Ordered>(row: &[T], k: usize, best: &mut Vec<Entry<T>>) {
    const BLOCK: usize = 32;
    let prune = |best: &mut Vec<Entry<T>>| {
        let worst = best.select_nth_unstable_by(k - 1, descending).1.0;
        best.truncate(k);
        worst
    };
    let (head, rest) = row.split_at(row.len().min(2 * k));
    best.clear();
    best.extend(head.iter().copied().zip(0..));
    // Most blocks hold nothing above the worst entry kept so far, which one vector comparison shows.
    let mut worst = prune(best);
    for (block, start) in rest.chunks(BLOCK).zip((head.len()..).step_by(BLOCK)) {
        let beats = move |value: T| (value > worst) | value.is_unordered();
        if block.iter().fold(false, |any, &value| any | beats(value)) {
            best.extend(block.iter().copied().zip(start..).filter(|entry| beats(entry.0)));
            if best.len() >= 2 * k {
                worst = prune(best);
            }
        }
    }
    prune(best);
}

/// The shape without its last axis, which must have at least `least` entries.
fn rows_of(shape: &PartialShape, least: Dim) -> Result<PartialShape> {
    let fits = shape.dim(-1).get().zip(least.get()).is_none_or(|(width, least)| width >= least);
    require!(fits, "the rows of shape {shape} must have at least {least} values")?;
    shape.with_rank_at_least(1, "the input")?.map(|sizes| Ok(sizes[..sizes.len() - 1].into()))
}

/// As [`rows_of`], with the length of a row.
fn split_rows(input: &Tensor, least: usize) -> Result<(&[usize], usize)> {
    let (&width, rows) = input.shape().split_last().ok_or_else(|| invalid!("the input must not be a scalar"))?;
    require!(width >= least, "the rows of {input:?} must have at least {least} values").map(|()| (rows, width))
}

fn count_in(tensor: &Tensor, what: &str) -> Result<usize> {
    let count = tensor.dims::<0>(what).and(tensor.to_integer(what))?;
    usize::try_from(count).map_err(|_| invalid!("{what} must not be negative, but is {count}"))
}

fn top_k_shape(node: &mut Inference) -> Result<()> {
    let k = if node.inputs.len() == 1 { node.attr::<usize>("k")?.into() } else { node.size_in(1, "k")? };
    node.set_all(rows_of(node.shape(0), k)?.concat(&[k].into()))
}

fn top_k(setup: &Setup) -> Result<Kernel> {
    fn run<T: Ordered>(input: &Tensor, k: usize, index_dtype: DType) -> Result<[Tensor; 2]> {
        let (rows, width) = split_rows(input, k)?;
        let (shape, values) = ([rows, &[k]].concat(), input.values::<T>());
        let mut places = Tensor::blank(DType::I64, &shape)?;
        pool::rows(places.values_mut::<i64>(), k, width + 32 * k, |first, places| {
            let mut best = Vec::new();
            for (places, row) in places.chunks_exact_mut(k).zip(values[first * width..].chunks_exact(width)) {
                select(row, k, &mut best);
                best.sort_unstable_by(descending);
                places.iter_mut().zip(&best).for_each(|(place, entry)| *place = entry.1 as i64);
            }
        });
        let rows = places.values::<i64>().chunks_exact(k.max(1)).zip(values.chunks_exact(width.max(1)));
        let largest = rows.flat_map(|(places, row)| places.iter().map(|&place| row[place as usize]));
        let indices = Tensor::from_integers(index_dtype, &shape, places.values().iter().copied())?;
        Ok([Tensor::collect(&shape, largest)?, indices])
    }
    let (k, index_dtype) = (setup.attr_or("k", 0)?, setup.output_dtypes[1]);
    with_dtype!(setup.dtype(0), T in [reals] => kernel(move |inputs| {
        run::<T>(&inputs[0], inputs.get(1).map_or(Ok(k), |k| count_in(k, "k"))?, index_dtype)
    }))
}

fn nth_shape(node: &mut Inference) -> Result<()> {
    node.set(0, rows_of(node.shape(0), node.size_in(1, "n")? + 1usize)?)
}

fn nth(setup: &Setup) -> Result<Kernel> {
    fn run<T: Ordered>(input: &Tensor, n: usize, from_largest: bool) -> Result<Tensor> {
        let (rows, width) = split_rows(input, n + 1)?;
        let k = if from_largest { n + 1 } else { width - n };
        Tensor::build::<T>(rows, |output| {
            pool::rows(output, 1, width * 8, |first, output| {
                let mut best = Vec::new();
                for (out, row) in output.iter_mut().zip(input.values()[first * width..].chunks_exact(width)) {
                    select(row, k, &mut best);
                    *out = best[k - 1].0;
                }
            });
            Ok(())
        })
    }
    let from_largest = setup.attr("reverse")?;
    with_dtype!(setup.dtype(0), T in [reals] => {
        kernel(move |inputs| run::<T>(&inputs[0], count_in(&inputs[1], "n")?, from_largest))
    })
}

fn in_top_k_shape(node: &mut Inference) -> Result<()> {
    let ([batch, _], [targets]) =
        (node.shape(0).with_rank("the predictions")?, node.shape(1).with_rank("the targets")?);
    node.set(0, [batch.merge(targets, "the numbers of rows of predictions and of targets")?])
}

/// Whether all scores are finite, and fewer than `k` are above `own`.
#[inline(always)]
fn is_among_best(scores: &[f32], own: f32, k: i64) -> bool {
    /// Long enough to vectorise, and short enough that a poor score is found out early.
    const BLOCK: usize = 256;
    let mut total = 0;
    for scores in scores.chunks(BLOCK) {
        let (mut above, mut finite) = (0u32, 0u32);
        for &score in scores {
            above += u32::from(score > own);
            finite += u32::from(score.is_finite());
        }
        total += i64::from(above);
        if total >= k || finite as usize != scores.len() {
            return false;
        }
    }
    true
}

fn in_top_k(setup: &Setup) -> Result<Kernel> {
    let k: i64 = setup.attr_or("k", 0)?;
    kernel(move |inputs| {
        let k = inputs.get(2).map_or(Ok(k), |k| k.dims::<0>("k").and(k.to_integer("k")))?;
        let ([batch, classes], targets) = (inputs[0].dims("the predictions")?, inputs[1].to_integers()?);
        require!(inputs[1].shape() == [batch], "{:?} is not one target for each row of {:?}", inputs[1], inputs[0])?;
        let predictions = inputs[0].values::<f32>();
        Tensor::build(&[batch], |answers| {
            pool::rows(answers, 1, classes, |first, answers| {
                vectorized!(_ => for (row, answer) in (first..).zip(answers) {
                    let (scores, target) = (&predictions[row * classes..][..classes], targets[row] as usize);
                    *answer = target < classes && is_among_best(scores, scores[target], k);
                });
            });
            Ok(())
        })
    })
}

fn top_k_gradient(node: &Backward) -> Result<()> {
    let last_axis = node.input(0).rank() - 1;
    node.give(ungathered(node.grad(), [node.input(0), node.output(1)], last_axis, last_axis))
}

fn nth_gradient(node: &Backward) -> Result<()> {
    let [chosen, grad] = [node.output(0), node.grad()].map(|values| values.expand_dims(-1));
    node.give(shared_among_equals(grad, node.input(0), chosen, node.literal(-1)))
}
