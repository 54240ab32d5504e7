//! Ops that read and write files.

mod checkpoint;

pub const FAMILY: crate::op::Family = &[checkpoint::OPS];
