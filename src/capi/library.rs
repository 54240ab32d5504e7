//! Calls about the library as a whole.

use std::ffi::{CString, c_char};

use super::boundary::{c_text, guard, report};
use super::buffer::TF_Buffer;
use super::status::TF_Status;
use crate::error::Result;
use crate::op::{CustomKernel, OpType};
use crate::proto::{KernelDef, KernelList, Message, OpList};
use crate::{log, ops};

/// The TensorFlow release whose C API this is.
#[unsafe(no_mangle)]
pub extern "C" fn TF_Version() -> *const c_char {
    c"2.22.1".as_ptr()
}

/// Tenrill's own version.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_Version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

fn encoded(message: &impl Message) -> Result<Option<Box<TF_Buffer>>> {
    Ok(Some(Box::new(TF_Buffer::encoded(message)?)))
}

/// An OpList of every op's definition. Delete it with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub extern "C" fn TF_GetAllOpList() -> Option<Box<TF_Buffer>> {
    guard(|| encoded(&OpList { op: ops::registry().all().map(|op| op.signature.def.clone()).collect() }))
}

fn kernels(is_wanted: impl Fn(&str) -> bool) -> KernelList {
    let custom = CustomKernel::all();
    let names = ops::registry()
        .implementations()
        .map(|op| op.name)
        .chain(custom.iter().map(|kernel| &*kernel.op))
        .filter(|name| is_wanted(name));
    KernelList { kernel: names.map(|name| KernelDef { op: name.to_owned(), device_type: "CPU".to_owned() }).collect() }
}

/// A KernelList with an entry for each op that can run. Delete it with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub extern "C" fn TF_GetAllRegisteredKernels(status: Option<&mut TF_Status>) -> Option<Box<TF_Buffer>> {
    report(status, || encoded(&kernels(|_| true)))
}

/// A KernelList that is empty unless the op can run. Delete it with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetRegisteredKernelsForOp(
    name: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || c_text(name, "the op's name").and_then(|wanted| encoded(&kernels(|name| name == wanted))))
}

/// An op's definition as one line of text, such as `Op<name=Neg; signature=x:T -> y:T; attr=T:type>`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_OpSummary(
    op_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || {
        let op: &OpType = ops::registry().get(&c_text(op_name, "the op's name")?)?;
        TF_Buffer::text(op.signature.to_string())
    })
}

/// Has `listener` called, from any thread, with each log line. Without one the library is silent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_RegisterLogListener(listener: Option<unsafe extern "C" fn(message: *const c_char)>) {
    if let Some(listener) = listener {
        log::listen(move |line| listener(CString::new(line.replace('\0', "?")).unwrap_or_default().as_ptr()));
    }
}
