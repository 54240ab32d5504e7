//! Optimizers.

pub const FAMILY: crate::op::Family = &[];
