//! What an op's gradient rule works on.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::sketch::Handle;
use super::{Builder, Expr, Operands, Part, Parts, Sketch, Symbol};
use crate::error::Result;
use crate::op::{Attrs, FromAttr};
use crate::tensor::{Dim, PartialShape};

/// Gives the inputs their gradients, with Python's values and in standard ops. An input that is given none has none.
/// It runs only if an output has a gradient, and what it sketches for inputs that need none costs nothing.
pub type GradientFn = fn(&Backward) -> Result<()>;

#[derive(Clone, Copy)]
pub enum Gradient {
    /// A gradient that reaches the op is an error.
    Missing,
    /// A gradient that reaches the op ends there.
    Stops,
    Rule(GradientFn),
    /// The op is a call, a branch or part of a loop, which the reverse walk enters by itself.
    Structural,
}

/// A node that has run, or will have, and the gradients of its outputs.
#[derive(Clone, Copy)]
pub struct Forward<'a> {
    pub op: &'a str,
    pub attrs: &'a Arc<Attrs>,
    pub inputs: &'a [Symbol],
    pub outputs: &'a [Symbol],
    pub upstream: &'a [Parts],
    /// For each input, whether its gradient is needed.
    pub wanted: &'a [bool],
    /// Differs between two differentiations of one node.
    pub source: &'a str,
}

impl Forward<'_> {
    /// The gradient of each input, by `rule`.
    pub fn differentiate(self, rule: GradientFn, builder: &mut impl Builder) -> Result<Vec<Parts>> {
        Sketch::on(builder, |sketch| {
            let node = Backward { sketch, forward: self, given: RefCell::default() };
            rule(&node)?;
            let mut gradients = vec![Parts::new(); self.inputs.len()];
            for (input, part) in node.given.take().into_iter().filter(|given| self.wanted.get(given.0) == Some(&true)) {
                gradients[input].push(part.try_map(|handle| sketch.expr(handle).build())?);
            }
            Ok(gradients)
        })
    }
}

pub struct Backward<'a> {
    sketch: &'a Sketch<'a>,
    pub forward: Forward<'a>,
    given: RefCell<Vec<(usize, Part<Handle>)>>,
}

impl<'a> Deref for Backward<'a> {
    type Target = Sketch<'a>;

    fn deref(&self) -> &Sketch<'a> {
        self.sketch
    }
}

impl<'a> Backward<'a> {
    /// For expressions that must outlive the borrow of this node.
    pub fn sketch(&self) -> &'a Sketch<'a> {
        self.sketch
    }

    pub fn attr<T: FromAttr<'a>>(&self, name: &str) -> Result<T> {
        self.forward.attrs.get(name)
    }

    /// For an attribute that some versions of the op lack.
    pub fn attr_or<T: FromAttr<'a>>(&self, name: &str, absent: T) -> Result<T> {
        self.forward.attrs.get_or(name, absent)
    }

    pub fn input(&self, index: usize) -> Expr<'a> {
        self.sketch.symbol(self.forward.inputs[index])
    }

    /// The first `N` inputs.
    pub fn inputs<const N: usize>(&self) -> [Expr<'a>; N] {
        std::array::from_fn(|index| self.input(index))
    }

    pub fn all_inputs(&self) -> Vec<Expr<'a>> {
        (0..self.forward.inputs.len()).map(|index| self.input(index)).collect()
    }

    pub fn output(&self, index: usize) -> Expr<'a> {
        self.sketch.symbol(self.forward.outputs[index])
    }

    /// The gradient of the first output.
    pub fn grad(&self) -> Expr<'a> {
        self.grad_of(0)
    }

    /// The gradient of an output: zeros if it has none. Each call sums its parts anew.
    pub fn grad_of(&self, output: usize) -> Expr<'a> {
        self.sketch.dense(&self.forward.upstream[output], self.output(output))
    }

    pub fn all_grads(&self) -> Vec<Expr<'a>> {
        (0..self.forward.outputs.len()).map(|output| self.grad_of(output)).collect()
    }

    pub fn has_grad(&self, output: usize) -> bool {
        !self.forward.upstream[output].is_empty()
    }

    /// An op that takes this node's value for each of its attributes that is neither set nor implied by its inputs.
    pub fn sibling(&self, op: &'static str, inputs: impl Operands) -> Expr<'a> {
        self.sketch.op_inheriting(op, inputs, Some(self.forward.attrs.clone()))
    }

    /// Gives the first inputs their gradients, in order. Like those below it cannot fail, but can end a rule.
    pub fn give(&self, gradients: impl Operands) -> Result<()> {
        self.give_from(0, gradients)
    }

    /// Gives gradients to input `first` and those after it.
    pub fn give_from(&self, first: usize, gradients: impl Operands) -> Result<()> {
        let parts = gradients.handles(self.sketch).into_iter().map(Part::Dense);
        self.given.borrow_mut().extend((first..).zip(parts));
        Ok(())
    }

    pub fn give_part(&self, input: usize, part: Part<Expr>) -> Result<()> {
        self.given.borrow_mut().push((input, part.map(|expr| expr.handle)));
        Ok(())
    }

    /// Gives an input the gradient of an output that is equal to it, if there is one. A sparse one stays so.
    pub fn pass(&self, output: usize, input: usize) -> Result<()> {
        let total = self.sketch.total(&self.forward.upstream[output], self.output(output));
        total.map_or(Ok(()), |part| self.give_part(input, part))
    }

    /// Gives the first inputs gradients that have the output's shape, each summed over the axes that were broadcast.
    pub fn give_broadcast<const N: usize>(&self, gradients: [Expr<'a>; N]) -> Result<()> {
        let count = self.forward.inputs.len();
        let shapes: SmallVec<_, 3> = (0..count).map(|input| self.input(input).static_shape()).collect();
        let pair = (count == 2).then(|| self.inputs().map(Expr::shape));
        let pair = pair.map(|shapes: [_; 2]| (shapes, self.sketch.op("BroadcastGradientArgs", shapes)));
        for (input, gradient) in gradients.into_iter().enumerate() {
            let others = (0..count)
                .filter(|&other| !self.have_one_shape(self.forward.inputs[other], self.forward.inputs[input]));
            let others = others.map(|other| shapes[other].clone()).reduce(|a, b| a.broadcast(&b).unwrap_or_default());
            let summed = match (static_axes(&shapes[input], &others.unwrap_or(PartialShape::SCALAR)), pair) {
                (Some((axes, _)), _) if axes.is_empty() => gradient,
                (Some((axes, true)), _) => gradient.sum(axes),
                (Some((axes, false)), _) => gradient.sum(axes).reshape(self.input(input).shape()),
                (None, Some((shapes, axes))) => gradient.sum(axes.output(input)).reshape(shapes[input]),
                (None, None) => gradient.summed_to(self.input(input).shape(), self.output(0).shape()),
            };
            self.give_from(input, summed)?;
        }
        Ok(())
    }
}

impl Expr<'_> {
    /// Undoes a broadcast of `shape` to `whole`, which is this tensor's shape, by summing.
    pub fn summed_to(self, shape: Self, whole: Self) -> Self {
        self.sum(shape.op("BroadcastGradientArgs", whole)).reshape(shape)
    }
}

/// The axes of the result along which `other` repeats a tensor of `shape`, and whether `shape` lacks all of them.
fn static_axes(shape: &PartialShape, other: &PartialShape) -> Option<(Vec<i64>, bool)> {
    if other.rank() == Some(0) {
        return Some((Vec::new(), true));
    }
    let (sizes, others) = (shape.dims()?, other.dims()?);
    let added = others.len().saturating_sub(sizes.len());
    let mut axes = Vec::from_iter(0..added as i64);
    for ((axis, size), &other) in sizes.iter().enumerate().rev().zip(others.iter().rev()) {
        if other != Dim::ONE && size.get()? == 1 {
            axes.push((added + axis) as i64);
        }
    }
    let are_leading = axes.len() == added;
    Some((axes, are_leading))
}
