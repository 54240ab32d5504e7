//! Expressions of ops. They are lazy: only what a result needs reaches the builder, and errors wait until then.

use std::cell::{OnceCell, RefCell, RefMut};
use std::sync::Arc;

use smallvec::SmallVec;

use super::operands::Literal;
use super::{Builder, Operands, Symbol, Symbols};
use crate::error::{Error, Result};
use crate::op::{Argument, AttrValue, Attrs, Fact, Signature, Types};
use crate::tensor::DType;

/// One output of an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle {
    entry: u32,
    output: u32,
}

pub type Handles = SmallVec<Handle, 4>;

enum Entry {
    Built(Symbols),
    Literal(Literal),
    Pending(Pending),
}

struct Pending {
    op: &'static str,
    inputs: Handles,
    attrs: Attrs,
    /// For the attributes that are neither set nor implied by the inputs.
    inherited: Option<Arc<Attrs>>,
}

/// Hides the builder's type and lifetime from [`Expr`].
trait SharedBuilder {
    fn get(&self) -> RefMut<'_, dyn Builder + '_>;
}

impl<B: Builder> SharedBuilder for RefCell<&mut B> {
    fn get(&self) -> RefMut<'_, dyn Builder + '_> {
        RefMut::map(self.borrow_mut(), |builder| *builder as &mut dyn Builder)
    }
}

pub struct Sketch<'a> {
    builder: &'a dyn SharedBuilder,
    entries: RefCell<Vec<Entry>>,
    /// The first error met while answering a question about an expression.
    failure: OnceCell<Error>,
}

/// A tensor in a [`Sketch`]. It has the arithmetic operators, with numbers on either side.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub sketch: &'a Sketch<'a>,
    pub(super) handle: Handle,
}

impl Sketch<'_> {
    /// Lends `draw` a sketch on `builder`.
    pub fn on<R>(builder: &mut impl Builder, draw: impl FnOnce(&Sketch) -> Result<R>) -> Result<R> {
        let builder = RefCell::new(builder);
        let sketch = Sketch { builder: &builder, entries: RefCell::default(), failure: OnceCell::new() };
        let result = draw(&sketch);
        sketch.failure.into_inner().map_or(result, Err)
    }

    fn push(&self, entry: Entry) -> Expr<'_> {
        let mut entries = self.entries.borrow_mut();
        entries.push(entry);
        self.expr(Handle { entry: entries.len() as u32 - 1, output: 0 })
    }

    pub(super) fn expr(&self, handle: Handle) -> Expr<'_> {
        Expr { sketch: self, handle }
    }

    pub(super) fn push_literal(&self, literal: Literal) -> Handle {
        self.push(Entry::Literal(literal)).handle
    }

    pub(super) fn have_one_shape(&self, a: Symbol, b: Symbol) -> bool {
        self.builder.get().have_one_shape(a, b)
    }

    pub fn symbol(&self, symbol: Symbol) -> Expr<'_> {
        self.push(Entry::Built([symbol][..].into()))
    }

    /// A number, a vector of integers or a tensor. Numbers get their dtype from each op that reads them.
    pub fn literal(&self, value: impl Operands) -> Expr<'_> {
        self.expr(value.handles(self)[0])
    }

    /// The first output of an op. Its list arguments share the inputs that its other arguments leave.
    pub fn op(&self, op: &'static str, inputs: impl Operands) -> Expr<'_> {
        self.op_inheriting(op, inputs, None)
    }

    pub(super) fn op_inheriting(&self, op: &'static str, inputs: impl Operands, from: Option<Arc<Attrs>>) -> Expr<'_> {
        self.push(Entry::Pending(Pending {
            op,
            inputs: inputs.handles(self),
            attrs: Attrs::default(),
            inherited: from,
        }))
    }

    /// Builds an entry after those that it needs, without recursion.
    fn build(&self, root: u32) -> Result<()> {
        let (mut entries, mut builder) = (self.entries.borrow_mut(), self.builder.get());
        let mut wanted = SmallVec::<usize, 8>::from([root as usize]);
        while let Some(&index) = wanted.last() {
            let Entry::Pending(pending) = &entries[index] else {
                wanted.pop();
                continue;
            };
            let inputs = pending.inputs.iter().rev().map(|input| input.entry as usize);
            wanted.extend(inputs.filter(|&input| matches!(entries[input], Entry::Pending(_))));
            if wanted.last() == Some(&index) {
                entries[index] = Entry::Built(pending.build(&entries, &mut *builder)?);
            }
        }
        Ok(())
    }
}

impl Entry {
    /// `dtype` is for a literal, which otherwise has its natural one.
    fn symbol(&self, output: u32, dtype: Option<DType>, builder: &mut dyn Builder) -> Result<Symbol> {
        match self {
            Self::Literal(literal) => builder.constant(literal.to_tensor(dtype)?),
            Self::Built(outputs) if (output as usize) < outputs.len() => Ok(outputs[output as usize]),
            _ => Err(error!(Internal, "an expression uses output {output} of an op that has none")),
        }
    }
}

impl Pending {
    fn build(&self, entries: &[Entry], builder: &mut dyn Builder) -> Result<Symbols> {
        let (op, mut attrs) = (builder.op_type(self.op)?, self.attrs.clone());
        let signature = &op.signature;
        let arguments = split(signature, &attrs, &self.inputs);
        let resolve = |input: &Handle, dtype, builder: &mut dyn Builder| {
            entries[input.entry as usize].symbol(input.output, dtype, builder)
        };
        let is_literal = |input: &&Handle| matches!(entries[input.entry as usize], Entry::Literal(_));
        // Tensors settle the type attributes first, and literals then follow them.
        for (argument, inputs) in arguments.clone() {
            if let (Types::Attr(name), Some(input)) = (&argument.types, inputs.iter().find(|input| !is_literal(input)))
                && attrs.find(name).is_none()
            {
                let symbol = resolve(input, None, builder)?;
                attrs.set(name, builder.fact(symbol).dtype.base());
            }
        }
        let mut symbols = SmallVec::<Symbol, 4>::new();
        for (argument, inputs) in arguments {
            let dtype = match &argument.types {
                Types::Fixed(dtype) => Some(*dtype),
                Types::Attr(name) if attrs.find(name).is_some() => Some(attrs.get(name)?),
                _ => None,
            };
            let start = symbols.len();
            inputs.iter().try_for_each(|input| resolve(input, dtype, builder).map(|symbol| symbols.push(symbol)))?;
            let dtypes = symbols[start..].iter().map(|&symbol| builder.fact(symbol).dtype);
            signature.infer_attrs(argument, dtypes, &mut attrs).map_err(|error| error.within(self.op))?;
        }
        for (name, value) in self.inherited.iter().flat_map(|inherited| inherited.iter()) {
            if signature.attribute(name).is_some() && attrs.find(name).is_none() {
                attrs.set(name, value.clone());
            }
        }
        builder.apply(op, &symbols, attrs)
    }
}

/// Each argument with its inputs. Lists whose length no attribute gives share what is left equally.
fn split<'a>(
    signature: &'a Signature,
    attrs: &Attrs,
    mut inputs: &'a [Handle],
) -> impl Iterator<Item = (&'a Argument, &'a [Handle])> + Clone + use<'a> {
    let lengths: SmallVec<_, 4> = signature.inputs.iter().map(|argument| argument.length(attrs).ok()).collect();
    let open = lengths.iter().filter(|length| length.is_none()).count();
    let share = inputs.len().saturating_sub(lengths.iter().flatten().sum()) / open.max(1);
    signature
        .inputs
        .iter()
        .zip(lengths)
        .map(move |(argument, length)| (argument, inputs.split_off(..length.unwrap_or(share)).unwrap_or_default()))
}

impl<'a> Expr<'a> {
    /// An op whose first input is this.
    pub fn op(self, op: &'static str, others: impl Operands) -> Self {
        self.sketch.op(op, (self, others))
    }

    /// Sets an attribute of the op that this comes from, which must not have been built or asked about yet.
    pub fn with(self, name: &str, value: impl Into<AttrValue>) -> Self {
        match &mut self.sketch.entries.borrow_mut()[self.handle.entry as usize] {
            Entry::Pending(pending) => pending.attrs.set(name, value),
            _ => _ = self.sketch.failure.set(error!(Internal, "attribute '{name}' is set on a finished op")),
        }
        self
    }

    /// Another output of the same op.
    pub fn output(self, index: usize) -> Self {
        self.sketch.expr(Handle { output: index as u32, ..self.handle })
    }

    pub fn outputs<const N: usize>(self) -> [Self; N] {
        std::array::from_fn(|index| self.output(index))
    }

    /// Hands the builder the ops that this needs.
    pub fn build(self) -> Result<Symbol> {
        let Sketch { builder, entries, .. } = self.sketch;
        self.sketch.build(self.handle.entry)?;
        entries.borrow()[self.handle.entry as usize].symbol(self.handle.output, None, &mut *builder.get())
    }

    /// As [`Self::build`], for an op that may have no outputs.
    pub fn build_op(self) -> Result<()> {
        self.sketch.build(self.handle.entry)
    }

    /// What is known of the tensor. Asking builds it, so prefer to ask about tensors that exist already.
    pub fn fact(self) -> Fact {
        let fact = self.build().map(|symbol| self.sketch.builder.get().fact(symbol).clone());
        fact.map_err(|error| self.sketch.failure.set(error)).unwrap_or_default()
    }
}
