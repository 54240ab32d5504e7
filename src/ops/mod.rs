//! The ops, by family. Each file has a table of its ops, with their shape functions and kernels beside it.

#[macro_use]
mod formulas;

mod array;
mod containers;
mod control;
mod image;
mod io;
mod linalg;
mod lookup;
mod math;
mod nn;
mod ragged;
mod random;
mod shapes;
mod signal;
mod sparse;
mod state;
mod text;
mod training;

pub use self::containers::List;
pub use self::nn::Sliding;
use std::sync::LazyLock;

use crate::op::{Family, Registry};

/// Each family, under its title in the docs.
pub const FAMILIES: &[(&str, Family)] = &[
    ("Arrays", array::FAMILY),
    ("Lists, arrays, stacks, queues and datasets", containers::FAMILY),
    ("Control flow", control::FAMILY),
    ("Images", image::FAMILY),
    ("Files and summaries", io::FAMILY),
    ("Linear algebra", linalg::FAMILY),
    ("Lookup tables", lookup::FAMILY),
    ("Maths", math::FAMILY),
    ("Neural networks", nn::FAMILY),
    ("Ragged tensors", ragged::FAMILY),
    ("Random numbers", random::FAMILY),
    ("Signals", signal::FAMILY),
    ("Sparse tensors", sparse::FAMILY),
    ("Variables and scatters", state::FAMILY),
    ("Text and parsing", text::FAMILY),
    ("Optimizers", training::FAMILY),
];

pub fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> =
        LazyLock::new(|| Registry::new(FAMILIES.iter().map(|entry| entry.1).collect()));
    &REGISTRY
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_op_has_a_signature_and_one_entry() {
        let mut seen = foldhash::HashSet::default();
        for op in registry().implementations() {
            assert!(registry().contains(op.name) && seen.insert(op.name), "{}", op.name);
        }
    }
}
