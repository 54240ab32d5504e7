//! What can stand as the inputs of an op in a sketch, and the arithmetic operators.

use std::ops::{Add, Div, Mul, Neg, Sub};

use num_traits::NumCast;

use super::sketch::{Handle, Handles};
use super::{Expr, Sketch};
use crate::error::Result;
use crate::tensor::{DType, Tensor};

pub enum Literal {
    Float(f64),
    Integer(i64),
    Integers(Vec<i64>),
    Tensor(Tensor),
}

impl Literal {
    pub fn to_tensor(&self, dtype: Option<DType>) -> Result<Tensor> {
        let integers = |shape: &[usize], values: &[i64]| {
            let natural =
                if values.iter().all(|&value| i32::try_from(value).is_ok()) { DType::I32 } else { DType::I64 };
            numbers(dtype.unwrap_or(natural), shape, values)
        };
        match self {
            Self::Float(value) => numbers(dtype.unwrap_or(DType::F32), &[], &[*value]),
            Self::Integer(value) => integers(&[], &[*value]),
            Self::Integers(values) => integers(&[values.len()], values),
            Self::Tensor(tensor) => Ok(tensor.clone()),
        }
    }
}

fn numbers<N: NumCast + Copy>(dtype: DType, shape: &[usize], values: &[N]) -> Result<Tensor> {
    with_dtype!(dtype, T in [numbers, halves] => {
        let cast = values.iter().map(|&value| <T as NumCast>::from(value)).collect::<Option<Vec<_>>>();
        Tensor::collect(shape, cast.ok_or_else(|| invalid!("a constant does not fit {dtype}"))?)
    })
}

/// An expression, a number, a vector of integers or a tensor; or a tuple, array or vector of expressions, in order.
pub trait Operands: Sized {
    fn push_onto(self, sketch: &Sketch, handles: &mut Handles);

    fn handles(self, sketch: &Sketch) -> Handles {
        let mut handles = Handles::new();
        self.push_onto(sketch, &mut handles);
        handles
    }
}

macro_rules! operands {
    ($($({$($generics:tt)*})? $type:ty: |$value:pat_param, $sketch:pat_param| $handles:expr;)*) => {$(
        impl<$($($generics)*)?> Operands for $type {
            fn push_onto(self, $sketch: &Sketch, handles: &mut Handles) {
                let $value = self;
                handles.extend($handles);
            }
        }
    )*};
}

operands! {
    (): |(), _| None::<Handle>;
    Expr<'_>: |expr, _| [expr.handle];
    {const N: usize} [Expr<'_>; N]: |exprs, _| exprs.map(|expr| expr.handle);
    Vec<Expr<'_>>: |exprs, _| exprs.iter().map(|expr| expr.handle);
    f64: |value, sketch| [sketch.push_literal(Literal::Float(value))];
    i32: |value, sketch| [sketch.push_literal(Literal::Integer(value.into()))];
    i64: |value, sketch| [sketch.push_literal(Literal::Integer(value))];
    usize: |value, sketch| [sketch.push_literal(Literal::Integer(value as i64))];
    {const N: usize} [i64; N]: |values, sketch| [sketch.push_literal(Literal::Integers(values.into()))];
    Vec<i64>: |values, sketch| [sketch.push_literal(Literal::Integers(values))];
    Tensor: |tensor, sketch| [sketch.push_literal(Literal::Tensor(tensor))];
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),+))*) => {$(
        impl<$($item: Operands),+> Operands for ($($item,)+) {
            fn push_onto(self, sketch: &Sketch, handles: &mut Handles) {
                $(self.$index.push_onto(sketch, handles);)+
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

macro_rules! operators {
    ($($trait:ident $method:ident $op:literal,)*) => {$(
        impl<T: Operands> $trait<T> for Expr<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.op($op, other)
            }
        }

        impl<'a> $trait<Expr<'a>> for f64 {
            type Output = Expr<'a>;

            fn $method(self, other: Expr<'a>) -> Expr<'a> {
                other.sketch.op($op, (self, other))
            }
        }
    )*};
}

operators!(Add add "AddV2", Sub sub "Sub", Mul mul "Mul", Div div "RealDiv",);

impl Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.op("Neg", ())
    }
}
