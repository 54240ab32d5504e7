//! What every export does on the way in and out.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::Once;
use std::{panic, ptr, slice};

use super::status::TF_Status;
use crate::error::{Result, caught};
use crate::{files, log};

/// What an export returns when it fails.
pub trait Failure {
    const FAILURE: Self;
}

macro_rules! failures {
    ($($type:ty = $value:expr),*) => {$(
        impl Failure for $type {
            const FAILURE: Self = $value;
        }
    )*};
}

failures!(() = (), bool = false, usize = 0, u64 = 0, c_int = -1, i64 = -1);

impl<T> Failure for *mut T {
    const FAILURE: Self = ptr::null_mut();
}

impl<T> Failure for *const T {
    const FAILURE: Self = ptr::null();
}

impl<T> Failure for Option<T> {
    const FAILURE: Self = None;
}

/// Runs an export's body, and sets `status` from its result. A panic becomes `TF_INTERNAL`.
#[inline]
pub fn report<R: Failure>(status: Option<&mut TF_Status>, body: impl FnOnce() -> Result<R>) -> R {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| panic::set_hook(Box::new(|panic| log::write(format_args!("{panic}")))));
    let result = caught(body);
    match (status, &result) {
        (Some(status), Ok(_)) => status.clear(),
        (Some(status), Err(error)) => status.set(error.code() as c_int, error.message().as_bytes()),
        (None, Err(error)) => log::write(format_args!("{error}")),
        (None, Ok(_)) => {}
    }
    result.unwrap_or(R::FAILURE)
}

/// As [`report`], for an export without a status.
#[inline]
pub fn guard<R: Failure>(body: impl FnOnce() -> Result<R>) -> R {
    report(None, body)
}

/// An argument that must not be NULL. `what` names it in the error.
#[inline]
pub fn required<T>(argument: Option<T>, what: &str) -> Result<T> {
    argument.ok_or_else(|| invalid!("{what} is NULL"))
}

/// Drops a handle that the caller owned.
pub fn delete<T>(handle: T) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

pub unsafe fn c_bytes<'a>(text: *const c_char, what: &str) -> Result<&'a [u8]> {
    required((!text.is_null()).then(|| CStr::from_ptr(text).to_bytes()), what)
}

pub unsafe fn c_text<'a>(text: *const c_char, what: &str) -> Result<Cow<'a, str>> {
    c_bytes(text, what).map(String::from_utf8_lossy)
}

pub unsafe fn c_texts<'a>(texts: *const *const c_char, count: c_int, what: &str) -> Result<Vec<Cow<'a, str>>> {
    c_slice(texts, count, what)?.iter().map(|&text| c_text(text, "one").map_err(|error| error.within(what))).collect()
}

pub unsafe fn c_path(path: *const c_char, what: &str) -> Result<PathBuf> {
    c_bytes(path, what).map(files::path_from_bytes)
}

fn checked_length(is_null: bool, len: impl TryInto<isize>, what: &str) -> Result<usize> {
    let len = len.try_into().ok().and_then(|len| usize::try_from(len).ok());
    let len = len.ok_or_else(|| invalid!("the length of {what} is negative or too large"))?;
    require!(len == 0 || !is_null, "{what} is NULL").map(|()| len)
}

/// An array that may be NULL only if it is empty.
#[inline]
pub unsafe fn c_slice<'a, T>(data: *const T, len: impl TryInto<isize>, what: &str) -> Result<&'a [T]> {
    checked_length(data.is_null(), len, what).map(|len| if len == 0 { &[] } else { slice::from_raw_parts(data, len) })
}

pub unsafe fn c_memory<'a>(data: *const c_void, len: usize, what: &str) -> Result<&'a [u8]> {
    c_slice(data.cast(), len, what)
}

/// An array for the library to fill.
pub struct Out<T> {
    next: *mut T,
    room: usize,
}

impl<T> Out<T> {
    #[inline]
    pub unsafe fn new(data: *mut T, len: impl TryInto<isize>, what: &str) -> Result<Self> {
        Ok(Self { next: data, room: checked_length(data.is_null(), len, what)? })
    }

    pub fn room(&self) -> usize {
        self.room
    }

    /// Writes as many of `values` as fit, and returns where the first went.
    #[inline]
    pub fn write(&mut self, values: impl IntoIterator<Item = T>) -> *mut T {
        let start = self.next;
        for value in values.into_iter().take(self.room) {
            // SAFETY: `new`'s caller vouched for the room.
            unsafe { self.next.write(value) };
            (self.next, self.room) = (self.next.wrapping_add(1), self.room - 1);
        }
        start
    }
}

/// Writes as many of `values` as fit in the caller's array.
pub unsafe fn fill<T>(data: *mut T, len: impl TryInto<isize>, values: impl IntoIterator<Item = T>) -> Result<()> {
    Out::new(data, len, "the array for the results")?.write(values);
    Ok(())
}
