//! Lists, arrays, stacks, queues and optionals of tensors.

pub const FAMILY: crate::op::Family = &[];
