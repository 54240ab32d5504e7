//! Lookup tables.

pub const FAMILY: crate::op::Family = &[];
