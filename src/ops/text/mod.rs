//! Strings, Unicode, hashes, and records parsed from bytes.

mod binary;
mod charset;
mod cross;
mod csv;
mod each;
mod edit;
mod example;
mod features;
mod hashing;
mod join;
pub mod number;
mod pattern;
mod print;
mod printf;
mod script;
mod split;
mod unicode;
mod wire;

pub const FAMILY: crate::op::Family = &[
    binary::OPS,
    cross::OPS,
    csv::OPS,
    edit::OPS,
    example::OPS,
    hashing::OPS,
    join::OPS,
    number::OPS,
    pattern::OPS,
    print::OPS,
    printf::OPS,
    script::OPS,
    split::OPS,
    unicode::OPS,
];
