//! Feature crosses: for each row, every way to take one feature from each column, joined or hashed.

use std::io::Write;
use std::ops::Range;

use super::each::{map, owned, rows_of, sparse_matrix_shape, sparse_rows, splits_of};
use super::hashing::keyed_hash;
use crate::compute::hash::{chain_fingerprints, fingerprint};
use crate::compute::rows::scratch;
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{DType, Dim, Element, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SparseCross", sparse_matrix_shape, sparse_cross),
    Op::new("SparseCrossV2", sparse_matrix_shape, sparse_cross),
    Op::new("SparseCrossHashed", sparse_matrix_shape, sparse_cross),
    Op::new("RaggedCross", ragged_shape, ragged_cross),
]);

const SEPARATOR: &[u8] = b"_X_";

/// Strings or integers, and which of them each row has.
struct Column<'a> {
    values: &'a Tensor,
    rows: Vec<Range<usize>>,
    is_sparse: bool,
}

impl<'a> Column<'a> {
    fn dense(values: &'a Tensor) -> Result<Self> {
        let [count, width] = values.dims("a dense input")?;
        let mut rows = scratch(count, 0..0)?;
        rows.iter_mut().enumerate().for_each(|(row, range)| *range = row * width..(row + 1) * width);
        Ok(Self { values, rows, is_sparse: false })
    }

    fn ragged(values: &'a Tensor, splits: &Tensor) -> Result<Self> {
        Ok(Self { values, rows: rows_of(splits, values.dims::<1>("a ragged input's values")?[0])?, is_sparse: false })
    }

    fn sparse(indices: &Tensor, values: &'a Tensor, shape: &Tensor) -> Result<Self> {
        let [count] = values.dims("a sparse input's values")?;
        let is_matrix = indices.shape() == [count, 2] && shape.shape() == [2];
        require!(is_matrix, "{indices:?}, {values:?} and {shape:?} are not a sparse matrix")?;
        let (places, mut end) = (indices.values::<i64>().as_chunks::<2>().0, 0);
        let mut rows = scratch(shape.to_dims("a sparse input's shape")?[0], 0..0)?;
        for (range, row) in rows.iter_mut().zip(0..) {
            *range = end..end + places[end..].iter().take_while(|place| place[0] == row).count();
            end = range.end;
        }
        Ok(Self { values, rows, is_sparse: true })
    }
}

/// The number of crosses in each row.
fn row_lengths(columns: &[Column]) -> Result<Vec<usize>> {
    let count = columns.first().map_or(0, |column| column.rows.len());
    require!(
        columns.iter().all(|column| column.rows.len() == count),
        "every input must have {count} rows, like the first"
    )?;
    let length =
        |row: usize| columns.iter().fold(1usize, |length, column| length.saturating_mul(column.rows[row].len()));
    let lengths: Vec<usize> = (0..count).map(length).collect();
    let total = lengths.iter().try_fold(0isize, |total, &length| total.checked_add_unsigned(length));
    require!(total.is_some(), "there are too many crosses").map(|()| lengths)
}

/// What `cross` makes of each choice of one index from each column. The last column varies fastest.
fn crosses<T: Element>(
    columns: &[Column],
    lengths: &[usize],
    mut cross: impl FnMut(&[usize]) -> Result<T>,
) -> Result<Tensor> {
    Tensor::build(&[lengths.iter().sum()], |mut output| {
        let mut choice = vec![0; columns.len()];
        for (row, &length) in lengths.iter().enumerate() {
            choice.iter_mut().zip(columns).for_each(|(index, column)| *index = column.rows[row].start);
            for out in output.split_off_mut(..length).unwrap_or_default() {
                *out = cross(&choice)?;
                for (index, column) in choice.iter_mut().zip(columns).rev() {
                    *index += 1;
                    if *index < column.rows[row].end {
                        break;
                    }
                    *index = column.rows[row].start;
                }
            }
        }
        Ok(())
    })
}

fn joined(columns: &[Column], lengths: &[usize], separator: &[u8]) -> Result<Tensor> {
    let mut text = Vec::new();
    crosses(columns, lengths, |choice| {
        text.clear();
        for (column, &index) in columns.iter().zip(choice) {
            match column.values.dtype() {
                DType::STRING => text.extend_from_slice(&column.values.values::<TString>()[index]),
                _ => write!(text, "{}", column.values.values::<i64>()[index])?,
            }
            text.extend_from_slice(separator);
        }
        owned(&text[..text.len() - separator.len()])
    })
}

struct Hashing<'a> {
    /// What the chain of fingerprints starts from, if not from the first feature's.
    key: Option<u64>,
    buckets: i64,
    hash: &'a (dyn Fn(&[u8]) -> u64 + Sync),
    /// Whether a column's integers are hashed, and do not stand for themselves.
    hashes_integers: fn(&Column) -> bool,
}

impl Hashing<'_> {
    fn of(node: &NodeView) -> Result<Self> {
        let (key, buckets) = (node.attr_or::<i64>("hash_key", 0)?.cast_unsigned(), node.attr_or("num_buckets", 0)?);
        Ok(Self { key: Some(key), buckets, hash: &fingerprint, hashes_integers: |_| false })
    }

    fn apply(&self, columns: &[Column], lengths: &[usize]) -> Result<Tensor> {
        let features = |column: &Column| match column.values.dtype() {
            DType::STRING => map(column.values, |text| Ok((self.hash)(text))),
            // TensorFlow hashes only the low four bytes.
            _ if (self.hashes_integers)(column) => Tensor::collect(
                column.values.shape(),
                column.values.bytes().as_chunks::<8>().0.iter().map(|bytes| (self.hash)(&bytes[..4])),
            ),
            _ => Ok(column.values.clone()),
        };
        let features = columns.iter().map(features).collect::<Result<Vec<_>>>()?;
        let features: Vec<&[u64]> = features.iter().map(Tensor::values).collect();
        let buckets = if self.buckets > 0 { self.buckets } else { i64::MAX }.cast_unsigned();
        crosses(columns, lengths, |choice| {
            let chosen = features.iter().zip(choice).map(|(features, &index)| features[index]);
            Ok((self.key.into_iter().chain(chosen).reduce(chain_fingerprints).unwrap_or(0) % buckets).cast_signed())
        })
    }
}

/// The hashing that the attributes describe, if the crosses are of a `dtype` that is hashed.
fn fixed_hashing(setup: &Setup, dtype: DType) -> Result<Option<Hashing<'static>>> {
    (dtype == DType::I64).then(|| Hashing::of(setup)).transpose()
}

/// The sparse input of this number, among `count` whose indices start at input `first`.
fn sparse_column<'a>(inputs: &'a Inputs, first: usize, count: usize, number: usize) -> Result<Column<'a>> {
    let [indices, values, shape] = [0, 1, 2].map(|part| &inputs[first + part * count + number]);
    Column::sparse(indices, values, shape)
}

fn list_length(node: &NodeView, name: &str) -> Result<usize> {
    Ok(node.attr::<Vec<DType>>(name)?.len())
}

fn sparse_cross(setup: &Setup) -> Result<Kernel> {
    let (sparse, hashing) = (setup.attr("N")?, fixed_hashing(setup, setup.output_dtypes[1])?);
    require!(list_length(setup, "sparse_types")? == sparse, "sparse_types must have {sparse} entries")?;
    if setup.attr("internal_type").ok() == Some(DType::STRING) && hashing.is_none() {
        let is_text = (sparse..2 * sparse).all(|input| setup.dtype(input) == DType::STRING);
        require!(is_text, "with internal_type string, every sparse input must hold strings")?;
    }
    let options = 3 * sparse + list_length(setup, "dense_types")?;
    kernel(move |inputs| {
        let dense = (3 * sparse..options).map(|input| Column::dense(&inputs[input]));
        let columns = (0..sparse)
            .map(|number| sparse_column(inputs, 0, sparse, number))
            .chain(dense)
            .collect::<Result<Vec<_>>>()?;
        let lengths = row_lengths(&columns)?;
        let values = match (&hashing, inputs.get(options)) {
            (None, None) => joined(&columns, &lengths, SEPARATOR)?,
            (None, Some(separator)) => joined(&columns, &lengths, separator.to_scalar::<TString>("sep")?)?,
            (Some(hashing), None) => hashing.apply(&columns, &lengths)?,
            (Some(_), Some(buckets)) => {
                let (buckets, strong) = (*buckets.to_scalar("num_buckets")?, keyed_hash(inputs[options + 2].values())?);
                let weak =
                    Hashing { key: None, buckets, hash: &fingerprint, hashes_integers: |column| column.is_sparse };
                let is_strong = *inputs[options + 1].to_scalar("strong_hash")?;
                if is_strong { Hashing { hash: &strong, hashes_integers: |_| true, ..weak } } else { weak }
                    .apply(&columns, &lengths)?
            }
        };
        sparse_rows(&lengths).map(|[indices, shape]| [indices, values, shape])
    })
}

/// The numbers of ragged, sparse and dense inputs.
fn input_counts(node: &NodeView) -> Result<[usize; 3]> {
    let counts = [list_length(node, "ragged_values_types")?, node.attr("Nsparse")?, list_length(node, "dense_types")?];
    let order: &str = node.attr("input_order")?;
    let is_matched =
        [list_length(node, "ragged_splits_types")?, list_length(node, "sparse_values_types")?] == counts[..2];
    let is_ordered = ['R', 'S', 'D'].map(|kind| order.matches(kind).count()) == counts
        && order.len() == counts.iter().sum::<usize>();
    require!(is_matched && is_ordered, "input_order '{order}' does not describe the inputs").map(|()| counts)
}

fn ragged_shape(node: &mut Inference) -> Result<()> {
    let [ragged, sparse, _] = input_counts(node)?;
    let splits = (ragged..2 * ragged).map(|input| node.shape(input).dim(0));
    let dense = (2 * ragged + 3 * sparse..node.inputs.len()).map(|input| node.shape(input).dim(0) + 1usize);
    let count =
        splits.chain(dense).try_fold(Dim::UNKNOWN, |count, other| count.merge(other, "the inputs' numbers of rows"))?;
    node.set(0, [Dim::UNKNOWN])?;
    node.set(1, [count])
}

fn ragged_cross(setup: &Setup) -> Result<Kernel> {
    let ([ragged, sparse, _], order) = (input_counts(setup)?, setup.attr::<&str>("input_order")?.to_owned());
    let (hashing, splits_dtype) = (fixed_hashing(setup, setup.output_dtypes[0])?, setup.output_dtypes[1]);
    kernel(move |inputs| {
        let column = |(place, kind): (usize, char)| match (kind, order[..place].matches(kind).count()) {
            ('R', number) => Column::ragged(&inputs[number], &inputs[ragged + number]),
            ('S', number) => sparse_column(inputs, 2 * ragged, sparse, number),
            (_, number) => Column::dense(&inputs[2 * ragged + 3 * sparse + number]),
        };
        let columns = order.char_indices().map(column).collect::<Result<Vec<_>>>()?;
        let lengths = row_lengths(&columns)?;
        let values = hashing
            .as_ref()
            .map_or_else(|| joined(&columns, &lengths, SEPARATOR), |hashing| hashing.apply(&columns, &lengths))?;
        Ok([values, Tensor::from_integers(splits_dtype, &[lengths.len() + 1], splits_of(lengths))?])
    })
}
