//! Function calls. The gradient's nodes go beside the call, not into a function, so sparse gradients stay sparse.

use std::sync::Arc;

use super::dead_values::find_guards;
use super::region::{Ports, Region};
use super::scopes::{Role, ScopeId, Scopes, stem, symbol};
use super::walk::{Gradients, Site, Walk};
use crate::error::Result;
use crate::graph::{Function, NodeId, Outline, Port};
use crate::op::symbolic::{Builder, Part, Parts, Symbol};
use crate::op::{AttrValue, Attrs, Fact, FunctionRef};

/// A function's body, open as a forward scope. What is added to it goes into a new function.
pub struct Callee {
    pub scope: ScopeId,
    name: String,
    pub arguments: Vec<Port>,
    pub results: Vec<Port>,
    effects: Vec<NodeId>,
}

impl Callee {
    pub fn open(scopes: &mut Scopes, function: &FunctionRef, arguments: &[&Fact], role: Role) -> Result<Self> {
        let caller = scopes.outermost();
        let body = caller.library.require(&function.name)?.instantiate_for(caller, &function.attrs, arguments)?;
        let taken = body.graph.nodes()[..body.arguments].iter().map(|node| node.outputs[0].dtype);
        let fits = taken.eq(arguments.iter().map(|fact| fact.dtype.base()));
        require!(fits, "the inputs do not match the arguments of function '{}'", function.name)?;
        Ok(Self {
            arguments: (0..body.arguments as NodeId).map(|node| Port { node, index: 0 }).collect(),
            scope: scopes.open(body.graph, role),
            name: function.name.clone(),
            results: body.results,
            effects: body.effects,
        })
    }

    /// The body of a call or a branch, whose arguments are the node's inputs from number `first` on.
    pub fn open_once(scopes: &mut Scopes, site: Site, function: &FunctionRef, first: usize) -> Result<Self> {
        let inputs = &site.forward.inputs[first..];
        let facts: Vec<_> = inputs.iter().map(|&input| scopes.fact(input).clone()).collect();
        let role = Role::Once { caller: (site.scope, site.node), exports: Vec::new() };
        let callee = Self::open(scopes, function, &Vec::from_iter(&facts), role)?;
        callee
            .arguments
            .iter()
            .zip(inputs)
            .for_each(|(&inner, &outer)| scopes.equate(symbol(callee.scope, inner), outer));
        callee.check_results(scopes, site).map(|()| callee)
    }

    pub fn check_results(&self, scopes: &Scopes, site: Site) -> Result<()> {
        let dtype = |value: Symbol| scopes.fact(value).dtype.base();
        let returned = self.results.iter().map(|&result| dtype(symbol(self.scope, result)));
        let fits = returned.eq(site.forward.outputs.iter().map(|&output| dtype(output)));
        require!(fits, "the outputs do not match the results of function '{}'", self.name)
    }

    /// The gradients of the arguments, where `upstream` has those of the results.
    pub fn reverse(&self, walk: &mut Walk, upstream: &[Parts], wanted: &[bool]) -> Result<Vec<Parts>> {
        let graph = walk.scopes.graph(self.scope);
        let region = Region::new(self.scope, graph, &self.results)?;
        let mut active: Ports = self.arguments.iter().zip(wanted).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
        region.activate(graph, &mut active);
        let mut gradients = Gradients::default();
        for (result, parts) in self.results.iter().zip(upstream).filter(|(result, _)| active.contains(result)) {
            gradients.entry(*result).or_default().extend(parts);
        }
        find_guards(&mut walk.scopes, &region);
        walk.scopes.callers.push((self.scope, self.name.clone()));
        walk.reverse(&region, &active, &mut gradients)?;
        walk.scopes.callers.pop();
        let taken = self.arguments.iter().map(|argument| gradients.remove(argument).unwrap_or_default());
        taken.map(|parts| walk.scopes.lift_parts(parts)).collect()
    }

    /// Each value that the gradient needs, and the caller's output for it.
    pub fn exports(&self, scopes: &mut Scopes) -> Vec<(Port, Port)> {
        if let Role::Once { exports, .. } = scopes.role(self.scope) { exports.clone() } else { Vec::new() }
    }

    pub fn define(&self, scopes: &mut Scopes) -> Result<Arc<Function>> {
        let Self { arguments, results, effects, .. } = self;
        scopes.define(self.scope, &format!("{}_forward", stem(&self.name)), Outline { arguments, results, effects })
    }
}

/// Gives a node that has grown the attributes that match: `dtypes` names that of its outputs' types.
pub fn redefine(scopes: &mut Scopes, site: Site, dtypes: &str, change: impl FnOnce(&mut Attrs)) {
    let (graph, mut attrs) = (scopes.graph_mut(site.scope), Attrs::clone(site.forward.attrs));
    let outputs = &graph.node(site.node).outputs;
    attrs.set(dtypes, outputs.iter().map(|output| output.dtype).collect::<AttrValue>());
    if attrs.find("output_shapes").is_some() {
        attrs.set("output_shapes", outputs.iter().map(|output| output.shape.clone()).collect::<AttrValue>());
    }
    change(&mut attrs);
    graph.redefine(site.node, site.op.clone(), attrs);
}

pub fn differentiate(walk: &mut Walk, site: Site) -> Result<Vec<Parts>> {
    let (forward, is_direct) = (site.forward, site.op.op.is_none());
    let function = match is_direct {
        true => FunctionRef { name: forward.op.to_owned(), attrs: Attrs::clone(forward.attrs) },
        false => forward.attrs.get::<&FunctionRef>("f")?.clone(),
    };
    if let Some(declared) = walk.scopes.outermost().library.gradient_of(&function.name).cloned() {
        let inputs = [forward.inputs, &dense_upstream(&mut walk.scopes, site)?].concat();
        return call(&mut walk.scopes, &declared, function.attrs, &inputs).map(as_gradients);
    }
    let mut callee = Callee::open_once(&mut walk.scopes, site, &function, 0)?;
    let gradients = callee.reverse(walk, forward.upstream, forward.wanted)?;
    let scopes = &mut walk.scopes;
    let exports = callee.exports(scopes);
    if !exports.is_empty() {
        callee.results.extend(exports.iter().map(|export| export.0));
        let grown = callee.define(scopes)?;
        match is_direct {
            true => scopes.graph_mut(site.scope).redefine(site.node, grown.op_type.clone(), Attrs::default()),
            false => redefine(scopes, site, "Tout", |attrs| attrs.set("f", grown.reference())),
        }
    }
    Ok(gradients)
}

/// The gradient of each output, with zeros for those that have none.
pub fn dense_upstream(scopes: &mut Scopes, site: Site) -> Result<Vec<Symbol>> {
    let outputs = site.forward.upstream.iter().zip(site.forward.outputs);
    outputs.map(|(parts, &output)| scopes.dense(parts, output)).collect()
}

pub fn call(scopes: &mut Scopes, function: &Function, attrs: Attrs, inputs: &[Symbol]) -> Result<Vec<Symbol>> {
    Ok(scopes.apply(function.op_type.clone(), inputs, attrs)?.into_vec())
}

fn as_gradients(values: Vec<Symbol>) -> Vec<Parts> {
    values.into_iter().map(|value| [Part::Dense(value)].into()).collect()
}
