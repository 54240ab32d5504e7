//! Hash tables. The handles of the first versions, which are references, are resource handles too.

mod buckets;
mod operations;
mod store;
mod table;
mod text_file;

pub const FAMILY: crate::op::Family = &[operations::OPS, text_file::OPS];
