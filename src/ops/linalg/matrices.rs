//! Words for batches of matrices in gradient rules. None of them needs a static shape.

use crate::op::{Expr, Operands};

/// The axis that counts a matrix's rows.
pub const ROWS: i64 = -2;
/// The axis that counts a matrix's columns.
pub const COLUMNS: i64 = -1;

pub fn product<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.op("BatchMatMulV2", b)
}

/// `aᴴ b`.
pub fn inner<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    product(a, b).with("adj_x", true)
}

/// `a bᴴ`.
pub fn outer<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    product(a, b).with("adj_y", true)
}

pub fn adjoint(matrix: Expr) -> Expr {
    let (sketch, rank) = (matrix.sketch, matrix.rank());
    let order = match matrix.static_shape().rank().map(|rank| rank as i64) {
        Some(rank) => sketch.literal(Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2]))),
        None => sketch.concat((sketch.range(rank - 2), rank - [1, 2]), 0),
    };
    matrix.op("ConjugateTranspose", order)
}

pub fn plus_adjoint(matrix: Expr) -> Expr {
    matrix + adjoint(matrix)
}

pub fn diagonal(matrix: Expr) -> Expr {
    matrix.op("MatrixDiagPart", ())
}

pub fn with_diagonal<'a>(matrix: Expr<'a>, change: impl FnOnce(Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    matrix.op("MatrixSetDiag", change(diagonal(matrix)))
}

pub fn triangle(matrix: Expr, is_lower: bool) -> Expr {
    matrix.op("MatrixBandPart", if is_lower { (-1, 0) } else { (0, -1) })
}

/// The lower triangle with half of the diagonal, which [`plus_adjoint`] makes whole again.
pub fn lower_half(matrix: Expr) -> Expr {
    with_diagonal(triangle(matrix, true), |diagonal| diagonal * 0.5)
}

/// A matrix times the diagonal matrix of `factors`.
pub fn scale_columns<'a>(matrix: Expr<'a>, factors: Expr<'a>) -> Expr<'a> {
    matrix * factors.expand_dims(ROWS)
}

/// The rows or columns from `start` up to `end`. Negative places count from the last.
pub fn between(matrix: Expr, axis: i64, start: impl Operands, end: impl Operands) -> Expr {
    let (sketch, other_axis) = (matrix.sketch, if axis == ROWS { 0b100 } else { 0b010 });
    let bounds = [sketch.literal(start), sketch.literal(end)].map(|place| sketch.stack((0, place, place)));
    let slice = matrix.op("StridedSlice", (bounds, [1, 1, 1])).with("ellipsis_mask", 1);
    slice.with("begin_mask", other_axis).with("end_mask", other_axis)
}

/// The first `count` rows or columns, and the others.
pub fn split<'a>(matrix: Expr<'a>, axis: i64, count: impl Operands) -> [Expr<'a>; 2] {
    let count = matrix.sketch.literal(count);
    [between(matrix, axis, 0, count), between(matrix, axis, count, i32::MAX)]
}

/// Whether a matrix is longer along an axis than along the other.
#[derive(Clone, Copy)]
pub struct Longer<'a> {
    pub known: Option<bool>,
    condition: Expr<'a>,
}

impl<'a> Longer<'a> {
    pub fn along(matrix: Expr<'a>, axis: i64) -> Self {
        let (axes, shape) = ([axis, ROWS + COLUMNS - axis], matrix.static_shape());
        let [own, other] = axes.map(|axis| shape.dim(axis as isize).get());
        let known = own.zip(other).map(|(own, other)| own > other);
        Self { known, condition: matrix.sketch.op("Greater", axes.map(|axis| matrix.dim(axis))) }
    }

    /// Unless the answer is known, both choices are computed, so neither may fail.
    pub fn select(self, if_so: Expr<'a>, if_not: Expr<'a>) -> Expr<'a> {
        match self.known {
            Some(true) => if_so,
            Some(false) => if_not,
            None => self.condition.select(if_so, if_not),
        }
    }
}

pub fn shorter_side(matrix: Expr) -> Expr {
    Longer::along(matrix, ROWS).select(matrix.dim(COLUMNS), matrix.dim(ROWS))
}
