//! Random numbers, in TensorFlow's own streams.

pub const FAMILY: crate::op::Family = &[];
