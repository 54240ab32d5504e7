//! `TFE_Executor`.

use std::ffi::c_int;
use std::sync::Arc;

use super::context::TFE_Context;
use crate::capi::boundary::{delete, guard, report, required};
use crate::capi::status::TF_Status;
use crate::eager::Executor;
use crate::error::Result;

pub struct TFE_Executor {
    executor: Arc<Executor>,
}

impl TFE_Executor {
    unsafe fn get<'a>(handle: *mut Self) -> Result<&'a Arc<Executor>> {
        required(handle.as_ref(), "the executor").map(|handle| &handle.executor)
    }
}

/// Under any executor an op has run, or reported its error, when TFE_Execute returns. An asynchronous one also keeps
/// the first such error for TFE_ExecutorWaitForAllPendingNodes.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_NewExecutor(
    is_async: bool,
    _enable_streaming_enqueue: bool,
    _in_flight_nodes_limit: c_int,
) -> Box<TFE_Executor> {
    Box::new(TFE_Executor { executor: Executor::new(is_async) })
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_DeleteExecutor(executor: Option<Box<TFE_Executor>>) {
    delete(executor);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ExecutorIsAsync(executor: *mut TFE_Executor) -> bool {
    guard(|| TFE_Executor::get(executor).map(|executor| executor.is_async))
}

/// Reports the error that the executor keeps, until TFE_ExecutorClearError.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ExecutorWaitForAllPendingNodes(
    executor: *mut TFE_Executor,
    status: Option<&mut TF_Status>,
) {
    report(status, || TFE_Executor::get(executor)?.wait());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ExecutorClearError(executor: *mut TFE_Executor) {
    guard(|| TFE_Executor::get(executor).map(|executor| executor.clear_failure()));
}

/// The executor stays the caller's to delete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextSetExecutorForThread(ctx: *mut TFE_Context, executor: *mut TFE_Executor) {
    guard(|| {
        let executor = TFE_Executor::get(executor)?.clone();
        TFE_Context::get(ctx).map(|context| context.change_thread_settings(|own| own.executor = Some(executor)))
    });
}

/// A new handle on the calling thread's executor, for the caller to delete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextGetExecutorForThread(ctx: *mut TFE_Context) -> Option<Box<TFE_Executor>> {
    TFE_Context::with(ctx, |context| Some(Box::new(TFE_Executor { executor: context.executor() })))
}
