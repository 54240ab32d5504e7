//! Shapes as they are known before a run: the rank or any size may be missing.

use std::iter::repeat_n;
use std::{fmt, ops};

use smallvec::SmallVec;

use super::{Dims, MAX_RANK, element_count};
use crate::error::{Result, joined};
use crate::proto;

/// The size of an axis, if known. Arithmetic on an unknown size, or past the range of sizes, is unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim(i64);

impl Dim {
    pub const UNKNOWN: Self = Self(-1);
    pub const ONE: Self = Self(1);

    /// Negative sizes are unknown.
    pub fn from_i64(size: i64) -> Self {
        Self(size.max(-1))
    }

    /// The size, or -1.
    pub fn to_i64(self) -> i64 {
        self.0
    }

    pub fn get(self) -> Option<usize> {
        usize::try_from(self.0).ok()
    }

    pub fn is_known(self) -> bool {
        self.0 >= 0
    }

    /// Whether the two can be the same size.
    pub fn agrees(self, other: impl Into<Self>) -> bool {
        let other = other.into();
        self == other || !self.is_known() || !other.is_known()
    }

    /// All that is known of two sizes that must be equal. `what` names them in the error.
    pub fn merge(self, other: impl Into<Self>, what: &str) -> Result<Self> {
        let other = other.into();
        require!(self.agrees(other), "{what} must be equal, but are {self} and {other}")?;
        Ok(Self(self.0.max(other.0)))
    }
}

impl From<usize> for Dim {
    fn from(size: usize) -> Self {
        Self(i64::try_from(size).unwrap_or(-1))
    }
}

impl From<Option<usize>> for Dim {
    fn from(size: Option<usize>) -> Self {
        size.map_or(Self::UNKNOWN, Self::from)
    }
}

impl<T: Into<Dim>> ops::Add<T> for Dim {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.get().zip(other.into().get()).and_then(|(a, b)| a.checked_add(b)).into()
    }
}

impl<T: Into<Dim>> ops::Mul<T> for Dim {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        match (self.get(), other.into().get()) {
            (Some(0), _) | (_, Some(0)) => Self(0),
            (a, b) => a.zip(b).and_then(|(a, b)| a.checked_mul(b)).into(),
        }
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.is_known() { write!(formatter, "{}", self.0) } else { formatter.write_str("?") }
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The default is a shape of unknown rank.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct PartialShape(Option<SmallVec<Dim, 4>>);

impl PartialShape {
    pub const UNKNOWN: Self = Self(None);
    pub const SCALAR: Self = Self(Some(SmallVec::new()));

    /// A known rank, with unknown sizes. A rank that no tensor can have is unknown.
    pub fn of_rank(rank: impl Into<Dim>) -> Self {
        Self(
            rank.into()
                .get()
                .filter(|&rank| rank <= MAX_RANK)
                .map(|rank| SmallVec::from_iter(repeat_n(Dim::UNKNOWN, rank))),
        )
    }

    /// Sizes that came from outside, where -1 is unknown.
    pub fn from_sizes(sizes: &[i64]) -> Result<Self> {
        require!(sizes.len() <= MAX_RANK, "a shape may have at most {MAX_RANK} axes, not {}", sizes.len())?;
        require!(sizes.iter().all(|&size| size >= -1), "shape {sizes:?} has a size below -1")?;
        let shape: Self = sizes.iter().map(|&size| Dim(size)).collect();
        shape.to_dims().map(|dims| element_count(&dims)).transpose()?;
        Ok(shape)
    }

    pub fn from_proto(shape: &proto::TensorShapeProto) -> Result<Self> {
        if shape.unknown_rank {
            require!(shape.dim.is_empty(), "a shape of unknown rank cannot list sizes")?;
            return Ok(Self::UNKNOWN);
        }
        Self::from_sizes(&shape.dim.iter().map(|dim| dim.size).collect::<SmallVec<i64, 8>>())
    }

    pub fn to_proto(&self) -> proto::TensorShapeProto {
        let dim = |dim: &Dim| proto::tensor_shape_proto::Dim { size: dim.0, name: String::new() };
        proto::TensorShapeProto { dim: self.0.iter().flatten().map(dim).collect(), unknown_rank: self.0.is_none() }
    }

    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[Dim]>::len)
    }

    pub fn dims(&self) -> Option<&[Dim]> {
        self.0.as_deref()
    }

    /// The size of an axis, counted from the end if negative. Unknown if there is no such axis.
    pub fn dim(&self, axis: isize) -> Dim {
        let dims = self.dims().unwrap_or_default();
        let index = if axis < 0 { dims.len().wrapping_add_signed(axis) } else { axis.cast_unsigned() };
        dims.get(index).copied().unwrap_or(Dim::UNKNOWN)
    }

    /// The sizes, if all are known.
    pub fn to_dims(&self) -> Option<Dims> {
        self.dims()?.iter().map(|dim| dim.get()).collect()
    }

    pub fn element_count(&self) -> Dim {
        self.dims().map_or(Dim::UNKNOWN, |dims| dims.iter().fold(Dim::ONE, |count, &dim| count * dim))
    }

    /// The sizes of a shape that must have `N` axes. `what` names it in the error.
    pub fn with_rank<const N: usize>(&self, what: &str) -> Result<[Dim; N]> {
        let Some(dims) = self.dims() else { return Ok([Dim::UNKNOWN; N]) };
        dims.try_into().map_err(|_| invalid!("{what} must have rank {N}, but has shape {self}"))
    }

    pub fn with_rank_at_least(&self, least: usize, what: &str) -> Result<&Self> {
        let enough = self.rank().is_none_or(|rank| rank >= least);
        require!(enough, "{what} must have rank {least} or more, but has shape {self}")?;
        Ok(self)
    }

    pub fn with_rank_at_most(&self, most: usize, what: &str) -> Result<&Self> {
        require!(
            self.rank().is_none_or(|rank| rank <= most),
            "{what} must have rank {most} or less, but has shape {self}"
        )?;
        Ok(self)
    }

    /// Whether one tensor could have both shapes.
    pub fn agrees(&self, other: &Self) -> bool {
        let (Some(a), Some(b)) = (self.dims(), other.dims()) else { return true };
        a.len() == b.len() && a.iter().zip(b).all(|(a, &b)| a.agrees(b))
    }

    /// All that is known of two shapes that must be equal.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        require!(self.agrees(other), "shapes {self} and {other} must be equal")?;
        Ok(match (self.dims(), other.dims()) {
            (Some(a), Some(b)) => a.iter().zip(b).map(|(a, b)| Dim(a.0.max(b.0))).collect(),
            (Some(_), None) => self.clone(),
            (None, _) => other.clone(),
        })
    }

    /// What holds of a tensor that has either shape.
    pub fn relax(&self, other: &Self) -> Self {
        match (self.dims(), other.dims()) {
            (Some(a), Some(b)) if a.len() == b.len() => {
                a.iter().zip(b).map(|(&a, &b)| if a == b { a } else { Dim::UNKNOWN }).collect()
            }
            _ => Self::UNKNOWN,
        }
    }

    /// The shape of an element-wise result, by NumPy's rules.
    pub fn broadcast(&self, other: &Self) -> Result<Self> {
        let (Some(a), Some(b)) = (self.dims(), other.dims()) else { return Ok(Self::UNKNOWN) };
        let from_end = |dims: &[Dim], back| dims.len().checked_sub(back).map_or(Dim::ONE, |axis| dims[axis]);
        let size = |back| match (from_end(a, back), from_end(b, back)) {
            (Dim::ONE, size) | (size, Dim::ONE) => Ok(size),
            (a, b) if a.agrees(b) => Ok(Dim(a.0.max(b.0))),
            _ => Err(invalid!("shapes {self} and {other} cannot be broadcast together")),
        };
        (1..=a.len().max(b.len())).rev().map(size).collect()
    }

    /// The axes of this shape and then those of `other`.
    pub fn concat(&self, other: &Self) -> Self {
        self.dims().zip(other.dims()).map_or(Self::UNKNOWN, |(a, b)| a.iter().chain(b).copied().collect())
    }

    /// A shape computed from this one's sizes; unknown if the rank is.
    pub fn map(&self, change: impl FnOnce(&[Dim]) -> Result<Self>) -> Result<Self> {
        self.dims().map_or(Ok(Self::UNKNOWN), change)
    }
}

impl<T: Into<Dim>> FromIterator<T> for PartialShape {
    fn from_iter<I: IntoIterator<Item = T>>(sizes: I) -> Self {
        Self(Some(sizes.into_iter().map(Into::into).collect()))
    }
}

impl<T: Into<Dim> + Copy> From<&[T]> for PartialShape {
    fn from(sizes: &[T]) -> Self {
        sizes.iter().copied().collect()
    }
}

impl<T: Into<Dim>, const N: usize> From<[T; N]> for PartialShape {
    fn from(sizes: [T; N]) -> Self {
        sizes.into_iter().collect()
    }
}

impl From<&Self> for PartialShape {
    fn from(shape: &Self) -> Self {
        shape.clone()
    }
}

impl fmt::Display for PartialShape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.dims() {
            Some(dims) => write!(formatter, "[{}]", joined(dims, ",")),
            None => formatter.write_str("<unknown>"),
        }
    }
}

impl fmt::Debug for PartialShape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broadcasting_keeps_what_can_be_known() -> Result<()> {
        let cases: [(&[i64], &[i64], Option<&str>); 5] = [
            (&[3, 1], &[4], Some("[3,4]")),
            (&[-1, 1], &[5, -1], Some("[5,?]")),
            (&[-1], &[-1], Some("[?]")),
            (&[0], &[1], Some("[0]")),
            (&[2], &[3], None),
        ];
        for (a, b, expected) in cases {
            let result = PartialShape::from_sizes(a)?.broadcast(&PartialShape::from_sizes(b)?);
            assert_eq!(result.ok().map(|shape| shape.to_string()).as_deref(), expected);
        }
        Ok(())
    }
}
