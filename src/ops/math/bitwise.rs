//! Ops on the bits of integers.

use crate::op::Op;

pub const OPS: &[Op] = &[
    Op::elementwise("BitwiseAnd", binary!([integers], |a, b| a & b)),
    Op::elementwise("BitwiseOr", binary!([integers], |a, b| a | b)),
    Op::elementwise("BitwiseXor", binary!([integers], |a, b| a ^ b)),
    Op::elementwise("Invert", unary!([integers], |x| !x)),
    // Distances are clamped to those that the type allows.
    Op::elementwise("LeftShift", binary!([integers], |x, bits| x << bits.clamp(0, T::BITS as T - 1))),
    Op::elementwise("RightShift", binary!([integers], |x, bits| x >> bits.clamp(0, T::BITS as T - 1))),
    Op::elementwise("PopulationCount", unary!([integers], |x| x.count_ones() as u8)),
];
