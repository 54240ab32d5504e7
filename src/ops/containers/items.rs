//! Moves between one tensor and a row of items, some of which may not have been written.

use crate::compute::copy::join;
use crate::error::Result;
use crate::memory::ensure_growth;
use crate::tensor::{DType, Dims, PartialShape, Tensor, dims_from};

pub type Item = Option<Tensor>;

/// The most items in a list or an array, where even an unwritten one takes memory.
const MOST_ITEMS: usize = 1 << 24;

/// Goes before `added` items join `count`.
pub fn make_room(count: usize, added: usize) -> Result<()> {
    match count.saturating_add(added) {
        0..=MOST_ITEMS => ensure_growth(count, added, 3 * size_of::<Item>()),
        total => Err(error!(ResourceExhausted, "cannot hold {total} items; the limit is {MOST_ITEMS}")),
    }
}

pub fn resize(items: &mut Vec<Item>, count: usize) -> Result<()> {
    make_room(items.len(), count.saturating_sub(items.len()))?;
    items.resize(count, None);
    Ok(())
}

/// A scalar that counts or indexes items.
pub fn count_in(tensor: &Tensor, what: &str) -> Result<usize> {
    let value = *tensor.to_scalar::<i32>(what)?;
    usize::try_from(value).map_err(|_| invalid!("{what} must not be negative, but is {value}"))
}

/// The slices along the first axis. They share the tensor's memory.
pub fn unstack(tensor: &Tensor) -> Result<Vec<Tensor>> {
    let (&count, shape) = tensor.shape().split_first().ok_or_else(|| invalid!("a scalar has no items"))?;
    make_room(0, count)?;
    let (tensor, len) = (tensor.clone().into_retained()?, shape.iter().product::<usize>());
    Ok((0..count).map(|index| tensor.window(index * len, shape)).collect())
}

/// Runs of `lengths` slices along the first axis.
pub fn split(tensor: &Tensor, lengths: &Tensor) -> Result<Vec<Tensor>> {
    lengths.dims::<1>("the lengths")?;
    let (lengths, tensor) = (dims_from(lengths.values())?, tensor.clone().into_retained()?);
    let total = lengths.iter().try_fold(0usize, |total, &length| total.checked_add(length));
    require!(
        tensor.rank() > 0 && total == Some(tensor.shape()[0]),
        "lengths {lengths:?} do not add up to the rows of {tensor:?}"
    )?;
    let (mut shape, mut start) = (Dims::from(tensor.shape()), 0);
    let next = |length| {
        shape[0] = length;
        let part = tensor.window(start, &shape);
        start += part.len();
        part
    };
    Ok(lengths.into_iter().map(next).collect())
}

/// The shape that all written items share with `declared`, which must settle it.
pub fn settled_shape<'a>(declared: &PartialShape, items: impl IntoIterator<Item = &'a [usize]>) -> Result<Dims> {
    let (mut shape, mut last) = (declared.clone(), None);
    for item in items {
        if last.replace(item) != Some(item) {
            shape = shape.merge(&item.into())?;
        }
    }
    shape.to_dims().ok_or_else(|| invalid!("the items' shape is needed, but is known only as {shape}"))
}

/// Stacks items of one shape. Unwritten ones are zeros.
pub fn stack(items: &[Option<&Tensor>], dtype: DType, declared: &PartialShape) -> Result<Tensor> {
    let shape = settled_shape(declared, items.iter().flatten().map(|item| item.shape()))?;
    let zeros = items.contains(&None).then(|| Tensor::zeros(dtype, &shape)).transpose()?;
    let output = Tensor::blank(dtype, &[&[items.len()], &*shape].concat())?;
    Ok(join(items.iter().filter_map(|item| item.or(zeros.as_ref())), 1, output))
}

/// Joins items along their first axis, past which each has shape `row`. Also gives their lengths.
pub fn concat(items: &[Tensor], dtype: DType, row: &PartialShape) -> Result<[Tensor; 2]> {
    require!(items.iter().all(|item| item.rank() > 0), "scalars cannot be concatenated; stack them instead")?;
    let row = settled_shape(row, items.iter().map(|item| &item.shape()[1..]))?;
    let lengths = || items.iter().map(|item| item.shape()[0]);
    let output = Tensor::blank(dtype, &[&[lengths().fold(0, usize::saturating_add)], &*row].concat())?;
    Ok([join(items, 1, output), Tensor::collect(&[items.len()], lengths().map(|length| length as i64))?])
}

/// A shape without its first axis.
pub fn row_shape(shape: &PartialShape) -> Result<PartialShape> {
    shape.with_rank_at_least(1, "the tensor")?.map(|sizes| Ok(sizes[1..].into()))
}
