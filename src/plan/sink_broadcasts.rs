//! Lets element-wise ops read what is about to be broadcast, and not the copies. The gradient of a sum or a mean
//! starts with such a broadcast; what follows it then works on the small tensor for as long as it can.

use foldhash::HashMap;

use super::ir::{Node, Program, Value, ValueList, Values};
use crate::error::Result;
use crate::op::{Attrs, Fact, Registry};
use crate::tensor::{DType, PartialShape, Tensor};

/// Returns whether there were broadcasts. Those that nothing reads any more are left for `prune`.
pub fn sink(program: &mut Program, registry: &Registry) -> Result<bool> {
    let mut sinker = Sinker { values: &mut program.values, registry, sources: HashMap::default(), nodes: Vec::new() };
    let mut pending = vec![&mut program.root];
    while let Some(block) = pending.pop() {
        std::mem::take(&mut block.nodes).into_iter().try_for_each(|node| sinker.visit(node))?;
        block.nodes = std::mem::take(&mut sinker.nodes);
        pending.extend(block.nodes.iter_mut().flat_map(Node::blocks_mut));
    }
    Ok(!sinker.sources.is_empty())
}

struct Sinker<'a> {
    values: &'a mut Values,
    registry: &'a Registry,
    /// For each value that only repeats another, that one. Both have static shapes.
    sources: HashMap<Value, Value>,
    nodes: Vec<Node>,
}

impl Sinker<'_> {
    fn shape(&self, value: Value) -> &PartialShape {
        &self.values[value].fact.shape
    }

    fn visit(&mut self, node: Node) -> Result<()> {
        if node.op_name() == "AddN" || node.call().is_some_and(|call| call.is(|op| op.broadcasts)) {
            node.inputs.iter().try_for_each(|&input| self.note_if_uniform(input))?;
        }
        let is_static =
            |node: &Node| node.inputs.iter().chain(&node.outputs).all(|&value| self.shape(value).to_dims().is_some());
        let reads_copies = !self.sources.is_empty() && node.inputs.iter().any(|input| self.sources.contains_key(input));
        match node.op_name() {
            "BroadcastTo" | "Tile" | "Fill" if node.is_free() && is_static(&node) => self.note_broadcast(node),
            "AddN" if reads_copies && node.is_free() && is_static(&node) && node.inputs.len() > 1 => {
                return self.add_in_pairs(node);
            }
            _ if reads_copies
                && node.is_free()
                && node.call().is_some_and(|call| call.is(|op| op.broadcasts))
                && is_static(&node) =>
            {
                return self.read_sources(node);
            }
            _ => self.nodes.push(node),
        }
        Ok(())
    }

    /// Folding has turned some broadcasts of a scalar into large constants.
    fn note_if_uniform(&mut self, value: Value) -> Result<()> {
        const LEAST_ELEMENTS: usize = 1024;
        let is_new = |constant: &&Tensor| {
            constant.len() >= LEAST_ELEMENTS && constant.dtype().is_plain() && !self.sources.contains_key(&value)
        };
        let Some(constant) = self.values.constant(value).filter(is_new) else { return Ok(()) };
        let (bytes, size) = (constant.bytes(), constant.dtype().size());
        if bytes[size..] == bytes[..bytes.len() - size] {
            let scalar = constant.window(0, &[]).deep_copy()?;
            self.sources.insert(value, self.values.add_constant(scalar));
        }
        Ok(())
    }

    fn note_broadcast(&mut self, mut node: Node) {
        let (source, output) = (node.inputs[usize::from(node.op_name() == "Fill")], node.outputs[0]);
        // An op on the source must not run, and perhaps fail, where one on the copies would have had nothing to do.
        let is_there = !self.values.is_uncertain(output) && self.shape(output).element_count().get() > Some(0);
        if is_there
            && self.values[source].fact.dtype.is_plain()
            && self.shape(source).broadcast(self.shape(output)).is_ok_and(|shape| shape == *self.shape(output))
        {
            self.sources.insert(output, self.sources.get(&source).copied().unwrap_or(source));
            // It cannot fail, so what waits for it need not.
            node.is_required = false;
        }
        self.nodes.push(node);
    }

    fn like(&self, model: &Node, op: &str, inputs: [Value; 2], output: Value) -> Result<Node> {
        model.calling(self.registry, self.values, op, &inputs, output, Attrs::default())
    }

    fn new_value(&mut self, like: Value, shape: PartialShape) -> Value {
        self.values.add(Fact::new(self.values[like].fact.dtype, shape), self.values[like].presence)
    }

    /// `AddN` does not broadcast. The copies are added first, while they are small. Half types would round too often.
    fn add_in_pairs(&mut self, node: Node) -> Result<()> {
        let (mut terms, output) = (node.inputs.clone(), node.outputs[0]);
        if !matches!(self.values[output].fact.dtype, DType::F32 | DType::F64) {
            self.nodes.push(node);
            return Ok(());
        }
        terms.sort_by_key(|term| !self.sources.contains_key(term));
        let mut total = terms[0];
        for (index, &term) in terms.iter().enumerate().skip(1) {
            let sum =
                if index + 1 == terms.len() { output } else { self.new_value(output, self.shape(output).clone()) };
            self.read_sources(self.like(&node, "AddV2", [total, term], sum)?)?;
            total = sum;
        }
        Ok(())
    }

    fn read_sources(&mut self, mut node: Node) -> Result<()> {
        let inputs: ValueList = node.inputs.iter().map(|input| *self.sources.get(input).unwrap_or(input)).collect();
        let shape = inputs.iter().try_fold(PartialShape::SCALAR, |shape, &input| shape.broadcast(self.shape(input)))?;
        let output = node.outputs[0];
        node.inputs = inputs;
        if shape == *self.shape(output) {
            self.nodes.push(node);
            return Ok(());
        }
        let sizes = Vec::from_iter(self.shape(output).dims().unwrap_or_default().iter().map(|size| size.to_i64()));
        let (small, sizes) = (self.new_value(output, shape), self.values.add_constant(Tensor::vector(&sizes)?));
        let broadcast = self.like(&node, "BroadcastTo", [small, sizes], output)?;
        node.outputs[0] = small;
        self.nodes.push(node);
        self.note_broadcast(broadcast);
        Ok(())
    }
}
