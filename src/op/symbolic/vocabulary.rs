//! Names for the ops that many expressions use. What is known statically becomes a constant.

use super::operands::Literal;
use super::{Backward, Expr, Operands, Sketch};
use crate::error::Result;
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

    pub fn ones(&self, shape: impl Operands, dtype: DType) -> Expr<'_> {
        self.op("Fill", (shape, self.scalar(1.0, dtype)))
    }

    /// Joins vectors as the columns of a matrix.
    pub fn columns(&self, vectors: impl Operands) -> Expr<'_> {
        self.stack(vectors).with("axis", 1)
    }

    /// The integers from zero up to `end`, which is left out.
    pub fn range(&self, end: impl Operands) -> Expr<'_> {
        self.op("Range", (0, end, 1))
    }
}

impl Backward<'_> {
    /// For a function of each element of one input. `rule` is given the gradient, and the conjugates of the input and
    /// of the output.
    pub fn chain(&self, rule: for<'a> fn(Expr<'a>, Expr<'a>, Expr<'a>) -> Expr<'a>) -> Result<()> {
        self.give(rule(self.grad(), self.input(0).conj(), self.output(0).conj()))
    }

    /// Gives each of the first `count` outputs of an op to an input, from input `first` on.
    pub fn give_outputs(&self, first: usize, op: Expr, count: usize) -> Result<()> {
        self.give_from(first, Vec::from_iter((0..count).map(|index| op.output(index))))
    }

    /// As [`Self::give_broadcast`], for one input.
    pub fn give_summed(&self, input: usize, gradient: Expr) -> Result<()> {
        let (operand, result) = (self.input(input), self.output(0));
        let is_whole = operand.static_shape().to_dims().is_some() && operand.static_shape() == result.static_shape();
        self.give_from(input, if is_whole { gradient } else { gradient.summed_to(operand.shape(), result.shape()) })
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

    /// For an op whose sizes must have the dtype of its indices.
    pub fn shape_as(self, dtype: DType) -> Self {
        if dtype == DType::I32 { self.shape() } else { self.shape().cast(dtype) }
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

    pub fn flatten(self) -> Self {
        self.reshape([-1])
    }

    /// Adds axes of size one at the end, up to `rank`, so that broadcasting matches the first axes.
    pub fn extended_to(self, rank: Self) -> Self {
        let ones = self.sketch.ones(self.sketch.stack(rank - self.rank()), DType::I32);
        self.reshape(self.sketch.concat((self.shape(), ones), 0))
    }

    pub fn broadcast_to(self, shape: impl Operands) -> Self {
        self.op("BroadcastTo", shape)
    }

    pub fn transpose(self, order: impl Operands) -> Self {
        self.op("Transpose", order)
    }

    /// Slices along the first axis.
    pub fn gather(self, indices: impl Operands) -> Self {
        self.op("GatherV2", (indices, 0))
    }

    /// Of axes of `tensor`: the same axes as int32, all counted from the front.
    pub fn resolved_in(self, tensor: Self) -> Self {
        let are_resolved = self.static_integers().is_some_and(|axes| axes.iter().all(|&axis| axis >= 0));
        let axes = self.converted(DType::I32);
        if are_resolved { axes } else { axes.op("FloorMod", tensor.rank()) }
    }

    /// Builds the tensor, to learn whether it needs a cast.
    pub fn converted(self, dtype: DType) -> Self {
        if self.dtype() == dtype { self } else { self.cast(dtype) }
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

    /// Sums over axes that stay, with size one.
    pub fn sum_keeping(self, axes: impl Operands) -> Self {
        self.sum(axes).with("keep_dims", true)
    }

    /// Of a vector: the product of its elements.
    pub fn product(self) -> Self {
        self.op("Prod", 0)
    }

    pub fn square(self) -> Self {
        self.op("Square", ())
    }

    pub fn exp(self) -> Self {
        self.op("Exp", ())
    }

    pub fn equal(self, other: impl Operands) -> Self {
        self.op("Equal", other)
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
