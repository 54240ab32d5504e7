//! Tensor handles to and from DLPack.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::context::TFE_Context;
use super::handle::TFE_TensorHandle;
use crate::capi::boundary::{delete, report, required};
use crate::capi::status::TF_Status;
use crate::eager::dlpack::{self, Borrowed};

/// A `DLManagedTensor *`, whose deleter must be called once, before or after the handle is deleted. It shares the
/// handle's memory, unless that holds bools, or a variable or another tensor shares it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_HandleToDLPack(h: *mut TFE_TensorHandle, status: Option<&mut TF_Status>) -> *mut c_void {
    report(status, || dlpack::export(TFE_TensorHandle::get(h)?).map(<*mut _>::cast))
}

/// A handle on the memory of `dlm`, a `DLManagedTensor *` in row-major order on the CPU, which is never written. Its
/// deleter is called once nothing needs the memory. After TF_INVALID_ARGUMENT, `dlm` is still the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_HandleFromDLPack(
    dlm: *mut c_void,
    status: Option<&mut TF_Status>,
    _ctx: *mut TFE_Context,
) -> *mut TFE_TensorHandle {
    report(status, || {
        let tensor = dlpack::import(required(NonNull::new(dlm.cast()), "the DLManagedTensor")?)?;
        Ok(TFE_TensorHandle::give(tensor.into()))
    })
}

/// Calls the deleter of a `DLManagedTensor *`, if it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_CallDLManagedTensorDeleter(dlm_ptr: *mut c_void) {
    delete(NonNull::new(dlm_ptr.cast()).map(|managed| Borrowed::new(managed)));
}
