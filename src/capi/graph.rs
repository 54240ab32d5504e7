//! `TF_Graph`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::{c_char, c_int, c_uchar};
use std::ptr;
use std::sync::Arc;

use parking_lot::{Mutex, RwLockReadGuard, RwLockWriteGuard};

use super::boundary::{c_slice, c_text, delete, fill, guard, report, required};
use super::buffer::TF_Buffer;
use super::operation::{TF_Operation, TF_Output};
use super::status::TF_Status;
use super::tensor::TF_Tensor;
use crate::error::Result;
use crate::graph::{Graph, Name, NodeId, Port};
use crate::ops;
use crate::session::{SharedGraph, evaluate_constant};
use crate::tensor::PartialShape;

/// A graph of operations. Any thread may use it, and it may grow while sessions run it.
pub struct TF_Graph {
    pub(super) graph: SharedGraph,
    /// Each node's handle, made on first request, at an address that never changes.
    operations: boxcar::Vec<TF_Operation>,
    growing: Mutex<()>,
    pub(super) enclosure: Option<Enclosure>,
}

/// What surrounds the graph of a loop's test or body.
pub(super) struct Enclosure {
    pub graph: Arc<TF_Graph>,
    /// The first values of the loop's variables.
    pub inputs: Vec<Port>,
    /// The outer graph's outputs and control edges that are used inside, and the node that stands for each.
    pub captures: Mutex<BTreeMap<Port, NodeId>>,
}

impl Enclosure {
    pub fn new(graph: Arc<TF_Graph>, inputs: Vec<Port>) -> Self {
        Self { graph, inputs, captures: Mutex::default() }
    }
}

thread_local! {
    /// The graph that this thread holds while it may be running a caller's gradient function.
    static DIFFERENTIATING: Cell<*const TF_Graph> = const { Cell::new(ptr::null()) };
}

impl TF_Graph {
    pub(super) fn new(graph: Graph, enclosure: Option<Enclosure>) -> Arc<Self> {
        let graph = SharedGraph::new(graph.into());
        Arc::new(Self { graph, operations: boxcar::Vec::new(), growing: Mutex::new(()), enclosure })
    }

    /// Gives `graph` a handle while `action` runs.
    pub(super) fn lend<R>(graph: &mut Graph, action: impl FnOnce(&Self) -> R) -> R {
        let handle = Self::new(std::mem::replace(graph, graph.sibling()), None);
        let result = action(&handle);
        std::mem::swap(graph, &mut handle.graph.write());
        result
    }

    /// Fails where taking the graph's lock would wait for ever.
    #[inline]
    pub(super) fn check_free(&self) -> Result<()> {
        match self.graph.is_locked_exclusive() && ptr::eq(DIFFERENTIATING.get(), self) {
            true => Err(error!(FailedPrecondition, "a gradient function may use only the graph that it is given")),
            false => Ok(()),
        }
    }

    pub(super) fn read(&self) -> Result<RwLockReadGuard<'_, Graph>> {
        self.check_free().map(|()| self.graph.read())
    }

    pub(super) fn write(&self) -> Result<RwLockWriteGuard<'_, Graph>> {
        self.check_free().map(|()| self.graph.write())
    }

    /// Adds nodes, all made at `source`. The change may call back into the caller.
    pub(super) fn extend<R>(&self, source: Option<Name>, change: impl FnOnce(&mut Graph) -> Result<R>) -> Result<R> {
        struct Restore(*const TF_Graph);
        impl Drop for Restore {
            fn drop(&mut self) {
                DIFFERENTIATING.set(self.0);
            }
        }
        let (mut graph, _restore) = (self.write()?, Restore(DIFFERENTIATING.replace(self)));
        graph.made_at(source, change)
    }

    /// A share in the graph, which keeps it and its operations alive after TF_DeleteGraph.
    pub(super) unsafe fn share(graph: *mut Self) -> Result<Arc<Self>> {
        required(graph.as_ref(), "the graph")?;
        Arc::increment_strong_count(graph);
        Ok(Arc::from_raw(graph))
    }

    pub(super) fn operation(&self, id: NodeId) -> *mut TF_Operation {
        if self.operations.get(id as usize).is_none() {
            let _turn = self.growing.lock();
            (self.operations.count() as NodeId..=id)
                .for_each(|id| _ = self.operations.push(TF_Operation::new(self, id)));
        }
        ptr::from_ref(&self.operations[id as usize]).cast_mut()
    }

    pub(super) fn output(&self, port: Port) -> TF_Output {
        TF_Output { oper: self.operation(port.node), index: port.index.cast_signed() }
    }

    /// The node behind a handle, which must be one of this graph's.
    #[inline]
    pub(super) unsafe fn node(&self, operation: *const TF_Operation) -> Result<NodeId> {
        let operation = required(operation.as_ref(), "an operation")?;
        require!(ptr::eq(operation.graph(), self), "an operation belongs to another graph").map(|()| operation.id)
    }

    /// The index is checked where the port is used.
    #[inline]
    pub(super) unsafe fn port(&self, output: TF_Output) -> Result<Port> {
        Ok(Port { node: self.node(output.oper)?, index: output.index.cast_unsigned() })
    }

    pub(super) unsafe fn nodes(
        &self,
        operations: *const *const TF_Operation,
        count: c_int,
        what: &str,
    ) -> Result<Vec<NodeId>> {
        c_slice(operations, count, what)?
            .iter()
            .map(|&operation| self.node(operation).map_err(|error| error.within(what)))
            .collect()
    }

    pub(super) unsafe fn ports(&self, outputs: *const TF_Output, count: c_int, what: &str) -> Result<Vec<Port>> {
        c_slice(outputs, count, what)?
            .iter()
            .map(|&output| self.port(output).map_err(|error| error.within(what)))
            .collect()
    }

    /// As [`Self::port`], but in a loop the output or control edge may be one of a graph around it.
    #[inline]
    pub(super) unsafe fn input(&self, output: TF_Output) -> Result<Port> {
        match (self.port(output), &self.enclosure) {
            (Err(_), Some(enclosure)) => self.capture(enclosure, enclosure.graph.input(output)?),
            (own, _) => own,
        }
    }

    fn capture(&self, enclosure: &Enclosure, outer: Port) -> Result<Port> {
        let is_control = outer.index == Port::CONTROL;
        let node = match enclosure.captures.lock().entry(outer) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) if is_control => *new.insert(self.write()?.add_no_op("outer", Vec::new())?),
            Entry::Vacant(new) => {
                let fact = enclosure.graph.read()?.fact(outer)?.clone();
                *new.insert(self.write()?.add_placeholder("outer", fact)?.node)
            }
        };
        Ok(Port { node, index: if is_control { Port::CONTROL } else { 0 } })
    }
}

/// A shape from its C form, where a size of -1 is unknown, and so is a rank of -1.
pub(super) unsafe fn partial_shape(dims: *const i64, num_dims: c_int) -> Result<PartialShape> {
    if num_dims < 0 {
        Ok(PartialShape::UNKNOWN)
    } else {
        PartialShape::from_sizes(c_slice(dims, num_dims, "the dimensions")?)
    }
}

unsafe fn reading<R>(graph: *mut TF_Graph, query: impl FnOnce(&TF_Graph, &Graph) -> Result<R>) -> Result<R> {
    let handle = required(graph.as_ref(), "the graph")?;
    query(handle, &*handle.read()?)
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_NewGraph() -> *mut TF_Graph {
    Arc::into_raw(TF_Graph::new(Graph::new(ops::registry()), None)).cast_mut()
}

/// The graph and its operations last until its sessions are deleted too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_DeleteGraph(graph: *mut TF_Graph) {
    delete((!graph.is_null()).then(|| Arc::from_raw(graph)));
}

/// NULL if the graph has no operation of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphOperationByName(graph: *mut TF_Graph, oper_name: *const c_char) -> *mut TF_Operation {
    let find = |handle: &TF_Graph, graph: &Graph| {
        Ok(graph.find(&c_text(oper_name, "the name")?).map_or(ptr::null_mut(), |id| handle.operation(id)))
    };
    guard(|| reading(graph, find))
}

/// Steps through the operations: start with `*pos` at 0, and stop at NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphNextOperation(graph: *mut TF_Graph, pos: Option<&mut usize>) -> *mut TF_Operation {
    guard(|| {
        let position = required(pos, "the position")?;
        reading(graph, |handle, graph| {
            if *position >= graph.nodes().len() {
                return Ok(ptr::null_mut());
            }
            *position += 1;
            Ok(handle.operation(*position as NodeId - 1))
        })
    })
}

/// Adds to what is known of an output's shape. A size of -1 is unknown, and so is a rank of -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphSetTensorShape(
    graph: *mut TF_Graph,
    output: TF_Output,
    dims: *const i64,
    num_dims: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let handle = required(graph.as_ref(), "the graph")?;
        let (port, shape) = (handle.port(output)?, partial_shape(dims, num_dims)?);
        let mut graph = handle.write()?;
        graph.refine_shape(port, &shape).map_err(|error| error.with_code(crate::error::Code::InvalidArgument))
    });
}

/// The rank of an output, or -1 if it is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphGetTensorNumDims(
    graph: *mut TF_Graph,
    output: TF_Output,
    status: Option<&mut TF_Status>,
) -> c_int {
    report(status, || {
        reading(graph, |handle, graph| {
            Ok(graph.fact(handle.port(output)?)?.shape.rank().map_or(-1, |rank| rank as c_int))
        })
    })
}

/// Writes an output's sizes, with -1 for unknown ones. `num_dims` must be what TF_GraphGetTensorNumDims gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphGetTensorShape(
    graph: *mut TF_Graph,
    output: TF_Output,
    dims: *mut i64,
    num_dims: c_int,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        reading(graph, |handle, graph| {
            let shape = &graph.fact(handle.port(output)?)?.shape;
            require!(
                shape.rank().map_or(-1, |rank| rank as c_int) == num_dims,
                "the shape is {shape}, whose rank is not {num_dims}"
            )?;
            shape.dims().map_or(Ok(()), |sizes| fill(dims, num_dims, sizes.iter().map(|size| size.to_i64())))
        })
    });
}

/// Encodes the graph, with its functions, as a GraphDef.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphToGraphDef(
    graph: *mut TF_Graph,
    output_graph_def: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || reading(graph, |_, graph| TF_Buffer::fill(output_graph_def, &graph.to_graph_def()?)));
}

/// Encodes the OpDef of an op, or of one of the graph's functions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphGetOpDef(
    graph: *mut TF_Graph,
    op_name: *const c_char,
    output_op_def: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        reading(graph, |_, graph| {
            TF_Buffer::fill(output_op_def, &graph.op_type(&c_text(op_name, "the op's name")?)?.signature.def)
        })
    });
}

/// Encodes the graph's VersionDef.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphVersions(
    graph: *mut TF_Graph,
    output_version_def: Option<&mut TF_Buffer>,
    status: Option<&mut TF_Status>,
) {
    report(status, || reading(graph, |_, graph| TF_Buffer::fill(output_version_def, &graph.versions)));
}

/// Computes `output` if no feed and no state can change it, and returns whether it did. The caller deletes `*result`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_TryEvaluateConstant(
    graph: *mut TF_Graph,
    output: TF_Output,
    result: Option<&mut *mut TF_Tensor>,
    status: Option<&mut TF_Status>,
) -> c_uchar {
    let evaluate = || {
        let (handle, result) = (required(graph.as_ref(), "the graph")?, required(result, "the place for the result")?);
        *result = ptr::null_mut();
        handle.check_free()?;
        let Some(value) = evaluate_constant(&handle.graph, handle.port(output)?)? else { return Ok(false) };
        *result = Box::into_raw(TF_Tensor::give(value)?);
        Ok(true)
    };
    report(status, evaluate).into()
}

/// The graph as text, one operation a line. `*len` receives its length. Release it with `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_GraphDebugString(graph: *mut TF_Graph, len: Option<&mut usize>) -> *const c_char {
    guard(|| {
        let text = TF_Buffer::copy_of(reading(graph, |_, graph| Ok(format!("{graph}\0")))?.as_bytes())?;
        len.into_iter().for_each(|len| *len = text.length - 1);
        Ok(text.data.cast())
    })
}
