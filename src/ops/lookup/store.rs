//! Rows of keys and of values, of any dtype, with an index from key to row.

use std::hash::Hash;

use foldhash::HashMap;

use crate::compute::copy::join;
use crate::compute::rows::{NOWHERE, indices, put, take};
use crate::error::{Result, caught};
use crate::memory::{ensure_growth, ensure_room};
use crate::pool;
use crate::tensor::{DType, TString, Tensor};

/// Keys in a form that can be hashed. A key of several elements is spelt as one string.
pub enum Keys<'a> {
    Integers(std::borrow::Cow<'a, [i64]>),
    Strings(std::borrow::Cow<'a, [TString]>),
}

impl<'a> Keys<'a> {
    /// Each `width` elements of `keys` are one key.
    pub fn of(keys: &'a Tensor, width: usize) -> Result<Self> {
        let spell = |key: &[TString]| {
            TString::new(
                key.iter()
                    .flat_map(|part| part.len().to_le_bytes().into_iter().chain(part.iter().copied()))
                    .collect::<Vec<_>>(),
            )
        };
        Ok(match (keys.dtype(), width) {
            (DType::STRING, 1) => Self::Strings(keys.values().into()),
            (DType::STRING, _) => Self::Strings(keys.values().chunks_exact(width).map(spell).collect()),
            (_, 1) => Self::Integers(indices(keys)?),
            (dtype, _) => Self::Strings(keys.bytes().chunks_exact(width * dtype.size()).map(TString::new).collect()),
        })
    }

    /// For each key, whether it is the first of `other`.
    pub fn matches(&self, other: &Keys) -> Vec<bool> {
        match (self, other) {
            (Self::Integers(keys), Keys::Integers(other)) => {
                keys.iter().map(|key| other.first() == Some(key)).collect()
            }
            (Self::Strings(keys), Keys::Strings(other)) => keys.iter().map(|key| other.first() == Some(key)).collect(),
            _ => Vec::new(),
        }
    }
}

/// Evaluates an expression with the keys as a slice, and the store's map for that kind of key.
macro_rules! with_index {
    ($keys:expr, $($borrow:ident)? [$store:expr], |$slice:ident, $map:ident| $body:expr) => {
        match $keys {
            Keys::Integers($slice) => {
                let $map = &$($borrow)? $store.integers;
                $body
            }
            Keys::Strings($slice) => {
                let $map = &$($borrow)? $store.strings;
                $body
            }
        }
    };
}

pub struct Store {
    integers: HashMap<i64, usize>,
    strings: HashMap<TString, usize>,
    /// Matrices with a row for each entry, and room for more.
    keys: Tensor,
    values: Tensor,
    /// The rows below `used` that removed entries left.
    vacant: Vec<usize>,
    used: usize,
}

impl Store {
    /// The dtypes and the numbers of elements of a key and of a value.
    pub fn new(dtypes: [DType; 2], widths: [usize; 2]) -> Result<Self> {
        let (keys, values) = (Tensor::blank(dtypes[0], &[0, widths[0]])?, Tensor::blank(dtypes[1], &[0, widths[1]])?);
        Ok(Self {
            integers: HashMap::default(),
            strings: HashMap::default(),
            keys,
            values,
            vacant: Vec::new(),
            used: 0,
        })
    }

    pub fn len(&self) -> usize {
        self.used - self.vacant.len()
    }

    fn hashable<'a>(&self, keys: &'a Tensor) -> Result<Keys<'a>> {
        Keys::of(keys, self.keys.shape()[1])
    }

    /// The row of each key, or [`NOWHERE`].
    pub fn find(&self, keys: &Tensor) -> Result<Vec<usize>> {
        fn find<K: Hash + Eq + Sync>(keys: &[K], index: &HashMap<K, usize>) -> Vec<usize> {
            let mut rows = vec![NOWHERE; keys.len()];
            pool::rows(&mut rows, 1, 32, |first, rows| {
                rows.iter_mut()
                    .zip(&keys[first..])
                    .for_each(|(row, key)| *row = index.get(key).copied().unwrap_or(NOWHERE));
            });
            rows
        }
        Ok(with_index!(self.hashable(keys)?, [self], |keys, index| find(&keys, index)))
    }

    /// The values in `rows`, as a tensor of `shape`.
    pub fn values_at(&self, rows: &[usize], shape: &[usize]) -> Result<Tensor> {
        take(&self.values, rows, shape)
    }

    /// Sets the value of each key, in order. Gives the rows. A failure adds no key.
    pub fn insert(&mut self, keys: &Tensor, values: &Tensor) -> Result<Vec<usize>> {
        self.reserve(self.used + keys.len() / self.keys.shape()[1])?;
        let hashable = self.hashable(keys)?;
        let mut added = Vec::new();
        // Copying a string can run out of memory.
        let inserted = caught(|| {
            let mut new_row = |position| {
                added.push(position);
                self.vacant.pop().unwrap_or_else(|| {
                    self.used += 1;
                    self.used - 1
                })
            };
            let rows: Vec<usize> = with_index!(&hashable, mut [self], |keys, index| {
                index.try_reserve(keys.len()).map_err(|_| error!(ResourceExhausted, "out of memory for more keys"))?;
                keys.iter().cloned().enumerate().map(|(at, key)| *index.entry(key).or_insert_with(|| new_row(at))).collect()
            });
            put(&mut self.keys, &rows, keys);
            put(&mut self.values, &rows, values);
            Ok(rows)
        });
        if inserted.is_err() {
            with_index!(hashable, mut [self], |keys, index| {
                self.vacant.extend(added.into_iter().filter_map(|position| index.remove(&keys[position])));
            });
        }
        inserted
    }

    fn reserve(&mut self, rows: usize) -> Result<()> {
        for matrix in [&mut self.keys, &mut self.values].into_iter().filter(|matrix| matrix.shape()[0] < rows) {
            let larger = Tensor::blank(matrix.dtype(), &[rows.max(2 * matrix.shape()[0]), matrix.shape()[1]])?;
            *matrix = join([&*matrix], 1, larger);
        }
        Ok(())
    }

    pub fn remove(&mut self, keys: &Tensor) -> Result<()> {
        ensure_growth(self.vacant.len(), keys.len(), 2 * size_of::<usize>())?;
        with_index!(self.hashable(keys)?, mut [self], |keys, index| {
            self.vacant.extend(keys.iter().filter_map(|key| index.remove(key)));
        });
        Ok(())
    }

    /// The keys and the values, as matrices, in an order that depends only on what was done to the store.
    pub fn entries(&self) -> Result<[Tensor; 2]> {
        ensure_room(self.len() * size_of::<usize>())?;
        let mut rows: Vec<usize> = self.integers.values().chain(self.strings.values()).copied().collect();
        rows.sort_unstable();
        let picked = |matrix: &Tensor| take(matrix, &rows, &[rows.len(), matrix.shape()[1]]);
        Ok([picked(&self.keys)?, picked(&self.values)?])
    }
}
