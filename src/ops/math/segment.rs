//! Ops that combine the rows which have the same segment id.

use num_traits::{Bounded, One};

use super::cast::cast;
use crate::compute::number::Number;
use crate::compute::rows::{Fold, Folder, NOWHERE, Routes, filled, indices, position, positions, scratch, take};
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Kernel, Op, Part, Setup, kernel};
use crate::ops::shapes::{after_prefix, concrete, row_shape, rows_of, scalar_size, with_size};
use crate::pool;
use crate::tensor::{DType, Dim, Tensor};

pub const OPS: &[Op] = &[
    sorted("SegmentSum").gradient(|node| node.give(spread(node, node.grad()))),
    sorted("SegmentMean").gradient(mean_gradient),
    sorted("SegmentProd").gradient(product_gradient),
    sorted("SegmentMax").gradient(extreme_gradient),
    sorted("SegmentMin").gradient(extreme_gradient),
    unsorted("UnsortedSegmentSum").gradient(|node| node.give(spread(node, node.grad()))),
    unsorted("UnsortedSegmentProd").gradient(product_gradient),
    unsorted("UnsortedSegmentMax").gradient(extreme_gradient),
    unsorted("UnsortedSegmentMin").gradient(extreme_gradient),
    sparse("SparseSegmentSum"),
    sparse("SparseSegmentMean"),
    sparse("SparseSegmentSqrtN"),
    sparse("SparseSegmentSumWithNumSegments"),
    sparse("SparseSegmentMeanWithNumSegments"),
    sparse("SparseSegmentSqrtNWithNumSegments"),
    backward("SparseSegmentSumGrad"),
    backward("SparseSegmentMeanGrad"),
    backward("SparseSegmentSqrtNGrad"),
    backward("SparseSegmentSumGradV2"),
    backward("SparseSegmentMeanGradV2"),
    backward("SparseSegmentSqrtNGradV2"),
];

const fn sorted(name: &'static str) -> Op {
    Op::new(name, sorted_shape, sorted_kernel).widening_halves(true)
}

/// Halves are widened by the kernel, since an empty segment holds the extreme of the dtype itself.
const fn unsorted(name: &'static str) -> Op {
    Op::new(name, unsorted_shape, unsorted_kernel)
}

const fn sparse(name: &'static str) -> Op {
    Op::new(name, sparse_shape, sparse_kernel).widening_halves(true).gradient(sparse_gradient)
}

const fn backward(name: &'static str) -> Op {
    Op::new(name, backward_shape, backward_kernel).widening_halves(true).gradient(backward_gradient)
}

/// The arithmetic that an op's name asks for.
struct Reducer {
    fold: Fold,
    folder: Folder,
    /// What a segment's total is divided by, given its number of rows.
    divisor: Option<fn(f64) -> f64>,
}

impl Reducer {
    fn new(op: &str, dtype: DType) -> Result<Self> {
        let folds = [("Prod", Fold::Product), ("Max", Fold::Maximum), ("Min", Fold::Minimum)];
        let fold = folds.into_iter().find(|entry| op.ends_with(entry.0)).map_or(Fold::Sum, |entry| entry.1);
        let divisor: Option<fn(f64) -> f64> = match op {
            _ if op.contains("Mean") => Some(|count| count),
            _ if op.contains("SqrtN") => Some(f64::sqrt),
            _ => None,
        };
        Ok(Self { fold, folder: fold.folder(dtype)?, divisor })
    }

    /// Divides each row of `totals` according to how often `segments` names it.
    fn divided(&self, totals: Tensor, segments: &[usize]) -> Result<Tensor> {
        let Some(divisor) = self.divisor.filter(|_| !totals.is_empty()) else { return Ok(totals) };
        let (mut counts, mut totals) = (scratch(totals.shape()[0], 0usize)?, totals.into_unique()?);
        segments.iter().for_each(|&segment| counts[segment] += 1);
        let width = totals.len() / counts.len();
        with_dtype!(totals.dtype(), T in [numbers] => {
            pool::rows(totals.values_mut::<T>(), width, 2 * width, |first, rows| {
                for (row, &count) in rows.chunks_exact_mut(width).zip(&counts[first..]).filter(|row| *row.1 > 1) {
                    let divisor = T::of(divisor(count as f64));
                    row.iter_mut().for_each(|total| *total /= divisor);
                }
            });
            Ok(totals)
        })
    }

    /// Combines rows of `data` into `count` rows, by ascending `segments`.
    fn reduce(&self, data: &Tensor, sources: Option<&[usize]>, segments: &[usize], count: usize) -> Result<Tensor> {
        let shape = with_size(data.shape(), 0, count);
        let mut totals = match self.fold {
            Fold::Sum => Tensor::zeros(data.dtype(), &shape)?,
            Fold::Product => filled(&shape, &start(self.fold, data.dtype())?)?,
            // A segment starts as one of its rows, so that only the empty ones are zero.
            Fold::Maximum | Fold::Minimum => {
                let mut members = scratch(count, NOWHERE)?;
                segments.iter().enumerate().for_each(|(row, &segment)| members[segment] = row);
                take(data, &members, &shape)?
            }
        };
        (self.folder)(&mut totals, Routes { sources, targets: segments, width: shape[1..].iter().product() }, data);
        self.divided(totals, segments)
    }
}

/// The value of a segment without rows, where ids are not sorted.
fn start(fold: Fold, dtype: DType) -> Result<Tensor> {
    match fold {
        Fold::Sum => Tensor::zeros(dtype, &[]),
        Fold::Product => with_dtype!(dtype, T in [numbers, halves] => Tensor::scalar(T::one())),
        Fold::Maximum => with_dtype!(dtype, T in [reals, halves] => Tensor::scalar(<T as Bounded>::min_value())),
        Fold::Minimum => with_dtype!(dtype, T in [reals, halves] => Tensor::scalar(<T as Bounded>::max_value())),
    }
}

/// Ids that must ascend and number `len`, and the number of segments: `count`, or enough for the last id.
fn ascending(ids: &Tensor, len: usize, count: Option<usize>) -> Result<(Vec<usize>, usize)> {
    require!(ids.shape() == [len], "the segment ids must have shape [{len}], not {:?}", ids.shape())?;
    let segments = positions(ids, count.unwrap_or(isize::MAX as usize), "segment id")?;
    require!(segments.is_sorted(), "the segment ids must not decrease")?;
    let count = count.unwrap_or(segments.last().map_or(0, |last| last + 1));
    Ok((segments, count))
}

fn row_count(data: &Tensor) -> Result<usize> {
    data.shape().first().copied().ok_or_else(|| invalid!("the data must have rank 1 or more, but is a scalar"))
}

fn sorted_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<1>("the segment ids")?;
    node.set(0, rows_of(Dim::UNKNOWN, &row_shape(node.shape(0), "the data")?))
}

fn sorted_kernel(setup: &Setup) -> Result<Kernel> {
    let reducer = Reducer::new(setup.op, setup.dtype(0))?;
    kernel(move |inputs| {
        let (segments, count) = ascending(&inputs[1], row_count(&inputs[0])?, None)?;
        reducer.reduce(&inputs[0], None, &segments, count)
    })
}

fn unsorted_shape(node: &mut Inference) -> Result<()> {
    node.shape(2).with_rank::<0>("the number of segments")?;
    node.set(0, rows_of(node.size_in(2, "the number of segments")?, &after_prefix(node.shape(0), node.shape(1))?))
}

fn unsorted_kernel(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.dtype(0);
    let working = if dtype.is_half() { DType::F32 } else { dtype };
    let Reducer { fold, folder, .. } = Reducer::new(setup.op, working)?;
    let start = cast(&start(fold, dtype)?, working)?;
    kernel(move |inputs| {
        let (data, ids, count) = (&inputs[0], &inputs[1], scalar_size(&inputs[2], "the number of segments")?);
        let shape = concrete([data, ids], |[data, ids]| Ok(rows_of(count, &after_prefix(data, ids)?)))?;
        let mut totals = filled(&shape, &start)?;
        if !data.is_empty() {
            let target = |&id: &i64| if id < 0 { Ok(NOWHERE) } else { position(id, count, "segment id") };
            let targets = indices(ids)?.iter().map(target).collect::<Result<Vec<_>>>()?;
            folder(&mut totals, Routes::to(&targets, data.len() / ids.len()), &cast(data, working)?);
        }
        cast(&totals, dtype)
    })
}

/// Checks the indices and the segment ids, and gives the number of rows that a fourth input asks for.
fn declared_rows(node: &Inference) -> Result<Dim> {
    let ([picks], [ids]) = (node.shape(1).with_rank("the indices")?, node.shape(2).with_rank("the segment ids")?);
    picks.merge(ids, "the numbers of indices and of segment ids")?;
    let Some(count) = node.inputs.get(3) else { return Ok(Dim::UNKNOWN) };
    count.shape.with_rank::<0>("the number of rows")?;
    node.size_in(3, "the number of rows")
}

fn sparse_shape(node: &mut Inference) -> Result<()> {
    node.set(0, rows_of(declared_rows(node)?, &row_shape(node.shape(0), "the data")?))
}

fn sparse_kernel(setup: &Setup) -> Result<Kernel> {
    let reducer = Reducer::new(setup.op, setup.dtype(0))?;
    kernel(move |inputs| {
        let count = inputs.get(3).map(|count| scalar_size(count, "the number of segments")).transpose()?;
        let (segments, count) = ascending(&inputs[2], inputs[1].dims::<1>("the indices")?[0], count)?;
        reducer.reduce(&inputs[0], Some(&positions(&inputs[1], row_count(&inputs[0])?, "index")?), &segments, count)
    })
}

fn backward_shape(node: &mut Inference) -> Result<()> {
    let (rows, row) = (declared_rows(node)?, row_shape(node.shape(0), "the gradient")?);
    if node.outputs.len() == 1 {
        return node.set(0, rows_of(rows, &row));
    }
    node.set(0, rows_of(Dim::UNKNOWN, &row))?;
    node.set(1, [Dim::UNKNOWN])
}

/// The second version gives only the rows that the indices name, and their numbers.
fn backward_kernel(setup: &Setup) -> Result<Kernel> {
    let (reducer, is_compact) = (Reducer::new(setup.op, setup.dtype(0))?, setup.output_dtypes.len() == 2);
    kernel(move |inputs| {
        let (gradient, picks, ids) = (&inputs[0], &inputs[1], &inputs[2]);
        require!(
            picks.rank() == 1 && picks.shape() == ids.shape(),
            "{picks:?} and {ids:?} must be vectors of one length"
        )?;
        let mut count = scalar_size(&inputs[3], "the number of rows")?;
        let (segments, mut targets) =
            (positions(ids, row_count(gradient)?, "segment id")?, positions(picks, count, "index")?);
        let mut named = None;
        if is_compact {
            let mut rows = targets.clone();
            rows.sort_unstable();
            rows.dedup();
            targets.iter_mut().for_each(|target| *target = rows.partition_point(|row| row < target));
            count = rows.len();
            named = Some(Tensor::from_integers(picks.dtype(), &[count], rows.into_iter().map(|row| row as i64))?);
        }
        let mut totals = Tensor::zeros(gradient.dtype(), &with_size(gradient.shape(), 0, count))?;
        let routes =
            Routes { sources: Some(&segments), targets: &targets, width: gradient.shape()[1..].iter().product() };
        (reducer.folder)(&mut totals, routes, &reducer.divided(gradient.clone(), &segments)?);
        Ok([totals].into_iter().chain(named).collect::<Vec<_>>())
    })
}

fn is_unsorted(node: &Backward) -> bool {
    node.forward.op.starts_with("Unsorted")
}

/// Gives each row of the data its segment's row of `totals`, or zeros if its id is negative.
fn spread<'a>(node: &Backward<'a>, totals: Expr<'a>) -> Expr<'a> {
    let [data, ids] = node.inputs();
    if !is_unsorted(node) {
        return totals.gather(ids);
    }
    ids.extended_to(data.rank()).op("Less", 0).select(0, totals.gather(ids.op("Maximum", 0)))
}

/// Combines `rows` by the node's segments, with the sorted or the unsorted one of `ops`.
fn regroup<'a>(node: &Backward<'a>, ops: [&'static str; 2], rows: Expr<'a>) -> Expr<'a> {
    rows.op(ops[usize::from(is_unsorted(node))], node.all_inputs().split_off(1))
}

const SUMS: [&str; 2] = ["SegmentSum", "UnsortedSegmentSum"];

fn mean_gradient(node: &Backward) -> Result<()> {
    let [data, ids] = node.inputs();
    let counts = regroup(node, SUMS, node.ones(ids.shape(), DType::I32)).op("Maximum", 1);
    node.give(spread(node, node.grad().op("Div", counts.extended_to(data.rank()).cast(data.dtype()))))
}

/// Equal extremes share the gradient.
fn extreme_gradient(node: &Backward) -> Result<()> {
    let data = node.input(0);
    let is_extreme = data.equal(spread(node, node.output(0)));
    let counts = regroup(node, SUMS, is_extreme.cast(data.dtype())).op("Maximum", 1);
    node.give(is_extreme.select(spread(node, node.grad().op("Div", counts)), 0))
}

/// A factor is divided out of its product. A zero gets the product of the others, unless there is a second zero.
/// As in Python, nothing is conjugated.
fn product_gradient(node: &Backward) -> Result<()> {
    let data = node.input(0);
    let is_zero = data.equal(0);
    let nonzero = is_zero.select(1, data);
    let others = regroup(node, ["SegmentProd", "UnsortedSegmentProd"], nonzero);
    let slopes = is_zero.select(spread(node, others), spread(node, node.output(0)).op("Div", nonzero));
    let grad = regroup(node, SUMS, is_zero.cast(DType::I32)).op("Greater", 1).select(0, node.grad());
    node.give(spread(node, grad) * slopes)
}

/// Of the sparse op's kind: the op with a number of segments, its gradient, and the compact form of that.
fn sparse_relatives(op: &str) -> [&'static str; 3] {
    match op {
        _ if op.contains("Mean") => {
            ["SparseSegmentMeanWithNumSegments", "SparseSegmentMeanGrad", "SparseSegmentMeanGradV2"]
        }
        _ if op.contains("SqrtN") => {
            ["SparseSegmentSqrtNWithNumSegments", "SparseSegmentSqrtNGrad", "SparseSegmentSqrtNGradV2"]
        }
        _ => ["SparseSegmentSumWithNumSegments", "SparseSegmentSumGrad", "SparseSegmentSumGradV2"],
    }
}

fn sparse_gradient(node: &Backward) -> Result<()> {
    let ([_, dense, compact], [data, picks, ids]) = (sparse_relatives(node.forward.op), node.inputs());
    let inputs = [node.grad(), picks, ids, data.dim(0)];
    if !node.attr("sparse_gradient")? {
        return node.give(node.op(dense, inputs));
    }
    let [values, indices] = node.op(compact, inputs).outputs();
    node.give_part(0, Part::Rows { indices, values })
}

fn backward_gradient(node: &Backward) -> Result<()> {
    let ([forward, ..], [totals, mut picks, ids]) = (sparse_relatives(node.forward.op), node.inputs());
    if node.forward.outputs.len() == 2 {
        let [named, sought] = [node.output(1), picks].map(|rows| rows.expand_dims(0));
        picks = named.op("LowerBound", sought).flatten();
    }
    node.give(node.grad().op(forward, [picks, ids, totals.dim(0)]))
}
