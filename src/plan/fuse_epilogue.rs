//! Moves what follows a matrix product or a convolution into its epilogue.

use super::fuse_elementwise::turn_into_formula;
use super::ir::{Node, Readers, Slots, Value, Values, Work};
use crate::compute::epilogue::Epilogue;
use crate::compute::number::Number;
use crate::error::Result;
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

/// Absorbs reshapes, arithmetic with a constant for each column, one residual sum or changing bias, and one clamp.
pub fn fuse_steps(nodes: &mut Slots, values: &Values, readers: &Readers) {
    for head in 0..nodes.len() {
        let Some(mut chain) = nodes[head].as_ref().and_then(|node| Chain::start(node, values)) else { continue };
        let mut absorbed = Vec::new();
        while let Some(next) = readers.sole(chain.value)
            && let Some(node) = nodes[next].as_ref().filter(|node| node.is_free())
            && chain.absorb(node, values).is_some()
        {
            chain.value = node.outputs[0];
            absorbed.push(next);
        }
        let (Some(&last), Ok(epilogue)) = (absorbed.last(), chain.epilogue()) else { continue };
        // The fused node takes the last one's place, where the residual is sure to have been computed.
        let mut fused = nodes[head].take().expect("the head is there");
        fused.is_required |=
            absorbed.iter().filter_map(|&index| nodes[index].take()).fold(false, |any, node| any | node.is_required);
        let Work::Call(call) = fused.work else { unreachable!("a chain starts at a call") };
        fused.work = Work::Fused(call, Box::new(epilogue), chain.shape);
        fused.inputs.extend(chain.residual);
        fused.outputs[0] = chain.value;
        nodes[last] = Some(fused);
    }
}

/// Absorbs an element-wise formula of the result alone, such as swish or GELU.
pub fn fuse_activations(nodes: &mut Slots, values: &Values, readers: &Readers) {
    for head in 0..nodes.len() {
        let can_fuse = |node: &&Node| matches!(node.work, Work::Fused(..)) || Chain::start(node, values).is_some();
        let Some(value) = nodes[head].as_ref().filter(can_fuse).map(|node| node.outputs[0]) else { continue };
        let Some(next) = readers.sole(value) else { continue };
        let Some(mut follower) = nodes[next].take_if(|node| node.is_free() && node.outputs.len() == 1) else {
            continue;
        };
        turn_into_formula(&mut follower, values);
        let keeps_shape = values[value].fact.shape.rank().is_some()
            && values[value].fact.shape == values[follower.outputs[0]].fact.shape;
        match follower.work {
            Work::Formula(program, _) if keeps_shape && program.maps(values[value].fact.dtype) => {
                let mut fused = nodes[head].take().expect("the head is there");
                let (call, mut epilogue, shape) = match fused.work {
                    Work::Fused(call, epilogue, shape) => (call, epilogue, shape),
                    Work::Call(call) => (call, Box::default(), None),
                    _ => unreachable!("only calls fuse"),
                };
                epilogue.activation = Some(*program);
                fused.work = Work::Fused(call, epilogue, shape);
                fused.is_required |= follower.is_required;
                nodes[head] = Some(Node { outputs: follower.outputs, ..fused });
            }
            _ => nodes[next] = Some(follower),
        }
    }
}

/// Changes a column's factor and term by an operand.
type AffineStep = fn([f64; 2], f64) -> [f64; 2];

/// The steps absorbed so far, and the value that they end in.
struct Chain {
    value: Value,
    dtype: DType,
    columns: usize,
    /// Each column's factor and term.
    affine: Option<Vec<[f64; 2]>>,
    residual: Option<Value>,
    /// Whether the residual is one value for each column.
    takes_terms: bool,
    bounds: Option<[f64; 2]>,
    shape: Option<Dims>,
}

impl Chain {
    fn start(node: &Node, values: &Values) -> Option<Self> {
        let call = node.call().filter(|call| call.is(|op| op.takes_epilogue) && node.token.is_none())?;
        let (value, fact) = (node.outputs[0], &values[node.outputs[0]].fact);
        let is_fusable = matches!(fact.dtype, DType::F32 | DType::F64)
            && values.view(node, call, |view| call.is(|op| (op.is_fusable)(&view)));
        let columns = fact.shape.dim(-1).get().filter(|&columns| is_fusable && columns > 0)?;
        Some(Self {
            value,
            dtype: fact.dtype,
            columns,
            affine: None,
            residual: None,
            takes_terms: false,
            bounds: None,
            shape: None,
        })
    }

    /// Takes `node` into the chain, if it is a step that can come next.
    fn absorb(&mut self, node: &Node, values: &Values) -> Option<()> {
        let (call, shape) = (node.call()?, &values[self.value].fact.shape);
        let is_first = node.inputs[0] == self.value;
        if call.is(|op| op.only_reshapes) {
            let is_static = is_first && node.inputs[1..].iter().all(|&input| values.constant(input).is_some());
            self.shape = Some(values[node.outputs[0]].fact.shape.to_dims().filter(|_| is_static)?);
            return Some(());
        }
        self.bounds.is_none().then_some(())?;
        let other = node.inputs.get(usize::from(is_first)).copied();
        // A term may be added before a residual as well as after it, but a factor would have to scale both.
        let may_follow = self.residual.is_none() || (!self.takes_terms && call.op_type.name() != "Mul");
        let per_column = || self.per_column(values.constant(other?)?, shape).filter(|_| may_follow);
        let is_bias = || {
            let bias = &values[node.inputs[1]].fact.shape;
            is_first
                && bias.rank() == Some(1)
                && shape.rank() >= Some(2)
                && bias.dim(0) == shape.dim(-1)
                && call.attrs.get("data_format").ok() == Some("NHWC")
        };
        let (operands, step): (_, AffineStep) = match (call.op_type.name(), per_column()) {
            ("Add" | "AddV2", Some(terms)) => (terms, |[scale, shift], term| [scale, shift + term]),
            ("BiasAdd", Some(terms)) if is_bias() => (terms, |[scale, shift], term| [scale, shift + term]),
            ("Sub", Some(terms)) if is_first => (terms, |[scale, shift], term| [scale, shift - term]),
            ("Mul", Some(factors)) if self.can_scale_by(&factors) => {
                (factors, |[scale, shift], factor| [scale * factor, shift * factor])
            }
            ("Add" | "AddV2", None)
                if self.residual.is_none() && shape.to_dims().is_some() && values[other?].fact.shape == *shape =>
            {
                self.residual = other;
                return Some(());
            }
            (name @ ("Add" | "AddV2" | "BiasAdd"), None)
                if (name != "BiasAdd" || is_bias()) && self.can_take_terms(&values[other?].fact.shape, shape) =>
            {
                (self.affine, self.residual, self.takes_terms) = (Some(vec![[1.0, 0.0]; self.columns]), other, true);
                return Some(());
            }
            (name @ ("Relu" | "Relu6"), _) => {
                self.bounds = Some([0.0, if name == "Relu" { f64::INFINITY } else { 6.0 }]);
                return Some(());
            }
            _ => return None,
        };
        let before = self.affine.clone().unwrap_or_else(|| vec![[1.0, 0.0]; self.columns]);
        let after: Vec<_> =
            before.into_iter().zip(operands.into_iter().cycle()).map(|(pair, operand)| step(pair, operand)).collect();
        // Combined, the constants must neither overflow nor vanish where the steps one by one would not.
        let is_tame = |value: &f64| *value == 0.0 || (1e-30..1e30).contains(&value.abs());
        after.as_flattened().iter().all(is_tame).then(|| self.affine = Some(after))
    }

    /// Whether a tensor that is not constant holds a term for each column of a result of `shape`, and can come first.
    fn can_take_terms(&self, terms: &PartialShape, shape: &PartialShape) -> bool {
        let columns = Dim::from(self.columns);
        let is_row = terms.element_count() == columns && terms.dim(-1) == columns && terms.rank() <= shape.rank();
        is_row && shape.dim(-1) == columns && self.affine.is_none() && self.residual.is_none()
    }

    /// Scaling a term before it is added rounds at the size of that product, even where the sum nearly cancels.
    fn can_scale_by(&self, factors: &[f64]) -> bool {
        const LARGEST_TERM: f64 = 128.0;
        self.affine
            .iter()
            .flatten()
            .zip(factors.iter().cycle())
            .all(|([_, shift], factor)| (shift * factor).abs() <= LARGEST_TERM)
    }

    /// The constant's values, if broadcasting it to `shape` repeats them along the columns.
    fn per_column(&self, constant: &Tensor, shape: &PartialShape) -> Option<Vec<f64>> {
        let sizes =
            constant.shape().iter().skip_while(|&&size| size == 1).map(|&size| Dim::from(size)).collect::<Vec<_>>();
        let repeats = constant.rank() <= shape.rank()?
            && shape.dims()?.ends_with(&sizes)
            && self.columns.is_multiple_of(constant.len());
        repeats.then_some(())?;
        with_dtype!(constant.dtype(), T in [floats] => Ok(constant.values::<T>().iter().map(|&value| widen(value)).collect())).ok()
    }

    fn epilogue(&self) -> Result<Epilogue> {
        let side = |pairs: &[[f64; 2]], side: usize| with_dtype!(self.dtype, T in [floats] => Tensor::collect(&[self.columns], pairs.iter().map(|pair| T::of(pair[side]))));
        let affine = match &self.affine {
            Some(pairs) => Some([side(pairs, 0)?, side(pairs, 1)?]),
            None => None,
        };
        Ok(Epilogue {
            affine,
            adds_residual: self.residual.is_some(),
            takes_terms: self.takes_terms,
            bounds: self.bounds,
            activation: None,
        })
    }
}

fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}
