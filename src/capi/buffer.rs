//! `TF_Buffer`.

use std::ffi::c_void;
use std::ptr;

use super::boundary::{c_memory, guard, required};
use crate::error::Result;
use crate::proto::{self, Message};

/// A run of bytes, usually an encoded protobuf. A buffer that a call fills must be empty beforehand.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TF_Buffer {
    pub data: *const c_void,
    pub length: usize,
    /// If set, TF_DeleteBuffer calls it.
    pub data_deallocator: Option<unsafe extern "C" fn(data: *mut c_void, length: usize)>,
}

const EMPTY: TF_Buffer = TF_Buffer { data: ptr::null(), length: 0, data_deallocator: None };

impl TF_Buffer {
    pub(super) fn copy_of(bytes: &[u8]) -> Result<Self> {
        unsafe extern "C" fn free(data: *mut c_void, _: usize) {
            libc::free(data);
        }
        // SAFETY: `malloc` accepts any size.
        let data = unsafe { libc::malloc(bytes.len().max(1)) };
        if data.is_null() {
            return Err(error!(ResourceExhausted, "out of memory for a buffer of {} bytes", bytes.len()));
        }
        // SAFETY: the allocation is new, and long enough.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), data.cast(), bytes.len()) };
        Ok(Self { data, length: bytes.len(), data_deallocator: Some(free) })
    }

    pub(super) fn encoded(message: &impl Message) -> Result<Self> {
        Self::copy_of(&proto::encode(message)?)
    }

    /// The text, with a NUL after it that the length does not count.
    pub(super) fn text(text: String) -> Result<Option<Box<Self>>> {
        let length = text.len();
        Ok(Some(Box::new(Self { length, ..Self::copy_of((text + "\0").as_bytes())? })))
    }

    pub(super) unsafe fn bytes<'a>(buffer: Option<&Self>, what: &str) -> Result<&'a [u8]> {
        required(buffer, what).and_then(|buffer| c_memory(buffer.data, buffer.length, what))
    }

    /// A buffer for a call to fill.
    pub(super) fn empty(buffer: Option<&mut Self>) -> Result<&mut Self> {
        let buffer = required(buffer, "the buffer for the result")?;
        require!(buffer.data.is_null(), "the buffer for the result must be empty").map(|()| buffer)
    }

    pub(super) fn fill(buffer: Option<&mut Self>, message: &impl Message) -> Result<()> {
        let buffer = Self::empty(buffer)?;
        Self::encoded(message).map(|encoded| *buffer = encoded)
    }
}

/// An empty buffer.
#[unsafe(no_mangle)]
pub extern "C" fn TF_NewBuffer() -> Box<TF_Buffer> {
    Box::new(EMPTY)
}

/// A buffer that owns a copy of the bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewBufferFromString(proto: *const c_void, proto_len: usize) -> Option<Box<TF_Buffer>> {
    guard(|| Ok(Some(Box::new(TF_Buffer::copy_of(c_memory(proto, proto_len, "the data")?)?))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_DeleteBuffer(buffer: Option<Box<TF_Buffer>>) {
    if let Some(TF_Buffer { data, length, data_deallocator: Some(deallocate) }) = buffer.as_deref() {
        deallocate(data.cast_mut(), *length);
    }
}

/// The buffer's fields, for languages that cannot read a struct through a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetBuffer(buffer: *mut TF_Buffer) -> TF_Buffer {
    buffer.as_ref().copied().unwrap_or(EMPTY)
}
