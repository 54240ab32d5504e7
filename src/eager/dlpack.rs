//! DLPack's `DLManagedTensor`, in which array libraries lend each other memory.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::slice;

use crate::error::Result;
use crate::tensor::{DType, Dims, MAX_RANK, Tensor, dims_from, element_count};

const CPU: i32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
pub struct ManagedTensor {
    data: *mut u8,
    device_type: i32,
    device_number: i32,
    rank: i32,
    dtype: DataType,
    shape: *mut i64,
    /// In elements. NULL for row-major order.
    strides: *mut i64,
    byte_offset: u64,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut ManagedTensor)>,
}

/// The dtypes of each of DLPack's type codes, by that code.
const CODES: [&[DType]; 7] = [
    &[DType::I8, DType::I16, DType::I32, DType::I64],
    &[DType::U8, DType::U16, DType::U32, DType::U64],
    &[DType::F16, DType::F32, DType::F64],
    &[],
    &[DType::BF16],
    &[DType::COMPLEX64, DType::COMPLEX128],
    &[DType::BOOL],
];

fn data_types() -> impl Iterator<Item = (DType, DataType)> {
    let describe = |code, dtype: DType| (dtype, DataType { code, bits: dtype.size() as u8 * 8, lanes: 1 });
    (0..).zip(CODES).flat_map(move |(code, dtypes)| dtypes.iter().map(move |&dtype| describe(code, dtype)))
}

fn row_major_strides(shape: &[usize]) -> impl Iterator<Item = i64> {
    (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as i64)
}

/// What a lent tensor's pointers point into.
#[repr(C)]
struct Loan {
    managed: ManagedTensor,
    _sizes_and_strides: Vec<i64>,
    _tensor: Tensor,
}

/// Lends the tensor's memory, or a copy if a write there would reach another tensor or a variable.
pub fn export(tensor: &Tensor) -> Result<*mut ManagedTensor> {
    unsafe extern "C" fn end_loan(managed: *mut ManagedTensor) {
        // SAFETY: the borrower returns, once, the pointer below, which is that of a boxed `Loan` and its first field.
        drop(unsafe { Box::from_raw(managed.cast::<Loan>()) });
    }
    let dtype = data_types().find(|entry| entry.0 == tensor.dtype());
    let (_, dtype) = dtype.ok_or_else(|| invalid!("DLPack has no type for {}", tensor.dtype()))?;
    let (tensor, shape) = (tensor.to_lent()?, tensor.shape());
    let mut numbers = Vec::from_iter(shape.iter().map(|&size| size as i64).chain(row_major_strides(shape)));
    let sizes = numbers.as_mut_ptr();
    let managed = ManagedTensor {
        data: tensor.as_ptr(),
        device_type: CPU,
        device_number: 0,
        rank: shape.len() as i32,
        dtype,
        shape: sizes,
        strides: sizes.wrapping_add(shape.len()),
        byte_offset: 0,
        manager: ptr::null_mut(),
        deleter: Some(end_loan),
    };
    Ok(Box::into_raw(Box::new(Loan { managed, _sizes_and_strides: numbers, _tensor: tensor })).cast())
}

/// Gives a tensor back to its owner when dropped.
pub struct Borrowed(NonNull<ManagedTensor>);

// SAFETY: DLPack lets a deleter be called on any thread.
unsafe impl Send for Borrowed {}
// SAFETY: a shared one does nothing.
unsafe impl Sync for Borrowed {}

impl Borrowed {
    /// # Safety
    /// `managed` must be valid by DLPack's rules, and nobody else may call its deleter.
    pub unsafe fn new(managed: NonNull<ManagedTensor>) -> Self {
        Self(managed)
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        // SAFETY: `new`'s caller vouched for the tensor, which is not used again.
        unsafe { self.0.as_ref().deleter.inspect(|deleter| deleter(self.0.as_ptr())) };
    }
}

impl ManagedTensor {
    /// The dtype and the shape, if a tensor here can have this layout.
    ///
    /// # Safety
    /// `shape` and `strides` must each be NULL or hold `rank` numbers.
    unsafe fn layout(&self) -> Result<(DType, Dims)> {
        require!(self.device_type == CPU, "the tensor is on device type {}, not the CPU", self.device_type)?;
        let dtype = data_types().find(|entry| entry.1 == self.dtype);
        let (dtype, _) = dtype.ok_or_else(|| invalid!("there is no dtype for DLPack's {:?}", self.dtype))?;
        let rank = usize::try_from(self.rank).ok().filter(|&rank| rank <= MAX_RANK);
        let rank = rank.ok_or_else(|| invalid!("a tensor cannot have rank {}", self.rank))?;
        require!(rank == 0 || !self.shape.is_null(), "the shape is NULL")?;
        // SAFETY: the caller vouched for the length.
        let read = |numbers: *mut i64| (!numbers.is_null()).then(|| unsafe { slice::from_raw_parts(numbers, rank) });
        let shape = dims_from(read(self.shape).unwrap_or_default())?;
        let bytes = element_count(&shape)?.checked_mul(dtype.size()).filter(|&bytes| bytes <= isize::MAX as usize);
        if bytes.ok_or_else(|| invalid!("shape {shape:?} is too large"))? > 0 {
            require!(!self.data.is_null(), "the data is NULL")?;
            let strides = read(self.strides).unwrap_or_default();
            let mut axes = strides.iter().zip(row_major_strides(&shape)).zip(&shape);
            let is_dense = axes.all(|((&stride, expected), &size)| size == 1 || stride == expected);
            require!(is_dense, "shape {shape:?} has the strides {strides:?}, and only row-major order is taken")?;
        }
        Ok((dtype, shape))
    }
}

/// A tensor over the lent memory. Bools, and numbers that are not aligned for their type, are copied. If the layout
/// is refused, the loan stays the caller's.
///
/// # Safety
/// As for [`Borrowed::new`].
pub unsafe fn import(managed: NonNull<ManagedTensor>) -> Result<Tensor> {
    // SAFETY: the caller vouched for the tensor.
    let (lent, (dtype, shape)) = unsafe { (managed.as_ref(), managed.as_ref().layout()?) };
    let data = lent.data.wrapping_add(lent.byte_offset as usize);
    let bytes = shape.iter().product::<usize>() * dtype.size();
    // SAFETY: as above.
    let borrowed = unsafe { Borrowed::new(managed) };
    if bytes == 0 {
        return Tensor::blank(dtype, &shape);
    }
    // SAFETY: until `borrowed` is dropped, `data` holds that many bytes, which need no alignment.
    let tensor = unsafe { Tensor::borrowing(DType::U8, &[bytes], data, Box::new(borrowed)) }?.bitcast(dtype, &shape)?;
    if dtype == DType::BOOL { tensor.into_retained() } else { Ok(tensor) }
}
