//! `TF_Library`.

use std::ffi::{CStr, c_char};

use parking_lot::{Mutex, ReentrantMutex};

use super::boundary::{c_bytes, delete, report};
use super::buffer::TF_Buffer;
use super::status::TF_Status;
use crate::error::Result;
use crate::ops;
use crate::proto::{Message, OpList};

/// A plug-in. It is never unloaded, as graphs may use its ops.
pub struct TF_Library {
    ops: Vec<u8>,
}

/// The encoded ops that a plug-in registered when it was first loaded.
unsafe fn load(filename: *const c_char) -> Result<Vec<u8>> {
    // A plug-in may load another as it starts.
    static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
    static LOADED: Mutex<Vec<(usize, Vec<u8>)>> = Mutex::new(Vec::new());
    require!(!c_bytes(filename, "the filename")?.is_empty(), "the filename is empty")?;
    let (_turn, earlier) = (TURN.lock(), ops::registry().custom().count());
    // Binding every symbol now turns a missing one into an error, and not a crash later.
    let library = libc::dlopen(filename, libc::RTLD_NOW | libc::RTLD_LOCAL).addr();
    if library == 0 {
        let cause = libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()).unwrap_or_default();
        let advice = if cause.contains("_ZN") || cause.contains("_ZT") {
            "; a plug-in must use the C API alone, not TensorFlow's C++ classes"
        } else {
            ""
        };
        return Err(error!(NotFound, "{cause}{advice}"));
    }
    let mut loaded = LOADED.lock();
    if let Some(known) = loaded.iter().find(|known| known.0 == library) {
        return Ok(known.1.clone());
    }
    let ops = OpList { op: ops::registry().custom().skip(earlier).map(|op| op.signature.def.clone()).collect() }
        .encode_to_vec();
    loaded.push((library, ops.clone()));
    Ok(ops)
}

/// Loads a shared library whose constructors register ops and kernels through the C API. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_LoadLibrary(
    library_filename: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Library>> {
    report(status, || Ok(Some(Box::new(TF_Library { ops: load(library_filename)? }))))
}

/// An encoded OpList of the ops that the plug-in registered. The bytes are the handle's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetOpList(lib_handle: *mut TF_Library) -> TF_Buffer {
    let ops = lib_handle.as_ref().map_or(&[][..], |library| &library.ops);
    TF_Buffer { data: ops.as_ptr().cast(), length: ops.len(), data_deallocator: None }
}

/// The plug-in stays loaded.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteLibraryHandle(lib_handle: Option<Box<TF_Library>>) {
    delete(lib_handle);
}
