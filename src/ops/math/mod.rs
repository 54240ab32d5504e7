//! Arithmetic.

mod addition;
mod arithmetic;
mod bitwise;
mod cast;
mod comparison;
mod complex;
mod cross;
mod division;
mod einsum;
mod elementary;
mod extremum;
mod histogram;
mod matmul;
mod minifloat;
mod power;
mod product;
mod reduction;
mod scalar;
mod scan;
mod segment;
mod select;
mod sequence;
mod special;

pub use self::addition::add;
pub use self::cast::cast;
pub use self::complex::conjugate;
pub use self::reduction::{reduced_axes, reduced_shape, shared_among_equals, sum_axes};
pub use self::sequence::{Step, range_length};

pub const FAMILY: crate::op::Family = &[
    addition::OPS,
    arithmetic::OPS,
    bitwise::OPS,
    cast::OPS,
    comparison::OPS,
    complex::OPS,
    cross::OPS,
    division::OPS,
    einsum::OPS,
    elementary::OPS,
    extremum::OPS,
    histogram::OPS,
    matmul::OPS,
    power::OPS,
    reduction::OPS,
    scan::OPS,
    segment::OPS,
    select::OPS,
    sequence::OPS,
    special::OPS,
];
