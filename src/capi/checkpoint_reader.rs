//! `TF_CheckpointReader`.

use std::ffi::{CString, c_char, c_int};

use super::boundary::{c_bytes, c_path, delete, fill, guard, report, required};
use super::status::TF_Status;
use super::tensor::{TF_DataType, TF_Tensor};
use crate::checkpoint::Reader;
use crate::error::Result;
use crate::tensor::{DType, Dims};

/// An open checkpoint. Many threads may read it at once.
pub struct TF_CheckpointReader {
    reader: Reader,
    /// Sorted.
    names: Vec<CString>,
}

unsafe fn describe(handle: *mut TF_CheckpointReader, name: *const c_char) -> Result<(DType, Dims)> {
    required(handle.as_ref(), "the reader")?.reader.describe(c_bytes(name, "the name")?)
}

/// `filename` is a checkpoint's prefix, or a pattern for the files of a version 1 checkpoint. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewCheckpointReader(
    filename: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_CheckpointReader>> {
    report(status, || {
        let reader = Reader::open(&c_path(filename, "the filename")?)?;
        let mut names = Vec::from_iter(reader.names().into_iter().filter_map(|name| CString::new(name).ok()));
        names.sort();
        Ok(Some(Box::new(TF_CheckpointReader { reader, names })))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteCheckpointReader(reader: Option<Box<TF_CheckpointReader>>) {
    delete(reader);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderHasTensor(reader: *mut TF_CheckpointReader, name: *const c_char) -> c_int {
    guard(|| Ok(describe(reader, name).is_ok())).into()
}

/// The name of tensor number `index`, in sorted order; NULL past the last. It lasts as long as the reader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderGetVariable(
    reader: *mut TF_CheckpointReader,
    index: c_int,
) -> *const c_char {
    reader.as_ref().and_then(|reader| reader.names.get(index as usize)).map_or(std::ptr::null(), |name| name.as_ptr())
}

/// The number of tensors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderSize(reader: *mut TF_CheckpointReader) -> c_int {
    reader.as_ref().map_or(0, |reader| reader.names.len() as c_int)
}

/// 0 if there is no such tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderGetVariableDataType(
    reader: *mut TF_CheckpointReader,
    name: *const c_char,
) -> TF_DataType {
    guard(|| Ok(Some(describe(reader, name)?.0.0))).unwrap_or(0)
}

/// -1 if there is no such tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderGetVariableNumDims(
    reader: *mut TF_CheckpointReader,
    name: *const c_char,
) -> c_int {
    guard(|| Ok(describe(reader, name)?.1.len() as c_int))
}

/// `num_dims` must be what TF_CheckpointReaderGetVariableNumDims gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderGetVariableShape(
    reader: *mut TF_CheckpointReader,
    name: *const c_char,
    dims: *mut i64,
    num_dims: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let shape = describe(reader, name)?.1;
        require!(shape.len() == num_dims as usize, "the shape is {shape:?}, whose rank is not {num_dims}")?;
        fill(dims, num_dims, shape.iter().map(|&size| size as i64))
    });
}

/// A new tensor, for the caller to delete. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CheckpointReaderGetTensor(
    reader: *mut TF_CheckpointReader,
    name: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Tensor>> {
    report(status, || {
        TF_Tensor::give(required(reader.as_ref(), "the reader")?.reader.read(c_bytes(name, "the name")?, b"")?)
            .map(Some)
    })
}
