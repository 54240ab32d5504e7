//! Ops that make, measure and rearrange tensors.

mod bitcast;
mod blocks;
mod channels;
mod check;
mod data_format;
mod diagonal;
mod fake_quantize;
mod fill;
pub mod gather;
pub mod gather_nd;
mod identity;
mod join;
mod locate;
mod pad;
mod partition;
mod quantize;
mod repeat;
mod reshape;
mod reverse;
mod source;
mod split;
pub mod strided_slice;
mod transpose;
mod unique;

pub use self::unique::common_classes;

pub const FAMILY: crate::op::Family = &[
    bitcast::OPS,
    blocks::OPS,
    check::OPS,
    data_format::OPS,
    diagonal::OPS,
    fake_quantize::OPS,
    fill::OPS,
    gather::OPS,
    gather_nd::OPS,
    identity::OPS,
    join::OPS,
    locate::OPS,
    pad::OPS,
    partition::OPS,
    quantize::OPS,
    repeat::OPS,
    reshape::OPS,
    reverse::OPS,
    source::OPS,
    split::OPS,
    strided_slice::OPS,
    transpose::OPS,
    unique::OPS,
];
