//! `TF_Operation`: a node's name, inputs, outputs and consumers.

use std::ffi::{c_char, c_int};
use std::ptr;

use super::boundary::{Failure, c_text, fill, guard, report, required};
use super::buffer::TF_Buffer;
use super::graph::TF_Graph;
use super::status::TF_Status;
use super::tensor::TF_DataType;
use crate::error::Result;
use crate::graph::{Node, NodeId, Port};
use crate::op::Argument;

/// A node of a graph. It lasts as long as the graph, and is never deleted by itself.
pub struct TF_Operation {
    graph: *const TF_Graph,
    pub(super) id: NodeId,
}

// SAFETY: the handle never changes, and the graph that it points to is `Sync` and owns it.
unsafe impl Send for TF_Operation {}
// SAFETY: as above.
unsafe impl Sync for TF_Operation {}

/// One input of an operation.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TF_Input {
    pub oper: *mut TF_Operation,
    pub index: c_int,
}

/// One output of an operation.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TF_Output {
    pub oper: *mut TF_Operation,
    pub index: c_int,
}

impl Failure for TF_Output {
    const FAILURE: Self = Self { oper: ptr::null_mut(), index: -1 };
}

impl TF_Operation {
    pub(super) fn new(graph: &TF_Graph, id: NodeId) -> Self {
        Self { graph, id }
    }

    pub(super) fn graph(&self) -> &TF_Graph {
        // SAFETY: the graph owns its operations, so it outlives this one.
        unsafe { &*self.graph }
    }
}

pub(super) unsafe fn with_node<R>(
    oper: *mut TF_Operation,
    query: impl FnOnce(&TF_Graph, &Node) -> Result<R>,
) -> Result<R> {
    let operation = required(oper.as_ref(), "the operation")?;
    query(operation.graph(), operation.graph().read()?.node(operation.id))
}

/// A query that cannot fail but for a NULL operation.
unsafe fn ask<R: Failure>(oper: *mut TF_Operation, query: impl FnOnce(&Node) -> R) -> R {
    guard(|| with_node(oper, |_, node| Ok(query(node))))
}

/// Writes as many of the listed items as fit, and returns how many there are.
unsafe fn list<T>(
    oper: *mut TF_Operation,
    out: *mut T,
    room: c_int,
    items: impl FnOnce(&TF_Graph, &Node) -> Vec<T>,
) -> c_int {
    guard(|| {
        let items = with_node(oper, |graph, node| Ok(items(graph, node)))?;
        let count = items.len() as c_int;
        fill(out, room, items).map(|()| count)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationName(oper: *mut TF_Operation) -> *const c_char {
    ask(oper, |node| node.name.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationOpType(oper: *mut TF_Operation) -> *const c_char {
    ask(oper, |node| node.op.c_name.as_ptr())
}

/// The device that was asked for. Every operation runs on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationDevice(oper: *mut TF_Operation) -> *const c_char {
    ask(oper, |node| node.device.as_ref().map_or(c"".as_ptr(), |device| device.as_ptr()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationNumOutputs(oper: *mut TF_Operation) -> c_int {
    ask(oper, |node| node.outputs.len() as c_int)
}

/// 0 if there is no such output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationOutputType(output: TF_Output) -> TF_DataType {
    ask(output.oper, |node| node.outputs.get(output.index as usize).map(|fact| fact.dtype.0)).unwrap_or(0)
}

unsafe fn list_length(oper: *mut TF_Operation, name: *const c_char, side: fn(&Node) -> &[Argument]) -> Result<c_int> {
    with_node(oper, |_, node| {
        Ok(Argument::range(side(node), &node.attrs, &c_text(name, "the argument's name")?)?.len() as c_int)
    })
}

/// How many tensors the named output argument stands for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationOutputListLength(
    oper: *mut TF_Operation,
    arg_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || list_length(oper, arg_name, |node| &node.op.signature.outputs))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationNumInputs(oper: *mut TF_Operation) -> c_int {
    ask(oper, |node| node.inputs.len() as c_int)
}

/// 0 if there is no such input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationInputType(input: TF_Input) -> TF_DataType {
    ask(input.oper, |node| node.input_dtypes.get(input.index as usize).map(|dtype| dtype.0)).unwrap_or(0)
}

/// How many tensors the named input argument stands for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationInputListLength(
    oper: *mut TF_Operation,
    arg_name: *const c_char,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || list_length(oper, arg_name, |node| &node.op.signature.inputs))
}

/// The output that an input reads; {NULL, -1} if there is no such input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationInput(input: TF_Input) -> TF_Output {
    let source = |graph: &TF_Graph, node: &Node| {
        Ok(node.inputs.get(input.index as usize).map_or(TF_Output::FAILURE, |&port| graph.output(port)))
    };
    guard(|| with_node(input.oper, source))
}

/// Writes the outputs that the first `max_inputs` inputs read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationAllInputs(oper: *mut TF_Operation, inputs: *mut TF_Output, max_inputs: c_int) {
    list(oper, inputs, max_inputs, |graph, node| node.inputs.iter().map(|&port| graph.output(port)).collect());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationOutputNumConsumers(output: TF_Output) -> c_int {
    ask(output.oper, |node| node.consumers(output.index.cast_unsigned()).count() as c_int)
}

/// Writes up to `max_consumers` of the inputs that read an output, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationOutputConsumers(
    output: TF_Output,
    consumers: *mut TF_Input,
    max_consumers: c_int,
) -> c_int {
    list(output.oper, consumers, max_consumers, |graph, node| {
        let input = |port: Port| TF_Input { oper: graph.operation(port.node), index: port.index.cast_signed() };
        node.consumers(output.index.cast_unsigned()).map(input).collect()
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationNumControlInputs(oper: *mut TF_Operation) -> c_int {
    ask(oper, |node| node.control_inputs.len() as c_int)
}

/// Writes up to `max_control_inputs` of the operations that this one waits for, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetControlInputs(
    oper: *mut TF_Operation,
    control_inputs: *mut *mut TF_Operation,
    max_control_inputs: c_int,
) -> c_int {
    list(oper, control_inputs, max_control_inputs, |graph, node| {
        node.control_inputs.iter().map(|&id| graph.operation(id)).collect()
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationNumControlOutputs(oper: *mut TF_Operation) -> c_int {
    ask(oper, |node| node.consumers(Port::CONTROL).count() as c_int)
}

/// Writes up to `max_control_outputs` of the operations that wait for this one, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationGetControlOutputs(
    oper: *mut TF_Operation,
    control_outputs: *mut *mut TF_Operation,
    max_control_outputs: c_int,
) -> c_int {
    list(oper, control_outputs, max_control_outputs, |graph, node| {
        node.consumers(Port::CONTROL).map(|port| graph.operation(port.node)).collect()
    })
}

/// Encodes the operation as a NodeDef.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_OperationToNodeDef(
    oper: *mut TF_Operation,
    output_node_def: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let operation = required(oper.as_ref(), "the operation")?;
        let graph = operation.graph().read()?;
        TF_Buffer::fill(output_node_def, &graph.to_node_def(graph.node(operation.id))?)
    });
}
