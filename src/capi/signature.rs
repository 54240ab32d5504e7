//! The signatures of a session that was loaded from a SavedModel.

use std::ffi::{c_char, c_int};

use super::boundary::{c_text, fill, report, required};
use super::operation::TF_Output;
use super::session::TF_Session;
use super::status::TF_Status;
use crate::error::{Result, joined};
use crate::graph::{Name, Port};
use crate::saved_model::Signature;

/// An input or an output of a signature. Ask the graph for its dtype and shape.
#[repr(C)]
pub struct TNR_SignatureTensor {
    /// Lasts as long as the session. A part of a sparse or composite tensor is `key/values`, `key/0` and so on.
    pub key: *const c_char,
    pub output: TF_Output,
}

/// The key of signature number `index`, in sorted order; NULL past the last. It lasts as long as the session.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_SessionSignatureKey(session: Option<&TF_Session>, index: c_int) -> *const c_char {
    session
        .and_then(|session| session.signatures.get(index as usize))
        .map_or(std::ptr::null(), |signature| signature.key.as_ptr())
}

unsafe fn list(
    session: Option<&TF_Session>,
    key: *const c_char,
    (out, room): (*mut TNR_SignatureTensor, c_int),
    side: fn(&Signature) -> &[(Name, Port)],
) -> Result<c_int> {
    let (session, key) = (required(session, "the session")?, c_text(key, "the signature's key")?);
    let keys = || joined(session.signatures.iter().map(|signature| &signature.key), ", ");
    let signature = session.signatures.iter().find(|signature| *signature.key == *key);
    let tensors =
        side(signature.ok_or_else(|| error!(NotFound, "there is no signature '{key}'; the model has: [{}]", keys()))?);
    fill(
        out,
        room,
        tensors
            .iter()
            .map(|(key, port)| TNR_SignatureTensor { key: key.as_ptr(), output: session.graph.output(*port) }),
    )?;
    Ok(tensors.len() as c_int)
}

/// Writes up to `max_inputs` of a signature's inputs, sorted by key, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SessionSignatureInputs(
    session: Option<&TF_Session>,
    key: *const c_char,
    inputs: *mut TNR_SignatureTensor,
    max_inputs: c_int,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || list(session, key, (inputs, max_inputs), |signature| &signature.inputs))
}

/// Writes up to `max_outputs` of a signature's outputs, sorted by key, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SessionSignatureOutputs(
    session: Option<&TF_Session>,
    key: *const c_char,
    outputs: *mut TNR_SignatureTensor,
    max_outputs: c_int,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || list(session, key, (outputs, max_outputs), |signature| &signature.outputs))
}
