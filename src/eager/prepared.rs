//! An op with its attributes and dtypes settled: checked once, as a graph's node is, and then ready to run.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use smallvec::SmallVec;

use super::tape::Derivatives;
use super::{Value, Values};
use crate::error::{Error, Result};
use crate::exec::Trace;
use crate::files::FileAccess;
use crate::graph::{Draft, Graph, Library, Node, NodeId, Port};
use crate::op::{Argument, Attrs, Fact, FunctionRef, Inputs, Kernel, NodeView, OpType, RunContext};
use crate::pool;
use crate::resource::{ANONYMOUS, Resources};
use crate::session::{Request, RunOptions, Session, SharedGraph};
use crate::tensor::{DType, PartialShape, Tensor};

pub struct Prepared {
    pub op: Arc<OpType>,
    /// With their defaults.
    pub attrs: Arc<Attrs>,
    pub output_count: usize,
    pub derivatives: Derivatives,
    work: Work,
}

enum Work {
    Kernel(Kernel),
    /// For what only a plan can do: calls, branches, loops, references and waiting.
    Graph(Box<OneNode<Session>>),
}

/// A graph, or a session on one, that holds a placeholder for each of an op's inputs, and the op.
pub struct OneNode<G> {
    pub graph: G,
    pub inputs: Vec<Port>,
    pub node: NodeId,
    pub outputs: Vec<Port>,
}

impl OneNode<Graph> {
    pub fn new(mut graph: Graph, op: &Arc<OpType>, attrs: &Attrs, inputs: impl Iterator<Item = Fact>) -> Result<Self> {
        let inputs = inputs.map(|fact| graph.add_placeholder("eager/input", fact)).collect::<Result<Vec<_>>>()?;
        // The state of a function's nodes goes by their names, which start with this one.
        let name = attrs.get::<&FunctionRef>("f").map_or(op.name(), |function| &function.name);
        let node = graph.add(Draft::new(name.into(), op.clone(), inputs.iter().copied(), attrs.clone()))?;
        Ok(Self { outputs: outputs_of(&graph, node), graph, inputs, node })
    }
}

/// Whether the op is a function, or another that a plan turns into steps.
pub fn is_structural(graph: &Graph, op: &OpType) -> bool {
    op.op.map_or_else(|| graph.library.get(op.name()).is_some(), |op| op.kernel.is_none())
}

pub fn outputs_of(graph: &Graph, node: NodeId) -> Vec<Port> {
    (0..graph.node(node).outputs.len() as u32).map(|index| Port { node, index }).collect()
}

impl Prepared {
    /// `home` has the variables and other resources, and `library` the functions that the op may call.
    pub fn new(
        home: &Session,
        library: Arc<Library>,
        op: &Arc<OpType>,
        attrs: &Attrs,
        dtypes: &[DType],
    ) -> Result<Self> {
        check_outputs_are_typed(op, attrs)?;
        let mut graph = home.graph().read().sibling_without_shapes();
        graph.library = library;
        let facts = dtypes.iter().map(|&dtype| Fact::new(dtype, PartialShape::UNKNOWN));
        let OneNode { graph, inputs, node, outputs } = OneNode::new(graph, op, attrs, facts)?;
        let added = graph.node(node);
        let (attrs, output_count) = (added.attrs.clone(), outputs.len());
        let needs_plan = is_structural(&graph, op) || op.op.is_some_and(|op| op.may_block);
        let work = if !needs_plan && !added.outputs.iter().any(|fact| fact.dtype.is_ref()) {
            Work::Kernel(make_kernel(&graph, added, home.resources()).map_err(|error| in_op(error, op))?)
        } else {
            let graph = home.sharing_state(SharedGraph::new(graph.into()));
            Work::Graph(Box::new(OneNode { graph, inputs, node, outputs }))
        };
        Ok(Self { op: op.clone(), attrs, output_count, derivatives: Derivatives::default(), work })
    }

    /// The session that runs the op, if a kernel does not.
    pub fn session(&self) -> Option<&Session> {
        if let Work::Graph(planned) = &self.work { Some(&planned.graph) } else { None }
    }

    #[inline]
    pub fn run(&self, inputs: &[Value], threads: usize, trace: Option<Arc<Trace>>) -> Result<Values> {
        match &self.work {
            Work::Kernel(kernel) => self.call(kernel, inputs, threads, trace),
            Work::Graph(planned) => planned.run(inputs, trace),
        }
    }

    #[inline]
    fn call(&self, kernel: &Kernel, inputs: &[Value], threads: usize, trace: Option<Arc<Trace>>) -> Result<Values> {
        let (is_cancelled, files) = (AtomicBool::new(false), FileAccess::Unrestricted);
        let (run, traced) = (RunContext::new(None, &is_cancelled, &files), trace.map(|trace| (trace, Instant::now())));
        let (mut tensors, mut outputs) = (SmallVec::<Tensor, 4>::new(), Vec::with_capacity(self.output_count));
        inputs.iter().for_each(|input| tensors.push(Tensor::clone(input)));
        pool::scope(threads, || Inputs::with_tensors(&tensors, &run, |inputs| kernel(inputs, &mut outputs)))
            .map_err(|error| in_op(error, &self.op))?;
        if let Some((trace, start)) = traced {
            trace.record(self.op.name(), self.op.name(), start, &mut outputs.iter().map(Some));
        }
        Ok(outputs.into_iter().map(Arc::new).collect())
    }
}

impl OneNode<Session> {
    fn run(&self, inputs: &[Value], trace: Option<Arc<Trace>>) -> Result<Values> {
        let request = Request { feeds: &self.inputs, fetches: &self.outputs, targets: &[self.node] };
        let (feeds, mut outputs) = (SmallVec::<_, 8>::from_iter(inputs.iter().map(Arc::as_ref)), Values::new());
        let options = RunOptions { trace, ..RunOptions::recorded() };
        self.graph.run(request, &feeds, &options, |tensor| outputs.push(tensor.into())).map(|()| outputs)
    }
}

fn in_op(error: Error, op: &OpType) -> Error {
    error.within(format_args!("op {}", op.name()))
}

/// TensorFlow has a code of its own for a missing attribute that only the outputs' dtypes or number depend on.
fn check_outputs_are_typed(op: &OpType, attrs: &Attrs) -> Result<()> {
    let signature = &op.signature;
    let is_missing = |name: &&String| {
        attrs.find(name).is_none()
            && signature.attribute(name).is_some_and(|attribute| attribute.default.is_none())
            && !signature.is_implied(name)
    };
    let missing = signature.outputs.iter().flat_map(Argument::attributes).find(is_missing);
    missing.map_or(Ok(()), |name| Err(error!(NotFound, "attribute '{name}' is not set, in {signature}")))
}

/// A resource that has a name belongs to the context, as does any variable. Other state, such as a random stream,
/// belongs to the kernel.
fn make_kernel(graph: &Graph, node: &Node, shared: &Resources) -> Result<Kernel> {
    let is_shared = match node.attrs.get_or::<&[u8]>("shared_name", b"")? {
        b"" => node.op.name() == "VarHandleOp",
        name => name != ANONYMOUS.as_bytes(),
    };
    let inputs = node.inputs.iter().map(|&input| graph.fact(input)).collect::<Result<Vec<_>>>()?;
    let output_dtypes = &Vec::from_iter(node.outputs.iter().map(|fact| fact.dtype));
    let view = NodeView { name: &node.name, op: node.op.name(), attrs: &node.attrs, inputs: &inputs, output_dtypes };
    let private = Resources::default();
    node.op.make_kernel(view, if is_shared { shared } else { &private }, None)
}
