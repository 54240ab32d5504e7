//! Values of a body that a TensorFlow 1 branch inside it may leave dead.
//!
//! A dead value would kill its stack or its call. So a dummy goes in its place, and the gradient makes it dead again.

use std::sync::Arc;

use foldhash::HashMap;

use super::region::Region;
use super::scopes::{self, Scopes, dummy, symbol};
use crate::error::Result;
use crate::graph::Port;
use crate::graph::frames::{Role, Unit, is_loop_switch};
use crate::op::symbolic::{Builder, Symbol};

/// Notes for each value of `body` the `Switch` outputs that must be alive for it to be, the outermost first.
pub fn find_guards(scopes: &mut Scopes, body: &Region) {
    let (graph, mut guards) = (scopes.graph(body.scope), HashMap::<Port, Arc<[Port]>>::default());
    for step in body.steps() {
        let node = if let Unit::Node(id) = step.unit { Some((id, graph.node(id))) } else { None };
        let waits = node.iter().flat_map(|node| &node.1.control_inputs).map(|&id| Port::control(id));
        let inherited = step.inputs.iter().copied().chain(waits).filter_map(|source| guards.get(&source));
        let deepest = inherited.max_by_key(|chain| chain.len()).cloned().unwrap_or_default();
        for output in step.outputs.iter().copied().chain(node.map(|node| Port::control(node.0))) {
            let chain = match node.map(|(_, node)| (Role::of(node), node)) {
                Some((Role::Switch, node)) if !is_loop_switch(graph, node) && output.index != Port::CONTROL => {
                    [&deepest[..], &[output]].concat().into()
                }
                Some((Role::Merge, _)) => deepest.split_last().map_or(&[][..], |(_, outer)| outer).into(),
                _ => deepest.clone(),
            };
            guards.extend((!chain.is_empty()).then_some((output, chain)));
        }
    }
    scopes.guards.extend(guards.into_iter().map(|(value, chain)| (symbol(body.scope, value), chain)));
}

/// In the backward body, what `value` was in the matching iteration: dead, if it was then.
pub fn replay(scopes: &mut Scopes, value: Symbol, guards: &[Port]) -> Result<Symbol> {
    let predicate = |guard: &Port| symbol(value.scope, scopes.graph(value.scope).node(guard.node).inputs[1]);
    let sides: Vec<_> = guards.iter().map(|guard| (predicate(guard), guard.index as usize)).collect();
    let fact = scopes.fact(value).clone();
    let padded = scopes.within(value.scope, |scopes| {
        scopes.build(|sketch| {
            let dummy = dummy(sketch, &fact);
            sides.iter().rev().fold(sketch.symbol(value), |value, &(predicate, side)| {
                value.op("Merge", dummy.op("Switch", sketch.symbol(predicate)).output(1 - side))
            })
        })
    })?;
    let repeats = matches!(scopes.role(value.scope), scopes::Role::Repeated { .. });
    let popped = if repeats { scopes.pop(padded)? } else { scopes.lift(padded)? };
    scopes.build(|sketch| {
        sides.iter().fold(sketch.symbol(popped), |value, &(predicate, side)| {
            value.op("Switch", sketch.symbol(predicate)).output(side)
        })
    })
}
