//! Roots, exponentials, logarithms and the functions built on them.

use crate::compute::math;
use crate::error::Result;
use crate::op::Op;

pub const OPS: &[Op] = &[
    Op::elementwise("Sqrt", unary!([floats] T::sqrt)),
    Op::elementwise("Rsqrt", unary!([floats] | x | x.sqrt().recip())),
    Op::elementwise("Exp", curve!([floats] math::exp)),
    Op::elementwise("Expm1", curve!([floats] math::exp_m1)),
    Op::elementwise("Log", curve!([floats] math::ln)),
    Op::elementwise("Log1p", curve!([floats] math::ln_1p)),
    Op::elementwise("Tanh", curve!([floats] math::tanh)),
    Op::elementwise("Sigmoid", curve!([floats] math::sigmoid)),
    Op::elementwise("Erf", either!(curve!([f32] math::erf), unary!([f64] libm::erf))),
    Op::elementwise("Erfc", either!(curve!([f32] math::erfc), unary!([f64] libm::erfc))),
];
