//! Arithmetic.

mod addition;
mod arithmetic;
mod cast;
mod comparison;
mod einsum;
mod elementary;
mod matmul;
mod product;
mod reduction;
mod select;

pub use self::addition::add;

pub const FAMILY: crate::op::Family = &[
    addition::OPS,
    arithmetic::OPS,
    cast::OPS,
    comparison::OPS,
    einsum::OPS,
    elementary::OPS,
    matmul::OPS,
    reduction::OPS,
    select::OPS,
];
