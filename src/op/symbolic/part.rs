//! A gradient is a sum of parts, and a sparse part stays sparse for as long as it can.

use smallvec::SmallVec;

use super::{Expr, Sketch, Symbol};
use crate::error::Result;
use crate::tensor::{DType, PartialShape};

#[derive(Clone, Copy, Debug)]
pub enum Part<T> {
    Dense(T),
    /// Slices along the first axis, at a vector of indices that may repeat. The other rows are zero.
    Rows {
        indices: T,
        values: T,
    },
    /// One item of a tensor list. The others are zero.
    Item {
        index: T,
        value: T,
    },
}

/// No parts means no gradient.
pub type Parts = SmallVec<Part<Symbol>, 1>;

impl<T> Part<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Part<U> {
        match self {
            Self::Dense(value) => Part::Dense(convert(value)),
            Self::Rows { indices, values } => Part::Rows { indices: convert(indices), values: convert(values) },
            Self::Item { index, value } => Part::Item { index: convert(index), value: convert(value) },
        }
    }

    pub fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Part<U>> {
        Ok(match self.map(convert) {
            Part::Dense(value) => Part::Dense(value?),
            Part::Rows { indices, values } => Part::Rows { indices: indices?, values: values? },
            Part::Item { index, value } => Part::Item { index: index?, value: value? },
        })
    }
}

impl<'a> Sketch<'a> {
    /// A list op's `element_shape`.
    pub fn partial_shape(&'a self, shape: &PartialShape) -> Expr<'a> {
        let sizes = shape.dims().map(|sizes| Vec::from_iter(sizes.iter().map(|size| size.to_i64())));
        sizes.map_or_else(|| self.literal(-1), |sizes| self.literal(sizes))
    }

    /// The sum of `parts`, which are the gradient of `of`, as one part. `None` if there are no parts.
    pub fn total(&'a self, parts: &[Part<Symbol>], of: Expr<'a>) -> Option<Part<Expr<'a>>> {
        match parts {
            [] => None,
            [only] => Some(only.map(|symbol| self.symbol(symbol))),
            _ => Some(match self.rows(parts) {
                Some([indices, values]) => Part::Rows { indices, values },
                None => Part::Dense(self.dense(parts, of)),
            }),
        }
    }

    /// The int64 indices and the values of all of `parts`, if there are some and all are rows.
    pub fn rows(&'a self, parts: &[Part<Symbol>]) -> Option<[Expr<'a>; 2]> {
        let rows = parts.iter().map(|part| match part.map(|symbol| self.symbol(symbol)) {
            Part::Rows { indices, values } => Some((indices.cast(DType::I64), values)),
            _ => None,
        });
        let (indices, values): (Vec<_>, Vec<_>) = rows.collect::<Option<_>>()?;
        (!indices.is_empty())
            .then(|| [indices, values].map(|all| if let [only] = all[..] { only } else { self.concat(all, 0) }))
    }

    /// The sum of `parts`, which are the gradient of `of`, as one tensor: zeros if there are none.
    pub fn dense(&'a self, parts: &[Part<Symbol>], of: Expr<'a>) -> Expr<'a> {
        let (mut terms, mut rows, mut items) = (Vec::new(), Vec::new(), Vec::new());
        for &part in parts {
            match part {
                Part::Dense(term) => terms.push(self.symbol(term)),
                Part::Rows { .. } => rows.push(part),
                Part::Item { index, value } => items.push([index, value].map(|symbol| self.symbol(symbol))),
            }
        }
        terms.extend(self.rows(&rows).map(|[indices, values]| values.op("UnsortedSegmentSum", (indices, of.dim(0)))));
        let total = match terms[..] {
            [] => of.zeros_like(),
            [only] => only,
            _ => self.op("AddN", terms),
        };
        items.into_iter().fold(total, |list, [index, value]| {
            let earlier = list.op("TensorListGetItem", (index, value.shape())).with("element_dtype", value.dtype());
            list.op("TensorListSetItem", (index, self.op("AddN", [earlier, value])))
        })
    }
}
