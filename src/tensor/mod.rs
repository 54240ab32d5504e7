//! Tensors: a dtype, a shape and a share in a contiguous, row-major buffer.

#[macro_use]
mod element;
mod block;
mod buffer;
mod display;
mod dtype;
mod encoding;
mod partial_shape;
mod string;

use std::fmt;

use ndarray::{ArrayView, ArrayViewD, Dimension};
use smallvec::SmallVec;

pub use self::block::{ALIGNMENT, Recycler};
pub use self::buffer::Release;
use self::buffer::{Buffer, Form};
pub use self::dtype::{DType, Storage};
pub use self::element::{Complex32, Complex64, Element, Object, bf16, f16};
pub use self::partial_shape::{Dim, PartialShape};
pub use self::string::TString;
use crate::error::{Error, Result};

/// The most axes that a tensor may have, as in TensorFlow.
pub const MAX_RANK: usize = 254;

/// The sizes of a tensor's axes.
pub type Dims = SmallVec<usize, 5>;

/// An immutable value that is cheap to clone. Writing takes a tensor that nobody shares.
#[derive(Clone)]
pub struct Tensor(Buffer);

// SAFETY: elements are `Send + Sync`, and are written only through `&mut` to the buffer's sole owner.
unsafe impl Send for Tensor {}
// SAFETY: as above.
unsafe impl Sync for Tensor {}

/// The number of elements in `shape`, if a tensor can have that shape.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    require!(shape.len() <= MAX_RANK, "a tensor may have at most {MAX_RANK} axes, not {}", shape.len())?;
    // Zero-sized axes count as one here, so that no product of some of the axes can overflow either.
    let extent = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
    let count = shape.iter().fold(1usize, |count, &size| count.wrapping_mul(size));
    // Memory keeps other tensors far smaller than this, and kernels count on the room for their costs and strides.
    let most = if count == 0 { isize::MAX >> 7 } else { isize::MAX };
    require!(extent.is_some_and(|extent| extent <= most as usize), "shape {shape:?} has too many elements")?;
    Ok(count)
}

/// Converts sizes that came from outside, refusing negative ones.
pub fn dims_from(sizes: &[i64]) -> Result<Dims> {
    let dims = sizes.iter().map(|&size| usize::try_from(size)).collect::<Result<Dims, _>>();
    dims.map_err(|_| invalid!("shape {sizes:?} has a negative size"))
}

#[cold]
fn out_of_memory(Form { dtype, shape, .. }: Form) -> Error {
    error!(ResourceExhausted, "out of memory for a {dtype} tensor of shape {shape:?}")
}

impl Tensor {
    /// A tensor to be filled. Numbers start with arbitrary values; other elements start empty or false.
    pub fn blank(dtype: DType, shape: &[usize]) -> Result<Self> {
        let storage = dtype.storage().ok_or_else(|| invalid!("a tensor cannot have dtype {dtype}"))?;
        let form = Form { dtype, shape, len: element_count(shape)? };
        let mut tensor = Self(Buffer::allocate(form, storage).ok_or_else(|| out_of_memory(form))?);
        if dtype == DType::BOOL {
            tensor.bytes_mut().fill(0);
        }
        Ok(tensor)
    }

    /// A tensor of zeros, or of empty strings.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let mut tensor = Self::blank(dtype, shape)?;
        if dtype.is_plain() {
            tensor.bytes_mut().fill(0);
        }
        Ok(tensor)
    }

    /// A tensor whose every element `fill` writes.
    pub fn build<T: Element>(shape: &[usize], fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<Self> {
        let mut tensor = Self::blank(T::DTYPE, shape)?;
        fill(tensor.values_mut())?;
        Ok(tensor)
    }

    /// A tensor of the first values that `values` yields, which must be enough.
    pub fn collect<T: Element>(shape: &[usize], values: impl IntoIterator<Item = T>) -> Result<Self> {
        Self::build(shape, |elements| {
            let written = elements.iter_mut().zip(values).map(|(element, value)| *element = value).count();
            require!(written == elements.len(), "{written} values cannot fill shape {shape:?}")
        })
    }

    pub fn scalar<T: Element>(value: T) -> Result<Self> {
        Self::collect(&[], [value])
    }

    pub fn vector<T: Element>(values: &[T]) -> Result<Self> {
        Self::collect(&[values.len()], values.iter().cloned())
    }

    /// An int32 or int64 tensor, as `dtype` says: the form of sizes and indices.
    pub fn from_integers(dtype: DType, shape: &[usize], values: impl IntoIterator<Item = i64>) -> Result<Self> {
        with_dtype!(dtype, T in [i16, u16, i32, u32, i64, u64] => Self::build(shape, |elements| {
            elements.iter_mut().zip(values).try_for_each(|(element, value)| {
                *element = T::try_from(value).ok().ok_or_else(|| invalid!("{value} does not fit in {dtype}"))?;
                Ok(())
            })
        }))
    }

    pub fn from_array<T: Element, D: Dimension>(array: ArrayView<T, D>) -> Result<Self> {
        Self::collect(array.shape(), array.iter().cloned())
    }

    /// A tensor over memory that someone else owns. Dropping `release` gives the memory back.
    ///
    /// # Safety
    /// Until then `data` must hold the elements of `shape`, aligned for their type, and not change during a call
    /// into the library. `dtype` must be a plain type or string, and `shape` must pass [`element_count`].
    pub unsafe fn borrowing(dtype: DType, shape: &[usize], data: *mut u8, release: Release) -> Result<Self> {
        let form = Form { dtype, shape, len: shape.iter().product() };
        Buffer::foreign(form, data, release).map(Self).ok_or_else(|| out_of_memory(form))
    }

    /// The same plain elements, with a count of references of their own.
    pub fn alias(&self) -> Result<Self> {
        assert!(self.dtype().is_plain());
        // SAFETY: the clone keeps the elements alive, and keeps anyone from writing them.
        unsafe { Self::borrowing(self.dtype(), self.shape(), self.as_ptr(), Box::new(self.clone())) }
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.form().dtype
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.0.form().shape
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.form().len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn storage(&self) -> Storage {
        self.dtype().storage().expect("a tensor's dtype was checked when it was made")
    }

    pub fn byte_len(&self) -> usize {
        self.len() * self.storage().size()
    }

    /// The address of the first element. Never null.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.data()
    }

    /// The shape, which must have `N` axes. `what` names the tensor in the error.
    pub fn dims<const N: usize>(&self, what: &str) -> Result<[usize; N]> {
        self.shape().try_into().map_err(|_| invalid!("{what} must have rank {N}, but has shape {:?}", self.shape()))
    }

    /// The elements. Panics unless `T` can view this dtype (see [`Element::views`]).
    pub fn values<T: Element>(&self) -> &[T] {
        assert!(T::views(self.dtype()), "a {} tensor was read as {}", self.dtype(), T::DTYPE);
        // SAFETY: the buffer holds `len` initialised elements that are valid as `T`.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.len()) }
    }

    /// The elements, for writing. Panics unless the tensor is unique (see [`Self::into_unique`]).
    pub fn values_mut<T: Element>(&mut self) -> &mut [T] {
        assert!(T::views(self.dtype()), "a {} tensor was written as {}", self.dtype(), T::DTYPE);
        assert!(self.is_unique(), "a shared tensor was written");
        // SAFETY: as in `values`, and no other tensor refers to the buffer.
        unsafe { std::slice::from_raw_parts_mut(self.as_ptr().cast(), self.len()) }
    }

    /// The memory of a tensor of a plain dtype.
    pub fn bytes(&self) -> &[u8] {
        assert!(self.dtype().is_plain(), "a {} tensor was read as bytes", self.dtype());
        // SAFETY: plain elements are initialised and have no padding.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.byte_len()) }
    }

    /// As [`Self::bytes`], for writing. Follow outside data with [`Self::with_valid_bools`].
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(self.dtype().is_plain() && self.is_unique(), "a shared or non-plain tensor was written as bytes");
        // SAFETY: as in `bytes`, and no other tensor refers to the buffer.
        unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.byte_len()) }
    }

    pub fn array<T: Element>(&self) -> ArrayViewD<'_, T> {
        ArrayView::from_shape(self.shape(), self.values()).expect("the shape matches the length")
    }

    /// The value of a tensor that must be a scalar. `what` names it in the error.
    pub fn to_scalar<T: Element>(&self, what: &str) -> Result<&T> {
        self.dims::<0>(what)?;
        Ok(&self.values()[0])
    }

    /// The elements of a tensor of any integer dtype. Meant for axes and sizes, not for bulk data.
    pub fn to_integers(&self) -> Result<SmallVec<i64, 8>> {
        use num_traits::AsPrimitive;
        with_dtype!(self.dtype(), T in [integers] => Ok(self.values::<T>().iter().map(|value| value.as_()).collect()))
    }

    /// The value of an integer tensor with one element.
    pub fn to_integer(&self, what: &str) -> Result<i64> {
        require!(self.len() == 1, "{what} must be a single integer, but has shape {:?}", self.shape())?;
        Ok(self.to_integers()?[0])
    }

    /// TensorFlow's truth: a scalar is true unless zero or empty, and any other tensor unless it has no elements.
    pub fn is_true(&self) -> Result<bool> {
        match self.dtype() {
            _ if self.rank() > 0 => Ok(!self.is_empty()),
            dtype => with_dtype!(dtype, T in [bool, TString, reals] => Ok(self.values::<T>()[0] != T::default())),
        }
    }

    /// The shape that an integer vector spells.
    pub fn to_dims(&self, what: &str) -> Result<Dims> {
        require!(self.rank() <= 1, "{what} must be a vector of sizes, but has shape {:?}", self.shape())?;
        dims_from(&self.to_integers()?)
    }

    /// The same elements under another shape.
    pub fn reshaped(self, shape: &[usize]) -> Result<Self> {
        let count = element_count(shape)?;
        require!(
            count == self.len(),
            "cannot reshape {:?} ({} elements) to {shape:?} ({count})",
            self.shape(),
            self.len()
        )?;
        let form = Form { dtype: self.dtype(), shape, len: count };
        if self.shape().iter().eq(shape) { Ok(self) } else { self.recast(form) }
    }

    fn recast(self, form: Form) -> Result<Self> {
        self.0.recast(form).map(Self).ok_or_else(|| out_of_memory(form))
    }

    /// The same memory under another plain dtype and shape.
    pub fn bitcast(self, dtype: DType, shape: &[usize]) -> Result<Self> {
        require!(self.dtype().is_plain() && dtype.is_plain(), "cannot bitcast {} to {dtype}", self.dtype())?;
        let len = element_count(shape)?;
        require!(
            len.checked_mul(dtype.size()) == Some(self.byte_len()),
            "cannot bitcast {self:?} to {dtype}{shape:?}: their sizes in bytes differ"
        )?;
        let aligned = self.as_ptr().addr().is_multiple_of(dtype.size());
        let source = if aligned { self } else { self.deep_copy()? };
        source.recast(Form { dtype, shape, len })?.with_valid_bools()
    }

    /// The elements from `start` on, as a tensor of `shape` that shares this one's memory.
    pub fn window(&self, start: usize, shape: &[usize]) -> Self {
        let len = shape.iter().product();
        assert!(start <= self.len() && len <= self.len() - start, "a window reaches past its tensor");
        assert!(shape.len() <= MAX_RANK, "a window has too many axes");
        let form = Form { dtype: self.dtype(), shape, len };
        Self(self.0.view(start * self.storage().size(), form).unwrap_or_else(|| out_of_memory(form).raise()))
    }

    /// Whether the library owns the memory and no other tensor shares it.
    pub fn is_unique(&self) -> bool {
        self.0.is_unique()
    }

    /// This tensor if it may be written, and otherwise a copy that may.
    pub fn into_unique(self) -> Result<Self> {
        if self.is_unique() { Ok(self) } else { self.deep_copy() }
    }

    /// A tensor to hand to a caller: unique, aligned, and marked as theirs to change.
    pub fn into_exposed(self) -> Result<Self> {
        let whole = self.is_unique() && self.0.is_at_start();
        let tensor = if whole { self } else { self.deep_copy()? };
        tensor.0.expose();
        Ok(tensor)
    }

    /// The same value in memory that a caller may write: this tensor's own, if no other shares it or a caller can reach
    /// it already. Bools, of which a caller could make invalid ones, are always copied.
    pub fn to_lent(&self) -> Result<Self> {
        let is_free = self.dtype() != DType::BOOL && (self.is_unique() || self.0.is_exposed());
        let tensor = if is_free { self.clone() } else { self.deep_copy()? };
        tensor.0.expose();
        Ok(tensor)
    }

    /// A tensor that is safe to keep after this call: a copy, if a caller could still change the memory.
    pub fn into_retained(self) -> Result<Self> {
        if self.0.is_exposed() { self.deep_copy() } else { Ok(self) }
    }

    /// Makes every non-zero byte of a bool tensor a one, as Rust's `bool` demands.
    pub fn with_valid_bools(self) -> Result<Self> {
        if self.dtype() != DType::BOOL || self.bytes().iter().fold(0, |all, byte| all | byte) <= 1 {
            return Ok(self);
        }
        Self::collect(self.shape(), self.bytes().iter().map(|&byte| byte != 0))
    }

    pub fn deep_copy(&self) -> Result<Self> {
        let mut copy = Self::blank(self.dtype(), self.shape())?;
        with_storage!(self.storage(), T => copy.values_mut::<T>().clone_from_slice(self.values()));
        Ok(copy)
    }
}

/// Equal dtypes, shapes and bits.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype(), self.shape()) == (other.dtype(), other.shape())
            && with_storage!(self.storage(), T => self.values::<T>() == other.values::<T>())
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{:?}", self.dtype(), self.shape())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    #[test]
    fn impossible_sizes_are_errors() {
        assert_eq!(Tensor::blank(DType::F32, &[1 << 40, 1 << 40]).unwrap_err().code(), Code::InvalidArgument);
        assert_eq!(Tensor::blank(DType::F32, &[1 << 40, 0, 1 << 40]).unwrap_err().code(), Code::InvalidArgument);
        assert_eq!(Tensor::blank(DType::F32, &[1 << 62]).unwrap_err().code(), Code::ResourceExhausted);
        assert_eq!(Tensor::blank(DType::F32, &[1; 255]).unwrap_err().code(), Code::InvalidArgument);
    }

    #[test]
    fn writing_never_changes_a_shared_value() -> Result<()> {
        let original = Tensor::vector(&[1, 2, 3])?;
        let mut copy = original.window(1, &[2]).into_unique()?;
        copy.values_mut::<i32>()[0] = 9;
        assert_eq!((original.values(), copy.values()), (&[1, 2, 3][..], &[9, 3][..]));
        Ok(())
    }

    #[test]
    fn a_new_shape_leaves_other_references_alone() -> Result<()> {
        let original = Tensor::collect(&[6], (0..6).map(|digit| TString::new(digit.to_string().repeat(40))))?;
        let (matrix, tall) = (original.clone().reshaped(&[2, 3])?, original.clone().reshaped(&[1, 1, 1, 1, 1, 6, 1])?);
        let row = matrix.window(3, &[3]);
        assert_eq!((original.shape(), matrix.shape(), tall.rank()), (&[6][..], &[2, 3][..], 7));
        assert!(!row.is_unique());
        drop((original, matrix, tall));
        assert!(row.is_unique());
        assert_eq!(*row.reshaped(&[3, 1])?.values::<TString>()[2], *"5".repeat(40).as_bytes());
        Ok(())
    }

    #[test]
    fn exposed_memory_is_copied_before_it_is_kept() -> Result<()> {
        let exposed = Tensor::vector(&[1.0f32])?.into_exposed()?;
        assert_ne!(exposed.clone().into_retained()?.as_ptr(), exposed.as_ptr());
        Ok(())
    }

    #[test]
    fn bitcast_makes_valid_bools() -> Result<()> {
        let flags = Tensor::vector(&[0u8, 7])?.bitcast(DType::BOOL, &[2])?;
        assert_eq!(flags.bytes(), [0, 1]);
        Ok(())
    }
}
