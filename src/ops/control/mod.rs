//! Calls, branches and loops. The planner runs them; these are their shapes.

mod dataflow;
mod functional;

pub const FAMILY: crate::op::Family = &[dataflow::OPS, functional::OPS];
