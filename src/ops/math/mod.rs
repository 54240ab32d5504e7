//! Arithmetic.

mod arithmetic;
mod cast;
mod comparison;
mod einsum;
mod elementary;
mod matmul;
mod product;
mod reduction;
mod select;

pub const FAMILY: crate::op::Family = &[
    arithmetic::OPS,
    cast::OPS,
    comparison::OPS,
    einsum::OPS,
    elementary::OPS,
    matmul::OPS,
    reduction::OPS,
    select::OPS,
];
