//! `TF_Function`.

use std::borrow::Cow;
use std::ffi::{c_char, c_int, c_uchar, c_void};
use std::ptr;
use std::sync::Arc;

use bytes::Bytes;

use super::boundary::{Out, c_memory, c_text, c_texts, delete, guard, report, required};
use super::buffer::TF_Buffer;
use super::graph::TF_Graph;
use super::operation::{TF_Operation, TF_Output};
use super::status::TF_Status;
use crate::error::Result;
use crate::graph::{Declaration, Function, Name, Outline};
use crate::proto;

/// A function's definition. A graph or a context that is given it keeps its own copy.
pub struct TF_Function {
    pub(super) function: Arc<Function>,
    /// Keeps the text of TF_FunctionName in place while attributes change.
    name: Name,
}

/// There are no options: pass NULL.
pub struct TF_FunctionOptions;

impl TF_Function {
    fn new(function: Arc<Function>) -> Box<Self> {
        Box::new(Self { name: function.name().into(), function })
    }
}

/// The same as TF_GraphToFunctionWithControlOutputs with no control outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphToFunction(
    fn_body: Option<&TF_Graph>,
    fn_name: *const c_char,
    append_hash_to_fn_name: c_uchar,
    num_opers: c_int,
    opers: *const *const TF_Operation,
    ninputs: c_int,
    inputs: *const TF_Output,
    noutputs: c_int,
    outputs: *const TF_Output,
    output_names: *const *const c_char,
    opts: *const TF_FunctionOptions,
    description: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Function>> {
    TF_GraphToFunctionWithControlOutputs(
        fn_body,
        fn_name,
        append_hash_to_fn_name,
        num_opers,
        opers,
        ninputs,
        inputs,
        noutputs,
        outputs,
        output_names,
        0,
        ptr::null(),
        ptr::null(),
        opts,
        description,
        status,
    )
}

/// Makes a function of `opers` or, if `num_opers` is -1, of every operation but those behind `inputs`. Whatever they
/// read must be among them or in `inputs`, and be no reference. Each call runs the `control_outputs`. The two lists
/// of names, and `description`, may be NULL. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphToFunctionWithControlOutputs(
    fn_body: Option<&TF_Graph>,
    fn_name: *const c_char,
    append_hash_to_fn_name: c_uchar,
    num_opers: c_int,
    opers: *const *const TF_Operation,
    ninputs: c_int,
    inputs: *const TF_Output,
    noutputs: c_int,
    outputs: *const TF_Output,
    output_names: *const *const c_char,
    ncontrol_outputs: c_int,
    control_outputs: *const *const TF_Operation,
    control_output_names: *const *const c_char,
    _opts: *const TF_FunctionOptions,
    description: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Function>> {
    report(status, || {
        let handle = required(fn_body, "the graph")?;
        let names = |list: *const *const c_char, count, what| -> Result<Option<Vec<String>>> {
            (!list.is_null())
                .then(|| Ok(c_texts(list, count, what)?.into_iter().map(Cow::into_owned).collect()))
                .transpose()
        };
        let (arguments, results) =
            (&handle.ports(inputs, ninputs, "inputs")?, &handle.ports(outputs, noutputs, "outputs")?);
        let declaration = Declaration {
            name: c_text(fn_name, "the function's name")?.into(),
            appends_hash: append_hash_to_fn_name != 0,
            description: c_text(description, "").unwrap_or_default().into(),
            result_names: names(output_names, noutputs, "output_names")?,
            effect_names: names(control_output_names, ncontrol_outputs, "control_output_names")?,
        };
        let body = (num_opers != -1).then(|| handle.nodes(opers, num_opers, "opers")).transpose()?;
        let outline = Outline {
            arguments,
            results,
            effects: &handle.nodes(control_outputs, ncontrol_outputs, "control_outputs")?,
        };
        Ok(Some(TF_Function::new(handle.read()?.declare_function(declaration, outline, body)?)))
    })
}

/// It lasts as long as the function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_FunctionName(func: *mut TF_Function) -> *const c_char {
    guard(|| Ok(required(func.as_ref(), "the function")?.name.as_ptr()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_FunctionToFunctionDef(
    func: *mut TF_Function,
    output_func_def: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || TF_Buffer::fill(output_func_def, &required(func.as_ref(), "the function")?.function.decoded()?));
}

/// Reads an encoded FunctionDef. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_FunctionImportFunctionDef(
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Function>> {
    report(status, || {
        let function = Function::decode(Bytes::copy_from_slice(c_memory(proto, proto_len, "the FunctionDef")?))?;
        function.decoded().map(|_| Some(TF_Function::new(Arc::new(function))))
    })
}

/// Sets one of the function's own attributes to an encoded AttrValue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_FunctionSetAttrValueProto(
    func: Option<&mut TF_Function>,
    attr_name: *const c_char,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let (handle, value) = (
            required(func, "the function")?,
            proto::decode("AttrValue", c_memory(proto, proto_len, "the AttrValue")?)?,
        );
        handle.function = Arc::new(handle.function.with_attr(&c_text(attr_name, "the attribute's name")?, value)?);
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_FunctionGetAttrValueProto(
    func: *mut TF_Function,
    attr_name: *const c_char,
    output_attr_value: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let function = &required(func.as_ref(), "the function")?.function;
        TF_Buffer::fill(output_attr_value, &function.attr(&c_text(attr_name, "the attribute's name")?)?)
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteFunction(func: Option<Box<TF_Function>>) {
    delete(func);
}

/// Adds `func` to the graph, after which its name is an op type there. `grad`, which may be NULL, is added too, as its
/// gradient: it takes `func`'s inputs and then the gradients of its outputs. Adding the same again is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphCopyFunction(
    g: *mut TF_Graph,
    func: Option<&TF_Function>,
    grad: Option<&TF_Function>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let function = &required(func, "'func'")?.function;
        required(g.as_ref(), "the graph")?.write()?.add_function(function, grad.map(|grad| &grad.function))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphNumFunctions(g: *mut TF_Graph) -> c_int {
    guard(|| Ok(required(g.as_ref(), "the graph")?.read()?.library.functions().count() as c_int))
}

/// Writes up to `max_func` of the graph's functions, and returns how many it wrote. The caller deletes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphGetFunctions(
    g: *mut TF_Graph,
    funcs: *mut *mut TF_Function,
    max_func: c_int,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || {
        let (graph, mut out) = (required(g.as_ref(), "the graph")?.read()?, Out::new(funcs, max_func, "funcs")?);
        out.write(graph.library.functions().map(|function| Box::into_raw(TF_Function::new(function.clone()))));
        Ok(max_func - out.room() as c_int)
    })
}
