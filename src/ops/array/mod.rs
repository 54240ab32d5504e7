//! Ops that make, measure and rearrange tensors.

pub mod gather;
pub mod gather_nd;
mod identity;
mod join;
mod pad;
mod reshape;
mod source;
pub mod strided_slice;
mod transpose;

pub const FAMILY: crate::op::Family = &[
    gather::OPS,
    gather_nd::OPS,
    identity::OPS,
    join::OPS,
    pad::OPS,
    reshape::OPS,
    source::OPS,
    strided_slice::OPS,
    transpose::OPS,
];
