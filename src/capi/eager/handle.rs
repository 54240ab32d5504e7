//! `TFE_TensorHandle` and `TFE_TensorDebugInfo`.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use super::context::TFE_Context;
use crate::capi::boundary::{c_slice, c_text, delete, guard, report, required};
use crate::capi::status::TF_Status;
use crate::capi::tensor::{TF_DataType, TF_Tensor};
use crate::eager::{Value, Values, check_device_name};
use crate::error::Result;
use crate::exec::CPU_FOR_C;
use crate::tensor::{DType, Dims, Tensor};

/// An input or a result of eager ops. It belongs to no context.
pub struct TFE_TensorHandle {
    /// A pointer to this type is a [`Value`].
    _opaque: [u8; 0],
}

impl TFE_TensorHandle {
    /// A handle for the caller to delete.
    #[inline]
    pub(super) fn give(value: Value) -> *mut Self {
        Arc::into_raw(value).cast_mut().cast()
    }

    /// A handle that lasts as long as `value`.
    pub(super) fn lend(value: &Value) -> *mut Self {
        Arc::as_ptr(value).cast_mut().cast()
    }

    #[inline]
    pub(super) unsafe fn get<'a>(handle: *mut Self) -> Result<&'a Tensor> {
        required(handle.cast::<Tensor>().as_ref(), "the tensor handle")
    }

    #[inline]
    pub(super) unsafe fn share(handle: *mut Self) -> Result<Value> {
        Self::get(handle)?;
        Arc::increment_strong_count(handle.cast::<Tensor>());
        Ok(Arc::from_raw(handle.cast()))
    }

    pub(super) unsafe fn share_all(handles: *const *mut Self, count: c_int, what: &str) -> Result<Values> {
        let share = |&handle| Self::share(handle).map_err(|error| error.within(what));
        c_slice(handles, count, what)?.iter().map(share).collect()
    }
}

/// The shape that a tensor has on its device, which is the shape that it has.
pub struct TFE_TensorDebugInfo {
    shape: Dims,
}

fn size_of_axis(shape: &[usize], axis: c_int) -> Result<i64> {
    let size = usize::try_from(axis).ok().and_then(|axis| shape.get(axis));
    size.map(|&size| size as i64).ok_or_else(|| invalid!("shape {shape:?} has no axis {axis}"))
}

/// A handle that shares the tensor's numbers, and so sees later writes to them. Strings and bools are copied. The
/// tensor may be deleted at once.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_NewTensorHandle(t: Option<&TF_Tensor>, status: Option<&mut TF_Status>) -> *mut TFE_TensorHandle {
    report(status, || {
        let value = required(t, "the tensor")?.value()?;
        let is_copied = matches!(value.dtype(), DType::STRING | DType::BOOL);
        Ok(TFE_TensorHandle::give(Arc::new(if is_copied { value.deep_copy()? } else { value.into_owned() })))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_DeleteTensorHandle(h: *mut TFE_TensorHandle) {
    delete((!h.is_null()).then(|| Arc::from_raw(h.cast::<Tensor>())));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleDataType(h: *mut TFE_TensorHandle) -> TF_DataType {
    TFE_TensorHandle::get(h).map_or(0, |tensor| tensor.dtype().0)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleNumDims(h: *mut TFE_TensorHandle, status: Option<&mut TF_Status>) -> c_int {
    report(status, || TFE_TensorHandle::get(h).map(|tensor| tensor.rank() as c_int))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleNumElements(h: *mut TFE_TensorHandle, status: Option<&mut TF_Status>) -> i64 {
    report(status, || TFE_TensorHandle::get(h).map(|tensor| tensor.len() as i64))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleDim(
    h: *mut TFE_TensorHandle,
    dim_index: c_int,
    status: Option<&mut TF_Status>,
) -> i64 {
    report(status, || size_of_axis(TFE_TensorHandle::get(h)?.shape(), dim_index))
}

/// The CPU's full name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleDeviceName(
    h: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) -> *const c_char {
    report(status, || TFE_TensorHandle::get(h).map(|_| CPU_FOR_C.as_ptr()))
}

/// The same as TFE_TensorHandleDeviceName.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleBackingDeviceName(
    h: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) -> *const c_char {
    TFE_TensorHandleDeviceName(h, status)
}

/// The same handle, which must now be deleted once more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleCopySharingTensor(
    h: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) -> *mut TFE_TensorHandle {
    report(status, || TFE_TensorHandle::share(h).map(TFE_TensorHandle::give))
}

/// As TFE_TensorHandleCopySharingTensor, if the name is `CPU:0`, `/device:CPU:0`, the full one, empty or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleCopyToDevice(
    h: *mut TFE_TensorHandle,
    ctx: *mut TFE_Context,
    device_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> *mut TFE_TensorHandle {
    report(status, || {
        TFE_Context::get(ctx)?;
        check_device_name(&c_text(device_name, "").unwrap_or_default())?;
        TFE_TensorHandle::share(h).map(TFE_TensorHandle::give)
    })
}

/// The value, for the caller to delete. It shares the handle's numbers, unless a variable or another tensor shares them
/// too. Strings and bools are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleResolve(
    h: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Tensor>> {
    report(status, || TF_Tensor::lend(TFE_TensorHandle::get(h)?).map(Some))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorHandleTensorDebugInfo(
    h: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) -> Option<Box<TFE_TensorDebugInfo>> {
    report(status, || Ok(Some(Box::new(TFE_TensorDebugInfo { shape: TFE_TensorHandle::get(h)?.shape().into() }))))
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_DeleteTensorDebugInfo(debug_info: Option<Box<TFE_TensorDebugInfo>>) {
    delete(debug_info);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorDebugInfoOnDeviceNumDims(debug_info: *mut TFE_TensorDebugInfo) -> c_int {
    debug_info.as_ref().map_or(-1, |info| info.shape.len() as c_int)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_TensorDebugInfoOnDeviceDim(debug_info: *mut TFE_TensorDebugInfo, dim_index: c_int) -> i64 {
    guard(|| size_of_axis(&required(debug_info.as_ref(), "the debug info")?.shape, dim_index))
}
