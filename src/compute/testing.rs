//! Inputs for testing tuned kernels against plain ones. Small integers keep float sums exact in any order.

use ndarray::ArrayD;
use proptest::prelude::*;

use super::elementwise::{Formula, Function, Program};
use super::epilogue::Epilogue;
use super::number::{Number, Real};
use super::window::{Padding, Span};
use crate::tensor::Tensor;

pub fn small_integers<T: Number>(shape: &[usize]) -> Tensor {
    let seed = shape.iter().sum::<usize>() as u64;
    let scrambled =
        (seed..).map(|index| (index.wrapping_mul(index).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61) as f64 - 4.0);
    Tensor::collect(shape, scrambled.map(T::of)).unwrap()
}

/// An epilogue with every step, and its residual. Applies the same steps to `expected`.
pub fn busy_epilogue<T: Real>(expected: &mut ArrayD<T>) -> (Epilogue, Tensor) {
    let columns = *expected.shape().last().unwrap();
    let (scale, shift) = (small_integers::<T>(&[columns]), small_integers::<T>(&[1, columns]));
    let residual = small_integers::<T>(expected.shape());
    let sum = &(&(&*expected * &scale.array::<T>()) + &shift.array::<T>()) + &residual.array::<T>();
    *expected = sum.mapv(|x| -x.max(T::of(-50.0)).min(T::of(90.0)));
    let mut formula = Formula::default();
    let input = formula.input(T::DTYPE);
    let negated = formula.apply(Function::unary(|x: T| -x), &[input]);
    let activation = Some(Program::new(formula, negated));
    (
        Epilogue {
            affine: Some([scale, shift]),
            adds_residual: true,
            takes_terms: false,
            bounds: Some([-50.0, 90.0]),
            activation,
        },
        residual,
    )
}

pub fn any_span() -> impl Strategy<Value = Span> {
    let padding = prop_oneof![Just(Padding::Same), [0..4usize, 0..4usize].prop_map(Padding::Explicit)];
    (1..20usize, 1..8usize, 1..4usize, 1..3usize, padding)
        .prop_filter_map("the window must fit", |(input, size, stride, dilation, padding)| {
            Span::new(input, size, stride, dilation, padding).ok()
        })
}

/// The taps and input positions of one output position, found the slow way.
pub fn plain_taps(span: &Span, output: usize) -> Vec<(usize, usize)> {
    let position = |tap: usize| (output * span.stride + tap * span.dilation).checked_sub(span.before);
    (0..span.size).filter_map(|tap| Some((tap, position(tap).filter(|&at| at < span.input)?))).collect()
}
