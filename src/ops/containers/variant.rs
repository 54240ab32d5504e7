//! Values inside variant tensors, and the arithmetic that gradients do on them.

use std::any::Any;
use std::sync::Arc;

use super::list::List;
use super::optional::Optional;
use crate::error::Result;
use crate::ops::math::add;
use crate::ops::ragged::Ragged;
use crate::tensor::{DType, Object, Tensor};

/// A variant tensor of `shape` that holds `objects`.
pub fn holding(shape: &[usize], objects: impl IntoIterator<Item = Result<Object>>) -> Result<Tensor> {
    Tensor::collect(shape, objects.into_iter().collect::<Result<Vec<_>>>()?)
}

pub fn object<T: Any + Send + Sync>(value: T) -> Object {
    Object::new(Arc::new(value))
}

/// The `T` in a variant tensor of one element. `kind` names a `T` in the error.
pub fn unwrap<'a, T: Any>(tensor: &'a Tensor, kind: &str) -> Result<&'a T> {
    let value = if let [only] = tensor.values::<Object>() { only.get() } else { None };
    value.ok_or_else(|| invalid!("{tensor:?} is not a {kind}"))
}

fn zeros_like(tensor: &Tensor) -> Result<Tensor> {
    if tensor.dtype() == DType::VARIANT {
        zeros_like_variant(tensor)
    } else {
        Tensor::zeros(tensor.dtype(), tensor.shape())
    }
}

pub(super) fn sum(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    require!((a.dtype(), a.shape()) == (b.dtype(), b.shape()), "cannot add {a:?} and {b:?}")?;
    if a.dtype() == DType::VARIANT { add_variants(a, b) } else { add(a, b) }
}

pub fn zeros_like_variant(tensor: &Tensor) -> Result<Tensor> {
    let zeros = |element: &Object| match (element.get::<List>(), element.get::<Optional>()) {
        (Some(list), _) => {
            let items =
                list.items.iter().map(|item| item.as_ref().map(zeros_like).transpose()).collect::<Result<_>>()?;
            Ok(object(List { items, ..List::new(list.dtype, list.shape.clone()) }))
        }
        (_, Some(Optional(values))) => {
            Ok(object(Optional(values.as_ref().map(|values| values.iter().map(zeros_like).collect()).transpose()?)))
        }
        _ if element.is_empty() => Ok(Object::default()),
        _ => {
            let Ragged { levels, values } = element.get().ok_or_else(|| invalid!("this variant has no zero"))?;
            Ok(object(Ragged { levels: levels.clone(), values: zeros_like(values)? }))
        }
    };
    holding(tensor.shape(), tensor.values().iter().map(zeros))
}

/// Unwritten items, and variants that hold nothing, count as zero.
pub fn add_variants(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    require!(a.shape() == b.shape(), "cannot add {a:?} and {b:?}")?;
    let add_objects = |(a, b): (&Object, &Object)| match (a.get().zip(b.get()), a.get().zip(b.get())) {
        (Some((a, b)), _) => add_lists(a, b).map(object),
        (_, Some((Optional(None), Optional(None)))) => Ok(a.clone()),
        (_, Some((Optional(Some(a)), Optional(Some(b))))) if a.len() == b.len() => {
            Ok(object(Optional(Some(a.iter().zip(b).map(|(a, b)| sum(a, b)).collect::<Result<_>>()?))))
        }
        _ if a.is_empty() || b.is_empty() => Ok(if a.is_empty() { b } else { a }.clone()),
        _ => {
            let (a, b): (&Ragged, &Ragged) =
                a.get().zip(b.get()).ok_or_else(|| invalid!("these variants cannot be added"))?;
            Ok(object(Ragged { levels: a.levels.clone(), values: sum(&a.values, &b.values)? }))
        }
    };
    holding(a.shape(), a.values().iter().zip(b.values()).map(add_objects))
}

fn add_lists(a: &List, b: &List) -> Result<List> {
    require!(a.dtype == b.dtype, "cannot add lists of {} and of {}", a.dtype, b.dtype)?;
    require!(a.items.len() == b.items.len(), "cannot add lists of {} and of {} items", a.items.len(), b.items.len())?;
    let add_items = |(a, b): (&Option<Tensor>, &Option<Tensor>)| match (a, b) {
        (Some(a), Some(b)) => sum(a, b).map(Some),
        _ => Ok(a.as_ref().or(b.as_ref()).cloned()),
    };
    Ok(List {
        items: a.items.iter().zip(&b.items).map(add_items).collect::<Result<_>>()?,
        ..List::new(a.dtype, a.shape.merge(&b.shape)?)
    })
}
