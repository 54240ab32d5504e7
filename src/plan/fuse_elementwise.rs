//! Joins element-wise nodes into formulas, so that a chain of them reads and writes memory once.

use foldhash::HashMap;

use super::ir::{Node, Readers, Slots, Value, ValueList, Values, Work};
use crate::compute::elementwise::{Formula, MOST_TERMS, Program, Term};
use crate::tensor::Dim;

/// The terms that a node usually adds: its result, and at most two operands from outside.
const TERMS_A_NODE: usize = 3;

pub fn fuse(nodes: &mut Slots, values: &Values, readers: &Readers) {
    // A group is named by its last node, and grows backwards over nodes that only the group reads.
    let mut group_of = vec![None; nodes.len()];
    let mut members: HashMap<usize, Vec<usize>> = HashMap::default();
    for (index, node) in nodes.iter().enumerate().rev() {
        let Some(node) = node.as_ref().filter(|node| is_fusable(node, values)) else { continue };
        let joinable = |readers: &[usize]| {
            let group: usize = group_of[readers[0]]?;
            let output = |index: usize| nodes[index].as_ref().map(|node| node.outputs[0]);
            let fits = members[&group].len() * TERMS_A_NODE < MOST_TERMS
                && readers.iter().all(|&reader| group_of[reader] == Some(group));
            (fits && !is_stretched(node.outputs[0], output(group)?, values)).then_some(group)
        };
        let group = readers.all(node.outputs[0]).and_then(joinable).unwrap_or(index);
        group_of[index] = Some(group);
        members.entry(group).or_default().push(index);
    }
    for (last, members) in members.into_iter().filter(|group| group.1.len() > 1) {
        let in_order: Vec<_> = members.iter().rev().filter_map(|&index| nodes[index].as_ref()).collect();
        let Some((program, inputs)) = compile(&in_order, values) else { continue };
        let is_required = in_order.iter().any(|node| node.is_required);
        let root = nodes[last].take().expect("a group ends in a node");
        members.into_iter().for_each(|index| nodes[index] = None);
        nodes[last] = Some(Node { work: Work::Formula(Box::new(program), None), inputs, is_required, ..root });
    }
}

/// Makes formulas of the lone element-wise ops of loops, so that they can run in place.
pub fn fuse_loops(nodes: &mut Slots, values: &Values, _: &Readers) {
    let loops = nodes.iter_mut().flatten().filter(|node| matches!(node.work, Work::Loop { .. }));
    let members = loops.flat_map(Node::blocks_mut).flat_map(|block| &mut block.nodes);
    members.for_each(|member| turn_into_formula(member, values));
}

/// Makes a formula of one node, with its constant inputs inside, if it is element-wise.
pub fn turn_into_formula(node: &mut Node, values: &Values) {
    if let Some((program, inputs)) = is_fusable(node, values).then(|| compile(&[node], values)).flatten() {
        (node.work, node.inputs) = (Work::Formula(Box::new(program), node.call().cloned()), inputs);
    }
}

fn is_fusable(node: &Node, values: &Values) -> bool {
    let accepts = |call| values.view(node, call, |view| call.is(|op| (op.is_fusable)(&view)));
    node.is_free() && node.call().is_some_and(|call| call.is(|op| op.formula.is_some()) && accepts(call))
}

/// Whether `value` is known to be broadcast on its way to `result`. Fused, it would be computed once for each copy.
fn is_stretched(value: Value, result: Value, values: &Values) -> bool {
    let (value, result) = (&values[value].fact.shape, &values[result].fact.shape);
    let Some(rank) = value.rank().zip(result.rank()).map(|ranks| ranks.1 as isize) else { return value != result };
    let is_single = |back: isize| value.rank() < Some(back as usize) || value.dim(-back) == Dim::ONE;
    (1..=rank).any(|back| is_single(back) && result.dim(-back) != Dim::ONE)
}

/// The nodes' program, and the values that it reads. `None` if it is too long, or has a node that cannot run.
fn compile(nodes: &[&Node], values: &Values) -> Option<(Program, ValueList)> {
    let (mut formula, mut inputs, mut result) = (Formula::default(), ValueList::new(), None);
    let mut terms = HashMap::<Value, Term>::default();
    for node in nodes {
        let mut term = |value: Value| {
            *terms.entry(value).or_insert_with(|| match values.constant(value) {
                Some(constant) => formula.constant(constant.clone()),
                None => {
                    inputs.push(value);
                    formula.input(values[value].fact.dtype)
                }
            })
        };
        let arguments: Vec<_> = node.inputs.iter().map(|&value| term(value)).collect();
        let call = node.call()?;
        let term =
            values.view(node, call, |view| call.op_type.op?.extend_formula(&view, &mut formula, &arguments).ok())?;
        terms.insert(node.outputs[0], term);
        result = Some(term);
    }
    (formula.size() <= MOST_TERMS).then_some(())?;
    Some((Program::new(formula, result?), inputs))
}
