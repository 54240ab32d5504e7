//! `TF_Status`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;

use super::boundary::{c_bytes, delete, guard, required};
use crate::error::{Code, Error, Result};

/// The enum of `tenrill/types.h`. It crosses as an integer, as C may pass any value.
pub type TF_Code = c_int;
const OK: TF_Code = 0;

/// Receives one payload of a status, and the `capture` that was given with it.
pub type TF_PayloadVisitor =
    Option<unsafe extern "C" fn(key: *const c_char, value: *const c_char, capture: *mut c_void)>;

/// The outcome of a call: a code, a message and payloads. A call that succeeds resets it.
#[derive(Default)]
pub struct TF_Status {
    code: TF_Code,
    message: CString,
    payloads: BTreeMap<CString, CString>,
}

impl TF_Status {
    #[inline]
    pub(super) fn clear(&mut self) {
        if self.code != OK {
            *self = Self::default();
        }
    }

    /// The status that a caller's function left.
    pub(super) fn to_result(&self) -> Result<()> {
        if self.code == OK {
            Ok(())
        } else {
            Err(Error::new(Code::from_number(self.code), self.message.to_string_lossy()))
        }
    }

    pub(super) fn set(&mut self, code: TF_Code, message: &[u8]) {
        let message = message.iter().map(|&byte| if byte == 0 { b'?' } else { byte }).filter(|_| code != OK);
        *self = Self {
            code,
            message: CString::new(message.collect::<Vec<_>>()).unwrap_or_default(),
            payloads: BTreeMap::new(),
        };
    }
}

/// A status with the code TF_OK.
#[unsafe(no_mangle)]
pub extern "C" fn TF_NewStatus() -> Box<TF_Status> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteStatus(status: Option<Box<TF_Status>>) {
    delete(status);
}

/// Replaces the code and the message, and drops the payloads. TF_OK keeps no message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetStatus(status: Option<&mut TF_Status>, code: TF_Code, message: *const c_char) {
    let known = if code == OK { OK } else { Code::from_number(code) as TF_Code };
    guard(|| required(status, "the status").map(|status| status.set(known, c_bytes(message, "").unwrap_or_default())));
}

/// Sets the status from an `errno`, with `context` in front of the system's message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetStatusFromIOError(
    status: Option<&mut TF_Status>,
    error_code: c_int,
    context: *const c_char,
) {
    guard(|| {
        let code = if error_code == 0 { OK } else { Code::from_errno(error_code) as TF_Code };
        let cause = format!("; {}", io::Error::from_raw_os_error(error_code));
        required(status, "the status")?
            .set(code, &[c_bytes(context, "").unwrap_or_default(), cause.as_bytes()].concat());
        Ok(())
    });
}

/// Attaches a copy of `value` under `key`. A status that is TF_OK takes none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetPayload(status: Option<&mut TF_Status>, key: *const c_char, value: *const c_char) {
    if let Some(status) = status.filter(|status| status.code != OK && !key.is_null() && !value.is_null()) {
        status.payloads.insert(CStr::from_ptr(key).into(), CStr::from_ptr(value).into());
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ForEachPayload(
    status: Option<&TF_Status>,
    visitor: TF_PayloadVisitor,
    capture: *mut c_void,
) {
    if let Some((status, visitor)) = status.zip(visitor) {
        status.payloads.iter().for_each(|(key, value)| visitor(key.as_ptr(), value.as_ptr(), capture));
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_GetCode(status: Option<&TF_Status>) -> TF_Code {
    status.map_or(Code::InvalidArgument as TF_Code, |status| status.code)
}

/// The message, which is empty for TF_OK. It lasts until the status changes.
#[unsafe(no_mangle)]
pub extern "C" fn TF_Message(status: Option<&TF_Status>) -> *const c_char {
    status.map_or(c"the status is NULL", |status| &status.message).as_ptr()
}
