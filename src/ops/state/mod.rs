//! Variables.

mod resource_variable;

pub const FAMILY: crate::op::Family = &[resource_variable::OPS];
