//! Ragged tensors inside variants, as loops and datasets carry them.

use std::sync::Arc;

use super::gradients;
use super::splits::{Ragged, Splits, uniform_levels};
use crate::compute::copy::join;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::with_size;
use crate::tensor::{DType, Dim, Dims, Object, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("RaggedTensorToVariant", encode_shape, encode).gradient(gradients::encode),
    Op::new("RaggedTensorFromVariant", decode_shape, decode).gradient(gradients::decode),
    Op::new("RaggedTensorToVariantGradient", |node| node.set(0, node.shape_in(2, "the values' shape")?), gradient)
        .gradient(gradients::encode_gradient),
]);

fn wrapped(ragged: Ragged) -> Object {
    Object::new(Arc::new(ragged))
}

fn unwrapped(object: &Object) -> Result<&Ragged> {
    object.get().ok_or_else(|| invalid!("the variant does not hold a ragged tensor"))
}

fn encode_shape(node: &mut Inference) -> Result<()> {
    let depth = node.inputs.len() - 1;
    (0..depth).try_for_each(|input| node.shape(input).with_rank::<1>("the row splits").map(drop))?;
    if !node.attr::<bool>("batched_input")? {
        return node.set(0, PartialShape::SCALAR);
    }
    node.set(0, [node.shape(0).dim(0).get().and_then(|size| size.checked_sub(depth.min(1)))])
}

fn encode(setup: &Setup) -> Result<Kernel> {
    let is_batched: bool = setup.attr("batched_input")?;
    kernel(move |inputs| {
        let depth = inputs.count() - 1;
        let whole = Ragged::new(inputs.iter().take(depth), &inputs[depth].clone().into_retained()?)?;
        if !is_batched {
            return Tensor::scalar(wrapped(whole));
        }
        let shape = whole.values.shape();
        require!(!shape.is_empty(), "a scalar is not a batch")?;
        let width: usize = shape[1..].iter().product();
        let item = |row: usize| {
            let Some(outer) = whole.levels.first() else {
                return Ragged { levels: Vec::new(), values: whole.values.window(row * width, &shape[1..]) };
            };
            let mut levels = vec![Splits::default(); depth - 1];
            let rows = whole.copy_rows(1, outer.items(row..row + 1), &mut levels);
            Ragged { levels, values: whole.values.window(rows.start * width, &with_size(shape, 0, rows.len())) }
        };
        Tensor::collect(&[whole.rows_at(0)], (0..whole.rows_at(0)).map(item).map(wrapped))
    })
}

fn decode_shape(node: &mut Inference) -> Result<()> {
    let (inner, depth): (i64, _) = (node.attr("input_ragged_rank")?, node.outputs.len() - 1);
    let fits =
        inner == -1 || node.shape(0).rank().is_none_or(|rank| inner.checked_add(rank as i64) == Some(depth as i64));
    require!(fits, "variants of shape {} and ragged rank {inner} do not give ragged rank {depth}", node.shape(0))?;
    (0..depth).try_for_each(|output| node.set(output, [Dim::UNKNOWN]))
}

fn decode(setup: &Setup) -> Result<Kernel> {
    let (declared, depth): (i64, _) = (setup.attr("input_ragged_rank")?, setup.output_dtypes.len() - 1);
    let (dtype, splits_dtype) = (setup.output_dtypes[depth], setup.attr("Tsplits")?);
    kernel(move |inputs| {
        let encoded = &inputs[0];
        // A dense result stacks a vector of dense items.
        let is_stack = depth == 0 && encoded.rank() == 1 && declared == -1;
        let inner = if is_stack { Some(0) } else { depth.checked_sub(encoded.rank()) };
        let inner = inner.filter(|&inner| declared == -1 || declared == inner as i64);
        let inner =
            inner.ok_or_else(|| invalid!("{encoded:?} of ragged rank {declared} does not give ragged rank {depth}"))?;
        let items = encoded.values().iter().map(unwrapped).collect::<Result<Vec<_>>>()?;
        for Ragged { levels, values } in &items {
            let fits = levels.len() == inner && values.dtype() == dtype;
            require!(
                fits,
                "expected {dtype} of ragged rank {inner}, but found {values:?} of ragged rank {}",
                levels.len()
            )?;
        }
        match encoded.rank() {
            0 => items[0].clone(),
            _ if is_stack => Ragged { levels: Vec::new(), values: stacked(&items, dtype)? },
            _ => concatenated(&items, encoded.shape(), inner, dtype)?,
        }
        .into_outputs(splits_dtype)
    })
}

fn stacked(items: &[&Ragged], dtype: DType) -> Result<Tensor> {
    let row = items.first().map_or(&[][..], |item| item.values.shape());
    items.iter().try_for_each(|item| {
        require!(item.values.shape() == row, "cannot stack shape {row:?} with {:?}", item.values)
    })?;
    Ok(join(items.iter().map(|item| &item.values), 1, Tensor::blank(dtype, &[&[items.len()], row].concat())?))
}

/// One ragged tensor whose outer axes have `shape`, and whose rows there are `items` of ragged rank `depth`.
fn concatenated(items: &[&Ragged], shape: &[usize], depth: usize, dtype: DType) -> Result<Ragged> {
    let mut values_shape = items.first().map_or(Dims::from([0]), |item| item.values.shape().into());
    require!(!values_shape.is_empty(), "scalars cannot be the rows of a ragged tensor")?;
    values_shape[0] = 0;
    let mut levels = vec![Splits::default(); depth + 1];
    for item in items {
        let fits = item.values.shape().get(1..) == values_shape.get(1..);
        require!(fits, "cannot join values {:?} with {:?}", items[0].values, item.values)?;
        levels[0].push(item.rows_at(0));
        item.copy_rows(0, 0..item.rows_at(0), &mut levels[1..]);
        values_shape[0] = values_shape[0].saturating_add(item.values.shape()[0]);
    }
    let values = join(items.iter().map(|item| &item.values), 1, Tensor::blank(dtype, &values_shape)?);
    Ok(Ragged { levels: uniform_levels(shape)?.into_iter().chain(levels).collect(), values })
}

/// An empty variant is the gradient of a row that nothing used.
fn gradient(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        let (gradients, shape) = (inputs[0].values::<Object>(), inputs[2].to_dims("the values' shape")?);
        let (mut output, width) = (Tensor::zeros(dtype, &shape)?, shape.iter().skip(1).product::<usize>());
        // For values that are not ragged, Python passes a scalar in place of the splits.
        let splits = (inputs[0].rank() > 0 && inputs[1].len() > 1).then(|| Splits::new(&inputs[1])).transpose()?;
        let (mut lengths, mut start) =
            (splits.iter().flat_map(Splits::iter).map(|rows| rows.len().saturating_mul(width)), 0usize);
        for gradient in gradients {
            let length = lengths.next().unwrap_or(width);
            let Some(Ragged { values, .. }) = gradient.get() else {
                start = start.saturating_add(length);
                continue;
            };
            let end = start.saturating_add(values.len());
            require!(
                values.dtype() == dtype && end <= output.len(),
                "the gradient {values:?} does not fit in {output:?}"
            )?;
            with_storage!(values.storage(), T => output.values_mut::<T>()[start..end].clone_from_slice(values.values()));
            start = end;
        }
        Ok(output)
    })
}
