//! Losses.

use super::softmax::{normalized, through_softmax};
use crate::compute::copy::broadcast_to;
use crate::compute::math::exp;
use crate::compute::number::Real;
use crate::compute::reduce::fold;
use crate::compute::simd::Fma;
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{concrete, scalar};
use crate::pool;
use crate::tensor::{Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new(
        "L2Loss",
        scalar,
        |setup| with_dtype!(setup.dtype(0), T in [floats] => kernel(|inputs| half_energy::<T>(&inputs[0]))),
    )
    .widening_halves(true)
    .gradient(|node| node.give(node.input(0) * node.grad())),
    Op::new("SoftmaxCrossEntropyWithLogits", dense_shape, dense).widening_halves(true).gradient(dense_gradient),
    Op::new("SparseSoftmaxCrossEntropyWithLogits", sparse_shape, sparse)
        .widening_halves(true)
        .gradient(|node| node.give(logits_gradient(node, node.input(0)))),
];

fn half_energy<T: Real>(values: &Tensor) -> Result<Tensor> {
    const BLOCK: usize = 1024;
    let values = values.values::<T>();
    let mut sums = vec![T::zero(); values.len().div_ceil(BLOCK)];
    pool::rows(&mut sums, 1, BLOCK, |first, sums| {
        let mut squares = [T::zero(); BLOCK];
        vectorized!(_ => for (sum, block) in sums.iter_mut().zip(values[first * BLOCK..].chunks(BLOCK)) {
            for (square, &value) in squares.iter_mut().zip(block) {
                *square = value * value;
            }
            *sum = fold(&squares[..block.len()], T::zero(), T::plus);
        });
    });
    Tensor::scalar(fold(&sums, T::zero(), T::plus) * T::of(0.5))
}

fn set_shapes(node: &mut Inference, [batch, classes]: [Dim; 2]) -> Result<()> {
    node.set(0, [batch])?;
    node.set(1, [batch, classes])
}

fn broadcast_matrix([logits, labels]: [&PartialShape; 2]) -> Result<PartialShape> {
    logits.broadcast(labels)?.with_rank::<2>("the logits and the labels, broadcast together,").map(PartialShape::from)
}

fn dense_shape(node: &mut Inference) -> Result<()> {
    set_shapes(node, broadcast_matrix([node.shape(0), node.shape(1)])?.with_rank("the logits")?)
}

fn sparse_shape(node: &mut Inference) -> Result<()> {
    let ([batch, classes], [labels]) = (node.shape(0).with_rank("the logits")?, node.shape(1).with_rank("the labels")?);
    set_shapes(node, [batch.merge(labels, "the numbers of rows of logits and of labels")?, classes])
}

fn exponentiate<T: Real>(values: &mut [T], subtracted: Option<&[T]>) {
    pool::rows(values, 1, 6, |first, values| {
        vectorized!(simd => for value in &mut *values {
            *value = exp(Fma::of(simd), *value);
        });
        values
            .iter_mut()
            .zip(subtracted.map_or(&[][..], |all| &all[first..]))
            .for_each(|(value, &label)| *value -= label);
    });
}

fn dense(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [floats] => kernel(|inputs| {
        let shape = concrete([&inputs[0], &inputs[1]], broadcast_matrix)?;
        let (labels, classes) = (broadcast_to(&inputs[1], &shape)?, shape[1]);
        let mut gradient = normalized::<T>(&broadcast_to(&inputs[0], &shape)?, classes, true)?;
        let mut loss = Tensor::zeros(gradient.dtype(), &shape[..1])?;
        let (logarithms, labels) = (gradient.values::<T>(), labels.values::<T>());
        pool::rows(loss.values_mut::<T>(), 1, classes, |first, losses| {
            let mut terms = vec![0.0; classes];
            vectorized!(_ => for (row, loss) in (first..).zip(losses) {
                for ((term, logarithm), label) in terms.iter_mut().zip(&logarithms[row * classes..]).zip(&labels[row * classes..]) {
                    *term = -logarithm * label;
                }
                *loss = fold(&terms, 0.0, |a, b| a + b);
            });
        });
        exponentiate(gradient.values_mut(), Some(labels));
        Ok([loss, gradient])
    }))
}

fn sparse(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [floats] => kernel(|inputs| {
        let ([batch, classes], labels) = (inputs[0].dims("the logits")?, inputs[1].to_integers()?);
        require!(inputs[1].shape() == [batch], "{:?} is not one label for each row of {:?}", inputs[1], inputs[0])?;
        require!(classes > 0, "the logits must have at least one class")?;
        if let Some(label) = labels.iter().find(|&&label| !(0..classes as i64).contains(&label)) {
            return Err(invalid!("label {label} is not in [0, {classes})"));
        }
        let places = || labels.iter().enumerate().map(|(row, &label)| row * classes + label as usize);
        let mut gradient = normalized::<T>(&inputs[0], classes, true)?;
        let values = gradient.values_mut::<T>();
        let loss = Tensor::collect(&[batch], places().map(|place| -values[place]))?;
        exponentiate(values, None);
        places().for_each(|place| values[place] -= 1.0);
        Ok([loss, gradient])
    }))
}

/// The second output is the loss's slope. It has a gradient itself only when a gradient is differentiated.
fn logits_gradient<'a>(node: &Backward<'a>, logits: Expr<'a>) -> Expr<'a> {
    let of_loss = node.grad().expand_dims(1) * node.output(1);
    if node.has_grad(1) { of_loss + through_softmax(node.grad_of(1), logits.op("Softmax", ())) } else { of_loss }
}

/// As in Python, the labels get nothing from the second output.
fn dense_gradient(node: &Backward) -> Result<()> {
    let logits = node.input(0).broadcast_to(node.output(1).shape());
    node.give_broadcast([logits_gradient(node, logits), -node.grad().expand_dims(1) * logits.op("LogSoftmax", ())])
}
