//! Checkpoints and SavedModels of a session.

use std::borrow::Cow;
use std::ffi::{c_char, c_int};

use super::boundary::{c_path, c_slice, c_text, c_texts, report, required};
use super::graph::TF_Graph;
use super::operation::TF_Operation;
use super::session::TF_Session;
use super::signature::TNR_SignatureTensor;
use super::status::TF_Status;
use crate::error::Result;
use crate::saved_model::{self, Keyed, Signature};

/// A named way into a model that is being saved.
#[repr(C)]
pub struct TNR_Signature {
    /// Most loaders look for "serving_default".
    pub key: *const c_char,
    pub inputs: *const TNR_SignatureTensor,
    pub num_inputs: c_int,
    pub outputs: *const TNR_SignatureTensor,
    pub num_outputs: c_int,
}

/// What TNR_SessionSaveModel writes. Start from all zeros.
#[repr(C)]
pub struct TNR_SaveOptions {
    /// If there are none, those that the session was loaded with.
    pub signatures: *const TNR_Signature,
    pub num_signatures: c_int,
    /// If there are none, those that the session was loaded with, or else "serve".
    pub tags: *const *const c_char,
    pub num_tags: c_int,
    /// Runs on loading, after the variables are restored: to fill tables, say. A loaded model's own runs too.
    pub initializer: *const TF_Operation,
    /// Operations to keep although no signature needs them, such as a training step.
    pub kept: *const *const TF_Operation,
    pub num_kept: c_int,
}

unsafe fn free_session(session: Option<&TF_Session>) -> Result<&TF_Session> {
    required(session, "the session").and_then(|handle| handle.graph.check_free().map(|()| handle))
}

/// Writes the variables, the optimizers' state and the mutable tables to files that start with `prefix`, each under
/// its operation's name. If this fails or is interrupted, the checkpoint that was there before stays whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SessionSaveCheckpoint(
    session: Option<&TF_Session>,
    prefix: *const c_char,
    status: Option<&mut TF_Status>,
) {
    report(status, || saved_model::save_checkpoint(&free_session(session)?.session, &c_path(prefix, "the prefix")?));
}

/// Reads what TNR_SessionSaveCheckpoint or TensorFlow 1's Saver wrote; an optimizer's state may be missing. If a
/// variable is missing, damaged or of another shape, none changes. A loaded model also reads its own kind of
/// checkpoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SessionRestoreCheckpoint(
    session: Option<&TF_Session>,
    prefix: *const c_char,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let TF_Session { session, origin, .. } = free_session(session)?;
        saved_model::restore_checkpoint(session, &c_path(prefix, "the prefix")?, origin.saver)
    });
}

unsafe fn signature(graph: &TF_Graph, given: &TNR_Signature) -> Result<Signature> {
    let keyed = |tensors, count| -> Result<Keyed> {
        let entry = |tensor: &TNR_SignatureTensor| {
            Ok((c_text(tensor.key, "a tensor's key")?.as_ref().into(), graph.port(tensor.output)?))
        };
        c_slice(tensors, count, "a signature's tensors")?.iter().map(entry).collect()
    };
    let (inputs, outputs) = (keyed(given.inputs, given.num_inputs)?, keyed(given.outputs, given.num_outputs)?);
    Signature::new(&*graph.read()?, &c_text(given.key, "a signature's key")?, inputs, outputs)
}

/// Writes a SavedModel that TensorFlow loads too: the operations that the signatures need, the variables and mutable
/// tables, and all that a loaded model came with. `options` may be NULL for a loaded model. If this fails or is interrupted, the
/// folder holds the model that it held before or the new one, whole. It may be the folder that was loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SessionSaveModel(
    session: Option<&TF_Session>,
    export_dir: *const c_char,
    options: Option<&TNR_SaveOptions>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let (TF_Session { session, graph, origin, .. }, folder) =
            (free_session(session)?, c_path(export_dir, "the folder")?);
        let mut contents = origin.contents(&*graph.read()?)?;
        let Some(options) = options else { return saved_model::save(session, &folder, &contents) };
        let signatures = c_slice(options.signatures, options.num_signatures, "the signatures")?;
        let signatures = signatures.iter().map(|given| signature(graph, given)).collect::<Result<Vec<_>>>()?;
        let tags = c_texts(options.tags, options.num_tags, "the tags")?;
        if !signatures.is_empty() {
            contents.signatures = signatures.iter().collect();
        }
        if !tags.is_empty() {
            contents.tags = tags.iter().map(Cow::as_ref).collect();
        }
        contents
            .initializers
            .extend((!options.initializer.is_null()).then(|| graph.node(options.initializer)).transpose()?);
        contents.kept.extend(graph.nodes(options.kept, options.num_kept, "kept")?);
        saved_model::save(session, &folder, &contents)
    });
}
