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

use std::sync::LazyLock;

use crate::op::{Family, Registry};

const FAMILIES: &[Family] = &[
    array::FAMILY,
    containers::FAMILY,
    control::FAMILY,
    image::FAMILY,
    io::FAMILY,
    linalg::FAMILY,
    lookup::FAMILY,
    math::FAMILY,
    nn::FAMILY,
    ragged::FAMILY,
    random::FAMILY,
    signal::FAMILY,
    sparse::FAMILY,
    state::FAMILY,
    text::FAMILY,
    training::FAMILY,
];

pub fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::new(FAMILIES));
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
