//! Element-wise formulas, evaluated block by block so that intermediate values never leave the cache.
//!
//! One op is a formula of one [`Function`]; fusing ops is extending the formula. A function only ever sees
//! contiguous blocks, so broadcasting is written once, for every dtype.

mod bound;
mod broadcast;
mod function;
mod program;

pub use self::bound::Bound;
pub use self::broadcast::broadcast_shape;
pub use self::function::Function;
pub use self::program::{MOST_TERMS, Program};
use crate::error::Result;
use crate::tensor::{DType, Element, Tensor};

/// A value within a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    index: usize,
    pub dtype: DType,
}

enum Definition {
    /// The program's input of this number.
    Input(usize),
    Constant(Tensor),
    Apply(Function, Vec<Term>),
}

/// An expression under construction. [`Program::new`] makes it runnable.
#[derive(Default)]
pub struct Formula {
    terms: Vec<(DType, Definition)>,
    inputs: usize,
}

impl Formula {
    fn define(&mut self, dtype: DType, definition: Definition) -> Term {
        self.terms.push((dtype, definition));
        Term { index: self.terms.len() - 1, dtype }
    }

    /// The next of the tensors that the program is given when it runs.
    pub fn input(&mut self, dtype: DType) -> Term {
        self.inputs += 1;
        self.define(dtype, Definition::Input(self.inputs - 1))
    }

    pub fn constant(&mut self, value: Tensor) -> Term {
        self.define(value.dtype(), Definition::Constant(value))
    }

    pub fn scalar<T: Element>(&mut self, value: T) -> Result<Term> {
        Ok(self.constant(Tensor::scalar(value)?))
    }

    /// Panics unless the arguments have the dtypes that `function` takes.
    pub fn apply(&mut self, function: Function, arguments: &[Term]) -> Term {
        assert!(function.accepts(arguments.iter().map(|term| term.dtype)), "a function got the wrong dtypes");
        self.define(function.result(), Definition::Apply(function, arguments.to_vec()))
    }

    /// How many terms there are; a program holds at most [`MOST_TERMS`].
    pub fn size(&self) -> usize {
        self.terms.len()
    }
}
