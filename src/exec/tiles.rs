//! Runs a plan on each few rows of its inputs, and joins the results.

use smallvec::SmallVec;

use super::Workspace;
use crate::error::Result;
use crate::op::RunContext;
use crate::plan::{Cut, Plan, Tiling};
use crate::pool::{self, Shared};
use crate::tensor::Tensor;

/// Replaces `values`, the inputs, by the outputs.
pub fn run(plan: &Plan, tiling: &Tiling, values: &mut Vec<Tensor>, run: &RunContext) -> Result<()> {
    // These shapes are static ones, which a graph can state wrongly.
    let fits = values
        .iter()
        .zip(&tiling.inputs)
        .all(|(value, cut)| cut.as_ref().is_none_or(|cut| *value.shape() == *cut.shape));
    let misdeclared = || invalid!("a tensor's shape is not the one that the graph declares");
    fits.then_some(()).ok_or_else(misdeclared)?;
    let mut outputs =
        tiling.outputs.iter().map(|(dtype, cut)| Tensor::blank(*dtype, &cut.shape)).collect::<Result<Vec<_>>>()?;
    let targets =
        Vec::from_iter(outputs.iter_mut().map(|output| (output.byte_len(), Shared(output.bytes_mut().as_mut_ptr()))));
    let (inputs, tiles) = (values.as_slice(), tiling.rows.div_ceil(tiling.size));
    // Each task warms up a workspace of its own, so there are few.
    let tasks = tiles.min(4 * pool::threads());
    pool::try_for_each(tasks, |task| {
        // Counting each tile's shares in the inputs themselves would have the threads fight over the counts.
        let (mut workspace, inputs) =
            (Workspace::default(), &inputs.iter().map(Tensor::alias).collect::<Result<Vec<_>>>()?);
        for tile in pool::share_of(tiles, tasks, task) {
            let rows = tile * tiling.size..tiling.rows.min((tile + 1) * tiling.size);
            let part = |(value, cut): (&Tensor, &Option<Cut>)| {
                let Cut { shape, axis } = cut.as_ref()?;
                let mut shape = shape.clone();
                shape[*axis] = rows.len();
                Some(value.window(value.len() / tiling.rows * rows.start, &shape))
            };
            let parts = SmallVec::<[_; 8]>::from_iter(inputs.iter().zip(&tiling.inputs).map(part));
            let feeds = SmallVec::<[_; 8]>::from_iter(
                parts.iter().zip(inputs).map(|(part, whole)| part.as_ref().unwrap_or(whole)),
            );
            let (mut places, mut fits) = (targets.iter().zip(&tiling.outputs), true);
            workspace.run(plan, &feeds, run, None, |result| {
                let ((bytes, target), (_, Cut { shape, axis })) = places.next().expect("each result has an output");
                let (row, own) =
                    (bytes / shape[*axis], if shape[*axis] == tiling.rows { rows.clone() } else { tile..tile + 1 });
                fits &= result.byte_len() == own.len() * row;
                if fits {
                    // SAFETY: these rows lie in the output, and are this tile's alone.
                    unsafe {
                        result.as_ptr().copy_to_nonoverlapping(target.get().add(own.start * row), own.len() * row)
                    };
                }
            })?;
            fits.then_some(()).ok_or_else(misdeclared)?;
        }
        Ok(())
    })?;
    values.clear();
    values.append(&mut outputs);
    Ok(())
}
