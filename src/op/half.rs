//! Runs `f16` and `bf16` through `f32`, so that no op needs arithmetic of its own for them.

use half::slice::HalfFloatSliceExt;
use smallvec::SmallVec;

use super::{DTypes, Fact, Inputs, Kernel, KernelFn, NodeView, Op, Setup};
use crate::compute::elementwise::{Formula, Function, Term};
use crate::error::Result;
use crate::pool;
use crate::tensor::{DType, Tensor, bf16, f16};

fn widened(dtype: DType) -> DType {
    if dtype.is_half() { DType::F32 } else { dtype }
}

impl NodeView<'_> {
    pub(super) fn has_halves(&self) -> bool {
        self.inputs.iter().map(|fact| fact.dtype).chain(self.output_dtypes.iter().copied()).any(DType::is_half)
    }

    /// Calls `action` with the node as it would be in `f32`.
    fn widened<R>(&self, action: impl FnOnce(NodeView) -> Result<R>) -> Result<R> {
        let widen_fact = |fact: &&Fact| match fact.value() {
            _ if !fact.dtype.is_half() => Ok(Fact::clone(fact)),
            Some(value) => widen(value).map(Fact::of),
            None => Ok(Fact::new(DType::F32, fact.shape.clone())),
        };
        let facts = self.inputs.iter().map(widen_fact).collect::<Result<Vec<_>>>()?;
        let mut attrs = self.attrs.clone();
        for value in attrs.values_mut() {
            if let super::AttrValue::Type(dtype) = value {
                *dtype = widened(*dtype);
            }
        }
        let output_dtypes: DTypes = self.output_dtypes.iter().copied().map(widened).collect();
        action(NodeView {
            attrs: &attrs,
            inputs: &facts.iter().collect::<Vec<_>>(),
            output_dtypes: &output_dtypes,
            ..*self
        })
    }
}

impl Op {
    /// Adds this element-wise op to `formula`.
    pub fn extend_formula(&self, node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
        let extend = self.formula.expect("the op is element-wise");
        if !self.widens_halves || !node.has_halves() {
            return extend(node, formula, inputs);
        }
        let inputs: SmallVec<Term, 3> = inputs.iter().map(|&term| formula.widen_half(term)).collect();
        let result = node.widened(|node| extend(&node, formula, &inputs))?;
        Ok(formula.narrow_to_half(result, node.output_dtypes[0]))
    }
}

/// Conversions between half types and `f32` within a formula.
impl Formula {
    /// The term as `f32` if it has a half type, and otherwise as it is.
    pub fn widen_half(&mut self, term: Term) -> Term {
        match term.dtype {
            DType::F16 => self.apply(Function::on_block(|from: &[f16], to| from.convert_to_f32_slice(to)), &[term]),
            DType::BF16 => self.apply(Function::unary(|x: u16| f32::from_bits(u32::from(x) << 16)), &[term]),
            _ => term,
        }
    }

    /// An `f32` term rounded to `dtype` if that is a half type, and otherwise the term as it is.
    pub fn narrow_to_half(&mut self, term: Term, dtype: DType) -> Term {
        match dtype {
            DType::F16 => {
                self.apply(Function::on_block(|from, to: &mut [f16]| to.convert_from_f32_slice(from)), &[term])
            }
            DType::BF16 => self.apply(Function::unary(bf16::from_f32), &[term]),
            _ => term,
        }
    }
}

/// Wraps the `f32` kernel that `make` gives.
pub(super) fn widening_kernel(make: KernelFn, setup: &Setup) -> Result<Kernel> {
    let inner = setup.widened(|node| make(&setup.with_node(node)))?;
    let dtypes = setup.output_dtypes.to_vec();
    Ok(Box::new(move |inputs, outputs| {
        let wide = inputs.iter().map(widen).collect::<Result<Vec<_>>>()?;
        Inputs::with_tensors(&wide, inputs.run, |inputs| inner(inputs, outputs))?;
        outputs
            .iter_mut()
            .zip(&dtypes)
            .try_for_each(|(output, &dtype)| narrow(output, dtype).map(|narrow| *output = narrow))
    }))
}

fn widen(tensor: &Tensor) -> Result<Tensor> {
    if !tensor.dtype().is_half() {
        return Ok(tensor.clone());
    }
    with_dtype!(tensor.dtype(), T in [halves] => Tensor::build(tensor.shape(), |out| {
        pool::rows(out, 1, 1, |first, out| tensor.values::<T>()[first..][..out.len()].convert_to_f32_slice(out));
        Ok(())
    }))
}

fn narrow(tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    if !dtype.is_half() {
        return Ok(tensor.clone());
    }
    with_dtype!(dtype, T in [halves] => Tensor::build::<T>(tensor.shape(), |out| {
        pool::rows(out, 1, 1, |first, out| out.convert_from_f32_slice(&tensor.values()[first..][..out.len()]));
        Ok(())
    }))
}
