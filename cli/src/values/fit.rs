//! Gives a value the dtype and the shape that an input takes, where that loses nothing and can mean only one thing.

use tenrill::error::Result;
use tenrill::tensor::{DType, Dim, PartialShape, Tensor};

use crate::compute::cast;

/// Floats may be rounded to other floats. Any other change of an element is an error.
pub fn dtype(value: &Tensor, dtype: DType) -> Result<Tensor> {
    let given = value.dtype();
    if given == dtype {
        return Ok(value.clone());
    }
    let converts = given.is_plain() && dtype.is_plain() && (dtype.is_complex() || !given.is_complex());
    require!(converts, "it holds {given} elements, but the input takes {dtype}")?;
    let converted = cast(value, dtype)?;
    let (before, after, back) = (cast(value, DType::F64)?, cast(&converted, DType::F64)?, cast(&converted, given)?);
    let is_kept = |index: usize| {
        let (before, after, size) = (before.values::<f64>()[index], after.values::<f64>()[index], given.size());
        match dtype.is_float() || dtype.is_complex() {
            true => before.is_finite() == after.is_finite(),
            false => {
                before == after
                    && (given.is_float()
                        || value.bytes()[index * size..][..size] == back.bytes()[index * size..][..size])
            }
        }
    };
    match (0..value.len()).find(|&index| !is_kept(index)) {
        Some(index) => Err(invalid!("element {index}, {}, does not fit in {dtype}", value.element(index))),
        None => Ok(converted),
    }
}

/// One example gains the axis of a batch. Where the batch has a fixed size, several batches may come at once.
pub fn shape(value: Tensor, wanted: &PartialShape) -> Result<Tensor> {
    let given = value.shape().to_vec();
    let fits = |shape: &[usize]| wanted.agrees(&shape.into());
    let is_batches = |shape: &[usize]| match (shape, wanted.dim(0).get()) {
        ([rows, inner @ ..], Some(size)) => {
            *rows > size && rows.is_multiple_of(size) && !inner.is_empty() && fits(&[&[size], inner].concat())
        }
        _ => false,
    };
    let batched = [&[1], &given[..]].concat();
    match () {
        () if fits(&given) || is_batches(&given) => Ok(value),
        () if fits(&batched) => value.reshaped(&batched),
        () => Err(invalid!("it has shape {}, but the input takes {wanted}", PartialShape::from(&given[..]))),
    }
}

/// Elements that came with no shape get the wanted one, if it leaves at most one size open.
pub fn flat(value: Tensor, wanted: &PartialShape) -> Result<Tensor> {
    let Some(sizes) = wanted.dims() else { return Ok(value) };
    let known = sizes.iter().filter_map(|size| size.get()).fold(1, usize::saturating_mul);
    let open = sizes.iter().filter(|size| !size.is_known()).count();
    let rest = value.len().checked_div(known).unwrap_or(0);
    let fits = rest * known == value.len() && (open == 1 || rest == 1);
    require!(fits, "its {} elements do not make up shape {wanted}", value.len())?;
    value.reshaped(&Vec::from_iter(sizes.iter().map(|size| size.get().unwrap_or(rest))))
}

/// Gives a table's rows the shape of the input's rows. A table that is one example, or one vector, is taken as that.
pub fn rows(table: Tensor, wanted: &PartialShape) -> Result<Tensor> {
    let ([rows, columns], sizes) = (table.dims("the table")?, wanted.dims());
    let row = sizes.and_then(|sizes| sizes.get(1..)).map(|inner| inner.iter().copied().collect::<PartialShape>());
    match (sizes, row) {
        (Some([] | [_]), _) if rows == 1 || columns == 1 => flat(table, wanted),
        (Some([_, _, _, ..]), Some(row)) if row.element_count() == Dim::from(columns) => {
            table.reshaped(&[&[rows], &row.to_dims().unwrap_or_default()[..]].concat())
        }
        _ => Ok(table),
    }
}
