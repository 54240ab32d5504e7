//! Linear algebra.

pub const FAMILY: crate::op::Family = &[];
