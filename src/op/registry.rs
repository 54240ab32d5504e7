//! Op types by name. Each is parsed on first use, so loading the library costs nothing.

use std::ffi::CString;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{CustomShapeFn, Op, Signature, spec, table};
use crate::error::{Result, suggestions};

/// An op's signature, and its implementation if it has one. A function is an op type too.
pub struct OpType {
    pub signature: Signature,
    pub op: Option<&'static Op>,
    pub c_name: CString,
    pub(super) custom_shape: Option<CustomShapeFn>,
}

impl OpType {
    pub fn new(signature: Signature, op: Option<&'static Op>) -> Result<Arc<Self>> {
        Self::with_parts(signature, op, None)
    }

    /// An op that is defined while the program runs. Its kernels are registered apart.
    pub fn custom(signature: Signature, shape: Option<CustomShapeFn>) -> Result<Arc<Self>> {
        Self::with_parts(signature, None, shape)
    }

    fn with_parts(
        signature: Signature,
        op: Option<&'static Op>,
        custom_shape: Option<CustomShapeFn>,
    ) -> Result<Arc<Self>> {
        let c_name =
            CString::new(signature.name()).map_err(|_| invalid!("the name {:?} holds a NUL", signature.name()))?;
        Ok(Arc::new(Self { signature, op, c_name, custom_shape }))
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
    custom: boxcar::Vec<Arc<OpType>>,
    adding: Mutex<()>,
}

impl Registry {
    /// All of TensorFlow's public signatures, with the implementations in `families`.
    pub fn new(families: Vec<Family>) -> Self {
        Self {
            families,
            parsed: (0..table::COUNT).map(|_| OnceLock::new()).collect(),
            custom: boxcar::Vec::new(),
            adding: Mutex::new(()),
        }
    }

    pub fn get(&self, name: &str) -> Result<&Arc<OpType>> {
        let missing = || {
            error!(
                NotFound,
                "op type '{name}' is not registered{}",
                suggestions(name, (0..table::COUNT).map(table::name))
            )
        };
        table::find(name)
            .map(|index| self.at(index))
            .or_else(|| self.custom().find(|op| op.name() == name))
            .ok_or_else(missing)
    }

    pub fn contains(&self, name: &str) -> bool {
        table::find(name).is_some() || self.custom().any(|op| op.name() == name)
    }

    pub fn add(&self, op: Arc<OpType>) -> Result<()> {
        let _turn = self.adding.lock();
        if self.contains(op.name()) {
            return Err(error!(AlreadyExists, "op type '{}' is already registered", op.name()));
        }
        self.custom.push(op);
        Ok(())
    }

    /// The ops that were added, in that order.
    pub fn custom(&self) -> impl Iterator<Item = &Arc<OpType>> {
        self.custom.iter().map(|entry| entry.1)
    }

    /// TensorFlow's op types, sorted by name, and then the custom ones.
    pub fn all(&self) -> impl Iterator<Item = &Arc<OpType>> {
        (0..table::COUNT).map(|index| self.at(index)).chain(self.custom())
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
