//! Variables. The planner makes every reference a resource handle, so both kinds of variable have the same kernels.

pub mod access;
mod combine;
mod reference;
mod resource_variable;
mod scatter;
mod update;

pub const FAMILY: crate::op::Family = &[reference::OPS, resource_variable::OPS, scatter::OPS, update::OPS];
