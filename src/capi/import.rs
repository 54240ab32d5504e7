//! `TF_ImportGraphDefOptions`, `TF_ImportGraphDefResults`, and the calls that import.

use std::ffi::{CString, c_char, c_int, c_uchar};

use super::boundary::{Out, c_text, delete, fill, guard, report, required};
use super::buffer::TF_Buffer;
use super::graph::TF_Graph;
use super::operation::{TF_Operation, TF_Output};
use super::status::TF_Status;
use crate::error::{Error, Result};
use crate::graph::{ImportOptions, Port, decode_graph_def};

/// How to import a GraphDef. Strings given to it are copied.
#[derive(Default)]
pub struct TF_ImportGraphDefOptions {
    options: ImportOptions,
    /// The graphs of the operations that the options name, for comparison only.
    graphs: Vec<*const TF_Graph>,
    mistake: Option<Error>,
}

impl TF_ImportGraphDefOptions {
    unsafe fn port(&mut self, oper: *mut TF_Operation, index: u32) -> Result<Port> {
        let operation = required(oper.as_ref(), "an operation in the import options")?;
        self.graphs.push(operation.graph());
        Ok(Port { node: operation.id, index })
    }
}

/// What an import was asked to return. Its arrays last until it is deleted.
pub struct TF_ImportGraphDefResults {
    outputs: Vec<TF_Output>,
    operations: Vec<*mut TF_Operation>,
    _unused_names: Vec<CString>,
    unused_name_pointers: Vec<*const c_char>,
    unused_indices: Vec<c_int>,
}

/// Applies a change. If it fails, so does any import with these options.
fn edit(
    handle: Option<&mut TF_ImportGraphDefOptions>,
    change: impl FnOnce(&mut TF_ImportGraphDefOptions) -> Result<()>,
) {
    guard(|| {
        let handle = required(handle, "the options")?;
        change(handle).unwrap_or_else(|mistake| handle.mistake = Some(mistake));
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_NewImportGraphDefOptions() -> Box<TF_ImportGraphDefOptions> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteImportGraphDefOptions(opts: Option<Box<TF_ImportGraphDefOptions>>) {
    delete(opts);
}

/// Puts the imported operations under `prefix/`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsSetPrefix(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    prefix: *const c_char,
) {
    edit(opts, |opts| c_text(prefix, "the prefix").map(|prefix| opts.options.prefix = prefix.into()));
}

/// Sets the device of operations that name none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsSetDefaultDevice(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    device: *const c_char,
) {
    edit(opts, |opts| c_text(device, "the device").map(|device| opts.options.default_device = device.into()));
}

/// Whether a name that is taken gets a suffix, rather than being an error.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ImportGraphDefOptionsSetUniquifyNames(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    uniquify_names: c_uchar,
) {
    if let Some(opts) = opts {
        opts.options.uniquify_names = uniquify_names != 0;
    }
}

/// Whether a prefix that is taken gets a suffix.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ImportGraphDefOptionsSetUniquifyPrefix(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    uniquify_prefix: c_uchar,
) {
    if let Some(opts) = opts {
        opts.options.uniquify_prefix = uniquify_prefix != 0;
    }
}

/// Whether colocation with an operation that is not in the GraphDef is an error, as it is by default.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ImportGraphDefOptionsSetValidateColocationConstraints(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    enable: c_uchar,
) {
    if let Some(opts) = opts {
        opts.options.ignores_colocations = enable == 0;
    }
}

/// Makes imported operations read `dst`, which the graph already has, in place of `src_name:src_index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsAddInputMapping(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    src_name: *const c_char,
    src_index: c_int,
    dst: TF_Output,
) {
    edit(opts, |opts| {
        let port = opts.port(dst.oper, dst.index.cast_unsigned())?;
        opts.options.input_map.insert((c_text(src_name, "the mapped name")?.into(), src_index.cast_unsigned()), port);
        Ok(())
    });
}

/// Makes imported operations wait for `dst` in place of `src_name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsRemapControlDependency(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    src_name: *const c_char,
    dst: *mut TF_Operation,
) {
    let control = Port::CONTROL.cast_signed();
    TF_ImportGraphDefOptionsAddInputMapping(opts, src_name, control, TF_Output { oper: dst, index: control });
}

/// Makes every imported operation wait for `oper`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsAddControlDependency(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    oper: *mut TF_Operation,
) {
    edit(opts, |opts| opts.port(oper, Port::CONTROL).map(|port| opts.options.control_dependencies.push(port.node)));
}

/// Asks for an output, by its name in the GraphDef, to be returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsAddReturnOutput(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    oper_name: *const c_char,
    index: c_int,
) {
    edit(opts, |opts| {
        c_text(oper_name, "the name").map(|name| opts.options.return_outputs.push((name.into(), index.cast_unsigned())))
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_ImportGraphDefOptionsNumReturnOutputs(opts: Option<&TF_ImportGraphDefOptions>) -> c_int {
    opts.map_or(0, |opts| opts.options.return_outputs.len() as c_int)
}

/// Asks for an operation, by its name in the GraphDef, to be returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefOptionsAddReturnOperation(
    opts: Option<&mut TF_ImportGraphDefOptions>,
    oper_name: *const c_char,
) {
    edit(opts, |opts| c_text(oper_name, "the name").map(|name| opts.options.return_nodes.push(name.into())));
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_ImportGraphDefOptionsNumReturnOperations(opts: Option<&TF_ImportGraphDefOptions>) -> c_int {
    opts.map_or(0, |opts| opts.options.return_nodes.len() as c_int)
}

unsafe fn import(
    graph: *mut TF_Graph,
    def: Option<&TF_Buffer>,
    options: Option<&TF_ImportGraphDefOptions>,
) -> Result<TF_ImportGraphDefResults> {
    let (graph, options) = (required(graph.as_ref(), "the graph")?, required(options, "the options")?);
    options.mistake.clone().map_or(Ok(()), Err)?;
    require!(
        options.graphs.iter().all(|&other| std::ptr::eq(other, graph)),
        "the options name an operation of another graph"
    )?;
    let def = decode_graph_def(TF_Buffer::bytes(def, "the GraphDef")?)?;
    let imported = graph.write()?.import(def, &options.options)?;
    let names: Vec<_> = imported.unused_mappings.iter().map(|key| CString::new(&*key.0).unwrap_or_default()).collect();
    Ok(TF_ImportGraphDefResults {
        outputs: imported.outputs.into_iter().map(|port| graph.output(port)).collect(),
        operations: imported.nodes.into_iter().map(|id| graph.operation(id)).collect(),
        unused_name_pointers: names.iter().map(|name| name.as_ptr()).collect(),
        _unused_names: names,
        unused_indices: imported.unused_mappings.iter().map(|key| key.1.cast_signed()).collect(),
    })
}

/// Adds the operations and functions of an encoded GraphDef. On failure the graph is unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphImportGraphDef(
    graph: *mut TF_Graph,
    graph_def: Option<&TF_Buffer>,
    options: Option<&TF_ImportGraphDefOptions>,
    status: Option<&mut TF_Status>,
) {
    report(status, || import(graph, graph_def, options).map(drop));
}

/// As TF_GraphImportGraphDef. The caller deletes the results, which are NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphImportGraphDefWithResults(
    graph: *mut TF_Graph,
    graph_def: Option<&TF_Buffer>,
    options: Option<&TF_ImportGraphDefOptions>,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_ImportGraphDefResults>> {
    report(status, || Ok(Some(Box::new(import(graph, graph_def, options)?))))
}

/// TensorFlow takes a C++ object here, which no other library can read. So this takes an encoded GraphDef that has
/// some nodes, as TF_GraphImportGraphDefWithResults does, and refuses anything else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphImportGraphDefWithResultsNoSerialization(
    graph: *mut TF_Graph,
    graph_def: Option<&TF_Buffer>,
    options: Option<&TF_ImportGraphDefOptions>,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_ImportGraphDefResults>> {
    report(status, || {
        let is_encoded =
            decode_graph_def(TF_Buffer::bytes(graph_def, "the GraphDef")?).is_ok_and(|def| !def.node.is_empty());
        require!(is_encoded, "the buffer must hold an encoded GraphDef; Tenrill cannot read a C++ object")?;
        Ok(Some(Box::new(import(graph, graph_def, options)?)))
    })
}

/// As TF_GraphImportGraphDef, and writes the outputs that the options ask for. `num_return_outputs` is their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphImportGraphDefWithReturnOutputs(
    graph: *mut TF_Graph,
    graph_def: Option<&TF_Buffer>,
    options: Option<&TF_ImportGraphDefOptions>,
    return_outputs: *mut TF_Output,
    num_return_outputs: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let (mut out, asked) = (
            Out::new(return_outputs, num_return_outputs, "return_outputs")?,
            TF_ImportGraphDefOptionsNumReturnOutputs(options),
        );
        require!(asked == num_return_outputs, "the options ask for {asked} outputs, not {num_return_outputs}")?;
        out.write(import(graph, graph_def, options)?.outputs);
        Ok(())
    });
}

/// Hands out an array that the results own.
unsafe fn lend<T>(items: Option<&mut Vec<T>>, count: *mut c_int, array: *mut *mut T) {
    let (len, start) = items.map_or((0, std::ptr::null_mut()), |items| (items.len() as c_int, items.as_mut_ptr()));
    guard(|| fill(count, 1, [len]).and(fill(array, 1, [start])));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefResultsReturnOutputs(
    results: Option<&mut TF_ImportGraphDefResults>,
    num_outputs: *mut c_int,
    outputs: *mut *mut TF_Output,
) {
    lend(results.map(|results| &mut results.outputs), num_outputs, outputs);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefResultsReturnOperations(
    results: Option<&mut TF_ImportGraphDefResults>,
    num_opers: *mut c_int,
    opers: *mut *mut *mut TF_Operation,
) {
    lend(results.map(|results| &mut results.operations), num_opers, opers);
}

/// The input mappings whose source is not in the GraphDef, and that no operation used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ImportGraphDefResultsMissingUnusedInputMappings(
    results: Option<&mut TF_ImportGraphDefResults>,
    num_missing_unused_input_mappings: *mut c_int,
    src_names: *mut *mut *const c_char,
    src_indexes: *mut *mut c_int,
) {
    let (names, indices) =
        results.map(|results| (&mut results.unused_name_pointers, &mut results.unused_indices)).unzip();
    lend(names, num_missing_unused_input_mappings, src_names);
    lend(indices, num_missing_unused_input_mappings, src_indexes);
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteImportGraphDefResults(results: Option<Box<TF_ImportGraphDefResults>>) {
    delete(results);
}
