//! The ways in which scattered rows meet the rows that they land on.

use crate::compute::number::Number;
use crate::compute::reduce::accumulate;
use crate::compute::rows::{Fold, Folder, NOWHERE, Routes, put};
use crate::error::Result;
use crate::tensor::{DType, Element, Tensor};

/// The rule that an op's name ends with, for rows of `dtype`. Any other name adds.
pub fn folder(op: &str, dtype: DType) -> Result<Folder> {
    macro_rules! by {
        ($types:tt $combine:expr) => {
            with_dtype!(dtype, T in $types => Ok(|target, routes, source| combine_rows::<T>(target, routes, source, $combine)))
        };
    }
    let rule =
        ["Update", "Sub", "Mul", "Div", "Min", "Max"].into_iter().find(|rule| op.ends_with(rule)).unwrap_or("Add");
    match (rule, dtype) {
        ("Update", _) => Ok(|target, routes, source| put(target, routes.targets, source)),
        ("Add", DType::BOOL) => by!([bool] | a, b | a | b),
        ("Sub", DType::BOOL) => by!([bool] | a, b | a ^ b),
        ("Add", DType::F16 | DType::BF16) => by!([halves] | a, b | a + b),
        ("Sub", DType::F16 | DType::BF16) => by!([halves] | a, b | a - b),
        ("Mul", DType::F16 | DType::BF16) => by!([halves] | a, b | a * b),
        ("Min", DType::F16 | DType::BF16) => by!([halves] T::min),
        ("Max", DType::F16 | DType::BF16) => by!([halves] T::max),
        ("Div", _) if dtype.is_integer() => by!([integers] | a, b | a.checked_div(b).unwrap_or(a)),
        ("Div", _) => by!([halves, floats, complexes] | a, b | a / b),
        ("Sub", _) => by!([numbers] T::minus),
        ("Mul", _) => Fold::Product.folder(dtype),
        ("Min", _) => Fold::Minimum.folder(dtype),
        ("Max", _) => Fold::Maximum.folder(dtype),
        _ => Fold::Sum.folder(dtype),
    }
}

fn combine_rows<T: Element + Copy>(target: &mut Tensor, routes: Routes, source: &Tensor, combine: impl Fn(T, T) -> T) {
    let (target, width) = (target.values_mut::<T>(), routes.width);
    for (row, &place) in source.values().chunks_exact(width).zip(routes.targets).filter(|pair| *pair.1 != NOWHERE) {
        accumulate(&mut target[place * width..][..width], row, &combine);
    }
}
