//! Calls that exist so that programs link, and answer `TF_UNIMPLEMENTED`.

use std::ffi::{c_char, c_int, c_void};

use super::boundary::{Failure, report};
use super::buffer::TF_Buffer;
use super::devices::TF_DeviceList;
use super::plugin::TF_Library;
use super::session::TF_SessionOptions;
use super::status::TF_Status;
use super::tensor::TF_Tensor;

const SERVER: &str = "Tenrill runs graphs in this process, and has no gRPC server";
const DEVICES: &str = "Tenrill runs on the CPU, and loads no device plug-ins";
const FILES: &str = "Tenrill reads local files, and loads no file-system plug-ins";
const SESSION: &str = "the session calls from before TensorFlow 1.0 are not supported; use TF_NewSession";

/// Never made: every call on a server answers TF_UNIMPLEMENTED.
pub struct TF_Server;

/// Never made: every call on one answers TF_UNIMPLEMENTED.
pub struct TF_DeprecatedSession;

fn refuse<R: Failure>(status: Option<&mut TF_Status>, reason: &str) -> R {
    report(status, || Err(error!(Unimplemented, "{reason}")))
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_NewServer(
    _proto: *const c_void,
    _proto_len: usize,
    status: Option<&mut TF_Status>,
) -> *mut TF_Server {
    refuse(status, SERVER)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ServerStart(_server: *mut TF_Server, status: Option<&mut TF_Status>) {
    refuse(status, SERVER)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ServerStop(_server: *mut TF_Server, status: Option<&mut TF_Status>) {
    refuse(status, SERVER)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ServerJoin(_server: *mut TF_Server, status: Option<&mut TF_Status>) {
    refuse(status, SERVER)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_LoadPluggableDeviceLibrary(
    _library_filename: *const c_char,
    status: Option<&mut TF_Status>,
) -> *mut TF_Library {
    refuse(status, DEVICES)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_RegisterFilesystemPlugin(_plugin_filename: *const c_char, status: Option<&mut TF_Status>) {
    refuse(status, FILES)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_NewDeprecatedSession(
    _options: *const TF_SessionOptions,
    status: Option<&mut TF_Status>,
) -> *mut TF_DeprecatedSession {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_CloseDeprecatedSession(_session: *mut TF_DeprecatedSession, status: Option<&mut TF_Status>) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteDeprecatedSession(_session: *mut TF_DeprecatedSession, status: Option<&mut TF_Status>) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_Reset(
    _options: *const TF_SessionOptions,
    _containers: *mut *const c_char,
    _ncontainers: c_int,
    status: Option<&mut TF_Status>,
) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ExtendGraph(
    _session: *mut TF_DeprecatedSession,
    _proto: *const c_void,
    _proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_Run(
    _session: *mut TF_DeprecatedSession,
    _run_options: *const TF_Buffer,
    _input_names: *mut *const c_char,
    _inputs: *mut *mut TF_Tensor,
    _ninputs: c_int,
    _output_names: *mut *const c_char,
    _outputs: *mut *mut TF_Tensor,
    _noutputs: c_int,
    _target_oper_names: *mut *const c_char,
    _ntargets: c_int,
    _run_metadata: *mut TF_Buffer,
    status: Option<&mut TF_Status>,
) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_PRunSetup(
    _session: *mut TF_DeprecatedSession,
    _input_names: *mut *const c_char,
    _ninputs: c_int,
    _output_names: *mut *const c_char,
    _noutputs: c_int,
    _target_oper_names: *mut *const c_char,
    _ntargets: c_int,
    _handle: *mut *const c_char,
    status: Option<&mut TF_Status>,
) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_PRun(
    _session: *mut TF_DeprecatedSession,
    _handle: *const c_char,
    _input_names: *mut *const c_char,
    _inputs: *mut *mut TF_Tensor,
    _ninputs: c_int,
    _output_names: *mut *const c_char,
    _outputs: *mut *mut TF_Tensor,
    _noutputs: c_int,
    _target_oper_names: *mut *const c_char,
    _ntargets: c_int,
    status: Option<&mut TF_Status>,
) {
    refuse(status, SESSION)
}

/// Answers TF_UNIMPLEMENTED.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeprecatedSessionListDevices(
    _session: *mut TF_DeprecatedSession,
    status: Option<&mut TF_Status>,
) -> *mut TF_DeviceList {
    refuse(status, SESSION)
}

/// Always NULL.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ServerTarget(_server: *mut TF_Server) -> *const c_char {
    std::ptr::null()
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteServer(_server: *mut TF_Server) {}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeletePluggableDeviceLibraryHandle(_lib_handle: *mut TF_Library) {}
