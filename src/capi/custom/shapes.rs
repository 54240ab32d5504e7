//! `TF_ShapeInferenceContext`, and its shapes and dimensions.

use std::ffi::{c_char, c_int};

use crate::capi::boundary::{c_text, delete, fill, guard, report, required};
use crate::capi::status::TF_Status;
use crate::capi::tensor::TF_DataType;
use crate::error::Result;
use crate::op::{Attrs, CustomShapeFn};
use crate::tensor::{DType, Dim, MAX_RANK, PartialShape};

/// One operation, as its shape function sees it.
pub struct TF_ShapeInferenceContext {
    attrs: Attrs,
    inputs: Vec<PartialShape>,
    outputs: Vec<PartialShape>,
}

/// A shape, of which any part may be unknown.
#[derive(Default)]
pub struct TF_ShapeHandle {
    shape: PartialShape,
}

/// A size, which may be unknown.
pub struct TF_DimensionHandle {
    size: Dim,
}

pub(super) fn shape_function(
    infer: unsafe extern "C" fn(*mut TF_ShapeInferenceContext, *mut TF_Status),
) -> CustomShapeFn {
    Box::new(move |node| {
        let (inputs, outputs) = (
            node.inputs.iter().map(|fact| fact.shape.clone()).collect(),
            vec![PartialShape::UNKNOWN; node.outputs.len()],
        );
        let (mut context, mut status) =
            (TF_ShapeInferenceContext { attrs: node.attrs.clone(), inputs, outputs }, TF_Status::default());
        // SAFETY: both pointers last for the call.
        unsafe { infer(&raw mut context, &raw mut status) };
        status.to_result()?;
        context.outputs.into_iter().enumerate().try_for_each(|(output, shape)| node.set(output, shape))
    })
}

unsafe fn shape_of(handle: *mut TF_ShapeHandle) -> Result<PartialShape> {
    Ok(required(handle.as_ref(), "the shape")?.shape.clone())
}

/// `result` may be a handle that `compute` reads.
unsafe fn derive(
    result: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
    compute: impl FnOnce() -> Result<PartialShape>,
) {
    report(status, || {
        compute()
            .and_then(|shape| required(result.as_mut(), "the handle for the result").map(|result| result.shape = shape))
    });
}

fn checked_rank(rank: i64) -> Result<usize> {
    usize::try_from(rank).ok().filter(|&rank| rank <= MAX_RANK).ok_or_else(|| invalid!("{rank} is not a valid rank"))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextNumInputs(ctx: *mut TF_ShapeInferenceContext) -> i64 {
    ctx.as_ref().map_or(-1, |context| context.inputs.len() as i64)
}

/// An unknown shape. The caller deletes every shape handle that it gets.
#[unsafe(no_mangle)]
pub extern "C" fn TF_NewShapeHandle() -> Box<TF_ShapeHandle> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteShapeHandle(handle: Option<Box<TF_ShapeHandle>>) {
    delete(handle);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextGetInput(
    ctx: *mut TF_ShapeInferenceContext,
    i: c_int,
    handle: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    derive(handle, status, || {
        required(ctx.as_ref(), "the context")?
            .inputs
            .get(i as usize)
            .cloned()
            .ok_or_else(|| invalid!("there is no input {i}"))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextSetOutput(
    ctx: *mut TF_ShapeInferenceContext,
    i: c_int,
    handle: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let output = required(ctx.as_mut(), "the context")?
            .outputs
            .get_mut(i as usize)
            .ok_or_else(|| invalid!("there is no output {i}"))?;
        shape_of(handle).map(|shape| *output = shape)
    });
}

/// Makes every output's shape unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextSetUnknownShape(
    ctx: *mut TF_ShapeInferenceContext,
    status: Option<&mut TF_Status>,
) {
    report(status, || required(ctx.as_mut(), "the context").map(|context| context.outputs.fill(PartialShape::UNKNOWN)));
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_ShapeInferenceContextScalar(_ctx: *mut TF_ShapeInferenceContext) -> Box<TF_ShapeHandle> {
    Box::new(TF_ShapeHandle { shape: PartialShape::SCALAR })
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_ShapeInferenceContextVectorFromSize(
    _ctx: *mut TF_ShapeInferenceContext,
    size: usize,
) -> Box<TF_ShapeHandle> {
    Box::new(TF_ShapeHandle { shape: [Dim::from_i64(size as i64)].into() })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContext_GetAttrType(
    ctx: *mut TF_ShapeInferenceContext,
    attr_name: *const c_char,
    val: *mut TF_DataType,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let attrs = &required(ctx.as_ref(), "the context")?.attrs;
        fill(
            val,
            1,
            [attrs.get::<DType>(super::construction::present(attrs, &c_text(attr_name, "the attribute's name")?)?)?.0],
        )
    });
}

/// -1 if it is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextRank(
    _ctx: *mut TF_ShapeInferenceContext,
    handle: *mut TF_ShapeHandle,
) -> i64 {
    handle.as_ref().and_then(|handle| handle.shape.rank()).map_or(-1, |rank| rank as i64)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextRankKnown(
    ctx: *mut TF_ShapeInferenceContext,
    handle: *mut TF_ShapeHandle,
) -> c_int {
    (TF_ShapeInferenceContextRank(ctx, handle) >= 0).into()
}

/// The shape, with this rank; an error if it has another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextWithRank(
    _ctx: *mut TF_ShapeInferenceContext,
    handle: *mut TF_ShapeHandle,
    rank: i64,
    result: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    derive(result, status, || shape_of(handle)?.merge(&PartialShape::of_rank(checked_rank(rank)?)));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextWithRankAtLeast(
    _ctx: *mut TF_ShapeInferenceContext,
    handle: *mut TF_ShapeHandle,
    rank: i64,
    result: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    derive(result, status, || shape_of(handle)?.with_rank_at_least(checked_rank(rank)?, "the shape").cloned());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextWithRankAtMost(
    _ctx: *mut TF_ShapeInferenceContext,
    handle: *mut TF_ShapeHandle,
    rank: i64,
    result: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    derive(result, status, || shape_of(handle)?.with_rank_at_most(checked_rank(rank)?, "the shape").cloned());
}

/// The axes from `start` up to `end`. Negative numbers count from the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextSubshape(
    _ctx: *mut TF_ShapeInferenceContext,
    shape_handle: *mut TF_ShapeHandle,
    start: i64,
    end: i64,
    result: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    let cut = |sizes: &[Dim]| {
        let rank = sizes.len() as i64;
        let [first, last] = [start, end].map(|axis| (if axis < 0 { axis + rank } else { axis.min(rank) }) as usize);
        sizes
            .get(first..last)
            .map(Into::into)
            .ok_or_else(|| invalid!("a shape of rank {rank} has no axes from {start} to {end}"))
    };
    derive(result, status, || shape_of(shape_handle)?.map(cut));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextConcatenateShapes(
    _ctx: *mut TF_ShapeInferenceContext,
    first: *mut TF_ShapeHandle,
    second: *mut TF_ShapeHandle,
    result: *mut TF_ShapeHandle,
    status: Option<&mut TF_Status>,
) {
    derive(result, status, || Ok(shape_of(first)?.concat(&shape_of(second)?)));
}

/// An unknown size.
#[unsafe(no_mangle)]
pub extern "C" fn TF_NewDimensionHandle() -> Box<TF_DimensionHandle> {
    Box::new(TF_DimensionHandle { size: Dim::UNKNOWN })
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteDimensionHandle(handle: Option<Box<TF_DimensionHandle>>) {
    delete(handle);
}

/// The size of axis `i`, counted from the last if negative; unknown if there is no such axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ShapeInferenceContextDim(
    _ctx: *mut TF_ShapeInferenceContext,
    shape_handle: *mut TF_ShapeHandle,
    i: i64,
    result: *mut TF_DimensionHandle,
) {
    guard(|| {
        shape_of(shape_handle)
            .and_then(|shape| required(result.as_mut(), "the result").map(|result| result.size = shape.dim(i as isize)))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_DimensionHandleValueKnown(dim_handle: *mut TF_DimensionHandle) -> c_int {
    (TF_DimensionHandleValue(dim_handle) >= 0).into()
}

/// -1 if it is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_DimensionHandleValue(dim_handle: *mut TF_DimensionHandle) -> i64 {
    dim_handle.as_ref().map_or(-1, |handle| handle.size.to_i64())
}
