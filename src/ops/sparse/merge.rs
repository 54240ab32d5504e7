//! Element-wise ops between two sparse tensors, whose indices must be in order.

use std::hint::select_unpredictable;

use super::coordinates::{Indices, Sparse, set_sparse, static_sizes};
use super::dense::pairwise;
use super::gradients;
use crate::compute::rows::{NOWHERE, copy_row, scratch, take};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::math::cast;
use crate::tensor::{Complex64, DType, Dim, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SparseAdd", merged_shape, add).gradient(gradients::add),
    Op::new("SparseAddGrad", add_grad_shape, add_grad).gradient(gradients::add_gradient),
    Op::new("SparseSparseMaximum", merged_shape, |setup| extreme(setup, "Maximum")).gradient(gradients::extreme),
    Op::new("SparseSparseMinimum", merged_shape, |setup| extreme(setup, "Minimum")).gradient(gradients::extreme),
]);

/// The indices that either of two lists has, in order: for each, its entry in the one and in the other, or `NOWHERE`.
#[inline(always)]
pub fn union<'a>(a: Indices<'a>, b: Indices<'a>) -> impl Iterator<Item = (&'a [i64], [usize; 2])> {
    let mut next = [0, 0];
    std::iter::from_fn(
        #[inline(always)]
        move || {
            // Which list comes next is anyone's guess, so that is found without a branch.
            let (index, has) = match (next[0] < a.count, next[1] < b.count) {
                (true, true) => {
                    let (own, other, mut has) = (a.get(next[0]), b.get(next[1]), [true; 2]);
                    for (own, other) in own.iter().zip(other).rev() {
                        has = [(own < other) | (own == other) & has[0], (own > other) | (own == other) & has[1]];
                    }
                    (select_unpredictable(has[0], own, other), has)
                }
                (true, false) => (a.get(next[0]), [true, false]),
                (false, true) => (b.get(next[1]), [false, true]),
                (false, false) => return None,
            };
            let entries =
                [select_unpredictable(has[0], next[0], NOWHERE), select_unpredictable(has[1], next[1], NOWHERE)];
            next = [next[0] + usize::from(has[0]), next[1] + usize::from(has[1])];
            Some((index, entries))
        },
    )
}

/// Two sparse tensors over the union of their indices.
struct Aligned {
    indices: Tensor,
    /// Zero where a tensor has no entry.
    values: [Tensor; 2],
    entries: [Vec<usize>; 2],
}

impl Aligned {
    fn new(inputs: &Inputs) -> Result<Self> {
        let (a, b) = (Sparse::at(inputs, 0)?, Sparse::at(inputs, 3)?);
        require!(
            a.shape == b.shape && !a.shape.is_empty(),
            "shapes {:?} and {:?} must be equal, and have axes",
            a.shape,
            b.shape
        )?;
        let (most, rank, mut count) = (a.indices.count + b.indices.count, a.shape.len(), 0);
        let (mut indices, mut entries) =
            (Tensor::blank(DType::I64, &[most, rank])?, [scratch(most, 0)?, scratch(most, 0)?]);
        let (flat, [own, others]) = (indices.values_mut::<i64>(), entries.each_mut().map(Vec::as_mut_slice));
        for (index, pair) in union(a.indices, b.indices) {
            copy_row(&mut flat[count * rank..][..rank], index);
            [own[count], others[count]] = pair;
            count += 1;
        }
        entries.iter_mut().for_each(|entries| entries.truncate(count));
        let values = [take(a.values, &entries[0], &[count])?, take(b.values, &entries[1], &[count])?];
        Ok(Self { indices: indices.window(0, &[count, rank]), values, entries })
    }
}

fn merged_shape(node: &mut Inference) -> Result<()> {
    let ([_, a], [_, b]) = (static_sizes(node, [0, 1, 2])?, static_sizes(node, [3, 4, 5])?);
    set_sparse(node, [Dim::UNKNOWN, a.merge(b, "the operands' ranks")?])
}

fn extreme(setup: &Setup, op: &str) -> Result<Kernel> {
    let program = pairwise(setup, op)?;
    kernel(move |inputs| {
        (0..2).try_for_each(|operand| Sparse::at(inputs, 3 * operand)?.check_bounds())?;
        let aligned = Aligned::new(inputs)?;
        Ok([aligned.indices, program.run(aligned.values.iter())?])
    })
}

/// A sum of two entries is dropped if it is smaller than the threshold.
fn add(setup: &Setup) -> Result<Kernel> {
    let program = pairwise(setup, "AddV2")?;
    kernel(move |inputs| {
        let threshold: f64 = *cast(&inputs[6], DType::F64)?.to_scalar("the threshold")?;

        let Aligned { indices, values, entries } = Aligned::new(inputs)?;
        let sums = program.run(values.iter())?;
        if threshold <= 0.0 {
            return Ok([indices, sums, inputs[2].clone()]);
        }
        let wide = cast(&sums, DType::COMPLEX128)?;
        let is_kept = |&at: &usize| {
            entries[0][at] == NOWHERE || entries[1][at] == NOWHERE || wide.values::<Complex64>()[at].norm() >= threshold
        };
        let kept: Vec<_> = (0..sums.len()).filter(is_kept).collect();
        Ok([
            take(&indices, &kept, &[kept.len(), indices.shape()[1]])?,
            take(&sums, &kept, &[kept.len()])?,
            inputs[2].clone(),
        ])
    })
}

fn add_grad_shape(node: &mut Inference) -> Result<()> {
    (0..2).try_for_each(|operand| node.set(operand, [node.shape(operand + 1).with_rank::<2>("the indices")?[0]]))
}

fn add_grad(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (gradient, sum) = (&inputs[0], Indices::new(&inputs[3])?);
        require!(gradient.shape() == [sum.count], "a sum of {} entries cannot have gradient {gradient:?}", sum.count)?;
        let share = |operand: &Tensor| {
            let own = Indices::new(operand)?;
            require!(own.rank == sum.rank, "indices {operand:?} cannot be part of {:?}", inputs[3])?;
            let picks: Vec<_> = union(own, sum).filter(|pair| pair.1[0] != NOWHERE).map(|pair| pair.1[1]).collect();
            take(gradient, &picks, &[own.count])
        };
        Ok([share(&inputs[1])?, share(&inputs[2])?])
    })
}
