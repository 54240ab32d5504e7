//! `TF_Tensor`.

use std::borrow::Cow;
use std::ffi::{c_int, c_void};

use super::boundary::{c_slice, delete, guard, report, required};
use super::buffer::TF_Buffer;
use super::status::TF_Status;
use crate::compute::copy::unshared;
use crate::error::Result;
use crate::proto;
use crate::tensor::{ALIGNMENT, DType, Dims, Release, Storage, TString, Tensor, dims_from, element_count};

/// The enum of `tenrill/types.h`. It crosses as an integer, as C may pass any value.
pub type TF_DataType = c_int;

/// A row-major array of one dtype. Its memory is the caller's to read and write between calls.
pub struct TF_Tensor {
    value: Tensor,
    /// What the caller sees, where that is not the value's own memory: more bytes than the shape needs, or stand-ins
    /// for resources and variants.
    memory: Option<Tensor>,
}

impl TF_Tensor {
    /// A tensor that is the caller's alone.
    pub(super) fn give(value: Tensor) -> Result<Box<Self>> {
        Self::sharing(unshared(value)?.into_exposed()?)
    }

    /// A handle on memory that stays the library's, for a custom kernel.
    pub(super) fn sharing(value: Tensor) -> Result<Box<Self>> {
        let is_opaque = value.storage() == Storage::Object;
        let memory = is_opaque.then(|| Tensor::zeros(DType::U8, &[value.byte_len()])).transpose()?;
        Ok(Box::new(Self { value, memory }))
    }

    /// A tensor on the memory of `value`, where that holds aligned numbers that a caller may write.
    pub(super) fn lend(value: &Tensor) -> Result<Box<Self>> {
        match value.dtype().is_plain() && value.as_ptr().addr().is_multiple_of(ALIGNMENT) {
            true => Ok(Box::new(Self { value: value.to_lent()?, memory: None })),
            false => Self::give(value.clone()),
        }
    }

    /// The value, made valid where C allows more than Rust does.
    #[inline]
    pub(super) fn value(&self) -> Result<Cow<'_, Tensor>> {
        Ok(match self.value.dtype() {
            DType::BOOL => Cow::Owned(self.value.clone().with_valid_bools()?),
            DType::STRING if self.value.values().iter().any(TString::is_pinned) => Cow::Owned(self.value.deep_copy()?),
            _ => Cow::Borrowed(&self.value),
        })
    }

    pub(super) unsafe fn values<'a>(tensors: *const *mut Self, count: c_int) -> Result<Vec<Cow<'a, Tensor>>> {
        c_slice(tensors, count, "input_values")?
            .iter()
            .map(|tensor| required(tensor.as_ref(), "an input tensor")?.value())
            .collect()
    }

    fn memory(&self) -> &Tensor {
        self.memory.as_ref().unwrap_or(&self.value)
    }

    /// A tensor over `memory`, a byte tensor. Strings in it stay the caller's to free, as in TensorFlow.
    unsafe fn over(memory: Tensor, dtype: DType, shape: &[usize]) -> Result<Option<Box<Self>>> {
        let storage = dtype.storage().ok_or_else(|| invalid!("{} is not a dtype", dtype.0))?;
        if storage == Storage::Object {
            return Ok(Some(Box::new(Self { value: Tensor::blank(dtype, shape)?, memory: Some(memory) })));
        }
        let needed = element_count(shape)?.saturating_mul(storage.size());
        require!(needed <= memory.len(), "{} bytes are too few for a {dtype} tensor of shape {shape:?}", memory.len())?;
        let longer = (needed < memory.len()).then(|| memory.clone());
        let value = match dtype {
            DType::STRING | DType::BOOL => Tensor::borrowing(dtype, shape, memory.as_ptr(), Box::new(memory))?,
            _ if longer.is_none() => memory.bitcast(dtype, shape)?,
            _ => memory.window(0, &[needed]).bitcast(dtype, shape)?,
        };
        Ok(Some(Box::new(Self { value, memory: longer })))
    }
}

pub(super) unsafe fn shape_from(dims: *const i64, num_dims: c_int) -> Result<Dims> {
    dims_from(c_slice(dims, num_dims, "the dimensions")?)
}

/// Calls a caller's deallocator when dropped.
struct Deallocation {
    deallocator: Option<unsafe extern "C" fn(*mut c_void, usize, *mut c_void)>,
    data: *mut c_void,
    len: usize,
    argument: *mut c_void,
}

// SAFETY: the API lets a tensor be deleted, and so its deallocator be called, on any thread.
unsafe impl Send for Deallocation {}
// SAFETY: a shared one does nothing.
unsafe impl Sync for Deallocation {}

impl Drop for Deallocation {
    fn drop(&mut self) {
        if let Some(deallocator) = self.deallocator {
            // SAFETY: these are the arguments that the caller gave with the function.
            unsafe { deallocator(self.data, self.len, self.argument) }
        }
    }
}

/// The bytes in one element; 0 for strings, resources and variants.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DataTypeSize(dtype: TF_DataType) -> usize {
    DType(dtype).size()
}

/// The alignment at which TF_NewTensor uses data where it lies.
#[unsafe(no_mangle)]
pub extern "C" fn TF_TensorDefaultAlignment() -> usize {
    ALIGNMENT
}

/// A tensor over `data`, or over a copy if numbers are not aligned to TF_TensorDefaultAlignment(). `deallocator` is
/// called exactly once, even on failure. NULL if `len` is too short, or the shape or the dtype is invalid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewTensor(
    dtype: TF_DataType,
    dims: *const i64,
    num_dims: c_int,
    data: *mut c_void,
    len: usize,
    deallocator: Option<unsafe extern "C" fn(data: *mut c_void, len: usize, arg: *mut c_void)>,
    deallocator_arg: *mut c_void,
) -> Option<Box<TF_Tensor>> {
    let release: Release = Box::new(Deallocation { deallocator, data, len, argument: deallocator_arg });
    guard(|| {
        let (dtype, shape, bytes) =
            (DType(dtype), shape_from(dims, num_dims)?, c_slice(data.cast::<u8>(), len, "the data")?);
        let alignment = if dtype.is_plain() { ALIGNMENT } else { align_of::<TString>() };
        let memory = if !data.is_null() && data.addr().is_multiple_of(alignment) {
            Tensor::borrowing(DType::U8, &[len], data.cast(), release)?
        } else {
            let mut copy = Tensor::blank(DType::U8, &[len])?;
            copy.bytes_mut().copy_from_slice(bytes);
            // Copied strings still point into what the deallocator frees.
            if dtype.is_plain() {
                copy.into_exposed()?
            } else {
                Tensor::borrowing(DType::U8, &[len], copy.as_ptr(), Box::new((copy, release)))?
            }
        };
        TF_Tensor::over(memory, dtype, &shape)
    })
}

/// A tensor with `len` bytes of its own, for the caller to fill. Strings start empty, and the caller frees those that
/// it sets, with TF_StringDealloc. NULL if `len` is too short, the shape or the dtype is invalid, or memory runs out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AllocateTensor(
    dtype: TF_DataType,
    dims: *const i64,
    num_dims: c_int,
    len: usize,
) -> Option<Box<TF_Tensor>> {
    guard(|| {
        let allocate = if DType(dtype).is_plain() { Tensor::blank } else { Tensor::zeros };
        TF_Tensor::over(allocate(DType::U8, &[len])?.into_exposed()?, DType(dtype), &shape_from(dims, num_dims)?)
    })
}

/// Replaces `to` by the tensor that an encoded TensorProto holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_TensorFromProto(
    from: Option<&TF_Buffer>,
    to: Option<&mut TF_Tensor>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let value = Tensor::from_proto(&proto::decode("TensorProto", TF_Buffer::bytes(from, "the TensorProto")?)?)?;
        *required(to, "the tensor")? = *TF_Tensor::give(value)?;
        Ok(())
    });
}

/// `tensor` itself if the library owns its memory and nothing shares it, and otherwise NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_TensorMaybeMove(tensor: *mut TF_Tensor) -> *mut TF_Tensor {
    if tensor.as_ref().is_some_and(|tensor| tensor.value.is_unique()) { tensor } else { std::ptr::null_mut() }
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteTensor(tensor: Option<Box<TF_Tensor>>) {
    delete(tensor);
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_TensorType(tensor: Option<&TF_Tensor>) -> TF_DataType {
    tensor.map_or(0, |tensor| tensor.value.dtype().0)
}

/// Gives the tensor another shape with as many elements. Any other shape is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetShape(tensor: Option<&mut TF_Tensor>, dims: *const i64, num_dims: c_int) {
    guard(|| {
        let tensor = required(tensor, "the tensor")?;
        tensor.value = tensor.value.clone().reshaped(&shape_from(dims, num_dims)?)?;
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_NumDims(tensor: Option<&TF_Tensor>) -> c_int {
    tensor.map_or(-1, |tensor| tensor.value.rank() as c_int)
}

/// The size of an axis, or -1 if there is no such axis.
#[unsafe(no_mangle)]
pub extern "C" fn TF_Dim(tensor: Option<&TF_Tensor>, dim_index: c_int) -> i64 {
    tensor.and_then(|tensor| tensor.value.shape().get(usize::try_from(dim_index).ok()?)).map_or(-1, |&size| size as i64)
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_TensorByteSize(tensor: Option<&TF_Tensor>) -> usize {
    tensor.map_or(0, |tensor| tensor.memory().byte_len())
}

/// The first element. Not NULL, even for an empty tensor.
#[unsafe(no_mangle)]
pub extern "C" fn TF_TensorData(tensor: Option<&TF_Tensor>) -> *mut c_void {
    tensor.map_or(std::ptr::null_mut(), |tensor| tensor.memory().as_ptr().cast())
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_TensorElementCount(tensor: Option<&TF_Tensor>) -> i64 {
    tensor.map_or(0, |tensor| tensor.value.len() as i64)
}

/// Makes `to` share the memory of `from`, under another dtype and shape of the same size. They may be one tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_TensorBitcastFrom(
    from: *const TF_Tensor,
    dtype: TF_DataType,
    to: *mut TF_Tensor,
    new_dims: *const i64,
    num_new_dims: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let value = required(from.as_ref(), "the source")?
            .value
            .clone()
            .bitcast(DType(dtype), &shape_from(new_dims, num_new_dims)?)?;
        *required(to.as_mut(), "the destination")? = TF_Tensor { value, memory: None };
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_TensorIsAligned(tensor: Option<&TF_Tensor>) -> bool {
    tensor.is_some_and(|tensor| {
        !tensor.value.dtype().is_plain() || tensor.value.as_ptr().addr().is_multiple_of(ALIGNMENT)
    })
}
