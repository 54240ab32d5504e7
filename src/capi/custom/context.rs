//! `TF_OpKernelContext`.

use std::ffi::{c_char, c_int, c_uchar, c_void};
use std::sync::atomic::{AtomicI64, Ordering};

use super::TF_StringView;
use super::construction::TF_OpKernelConstruction;
use crate::capi::boundary::{c_slice, c_text, report, required};
use crate::capi::status::TF_Status;
use crate::capi::tensor::{TF_DataType, TF_Tensor, shape_from};
use crate::error::{Error, Result};
use crate::exec::CPU;
use crate::graph::GRAPH_DEF_VERSION;
use crate::tensor::{DType, Tensor};

/// One call of a kernel. The kernel deletes every tensor handle that it gets; an output outlives its handle.
pub struct TF_OpKernelContext {
    node: *const TF_OpKernelConstruction,
    inputs: Vec<Tensor>,
    outputs: Vec<Option<Tensor>>,
    failure: Option<Error>,
    step: i64,
}

/// The numbers of a list input's tensors, from `start` up to `stop`.
#[repr(C)]
pub struct TF_InputRange_Args {
    pub struct_size: usize,
    pub r#priv: *mut c_void,
    pub start: c_int,
    pub stop: c_int,
    pub status: *mut TF_Status,
}

/// Has no effect: all memory is the host's.
#[repr(C)]
pub struct TF_AllocatorAttributes {
    pub struct_size: usize,
    pub on_host: c_uchar,
}

impl TF_OpKernelContext {
    /// `node` must outlive the context.
    pub(super) fn new(node: &TF_OpKernelConstruction, inputs: Vec<Tensor>) -> Self {
        static CALLS: AtomicI64 = AtomicI64::new(1);
        Self {
            node,
            inputs,
            outputs: vec![None; node.output_dtypes.len()],
            failure: None,
            step: CALLS.fetch_add(1, Ordering::Relaxed),
        }
    }

    fn node(&self) -> &TF_OpKernelConstruction {
        // SAFETY: the contract of `new`.
        unsafe { &*self.node }
    }

    pub(super) fn finish(self) -> Result<Vec<Tensor>> {
        self.failure.map_or(Ok(()), Err)?;
        let finished = |(index, output): (usize, Option<Tensor>)| {
            let output = output.ok_or_else(|| error!(Internal, "the custom kernel did not set output {index}"))?;
            Ok(TF_Tensor::sharing(output)?.value()?.into_owned())
        };
        self.outputs.into_iter().enumerate().map(finished).collect()
    }

    fn input(&self, index: c_int) -> Result<&Tensor> {
        self.inputs.get(index as usize).ok_or_else(|| error!(OutOfRange, "there is no input {index}"))
    }

    fn output_dtype(&self, index: c_int) -> Result<DType> {
        self.node()
            .output_dtypes
            .get(index as usize)
            .copied()
            .ok_or_else(|| error!(OutOfRange, "there is no output {index}"))
    }

    /// Sets an output, and returns a handle on the same memory.
    fn set_output(&mut self, index: c_int, value: Tensor) -> Result<Option<Box<TF_Tensor>>> {
        let dtype = self.output_dtype(index)?;
        require!(value.dtype() == dtype, "output {index} must be {dtype}, not {value:?}")?;
        self.outputs[index as usize] = Some(value.clone());
        TF_Tensor::sharing(value).map(Some)
    }
}

unsafe fn context<'a>(ctx: *mut TF_OpKernelContext) -> Result<&'a mut TF_OpKernelContext> {
    required(ctx.as_mut(), "the context")
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NumInputs(ctx: *mut TF_OpKernelContext) -> c_int {
    ctx.as_ref().map_or(-1, |context| context.inputs.len() as c_int)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NumOutputs(ctx: *mut TF_OpKernelContext) -> c_int {
    ctx.as_ref().map_or(-1, |context| context.outputs.len() as c_int)
}

/// The kernel must not write to the tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetInput(
    ctx: *mut TF_OpKernelContext,
    i: c_int,
    tensor: Option<&mut *mut TF_Tensor>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        *required(tensor, "the place for the tensor")? =
            Box::into_raw(TF_Tensor::sharing(context(ctx)?.input(i)?.clone())?);
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_InputRange(
    ctx: *mut TF_OpKernelContext,
    name: *const c_char,
    args: Option<&mut TF_InputRange_Args>,
) {
    let Some(args) = args else { return };
    report(args.status.as_mut(), || {
        let (name, arguments) = (c_text(name, "the name")?, &context(ctx)?.node().arguments);
        let range = &arguments
            .iter()
            .find(|argument| argument.0 == name)
            .ok_or_else(|| invalid!("there is no input '{name}'"))?
            .1;
        (args.start, args.stop) = (range.start as c_int, range.end as c_int);
        Ok(())
    });
}

/// 0 if there is no such input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_InputDatatype(ctx: *mut TF_OpKernelContext, index: c_int) -> TF_DataType {
    context(ctx).and_then(|context| context.input(index)).map_or(0, |input| input.dtype().0)
}

/// 0 if there is no such output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ExpectedOutputDataType(ctx: *mut TF_OpKernelContext, i: c_int) -> TF_DataType {
    context(ctx).and_then(|context| context.output_dtype(i)).map_or(0, |dtype| dtype.0)
}

/// The output shares the tensor's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetOutput(
    ctx: *mut TF_OpKernelContext,
    i: c_int,
    tensor: Option<&TF_Tensor>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let value = required(tensor, "the tensor")?.value()?;
        // The kernel frees the strings of a tensor that it allocated.
        let value = if value.dtype() == DType::STRING { value.deep_copy()? } else { value.into_owned() };
        context(ctx)?.set_output(i, value).map(drop)
    });
}

/// An output that has been set or allocated. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetMutableOutput(
    ctx: *mut TF_OpKernelContext,
    i: c_int,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Tensor>> {
    report(status, || {
        let output = context(ctx)?.outputs.get(i as usize).cloned().flatten();
        TF_Tensor::sharing(output.ok_or_else(|| error!(OutOfRange, "output {i} does not exist, or has not been set"))?)
            .map(Some)
    })
}

/// Makes output `index` a new tensor, for the kernel to fill. Its size follows from its shape. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AllocateOutput(
    context: *mut TF_OpKernelContext,
    index: c_int,
    dtype: TF_DataType,
    dims: *const i64,
    num_dims: c_int,
    _len: usize,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Tensor>> {
    report(status, || {
        self::context(context)?.set_output(index, Tensor::blank(DType(dtype), &shape_from(dims, num_dims)?)?)
    })
}

/// As TF_AllocateOutput, but reuses the memory of the first candidate input that nothing else needs, if it has the
/// right dtype and size. `forwarded_input`, unless NULL, receives that input's number, or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ForwardInputOrAllocateOutput(
    context: *mut TF_OpKernelContext,
    candidate_input_indices: *const c_int,
    num_candidate_input_indices: c_int,
    output_index: c_int,
    output_dims: *const i64,
    output_num_dims: c_int,
    forwarded_input: Option<&mut c_int>,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Tensor>> {
    report(status, || {
        let (context, shape) = (self::context(context)?, shape_from(output_dims, output_num_dims)?);
        let dtype = context.output_dtype(output_index)?;
        let reuse = |&index: &c_int| {
            let input = context.input(index).ok().filter(|input| input.dtype() == dtype && input.is_unique())?;
            Some((index, input.clone().reshaped(&shape).ok()?))
        };
        let reused =
            c_slice(candidate_input_indices, num_candidate_input_indices, "the candidates")?.iter().find_map(reuse);
        let (index, output) = reused.map_or_else(|| Tensor::blank(dtype, &shape).map(|output| (-1, output)), Ok)?;
        forwarded_input.into_iter().for_each(|forwarded| *forwarded = index);
        context.set_output(output_index, output)
    })
}

/// A new tensor, for the kernel's own use or to set as an output. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AllocateTemp(
    _context: *mut TF_OpKernelContext,
    dtype: TF_DataType,
    dims: *const i64,
    num_dims: c_int,
    _alloc_attrs: *mut TF_AllocatorAttributes,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Tensor>> {
    report(status, || TF_Tensor::sharing(Tensor::blank(DType(dtype), &shape_from(dims, num_dims)?)?).map(Some))
}

/// Makes the run fail with `status`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OpKernelContext_Failure(ctx: *mut TF_OpKernelContext, status: *mut TF_Status) {
    if let Some((context, status)) = ctx.as_mut().zip(status.as_ref()) {
        context.failure = context.failure.take().or(status.to_result().err());
    }
}

/// True of every input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_IsHostMemoryInput(
    ctx: *mut TF_OpKernelContext,
    i: c_int,
    status: Option<&mut TF_Status>,
) -> bool {
    report(status, || context(ctx)?.input(i).map(|_| true))
}

/// True of every output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_IsHostMemoryOutput(
    ctx: *mut TF_OpKernelContext,
    i: c_int,
    status: Option<&mut TF_Status>,
) -> bool {
    report(status, || context(ctx)?.output_dtype(i).map(|_| true))
}

/// A number that differs between any two calls of kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_StepId(ctx: *mut TF_OpKernelContext) -> i64 {
    ctx.as_ref().map_or(-1, |context| context.step)
}

/// The same as TF_StepId.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetStepId(ctx: *mut TF_OpKernelContext) -> i64 {
    TF_StepId(ctx)
}

/// The operation's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetOpKernelName(ctx: *mut TF_OpKernelContext) -> TF_StringView {
    ctx.as_ref().map_or("", |context| &context.node().name).into()
}

/// There is one device, number 0.
#[unsafe(no_mangle)]
pub extern "C" fn TF_GetDeviceId(_ctx: *mut TF_OpKernelContext) -> c_int {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_GetDeviceName(_ctx: *mut TF_OpKernelContext) -> TF_StringView {
    CPU.into()
}

/// That of the TensorFlow release whose API this is.
#[unsafe(no_mangle)]
pub extern "C" fn TF_GetGraphDefVersion(_ctx: *mut TF_OpKernelContext) -> c_int {
    GRAPH_DEF_VERSION
}
