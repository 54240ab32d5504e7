//! Op types by name. Each is parsed on first use, so loading the library costs nothing.

use std::ffi::CString;
use std::sync::{Arc, OnceLock};

use super::{Op, Signature, spec, table};
use crate::error::{Result, suggestions};

/// An op's signature, and its implementation if it has one. A function is an op type too.
pub struct OpType {
    pub signature: Signature,
    pub op: Option<&'static Op>,
    pub c_name: CString,
}

impl OpType {
    pub fn new(signature: Signature, op: Option<&'static Op>) -> Result<Arc<Self>> {
        let c_name =
            CString::new(signature.name()).map_err(|_| invalid!("the name {:?} holds a NUL", signature.name()))?;
        Ok(Arc::new(Self { signature, op, c_name }))
    }

    pub fn name(&self) -> &str {
        self.signature.name()
    }
}

/// A family of ops: the tables of its files.
pub type Family = &'static [&'static [Op]];

pub struct Registry {
    families: Vec<Family>,
    parsed: Box<[OnceLock<Arc<OpType>>]>,
}

impl Registry {
    /// All of TensorFlow's public signatures, with the implementations in `families`.
    pub fn new(families: Vec<Family>) -> Self {
        Self { families, parsed: (0..table::COUNT).map(|_| OnceLock::new()).collect() }
    }

    pub fn get(&self, name: &str) -> Result<&Arc<OpType>> {
        let missing = || {
            error!(
                NotFound,
                "op type '{name}' is not registered{}",
                suggestions(name, (0..table::COUNT).map(table::name))
            )
        };
        table::find(name).map(|index| self.at(index)).ok_or_else(missing)
    }

    pub fn contains(&self, name: &str) -> bool {
        table::find(name).is_some()
    }

    /// Every op type, sorted by name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<OpType>> {
        (0..table::COUNT).map(|index| self.at(index))
    }

    pub fn implementations(&self) -> impl Iterator<Item = &'static Op> {
        self.families.iter().copied().flatten().copied().flatten()
    }

    fn at(&self, index: usize) -> &Arc<OpType> {
        self.parsed[index].get_or_init(|| {
            let op = self.implementations().find(|op| op.name == table::name(index));
            let signature = spec::parse_op(table::spec(index)).and_then(Signature::new);
            signature.and_then(|signature| OpType::new(signature, op)).expect("a test validates the whole table")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signature_is_valid_and_can_be_found() {
        let registry = Registry::new(Vec::new());
        assert_eq!(registry.all().count(), 1626);
        for op in registry.all() {
            assert!(Arc::ptr_eq(op, registry.get(op.name()).unwrap()));
        }
    }

    #[test]
    fn a_misspelt_name_gets_a_suggestion() {
        assert!(Registry::new(Vec::new()).get("Matmul").err().unwrap().message().contains("did you mean 'MatMul'"));
    }
}
