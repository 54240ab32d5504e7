//! `If` and `Case`. The gradient is a branch on the same selector.

use std::sync::Arc;

use foldhash::HashSet;

use super::calls::{Callee, redefine};
use super::scopes::{ScopeId, Scopes, dummy, port};
use super::walk::{Site, Walk};
use crate::error::Result;
use crate::graph::{Function, Outline, Port};
use crate::op::symbolic::{Builder, Part, Parts, Sketch, Symbol};
use crate::op::{AttrValue, Attrs, FunctionRef};
use crate::tensor::DType;

struct Branch {
    forward: Callee,
    backward: ScopeId,
    /// For each input after the selector.
    gradients: Vec<Parts>,
}

/// How all the branches return the gradient of one input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Absent,
    Rows,
    Dense,
}

impl Form {
    fn of(part: &Part<Symbol>) -> Self {
        if matches!(part, Part::Rows { .. }) { Self::Rows } else { Self::Dense }
    }
}

pub fn differentiate(walk: &mut Walk, site: Site) -> Result<Vec<Parts>> {
    let (forward, is_case) = (site.forward, site.forward.op.ends_with("Case"));
    let functions: Vec<&FunctionRef> = match is_case {
        true => forward.attrs.get("branches")?,
        false => vec![forward.attrs.get("then_branch")?, forward.attrs.get("else_branch")?],
    };
    let mut branches = Vec::new();
    for function in functions {
        let (callee, backward) = (Callee::open_once(&mut walk.scopes, site, function, 1)?, walk.scopes.open_backward());
        let gradients = walk.within(backward, |walk| callee.reverse(walk, forward.upstream, &forward.wanted[1..]))?;
        branches.push(Branch { forward: callee, backward, gradients });
    }
    let scopes = &mut walk.scopes;
    let form = |input: usize| branches.iter().flat_map(|branch| &branch.gradients[input]).map(Form::of).max();
    let forms: Vec<_> = (0..forward.inputs.len() - 1).map(|input| form(input).unwrap_or(Form::Absent)).collect();
    if forms.iter().all(|&form| form == Form::Absent) {
        return grow_forward(scopes, site, branches).map(|()| Vec::new());
    }
    let results = branches.iter().map(|branch| {
        scopes.within(branch.backward, |scopes| results(scopes, &branch.gradients, &forms, &forward.inputs[1..]))
    });
    let results = results.collect::<Result<Vec<_>>>()?;
    let mut outputs = add_backward(scopes, site, &branches, &results)?.into_iter();
    grow_forward(scopes, site, branches)?;

    let mut next = || outputs.next().expect("the branches return each form");
    let gradients = forms.into_iter().map(|form| match form {
        Form::Absent => Parts::new(),
        Form::Rows => [Part::Rows { indices: next(), values: next() }].into(),
        Form::Dense => [Part::Dense(next())].into(),
    });
    Ok([Parts::new()].into_iter().chain(gradients).collect())
}

/// What one backward branch returns.
fn results(scopes: &mut Scopes, gradients: &[Parts], forms: &[Form], inputs: &[Symbol]) -> Result<Vec<Port>> {
    let results = Sketch::on(scopes, |sketch| {
        let mut results = Vec::new();
        for ((parts, form), input) in gradients.iter().zip(forms).zip(inputs.iter().map(|&input| sketch.symbol(input)))
        {
            let no_rows = || {
                let shape = sketch.concat(([0], input.shape().starting_at(1)), 0);
                [sketch.zeros([0], DType::I64), sketch.zeros(shape, input.held().0)]
            };
            match form {
                Form::Absent => {}
                Form::Rows => results.extend(sketch.rows(parts).unwrap_or_else(no_rows)),
                Form::Dense => results.push(sketch.dense(parts, input)),
            }
        }
        results.into_iter().map(|result| result.build()).collect::<Result<Vec<_>>>()
    })?;
    results.into_iter().map(|result| scopes.reach(result)).collect()
}

fn add_backward(scopes: &mut Scopes, site: Site, branches: &[Branch], results: &[Vec<Port>]) -> Result<Vec<Symbol>> {
    let (mut captures, mut seen) = (Vec::new(), HashSet::default());
    branches.iter().for_each(|branch| captures.extend(scopes.captures(branch.backward)));
    captures.retain(|&capture| seen.insert(capture));
    let (mut functions, mut facts) = (Vec::new(), Vec::new());
    for (branch, results) in branches.iter().zip(results) {
        let arguments = captures.iter().map(|&capture| scopes.within(branch.backward, |scopes| scopes.reach(capture)));
        let arguments = &arguments.collect::<Result<Vec<_>>>()?;
        functions.push(scopes.define(
            branch.backward,
            "branch_gradient",
            Outline { arguments, results, effects: &[] },
        )?);
        let own = results.iter().map(|&result| scopes.graph(branch.backward).fact(result).cloned());
        facts.push(own.collect::<Result<Vec<_>>>()?);
    }
    let either = |result: usize| facts.iter().fold(facts[0][result].clone(), |fact, own| fact.relax(&own[result]));
    let outputs: Vec<_> = (0..facts[0].len()).map(either).collect();
    let (is_case, selector, mut attrs) = (site.forward.op.ends_with("Case"), site.forward.inputs[0], Attrs::default());
    set_branches(&mut attrs, &functions, is_case);
    attrs.set("Tin", captures.iter().map(|&capture| scopes.fact(capture).dtype.base()).collect::<AttrValue>());
    attrs.set("Tout", outputs.iter().map(|output| output.dtype.base()).collect::<AttrValue>());
    attrs.set("output_shapes", outputs.into_iter().map(|output| output.shape).collect::<AttrValue>());
    if !is_case {
        attrs.set("Tcond", scopes.fact(selector).dtype.base());
    }
    let purity = if functions.iter().any(|function| function.is_stateful()) { "" } else { "Stateless" };
    let op = scopes.op_type(&[purity, if is_case { "Case" } else { "If" }].concat())?;
    Ok(scopes.apply(op, &[&[selector], &*captures].concat(), attrs)?.into_vec())
}

/// Makes the node return what its gradient needs. A branch gives dummies for the values of the others.
fn grow_forward(scopes: &mut Scopes, site: Site, branches: Vec<Branch>) -> Result<()> {
    let added = scopes.graph(site.scope).node(site.node).outputs[site.forward.outputs.len()..].to_vec();
    if added.is_empty() {
        return Ok(());
    }
    let mut functions = Vec::new();
    for Branch { forward: mut callee, .. } in branches {
        let mut exports = callee.exports(scopes).into_iter().peekable();
        for fact in &added {
            let own = exports.next_if(|export| export.1.index as usize == callee.results.len());
            let dummy = |scopes: &mut Scopes| scopes.build(|sketch| dummy(sketch, fact));
            callee.results.push(own.map_or_else(|| scopes.within(callee.scope, dummy).map(port), |own| Ok(own.0))?);
        }
        functions.push(callee.define(scopes)?);
    }
    redefine(scopes, site, "Tout", |attrs| set_branches(attrs, &functions, site.forward.op.ends_with("Case")));
    Ok(())
}

fn set_branches(attrs: &mut Attrs, functions: &[Arc<Function>], is_case: bool) {
    let references = functions.iter().map(|function| function.reference());
    if is_case {
        attrs.set("branches", references.collect::<AttrValue>());
    } else {
        ["then_branch", "else_branch"]
            .into_iter()
            .zip(references)
            .for_each(|(name, function)| attrs.set(name, function));
    }
}
