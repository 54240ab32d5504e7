//! Partial runs of a `TF_Session`.

use std::borrow::Cow;
use std::ffi::{CString, c_char, c_int};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{iter, ptr};

use parking_lot::Mutex;

use super::boundary::{c_text, delete, fill, report, required};
use super::operation::{TF_Operation, TF_Output};
use super::session::TF_Session;
use super::status::TF_Status;
use super::tensor::TF_Tensor;
use crate::error::Result;
use crate::session::{PartialRun, Request};

/// A session's unfinished partial runs, by handle.
pub(super) type PartialRuns = Mutex<foldhash::HashMap<String, Arc<Mutex<PartialRun>>>>;

/// Declares all that a run in instalments will be fed, and will fetch and run. Delete `*handle` with
/// TF_DeletePRunHandle; on failure it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SessionPRunSetup(
    session: *mut TF_Session,
    inputs: *const TF_Output,
    ninputs: c_int,
    outputs: *const TF_Output,
    noutputs: c_int,
    target_opers: *const *const TF_Operation,
    ntargets: c_int,
    handle: Option<&mut *const c_char>,
    status: Option<&mut TF_Status>,
) {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    report(status, || {
        let handle = required(handle, "the place for the handle")?;
        *handle = ptr::null();
        let TF_Session { graph, partial_runs, .. } = required(session.as_ref(), "the session")?;
        let (feeds, fetches) = (&graph.ports(inputs, ninputs, "inputs")?, &graph.ports(outputs, noutputs, "outputs")?);
        let run = PartialRun::new(
            &*graph.read()?,
            Request { feeds, fetches, targets: &graph.nodes(target_opers, ntargets, "target_opers")? },
        )?;
        let name = format!("partial run {}", COUNT.fetch_add(1, Ordering::Relaxed));
        *handle = CString::new(&*name).unwrap_or_default().into_raw();
        partial_runs.lock().insert(name, Arc::new(run.into()));
        Ok(())
    });
}

/// Gives some of the declared inputs, and fetches some of the outputs, each once. What an earlier call computed is
/// not computed again. A target runs as soon as it has its inputs, whether or not it is listed here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SessionPRun(
    session: *mut TF_Session,
    handle: *const c_char,
    inputs: *const TF_Output,
    input_values: *const *mut TF_Tensor,
    ninputs: c_int,
    outputs: *const TF_Output,
    output_values: *mut *mut TF_Tensor,
    noutputs: c_int,
    target_opers: *const *const TF_Operation,
    ntargets: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let values = TF_Tensor::values(input_values, ninputs);
        fill(output_values, noutputs, iter::repeat(ptr::null_mut()))?;
        let (values, name) = (values?, c_text(handle, "the handle")?);
        let TF_Session { session, graph, partial_runs, .. } = required(session.as_ref(), "the session")?;
        graph.check_free().and(graph.nodes(target_opers, ntargets, "target_opers"))?;
        let run = partial_runs
            .lock()
            .get(&*name)
            .cloned()
            .ok_or_else(|| invalid!("'{name}' was not set up in this session, or is over"))?;
        let (feeds, fetches, mut run) =
            (graph.ports(inputs, ninputs, "inputs")?, graph.ports(outputs, noutputs, "outputs")?, run.lock());
        let results = run.advance(session, &feeds, &Vec::from_iter(values.iter().map(Cow::as_ref)), &fetches)?;
        if run.is_finished() {
            partial_runs.lock().remove(&*name);
        }
        let results = results.into_iter().map(TF_Tensor::give).collect::<Result<Vec<_>>>()?;
        fill(output_values, noutputs, results.into_iter().map(Box::into_raw))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_DeletePRunHandle(handle: *const c_char) {
    delete((!handle.is_null()).then(|| CString::from_raw(handle.cast_mut())));
}
