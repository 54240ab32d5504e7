//! Images: their files, sizes, colours and boxes.

pub const FAMILY: crate::op::Family = &[];
