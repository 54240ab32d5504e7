//! Fourier transforms and sound.

pub const FAMILY: crate::op::Family = &[];
