//! Prepared ops, by op type, attributes and the dtypes of the inputs.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::prepared::Prepared;
use crate::error::Result;
use crate::op::{AttrValue, Attrs, DTypes, OpType};
use crate::resource::ANONYMOUS;
use crate::tensor::DType;

const MOST_ENTRIES: usize = 4096;

#[derive(Default)]
pub struct Cache {
    hashing: foldhash::fast::RandomState,
    /// By their keys' hashes. A key that collides with another replaces it.
    entries: RwLock<HashMap<u64, Entry>>,
}

struct Entry {
    /// As the caller set them.
    attrs: Attrs,
    dtypes: DTypes,
    prepared: Arc<Prepared>,
}

impl Cache {
    #[inline]
    pub fn get_or_prepare(
        &self,
        op: &Arc<OpType>,
        attrs: &Attrs,
        dtypes: &[DType],
        prepare: impl FnOnce() -> Result<Prepared>,
    ) -> Result<Arc<Prepared>> {
        let Some(hash) = self.hash(op, attrs, dtypes) else { return prepare().map(Arc::new) };
        let find = |entries: &HashMap<u64, Entry>| {
            let entry = entries.get(&hash)?;
            let fits = Arc::ptr_eq(&entry.prepared.op, op) && *entry.dtypes == *dtypes && entry.attrs == *attrs;
            fits.then(|| entry.prepared.clone())
        };
        if let Some(found) = find(&self.entries.read()) {
            return Ok(found);
        }
        let (prepared, mut entries) = (Arc::new(prepare()?), self.entries.write());
        // Threads that meet a new op together must share its state.
        if let Some(found) = find(&entries) {
            return Ok(found);
        }
        if entries.len() >= MOST_ENTRIES {
            make_room(&mut entries);
        }
        entries.insert(hash, Entry { attrs: attrs.clone(), dtypes: dtypes.into(), prepared: prepared.clone() });
        Ok(prepared)
    }

    pub fn retain(&self, keeps: impl Fn(&Prepared) -> bool) {
        self.entries.write().retain(|_, entry| keeps(&entry.prepared));
    }

    /// `None` for an op that is not worth keeping, or must not be kept.
    #[inline]
    fn hash(&self, op: &Arc<OpType>, attrs: &Attrs, dtypes: &[DType]) -> Option<u64> {
        let mut hasher = self.hashing.build_hasher();
        (Arc::as_ptr(op), dtypes).hash(&mut hasher);
        for (name, value) in attrs.iter() {
            (name, value.items().len()).hash(&mut hasher);
            for item in value.items() {
                match item {
                    AttrValue::Tensor(_) => return None,
                    AttrValue::String(text) if text == ANONYMOUS => return None,
                    AttrValue::String(text) => text.hash(&mut hasher),
                    AttrValue::Int(value) => value.hash(&mut hasher),
                    AttrValue::Float(value) => value.to_bits().hash(&mut hasher),
                    AttrValue::Bool(value) => value.hash(&mut hasher),
                    AttrValue::Type(dtype) => dtype.hash(&mut hasher),
                    AttrValue::Shape(shape) => shape.hash(&mut hasher),
                    AttrValue::Func(function) => function.name.hash(&mut hasher),
                    AttrValue::Unset | AttrValue::Placeholder(_) | AttrValue::List(_) => {}
                }
            }
        }
        Some(hasher.finish())
    }
}

/// Stateful ops go last, since a seeded random op that is prepared again starts its stream again.
#[cold]
fn make_room(entries: &mut HashMap<u64, Entry>) {
    entries.retain(|_, entry| entry.prepared.op.signature.def.is_stateful);
    let excess = entries.len().saturating_sub(MOST_ENTRIES / 4 * 3);
    entries.extract_if(|_, _| true).take(excess).for_each(drop);
}
