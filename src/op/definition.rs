//! An op's entry in its family's table.

use super::{Gradient, GradientFn, Inference, Kernel, NodeView, Setup, kernel::formula_kernel};
use crate::compute::elementwise::{Formula, Term};
use crate::error::Result;
use crate::tensor::PartialShape;

pub type ShapeFn = fn(&mut Inference) -> Result<()>;
/// Makes a node's kernel, once. `Unimplemented` means that the node's dtypes or attributes are not supported.
pub type KernelFn = fn(&Setup) -> Result<Kernel>;
/// Adds an element-wise op to a formula, given a term for each of its inputs.
pub type FormulaFn = fn(&NodeView, &mut Formula, &[Term]) -> Result<Term>;

/// The inputs whose elements an op only moves to its outputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carries {
    Nothing,
    FirstInput,
    AllInputs,
}

/// Made with [`Op::new`] or [`Op::elementwise`]. The other methods tell the planner what it may assume.
#[derive(Clone, Copy)]
pub struct Op {
    pub name: &'static str,
    pub shape: ShapeFn,
    pub kernel: Option<KernelFn>,
    pub formula: Option<FormulaFn>,
    pub gradient: Gradient,
    pub is_fusable: fn(&NodeView) -> bool,
    pub forwarded_input: fn(&NodeView, usize) -> Option<usize>,
    pub is_session_constant: fn(&NodeView) -> bool,
    pub carries: Carries,
    /// The inputs may have any shapes that broadcast together.
    pub broadcasts: bool,
    pub widens_halves: bool,
    pub only_reshapes: bool,
    pub selects_from: Option<usize>,
    pub takes_epilogue: bool,
    pub only_reads: bool,
    pub varies: bool,
    pub may_block: bool,
    pub uses_scratch: bool,
}

impl Op {
    pub const fn new(name: &'static str, shape: ShapeFn, kernel: KernelFn) -> Self {
        Self::structural(name, shape).with_kernel(kernel)
    }

    /// An op that the planner turns into something else, such as a call or a loop.
    pub const fn structural(name: &'static str, shape: ShapeFn) -> Self {
        Self {
            name,
            shape,
            kernel: None,
            formula: None,
            gradient: Gradient::Missing,
            is_fusable: |_| true,
            forwarded_input: |_, _| None,
            is_session_constant: |_| false,
            carries: Carries::Nothing,
            broadcasts: false,
            widens_halves: false,
            only_reshapes: false,
            selects_from: None,
            takes_epilogue: false,
            only_reads: false,
            varies: false,
            may_block: false,
            uses_scratch: false,
        }
    }

    /// An op with one output, which is a function of its inputs' elements after broadcasting. It fuses with its
    /// neighbours, and its formula sees half types as `f32`.
    pub const fn elementwise(name: &'static str, formula: FormulaFn) -> Self {
        Self {
            formula: Some(formula),
            broadcasts: true,
            widens_halves: true,
            ..Self::new(name, broadcast_shape, formula_kernel)
        }
    }

    pub const fn with_shape(self, shape: ShapeFn) -> Self {
        Self { shape, broadcasts: false, ..self }
    }

    pub const fn gradient(self, rule: GradientFn) -> Self {
        Self { gradient: Gradient::Rule(rule), ..self }
    }

    /// Small changes to the inputs do not change the outputs, or are to be ignored. An op whose outputs or inputs are
    /// all integers, booleans or strings need not say so.
    pub const fn stopping_gradients(self) -> Self {
        Self { gradient: Gradient::Stops, ..self }
    }

    /// See [`Gradient::Structural`].
    pub const fn entered_by_gradients(self) -> Self {
        Self { gradient: Gradient::Structural, ..self }
    }

    const fn with_kernel(self, kernel: KernelFn) -> Self {
        Self { kernel: Some(kernel), ..self }
    }

    /// For an element-wise op with rules of its own: `kernel` runs it, unless `is_fusable` finds from the static
    /// facts that the formula alone is right.
    pub const fn fusable_if(self, is_fusable: fn(&NodeView) -> bool, kernel: KernelFn) -> Self {
        Self { is_fusable, broadcasts: false, ..self.with_kernel(kernel) }
    }

    /// `forwarded_input` gives the input that an output is equal to, if the static facts prove one.
    pub const fn forwarding(self, forwarded_input: fn(&NodeView, usize) -> Option<usize>) -> Self {
        Self { forwarded_input, ..self }
    }

    /// Where `is_session_constant` holds, a stateful op gives the same value in every run of a session.
    pub const fn session_constant(self, is_session_constant: fn(&NodeView) -> bool) -> Self {
        Self { is_session_constant, ..self }
    }

    /// Lets inference follow partly known shapes through the op.
    pub const fn carrying(self, carries: Carries) -> Self {
        Self { carries, ..self }
    }

    /// Whether half inputs reach the kernel or formula as `f32`, and half outputs are taken from it as `f32`.
    pub const fn widening_halves(self, widens_halves: bool) -> Self {
        Self { widens_halves, ..self }
    }

    /// Each output is some elements of this input, chosen without reading them. It may share their memory.
    pub const fn selecting_from(self, input: usize) -> Self {
        Self { selects_from: Some(input), ..self }
    }

    /// The output is the first input's elements, in the same order.
    pub const fn reshaping(self) -> Self {
        Self { only_reshapes: true, ..self.carrying(Carries::FirstInput).selecting_from(0) }
    }

    /// For `f32` and `f64`, the kernel applies [`Setup::take_epilogue`], whose columns are the output's last axis.
    /// `is_fusable` says for which nodes.
    pub const fn taking_epilogue(self, is_fusable: fn(&NodeView) -> bool) -> Self {
        Self { takes_epilogue: true, is_fusable, ..self }
    }

    /// The op never writes the variables that it is given.
    pub const fn only_reading(self) -> Self {
        Self { only_reads: true, ..self }
    }

    /// The op's value can differ between runs, although its signature is not stateful.
    pub const fn varying(self) -> Self {
        Self { varies: true, ..self }
    }

    /// The kernels keep working data, in proportion to their inputs, in collections that abort when memory runs out.
    /// They then start only if there is room for it.
    pub const fn using_scratch<const N: usize>(mut ops: [Self; N]) -> [Self; N] {
        let mut index = 0;
        while index < N {
            ops[index].uses_scratch = true;
            index += 1;
        }
        ops
    }

    /// The kernel may wait for another op, perhaps of the same run: see [`super::RunContext::not_ready`].
    pub const fn blocking(self) -> Self {
        Self { may_block: true, ..self }
    }
}

fn broadcast_shape(node: &mut Inference) -> Result<()> {
    let shape = node.inputs.iter().try_fold(PartialShape::SCALAR, |shape, input| shape.broadcast(&input.shape))?;
    node.set(0, shape)
}
