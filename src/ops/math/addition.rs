//! Sums of two or more tensors.

use crate::compute::copy::broadcast_to;
use crate::compute::elementwise::{Formula, Function, Program, Term, broadcast_shape};
use crate::compute::number::Number;
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel, program_kernel};
use crate::ops::containers::add_variants;
use crate::tensor::{DType, PartialShape, TString, Tensor};

pub const OPS: &[Op] = &[
    Op::elementwise("Add", sum)
        .fusable_if(|node| node.dtype(0) != DType::STRING, add_or_concatenate)
        .gradient(add_gradient),
    Op::elementwise("AddV2", sum).gradient(add_gradient),
    Op::elementwise("AddN", sum)
        .with_shape(add_n_shape)
        .fusable_if(has_few_alike_terms, add_n)
        .forwarding(|node, _| (node.inputs.len() == 1).then_some(0))
        .gradient(|node| node.give(vec![node.grad(); node.forward.inputs.len()])),
];

/// The most tensors that one pass adds.
const MOST_ADDENDS: usize = 8;

fn sum(_: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    sum_terms(formula, inputs)
}

fn add_gradient(node: &Backward) -> Result<()> {
    node.give_broadcast([node.grad(); 2])
}

fn sum_terms(formula: &mut Formula, terms: &[Term]) -> Result<Term> {
    terms[1..].iter().try_fold(terms[0], |total, &term| {
        let plus = with_dtype!(term.dtype, T in [numbers] => Ok(Function::binary(T::plus)))?;
        Ok(formula.apply(plus, &[total, term]))
    })
}

/// Adds `count` tensors, which must be two or more.
fn sum_program(dtype: DType, count: usize) -> Result<Program> {
    let mut formula = Formula::default();
    let inputs: Vec<_> = (0..count).map(|_| formula.input(dtype)).collect();
    let terms: Vec<_> = inputs.into_iter().map(|term| formula.widen_half(term)).collect();
    let total = sum_terms(&mut formula, &terms)?;
    let result = formula.narrow_to_half(total, dtype);
    Ok(Program::new(formula, result))
}

/// The sum of two tensors of one numeric dtype, with broadcasting.
pub fn add(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    require!(a.dtype() == b.dtype(), "cannot add {a:?} and {b:?}: their dtypes differ")?;
    sum_program(a.dtype(), 2)?.run([a, b].into_iter())
}

fn add_or_concatenate(setup: &Setup) -> Result<Kernel> {
    if setup.dtype(0) != DType::STRING {
        return program_kernel(setup.program()?);
    }
    kernel(|inputs| {
        let shape = broadcast_shape(inputs.iter().map(Tensor::shape))?;
        let (heads, tails) = (broadcast_to(&inputs[0], &shape)?, broadcast_to(&inputs[1], &shape)?);
        Tensor::build(&shape, |out| {
            for ((out, head), tail) in out.iter_mut().zip(heads.values::<TString>()).zip(tails.values::<TString>()) {
                *out = TString::build(head.len() + tail.len(), |text| {
                    text[..head.len()].copy_from_slice(head);
                    text[head.len()..].copy_from_slice(tail);
                })?;
            }
            Ok(())
        })
    })
}

fn add_n_shape(node: &mut Inference) -> Result<()> {
    let inputs = node.inputs;
    let contents = inputs.iter().all(|input| input.contents == inputs[0].contents).then(|| inputs[0].contents.clone());
    node.outputs[0].contents = contents.flatten();
    node.set(0, inputs.iter().try_fold(PartialShape::UNKNOWN, |shape, input| shape.merge(&input.shape))?)
}

fn has_few_alike_terms(node: &NodeView) -> bool {
    (2..=MOST_ADDENDS).contains(&node.inputs.len())
        && node.dtype(0).is_plain()
        && node.inputs.iter().all(|input| input.shape.to_dims().is_some())
}

fn add_n(setup: &Setup) -> Result<Kernel> {
    let (dtype, count) = (setup.dtype(0), setup.inputs.len());
    if dtype == DType::VARIANT {
        return kernel(|inputs| {
            inputs.iter().skip(1).try_fold(inputs[0].clone(), |total, term| add_variants(&total, term))
        });
    }
    // Each pass adds some more inputs to the total so far.
    let pass = |first: usize| {
        let added = first..count.min(first + MOST_ADDENDS - 1);
        sum_program(dtype, added.len() + 1).map(|program| (added, program))
    };
    let passes = (1..count).step_by(MOST_ADDENDS - 1).map(pass).collect::<Result<Vec<_>>>()?;
    kernel(move |inputs| {
        let first = &inputs[0];
        inputs
            .iter()
            .try_for_each(|term| require!(term.shape() == first.shape(), "cannot add {first:?} and {term:?}"))?;
        passes.iter().try_fold(first.clone(), |total, (added, program)| {
            program.run([&total].into_iter().chain(added.clone().map(|index| &inputs[index])))
        })
    })
}
