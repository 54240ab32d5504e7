//! `TFE_Op`.

use std::ffi::{c_char, c_int};

use super::context::TFE_Context;
use super::handle::TFE_TensorHandle;
use crate::capi::boundary::{Out, c_text, delete, report, required};
use crate::capi::status::TF_Status;
use crate::eager::Operation;
use crate::error::Result;

/// An op or a function call under construction, for one thread at a time.
pub struct TFE_Op {
    operation: Operation,
}

impl TFE_Op {
    #[inline]
    pub(super) fn get(op: Option<&Self>) -> Result<&Operation> {
        required(op, "the op").map(|op| &op.operation)
    }

    #[inline]
    pub(super) fn get_mut(op: Option<&mut Self>) -> Result<&mut Operation> {
        required(op, "the op").map(|op| &mut op.operation)
    }
}

/// NULL, and TF_NOT_FOUND, if no op and no function of the context has the name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_NewOp(
    ctx: *mut TFE_Context,
    op_or_function_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TFE_Op>> {
    report(status, || {
        let operation = Operation::new(TFE_Context::share(ctx)?, &c_text(op_or_function_name, "the name")?)?;
        Ok(Some(Box::new(TFE_Op { operation })))
    })
}

/// Makes the op a new one, with no inputs and no attributes. The device may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpReset(
    op_to_reset: Option<&mut TFE_Op>,
    op_or_function_name: *const c_char,
    raw_device_name: *const c_char,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let operation = TFE_Op::get_mut(op_to_reset)?;
        *operation = Operation::new(operation.context.clone(), &c_text(op_or_function_name, "the name")?)?;
        operation.set_device(&c_text(raw_device_name, "").unwrap_or_default())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_DeleteOp(op: Option<Box<TFE_Op>>) {
    delete(op);
}

/// The name of the op type or the function.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_OpGetName(op: Option<&TFE_Op>, status: Option<&mut TF_Status>) -> *const c_char {
    report(status, || TFE_Op::get(op).map(|operation| operation.op.c_name.as_ptr()))
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_OpGetContext(op: Option<&TFE_Op>, status: Option<&mut TF_Status>) -> *mut TFE_Context {
    report(status, || TFE_Op::get(op).map(|operation| TFE_Context::pointer(&operation.context)))
}

/// A name such as `/device:CPU:0`; empty or NULL for any device. TFE_Execute refuses one that does not exist.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpSetDevice(
    op: Option<&mut TFE_Op>,
    device_name: *const c_char,
    status: Option<&mut TF_Status>,
) {
    report(status, || TFE_Op::get_mut(op)?.set_device(&c_text(device_name, "").unwrap_or_default()));
}

/// The device that was asked for or, once the op has run, the CPU's full name. It lasts until the op changes.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_OpGetDevice(op: Option<&TFE_Op>, status: Option<&mut TF_Status>) -> *const c_char {
    report(status, || TFE_Op::get(op).map(|operation| operation.device().as_ptr()))
}

/// Gives the next input, and sets the type attribute that it implies. The handle stays the caller's. A list may come
/// one tensor at a time, but then no more attributes are inferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpAddInput(
    op: Option<&mut TFE_Op>,
    input: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        TFE_Op::get_mut(op)?.add_input(TFE_TensorHandle::share(input)?);
        Ok(())
    });
}

/// Gives the next input, which must be a list, and sets the type and length attributes that it implies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpAddInputList(
    op: Option<&mut TFE_Op>,
    inputs: *mut *mut TFE_TensorHandle,
    num_inputs: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        TFE_Op::get_mut(op)?.add_input_list(TFE_TensorHandle::share_all(inputs, num_inputs, "the inputs")?)
    });
}

/// The number of tensors given so far.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_OpGetFlatInputCount(op: Option<&TFE_Op>, status: Option<&mut TF_Status>) -> c_int {
    report(status, || TFE_Op::get(op).map(|operation| operation.inputs().len() as c_int))
}

/// A handle that stays the op's: do not delete it.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_OpGetFlatInput(
    op: Option<&TFE_Op>,
    index: c_int,
    status: Option<&mut TF_Status>,
) -> *mut TFE_TensorHandle {
    report(status, || {
        let inputs = TFE_Op::get(op)?.inputs();
        let input = usize::try_from(index).ok().and_then(|index| inputs.get(index));
        input.map(TFE_TensorHandle::lend).ok_or_else(|| invalid!("there is no input {index} among {}", inputs.len()))
    })
}

/// How many tensors the named input stands for, by the attributes so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpGetInputLength(
    op: Option<&mut TFE_Op>,
    input_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || {
        let name = c_text(input_name, "the name")?;
        Ok(TFE_Op::get_mut(op)?.argument_length(|signature| &signature.inputs, &name)? as c_int)
    })
}

/// How many tensors the named output stands for, by the attributes so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_OpGetOutputLength(
    op: Option<&mut TFE_Op>,
    output_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || {
        let name = c_text(output_name, "the name")?;
        Ok(TFE_Op::get_mut(op)?.argument_length(|signature| &signature.outputs, &name)? as c_int)
    })
}

/// Runs the op. `num_retvals` gives the room in `retvals`, and receives the number of outputs; only that many handles
/// are written, for the caller to delete. On success the op loses its inputs and keeps its attributes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_Execute(
    op: Option<&mut TFE_Op>,
    retvals: *mut *mut TFE_TensorHandle,
    num_retvals: Option<&mut c_int>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let count = required(num_retvals, "num_retvals")?;
        // Callers overstate the room, even of an array that is NULL because the op has no outputs.
        let mut results = Out::new(retvals, if retvals.is_null() { 0 } else { *count }, "retvals")?;
        let outputs = TFE_Op::get_mut(op)?.execute(results.room())?;
        *count = outputs.len() as c_int;
        results.write(outputs.into_iter().map(TFE_TensorHandle::give));
        Ok(())
    });
}
