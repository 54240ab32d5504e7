//! Kernels: made once for a node, and then run any number of times, from any thread.

use std::any::Any;
use std::cell::Cell;
use std::ops::{Deref, Index};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{CustomKernel, NodeView, Op, OpType, Watcher, half};
use crate::compute::elementwise::{Formula, Program};
use crate::compute::epilogue::Epilogue;
use crate::error::{Error, Result};
use crate::files::FileAccess;
use crate::memory::ensure_room;
use crate::resource::{self, Resources};
use crate::tensor::{DType, Object, TString, Tensor};

/// Pushes a tensor for each of the node's outputs. It must check its inputs' shapes, whatever inference found.
pub type Kernel = Box<dyn Fn(&mut Inputs, &mut Vec<Tensor>) -> Result<()> + Send + Sync>;

/// What a kernel's closure may return: a tensor, an array or vector of them, or nothing.
pub trait Outputs {
    fn push_onto(self, outputs: &mut Vec<Tensor>);
}

impl Outputs for () {
    fn push_onto(self, _: &mut Vec<Tensor>) {}
}

impl Outputs for Tensor {
    #[inline]
    fn push_onto(self, outputs: &mut Vec<Tensor>) {
        outputs.push(self);
    }
}

impl<const N: usize> Outputs for [Tensor; N] {
    fn push_onto(self, outputs: &mut Vec<Tensor>) {
        outputs.extend(self);
    }
}

impl Outputs for Vec<Tensor> {
    fn push_onto(self, outputs: &mut Vec<Tensor>) {
        outputs.extend(self);
    }
}

/// Makes a kernel of a closure. It cannot fail, but gives a `Result` so that it can end a [`super::KernelFn`].
pub fn kernel<R: Outputs>(compute: impl Fn(&mut Inputs) -> Result<R> + Send + Sync + 'static) -> Result<Kernel> {
    Ok(Box::new(move |inputs, outputs| compute(inputs).map(|results| results.push_onto(outputs))))
}

pub fn program_kernel(program: Program) -> Result<Kernel> {
    kernel(move |inputs| inputs.evaluate(&program))
}

pub(super) fn formula_kernel(setup: &Setup) -> Result<Kernel> {
    program_kernel(setup.program()?)
}

/// What a kernel is made from.
pub struct Setup<'a> {
    node: NodeView<'a>,
    definition: &'static Op,
    epilogue: Cell<Option<Epilogue>>,
    pub resources: &'a Resources,
}

impl<'a> Deref for Setup<'a> {
    type Target = NodeView<'a>;

    fn deref(&self) -> &NodeView<'a> {
        &self.node
    }
}

impl<'a> Setup<'a> {
    pub(super) fn with_node(&self, node: NodeView<'a>) -> Self {
        Self { node, epilogue: Cell::new(self.take_epilogue()), ..*self }
    }

    /// What the planner fused into the node. A residual is then an extra, last input.
    pub fn take_epilogue(&self) -> Option<Epilogue> {
        self.epilogue.take()
    }

    /// The program of an element-wise op.
    pub fn program(&self) -> Result<Program> {
        let mut formula = Formula::default();
        let inputs: Vec<_> = self.inputs.iter().map(|fact| formula.input(fact.dtype)).collect();
        let result = self.definition.extend_formula(self, &mut formula, &inputs)?;
        Ok(Program::new(formula, result))
    }

    /// State of this node that lasts for the session, across all of its plans.
    pub fn node_state<T: Any + Send + Sync>(&self, create: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.resources.get_or_create(b"\0node", self.name.as_bytes(), create)
    }

    /// The resource that the `container` and `shared_name` attributes name; the node's own if there is no name.
    pub fn shared_resource<T: Any + Send + Sync>(&self, create: impl FnOnce(String) -> Result<T>) -> Result<Arc<T>> {
        let name =
            Some(self.attr::<&[u8]>("shared_name")?).filter(|name| !name.is_empty()).unwrap_or(self.name.as_bytes());
        self.resources
            .get_or_create(self.attr("container")?, name, || create(String::from_utf8_lossy(name).into_owned()))
    }

    /// A kernel that gives a handle to [`Self::shared_resource`], or under the anonymous name to a new resource.
    pub fn handle_kernel<T: Any + Send + Sync>(
        &self,
        create: impl Fn(String) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Kernel> {
        if self.attr("shared_name").ok() == Some(resource::ANONYMOUS) {
            let name = self.name.to_owned();
            return kernel(move |_| resource::handle(Arc::new(create(name.clone())?)));
        }
        let handle = resource::handle(self.shared_resource(create)?)?;
        kernel(move |_| Ok(handle.clone()))
    }
}

impl OpType {
    pub fn make_kernel(&self, node: NodeView, resources: &Resources, epilogue: Option<Epilogue>) -> Result<Kernel> {
        let implementation = self.op.and_then(|op| Some((op, op.kernel?)));
        let Some((definition, make)) = implementation else {
            return (CustomKernel::select(&node)?.make)(self, node, resources);
        };
        let setup = Setup { node, definition, epilogue: Cell::new(epilogue), resources };
        // A formula converts block by block instead.
        let widens = definition.widens_halves && definition.formula.is_none() && node.has_halves();
        let kernel = if widens { half::widening_kernel(make, &setup) } else { make(&setup) }?;
        Ok(if definition.uses_scratch { checking_room(kernel) } else { kernel })
    }
}

fn checking_room(kernel: Kernel) -> Kernel {
    /// Room for a few indices, or for an entry of a hash table.
    const BYTES_AN_ELEMENT: usize = 32;
    const BYTES_A_CHARACTER: usize = 4;
    let scratch_bytes = |input: &Tensor| {
        let texts = if input.dtype() == DType::STRING { input.values::<TString>() } else { &[] };
        let characters: usize = texts.iter().map(|text| text.len()).sum();
        input.len().saturating_mul(BYTES_AN_ELEMENT).saturating_add(characters.saturating_mul(BYTES_A_CHARACTER))
    };
    Box::new(move |inputs, outputs| {
        ensure_room(inputs.iter().map(scratch_bytes).fold(0, usize::saturating_add))?;
        kernel(inputs, outputs)
    })
}

/// Runs a node once, outside any plan.
pub fn evaluate(op_type: &OpType, node: NodeView, inputs: &[Tensor], resources: &Resources) -> Result<Vec<Tensor>> {
    let (kernel, mut outputs) = (op_type.make_kernel(node, resources, None)?, Vec::new());
    let run = RunContext::new(None, &NEVER_CANCELLED, &FileAccess::Unrestricted);
    Inputs::with_tensors(inputs, &run, |inputs| kernel(inputs, &mut outputs))?;
    Ok(outputs)
}

static NEVER_CANCELLED: AtomicBool = AtomicBool::new(false);

/// The limits on one run.
pub struct RunContext<'a> {
    pub deadline: Option<Instant>,
    cancelled: &'a AtomicBool,
    pub files: &'a FileAccess,
    /// Sees every value, if the plan was made to be watched.
    pub watcher: Option<&'a dyn Watcher>,
    /// The checkpoint that the run read last, for savers that have an op for each variable.
    pub open_checkpoint: Mutex<Object>,
}

impl<'a> RunContext<'a> {
    pub fn new(deadline: Option<Instant>, cancelled: &'a AtomicBool, files: &'a FileAccess) -> Self {
        Self { deadline, cancelled, files, watcher: None, open_checkpoint: Mutex::default() }
    }

    /// Fails once the run is past its deadline, or its session is closed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(error!(Cancelled, "the session was closed"));
        }
        match self.deadline {
            Some(deadline) if Instant::now() > deadline => Err(error!(DeadlineExceeded, "the run timed out")),
            _ => Ok(()),
        }
    }

    /// What a blocking kernel returns when it cannot finish yet. It runs again, with the same inputs, after the
    /// steps that do not depend on it; so it must not have taken an input or changed anything.
    pub fn not_ready() -> Error {
        error!(Unavailable, "not ready")
    }
}

/// Where a step finds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Slot(u32),
    /// A slot that nothing reads afterwards.
    LastUse(u32),
    Constant(u32),
}

impl Operand {
    pub fn slot(self) -> Option<u32> {
        if let Self::Slot(slot) | Self::LastUse(slot) = self { Some(slot) } else { None }
    }
}

/// A kernel's input tensors, by index.
pub struct Inputs<'a> {
    pub(crate) slots: &'a mut [Option<Tensor>],
    pub(crate) constants: &'a [Tensor],
    pub(crate) operands: &'a [Operand],
    pub run: &'a RunContext<'a>,
}

impl Inputs<'_> {
    pub fn with_tensors<R>(tensors: &[Tensor], run: &RunContext, action: impl FnOnce(&mut Inputs) -> R) -> R {
        let operands: SmallVec<_, 8> = (0..tensors.len() as u32).map(Operand::Constant).collect();
        action(&mut Inputs { slots: &mut [], constants: tensors, operands: &operands, run })
    }

    pub fn count(&self) -> usize {
        self.operands.len()
    }

    pub fn get(&self, index: usize) -> Option<&Tensor> {
        (index < self.count()).then(|| &self[index])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Tensor> + DoubleEndedIterator + Clone {
        (0..self.count()).map(|index| &self[index])
    }

    /// The program's result for these inputs, which may take the memory of one that nothing else needs.
    #[inline]
    pub fn evaluate(&mut self, program: &Program) -> Result<Tensor> {
        let is_spent = |&index: &usize| {
            matches!(self.operands[index], Operand::LastUse(_)) && program.gains_by_overwriting(&self[index])
        };
        let Some(spent) = (0..self.count()).find(is_spent) else { return program.run(self.iter()) };
        // SAFETY: a last use is the only one of its step, and the input is dropped at once.
        let result = unsafe { program.run_over(self.iter(), spent) };
        drop(self.take(spent));
        result
    }

    /// An input to keep or to change: the tensor itself if nothing else needs it. It must not be read again.
    #[inline]
    pub fn take(&mut self, index: usize) -> Tensor {
        match self.operands[index] {
            Operand::LastUse(slot) => self.slots[slot as usize].take().expect("an input is taken once"),
            _ => self[index].clone(),
        }
    }
}

impl Index<usize> for Inputs<'_> {
    type Output = Tensor;

    #[inline]
    fn index(&self, index: usize) -> &Tensor {
        match self.operands[index] {
            Operand::Slot(slot) | Operand::LastUse(slot) => {
                self.slots[slot as usize].as_ref().expect("the input is computed")
            }
            Operand::Constant(index) => &self.constants[index as usize],
        }
    }
}
