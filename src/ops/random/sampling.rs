//! Random choices among given things.

use super::philox::unit_f64;
use super::seeding::{BLOCKS_A_VALUE, Source};
use crate::compute::math::exp;
use crate::compute::number::Real;
use crate::compute::reduce::fold;
use crate::compute::simd::Fma;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::array::gather::gather;
use crate::ops::shapes::unchanged;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("RandomShuffle", unchanged, shuffle).stopping_gradients(),
    Op::new("StatelessShuffle", unchanged, shuffle),
    Op::new("Multinomial", multinomial_shape, multinomial).widening_halves(true),
    Op::new("StatelessMultinomial", multinomial_shape, multinomial).widening_halves(true),
]);

/// Fisher and Yates's shuffle of the first axis.
fn shuffle(setup: &Setup) -> Result<Kernel> {
    let source = Source::of(setup)?;
    kernel(move |inputs| {
        let count = inputs[0].shape().first().copied().filter(|_| inputs[0].len() > 1).unwrap_or(0);
        let mut word = source.stream(inputs, count.saturating_sub(1).div_ceil(4) as u128)?.words();
        if count <= 1 {
            return Ok(inputs.take(0));
        }
        let mut order = Tensor::collect(&[count], 0i64..)?;
        let rows = order.values_mut::<i64>();
        (0..count - 1).for_each(|row| rows.swap(row, row + word() as usize % (count - row)));
        gather(&inputs[0], &order, 0, 0)
    })
}

fn multinomial_shape(node: &mut Inference) -> Result<()> {
    Source::check_shapes(node)?;
    node.shape(1).with_rank::<0>("num_samples")?;
    let [batch, _] = node.shape(0).with_rank("the logits")?;
    node.set(0, [batch, node.size_in(1, "num_samples")?])
}

fn multinomial(setup: &Setup) -> Result<Kernel> {
    let (source, dtype) = (Source::of(setup)?, setup.output_dtypes[0]);
    let cumulate = with_dtype!(setup.dtype(0), T in [floats] => Ok(cumulate::<T> as fn(&Tensor, usize, &mut [f64])))?;
    kernel(move |inputs| {
        let ([batch, classes], count) = (inputs[0].dims("the logits")?, *inputs[1].to_scalar::<i32>("num_samples")?);
        let count = usize::try_from(count).map_err(|_| invalid!("num_samples must not be negative, but is {count}"))?;
        require!(classes > 0, "there must be a class to choose")?;
        let mut chosen = Tensor::blank(DType::I64, &[batch, count])?;
        let mut word =
            source.stream(inputs, batch as u128 * count.next_multiple_of(4) as u128 * 2 * BLOCKS_A_VALUE)?.words();
        let mut totals = vec![0.0; if chosen.is_empty() { 0 } else { classes }];
        for (row, chosen) in chosen.values_mut::<i64>().chunks_mut(count.max(1)).enumerate() {
            cumulate(&inputs[0], row, &mut totals);
            for class in chosen {
                let point = unit_f64(word(), word()) * totals[classes - 1];
                *class = totals.partition_point(|&total| total <= point) as i64;
            }
        }
        Tensor::from_integers(dtype, chosen.shape(), chosen.values().iter().copied())
    })
}

/// The running sums of a row's weights. A logit that is not finite has none.
fn cumulate<T: Real>(logits: &Tensor, row: usize, totals: &mut [f64]) {
    let logits = &logits.values::<T>()[row * totals.len()..][..totals.len()];
    let greater = |most: T, logit: T| if (logit > most) & (logit < T::infinity()) { logit } else { most };
    let largest: f64 = vectorized!(_ => fold(logits, T::min_value(), greater)).into();
    vectorized!(simd => weigh(Fma::of(simd), logits, largest, totals));
    let mut sum = 0.0;
    for total in totals {
        sum += *total;
        *total = sum;
    }
}

#[inline(always)]
fn weigh<T: Real>(fma: Fma, logits: &[T], largest: f64, weights: &mut [f64]) {
    for index in 0..weights.len().min(logits.len()) {
        let weight = exp(fma, logits[index].into() - largest);
        weights[index] = if logits[index].is_finite() { weight } else { 0.0 };
    }
}
