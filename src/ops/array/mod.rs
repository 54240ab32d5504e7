//! Ops that make, measure and rearrange tensors.

mod gather;
mod identity;
mod join;
mod pad;
mod reshape;
mod source;
mod strided_slice;
mod transpose;

pub const FAMILY: crate::op::Family =
    &[gather::OPS, identity::OPS, join::OPS, pad::OPS, reshape::OPS, source::OPS, strided_slice::OPS, transpose::OPS];
