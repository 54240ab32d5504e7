//! Ragged tensors.

pub const FAMILY: crate::op::Family = &[];
