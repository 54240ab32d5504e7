//! The ops, by family. Each file has a table of its ops, with their shape functions and kernels beside it.

#[macro_use]
mod formulas;

mod array;
mod control;
mod io;
mod math;
mod nn;
mod shapes;
mod state;

use std::sync::LazyLock;

use crate::op::{Family, Registry};

const FAMILIES: &[Family] = &[array::FAMILY, control::FAMILY, io::FAMILY, math::FAMILY, nn::FAMILY, state::FAMILY];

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
