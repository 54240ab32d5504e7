//! `TF_Library`.

use std::error::Error as _;
use std::ffi::c_char;
use std::path::Path;

use parking_lot::{Mutex, ReentrantMutex};

use super::boundary::{c_path, delete, report};
use super::buffer::TF_Buffer;
use super::status::TF_Status;
use crate::error::Result;
use crate::ops;
use crate::proto::{Message, OpList};

/// A plug-in. It is never unloaded, as graphs may use its ops.
pub struct TF_Library {
    ops: Vec<u8>,
}

/// Loads a library for good, and returns the number by which the system knows it.
unsafe fn open(path: &Path) -> Result<usize, libloading::Error> {
    #[cfg(unix)]
    {
        use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
        // Binding every symbol now turns a missing one into an error, and not a crash later.
        Library::open(Some(path), RTLD_NOW | RTLD_LOCAL).map(|library| library.into_raw().addr())
    }
    #[cfg(windows)]
    libloading::os::windows::Library::new(path).map(|library| library.into_raw().cast_unsigned())
}

/// The encoded ops that a plug-in registered when it was first loaded.
unsafe fn load(path: &Path) -> Result<Vec<u8>> {
    // A plug-in may load another as it starts.
    static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
    static LOADED: Mutex<Vec<(usize, Vec<u8>)>> = Mutex::new(Vec::new());
    require!(!path.is_empty(), "the filename is empty")?;
    let (_turn, earlier) = (TURN.lock(), ops::registry().custom().count());
    let library = open(path).map_err(|error| {
        let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        let advice = if cause.contains("_ZN") || cause.contains("_ZT") {
            "; a plug-in must use the C API alone, not TensorFlow's C++ classes"
        } else {
            ""
        };
        error!(NotFound, "cannot load {}: {cause}{advice}", path.display())
    })?;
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
    report(status, || Ok(Some(Box::new(TF_Library { ops: load(&c_path(library_filename, "the filename")?)? }))))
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
