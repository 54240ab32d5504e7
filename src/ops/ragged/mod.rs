//! Ragged tensors.

mod build;
mod convert;
mod gradients;
mod splits;
mod variant;

pub use self::splits::Ragged;

pub const FAMILY: crate::op::Family = &[build::OPS, convert::OPS, variant::OPS];
