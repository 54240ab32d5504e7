//! Runs a plan on each few rows of its inputs, and joins the results.

use smallvec::SmallVec;

use super::{Executor, Trace, Workspace};
use crate::error::{Error, Result};
use crate::op::RunContext;
use crate::plan::{Cut, Plan, Tiling};
use crate::pool::{self, Shared};
use crate::tensor::Tensor;

/// Tiles count on static shapes, which a graph can state wrongly.
fn misdeclared() -> Error {
    invalid!("a tensor's shape is not the one that the graph declares")
}

impl Executor<'_> {
    /// Replaces the staged inputs by the outputs. Traced tiles run one after another, each on all threads.
    pub(super) fn run_tiles(&mut self, plan: &Plan, tiling: &Tiling) -> Result<()> {
        let fits = |(value, cut): (&Tensor, &Option<Cut>)| cut.as_ref().is_none_or(|cut| *value.shape() == *cut.shape);
        self.staged.iter().zip(&tiling.inputs).all(fits).then_some(()).ok_or_else(misdeclared)?;
        let blank = |(dtype, cut): &(_, Cut)| Tensor::blank(*dtype, &cut.shape);
        let mut outputs = tiling.outputs.iter().map(blank).collect::<Result<Vec<_>>>()?;
        let targets = outputs.iter_mut().map(|output| (output.byte_len(), Shared(output.bytes_mut().as_mut_ptr())));
        let trace = self.trace.filter(|_| tiling.has_layers);
        let job = Job { plan, tiling, targets: targets.collect(), run: self.run, trace };

        let (tiles, threads) = (tiling.rows.div_ceil(tiling.size), pool::threads());
        let tasks = match (trace, tiling.has_layers) {
            (Some(_), _) => 1,
            (None, true) => tiles,
            (None, false) => tiles.min(4 * threads),
        };
        self.helpers.resize_with(threads.max(self.helpers.len()), Default::default);
        let (inputs, helpers) = (&self.staged, &self.helpers[..threads]);
        pool::try_for_each(tasks, |task| {
            // A thread mostly gets the workspace that it had before, which is in its cache.
            let mut free = helpers.iter().cycle().skip(task * threads / tasks).filter_map(|helper| helper.try_lock());
            let mut workspace = free.next().expect("there is a workspace for each thread");
            // Counting each tile's shares in the inputs themselves would have the threads fight over the counts.
            let inputs = inputs.iter().map(Tensor::alias).collect::<Result<Vec<_>>>()?;
            let mut run_all =
                || pool::share_of(tiles, tasks, task).try_for_each(|at| job.tile(at, &inputs, &mut workspace));
            if tasks > 1 { pool::scope(1, run_all) } else { run_all() }
        })?;
        self.staged.clear();
        self.staged.append(&mut outputs);
        Ok(())
    }
}

struct Job<'a> {
    plan: &'a Plan,
    tiling: &'a Tiling,
    /// The size and the address of each output.
    targets: Vec<(usize, Shared<u8>)>,
    run: &'a RunContext<'a>,
    trace: Option<&'a Trace>,
}

impl Job<'_> {
    fn tile(&self, index: usize, inputs: &[Tensor], workspace: &mut Workspace) -> Result<()> {
        let tiling = self.tiling;
        let rows = index * tiling.size..tiling.rows.min((index + 1) * tiling.size);
        let part = |(value, cut): (&Tensor, &Option<Cut>)| {
            let Cut { shape, axis } = cut.as_ref()?;
            let mut shape = shape.clone();
            shape[*axis] = rows.len();
            Some(value.window(value.len() / tiling.rows * rows.start, &shape))
        };
        let parts = SmallVec::<_, 8>::from_iter(inputs.iter().zip(&tiling.inputs).map(part));
        let feeds =
            SmallVec::<_, 8>::from_iter(parts.iter().zip(inputs).map(|(part, whole)| part.as_ref().unwrap_or(whole)));
        let (mut places, mut fits) = (self.targets.iter().zip(&tiling.outputs), true);
        workspace.execute(self.plan, &feeds, self.run, self.trace, |result| {
            let ((bytes, target), (_, Cut { shape, axis })) = places.next().expect("each result has an output");
            let (row, own) =
                (bytes / shape[*axis], if shape[*axis] == tiling.rows { rows.clone() } else { index..index + 1 });
            fits &= result.byte_len() == own.len() * row;
            if fits {
                // SAFETY: these rows lie in the output, and are this tile's alone.
                unsafe { result.as_ptr().copy_to_nonoverlapping(target.get().add(own.start * row), own.len() * row) };
            }
        })?;
        fits.then_some(()).ok_or_else(misdeclared)
    }
}
