//! TensorFlow 1's loops: how their variables are found, and how they get more.

use std::sync::Arc;

use foldhash::HashMap;

use super::cycle::{self, Update, Variable};
use super::dead_values;
use super::region::Region;
use super::scopes::{ScopeId, Scopes, port, symbol};
use super::walk::{Site, Walk};
use crate::error::Result;
use crate::graph::frames::{back_edge, is_loop_switch};
use crate::graph::{Graph, NodeId, Port, UNCONNECTED};
use crate::op::symbolic::{Builder, Parts, Symbol};
use crate::op::{AttrValue, Attrs};

/// What a new variable of a loop needs.
struct Frame {
    outer: ScopeId,
    inner: ScopeId,
    condition: Port,
    /// Those of one of its `Enter`s.
    attrs: Attrs,
    /// Those of its `Exit`s, if it is in a branch of another body.
    guards: Option<Arc<[Port]>>,
}

/// `body` is the loop's frame, but still under the scope around it.
pub fn differentiate(walk: &mut Walk, site: Site, body: &Region) -> Result<Vec<Parts>> {
    let (scopes, outer, forward) = (&mut walk.scopes, site.scope, site.forward);
    let graph = scopes.graph(outer);
    let mut upstream = HashMap::<NodeId, (Symbol, Parts)>::default();
    for (&exit, parts) in forward.outputs.iter().zip(forward.upstream) {
        let merge = merge_behind(graph, exit.node).ok_or_else(|| irregular(graph, exit.node))?;
        upstream.entry(merge).or_insert((exit, Parts::new())).1.extend(parts);
    }
    let switch = graph.node(site.node).inputs[0].node;
    let (condition, attrs) = (graph.node(switch).inputs[1], Attrs::clone(&graph.node(body.enters()[0]).attrs));
    let pivot = scopes.within(outer, |scopes| {
        scopes.build(|sketch| sketch.symbol(symbol(outer, Port { node: switch, index: 1 })).op("Identity", ()))
    })?;
    let role = cycle::body_role(scopes);
    let frame = Frame {
        outer,
        inner: scopes.open_frame(outer, pivot.node, role),
        condition,
        attrs,
        guards: scopes.guards_of(forward.outputs[0]),
    };
    let body = Region { scope: frame.inner, ..body.clone() };
    dead_values::find_guards(scopes, &body);

    let mut inputs: HashMap<NodeId, usize> = body.enters().iter().copied().zip(0..).collect();
    let mut variables = Vec::new();
    for &merge in body.merges() {
        let (graph, parameter) = (scopes.graph(outer), Port { node: merge, index: 0 });
        let next = back_edge(graph, graph.node(merge)).map(|next| graph.node(next.node).inputs[0]);
        let input = graph.node(merge).inputs.iter().find_map(|first| inputs.remove(&first.node));
        let input = input.ok_or_else(|| irregular(graph, merge))?;
        let (last, upstream) = match upstream.remove(&merge) {
            Some(known) => known,
            None => (frame.exit(scopes, parameter)?.1, Parts::new()),
        };
        variables.push(Variable { input, parameter, next, last, upstream });
    }
    for (input, &enter) in body.enters().iter().enumerate().filter(|(_, enter)| inputs.contains_key(enter)) {
        let (parameter, last) = (Port { node: enter, index: 0 }, forward.inputs[input]);
        scopes.equate(symbol(frame.inner, parameter), last);
        variables.push(Variable { input, parameter, next: None, last, upstream: Parts::new() });
    }
    cycle::differentiate(walk, site, &body, &variables, &mut |scopes, first, update| frame.grow(scopes, first, update))
}

/// The head of the variable that leaves by `exit`.
fn merge_behind(graph: &Graph, exit: NodeId) -> Option<NodeId> {
    let switch = Some(graph.node(graph.node(exit).inputs[0].node)).filter(|switch| is_loop_switch(graph, switch))?;
    back_edge(graph, graph.node(switch.inputs[0].node)).map(|_| switch.inputs[0].node)
}

fn irregular(graph: &Graph, node: NodeId) -> crate::error::Error {
    error!(Unimplemented, "'{}' is not part of a chain of Enter, Merge, Switch and Exit", graph.node(node).name)
}

impl Frame {
    fn add(&self, scopes: &mut Scopes, op: &str, inputs: &[Port], mut attrs: Attrs) -> Result<Port> {
        attrs.set("T", scopes.fact(symbol(self.inner, inputs[0])).dtype.base());
        let op = scopes.op_type(op)?;
        scopes.within(self.inner, |scopes| Ok(port(scopes.add(scopes.draft(op, inputs.iter().copied(), attrs))?[0])))
    }

    /// A variable's value in the body, and after the loop.
    fn exit(&self, scopes: &mut Scopes, merge: Port) -> Result<(Symbol, Symbol)> {
        let switch = self.add(scopes, "Switch", &[merge, self.condition], Attrs::default())?;
        let exit = self.add(scopes, "Exit", &[switch], Attrs::default())?;
        scopes.guards.extend(self.guards.clone().map(|guards| (symbol(self.outer, exit), guards)));
        Ok((symbol(self.inner, Port { index: 1, ..switch }), symbol(self.outer, exit)))
    }

    fn grow(&self, scopes: &mut Scopes, first: Symbol, update: Update) -> Result<Symbol> {
        let [mut entering, mut merging] = [(); 2].map(|()| Attrs::default());
        for name in ["frame_name", "parallel_iterations"] {
            entering.set(name, self.attrs.value(name)?.clone());
        }
        merging.set("N", AttrValue::Int(2));
        let enter = self.add(scopes, "Enter", &[port(first)], entering)?;
        let merge = self.add(scopes, "Merge", &[enter, UNCONNECTED], merging)?;
        let (parameter, last) = self.exit(scopes, merge)?;
        let next = scopes.within(self.inner, |scopes| scopes.build(|sketch| update(sketch.symbol(parameter))))?;
        let next = self.add(scopes, "NextIteration", &[port(next)], Attrs::default())?;
        scopes.graph_mut(self.inner).connect(next, Port { index: 1, ..merge }).map(|()| last)
    }
}
