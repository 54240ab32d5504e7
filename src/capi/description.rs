//! `TF_OperationDescription`.

use std::ffi::{c_char, c_int, c_uchar, c_void};
use std::sync::Arc;

use super::attr_value::{constant, encoded, function_name, list, paired, shape, string};
use super::boundary::{c_memory, c_slice, c_text, delete, guard, report, required};
use super::graph::TF_Graph;
use super::naming::take_source;
use super::operation::{TF_Operation, TF_Output};
use super::status::TF_Status;
use super::tensor::{TF_DataType, TF_Tensor};
use crate::error::Result;
use crate::graph::{Description, Port};
use crate::op::AttrValue;
use crate::proto;
use crate::tensor::{DType, PartialShape};

/// An operation under construction. TF_FinishOperation reports any mistake made along the way, and deletes it.
pub struct TF_OperationDescription {
    graph: Arc<TF_Graph>,
    description: Description,
}

type Handle<'a> = Option<&'a mut TF_OperationDescription>;

/// Applies a change that has no status of its own.
fn edit(handle: Handle, change: impl FnOnce(&TF_Graph, &mut Description) -> Result<()>) {
    guard(|| {
        let TF_OperationDescription { graph, description } = required(handle, "the description")?;
        change(graph, description).unwrap_or_else(|mistake| description.fail(mistake));
        Ok(())
    });
}

unsafe fn assign(description: &mut Description, name: *const c_char, value: Result<AttrValue>) -> Result<()> {
    let name = c_text(name, "an attribute's name")?;
    description.set_attr(&name, value.map_err(|error| error.within(format_args!("attribute '{name}'")))?);
    Ok(())
}

unsafe fn set<T: Into<AttrValue>>(handle: Handle, name: *const c_char, value: impl FnOnce() -> Result<T>) {
    edit(handle, |_, description| assign(description, name, value().map(Into::into)));
}

unsafe fn set_list<C: Copy, T: Into<AttrValue>>(
    handle: Handle,
    name: *const c_char,
    values: *const C,
    count: c_int,
    convert: fn(C) -> T,
) {
    set(handle, name, || list(values, count, convert));
}

/// As [`set`], but a failure goes to `status`, and leaves the description as it was.
unsafe fn try_set(
    handle: Handle,
    name: *const c_char,
    status: Option<&mut TF_Status>,
    value: impl FnOnce() -> Result<AttrValue>,
) {
    report(status, || assign(&mut required(handle, "the description")?.description, name, value()));
}

unsafe fn input_ports(graph: &TF_Graph, inputs: *const TF_Output, count: c_int) -> Result<Vec<Port>> {
    c_slice(inputs, count, "the list of inputs")?.iter().map(|&input| graph.input(input)).collect()
}

unsafe fn shape_proto(data: *const c_void, len: usize) -> Result<AttrValue> {
    PartialShape::from_proto(&proto::decode("TensorShapeProto", c_memory(data, len, "the shape")?)?).map(Into::into)
}

/// Starts an operation of type `op_type`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewOperation(
    graph: *mut TF_Graph,
    op_type: *const c_char,
    oper_name: *const c_char,
) -> Option<Box<TF_OperationDescription>> {
    guard(|| {
        let source = take_source();
        let description = Description::new(&c_text(op_type, "the op type")?, &c_text(oper_name, "the name")?, source);
        Ok(Some(Box::new(TF_OperationDescription { graph: TF_Graph::share(graph)?, description })))
    })
}

/// As TF_NewOperation, but the name is escaped, put in the thread's name scope, and made unique. If it is NULL or empty,
/// it is the op type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_NewOperation(
    graph: *mut TF_Graph,
    op_type: *const c_char,
    name: *const c_char,
) -> Option<Box<TF_OperationDescription>> {
    guard(|| {
        let (source, graph, name) = (take_source(), TF_Graph::share(graph)?, c_text(name, "").unwrap_or_default());
        let description = Description::in_scope(&mut *graph.write()?, &c_text(op_type, "the op type")?, &name, source);
        Ok(Some(Box::new(TF_OperationDescription { graph, description })))
    })
}

/// The same as TF_NewOperation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewOperationLocked(
    graph: *mut TF_Graph,
    op_type: *const c_char,
    oper_name: *const c_char,
) -> Option<Box<TF_OperationDescription>> {
    TF_NewOperation(graph, op_type, oper_name)
}

/// Infers type and length attributes from the inputs, fills in defaults, checks the operation, infers its shapes and
/// adds it. On failure it returns NULL and the graph is unchanged. Either way it deletes `desc`.
#[unsafe(no_mangle)]
pub extern "C" fn TF_FinishOperation(
    desc: Option<Box<TF_OperationDescription>>,
    status: Option<&mut TF_Status>,
) -> *mut TF_Operation {
    report(status, || {
        let TF_OperationDescription { graph, description } = *required(desc, "the description")?;
        let id = description.finish(&mut *graph.write()?)?;
        Ok(graph.operation(id))
    })
}

/// The same as TF_FinishOperation.
#[unsafe(no_mangle)]
pub extern "C" fn TF_FinishOperationLocked(
    desc: Option<Box<TF_OperationDescription>>,
    status: Option<&mut TF_Status>,
) -> *mut TF_Operation {
    TF_FinishOperation(desc, status)
}

/// Deletes a description, and adds nothing.
#[unsafe(no_mangle)]
pub extern "C" fn TNR_AbortOperation(desc: Option<Box<TF_OperationDescription>>) {
    delete(desc);
}

/// Records a device, for export. Every operation runs on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetDevice(desc: Option<&mut TF_OperationDescription>, device: *const c_char) {
    edit(desc, |_, description| c_text(device, "the device").map(|device| description.set_device(&device)));
}

/// Gives the next input argument, which must be a single tensor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddInput(desc: Option<&mut TF_OperationDescription>, input: TF_Output) {
    edit(desc, |graph, description| graph.input(input).map(|port| description.add_input(port)));
}

/// Gives the next input argument, which must be a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddInputList(
    desc: Option<&mut TF_OperationDescription>,
    inputs: *const TF_Output,
    num_inputs: c_int,
) {
    edit(desc, |graph, description| {
        input_ports(graph, inputs, num_inputs).map(|ports| description.add_input_list(&ports))
    });
}

/// Gives every input argument at once. One that is a list takes the tensors that the others leave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_AddInputs(
    desc: Option<&mut TF_OperationDescription>,
    inputs: *const TF_Output,
    num_inputs: c_int,
) {
    edit(desc, |graph, description| {
        let ports = input_ports(graph, inputs, num_inputs)?;
        description.add_all_inputs(&*graph.read()?, &ports)
    });
}

/// Makes the operation wait for `input`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_AddControlInput(desc: Option<&mut TF_OperationDescription>, input: *mut TF_Operation) {
    let edge = TF_Output { oper: input, index: Port::CONTROL.cast_signed() };
    edit(desc, |graph, description| graph.input(edge).map(|edge| description.add_control_input(edge.node)));
}

/// Records, in the `_class` attribute, that the operation shares a device with `op`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ColocateWith(desc: Option<&mut TF_OperationDescription>, op: *mut TF_Operation) {
    edit(desc, |graph, description| {
        description.colocate_with(&graph.read()?.node(graph.node(op)?).name);
        Ok(())
    });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrString(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: *const c_void,
    length: usize,
) {
    set(desc, attr_name, || string(value, length));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrStringList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    values: *const *const c_void,
    lengths: *const usize,
    num_values: c_int,
) {
    set(desc, attr_name, || paired(values, lengths, num_values, string));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrInt(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: i64,
) {
    set(desc, attr_name, || Ok(value));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrIntList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    values: *const i64,
    num_values: c_int,
) {
    set_list(desc, attr_name, values, num_values, AttrValue::Int);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrFloat(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: f32,
) {
    set(desc, attr_name, || Ok(value));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrFloatList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    values: *const f32,
    num_values: c_int,
) {
    set_list(desc, attr_name, values, num_values, AttrValue::Float);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrBool(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: c_uchar,
) {
    set(desc, attr_name, || Ok(value != 0));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrBoolList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    values: *const c_uchar,
    num_values: c_int,
) {
    set_list(desc, attr_name, values, num_values, |value| value != 0);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrType(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: TF_DataType,
) {
    set(desc, attr_name, || Ok(DType(value)));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrTypeList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    values: *const TF_DataType,
    num_values: c_int,
) {
    set_list(desc, attr_name, values, num_values, DType);
}

/// Leaves the attribute to be given by the attribute named `placeholder` of an enclosing function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrPlaceholder(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    placeholder: *const c_char,
) {
    set(desc, attr_name, || Ok(AttrValue::Placeholder(c_text(placeholder, "the placeholder")?.into())));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrFuncName(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: *const c_char,
    length: usize,
) {
    set(desc, attr_name, || function_name(value, length));
}

/// A size of -1 is unknown, and so is a rank of -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrShape(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    dims: *const i64,
    num_dims: c_int,
) {
    set(desc, attr_name, || shape(dims, num_dims));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrShapeList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    dims: *const *const i64,
    num_dims: *const c_int,
    num_shapes: c_int,
) {
    set(desc, attr_name, || paired(dims, num_dims, num_shapes, shape));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrTensorShapeProto(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    try_set(desc, attr_name, status, || shape_proto(proto, proto_len));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrTensorShapeProtoList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    protos: *const *const c_void,
    proto_lens: *const usize,
    num_shapes: c_int,
    status: Option<&mut TF_Status>,
) {
    try_set(desc, attr_name, status, || paired(protos, proto_lens, num_shapes, shape_proto));
}

/// Copies the tensor, which stays the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrTensor(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    value: *mut TF_Tensor,
    status: Option<&mut TF_Status>,
) {
    try_set(desc, attr_name, status, || constant(value));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrTensorList(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    values: *const *mut TF_Tensor,
    num_values: c_int,
    status: Option<&mut TF_Status>,
) {
    try_set(desc, attr_name, status, || {
        c_slice(values, num_values, "the list")?.iter().map(|&tensor| constant(tensor)).collect()
    });
}

/// Sets an attribute of any type from an encoded AttrValue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SetAttrValueProto(
    desc: Option<&mut TF_OperationDescription>,
    attr_name: *const c_char,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) {
    try_set(desc, attr_name, status, || encoded(proto, proto_len));
}

/// Sets attributes from text such as `strides = [1, 2, 2, 1], padding = 'SAME', dtype = DT_FLOAT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_SetAttrs(desc: Option<&mut TF_OperationDescription>, text: *const c_char) {
    edit(desc, |graph, description| description.set_attrs_from_text(&*graph.read()?, &c_text(text, "the attributes")?));
}
