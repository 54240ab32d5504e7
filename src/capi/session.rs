//! `TF_SessionOptions` and `TF_Session`.

use std::borrow::Cow;
use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;
use std::{iter, ptr};

use smallvec::SmallVec;

use super::boundary::{Out, c_memory, c_path, c_slice, c_text, c_texts, delete, report, required};
use super::buffer::TF_Buffer;
use super::graph::TF_Graph;
use super::operation::{TF_Operation, TF_Output};
use super::partial_run::PartialRuns;
use super::status::TF_Status;
use super::tensor::TF_Tensor;
use crate::error::Result;
use crate::proto::{self, ConfigProto};
use crate::saved_model::{self, Origin};
use crate::session::{Request, RunOptions, Session, SessionOptions, timeout_from_millis};

#[derive(Default)]
pub struct TF_SessionOptions {
    options: SessionOptions,
    target: String,
}

impl TF_SessionOptions {
    fn local(handle: Option<&Self>) -> Result<SessionOptions> {
        let Self { options, target } = required(handle, "the session options")?;
        match target.as_str() {
            "" => Ok(*options),
            remote if remote.starts_with("grpc://") => {
                Err(error!(Unimplemented, "sessions run in this process, not on '{remote}'"))
            }
            other => {
                Err(error!(NotFound, "there is no session target '{other}'; leave it empty to run in this process"))
            }
        }
    }
}

/// A graph's variables and compiled plans. Many threads may run it at once.
pub struct TF_Session {
    pub(super) session: Session,
    pub(super) graph: Arc<TF_Graph>,
    pub(super) origin: Origin,
    pub(super) partial_runs: PartialRuns,
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_NewSessionOptions() -> Box<TF_SessionOptions> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteSessionOptions(options: Option<Box<TF_SessionOptions>>) {
    delete(options);
}

/// Only the empty target, this process, can open a session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetTarget(options: Option<&mut TF_SessionOptions>, target: *const c_char) {
    if let Some(options) = options {
        options.target = c_text(target, "").unwrap_or_default().into();
    }
}

/// Reads an encoded ConfigProto. `intra_op_parallelism_threads` caps the threads of a run, and with 1 none is started.
/// `operation_timeout_in_ms` limits each run. The other fields change nothing here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetConfig(
    options: Option<&mut TF_SessionOptions>,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let config: ConfigProto = proto::decode("ConfigProto", c_memory(proto, proto_len, "the ConfigProto")?)?;
        required(options, "the session options").map(|options| options.options = config.into())
    });
}

/// Caps the threads of a run, the caller's included: with 1 none is started, and 0 means one for each core that the
/// process may use. A later TF_SetConfig replaces it.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_SetThreadCount(
    options: Option<&mut TF_SessionOptions>,
    threads: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let threads = usize::try_from(threads).map_err(|_| invalid!("the thread count, {threads}, is negative"))?;
        required(options, "the session options").map(|options| options.options.threads = threads)
    });
}

/// A session on `graph`, which may still grow. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewSession(
    graph: *mut TF_Graph,
    opts: Option<&TF_SessionOptions>,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Session>> {
    report(status, || {
        let (graph, options) = (TF_Graph::share(graph)?, TF_SessionOptions::local(opts)?);
        Ok(Some(Box::new(TF_Session {
            session: Session::new(graph.graph.clone(), options),
            graph,
            origin: Origin::default(),
            partial_runs: PartialRuns::default(),
        })))
    })
}

#[inline]
unsafe fn decode_run_options(buffer: Option<&TF_Buffer>) -> Result<RunOptions> {
    if buffer.is_none() {
        return Ok(RunOptions::recorded());
    }
    let options: proto::RunOptions = proto::decode("RunOptions", TF_Buffer::bytes(buffer, "the RunOptions")?)?;
    Ok(RunOptions {
        timeout: timeout_from_millis(options.timeout_in_ms),
        trace: (options.trace_level > 0).then(Arc::default),
        ..RunOptions::recorded()
    })
}

/// Loads the MetaGraph that has exactly `tags` into the empty `graph`, restores its variables and runs its
/// initializer. That writes no file, and reads none outside `export_dir`. `run_options` and `meta_graph_def` may be
/// NULL; the latter receives the MetaGraphDef. On failure it returns NULL, and the graph stays empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_LoadSessionFromSavedModel(
    session_options: Option<&TF_SessionOptions>,
    run_options: Option<&TF_Buffer>,
    export_dir: *const c_char,
    tags: *const *const c_char,
    tags_len: c_int,
    graph: *mut TF_Graph,
    meta_graph_def: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Session>> {
    report(status, || {
        let (graph, options) = (TF_Graph::share(graph)?, TF_SessionOptions::local(session_options)?);
        let meta_graph_def = meta_graph_def.map(|buffer| TF_Buffer::empty(Some(buffer))).transpose()?;
        let (folder, tags) = (c_path(export_dir, "the folder")?, c_texts(tags, tags_len, "the tags")?);
        let tags = Vec::from_iter(tags.iter().map(Cow::as_ref));
        let loaded = saved_model::load(&folder, &tags, &graph.graph, options, decode_run_options(run_options)?)?;
        if let Some(buffer) = meta_graph_def {
            *buffer = TF_Buffer::copy_of(&loaded.meta_graph)?;
        }
        Ok(Some(Box::new(TF_Session {
            session: loaded.session,
            graph,
            origin: loaded.origin,
            partial_runs: PartialRuns::default(),
        })))
    })
}

/// Cancels the runs in progress, and makes later ones fail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_CloseSession(session: *mut TF_Session, status: Option<&mut TF_Status>) {
    report(status, || required(session.as_ref(), "the session").map(|handle| handle.session.close()));
}

/// No run may be in progress.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteSession(session: Option<Box<TF_Session>>, status: Option<&mut TF_Status>) {
    report(status, || {
        drop(session);
        Ok(())
    });
}

type Few<T> = SmallVec<T, 8>;

/// Cheaper than collecting into a `Result`, which shows in a run of a hundred nanoseconds.
#[inline]
fn convert_all<C: Copy, T>(items: &[C], converted: &mut Few<T>, convert: impl Fn(C) -> Result<T>) -> Result<()> {
    items.iter().try_for_each(|&item| convert(item).map(|item| converted.push(item)))
}

/// Computes `outputs` and runs `target_opers`, with `input_values` in place of `inputs`. The inputs stay the caller's
/// and are never written. The caller deletes the new tensors in `output_values`, which on failure are all NULL.
/// `run_options`, an encoded RunOptions, may be NULL. So may `run_metadata`, which with a `trace_level` receives a
/// RunMetadata with the time of each step; operations that were fused into one step share its entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SessionRun(
    session: *mut TF_Session,
    run_options: Option<&TF_Buffer>,
    inputs: *const TF_Output,
    input_values: *const *mut TF_Tensor,
    ninputs: c_int,
    outputs: *const TF_Output,
    output_values: *mut *mut TF_Tensor,
    noutputs: c_int,
    target_opers: *const *const TF_Operation,
    ntargets: c_int,
    run_metadata: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        // A caller may use one array for the inputs and the outputs, so the inputs are read first.
        let mut values = Few::new();
        let read = c_slice(input_values, ninputs, "input_values").and_then(|tensors| {
            convert_all(tensors, &mut values, |tensor| required(tensor.as_ref(), "an input tensor")?.value())
        });
        Out::new(output_values, noutputs, "output_values")?.write(iter::repeat(ptr::null_mut()));
        read?;
        let TF_Session { session, graph, .. } = required(session.as_ref(), "the session")?;
        graph.check_free()?;
        let (mut feeds, mut fetches, mut targets, mut results) = (Few::new(), Few::new(), Few::new(), Few::new());
        convert_all(c_slice(inputs, ninputs, "inputs")?, &mut feeds, |output| graph.port(output))?;
        convert_all(c_slice(outputs, noutputs, "outputs")?, &mut fetches, |output| graph.port(output))?;
        convert_all(c_slice(target_opers, ntargets, "target_opers")?, &mut targets, |operation| graph.node(operation))?;
        let run_metadata = run_metadata.map(|buffer| TF_Buffer::empty(Some(buffer))).transpose()?;
        let options = decode_run_options(run_options)?;

        let (request, values) = (
            Request { feeds: &feeds, fetches: &fetches, targets: &targets },
            Few::from_iter(values.iter().map(Cow::as_ref)),
        );
        session.run(request, &values, &options, |tensor| results.push(TF_Tensor::give(tensor)))?;
        // Even an empty message gives the buffer an address, which callers count on.
        if run_metadata.is_some() {
            TF_Buffer::fill(run_metadata, &options.trace.map(|trace| trace.to_metadata()).unwrap_or_default())?;
        }
        if let Some(Err(error)) = results.iter().find(|result| result.is_err()) {
            return Err(error.clone());
        }
        Out::new(output_values, noutputs, "output_values")?.write(results.into_iter().flatten().map(Box::into_raw));
        Ok(())
    });
}
