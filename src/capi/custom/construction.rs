//! `TF_OpKernelConstruction`.

use std::ffi::{c_char, c_int, c_uchar, c_void};
use std::ops::Range;

use super::TF_StringView;
use crate::capi::attributes::{copy_strings, measure};
use crate::capi::boundary::{Failure, c_text, fill, report, required};
use crate::capi::buffer::TF_Buffer;
use crate::capi::status::TF_Status;
use crate::capi::tensor::{TF_DataType, TF_Tensor};
use crate::error::{Error, Result};
use crate::op::{Argument, Attrs, FromAttr, NodeView, OpType, TensorAttr};
use crate::proto::NodeDef;
use crate::proto::attr_value::Value;
use crate::proto::node_def::AttrEntry;
use crate::tensor::DType;

/// The operation that a kernel is being made for.
pub struct TF_OpKernelConstruction {
    pub(super) name: String,
    op: String,
    attrs: Attrs,
    /// Each input argument's name, and its tensors' numbers.
    pub(super) arguments: Vec<(String, Range<usize>)>,
    pub(super) output_dtypes: Vec<DType>,
    pub(super) failure: Option<Error>,
}

impl TF_OpKernelConstruction {
    pub(super) fn new(op: &OpType, node: NodeView) -> Result<Self> {
        let signature = &op.signature;
        if let Some(argument) = signature.inputs.iter().chain(&signature.outputs).find(|argument| argument.is_ref) {
            return Err(error!(Unimplemented, "a custom kernel cannot take or give '{}', a reference", argument.name));
        }
        let arguments = Argument::ranges(&signature.inputs, node.attrs)
            .map(|(argument, range)| (argument.name.clone(), range))
            .collect();
        let (name, op, attrs) = (node.name.into(), node.op.into(), node.attrs.clone());
        Ok(Self { name, op, attrs, arguments, output_dtypes: node.output_dtypes.into(), failure: None })
    }
}

/// `name`, if there is such an attribute.
pub(super) fn present<'a>(attrs: &Attrs, name: &'a str) -> Result<&'a str> {
    attrs.find(name).map(|_| name).ok_or_else(|| error!(NotFound, "there is no attribute '{name}'"))
}

type Context = *mut TF_OpKernelConstruction;

unsafe fn query<R: Failure>(
    ctx: Context,
    name: *const c_char,
    status: Option<&mut TF_Status>,
    read: impl FnOnce(&Attrs, &str) -> Result<R>,
) -> R {
    report(status, || {
        let attrs = &required(ctx.as_ref(), "the context")?.attrs;
        read(attrs, present(attrs, &c_text(name, "the attribute's name")?)?)
    })
}

unsafe fn get_one<T: for<'a> FromAttr<'a>, C>(
    ctx: Context,
    name: *const c_char,
    out: *mut C,
    status: Option<&mut TF_Status>,
    convert: fn(T) -> C,
) {
    query(ctx, name, status, |attrs, name| fill(out, 1, [convert(attrs.get(name)?)]));
}

unsafe fn get_list<T: for<'a> FromAttr<'a>, C>(
    ctx: Context,
    name: *const c_char,
    (out, room): (*mut C, c_int),
    status: Option<&mut TF_Status>,
    convert: fn(T) -> C,
) {
    query(ctx, name, status, |attrs, name| fill(out, room, attrs.get::<Vec<T>>(name)?.into_iter().map(convert)));
}

unsafe fn give_tensors(tensors: Vec<&TensorAttr>, out: *mut *mut TF_Tensor, room: c_int) -> Result<()> {
    let tensors =
        tensors.into_iter().map(|tensor| TF_Tensor::give(tensor.value()?.clone())).collect::<Result<Vec<_>>>()?;
    fill(out, room, tensors.into_iter().map(Box::into_raw))
}

/// Makes the run that needs this kernel fail with `status`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_Failure(ctx: *mut TF_OpKernelConstruction, status: *mut TF_Status) {
    if let Some((context, status)) = ctx.as_mut().zip(status.as_ref()) {
        context.failure = context.failure.take().or(status.to_result().err());
    }
}

/// The operation's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetName(ctx: *mut TF_OpKernelConstruction) -> TF_StringView {
    ctx.as_ref().map_or("", |context| &context.name).into()
}

/// An encoded NodeDef with the operation's name, type and attributes. Delete it with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetNodeDef(
    ctx: *mut TF_OpKernelConstruction,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || {
        let TF_OpKernelConstruction { name, op, attrs, .. } = required(ctx.as_ref(), "the context")?;
        let def = NodeDef {
            name: name.clone(),
            op: op.clone(),
            attr: attrs.to_protos(|key, value| AttrEntry { key, value })?,
            ..NodeDef::default()
        };
        Ok(Some(Box::new(TF_Buffer::encoded(&def)?)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_HasAttr(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> bool {
    report(status, || {
        Ok(required(ctx.as_ref(), "the context")?.attrs.find(&c_text(attr_name, "the attribute's name")?).is_some())
    })
}

/// As the fields of these names in TF_AttrMetadata.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrSize(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    list_size: *mut i32,
    total_size: *mut i32,
    status: Option<&mut TF_Status>,
) {
    query(ctx, attr_name, status, |attrs, name| {
        let [items, total] = measure(attrs.value(name)?);
        fill(list_size, 1, [items as i32]).and(fill(total_size, 1, [total as i32]))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrType(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut TF_DataType,
    status: Option<&mut TF_Status>,
) {
    get_one(ctx, attr_name, val, status, |dtype: DType| dtype.0);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrTypeList(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    vals: *mut TF_DataType,
    max_vals: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(ctx, attr_name, (vals, max_vals), status, |dtype: DType| dtype.0);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrInt32(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut i32,
    status: Option<&mut TF_Status>,
) {
    get_one(ctx, attr_name, val, status, |value: i32| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrInt32List(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    vals: *mut i32,
    max_vals: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(ctx, attr_name, (vals, max_vals), status, |value: i32| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrInt64(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut i64,
    status: Option<&mut TF_Status>,
) {
    get_one(ctx, attr_name, val, status, |value: i64| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrInt64List(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    vals: *mut i64,
    max_vals: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(ctx, attr_name, (vals, max_vals), status, |value: i64| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrFloat(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut f32,
    status: Option<&mut TF_Status>,
) {
    get_one(ctx, attr_name, val, status, |value: f32| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrFloatList(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    vals: *mut f32,
    max_vals: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(ctx, attr_name, (vals, max_vals), status, |value: f32| value);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrBool(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut c_uchar,
    status: Option<&mut TF_Status>,
) {
    get_one(ctx, attr_name, val, status, |value: bool| value.into());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrBoolList(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    vals: *mut c_uchar,
    max_vals: c_int,
    status: Option<&mut TF_Status>,
) {
    get_list(ctx, attr_name, (vals, max_vals), status, |value: bool| value.into());
}

/// Writes up to `max_length` bytes, without a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrString(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut c_char,
    max_length: usize,
    status: Option<&mut TF_Status>,
) {
    query(ctx, attr_name, status, |attrs, name| {
        fill(val.cast(), max_length, attrs.get::<&[u8]>(name)?.iter().copied())
    });
}

/// As TF_OperationGetAttrStringList.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrStringList(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    values: *mut *mut c_char,
    lengths: *mut usize,
    max_values: c_int,
    storage: *mut c_void,
    storage_size: usize,
    status: Option<&mut TF_Status>,
) {
    query(ctx, attr_name, status, |attrs, name| {
        copy_strings(attrs.get(name)?, (values.cast(), lengths, max_values), (storage, storage_size))
    });
}

/// The caller deletes the tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrTensor(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    val: *mut *mut TF_Tensor,
    status: Option<&mut TF_Status>,
) {
    query(ctx, attr_name, status, |attrs, name| give_tensors(vec![attrs.get(name)?], val, 1));
}

/// The caller deletes the tensors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrTensorList(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    vals: *mut *mut TF_Tensor,
    max_values: c_int,
    status: Option<&mut TF_Status>,
) {
    query(ctx, attr_name, status, |attrs, name| give_tensors(attrs.get(name)?, vals, max_values));
}

/// An encoded NameAttrList. Delete it with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelConstruction_GetAttrFunction(
    ctx: *mut TF_OpKernelConstruction,
    attr_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    query(ctx, attr_name, status, |attrs, name| match attrs.value(name)?.to_proto()?.value {
        Some(Value::Func(function)) => Ok(Some(Box::new(TF_Buffer::encoded(&function)?))),
        _ => Err(invalid!("attribute '{name}' is not a function")),
    })
}
