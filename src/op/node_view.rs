//! A node as its op's functions see it.

use super::{Attrs, Fact, FromAttr};
use crate::error::Result;
use crate::tensor::{DType, Dim, PartialShape, Tensor};

/// The attributes are complete and valid, and the inputs have the dtypes that the signature asks for.
#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    pub name: &'a str,
    pub op: &'a str,
    pub attrs: &'a Attrs,
    pub inputs: &'a [&'a Fact],
    pub output_dtypes: &'a [DType],
}

impl<'a> NodeView<'a> {
    pub fn attr<T: FromAttr<'a>>(&self, name: &str) -> Result<T> {
        self.attrs.get(name)
    }

    /// For an attribute that some versions of the op lack.
    pub fn attr_or<T: FromAttr<'a>>(&self, name: &str, absent: T) -> Result<T> {
        self.attrs.get_or(name, absent)
    }

    pub fn dtype(&self, input: usize) -> DType {
        self.inputs[input].dtype.base()
    }

    pub fn shape(&self, input: usize) -> &'a PartialShape {
        &self.inputs[input].shape
    }

    /// The input's value, if it is the same in every run.
    pub fn constant(&self, input: usize) -> Option<&'a Tensor> {
        self.inputs[input].value()
    }

    /// The elements of a constant integer input.
    pub fn integers(&self, input: usize) -> Option<Vec<i64>> {
        Some(self.constant(input)?.to_integers().ok()?.into_vec())
    }

    /// The value of an integer input that must have one element, if it is constant.
    pub fn integer(&self, input: usize, what: &str) -> Result<Option<i64>> {
        self.constant(input).map(|value| value.to_integer(what)).transpose()
    }

    /// The size that an integer input gives, which must not be negative.
    pub fn size_in(&self, input: usize, what: &str) -> Result<Dim> {
        let size = self.integer(input, what)?;
        require!(size.is_none_or(|size| size >= 0), "{what} must not be negative, but is {}", size.unwrap_or(0))?;
        Ok(size.map_or(Dim::UNKNOWN, Dim::from_i64))
    }

    /// The shape that an integer vector spells, as far as it is known. A size of -1 is unknown, as is a scalar -1.
    pub fn shape_in(&self, input: usize, what: &str) -> Result<PartialShape> {
        let fact = self.inputs[input];
        fact.shape.with_rank_at_most(1, what)?;
        match (fact.integers(), fact.shape.rank()) {
            (Some(sizes), Some(1)) => {
                let sizes: Vec<i64> = sizes.into_iter().map(|size| size.unwrap_or(-1)).collect();
                PartialShape::from_sizes(&sizes).map_err(|error| error.within(what))
            }
            (Some(scalar), _) => {
                require!(matches!(scalar[..], [None | Some(-1)]), "{what} must be a vector of sizes, not a scalar")?;
                Ok(PartialShape::UNKNOWN)
            }
            (None, _) => Ok(PartialShape::of_rank(fact.shape.dim(0))),
        }
    }
}
