//! Reading a `TF_Operation`'s attributes.

use std::ffi::{c_char, c_int, c_uchar, c_void};

use super::boundary::{Failure, Out, c_slice, c_text, fill, guard, report};
use super::buffer::TF_Buffer;
use super::operation::{TF_Operation, with_node};
use super::status::TF_Status;
use super::tensor::{TF_DataType, TF_Tensor};
use crate::error::Result;
use crate::graph::Node;
use crate::op::{AttrKind, AttrValue, FromAttr, TensorAttr};
use crate::tensor::{DType, PartialShape};

/// The enum of `tenrill/types.h`.
pub type TF_AttrType = c_int;

pub(super) fn attr_type(kind: AttrKind) -> TF_AttrType {
    const FUNC: TF_AttrType = 8;
    if kind == AttrKind::Func { FUNC } else { kind as TF_AttrType }
}

/// The type of an attribute, and the room that its value needs.
#[repr(C)]
pub struct TF_AttrMetadata {
    pub is_list: c_uchar,
    /// -1 unless this is a list.
    pub list_size: i64,
    pub r#type: TF_AttrType,
    /// The bytes of all its strings, or the axes of all its shapes (-1 for one shape of unknown rank).
    pub total_size: i64,
}

impl Failure for TF_AttrMetadata {
    const FAILURE: Self = Self { is_list: 0, list_size: -1, r#type: 0, total_size: -1 };
}

/// Runs a query about the named attribute, naming the node in any error.
unsafe fn query<R: Failure>(
    oper: *mut TF_Operation,
    name: *const c_char,
    status: Option<&mut TF_Status>,
    read: impl FnOnce(&Node, &str) -> Result<R>,
) -> R {
    let ask = |node: &Node| read(node, &c_text(name, "the attribute's name")?).map_err(|error| node.blame(error));
    report(status, || with_node(oper, |_, node| ask(node)))
}

unsafe fn get_one<T: for<'a> FromAttr<'a>, C>(
    oper: *mut TF_Operation,
    name: *const c_char,
    out: *mut C,
    status: Option<&mut TF_Status>,
    convert: fn(T) -> C,
) {
    query(oper, name, status, |node, name| fill(out, 1, [convert(node.attrs.get(name)?)]));
}

unsafe fn get_list<T: for<'a> FromAttr<'a>, C>(
    oper: *mut TF_Operation,
    name: *const c_char,
    (out, room): (*mut C, c_int),
    status: Option<&mut TF_Status>,
    convert: fn(T) -> C,
) {
    query(oper, name, status, |node, name| fill(out, room, node.attrs.get::<Vec<T>>(name)?.into_iter().map(convert)));
}

/// The `list_size` and the `total_size` of [`TF_AttrMetadata`].
pub(super) fn measure(value: &AttrValue) -> [i64; 2] {
    let (items, is_list) = (value.items(), matches!(value, AttrValue::List(_)));
    let size = |item: &AttrValue| match item {
        AttrValue::String(text) => Some(text.len() as i64),
        AttrValue::Shape(shape) => Some(i64::from(rank(shape)).max(if is_list { 0 } else { -1 })),
        _ => None,
    };
    [if is_list { items.len() as i64 } else { -1 }, items.iter().map(size).sum::<Option<i64>>().unwrap_or(-1)]
}

pub(super) unsafe fn copy_strings(
    texts: Vec<&[u8]>,
    (values, lengths, room): (*mut *mut c_void, *mut usize, c_int),
    (storage, size): (*mut c_void, usize),
) -> Result<()> {
    let (mut values, mut lengths) = (Out::new(values, room, "values")?, Out::new(lengths, room, "lengths")?);
    let mut storage = Out::new(storage.cast::<u8>(), size, "storage")?;
    for text in texts.into_iter().take(values.room()) {
        require!(text.len() <= storage.room(), "{size} bytes are too few for the attribute's strings")?;
        values.write([storage.write(text.iter().copied()).cast()]);
        lengths.write([text.len()]);
    }
    Ok(())
}

fn sizes(shape: &PartialShape) -> impl Iterator<Item = i64> {
    shape.dims().unwrap_or_default().iter().map(|size| size.to_i64())
}

fn rank(shape: &PartialShape) -> c_int {
    shape.rank().map_or(-1, |rank| rank as c_int)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrMetadata(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> TF_AttrMetadata {
    const PLACEHOLDER: TF_AttrType = 7;
    query(oper, attr_name, status, |node, name| {
        let value = node.attrs.value(name)?;
        let (items, is_list) = (value.items(), matches!(value, AttrValue::List(_)));
        let declared = || node.op.signature.attribute(name).map(|attribute| attribute.kind).filter(|_| is_list);
        let r#type = match items.first().map_or_else(declared, AttrValue::kind) {
            Some(kind) => attr_type(kind),
            None if matches!(value, AttrValue::Placeholder(_)) => PLACEHOLDER,
            None if is_list => AttrKind::String as TF_AttrType,
            None => return Err(invalid!("attribute '{name}' has no value")),
        };
        let [list_size, total_size] = measure(value);
        Ok(TF_AttrMetadata { is_list: is_list.into(), list_size, r#type, total_size })
    })
}

/// Writes up to `max_length` bytes, without a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrString(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut c_void,
    max_length: usize,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| {
        fill(value.cast(), max_length, node.attrs.get::<&[u8]>(name)?.iter().copied())
    });
}

/// Copies up to `max_values` strings into `storage`, and points `values` at them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrStringList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut *mut c_void,
    lengths: *mut usize,
    max_values: c_int,
    storage: *mut c_void,
    storage_size: usize,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| {
        copy_strings(node.attrs.get(name)?, (values, lengths, max_values), (storage, storage_size))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrInt(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut i64,
    status: Option<&mut TF_Status>,
) {
    get_one(oper, attr_name, value, status, |value: i64| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrIntList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut i64,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(oper, attr_name, (values, max_values), status, |value: i64| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrFloat(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut f32,
    status: Option<&mut TF_Status>,
) {
    get_one(oper, attr_name, value, status, |value: f32| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrFloatList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut f32,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(oper, attr_name, (values, max_values), status, |value: f32| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrBool(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut c_uchar,
    status: Option<&mut TF_Status>,
) {
    get_one::<bool, _>(oper, attr_name, value, status, c_uchar::from);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrBoolList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut c_uchar,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list::<bool, _>(oper, attr_name, (values, max_values), status, c_uchar::from);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrType(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut TF_DataType,
    status: Option<&mut TF_Status>,
) {
    get_one(oper, attr_name, value, status, |dtype: DType| dtype.0);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrTypeList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut TF_DataType,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(oper, attr_name, (values, max_values), status, |dtype: DType| dtype.0);
}

/// Writes up to `num_dims` sizes, with -1 for unknown ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrShape(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut i64,
    num_dims: c_int,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| fill(value, num_dims.max(0), sizes(node.attrs.get(name)?)));
}

/// Copies the sizes of up to `num_shapes` shapes into `storage`, and points `dims` at them. An unknown rank is -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrShapeList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    dims: *mut *mut i64,
    num_dims: *mut c_int,
    num_shapes: c_int,
    storage: *mut i64,
    storage_size: c_int,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| {
        let (mut dims, mut ranks) = (Out::new(dims, num_shapes, "dims")?, Out::new(num_dims, num_shapes, "num_dims")?);
        let mut storage = Out::new(storage, storage_size, "storage")?;
        for shape in node.attrs.get::<Vec<&PartialShape>>(name)?.into_iter().take(dims.room()) {
            require!(
                sizes(shape).count() <= storage.room(),
                "{storage_size} sizes are too few for the shapes of attribute '{name}'"
            )?;
            dims.write([storage.write(sizes(shape))]);
            ranks.write([rank(shape)]);
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrTensorShapeProto(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| {
        TF_Buffer::fill(value, &node.attrs.get::<&PartialShape>(name)?.to_proto())
    });
}

/// Writes up to `max_values` new buffers, which the caller deletes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrTensorShapeProtoList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut *mut TF_Buffer,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| {
        let shapes = node.attrs.get::<Vec<&PartialShape>>(name)?;
        let wanted = shapes.iter().take(c_slice(values, max_values, "values")?.len());
        let buffers = wanted.map(|shape| TF_Buffer::encoded(&shape.to_proto())).collect::<Result<Vec<_>>>()?;
        fill(values, max_values, buffers.into_iter().map(Box::new).map(Box::into_raw))
    });
}

unsafe fn give_tensors(constants: &[&TensorAttr], out: *mut *mut TF_Tensor, room: c_int) -> Result<()> {
    let mut out = Out::new(out, room, "the array for the tensors")?;
    let tensors = constants.iter().take(out.room()).map(|constant| TF_Tensor::give(constant.value()?.clone()));
    out.write(tensors.collect::<Result<Vec<_>>>()?.into_iter().map(Box::into_raw));
    Ok(())
}

/// Writes a new tensor, which the caller deletes; NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrTensor(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    value: *mut *mut TF_Tensor,
    status: Option<&mut TF_Status>,
) {
    guard(|| fill(value, 1, [std::ptr::null_mut()]));
    query(oper, attr_name, status, |node, name| give_tensors(&[node.attrs.get(name)?], value, 1));
}

/// Writes up to `max_values` new tensors, which the caller deletes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrTensorList(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    values: *mut *mut TF_Tensor,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| give_tensors(&node.attrs.get::<Vec<_>>(name)?, values, max_values));
}

/// Encodes the attribute as an AttrValue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrValueProto(
    oper: *mut TF_Operation,
    attr_name: *const c_char,
    output_attr_value: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    query(oper, attr_name, status, |node, name| {
        TF_Buffer::fill(output_attr_value, &node.attrs.value(name)?.to_proto()?)
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetNumAttrs(oper: *mut TF_Operation) -> c_int {
    guard(|| with_node(oper, |_, node| Ok(node.attrs.iter().len() as c_int)))
}

fn attr_name(node: &Node, index: c_int) -> Result<&str> {
    let found = node.attrs.iter().nth(index as usize).map(|attr| attr.0);
    found.ok_or_else(|| error!(OutOfRange, "node '{}' has no attribute number {index}", node.name))
}

/// The length of the name of attribute number `i`, or -1 if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrNameLength(oper: *mut TF_Operation, i: c_int) -> c_int {
    guard(|| with_node(oper, |_, node| Ok(attr_name(node, i)?.len() as c_int)))
}

/// Writes the name of attribute number `i`, without a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetAttrName(
    oper: *mut TF_Operation,
    i: c_int,
    output: *mut c_char,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        with_node(oper, |_, node| attr_name(node, i).and_then(|name| fill(output.cast(), name.len(), name.bytes())))
    });
}
