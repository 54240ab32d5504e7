//! Loops over strings, spread over the pool, and the checks that string ops have in common.

use std::ops::Range;

use crate::compute::rows::indices;
use crate::error::Result;
use crate::pool;
use crate::tensor::{Element, TString, Tensor};

/// The work of a simple op on a short string.
const COST: usize = 64;

pub fn owned(text: &[u8]) -> Result<TString> {
    TString::build(text.len(), |bytes| bytes.copy_from_slice(text))
}

/// A tensor of strings, each of which `write` appends to an empty buffer, given its index.
pub fn write_strings(shape: &[usize], write: impl Fn(usize, &mut Vec<u8>) -> Result<()> + Sync) -> Result<Tensor> {
    Tensor::build(shape, |output| {
        pool::try_rows(output, 1, 2 * COST, |first, output| {
            let mut buffer = Vec::new();
            (first..).zip(output).try_for_each(|(index, out)| {
                buffer.clear();
                write(index, &mut buffer)?;
                owned(&buffer).map(|text| *out = text)
            })
        })
    })
}

/// As [`write_strings`], with one string for each of `input`.
pub fn rewrite(input: &Tensor, write: impl Fn(&[u8], &mut Vec<u8>) -> Result<()> + Sync) -> Result<Tensor> {
    let texts = input.values::<TString>();
    write_strings(input.shape(), |index, out| write(&texts[index], out))
}

/// One value for each string of `input`.
pub fn map<R: Element>(input: &Tensor, function: impl Fn(&[u8]) -> Result<R> + Sync) -> Result<Tensor> {
    let texts = input.values::<TString>();
    Tensor::build(input.shape(), |output| {
        pool::try_rows(output, 1, COST, |first, output| {
            output.iter_mut().zip(&texts[first..]).try_for_each(|(out, text)| function(text).map(|value| *out = value))
        })
    })
}

pub fn append_joined<'a>(out: &mut Vec<u8>, parts: impl IntoIterator<Item = &'a [u8]>, separator: &[u8]) {
    for (index, part) in parts.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(separator);
        }
        out.extend_from_slice(part);
    }
}

/// Whitespace as C has it.
pub fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub fn trim_start(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_space(byte)).count()..]
}

pub fn trim(text: &[u8]) -> &[u8] {
    let text = trim_start(text);
    &text[..text.len() - text.iter().rev().take_while(|byte| is_space(byte)).count()]
}

/// The rows that a vector of splits cuts `count` values into.
pub fn rows_of(splits: &Tensor, count: usize) -> Result<Vec<Range<usize>>> {
    let (_, bounds) = (splits.dims::<1>("the row splits")?, indices(splits)?);
    let is_partition = bounds.first() == Some(&0) && bounds.last() == Some(&(count as i64)) && bounds.is_sorted();
    require!(is_partition, "the row splits must rise from 0 to {count}, the number of values")?;
    Ok(bounds.windows(2).map(|pair| pair[0] as usize..pair[1] as usize).collect())
}

/// The splits of rows of these lengths.
pub fn splits_of(lengths: impl IntoIterator<Item = usize>) -> impl Iterator<Item = i64> {
    [0].into_iter().chain(lengths).scan(0, |end, length| {
        *end += length as i64;
        Some(*end)
    })
}

/// The indices and the shape of a sparse matrix whose rows have these lengths, and start at column zero.
pub fn sparse_rows(lengths: &[usize]) -> Result<[Tensor; 2]> {
    let places = lengths.iter().zip(0..).flat_map(|(&length, row)| (0..length as i64).map(move |column| [row, column]));
    let indices = Tensor::build::<i64>(&[lengths.iter().sum(), 2], |indices| {
        indices.as_chunks_mut().0.iter_mut().zip(places).for_each(|(out, place)| *out = place);
        Ok(())
    })?;
    Ok([indices, Tensor::vector(&[lengths.len() as i64, lengths.iter().copied().max().unwrap_or(0) as i64])?])
}

/// The shape function of an op whose outputs are a sparse matrix.
pub fn sparse_matrix_shape(node: &mut crate::op::Inference) -> Result<()> {
    node.set(0, [None, Some(2)])?;
    node.set(1, [None])?;
    node.set(2, [2usize])
}
