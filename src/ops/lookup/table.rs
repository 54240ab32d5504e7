//! A lookup table: one that is filled once, or one that can change.

use parking_lot::RwLock;

use super::buckets::Buckets;
use super::store::Store;
use crate::compute::rows::{NOWHERE, put, take};
use crate::error::Result;
use crate::resource;
use crate::tensor::{DType, Dims, Tensor, element_count};

#[derive(Clone)]
pub enum Kind {
    Fixed { is_filled: bool },
    Mutable,
    Dense(Buckets),
}

struct State {
    kind: Kind,
    store: Store,
}

pub struct Table {
    name: String,
    /// Of the keys and of the values.
    pub dtypes: [DType; 2],
    key_shape: Dims,
    value_shape: Dims,
    state: RwLock<State>,
}

impl Table {
    pub fn new(name: String, kind: Kind, dtypes: [DType; 2], value_shape: &[usize]) -> Result<Self> {
        let key_shape = Dims::from(if let Kind::Dense(buckets) = &kind { buckets.key_shape() } else { &[] });
        let store = Store::new(dtypes, [key_shape.iter().product(), element_count(value_shape)?])?;
        Ok(Self { name, dtypes, key_shape, value_shape: value_shape.into(), state: RwLock::new(State { kind, store }) })
    }

    pub fn of(handle: &Tensor) -> Result<&Self> {
        resource::lookup(handle, "table")
    }

    pub fn check_dtypes(&self, given: [DType; 2]) -> Result<()> {
        let ([key, value], name) = (self.dtypes, &self.name);
        require!(given == self.dtypes, "table '{name}' maps {key} to {value}, not {} to {}", given[0], given[1])
    }

    /// The shape of the values that go with `keys`.
    fn values_shape(&self, keys: &Tensor, value_dtype: DType, kind: &Kind) -> Result<Dims> {
        self.check_dtypes([keys.dtype(), value_dtype])?;
        let outer = keys.shape().strip_suffix(self.key_shape.as_slice());
        let outer = outer.ok_or_else(|| invalid!("the shape of the keys {keys:?} must end in {:?}", self.key_shape))?;
        if let Kind::Dense(buckets) = kind {
            buckets.check_keys(keys)?;
        }
        Ok(outer.iter().chain(&self.value_shape).copied().collect())
    }

    fn check_entries(&self, keys: &Tensor, values: &Tensor, kind: &Kind) -> Result<()> {
        let shape = self.values_shape(keys, values.dtype(), kind)?;
        require!(values.shape() == shape.as_slice(), "the values must have shape {shape:?}, not {values:?}")
    }

    fn empty_store(&self) -> Result<Store> {
        Store::new(self.dtypes, [&self.key_shape, &self.value_shape].map(|shape| shape.iter().product()))
    }

    fn unfilled(&self) -> crate::error::Error {
        error!(FailedPrecondition, "table '{}' is not initialized; run its initializer first", self.name)
    }

    fn check_mutable(&self, kind: &Kind) -> Result<()> {
        match kind {
            Kind::Fixed { .. } => Err(error!(Unimplemented, "table '{}' cannot change once it is filled", self.name)),
            _ => Ok(()),
        }
    }

    pub fn len(&self) -> usize {
        self.state.read().store.len()
    }

    /// `default` is one value, or one for each key.
    pub fn find(&self, keys: &Tensor, default: &Tensor) -> Result<Tensor> {
        let state = self.state.read();
        let shape = self.values_shape(keys, default.dtype(), &state.kind)?;
        let is_single = default.shape() == self.value_shape.as_slice();
        require!(
            is_single || default.shape() == shape.as_slice(),
            "the default must have shape {:?} or {shape:?}, not {default:?}",
            self.value_shape
        )?;
        if let Kind::Fixed { is_filled: false } = state.kind {
            return Err(self.unfilled());
        }
        let rows = state.store.find(keys)?;
        let mut values = state.store.values_at(&rows, &shape)?;
        let misses: Vec<usize> = (0..rows.len()).filter(|&key| rows[key] == NOWHERE).collect();
        if !misses.is_empty() {
            let picks =
                if is_single || !matches!(state.kind, Kind::Mutable) { &vec![0; misses.len()] } else { &misses };
            let defaults = take(default, picks, &[misses.len(), values.len() / rows.len()])?;
            put(&mut values, &misses, &defaults);
        }
        Ok(values)
    }

    pub fn insert(&self, keys: &Tensor, values: &Tensor) -> Result<()> {
        let State { kind, store } = &mut *self.state.write();
        self.check_entries(keys, values, kind)?;
        self.check_mutable(kind)?;
        if let Kind::Dense(buckets) = kind {
            buckets.make_room(store.len() + keys.len() / self.key_shape.iter().product::<usize>());
        }
        store.insert(keys, values).map(drop)
    }

    pub fn remove(&self, keys: &Tensor) -> Result<()> {
        let State { kind, store } = &mut *self.state.write();
        self.values_shape(keys, self.dtypes[1], kind)?;
        self.check_mutable(kind)?;
        store.remove(keys)
    }

    /// Whether the table is one that is filled once, and has been. Any other kind is an error.
    pub fn is_filled(&self) -> Result<bool> {
        match self.state.read().kind {
            Kind::Fixed { is_filled } => Ok(is_filled),
            _ => Err(invalid!("table '{}' is mutable, and takes no initializer", self.name)),
        }
    }

    /// Replaces all entries. A table that is filled once accepts the same number of entries again, and ignores them.
    pub fn import(&self, keys: &Tensor, values: &Tensor) -> Result<()> {
        let (State { kind, store }, mut fresh) = (&mut *self.state.write(), self.empty_store()?);
        self.check_dtypes([keys.dtype(), values.dtype()])?;
        if let Kind::Dense(buckets) = kind {
            let [keys, values] = buckets.import(keys, values, self.value_shape.iter().product())?;
            return fresh.insert(&keys, &values).map(|_| *store = fresh);
        }
        self.check_entries(keys, values, kind)?;
        let rows = fresh.insert(keys, values)?;
        if let Kind::Fixed { is_filled } = kind {
            require!(!keys.is_empty(), "table '{}' cannot be initialized with no entries", self.name)?;
            if fresh.len() < rows.len() && fresh.values_at(&rows, values.shape())? != *values {
                return Err(error!(FailedPrecondition, "table '{}' was given different values for one key", self.name));
            }
            if std::mem::replace(is_filled, true) {
                let conflict = || error!(FailedPrecondition, "table '{}' already holds other entries", self.name);
                return if rows.len() == store.len() { Ok(()) } else { Err(conflict()) };
            }
        }
        *store = fresh;
        Ok(())
    }

    pub fn export(&self) -> Result<[Tensor; 2]> {
        let state = self.state.read();
        let ([keys, values], count) = (state.store.entries()?, state.store.len());
        match &state.kind {
            Kind::Fixed { is_filled: false } => Err(self.unfilled().with_code(crate::error::Code::Aborted)),
            Kind::Dense(buckets) => buckets.export([keys, values]),
            _ => Ok([keys.reshaped(&[count])?, values.reshaped(&[&[count], self.value_shape.as_slice()].concat())?]),
        }
    }
}
