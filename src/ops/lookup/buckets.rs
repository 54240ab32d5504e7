//! The open-addressed layout in which dense tables are exported and imported, and so stored in checkpoints.

use super::store::Keys;
use crate::compute::hash::murmur;
use crate::compute::rows::{NOWHERE, filled, indices, put, scratch, take};
use crate::error::Result;
use crate::op::NodeView;
use crate::tensor::{DType, TString, Tensor};

#[derive(Clone)]
pub struct Buckets {
    /// The keys that stand for an empty bucket and, if there is a second, for one whose entry was removed.
    markers: Vec<Tensor>,
    count: usize,
    most_load: f32,
}

fn check_count(count: usize) -> Result<usize> {
    require!(
        count >= 4 && count.is_power_of_two(),
        "the number of buckets must be a power of two from 4, not {count}"
    )?;
    Ok(count)
}

impl Buckets {
    /// A dense table's settings, without its markers.
    pub fn of(node: &NodeView) -> Result<Self> {
        let most_load = node.attr("max_load_factor")?;
        require!(most_load > 0.0 && most_load < 1.0, "max_load_factor must be between 0 and 1, not {most_load}")?;
        Ok(Self { markers: Vec::new(), count: check_count(node.attr("initial_num_buckets")?)?, most_load })
    }

    pub fn with_markers(&self, markers: Vec<Tensor>) -> Result<Self> {
        let empty = &markers[0];
        require!(empty.rank() <= 1 && !empty.is_empty(), "the empty key must be a scalar or a vector, not {empty:?}")?;
        if let Some(deleted) = markers.get(1) {
            require!(deleted.shape() == empty.shape(), "the deleted key {deleted:?} must have the shape of {empty:?}")?;
            require!(deleted != empty, "the empty key and the deleted key must differ")?;
        }
        Ok(Self { markers, ..*self })
    }

    pub fn key_shape(&self) -> &[usize] {
        self.markers[0].shape()
    }

    /// Whether each key is a marker.
    fn marked(&self, keys: &Tensor) -> Result<Vec<bool>> {
        let width = self.markers[0].len();
        let (hashable, mut marked) = (Keys::of(keys, width)?, vec![false; keys.len() / width]);
        for marker in &self.markers {
            marked.iter_mut().zip(hashable.matches(&Keys::of(marker, width)?)).for_each(|(any, this)| *any |= this);
        }
        Ok(marked)
    }

    pub fn check_keys(&self, keys: &Tensor) -> Result<()> {
        require!(!self.marked(keys)?.contains(&true), "the empty key and the deleted key cannot be used as keys")
    }

    pub fn make_room(&mut self, entries: usize) {
        while entries as f32 > self.count as f32 * self.most_load && self.count < 1 << 62 {
            self.count *= 2;
        }
    }

    /// Spreads entries over the buckets, where TensorFlow's probing would find them.
    pub fn export(&self, [keys, values]: [Tensor; 2]) -> Result<[Tensor; 2]> {
        let hashes: Vec<u64> = match keys.dtype() {
            DType::STRING => keys.values::<TString>().iter().map(|key| murmur(key)).collect(),
            _ => indices(&keys)?.iter().map(|key| key.cast_unsigned()).collect(),
        };
        let chain =
            |a: u64, b: &u64| a ^ b.wrapping_add(0x9e37_79b9_7f4a_7800).wrapping_add(a << 10).wrapping_add(a >> 4);
        let (mut owners, mut places) = (scratch(self.count, NOWHERE)?, Vec::new());
        for (entry, parts) in hashes.chunks_exact(keys.shape()[1]).enumerate() {
            let mut bucket = if let [only] = parts { *only } else { parts.iter().fold(0, chain) } as usize % self.count;
            for probe in 1..=self.count {
                if owners[bucket] == NOWHERE {
                    break;
                }
                bucket = (bucket + probe) % self.count;
            }
            owners[bucket] = entry;
            places.push(bucket);
        }
        let mut spread = filled(&[self.count, keys.shape()[1]], &self.markers[0])?;
        put(&mut spread, &places, &keys);
        Ok([spread, take(&values, &owners, &[self.count, values.shape()[1]])?])
    }

    /// The entries among exported buckets, whose number becomes this table's.
    pub fn import(&mut self, keys: &Tensor, values: &Tensor, value_width: usize) -> Result<[Tensor; 2]> {
        let (marked, key_width) = (self.marked(keys)?, self.markers[0].len());
        let fit = keys.len() == marked.len() * key_width && values.len() == marked.len().saturating_mul(value_width);
        require!(fit, "{keys:?} and {values:?} are not a key and a value for each bucket")?;
        self.count = marked.len().next_power_of_two().max(4);
        let rows: Vec<usize> = (0..marked.len()).filter(|&row| !marked[row]).collect();
        Ok([take(keys, &rows, &[rows.len(), key_width])?, take(values, &rows, &[rows.len(), value_width])?])
    }
}
