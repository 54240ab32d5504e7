//! Computations written as ops, whether they then become a graph's nodes or run at once. Gradients are written so.

mod backward;
mod operands;
mod part;
mod sketch;
mod vocabulary;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::backward::{Backward, Forward, Gradient, GradientFn};
pub use self::operands::Operands;
pub use self::part::{Part, Parts};
pub use self::sketch::{Expr, Sketch};
use super::{Attrs, Fact, OpType};
use crate::error::Result;
use crate::tensor::Tensor;

/// A tensor, as a [`Builder`] numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub scope: u32,
    pub node: u32,
    pub output: u32,
}

pub type Symbols = SmallVec<Symbol, 2>;

/// Where ops go.
pub trait Builder {
    fn op_type(&self, name: &str) -> Result<Arc<OpType>>;

    fn fact(&self, symbol: Symbol) -> &Fact;

    /// Whether two tensors are known to have one shape in every run, whatever that is.
    fn have_one_shape(&self, a: Symbol, b: Symbol) -> bool {
        a == b
    }

    fn constant(&mut self, value: Tensor) -> Result<Symbol>;

    /// `attrs` has the types and lengths that the inputs imply, but no defaults yet.
    fn apply(&mut self, op: Arc<OpType>, inputs: &[Symbol], attrs: Attrs) -> Result<Symbols>;
}
