//! A tensor as sets or sequences along its last axis.

use std::ops::Range;

use super::coordinates::{Indices, Sparse};
use super::merge::union;
use crate::compute::rows::{NOWHERE, position, scratch};
use crate::error::Result;
use crate::tensor::{Dims, Tensor};

/// Runs of values that agree on all axes but the last.
pub struct Groups<'a> {
    pub values: &'a Tensor,
    /// The shape without its last axis.
    pub shape: Dims,
    /// The index of each group, one after another.
    keys: Vec<i64>,
    /// Where each group starts among the values, and where the last ends.
    bounds: Vec<usize>,
}

fn outer_shape(shape: &[usize]) -> Result<Dims> {
    require!(shape.len() >= 2, "the input must have rank 2 or more, but has shape {shape:?}")?;
    Ok(Dims::from(&shape[..shape.len() - 1]))
}

impl<'a> Groups<'a> {
    /// Only neighbouring entries are grouped.
    pub fn of_sparse(sparse: &Sparse<'a>) -> Result<Self> {
        let (shape, mut keys, mut bounds) = (outer_shape(&sparse.shape)?, Vec::new(), Vec::new());
        for (entry, key) in sparse.entries().map(|index| &index[..shape.len()]).enumerate() {
            if !keys.ends_with(key) {
                keys.extend_from_slice(key);
                bounds.push(entry);
            }
        }
        bounds.push(sparse.indices.count);
        Ok(Self { values: sparse.values, shape, keys, bounds })
    }

    pub fn of_dense(values: &'a Tensor) -> Result<Self> {
        let shape = outer_shape(values.shape())?;
        let width = values.shape()[shape.len()].max(1);
        let mut keys = scratch(values.len() / width * shape.len(), 0)?;
        for (mut rest, key) in keys.chunks_exact_mut(shape.len()).enumerate() {
            for (at, &size) in key.iter_mut().zip(&shape).rev() {
                (*at, rest) = ((rest % size) as i64, rest / size);
            }
        }
        Ok(Self { values, shape, keys, bounds: (0..=values.len()).step_by(width).collect() })
    }

    fn keys(&self) -> Indices<'_> {
        Indices::from_flat(&self.keys, self.shape.len())
    }

    fn members(&self, group: usize) -> Range<usize> {
        if group == NOWHERE { 0..0 } else { self.bounds[group]..self.bounds[group + 1] }
    }

    /// Each group's index, and where its values lie.
    pub fn iter(&self) -> impl Iterator<Item = (&[i64], Range<usize>)> {
        self.keys().iter().enumerate().map(|(group, key)| (key, self.members(group)))
    }

    /// Each index that either side has a group at, and where the values of both lie.
    pub fn paired<'b>(&'b self, other: &'b Self) -> impl Iterator<Item = (&'b [i64], [Range<usize>; 2])> {
        union(self.keys(), other.keys()).map(|(key, [own, others])| (key, [self.members(own), other.members(others)]))
    }
}

/// The offset of a group's index in a dense tensor of `shape`.
pub fn offset(key: &[i64], shape: &[usize]) -> Result<usize> {
    key.iter().zip(shape).try_fold(0, |offset, (&at, &size)| Ok(offset * size + position(at, size, "index")?))
}
