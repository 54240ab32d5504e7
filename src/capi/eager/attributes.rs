//! The attributes of a `TFE_Op`.

use std::ffi::{c_char, c_int, c_uchar, c_void};

use super::context::TFE_Context;
use super::op::TFE_Op;
use crate::capi::attr_value::{constant, encoded, function_name, list, paired, shape, string};
use crate::capi::attributes::{TF_AttrType, attr_type};
use crate::capi::boundary::{c_slice, c_text, guard, report, required};
use crate::capi::status::TF_Status;
use crate::capi::tensor::{TF_DataType, TF_Tensor};
use crate::eager::Operation;
use crate::error::Result;
use crate::op::{AttrValue, OpType};
use crate::tensor::DType;

type Conversion<'a> = &'a dyn Fn() -> Result<AttrValue>;

unsafe fn assign(operation: &mut Operation, name: *const c_char, value: Conversion) -> Result<()> {
    let name = c_text(name, "an attribute's name")?;
    operation.set_attr(&name, value().map_err(|error| error.within(format_args!("attribute '{name}'")))?);
    Ok(())
}

/// A failure waits for TFE_Execute.
unsafe fn set(op: Option<&mut TFE_Op>, name: *const c_char, value: Conversion) {
    guard(|| {
        let operation = TFE_Op::get_mut(op)?;
        assign(operation, name, value).unwrap_or_else(|mistake| operation.fail(mistake));
        Ok(())
    });
}

/// A failure goes to `status`, and leaves the op as it was.
unsafe fn try_set(op: Option<&mut TFE_Op>, name: *const c_char, status: Option<&mut TF_Status>, value: Conversion) {
    report(status, || assign(TFE_Op::get_mut(op)?, name, value));
}

unsafe fn function(op: *const TFE_Op) -> Result<AttrValue> {
    TFE_Op::get(op.as_ref()).map(|operation| operation.to_function_ref().into())
}

unsafe fn declared_type(op: &OpType, name: *const c_char, is_list: Option<&mut c_uchar>) -> Result<TF_AttrType> {
    let (name, signature) = (c_text(name, "the attribute's name")?, &op.signature);
    let attribute =
        signature.attribute(&name).ok_or_else(|| invalid!("there is no attribute '{name}' in {signature}"))?;
    *required(is_list, "is_list")? = attribute.is_list.into();
    Ok(attr_type(attribute.kind))
}

/// The type that the op's signature gives an attribute, or the items of a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpGetAttrType(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    is_list: Option<&mut c_uchar>,
    status: Option<&mut TF_Status>,
) -> TF_AttrType {
    report(status, || declared_type(&TFE_Op::get_mut(op)?.op, attr_name, is_list))
}

/// As TFE_OpGetAttrType, for an op type or a function by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpNameGetAttrType(
    ctx: *mut TFE_Context,
    op_or_function_name: *const c_char,
    attr_name: *const c_char,
    is_list: Option<&mut c_uchar>,
    status: Option<&mut TF_Status>,
) -> TF_AttrType {
    report(status, || {
        let op = TFE_Context::get(ctx)?.op_type(&c_text(op_or_function_name, "the op's name")?)?;
        declared_type(&op, attr_name, is_list)
    })
}

/// With this setter and the others, an attribute keeps its first value, even one that an input implied, and one that
/// the op does not have is ignored. TFE_Execute reports the mistakes of setters that have no status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrString(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    value: *const c_void,
    length: usize,
) {
    set(op, attr_name, &|| string(value, length));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrStringList(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    values: *const *const c_void,
    lengths: *const usize,
    num_values: c_int,
) {
    set(op, attr_name, &|| paired(values, lengths, num_values, string));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrInt(op: Option<&mut TFE_Op>, attr_name: *const c_char, value: i64) {
    set(op, attr_name, &|| Ok(value.into()));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrIntList(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    values: *const i64,
    num_values: c_int,
) {
    set(op, attr_name, &|| list(values, num_values, AttrValue::Int));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrFloat(op: Option<&mut TFE_Op>, attr_name: *const c_char, value: f32) {
    set(op, attr_name, &|| Ok(value.into()));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrFloatList(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    values: *const f32,
    num_values: c_int,
) {
    set(op, attr_name, &|| list(values, num_values, AttrValue::Float));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrBool(op: Option<&mut TFE_Op>, attr_name: *const c_char, value: c_uchar) {
    set(op, attr_name, &|| Ok((value != 0).into()));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrBoolList(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    values: *const c_uchar,
    num_values: c_int,
) {
    set(op, attr_name, &|| list(values, num_values, |value| value != 0));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrType(op: Option<&mut TFE_Op>, attr_name: *const c_char, value: TF_DataType) {
    set(op, attr_name, &|| Ok(DType(value).into()));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrTypeList(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    values: *const TF_DataType,
    num_values: c_int,
) {
    set(op, attr_name, &|| list(values, num_values, DType));
}

/// A size of -1 is unknown, and so is a rank of -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrShape(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    dims: *const i64,
    num_dims: c_int,
    status: Option<&mut TF_Status>,
) {
    try_set(op, attr_name, status, &|| shape(dims, num_dims));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrShapeList(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    dims: *mut *const i64,
    num_dims: *const c_int,
    num_values: c_int,
    status: Option<&mut TF_Status>,
) {
    try_set(op, attr_name, status, &|| paired(dims, num_dims, num_values, shape));
}

/// Copies the tensor, which stays the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrTensor(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    tensor: *mut TF_Tensor,
    status: Option<&mut TF_Status>,
) {
    try_set(op, attr_name, status, &|| constant(tensor));
}

/// The function that `value` would call, with the attributes that it has now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrFunction(op: *mut TFE_Op, attr_name: *const c_char, value: *const TFE_Op) {
    // `value` may be `op` itself, so it is read first.
    let value = function(value);
    set(op.as_mut(), attr_name, &|| value.clone());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrFunctionList(
    op: *mut TFE_Op,
    attr_name: *const c_char,
    value: *mut *const TFE_Op,
    num_values: c_int,
) {
    let list = c_slice(value, num_values, "the list").and_then(|ops| ops.iter().map(|&op| function(op)).collect());
    set(op.as_mut(), attr_name, &|| list.clone());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrFunctionName(
    op: Option<&mut TFE_Op>,
    attr_name: *const c_char,
    data: *const c_char,
    length: usize,
) {
    set(op, attr_name, &|| function_name(data, length));
}

/// Sets an attribute of any type from an encoded AttrValue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetAttrValueProto(
    op: *const TFE_Op,
    attr_name: *const c_char,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    try_set(op.cast_mut().as_mut(), attr_name, status, &|| encoded(proto, proto_len));
}
