//! One feature's values across a batch of examples, and the dense, sparse and ragged tensors that they make.

use super::each::splits_of;
use super::wire::{Values, for_members};
use crate::compute::rows::filled;
use crate::error::Result;
use crate::tensor::{DType, Dims, Element, PartialShape, Tensor, element_count};

pub struct Column {
    /// A vector.
    pub values: Tensor,
    /// How many values each row has, if it has the feature. A row is an example, or a step of a sequence.
    counts: Vec<Option<usize>>,
    /// For a feature list, how many steps each example has, if it has the list.
    steps: Option<Vec<Option<usize>>>,
    /// The batch axis, or no axis for a single example.
    batch: Dims,
}

fn longest(counts: &[Option<usize>]) -> usize {
    counts.iter().flatten().copied().max().unwrap_or(0)
}

fn or_zero(counts: &[Option<usize>]) -> impl Iterator<Item = usize> {
    counts.iter().map(|count| count.unwrap_or(0))
}

impl Column {
    /// Reads each example's `Feature`, or its `FeatureList`.
    pub fn read<'a>(
        found: impl Iterator<Item = Option<&'a [u8]>>,
        dtype: DType,
        is_list: bool,
        batch: &[usize],
    ) -> Result<Self> {
        let (mut values, mut counts, mut steps) = (Values::new(dtype), Vec::new(), Vec::new());
        for (example, message) in found.enumerate() {
            let before = counts.len();
            let mut read_row = |feature| values.append(feature).map(|count| counts.push(count));
            match message {
                Some(list) if is_list => for_members(list, 1, read_row),
                None if is_list => Ok(()),
                feature => read_row(feature.unwrap_or_default()),
            }
            .map_err(|error| error.within(format_args!("example {example}")))?;
            steps.extend(is_list.then_some(message.map(|_| counts.len() - before)));
        }
        Ok(Self { values: values.to_vector()?, counts, steps: is_list.then_some(steps), batch: batch.into() })
    }

    /// The indices and the dense shape of the values as a sparse tensor.
    pub fn sparse(&self) -> Result<[Tensor; 2]> {
        let (first, rank) = (1 - self.batch.len(), self.batch.len() + 1 + usize::from(self.steps.is_some()));
        let (mut counts, mut indices) = (or_zero(&self.counts), Vec::with_capacity(self.values.len() * rank));
        for example in 0..self.batch.iter().product() {
            for (step, count) in
                counts.by_ref().take(self.steps.as_ref().map_or(1, |steps| steps[example].unwrap_or(0))).enumerate()
            {
                let row = &[example as i64, step as i64][first..first + rank - 1];
                for place in 0..count as i64 {
                    indices.extend_from_slice(row);
                    indices.push(place);
                }
            }
        }
        let sizes = self.batch.iter().copied().chain(self.steps.as_deref().map(longest)).chain([longest(&self.counts)]);
        Ok([
            Tensor::collect(&[self.values.len(), rank], indices)?,
            Tensor::collect(&[rank], sizes.map(|size| size as i64))?,
        ])
    }

    /// The splits of the values into rows.
    pub fn row_splits(&self, dtype: DType) -> Result<Tensor> {
        Tensor::from_integers(dtype, &[self.counts.len() + 1], splits_of(or_zero(&self.counts)))
    }

    /// The splits of a feature list's steps into examples.
    pub fn step_splits(&self, dtype: DType) -> Result<Tensor> {
        let steps = self.steps.as_deref().unwrap_or_default();
        Tensor::from_integers(dtype, &[steps.len() + 1], splits_of(or_zero(steps)))
    }

    /// A tensor of `filler`, broadcast, in which each example's values start its row.
    fn padded(&self, sizes: &[usize], filler: &Tensor, counts: impl Iterator<Item = usize>) -> Result<Tensor> {
        fn place<T: Element>(
            mut values: &[T],
            rows: std::slice::ChunksExactMut<T>,
            counts: impl Iterator<Item = usize>,
        ) {
            rows.zip(counts)
                .for_each(|(row, count)| row[..count].clone_from_slice(values.split_off(..count).unwrap_or_default()));
        }
        let shape = [&self.batch, sizes].concat();
        if element_count(&shape)? == self.values.len() {
            return self.values.clone().reshaped(&shape);
        }
        let (mut output, width) = (filled(&shape, filler)?, sizes.iter().product());
        with_storage!(output.storage(), T => place::<T>(self.values.values(), output.values_mut().chunks_exact_mut(width), counts));
        Ok(output)
    }

    /// Each example's values in `shape`. If its first size is open, the rows are padded with `default`; otherwise
    /// `default`, unless it is empty, stands for a missing feature.
    pub fn dense(&self, shape: &PartialShape, default: &Tensor) -> Result<Tensor> {
        if let Some(sizes) = shape.to_dims() {
            let width = element_count(&sizes)?;
            require!(
                default.is_empty() || default.shape() == sizes.as_slice(),
                "the default {default:?} must have shape {shape}"
            )?;
            for (example, count) in self.counts.iter().enumerate() {
                require!(count.is_some() || !default.is_empty(), "it is required, but example {example} lacks it")?;
                require!(
                    count.is_none_or(|count| count == width),
                    "example {example} has {} values, not {width}",
                    count.unwrap_or(0)
                )?;
            }
            return self.padded(&sizes, default, or_zero(&self.counts));
        }
        let inner = shape.map(|sizes| Ok(sizes[1..].into()))?.to_dims();
        let inner = inner.ok_or_else(|| invalid!("only the first size of shape {shape} may be unknown"))?;
        let width = element_count(&inner)?;
        require!(default.len() == 1, "the padding must be one value, not {default:?}")?;
        if let Some(count) = or_zero(&self.counts).find(|count| !count.is_multiple_of(width)) {
            return Err(invalid!("{count} values do not fill shape {shape}"));
        }
        let sizes = [&[longest(&self.counts) / width.max(1)], inner.as_slice()].concat();
        self.padded(&sizes, &default.clone().reshaped(&[])?, or_zero(&self.counts))
    }

    /// A feature list's steps, each in `shape` and padded with zeros, and each example's number of steps.
    pub fn dense_steps(&self, shape: &PartialShape, may_be_missing: bool) -> Result<[Tensor; 2]> {
        let inner = shape.to_dims().ok_or_else(|| invalid!("the shape of a step must be known, not {shape}"))?;
        let (width, steps) = (element_count(&inner)?, self.steps.as_deref().unwrap_or_default());
        require!(may_be_missing || !steps.contains(&None), "it is required, but an example lacks it")?;
        if let Some(count) = or_zero(&self.counts).find(|&count| count != width) {
            return Err(invalid!("a step has {count} values, not {width}"));
        }
        let (sizes, zero) = ([&[longest(steps)], inner.as_slice()].concat(), Tensor::zeros(self.values.dtype(), &[])?);
        let lengths = Tensor::collect(&self.batch, or_zero(steps).map(|count| count as i64))?;
        Ok([self.padded(&sizes, &zero, or_zero(steps).map(|count| count * width))?, lengths])
    }
}
