//! Ops that are defined, and computed, in C.

mod construction;
mod context;
mod definition;
mod kernel_builder;
mod shapes;

use std::ffi::c_char;

/// The struct of `tenrill/types.h`.
#[repr(C)]
pub struct TF_StringView {
    pub data: *const c_char,
    pub len: usize,
}

impl From<&str> for TF_StringView {
    fn from(text: &str) -> Self {
        Self { data: text.as_ptr().cast(), len: text.len() }
    }
}
