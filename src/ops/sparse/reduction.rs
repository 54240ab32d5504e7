//! Ops over the entries of a sparse tensor that agree on some axes. Absent entries take no part.

use super::coordinates::{Indices, Sparse, set_sparse, shape_tensor, static_dense_shape, static_sizes};
use super::gradients;
use crate::compute::number::Real;
use crate::compute::rows::{Fold, Routes, put, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::math::{reduced_axes, reduced_shape};

use crate::tensor::{Dim, Dims, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SparseReduceSum", dense_shape, reduce).widening_halves(true).gradient(gradients::reduce_sum),
    Op::new("SparseReduceMax", dense_shape, reduce).widening_halves(true),
    Op::new("SparseReduceSumSparse", |node| set_sparse(node, [Dim::UNKNOWN; 2]), reduce).widening_halves(true),
    Op::new("SparseReduceMaxSparse", |node| set_sparse(node, [Dim::UNKNOWN; 2]), reduce).widening_halves(true),
    Op::new("SparseSoftmax", softmax_shape, softmax).widening_halves(true).gradient(gradients::softmax),
]);

fn dense_shape(node: &mut Inference) -> Result<()> {
    node.set(0, reduced_shape(&static_dense_shape(node, 2)?, node.constant(3), node.attr("keep_dims")?)?)
}

fn reduce(setup: &Setup) -> Result<Kernel> {
    let folder = if setup.op.contains("Max") { Fold::Maximum } else { Fold::Sum }.folder(setup.dtype(1))?;
    let (keeps_axes, stays_sparse): (bool, _) = (setup.attr("keep_dims")?, setup.output_dtypes.len() == 3);
    kernel(move |inputs| {
        let sparse = Sparse::at(inputs, 0)?;
        require!(inputs[3].rank() <= 1, "the axes must be a scalar or a vector, not {:?}", inputs[3])?;
        let reduced = reduced_axes(&inputs[3], sparse.shape.len())?;
        let axes: Dims = (0..reduced.len()).filter(|&axis| keeps_axes || !reduced[axis]).collect();
        let shape: Dims = axes.iter().map(|&axis| if reduced[axis] { 1 } else { sparse.shape[axis] }).collect();
        let projected =
            sparse.entries().flat_map(|index| axes.iter().map(|&axis| if reduced[axis] { 0 } else { index[axis] }));
        let projected = Tensor::collect(&[sparse.indices.count, axes.len()], projected)?;
        // A group starts as its first entry, and the others are folded into that.
        let (keys, mut firsts, mut others, mut groups) =
            (Indices::new(&projected)?, Vec::new(), Vec::new(), Vec::new());
        for members in keys.sorted().chunk_by(|&a, &b| keys.get(a) == keys.get(b)) {
            others.extend_from_slice(&members[1..]);
            groups.resize(others.len(), firsts.len());
            firsts.push(members[0]);
        }
        let mut totals = take(sparse.values, &firsts, &[firsts.len()])?;
        folder(&mut totals, Routes { sources: Some(&others), targets: &groups, width: 1 }, sparse.values);
        let (indices, sizes) = (take(&projected, &firsts, &[firsts.len(), axes.len()])?, shape_tensor(&shape)?);
        if stays_sparse {
            return Ok(vec![indices, totals, sizes]);
        }
        let mut dense = Tensor::zeros(totals.dtype(), &shape)?;
        put(&mut dense, &Sparse::new(&indices, &totals, &sizes)?.offsets()?, &totals);
        Ok(vec![dense])
    })
}

fn softmax_shape(node: &mut Inference) -> Result<()> {
    node.set(0, [static_sizes(node, [0, 1, 2])?[0]])
}

/// The results are in the order of the sorted indices.
fn softmax(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(1), T in [floats] => kernel(|inputs| {
        let Sparse { indices, values, shape } = Sparse::at(inputs, 0)?;
        require!(shape.len() >= 2, "the input must have rank 2 or more, but has shape {shape:?}")?;
        let (order, row) = (indices.sorted(), |entry: usize| &indices.get(entry)[..indices.rank - 1]);
        let mut output = take(values, &order, values.shape())?;
        let mut rest = output.values_mut::<T>();
        for members in order.chunk_by(|&a, &b| row(a) == row(b)) {
            normalise(rest.split_off_mut(..members.len()).unwrap_or_default());
        }
        Ok(output)
    }))
}

fn normalise<T: Real>(logits: &mut [T]) {
    let (greatest, mut total) = (logits.iter().copied().fold(T::LOWEST, T::greater), T::zero());
    for logit in &mut *logits {
        *logit = (*logit - greatest).exp();
        total += *logit;
    }
    logits.iter_mut().for_each(|share| *share /= total);
}
