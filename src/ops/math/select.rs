//! Ops that choose between tensors, element by element.

use crate::compute::copy::broadcast_to;
use crate::compute::elementwise::{Formula, Function, Term, broadcast_shape};
use crate::compute::number::Ordered;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{concrete, unchanged};
use crate::tensor::{Dims, Element, PartialShape, Storage, Tensor};

pub const OPS: &[Op] = &[
    Op::elementwise("Select", choose)
        .widening_halves(false)
        .with_shape(select_shape)
        .fusable_if(|node| node.dtype(1).is_plain() && is_alike(node, 2, 1) && is_scalar_or_alike(node, 0, 1), select)
        .gradient(select_gradient),
    Op::elementwise("SelectV2", choose)
        .widening_halves(false)
        .fusable_if(|node| node.dtype(1).is_plain(), select)
        .gradient(select_v2_gradient),
    Op::elementwise("ClipByValue", CLIP)
        .with_shape(unchanged)
        .fusable_if(|node| is_scalar_or_alike(node, 1, 0) && is_scalar_or_alike(node, 2, 0), clip_by_value)
        .gradient(clip_gradient),
];

const CLIP: crate::op::FormulaFn = either!(
    formula!([reals], Function::ternary(clip::<T>)),
    formula!(
        [complexes],
        Function::ternary(|z: T, low: T, high: T| T::new(clip(z.re, low.re, high.re), clip(z.im, low.im, high.im)))
    )
);

/// Whether two inputs have the same shape in every run.
fn is_alike(node: &NodeView, input: usize, other: usize) -> bool {
    node.shape(input) == node.shape(other) && node.shape(input).to_dims().is_some()
}

fn is_scalar_or_alike(node: &NodeView, input: usize, other: usize) -> bool {
    node.shape(input).rank() == Some(0) || is_alike(node, input, other)
}

fn choose(_: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    fn choice<T: Element + Copy>() -> Function {
        Function::ternary(|condition: bool, yes: T, no: T| if condition { yes } else { no })
    }
    let dtype = inputs[1].dtype;
    let function = match dtype.storage() {
        Some(Storage::Bytes1) => choice::<u8>(),
        Some(Storage::Bytes2) => choice::<u16>(),
        Some(Storage::Bytes4) => choice::<u32>(),
        Some(Storage::Bytes8) => choice::<u64>(),
        Some(Storage::Bytes16) => choice::<[u64; 2]>(),
        _ => return Err(dtype.unsupported()),
    };
    Ok(formula.apply(function.yielding(dtype), inputs))
}

/// As [`choose`], for elements that own memory.
fn choose_owners(operands: [&Tensor; 3]) -> Result<Tensor> {
    let shape = broadcast_shape(operands.into_iter().map(Tensor::shape))?;
    let [conditions, yes, no] = operands.map(|operand| broadcast_to(operand, &shape));
    let (conditions, yes, mut output) = (conditions?, yes?, no?.into_unique()?);
    with_storage!(yes.storage(), T => {
        let choices = output.values_mut::<T>().iter_mut().zip(yes.values()).zip(conditions.values::<bool>());
        choices.filter(|choice| *choice.1).for_each(|((out, yes), _)| out.clone_from(yes));
    });
    Ok(output)
}

/// `Select` does not broadcast: its condition is a scalar, picks whole rows, or has the shape of the values.
fn selected_shape([condition, yes, no]: [&PartialShape; 3]) -> Result<PartialShape> {
    let values = yes.merge(no)?;
    match (condition.dims(), values.dims()) {
        (None | Some([]), _) | (Some([_]), None) => Ok(values),
        (Some([rows]), Some([first, rest @ ..])) => {
            let first = first.merge(*rows, "the condition's length and the values' first size")?;
            Ok([first].iter().chain(rest).copied().collect())
        }
        _ => values.merge(condition),
    }
}

fn select_shape(node: &mut Inference) -> Result<()> {
    let (yes, no) = (node.inputs[1], node.inputs[2]);
    node.outputs[0].contents = yes.relax(no).contents;
    node.set(0, selected_shape([0, 1, 2].map(|input| node.shape(input)))?)
}

fn select(setup: &Setup) -> Result<Kernel> {
    let (program, broadcasts) = (setup.dtype(1).is_plain().then(|| setup.program()).transpose()?, setup.op != "Select");
    kernel(move |inputs| {
        if inputs[0].rank() == 0 && inputs[1].shape() == inputs[2].shape() {
            return Ok(inputs.take(if inputs[0].values()[0] { 1 } else { 2 }));
        }
        let mut condition = inputs[0].clone();
        if !broadcasts {
            let mut shape = Dims::from(condition.shape());
            shape.resize(concrete([&inputs[0], &inputs[1], &inputs[2]], selected_shape)?.len(), 1);
            condition = condition.reshaped(&shape)?;
        }
        let operands = [&condition, &inputs[1], &inputs[2]];
        program.as_ref().map_or_else(|| choose_owners(operands), |program| program.run(operands.into_iter()))
    })
}

fn select_gradient(node: &Backward) -> Result<()> {
    let (condition, grad, zeros) = (node.input(0), node.grad(), node.output(0).zeros_like());
    node.give_from(1, [condition.op("Select", [grad, zeros]), condition.op("Select", [zeros, grad])])
}

fn select_v2_gradient(node: &Backward) -> Result<()> {
    let (condition, grad) = (node.input(0), node.grad());
    node.give_summed(1, condition.select(grad, 0))?;
    node.give_summed(2, condition.select(0, grad))
}

/// The lower bound wins if the bounds cross.
#[inline(always)]
fn clip<T: Ordered>(x: T, low: T, high: T) -> T {
    let x = if high < x { high } else { x };
    if x < low { low } else { x }
}

fn clip_by_value(setup: &Setup) -> Result<Kernel> {
    let program = setup.program()?;
    kernel(move |inputs| {
        for bound in [&inputs[1], &inputs[2]] {
            let fits = bound.rank() == 0 || bound.shape() == inputs[0].shape();
            require!(fits, "a bound must be a scalar or have shape {:?}, but is {bound:?}", inputs[0].shape())?;
        }
        program.run(inputs.iter())
    })
}

/// A value that equals a bound keeps its gradient.
fn clip_gradient(node: &Backward) -> Result<()> {
    let (grad, [x, low, high]) = (node.grad(), node.inputs());
    let (is_below, is_above) = (x.op("Less", low), x.op("Greater", high));
    node.give(is_below.op("LogicalOr", is_above).select(0, grad))?;
    node.give_summed(1, is_below.select(grad, 0))?;
    node.give_summed(2, is_above.select(grad, 0))
}
