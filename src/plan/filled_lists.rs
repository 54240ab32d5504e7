//! Finds the shape of a list that a loop fills. A graph leaves its length and its batch size open, and without them
//! nothing after a recurrent layer would have a static shape.

use foldhash::HashMap;

use super::ir::{Node, Value, Values, Work};
use crate::op::NodeView;
use crate::ops::List;
use crate::tensor::{Dims, PartialShape};

/// A list that was reserved, and in which only items of one shape have been set since.
pub struct Filled {
    length: usize,
    declared: PartialShape,
    item: Dims,
}

/// The outputs of a loop that are such lists.
pub fn find(node: &Node, values: &Values) -> Vec<(Value, Filled)> {
    let Work::Loop { parameters, blocks } = &node.work else { return Vec::new() };
    let [test, body] = &**blocks;
    let keeps_length = |node: &&Node| {
        node.op_name() == "TensorListSetItem"
            && node.call().is_some_and(|call| call.attrs.get("resize_if_index_out_of_bounds").ok() == Some(false))
    };
    let items_set: HashMap<_, _> =
        body.nodes.iter().filter(keeps_length).map(|set| ((set.inputs[0], set.outputs[0]), set.inputs[2])).collect();
    let positions: HashMap<_, _> = parameters.iter().zip(0..).collect();
    let filled = |result: &Value| {
        let position: usize = *positions.get(result)?;
        let item = items_set.get(&(*result, body.results[position]))?;
        let first = List::any(values.constant(node.inputs[position])?).ok()?;
        let (length, declared, item) = (first.items.len(), first.shape.clone(), values[*item].fact.shape.to_dims()?);
        first.items.iter().all(Option::is_none).then_some(Filled { length, declared, item })
    };
    node.outputs
        .iter()
        .zip(&test.results[1..])
        .filter_map(|(&output, result)| Some((output, filled(result)?)))
        .collect()
}

impl Filled {
    /// The shape that a `TensorListStack` of the list gives, given the one that its op infers.
    pub fn stacked(&self, stack: NodeView, inferred: &PartialShape) -> Option<PartialShape> {
        stack.constant(1)?;
        let with_length = |item: &PartialShape| PartialShape::from(&[self.length][..]).concat(item);
        let declared = inferred.merge(&with_length(&self.declared)).ok()?;
        // The loop may have set no item. Then the stack has the declared shape, or fails if that is not whole.
        match declared.to_dims() {
            Some(_) => Some(declared),
            None => declared.merge(&with_length(&self.item[..].into())).ok(),
        }
    }
}
