//! A finished plan. It holds no names to look up, and no state of any run.

use std::sync::Arc;

use crate::compute::elementwise::Program;
use crate::error::Result;
use crate::graph::{Name, Revision};
use crate::op::{Kernel, OpType, Operand};
use crate::resource::Variable;
use crate::tensor::{DType, Dims, Tensor};

pub struct Plan {
    pub root: Sequence,
    pub constants: Vec<Tensor>,
    pub slot_count: usize,
    /// The slot of each feed that is read.
    pub feeds: Vec<Option<u32>>,
    pub(super) frozen: Vec<(Arc<Variable>, u64)>,
    pub(super) revision: Revision,
}

impl Plan {
    /// Whether the graph is as it was, and the variables that were folded into the plan still have those values.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.revision.is_current() && self.frozen.iter().all(|(variable, version)| variable.version() == *version)
    }
}

pub struct Sequence {
    pub steps: Vec<Step>,
    pub results: Vec<Operand>,
    /// Slots to empty once the results are taken.
    pub releases: Vec<u32>,
    /// Whether a step may have to wait, and so be overtaken.
    pub may_block: bool,
}

pub struct Step {
    pub action: Action,
    pub inputs: Box<[Operand]>,
    pub outputs: Box<[u32]>,
    /// Slots that may be empty, in which case the step is dead too.
    pub guards: Box<[u32]>,
    /// Filled once the step has run.
    pub token: Option<u32>,
    /// Slots that no later step reads.
    pub releases: Box<[u32]>,
    pub may_block: bool,
    /// The node that errors are reported at. For a fused step, that is its main node.
    pub name: Arc<str>,
    pub source: Option<Name>,
    pub op_type: Option<Arc<OpType>>,
}

impl Step {
    /// The op that the step runs, or what it is instead.
    pub fn kind(&self) -> &str {
        match (&self.op_type, &self.action) {
            (Some(op_type), _) => op_type.name(),
            (_, Action::Kernel(_) | Action::Formula(_)) => "fused element-wise ops",
            (_, Action::Tiled(_)) => "ops by rows",
            (_, Action::Switch) => "Switch",
            (_, Action::Merge) => "Merge",
            (_, Action::Branch { .. }) => "branch",
            (_, Action::Loop(_)) => "loop",
        }
    }
}

pub enum Action {
    Kernel(Kernel),
    Formula(Box<Program>),
    Switch,
    Merge,
    Branch {
        blocks: Vec<Sequence>,
        by_index: bool,
    },
    Loop(Box<Loop>),
    /// Runs the plan on each few rows of the inputs.
    Tiled(Box<(Plan, Tiling)>),
}

pub struct Tiling {
    pub rows: usize,
    /// The rows of each tile but the last.
    pub size: usize,
    /// `None` for an input that each tile reads whole.
    pub inputs: Vec<Option<Cut>>,
    /// An output has all the rows, or else one for each tile.
    pub outputs: Vec<(DType, Cut)>,
    /// Whether the steps are a network's layers, which a trace shows one by one.
    pub has_layers: bool,
}

/// A tensor's shape, and the axis of its rows. The axes before that have size one.
#[derive(Clone)]
pub struct Cut {
    pub shape: Dims,
    pub axis: usize,
}

pub struct Loop {
    pub parameters: Vec<u32>,
    /// Gives the condition, and then the outputs.
    pub test: Sequence,
    /// Gives the parameters' next values.
    pub body: Sequence,
    /// Whether it has formulas, and every other step is one of our own kernels. All are sure to run, and at once.
    pub may_run_in_place: bool,
}

/// Which of a branch's `count` blocks runs. An index out of range means the last.
pub fn selected_block(selector: &Tensor, count: usize, by_index: bool) -> Result<usize> {
    if !by_index {
        return Ok(usize::from(!selector.is_true()?));
    }
    let index = usize::try_from(*selector.to_scalar::<i32>("the branch index")?);
    Ok(index.unwrap_or(usize::MAX).min(count - 1))
}
