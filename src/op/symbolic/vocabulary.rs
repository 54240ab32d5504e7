//! Names for the ops that many expressions use. What is known statically becomes a constant.

use super::operands::Literal;
use super::{Expr, Operands, Sketch};
use crate::tensor::{DType, PartialShape};

impl Sketch<'_> {
    pub fn concat(&self, parts: impl Operands, axis: impl Operands) -> Expr<'_> {
        self.op("ConcatV2", (parts, axis))
    }

    /// Joins tensors along a new first axis: scalars into a shape, say.
    pub fn stack(&self, items: impl Operands) -> Expr<'_> {
        self.op("Pack", items)
    }

    pub fn scalar(&self, value: f64, dtype: DType) -> Expr<'_> {
        match Literal::Float(value).to_tensor(Some(dtype)) {
            Ok(tensor) => self.literal(tensor),
            Err(_) => self.op("Cast", value).with("DstT", dtype),
        }
    }

    pub fn zeros(&self, shape: impl Operands, dtype: DType) -> Expr<'_> {
        self.op("Fill", (shape, self.scalar(0.0, dtype)))
    }
}

impl Expr<'_> {
    pub fn dtype(self) -> DType {
        self.fact().dtype.base()
    }

    /// The dtype and static shape of the tensor, or of the variable that it is a handle to.
    pub fn held(self) -> (DType, PartialShape) {
        let fact = self.fact();
        match fact.contents.as_deref() {
            Some([held]) if fact.dtype == DType::RESOURCE => (held.dtype, held.shape.clone()),
            _ if fact.dtype == DType::RESOURCE => (fact.dtype, PartialShape::UNKNOWN),
            _ => (fact.dtype.base(), fact.shape),
        }
    }

    pub fn static_shape(self) -> PartialShape {
        self.held().1
    }

    /// The elements of an integer tensor, if they are the same in every run.
    pub fn static_integers(self) -> Option<Vec<i64>> {
        Some(self.fact().value()?.to_integers().ok()?.into_vec())
    }

    /// As int32. For a handle, that of its variable.
    pub fn shape(self) -> Self {
        match self.static_shape().to_dims() {
            Some(sizes) => self.sketch.literal(Vec::from_iter(sizes.iter().map(|&size| size as i64))),
            None => self.op(if self.dtype() == DType::RESOURCE { "VariableShape" } else { "Shape" }, ()),
        }
    }

    pub fn rank(self) -> Self {
        self.static_shape().rank().map_or_else(|| self.shape().op("Size", ()), |rank| self.sketch.literal(rank))
    }

    pub fn size(self) -> Self {
        self.static_shape().element_count().get().map_or_else(|| self.op("Size", ()), |size| self.sketch.literal(size))
    }

    /// The size of one axis, counted from the end if negative.
    pub fn dim(self, axis: i64) -> Self {
        let known = self.static_shape().dim(axis as isize).get();
        known.map_or_else(|| self.shape().at(axis), |size| self.sketch.literal(size))
    }

    /// `self[index]`.
    pub fn at(self, index: i64) -> Self {
        self.op("StridedSlice", ([index], [index + 1], [1])).with("shrink_axis_mask", 1)
    }

    /// `self[start:]`.
    pub fn starting_at(self, start: i64) -> Self {
        self.op("StridedSlice", ([start], [0], [1])).with("end_mask", 1)
    }

    /// `self[:end]`.
    pub fn ending_at(self, end: i64) -> Self {
        self.op("StridedSlice", ([0], [end], [1])).with("begin_mask", 1)
    }

    pub fn reshape(self, shape: impl Operands) -> Self {
        self.op("Reshape", shape)
    }

    pub fn expand_dims(self, axis: impl Operands) -> Self {
        self.op("ExpandDims", axis)
    }

    pub fn cast(self, dtype: DType) -> Self {
        self.op("Cast", ()).with("DstT", dtype)
    }

    /// Builds the tensor, to learn whether it is complex.
    pub fn conj(self) -> Self {
        if self.dtype().is_complex() { self.op("Conj", ()) } else { self }
    }

    pub fn sum(self, axes: impl Operands) -> Self {
        self.op("Sum", axes)
    }

    /// Of a condition, with broadcasting.
    pub fn select(self, if_true: impl Operands, if_false: impl Operands) -> Self {
        self.op("SelectV2", (if_true, if_false))
    }

    /// Of a handle, zeros like its variable. A tensor of numbers is needed only for its shape.
    pub fn zeros_like(self) -> Self {
        match self.held().0 {
            DType::VARIANT => self.op("ZerosLike", ()),
            dtype => self.sketch.zeros(self.shape(), dtype),
        }
    }
}
