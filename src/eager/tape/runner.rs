//! Runs sketched ops at once.

use std::sync::Arc;

use crate::eager::{Context, Value, Values};
use crate::error::Result;
use crate::op::symbolic::{Builder, Part, Parts, Sketch, Symbol, Symbols};
use crate::op::{Attrs, Expr, Fact, OpType};
use crate::resource::{self, Variable};
use crate::tensor::Tensor;

/// It holds every value that it has met, so each one lasts for one small job.
pub struct Runner<'a> {
    context: &'a Context,
    values: Vec<(Value, Fact)>,
}

/// A value's dtype and shape and, for a variable's handle, those of the variable.
pub fn fact_of(value: &Tensor) -> Fact {
    let plain = |tensor: &Tensor| Fact::new(tensor.dtype(), tensor.shape().into());
    let held = resource::object(value).and_then(|object| object.get::<Variable>()?.read().ok());
    let mut fact = plain(value);
    fact.contents = held.map(|held| [plain(&held)].into());
    fact
}

impl<'a> Runner<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, values: Vec::new() }
    }

    pub fn symbol(&mut self, value: &Value) -> Symbol {
        // Rules may take known elements for constants, which is right only where they have no gradient.
        let fact = if value.dtype().is_integer() { Fact::of(Tensor::clone(value)) } else { fact_of(value) };
        self.values.push((value.clone(), fact));
        Symbol { scope: 0, node: self.values.len() as u32 - 1, output: 0 }
    }

    pub fn symbols(&mut self, values: &[Value]) -> Symbols {
        values.iter().map(|value| self.symbol(value)).collect()
    }

    pub fn parts(&mut self, parts: &[Part<Value>]) -> Parts {
        parts.iter().map(|part| part.clone().map(|value| self.symbol(&value))).collect()
    }

    pub fn value(&self, symbol: Symbol) -> Value {
        self.values[symbol.node as usize].0.clone()
    }

    /// What `draw` makes of `value`.
    pub fn compute(mut self, value: &Value, draw: impl for<'s> FnOnce(Expr<'s>) -> Expr<'s>) -> Result<Value> {
        let symbol = self.symbol(value);
        Sketch::on(&mut self, |sketch| draw(sketch.symbol(symbol)).build()).map(|result| self.value(result))
    }

    /// The sum of `parts`, which are the gradient of `of`: zeros if there are none.
    pub fn dense(mut self, parts: &[Part<Value>], of: &Value) -> Result<Value> {
        let parts = self.parts(parts);
        self.compute(of, |of| of.sketch.dense(&parts, of))
    }
}

impl Builder for Runner<'_> {
    fn op_type(&self, name: &str) -> Result<Arc<OpType>> {
        self.context.op_type(name)
    }

    fn fact(&self, symbol: Symbol) -> &Fact {
        &self.values[symbol.node as usize].1
    }

    fn constant(&mut self, value: Tensor) -> Result<Symbol> {
        Ok(self.symbol(&value.into()))
    }

    fn apply(&mut self, op: Arc<OpType>, inputs: &[Symbol], attrs: Attrs) -> Result<Symbols> {
        let inputs: Values = inputs.iter().map(|&input| self.value(input)).collect();
        let outputs = self.context.run(&self.context.prepare(&op, &attrs, &inputs)?, &inputs)?;
        Ok(self.symbols(&outputs))
    }
}
