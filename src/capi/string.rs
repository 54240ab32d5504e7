//! `TF_TString`, for callers that cannot use the header's inline functions.

use std::ffi::{c_char, c_int};
use std::ptr;

use super::boundary::{c_slice, guard, required};
use crate::tensor::TString;

/// The struct and the enum of `tenrill/tstring.h`.
pub type TF_TString = TString;
pub type TF_TString_Type = c_int;

/// Makes uninitialized memory an empty string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_StringInit(string: *mut TF_TString) {
    if !string.is_null() {
        string.write(TString::default());
    }
}

/// Makes an initialized string own a copy of `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_StringCopy(string: *mut TF_TString, source: *const c_char, size: usize) {
    guard(|| {
        let source = c_slice(source.cast::<u8>(), size, "the text")?;
        let copy = TString::build(size, |bytes| bytes.copy_from_slice(source))?;
        required(string.as_mut(), "the string").map(|string| *string = copy)
    });
}

/// Makes an initialized string refer to `size` bytes, which must outlive it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_StringAssignView(string: Option<&mut TF_TString>, source: *const c_char, size: usize) {
    if let Some(string) = string {
        *string = TString::borrowing(source.cast(), size);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_StringGetDataPointer(string: Option<&TF_TString>) -> *const c_char {
    string.map_or(ptr::null(), |string| string.as_ptr().cast())
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_StringGetType(string: Option<&TF_TString>) -> TF_TString_Type {
    string.map_or(0, |string| string.form().into())
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_StringGetSize(string: Option<&TF_TString>) -> usize {
    string.map_or(0, |string| string.len())
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_StringGetCapacity(string: Option<&TF_TString>) -> usize {
    string.map_or(0, TString::capacity)
}

/// Frees what the string owns, which leaves it empty.
#[unsafe(no_mangle)]
pub extern "C" fn TF_StringDealloc(string: Option<&mut TF_TString>) {
    if let Some(string) = string.filter(|string| string.owns_memory()) {
        *string = TString::default();
    }
}
