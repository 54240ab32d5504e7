//! What a session keeps between runs: variables, other named resources, and packed weights.

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::error::Result;
use crate::tensor::{DType, Dims, Object, Tensor};

/// TensorFlow's `shared_name` for a resource that is new each time its op runs.
pub const ANONYMOUS: &str = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

#[derive(Default)]
pub struct Resources {
    named: Mutex<HashMap<NamedKey, Object>>,
    prepared: Mutex<HashMap<PreparedKey, Weak<dyn Any + Send + Sync>>>,
}

/// A resource's type, container and name.
type NamedKey = (TypeId, Vec<u8>, Vec<u8>);

/// A result's type, its source's address and dtype, and the sizes that describe how the source was read.
type PreparedKey = (TypeId, usize, DType, Dims);

/// Something computed from a constant tensor, such as packed weights.
pub struct Prepared<T> {
    pub value: T,
    /// Keeps the address in the key from being reused, and the values there from being written.
    _source: Tensor,
}

impl Resources {
    /// The `T` of this name, made on first use.
    pub fn get_or_create<T: Any + Send + Sync>(
        &self,
        container: &[u8],
        name: &[u8],
        create: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let (mut named, key) = (self.named.lock(), (TypeId::of::<T>(), container.to_vec(), name.to_vec()));
        if let Some(found) = named.get(&key).and_then(Object::share) {
            return Ok(found);
        }
        let created = Arc::new(create()?);
        named.insert(key, Object::new(created.clone()));
        Ok(created)
    }

    /// What `prepare` makes of `source`, shared by all the plans that read it with the same `layout`.
    pub fn prepared<T: Any + Send + Sync>(
        &self,
        source: &Tensor,
        layout: &[usize],
        prepare: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<Prepared<T>>> {
        let sizes = source.shape().iter().chain(layout).copied().collect();
        let key = (TypeId::of::<T>(), source.as_ptr().addr(), source.dtype(), sizes);
        if let Some(found) = self.prepared.lock().get(&key).and_then(|weak| weak.upgrade()?.downcast().ok()) {
            return Ok(found);
        }
        let made = Arc::new(Prepared { value: prepare()?, _source: source.clone() });
        let mut prepared = self.prepared.lock();
        if prepared.len() == prepared.capacity() {
            prepared.retain(|_, weak| weak.strong_count() > 0);
        }
        prepared.insert(key, Arc::<Prepared<T>>::downgrade(&made));
        Ok(made)
    }
}

/// A scalar resource tensor that refers to `resource`.
pub fn handle<T: Any + Send + Sync>(resource: Arc<T>) -> Result<Tensor> {
    let mut tensor = Tensor::blank(DType::RESOURCE, &[])?;
    tensor.values_mut()[0] = Object::new(resource);
    Ok(tensor)
}

/// The object in a resource tensor, if it is one.
pub fn object(handle: &Tensor) -> Option<&Object> {
    (handle.dtype() == DType::RESOURCE).then(|| handle.values().first())?
}

/// The resource behind a handle. `kind` names a `T` in the error.
pub fn lookup<'a, T: Any>(handle: &'a Tensor, kind: &str) -> Result<&'a T> {
    object(handle).and_then(Object::get).ok_or_else(|| invalid!("the handle ({handle:?}) does not refer to a {kind}"))
}

/// A tensor that runs can replace. Readers get a snapshot: a later write never changes what they hold.
pub struct Variable {
    name: String,
    value: Mutex<Option<Tensor>>,
    version: AtomicU64,
    /// The last version that a plan took for a constant, and how many versions were taken so.
    frozen: Mutex<(u64, u32)>,
}

impl Variable {
    /// A variable that changes after this many freezes is read at run time from then on.
    const MOST_FREEZES: u32 = 3;

    pub fn new(name: String) -> Self {
        Self { name, value: Mutex::new(None), version: AtomicU64::new(1), frozen: Mutex::new((0, 0)) }
    }

    pub fn of(handle: &Tensor) -> Result<&Self> {
        lookup(handle, "variable")
    }

    pub fn is_initialized(&self) -> bool {
        self.value.lock().is_some()
    }

    pub fn read(&self) -> Result<Tensor> {
        self.value.lock().clone().ok_or_else(|| self.uninitialized())
    }

    /// Changes the value, or its absence, with no other writer in between.
    pub fn replace<R>(&self, change: impl FnOnce(&mut Option<Tensor>) -> Result<R>) -> Result<R> {
        let mut value = self.value.lock();
        self.version.fetch_add(1, Ordering::Release);
        change(&mut value)
    }

    /// Writes to the elements, after copying them if a reader holds them.
    pub fn update<R>(&self, change: impl FnOnce(&mut Tensor) -> Result<R>) -> Result<R> {
        self.replace(|value| {
            let value = value.as_mut().ok_or_else(|| self.uninitialized())?;
            if !value.is_unique() {
                *value = value.deep_copy()?;
            }
            change(value)
        })
    }

    /// Grows with every write.
    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    /// The value and its version, for a plan to treat as constant. `None` if there is no value, or it keeps changing.
    pub fn freeze(&self) -> Option<(Tensor, u64)> {
        let (value, mut frozen) = (self.value.lock(), self.frozen.lock());
        let snapshot = (value.clone()?, self.version());
        if frozen.0 != snapshot.1 {
            *frozen = (snapshot.1, frozen.1.saturating_add(1));
        }
        (frozen.1 <= Self::MOST_FREEZES).then_some(snapshot)
    }

    pub fn uninitialized(&self) -> crate::error::Error {
        error!(FailedPrecondition, "variable '{}' is uninitialized; run its initializer or restore it first", self.name)
    }
}
