//! Ops that touch the world outside the graph: files and the clock.

mod checkpoint;
mod summary;
mod system;

pub const FAMILY: crate::op::Family = &[checkpoint::OPS, summary::OPS, system::OPS];
