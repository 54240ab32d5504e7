//! Comparisons and logic.

use crate::op::Op;

pub const OPS: &[Op] = &[
    Op::elementwise("Less", binary!([reals] | a, b | a < b)),
    Op::elementwise("LessEqual", binary!([reals] | a, b | a <= b)),
    Op::elementwise("Greater", binary!([reals] | a, b | a > b)),
    Op::elementwise("GreaterEqual", binary!([reals] | a, b | a >= b)),
    Op::elementwise("LogicalAnd", binary!([bool] | a, b | a & b)),
    Op::elementwise("LogicalOr", binary!([bool] | a, b | a | b)),
    Op::elementwise("LogicalNot", unary!([bool] | x | !x)),
];
