//! Ragged tensors as ops take them: nested row splits, and flat values.

use std::ops::Range;

use crate::compute::rows::{indices, scratch};
use crate::error::Result;
use crate::tensor::{DType, Tensor};

/// Where each row starts among the items of the next level, and where the last ends. Never empty, and ascending.
#[derive(Clone)]
pub struct Splits(Vec<usize>);

impl Default for Splits {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Splits {
    pub fn new(tensor: &Tensor) -> Result<Self> {
        require!(tensor.rank() == 1 && !tensor.is_empty(), "row splits must be a vector with entries, not {tensor:?}")?;
        let splits = indices(tensor)?;
        require!(splits[0] >= 0 && splits.is_sorted(), "row splits must ascend, and not be negative")?;
        Ok(Self(splits.iter().map(|&split| split as usize).collect()))
    }

    pub fn rows(&self) -> usize {
        self.0.len() - 1
    }

    /// The items of some rows.
    pub fn items(&self, rows: Range<usize>) -> Range<usize> {
        self.0[rows.start]..self.0[rows.end]
    }

    pub fn all_items(&self) -> Range<usize> {
        self.items(0..self.rows())
    }

    /// The items of each row.
    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        self.0.windows(2).map(|ends| ends[0]..ends[1])
    }

    pub fn longest_row(&self) -> usize {
        self.iter().map(|items| items.len()).max().unwrap_or(0)
    }

    /// Adds a row of `length` items.
    pub fn push(&mut self, length: usize) {
        self.0.push(self.all_items().end.saturating_add(length));
    }

    /// Adds rows as long as some of `other`'s, and gives the items that they have there.
    pub fn append(&mut self, other: &Self, rows: Range<usize>) -> Range<usize> {
        rows.clone().for_each(|row| self.push(other.items(row..row + 1).len()));
        other.items(rows)
    }

    pub fn to_tensor(&self, dtype: DType) -> Result<Tensor> {
        let total = self.all_items().end;
        require!(total <= i64::MAX as usize, "a ragged tensor cannot have {total} items")?;
        Tensor::from_integers(dtype, &[self.0.len()], self.0.iter().map(|&split| split as i64))
    }
}

/// The splits of every level reach no further than the next level's rows.
#[derive(Clone)]
pub struct Ragged {
    pub levels: Vec<Splits>,
    pub values: Tensor,
}

impl Ragged {
    pub fn new<'a>(splits: impl Iterator<Item = &'a Tensor>, values: &Tensor) -> Result<Self> {
        let ragged = Self { levels: splits.map(Splits::new).collect::<Result<_>>()?, values: values.clone() };
        require!(ragged.levels.is_empty() || values.rank() > 0, "the values of a ragged tensor cannot be a scalar")?;
        for (level, splits) in ragged.levels.iter().enumerate() {
            let (end, count) = (splits.all_items().end, ragged.rows_at(level + 1));
            require!(end <= count, "row splits reach {end}, but there are only {count} items to split")?;
        }
        Ok(ragged)
    }

    /// The number of rows of a level, where the values are the last.
    pub fn rows_at(&self, level: usize) -> usize {
        self.levels.get(level).map_or_else(|| self.values.shape().first().copied().unwrap_or(1), Splits::rows)
    }

    /// Adds some rows of `level`, and all below them, to `targets`. Gives the rows of the values that they hold.
    pub fn copy_rows(&self, level: usize, rows: Range<usize>, targets: &mut [Splits]) -> Range<usize> {
        self.levels[level..].iter().zip(targets).fold(rows, |rows, (own, target)| target.append(own, rows))
    }

    /// The splits and then the values, as an op's outputs.
    pub fn into_outputs(self, dtype: DType) -> Result<Vec<Tensor>> {
        self.levels.iter().map(|splits| splits.to_tensor(dtype)).chain([Ok(self.values)]).collect()
    }
}

/// The levels that spell the axes of a dense shape after its first.
pub fn uniform_levels(shape: &[usize]) -> Result<Vec<Splits>> {
    let level = |axis: usize| {
        let mut splits = scratch(shape[..axis].iter().product::<usize>() + 1, 0)?;
        splits.iter_mut().enumerate().for_each(|(row, split)| *split = row * shape[axis]);
        Ok(Splits(splits))
    };
    (1..shape.len()).map(level).collect()
}
