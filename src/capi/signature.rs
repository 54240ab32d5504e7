//! The signatures of a session that was loaded from a SavedModel.

use std::borrow::Cow;
use std::ffi::{c_char, c_int};

use super::boundary::{c_text, c_texts, fill, report, required};
use super::operation::TF_Output;
use super::session::TF_Session;
use super::status::TF_Status;
use super::tensor::TF_Tensor;
use crate::error::Result;
use crate::graph::{Name, Port};
use crate::saved_model::Signature;

/// An input or an output of a signature. Ask the graph for its dtype and shape.
#[repr(C)]
pub struct TNR_SignatureTensor {
    /// From a session, it lasts as long as that. A part of a sparse or composite tensor is `key/values`, `key/0` and so on.
    pub key: *const c_char,
    pub output: TF_Output,
}

/// The key of signature number `index`, in sorted order; NULL past the last. It lasts as long as the session.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_SessionSignatureKey(session: Option<&TF_Session>, index: c_int) -> *const c_char {
    session
        .and_then(|session| session.origin.signatures.get(index as usize))
        .map_or(std::ptr::null(), |signature| signature.key.as_ptr())
}

unsafe fn list(
    session: Option<&TF_Session>,
    key: *const c_char,
    (out, room): (*mut TNR_SignatureTensor, c_int),
    side: fn(&Signature) -> &[(Name, Port)],
) -> Result<c_int> {
    let (session, key) = (required(session, "the session")?, c_text(key, "the signature's key")?);
    let tensors = side(Signature::find(&session.origin.signatures, &key)?);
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

/// Runs the signature `key`, with each of `input_values` under the key at the same place in `input_keys`. It writes
/// the outputs that `output_keys` names or, if that is NULL, all of them in the order of their keys. Tensors are owned
/// as in TF_SessionRun.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SessionRunSignature(
    session: Option<&TF_Session>,
    key: *const c_char,
    input_keys: *const *const c_char,
    input_values: *const *mut TF_Tensor,
    ninputs: c_int,
    output_keys: *const *const c_char,
    output_values: *mut *mut TF_Tensor,
    noutputs: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let values = TF_Tensor::values(input_values, ninputs);
        fill(output_values, noutputs, std::iter::repeat(std::ptr::null_mut()))?;
        let (values, keys, session) =
            (values?, c_texts(input_keys, ninputs, "input_keys")?, required(session, "the session")?);
        session.graph.check_free()?;
        let signature = Signature::find(&session.origin.signatures, &c_text(key, "the signature's key")?)?;
        let wanted = match output_keys.is_null() {
            true => signature.outputs.iter().map(|output| Cow::Borrowed(&*output.0)).collect(),
            false => c_texts(output_keys, noutputs, "output_keys")?,
        };
        require!(
            wanted.len() == noutputs as usize,
            "signature '{}' has {} outputs, not {noutputs}",
            signature.key,
            wanted.len()
        )?;
        let given = Vec::from_iter(keys.iter().map(Cow::as_ref).zip(values.iter().map(Cow::as_ref)));
        let results = signature.run(&session.session, &given, &Vec::from_iter(wanted.iter().map(Cow::as_ref)))?;
        let results = results.into_iter().map(TF_Tensor::give).collect::<Result<Vec<_>>>()?;
        fill(output_values, noutputs, results.into_iter().map(Box::into_raw))
    });
}
