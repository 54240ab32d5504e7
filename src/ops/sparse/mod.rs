//! Sparse tensors and sets.

pub const FAMILY: crate::op::Family = &[];
