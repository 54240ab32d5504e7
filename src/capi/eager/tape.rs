//! `TNR_GradientTape`.

use std::ffi::c_int;
use std::{iter, ptr};

use super::context::TFE_Context;
use super::handle::TFE_TensorHandle;
use crate::capi::boundary::{Out, c_slice, delete, report, required};
use crate::capi::status::TF_Status;
use crate::eager::Tape;

/// A record of eager ops, from which their gradients are computed.
pub struct TNR_GradientTape {
    tape: Tape,
}

/// Starts to record the ops that the calling thread runs in `ctx`, and that depend on what the tape watches. The tape
/// holds their inputs and outputs. Unless it is `persistent`, it gives gradients once, and frees those as it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_NewGradientTape(
    ctx: *mut TFE_Context,
    persistent: bool,
    status: Option<&mut TF_Status>,
) -> Option<Box<TNR_GradientTape>> {
    report(status, || Ok(Some(Box::new(TNR_GradientTape { tape: Tape::new(TFE_Context::share(ctx)?, persistent) }))))
}

#[unsafe(no_mangle)]
pub extern "C" fn TNR_DeleteGradientTape(tape: Option<Box<TNR_GradientTape>>) {
    delete(tape);
}

/// Watches a tensor of floats or complex numbers from now on or, given any handle to a variable, that variable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_GradientTapeWatch(
    tape: Option<&TNR_GradientTape>,
    value: *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) {
    report(status, || required(tape, "the tape")?.tape.watch(TFE_TensorHandle::share(value)?));
}

/// Pauses the tape, or resumes it. What is computed during a pause is a constant to it.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_GradientTapeSetRecording(
    tape: Option<&TNR_GradientTape>,
    recording: bool,
    status: Option<&mut TF_Status>,
) {
    report(status, || required(tape, "the tape").map(|handle| handle.tape.set_recording(recording)));
}

/// Writes to `gradients` the derivative of the sum of all `targets` by each of `sources`, which are watched values or
/// results of recorded ops. The caller deletes them. Where no gradient arrives, and on failure, they are NULL.
/// `upstream` holds each target's own gradient; it, or any of its items, may be NULL for ones. Tapes that are
/// recording, a persistent one itself included, record this call's work too, and so give the higher orders.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_GradientTapeGradients(
    tape: Option<&TNR_GradientTape>,
    targets: *const *mut TFE_TensorHandle,
    num_targets: c_int,
    sources: *const *mut TFE_TensorHandle,
    num_sources: c_int,
    upstream: *const *mut TFE_TensorHandle,
    gradients: *mut *mut TFE_TensorHandle,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        Out::new(gradients, num_sources, "the gradients")?.write(iter::repeat(ptr::null_mut()));
        let targets = TFE_TensorHandle::share_all(targets, num_targets, "the targets")?;
        let sources = TFE_TensorHandle::share_all(sources, num_sources, "the sources")?;
        let given = if upstream.is_null() { &[] } else { c_slice(upstream, num_targets, "upstream")? };
        let given = given.iter().map(|&handle| TFE_TensorHandle::share(handle).ok()).chain(iter::repeat(None));
        let seeds = Vec::from_iter(targets.into_iter().zip(given));
        let results = required(tape, "the tape")?.tape.gradients(&seeds, &sources)?.into_iter();
        Out::new(gradients, num_sources, "the gradients")?
            .write(results.map(|result| result.map_or(ptr::null_mut(), TFE_TensorHandle::give)));
        Ok(())
    });
}
