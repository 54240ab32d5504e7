//! `EditDistance`: Levenshtein's distance between sequences that sparse tensors hold.

use super::coordinates::{Sparse, static_dense_shape, static_sizes};
use super::groups::{Groups, offset};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::array::common_classes;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] =
    &Op::using_scratch([Op::new("EditDistance", edit_distance_shape, edit_distance).stopping_gradients()]);

fn edit_distance_shape(node: &mut Inference) -> Result<()> {
    let ([_, a], [_, b]) = (static_sizes(node, [0, 1, 2])?, static_sizes(node, [3, 4, 5])?);
    let Some(rank) = a.merge(b, "the ranks of the hypothesis and the truth")?.get() else { return Ok(()) };
    require!(rank >= 2, "the hypothesis and the truth must have rank 2 or more, not {rank}")?;
    let (hypothesis, truth) = (static_dense_shape(node, 2)?, static_dense_shape(node, 5)?);
    let size = |axis| Dim::from(hypothesis.dim(axis).get().zip(truth.dim(axis).get()).map(|(a, b)| a.max(b)));
    node.set(0, (0..rank as isize - 1).map(size).collect::<PartialShape>())
}

fn edit_distance(setup: &Setup) -> Result<Kernel> {
    let normalises: bool = setup.attr("normalize")?;
    kernel(move |inputs| {
        let (hypothesis, truth) =
            (Groups::of_sparse(&Sparse::at(inputs, 0)?)?, Groups::of_sparse(&Sparse::at(inputs, 3)?)?);
        require!(hypothesis.shape.len() == truth.shape.len(), "the hypothesis and the truth must have one rank")?;
        let shape: Dims = hypothesis.shape.iter().zip(&truth.shape).map(|(&a, &b)| a.max(b)).collect();
        let ([guessed, actual], mut costs) = (common_classes(hypothesis.values, truth.values)?, Vec::new());
        let mut output = Tensor::zeros(DType::F32, &shape)?;
        for (index, [from, to]) in hypothesis.paired(&truth) {
            let divisor = if normalises { to.len() as f32 } else { 1.0 };
            output.values_mut()[offset(index, &shape)?] =
                distance(&guessed[from], &actual[to], &mut costs) as f32 / divisor;
        }
        Ok(output)
    })
}

/// `costs` is working memory: the distances from a start of `from` to each start of `to`.
fn distance(from: &[usize], to: &[usize], costs: &mut Vec<usize>) -> usize {
    costs.clear();
    costs.extend(1..to.len() + 1);
    for (done, symbol) in from.iter().enumerate() {
        let (mut diagonal, mut left) = (done, done + 1);
        for (cost, other) in costs.iter_mut().zip(to) {
            left = (diagonal + usize::from(symbol != other)).min(*cost + 1).min(left + 1);
            diagonal = std::mem::replace(cost, left);
        }
    }
    costs.last().copied().unwrap_or(from.len())
}
