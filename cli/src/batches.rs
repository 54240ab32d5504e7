//! Runs many rows a batch at a time, which bounds the memory that the model needs.

use std::num::NonZeroUsize;
use std::ops::Range;

use indicatif::{ProgressBar, ProgressStyle};
use tenrill::error::Result;
use tenrill::session::RunOptions;
use tenrill::tensor::{DType, Tensor};

use crate::compute::{cast, compute};
use crate::job::Job;

const DEFAULT_ROWS: usize = 256;

/// The job's outputs. With no `size`, a model whose rows depend on each other, or on its state, is given all of them at
/// once; finding that out may change its state, and then `restart` loads it afresh.
pub fn run(job: Job, size: Option<NonZeroUsize>, restart: impl FnOnce() -> Result<Job>) -> Result<Vec<Tensor>> {
    let whole = |job: Job| job.run(&job.values, &RunOptions::recorded());
    let counts = Vec::from_iter(job.values.iter().filter_map(|value| value.shape().first().copied()));
    let rows = counts.first().copied().filter(|&rows| counts.iter().all(|&count| count == rows));
    let fixed = job.with_several_batches().and_then(|(end, _)| end.fact.shape.dim(0).get());
    match (rows, fixed.or(size.map(NonZeroUsize::get))) {
        (None, Some(_)) => Err(invalid!("the inputs cannot be cut into batches, as they have {counts:?} rows")),
        (Some(rows), Some(size)) if rows > size => in_batches(&job, rows, size),
        (Some(rows), None) if rows > DEFAULT_ROWS && may_have_rows(&job) => {
            match in_batches(&job, rows, DEFAULT_ROWS) {
                Ok(outputs) if agrees_with_sample(&job, rows, &outputs).unwrap_or(false) => Ok(outputs),
                _ => whole(restart()?),
            }
        }
        _ => whole(job),
    }
}

/// Whether the static shapes allow each input row to have a row in each output, and nothing else to change.
fn may_have_rows(job: &Job) -> bool {
    let is_open = |end: &crate::job::End| end.fact.shape.rank() != Some(0) && !end.fact.shape.dim(0).is_known();
    let mut inputs = job.inputs.iter().zip(&job.values).filter(|(_, value)| value.rank() > 0);
    job.targets.is_empty() && inputs.all(|(end, _)| is_open(end)) && job.outputs.iter().all(is_open)
}

/// Whether rows from all over the inputs, run together and in reverse, give the outputs that they did in their batches.
fn agrees_with_sample(job: &Job, rows: usize, outputs: &[Tensor]) -> Result<bool> {
    const SAMPLE: usize = 64;
    let chosen = Tensor::collect(&[SAMPLE], (0..SAMPLE).rev().map(|place| (place * (rows - 1) / (SAMPLE - 1)) as i64))?;
    let sample = |values: &[Tensor]| {
        let pick = |value: &Tensor| {
            if value.rank() == 0 { Ok(value.clone()) } else { compute("Gather", &[value, &chosen], &[]) }
        };
        values.iter().map(pick).collect::<Result<Vec<_>>>()
    };
    let (again, before) = (job.run(&sample(&job.values)?, &RunOptions::default())?, sample(outputs)?);
    Ok(outputs.iter().all(|output| output.shape().starts_with(&[rows]))
        && again.iter().zip(&before).all(|(a, b)| are_close(a, b)))
}

/// Plans for two sizes of batch may round differently.
fn are_close(a: &Tensor, b: &Tensor) -> bool {
    let (Ok(x), Ok(y), true) = (cast(a, DType::F64), cast(b, DType::F64), a.dtype().is_float()) else { return a == b };
    let (x, y) = (x.values::<f64>(), y.values::<f64>());
    let largest = x.iter().filter(|x| x.is_finite()).fold(0.0, |largest, x| x.abs().max(largest));
    a.shape() == b.shape()
        && x.iter().zip(y).all(|(x, y)| x.to_bits() == y.to_bits() || (x - y).abs() <= 1e-5 * largest)
}

fn run_rows(job: &Job, rows: Range<usize>) -> Result<Vec<Tensor>> {
    let part = |value: &Tensor| match value.shape() {
        [] => value.clone(),
        [_, inner @ ..] => value.window(rows.start * inner.iter().product::<usize>(), &[&[rows.len()], inner].concat()),
    };
    let outputs = job.run(&Vec::from_iter(job.values.iter().map(part)), &RunOptions::recorded());
    outputs.map_err(|error| error.within(format_args!("rows {} to {}", rows.start + 1, rows.end)))
}

fn in_batches(job: &Job, rows: usize, size: usize) -> Result<Vec<Tensor>> {
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} rows, {eta} left").expect("it is valid");
    // It is drawn only on a terminal, and cleared when dropped.
    let progress = ProgressBar::new(rows as u64).with_style(style);
    let mut done = Vec::new();
    for start in (0..rows).step_by(size) {
        progress.set_position(start as u64);
        done.push(run_rows(job, start..rows.min(start + size))?);
    }
    join(&done)
}

/// Joins each output along its first axis. Scalars are stacked.
fn join(batches: &[Vec<Tensor>]) -> Result<Vec<Tensor>> {
    let axis = Tensor::scalar(0)?;
    let output = |index: usize| {
        let parts = batches.iter().map(|batch| &batch[index]);
        match batches[0][index].rank() {
            0 => compute("Pack", &Vec::from_iter(parts), &[]),
            _ => compute("ConcatV2", &Vec::from_iter(parts.chain([&axis])), &[]),
        }
    };
    (0..batches[0].len())
        .map(output)
        .collect::<Result<_>>()
        .map_err(|error| error.within("joining the batches' outputs"))
}
