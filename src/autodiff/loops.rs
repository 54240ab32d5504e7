//! `While`: how its variables are found, and how it gets more.

use super::calls::{Callee, redefine};
use super::cycle::{self, Update, Variable};
use super::dead_values::find_guards;
use super::region::Region;
use super::scopes::{Role, Scopes, port, symbol};
use super::walk::{Site, Walk};
use crate::error::Result;
use crate::graph::{Body, Port};
use crate::op::symbolic::{Builder, Parts, Symbol};
use crate::op::{Fact, FunctionRef};
use crate::tensor::PartialShape;

pub fn differentiate(walk: &mut Walk, site: Site) -> Result<Vec<Parts>> {
    let (scopes, forward) = (&mut walk.scopes, site.forward);
    let function: &FunctionRef = forward.attrs.get("body")?;
    let invariants = invariants(
        &scopes.outermost().library.require(&function.name)?.instantiate(scopes.outermost(), &function.attrs)?,
    );
    let is_invariant = |index: usize| invariants.get(index) == Some(&true);
    let declares_shapes = !forward.attrs.get::<Vec<&PartialShape>>("output_shapes")?.is_empty();
    let fact = |index: usize| {
        let mut fact =
            scopes.fact(if is_invariant(index) { forward.inputs[index] } else { forward.outputs[index] }).clone();
        if !declares_shapes && !is_invariant(index) {
            fact.shape = PartialShape::UNKNOWN;
        }
        fact
    };
    let (facts, role) = (Vec::from_iter((0..forward.inputs.len()).map(fact)), cycle::body_role(scopes));
    let mut body = Callee::open(scopes, function, &Vec::from_iter(&facts), role)?;
    body.check_results(scopes, site)?;

    let mut variables = Vec::new();
    for (input, (&parameter, &next)) in body.arguments.iter().zip(&body.results).enumerate() {
        if is_invariant(input) {
            scopes.equate(symbol(body.scope, parameter), forward.inputs[input]);
        }
        let (next, upstream) = ((!is_invariant(input)).then_some(next), forward.upstream[input].clone());
        variables.push(Variable { input, parameter, next, last: forward.outputs[input], upstream });
    }
    let region = Region::new(body.scope, scopes.graph(body.scope), &body.results)?;
    find_guards(scopes, &region);
    let mut grow = |scopes: &mut Scopes, first: Symbol, update: Update| {
        let fact = scopes.fact(first).without_value();
        let parameter = scopes.within(body.scope, |scopes| scopes.argument(fact.clone()))?;
        let next = scopes.within(body.scope, |scopes| scopes.build(|sketch| update(sketch.symbol(parameter))))?;
        body.arguments.push(port(parameter));
        body.results.push(port(next));
        scopes.graph_mut(site.scope).grow_input(site.node, port(first))?;
        Ok(symbol(site.scope, scopes.graph_mut(site.scope).grow_output(site.node, fact)))
    };
    walk.scopes.callers.push((region.scope, function.name.clone()));
    let gradients = cycle::differentiate(walk, site, &region, &variables, &mut grow)?;
    walk.scopes.callers.pop();
    if body.arguments.len() > facts.len() {
        grow_functions(&mut walk.scopes, site, &body, &facts)?;
    }
    Ok(gradients)
}

/// For each variable, whether the body returns it as it came.
fn invariants(body: &Body) -> Vec<bool> {
    let origin = |mut result: Port| {
        while let node = body.graph.node(result.node)
            && node.op.name() == "Identity"
        {
            result = node.inputs[0];
        }
        result.node
    };
    body.results.iter().zip(0..).map(|(&result, argument)| origin(result) == argument).collect()
}

/// Gives the node a body and a test that take the variables that were added.
fn grow_functions(scopes: &mut Scopes, site: Site, body: &Callee, original: &[Fact]) -> Result<()> {
    let role = Role::Once { caller: (site.scope, site.node), exports: Vec::new() };
    let mut test = Callee::open(scopes, site.forward.attrs.get("cond")?, &Vec::from_iter(original), role)?;
    for &added in &body.arguments[original.len()..] {
        let fact = scopes.fact(symbol(body.scope, added)).clone();
        test.arguments.push(port(scopes.within(test.scope, |scopes| scopes.argument(fact))?));
    }
    let (test, body) = (test.define(scopes)?, body.define(scopes)?);
    redefine(scopes, site, "T", |attrs| {
        attrs.set("cond", test.reference());
        attrs.set("body", body.reference());
    });
    Ok(())
}
