//! `TFE_ContextOptions` and `TFE_Context`.

use std::ffi::{c_char, c_int, c_uchar, c_void};
use std::sync::Arc;

use bytes::Bytes;

use crate::capi::boundary::{Failure, c_memory, c_text, delete, guard, report, required};
use crate::capi::buffer::TF_Buffer;
use crate::capi::devices::TF_DeviceList;
use crate::capi::function::TF_Function;
use crate::capi::status::TF_Status;
use crate::eager::{Context, ContextOptions};
use crate::error::Result;
use crate::graph::Function;
use crate::proto::{self, ConfigProto};

/// The enum of `tenrill/types.h`.
pub type TFE_ContextDevicePlacementPolicy = c_int;

#[derive(Default)]
pub struct TFE_ContextOptions {
    options: ContextOptions,
}

/// The variables, functions and cached kernels of eager ops. Many threads may use it at once.
pub struct TFE_Context {
    /// A pointer to this type is one to a shared [`Context`].
    _opaque: [u8; 0],
}

impl TFE_Context {
    pub(super) fn pointer(context: &Arc<Context>) -> *mut Self {
        Arc::as_ptr(context).cast_mut().cast()
    }

    #[inline]
    pub(super) unsafe fn get<'a>(ctx: *mut Self) -> Result<&'a Context> {
        required(ctx.cast::<Context>().as_ref(), "the context")
    }

    /// A share in the context, which keeps it alive after TFE_DeleteContext.
    #[inline]
    pub(super) unsafe fn share(ctx: *mut Self) -> Result<Arc<Context>> {
        Self::get(ctx)?;
        Arc::increment_strong_count(ctx.cast::<Context>());
        Ok(Arc::from_raw(ctx.cast()))
    }

    /// For an export that has no status, and can fail only for want of a context.
    pub(super) unsafe fn with<R: Failure>(ctx: *mut Self, action: impl FnOnce(&Context) -> R) -> R {
        guard(|| Self::get(ctx).map(action))
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_NewContextOptions() -> Box<TFE_ContextOptions> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_DeleteContextOptions(options: Option<Box<TFE_ContextOptions>>) {
    delete(options);
}

/// Reads an encoded ConfigProto, as TF_SetConfig does. With `allow_soft_placement`, an op that asks for another device
/// runs on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextOptionsSetConfig(
    options: Option<&mut TFE_ContextOptions>,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let config: ConfigProto = proto::decode("ConfigProto", c_memory(proto, proto_len, "the ConfigProto")?)?;
        let options = &mut required(options, "the context options")?.options;
        (options.allows_soft_placement, options.session) = (config.allow_soft_placement, config.into());
        Ok(())
    });
}

/// Makes the context's own executor an asynchronous one: see TFE_NewExecutor.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_ContextOptionsSetAsync(options: Option<&mut TFE_ContextOptions>, enable: c_uchar) {
    guard(|| required(options, "the context options").map(|handle| handle.options.is_async = enable != 0));
}

/// The policy can be read back. With one device it has nothing to decide.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_ContextOptionsSetDevicePlacementPolicy(
    options: Option<&mut TFE_ContextOptions>,
    policy: TFE_ContextDevicePlacementPolicy,
) {
    guard(|| required(options, "the context options").map(|handle| handle.options.placement_policy = policy));
}

#[unsafe(no_mangle)]
pub extern "C" fn TFE_NewContext(
    opts: Option<&TFE_ContextOptions>,
    status: Option<&mut TF_Status>,
) -> *mut TFE_Context {
    report(status, || {
        let context = Context::new(required(opts, "the context options")?.options);
        Ok(Arc::into_raw(Arc::new(context)).cast_mut().cast())
    })
}

/// Its ops, tapes and tensor handles stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_DeleteContext(ctx: *mut TFE_Context) {
    delete((!ctx.is_null()).then(|| Arc::from_raw(ctx.cast::<Context>())));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextListDevices(
    ctx: *mut TFE_Context,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_DeviceList>> {
    report(status, || TFE_Context::get(ctx).map(|_| TF_DeviceList::new()))
}

/// False: there are no custom devices.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_IsCustomDevice(_ctx: *mut TFE_Context, _device_name: *const c_char) -> bool {
    false
}

/// Forgets the cached kernels, so that seeded random ops start their streams again. Variables keep their values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextClearCaches(ctx: *mut TFE_Context) {
    TFE_Context::with(ctx, Context::clear_cache);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextSetThreadLocalDevicePlacementPolicy(
    ctx: *mut TFE_Context,
    policy: TFE_ContextDevicePlacementPolicy,
) {
    TFE_Context::with(ctx, |context| context.change_thread_settings(|own| own.placement_policy = Some(policy)));
}

/// The calling thread's policy, or else the context's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextGetDevicePlacementPolicy(
    ctx: *mut TFE_Context,
) -> TFE_ContextDevicePlacementPolicy {
    TFE_Context::with(ctx, Context::placement_policy)
}

/// Writes a line to the log for each op: see TF_RegisterLogListener.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextSetLogDevicePlacement(
    ctx: *mut TFE_Context,
    enable: c_uchar,
    status: Option<&mut TF_Status>,
) {
    report(status, || TFE_Context::get(ctx).map(|context| context.log_placement(enable != 0)));
}

/// TF_UNIMPLEMENTED: there are no remote workers.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_ContextSetServerDef(
    _ctx: *mut TFE_Context,
    _keep_alive_secs: c_int,
    _proto: *const c_void,
    _proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    report(status, || Err::<(), _>(error!(Unimplemented, "ops run in this process, and never on remote workers")));
}

/// Lets TFE_NewOp, attributes and other functions use the function by its name. It stays the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextAddFunction(
    ctx: *mut TFE_Context,
    function: *mut TF_Function,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        TFE_Context::get(ctx)?.add_function(required(function.as_ref(), "the function")?.function.clone())
    });
}

/// As TFE_ContextAddFunction, for an encoded FunctionDef.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextAddFunctionDef(
    ctx: *mut TFE_Context,
    serialized_function_def: *const c_char,
    size: usize,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let encoded = Bytes::copy_from_slice(c_memory(serialized_function_def.cast(), size, "the FunctionDef")?);
        TFE_Context::get(ctx)?.add_function(Arc::new(Function::decode(encoded)?))
    });
}

/// A function that was added twice stays until it is removed twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextRemoveFunction(
    ctx: *mut TFE_Context,
    name: *const c_char,
    status: Option<&mut TF_Status>,
) {
    report(status, || TFE_Context::get(ctx)?.remove_function(&c_text(name, "the name")?));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextHasFunction(ctx: *mut TFE_Context, name: *const c_char) -> c_uchar {
    guard(|| Ok(TFE_Context::get(ctx)?.has_function(&c_text(name, "the name")?))).into()
}

/// Starts to note the time of each op, and of each step of a function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextEnableRunMetadata(ctx: *mut TFE_Context) {
    TFE_Context::with(ctx, |context| context.trace(true));
}

/// Stops noting times, and forgets those that were not exported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextDisableRunMetadata(ctx: *mut TFE_Context) {
    TFE_Context::with(ctx, |context| context.trace(false));
}

/// Fills `buf` with a RunMetadata of the times since the last export.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TFE_ContextExportRunMetadata(
    ctx: *mut TFE_Context,
    buf: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || TF_Buffer::fill(Some(TF_Buffer::empty(buf)?), &TFE_Context::get(ctx)?.take_metadata()));
}

/// Has nothing to do: a step's TensorArrays and stacks are freed with their last handle.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_ContextStartStep(_ctx: *mut TFE_Context) {}

/// See TFE_ContextStartStep.
#[unsafe(no_mangle)]
pub extern "C" fn TFE_ContextEndStep(_ctx: *mut TFE_Context) {}
