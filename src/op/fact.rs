//! What is known of a tensor before a run.

use std::sync::Arc;

use crate::error::Result;
use crate::tensor::{DType, Dim, PartialShape, Tensor};

/// Marks an unknown element of a partly known integer tensor. It fits int32, and so survives casts.
const GAP: i64 = i32::MIN as i64;

#[derive(Clone, Debug, Default, PartialEq)]
enum Value {
    #[default]
    Unknown,
    /// Integers, some of which are `GAP`: typically a shape with an open batch size.
    Partial(Box<Tensor>),
    Known(Box<Tensor>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub dtype: DType,
    pub shape: PartialShape,
    /// For a resource or a variant, the tensors inside it.
    pub contents: Option<Arc<[Fact]>>,
    value: Value,
}

impl Fact {
    pub fn new(dtype: DType, shape: PartialShape) -> Self {
        Self { dtype, shape, contents: None, value: Value::Unknown }
    }

    pub fn of(value: Tensor) -> Self {
        let mut fact = Self::new(value.dtype(), PartialShape::UNKNOWN);
        fact.set_value(value);
        fact
    }

    pub fn value(&self) -> Option<&Tensor> {
        if let Value::Known(value) = &self.value { Some(value) } else { None }
    }

    /// The size of the elements, if it is known.
    pub fn byte_count(&self) -> Option<usize> {
        Some(self.shape.element_count().get()?.saturating_mul(self.dtype.size()))
    }

    pub fn set_value(&mut self, value: Tensor) {
        self.shape = value.shape().into();
        self.value = Value::Known(Box::new(value));
    }

    /// For a reference, what holds of the value that it is read as.
    pub fn dereferenced(self) -> Self {
        Self { dtype: self.dtype.base(), ..self }
    }

    pub fn without_value(&self) -> Self {
        Self { dtype: self.dtype, shape: self.shape.clone(), contents: self.contents.clone(), value: Value::Unknown }
    }

    /// Makes this int32 or int64 tensor hold `sizes`, of which any may be unknown.
    pub fn set_sizes(&mut self, shape: &[usize], sizes: &[Dim]) -> Result<()> {
        self.shape = shape.into();
        let values = sizes.iter().map(|size| if size.is_known() { size.to_i64() } else { GAP });
        // A size too large for the dtype is the kernel's to report.
        if let Ok(tensor) = Tensor::from_integers(self.dtype, shape, values) {
            self.set_with_gaps(tensor)?;
        }
        Ok(())
    }

    pub(super) fn set_with_gaps(&mut self, tensor: Tensor) -> Result<()> {
        self.shape = tensor.shape().into();
        let has_gaps = tensor.to_integers()?.contains(&GAP);
        self.value = if has_gaps { Value::Partial(Box::new(tensor)) } else { Value::Known(Box::new(tensor)) };
        Ok(())
    }

    pub(super) fn has_elements(&self) -> bool {
        !matches!(self.value, Value::Unknown)
    }

    /// The value with gaps for what is unknown, if this is a small int32 or int64 tensor of known shape.
    pub(super) fn with_gaps(&self) -> Option<Tensor> {
        let small = self.shape.element_count().get().is_some_and(|count| count <= super::inference::MOST_EVALUATED);
        match &self.value {
            _ if !small || !matches!(self.dtype, DType::I32 | DType::I64) => None,
            Value::Known(tensor) | Value::Partial(tensor) => Some(Tensor::clone(tensor)),
            Value::Unknown => Tensor::from_integers(self.dtype, &self.shape.to_dims()?, std::iter::repeat(GAP)).ok(),
        }
    }

    /// The elements of a small integer tensor, as far as they are known.
    pub fn integers(&self) -> Option<Vec<Option<i64>>> {
        let values = self.with_gaps()?.to_integers().ok()?;
        Some(values.into_iter().map(|value| (value != GAP || self.value().is_some()).then_some(value)).collect())
    }

    /// What holds of a value that is either this one or `other`.
    pub fn relax(&self, other: &Self) -> Self {
        let contents = self.contents.as_ref().zip(other.contents.as_ref()).filter(|(a, b)| a.len() == b.len());
        let contents = contents.map(|(a, b)| a.iter().zip(&**b).map(|(a, b)| a.relax(b)).collect());
        Self { dtype: self.dtype, shape: self.shape.relax(&other.shape), contents, value: Value::Unknown }
    }
}
