//! Attribute values from C's arguments, for a graph's operations and for eager ones.

use std::ffi::{c_char, c_int, c_void};

use super::boundary::{c_memory, c_slice, required};
use super::graph::partial_shape;
use super::tensor::TF_Tensor;
use crate::error::Result;
use crate::op::{AttrValue, Attrs, FunctionRef};
use crate::proto;

pub unsafe fn list<C: Copy, T: Into<AttrValue>>(
    values: *const C,
    count: c_int,
    convert: fn(C) -> T,
) -> Result<AttrValue> {
    Ok(c_slice(values, count, "the list")?.iter().copied().map(convert).collect())
}

/// A list made from an array of pointers and an array of their lengths.
pub unsafe fn paired<P: Copy, L: Copy>(
    pointers: *const P,
    lengths: *const L,
    count: c_int,
    convert: unsafe fn(P, L) -> Result<AttrValue>,
) -> Result<AttrValue> {
    let pairs = c_slice(pointers, count, "the list")?.iter().zip(c_slice(lengths, count, "the list of lengths")?);
    pairs.map(|(&pointer, &length)| convert(pointer, length)).collect()
}

pub unsafe fn string(data: *const c_void, len: usize) -> Result<AttrValue> {
    c_memory(data, len, "the string").map(Into::into)
}

pub unsafe fn shape(dims: *const i64, rank: c_int) -> Result<AttrValue> {
    partial_shape(dims, rank).map(Into::into)
}

pub unsafe fn constant(tensor: *mut TF_Tensor) -> Result<AttrValue> {
    required(tensor.as_ref(), "the tensor")?.value()?.deep_copy().map(Into::into)
}

pub unsafe fn function_name(name: *const c_char, len: usize) -> Result<AttrValue> {
    let name = String::from_utf8_lossy(c_memory(name.cast(), len, "the function's name")?).into();
    Ok(FunctionRef { name, attrs: Attrs::default() }.into())
}

pub unsafe fn encoded(data: *const c_void, len: usize) -> Result<AttrValue> {
    AttrValue::from_proto(proto::decode("AttrValue", c_memory(data, len, "the AttrValue")?)?)
}
