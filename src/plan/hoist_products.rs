//! Takes a recurrent layer's input products out of its loop. One product of all the steps' inputs reads the weights
//! once, where a product for each step waits for all of them every time.

use foldhash::HashMap;

use super::ir::{Node, Presence, Program, Value, Values, Work};
use crate::error::Result;
use crate::op::{Attrs, Fact, Registry};
use crate::tensor::{DType, PartialShape, Tensor};

/// With more rows a step, its own product is efficient already.
const MOST_ROWS: usize = 16;
const MOST_ELEMENTS: usize = 16 << 20;

/// Returns whether it moved any. What nothing reads any more is left for `prune`.
pub fn hoist(program: &mut Program, registry: &Registry) -> Result<bool> {
    let (values, mut pending, mut moved) = (&mut program.values, vec![&mut program.root], false);
    while let Some(block) = pending.pop() {
        // For each list that was made of a tensor, that tensor.
        let mut sequences = HashMap::default();
        for mut node in std::mem::take(&mut block.nodes) {
            if node.op_name() == "TensorListFromTensor" && !values.is_uncertain(node.outputs[0]) {
                sequences.insert(node.outputs[0], node.inputs[0]);
            }
            if let Work::Loop { blocks, .. } = &mut node.work {
                let mut hoister = Hoister { values, registry, sequences: &sequences, before: &mut block.nodes };
                moved |= hoister.hoist_from(&mut blocks[1].nodes)?;
            }
            block.nodes.push(node);
        }
        pending.extend(block.nodes.iter_mut().flat_map(Node::blocks_mut));
    }
    Ok(moved)
}

struct Hoister<'a> {
    values: &'a mut Values,
    registry: &'a Registry,
    sequences: &'a HashMap<Value, Value>,
    /// The nodes before the loop.
    before: &'a mut Vec<Node>,
}

impl Hoister<'_> {
    fn hoist_from(&mut self, body: &mut [Node]) -> Result<bool> {
        let (mut steps, count) = (HashMap::default(), self.before.len());
        for node in body.iter_mut().filter(|node| node.is_free()) {
            match node.op_name() {
                "TensorListGetItem" => steps
                    .extend(self.sequences.get(&node.inputs[0]).map(|&all| (node.outputs[0], [all, node.inputs[1]]))),
                "MatMul" => {
                    let Some(&[sequence, index]) = steps.get(&node.inputs[0]) else { continue };
                    let Some(shape) = self.shape_of_products(node, sequence) else { continue };
                    *node = self.hoist_product(node, sequence, index, shape)?;
                }
                _ => {}
            }
        }
        Ok(self.before.len() > count)
    }

    /// `None` unless the product is worth moving, and cannot fail.
    fn shape_of_products(&self, product: &Node, sequence: Value) -> Option<[usize; 3]> {
        let (weights, attrs) = (self.values.constant(product.inputs[1])?, &product.call()?.attrs);
        let is_plain = ["transpose_a", "transpose_b"].iter().all(|name| attrs.get(name).ok() == Some(false));
        let (&[steps, rows, depth], &[height, columns]) =
            (&self.values[sequence].fact.shape.to_dims()?[..], weights.shape())
        else {
            return None;
        };
        let fits = depth == height && weights.dtype().is_float() && weights.dtype() == self.values[sequence].fact.dtype;
        let gains =
            steps > 1 && rows <= MOST_ROWS && (steps.saturating_mul(rows)).saturating_mul(columns) <= MOST_ELEMENTS;
        (is_plain && fits && gains).then_some([steps, rows, columns])
    }

    /// Returns the node that takes the product's place.
    fn hoist_product(&mut self, product: &Node, sequence: Value, index: Value, shape: [usize; 3]) -> Result<Node> {
        let (dtype, any_shape) = (self.values[sequence].fact.dtype, self.values.add_constant(Tensor::scalar(-1)?));
        let all = self.values.add(Fact::new(dtype, shape[..].into()), Presence::Certain);
        let list = self.values.add(Fact::new(DType::VARIANT, PartialShape::SCALAR), Presence::Certain);
        let mut typed = Attrs::default();
        typed.set("element_dtype", dtype);
        let call = |op, inputs: &[Value], output, attrs| {
            product.calling(self.registry, self.values, op, inputs, output, attrs)
        };
        self.before.push(call("BatchMatMulV2", &[sequence, product.inputs[1]], all, Attrs::default())?);
        self.before.push(call("TensorListFromTensor", &[all, any_shape], list, typed.clone())?);
        call("TensorListGetItem", &[list, index, any_shape], product.outputs[0], typed)
    }
}
