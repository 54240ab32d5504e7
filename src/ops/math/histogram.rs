//! Ops that sort values into bins.

use std::iter::once;

use num_traits::AsPrimitive;
use parking_lot::Mutex;

use super::cast::cast;
use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::number::{Number, Ordered, Truncates};
use crate::compute::reduce::accumulate;
use crate::compute::rows::{Fold, NOWHERE, Routes, indices, scratch};
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::scalar_size;
use crate::ops::sparse::{Sparse, static_dense_shape};
use crate::pool;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("Bincount", |node| node.set(0, [bins_in(node, 1)?]), bincount),
    Op::new("DenseBincount", dense_bincount_shape, bincount),
    Op::new("SparseBincount", sparse_bincount_shape, sparse_bincount),
    Op::new("RaggedBincount", |node| node.set(0, [Dim::UNKNOWN, bins_in(node, 2)?]), ragged_bincount),
    Op::elementwise("Bucketize", bucketize),
    Op::new("HistogramFixedWidth", histogram_shape, histogram),
]);

fn bins_in(node: &NodeView, input: usize) -> Result<Dim> {
    node.shape(input).with_rank::<0>("the number of bins")?;
    node.size_in(input, "the number of bins")
}

/// Counts values, or sums their weights, in each row of a batch.
struct Counter {
    is_binary: bool,
}

impl Counter {
    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { is_binary: setup.attr_or("binary_output", false)? })
    }

    /// `runs` gives the row and the length of each stretch of values. Without a `batch` size there is one row, and the
    /// result is a vector.
    fn count(
        &self,
        [values, bins, weights]: [&Tensor; 3],
        batch: Option<usize>,
        runs: &mut dyn Iterator<Item = (usize, usize)>,
    ) -> Result<Tensor> {
        let bins = scalar_size(bins, "the number of bins")?;
        let fits = weights.is_empty() || weights.shape() == values.shape();
        require!(fits, "the weights must be empty or have shape {:?}, not {:?}", values.shape(), weights.shape())?;
        let mut totals = Tensor::zeros(weights.dtype(), &batch.into_iter().chain([bins]).collect::<Dims>())?;
        let values = indices(values)?;
        require!(values.iter().fold(0, |bits, value| bits | value) >= 0, "the values to count must not be negative")?;
        let mut rest = &*values;
        let runs = runs.map(|(row, length)| (row * bins, rest.split_off(..length).unwrap_or_default()));
        if !weights.is_empty() && !self.is_binary {
            let mut targets = Vec::with_capacity(values.len());
            for (start, run) in runs {
                targets
                    .extend(run.iter().map(|&bin| if (bin as usize) < bins { start + bin as usize } else { NOWHERE }));
            }
            Fold::Sum.folder(weights.dtype())?(&mut totals, Routes::to(&targets, 1), weights);
            return Ok(totals);
        }
        with_dtype!(totals.dtype(), T in [floats, i32, i64] => {
            let (counts, one) = (totals.values_mut::<T>(), T::of(1.0));
            for (start, run) in runs {
                let counts = &mut counts[start..][..bins];
                for &bin in run {
                    if let Some(count) = counts.get_mut(bin as usize) {
                        *count = if self.is_binary { one } else { count.plus(one) };
                    }
                }
            }
            Ok(totals)
        })
    }
}

/// The shape of the counts of values that have shape `values`.
fn counts_shape(values: &PartialShape, bins: Dim) -> Result<PartialShape> {
    values
        .with_rank_at_most(2, "the values")?
        .map(|sizes| Ok(if let [rows, _] = *sizes { [rows, bins].into() } else { [bins].into() }))
}

fn dense_bincount_shape(node: &mut Inference) -> Result<()> {
    node.set(0, counts_shape(node.shape(0), bins_in(node, 1)?)?)
}

fn bincount(setup: &Setup) -> Result<Kernel> {
    let (counter, has_rows) = (Counter::new(setup)?, setup.op == "DenseBincount");
    kernel(move |inputs| {
        let operands = [&inputs[0], &inputs[1], &inputs[2]];
        match *inputs[0].shape() {
            [rows, width] if has_rows => {
                counter.count(operands, Some(rows), &mut (0..rows).map(|row| (row, width)).take(inputs[0].len()))
            }
            [_, _, _, ..] if has_rows => Err(invalid!("the values must have rank 2 or less, not {:?}", inputs[0])),
            _ => counter.count(operands, None, &mut once((0, inputs[0].len()))),
        }
    })
}

fn sparse_bincount_shape(node: &mut Inference) -> Result<()> {
    let (values, bins) = (static_dense_shape(node, 2)?, bins_in(node, 3)?);
    node.set(0, counts_shape(&values, bins)?)
}

fn sparse_bincount(setup: &Setup) -> Result<Kernel> {
    let counter = Counter::new(setup)?;
    kernel(move |inputs| {
        let sparse = Sparse::at(inputs, 0)?;
        sparse.check_bounds()?;
        let operands = [&inputs[1], &inputs[3], &inputs[4]];
        match *sparse.shape {
            [] => Err(invalid!("the values must have rank 1 or more")),
            [_] => counter.count(operands, None, &mut once((0, inputs[1].len()))),
            [rows, ..] => {
                counter.count(operands, Some(rows), &mut sparse.entries().map(|index| (index[0] as usize, 1)))
            }
        }
    })
}

fn ragged_bincount(setup: &Setup) -> Result<Kernel> {
    let counter = Counter::new(setup)?;
    kernel(move |inputs| {
        let (splits, count) = (inputs[0].values::<i64>(), inputs[1].len());
        let is_valid = splits.first() == Some(&0) && splits.last() == Some(&(count as i64)) && splits.is_sorted();
        require!(is_valid, "the splits must ascend from 0 to the number of values, {count}")?;
        let mut runs = splits.windows(2).enumerate().map(|(row, ends)| (row, (ends[1] - ends[0]) as usize));
        counter.count([&inputs[1], &inputs[2], &inputs[3]], Some(splits.len() - 1), &mut runs)
    })
}

fn bucketize(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let boundaries: Vec<f32> = node.attr("boundaries")?;
    require!(boundaries.windows(2).all(|pair| !pair[0].gt(&pair[1])), "the boundaries {boundaries:?} must ascend")?;
    let function = match inputs[0].dtype {
        DType::F64 => buckets::<f64, f64>(boundaries),
        dtype => with_dtype!(dtype, T in [f32, i32, i64] => Ok(buckets::<T, f32>(boundaries)))?,
    };
    Ok(formula.apply(function, inputs))
}

/// Counts the boundaries that each value is not below, comparing as `C`.
fn buckets<T: Number + AsPrimitive<C>, C: Ordered + From<f32>>(boundaries: Vec<f32>) -> Function {
    /// Up to here, comparing a vector of values with every boundary beats a search for each.
    const FEW: usize = 48;
    let boundaries: Vec<C> = boundaries.into_iter().map(C::from).collect();
    let count = move |values: &[T], out: &mut [i32]| {
        if boundaries.len() > FEW {
            let bucket = |value: C| boundaries.partition_point(|boundary| !value.lt(boundary)) as i32;
            return out.iter_mut().zip(values).for_each(|(out, value)| *out = bucket(value.as_()));
        }
        out.fill(boundaries.len() as i32);
        vectorized!(_ => for &boundary in &boundaries {
            for index in 0..out.len().min(values.len()) {
                out[index] -= i32::from(values[index].as_() < boundary);
            }
        });
    };
    Function::on_block(count).costing(16)
}

fn histogram_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).merge(&[2].into())?;
    let bins = bins_in(node, 2)?;
    require!(bins.get() != Some(0), "there must be at least one bin")?;
    node.set(0, [bins])
}

fn histogram(setup: &Setup) -> Result<Kernel> {
    const FEW_BINS: usize = 4096;
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        let (range, bins) = (cast(&inputs[1], DType::F64)?, scalar_size(&inputs[2], "the number of bins")?);
        require!(range.shape() == [2], "the range must have shape [2], not {:?}", range.shape())?;
        let (low, high) = (range.values::<f64>()[0], range.values::<f64>()[1]);
        require!(low < high && bins > 0, "[{low}, {high}] cannot be cut into {bins} bins")?;
        let (values, step) = (&inputs[0], (high - low) / bins as f64);
        let totals = Mutex::new(scratch(bins, 0)?);
        // Each task has counts of its own, which only few bins repay.
        pool::try_ranges(values.len(), if bins <= FEW_BINS { 2 } else { 0 }, |part| {
            let mut counts = scratch(bins, 0)?;
            with_dtype!(values.dtype(), T in [floats, i32, i64] => {
                count_evenly(&values.values::<T>()[part], low, step, &mut counts)
            })?;
            accumulate(&mut totals.lock(), &counts, i64::plus);
            Ok(())
        })?;
        Tensor::from_integers(dtype, &[bins], totals.into_inner())
    })
}

/// Counts values in bins of width `step` from `low` on. The bins at the ends take all that lies beyond them.
fn count_evenly<T: AsPrimitive<f64>>(values: &[T], low: f64, step: f64, counts: &mut [i64]) -> Result<()> {
    const BLOCK: usize = 256;
    let (last, mut bins) = ((counts.len() - 1) as f64, [0; BLOCK]);
    for values in values.chunks(BLOCK) {
        let bins = &mut bins[..values.len()];
        let has_nan = vectorized!(_ => find_bins(values, [low, step, last], bins));
        require!(!has_nan, "a histogram cannot count NaN")?;
        bins.iter().for_each(|&bin| counts[bin as usize] += 1);
    }
    Ok(())
}

/// Returns whether a value is NaN.
#[inline(always)]
fn find_bins<T: AsPrimitive<f64>>(values: &[T], [low, step, last]: [f64; 3], bins: &mut [i32]) -> bool {
    let mut has_nan = false;
    for index in 0..bins.len().min(values.len()) {
        let value = values[index].as_();
        bins[index] = ((value - low) / step).lesser(last).to_int32().max(0);
        has_nan |= value.is_nan();
    }
    has_nan
}
