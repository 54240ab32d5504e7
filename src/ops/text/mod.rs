//! Strings, Unicode, hashes, and records parsed from bytes.

pub const FAMILY: crate::op::Family = &[];
