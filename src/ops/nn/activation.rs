//! Activation functions.

use crate::compute::number::{Number, Ordered};
use crate::op::Op;

pub const OPS: &[Op] = &[
    Op::elementwise("Relu", unary!([reals] | x | x.greater(T::of(0.0)))),
    Op::elementwise("Relu6", unary!([reals] | x | x.greater(T::of(0.0)).lesser(T::of(6.0)))),
];
