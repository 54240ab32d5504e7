//! Changes to a graph's finished operations. The next run of any session sees them. An operation that a change leaves
//! invalid fails only the runs that need it, so a change may take several calls.

use std::ffi::{c_char, c_void};

use bytes::Bytes;

use super::boundary::{Failure, c_memory, c_text, guard, report, required};
use super::buffer::TF_Buffer;
use super::graph::TF_Graph;
use super::operation::{TF_Input, TF_Operation, TF_Output};
use super::session::TF_Session;
use super::status::TF_Status;
use crate::error::Result;
use crate::graph::{Graph, NodeId, Port};
use crate::op::{AttrValue, Fact};
use crate::proto::handle_data::ShapeAndType;
use crate::proto::{self, HandleData};
use crate::tensor::{DType, PartialShape};

unsafe fn change<R: Failure>(
    graph: *mut TF_Graph,
    oper: *const TF_Operation,
    status: Option<&mut TF_Status>,
    apply: impl FnOnce(&TF_Graph, &mut Graph, NodeId) -> Result<R>,
) -> R {
    report(status, || {
        let handle = required(graph.as_ref(), "the graph")?;
        apply(handle, &mut *handle.write()?, handle.node(oper)?)
    })
}

/// Makes `dst` read `new_src`, whose shape must agree with that of what it read before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_UpdateEdge(
    graph: *mut TF_Graph,
    new_src: TF_Output,
    dst: TF_Input,
    status: Option<&mut TF_Status>,
) {
    change(graph, dst.oper, status, |handle, graph, node| {
        graph.update_edge(handle.port(new_src)?, Port { node, index: dst.index.cast_unsigned() })
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddOperationControlInput(
    graph: *mut TF_Graph,
    op: *mut TF_Operation,
    input: *mut TF_Operation,
) {
    change(graph, op, None, |handle, graph, node| {
        handle.node(input).map(|source| graph.add_control_input(node, source))
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_RemoveAllControlInputs(graph: *mut TF_Graph, op: *mut TF_Operation) {
    change(graph, op, None, |_, graph, node| {
        graph.remove_control_inputs(node);
        Ok(())
    });
}

/// Sets an attribute to an encoded AttrValue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttr(
    graph: *mut TF_Graph,
    op: *mut TF_Operation,
    attr_name: *const c_char,
    attr_value_proto: *mut TF_Buffer,
    status: Option<&mut TF_Status>,
) {
    change(graph, op, status, |_, graph, node| {
        let value = AttrValue::from_proto(proto::decode(
            "AttrValue",
            TF_Buffer::bytes(attr_value_proto.as_ref(), "the AttrValue")?,
        )?)?;
        c_text(attr_name, "the attribute's name").map(|name| graph.set_attr(node, &name, Some(value)))
    });
}

/// Removes an attribute. One that has a default returns to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ClearAttr(
    graph: *mut TF_Graph,
    op: *mut TF_Operation,
    attr_name: *const c_char,
    status: Option<&mut TF_Status>,
) {
    change(graph, op, status, |_, graph, node| {
        c_text(attr_name, "the attribute's name").map(|name| graph.set_attr(node, &name, None))
    });
}

/// Records an encoded FullTypeDef, for export.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetFullType(
    graph: *mut TF_Graph,
    op: *mut TF_Operation,
    full_type_proto: Option<&TF_Buffer>,
) {
    change(graph, op, None, |_, graph, node| {
        TF_Buffer::bytes(full_type_proto, "the FullTypeDef")
            .map(|encoded| graph.set_full_type(node, Bytes::copy_from_slice(encoded)))
    });
}

/// Records a device, for export.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetRequestedDevice(graph: *mut TF_Graph, op: *mut TF_Operation, device: *const c_char) {
    change(graph, op, None, |_, graph, node| {
        c_text(device, "the device").map(|device| graph.set_device(node, &device))
    });
}

/// Appends an input to a While, whose attribute `T` must list it already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddWhileInputHack(
    graph: *mut TF_Graph,
    new_src: TF_Output,
    dst: *mut TF_Operation,
    status: Option<&mut TF_Status>,
) {
    change(graph, dst, status, |handle, graph, node| graph.add_loop_input(node, handle.port(new_src)?));
}

/// Has no effect: an op without a shape function is always accepted, and its shapes are unknown.
#[unsafe(no_mangle)]
pub extern "C" fn TF_SetRequireShapeInferenceFns(_graph: *mut TF_Graph, _require: bool) {}

/// Has nothing to do: a session always sees its graph as it is.
#[unsafe(no_mangle)]
pub extern "C" fn TF_ExtendSession(session: *mut TF_Session, status: Option<&mut TF_Status>) {
    report(status, || require!(!session.is_null(), "the session is NULL"));
}

/// An encoded HandleData with what a resource or a variant holds; NULL if that is unknown. Delete it with
/// TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GetHandleShapeAndType(graph: *mut TF_Graph, output: TF_Output) -> Option<Box<TF_Buffer>> {
    guard(|| {
        let handle = required(graph.as_ref(), "the graph")?;
        let Some(contents) = handle.read()?.fact(handle.port(output)?)?.contents.clone() else { return Ok(None) };
        let shape_and_type = contents
            .iter()
            .map(|held| ShapeAndType { shape: Some(held.shape.to_proto()), dtype: held.dtype.0 })
            .collect();
        Ok(Some(Box::new(TF_Buffer::encoded(&HandleData { is_set: true, shape_and_type })?)))
    })
}

/// Says, by an encoded HandleData, what a resource or a variant holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetHandleShapeAndType(
    graph: *mut TF_Graph,
    output: TF_Output,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    change(graph, output.oper, status, |handle, graph, _| {
        let data: HandleData = proto::decode("HandleData", c_memory(proto, proto_len, "the HandleData")?)?;
        let fact = |held: ShapeAndType| {
            Ok(Fact::new(DType(held.dtype), PartialShape::from_proto(&held.shape.unwrap_or_default())?))
        };
        graph.set_contents(handle.port(output)?, data.shape_and_type.into_iter().map(fact).collect::<Result<_>>()?)
    });
}
