//! The gradient of a loop of either generation: a `While` that runs as often, and meets the iterations in reverse.

use super::gradient_fact;
use super::region::{Ports, Region};
use super::scopes::{Role, ScopeId, Scopes, Stack, list_fact, port, symbol};
use super::walk::{Gradients, Site, Walk};
use crate::error::Result;
use crate::graph::{Outline, Port, while_attrs};
use crate::op::symbolic::{Builder, Part, Parts, Sketch, Symbol};
use crate::op::{Expr, Fact};
use crate::tensor::{DType, PartialShape};

/// A value that goes round a forward loop.
pub struct Variable {
    /// Which of the loop's inputs starts it.
    pub input: usize,
    /// Its value as the body starts, and as it ends. An invariant has no `next`.
    pub parameter: Port,
    pub next: Option<Port>,
    /// Its value after the loop, and the gradient of that.
    pub last: Symbol,
    pub upstream: Parts,
}

/// Gives a variable's next value from its present one, in the forward body.
pub type Update<'a> = &'a dyn for<'s> Fn(Expr<'s>) -> Expr<'s>;

/// Adds a variable to the forward loop, from its first value, and returns its last.
pub type Grow<'a> = &'a mut dyn FnMut(&mut Scopes, Symbol, Update) -> Result<Symbol>;

/// A variable of the backward loop.
struct Carried {
    first: Symbol,
    parameter: Symbol,
    next: Symbol,
}

/// Which outputs of the backward loop have an input's gradient.
enum Outcome {
    Dense(usize),
    /// Lists of indices and of values, from this output on.
    Rows(usize),
}

/// The role for a loop's body, with a new scope for the gradient's.
pub fn body_role(scopes: &mut Scopes) -> Role {
    Role::Repeated { backward: scopes.open_backward(), stacks: Vec::new() }
}

pub fn differentiate(
    walk: &mut Walk,
    site: Site,
    body: &Region,
    variables: &[Variable],
    grow: Grow,
) -> Result<Vec<Parts>> {
    let Role::Repeated { backward, .. } = *walk.scopes.role(body.scope) else { unreachable!("the body is a loop's") };
    let inputs = site.forward.inputs;
    let (active, carriers) = analyse(&walk.scopes, body, variables, site.forward.wanted);
    let (mut gradients, mut parameters) = (Gradients::default(), Vec::new());
    for variable in &carriers {
        let fact = gradient_fact(walk.scopes.fact(symbol(body.scope, variable.parameter)));
        let parameter = walk.scopes.within(backward, |scopes| scopes.argument(fact))?;
        gradients.entry(variable.next.expect("a carrier changes")).or_default().push(Part::Dense(parameter));
        parameters.push(parameter);
    }
    walk.within(backward, |walk| walk.reverse(body, &active, &mut gradients))?;

    let scopes = &mut walk.scopes;
    let (mut carried, mut outcomes, mut given) = (Vec::new(), Vec::new(), vec![Parts::new(); inputs.len()]);
    for (variable, parameter) in carriers.into_iter().zip(parameters) {
        let (parts, of) =
            (gradients.remove(&variable.parameter).unwrap_or_default(), symbol(body.scope, variable.parameter));
        let next = scopes.within(backward, |scopes| scopes.dense(&parts, of))?;
        outcomes.push((variable.input, Outcome::Dense(carried.len())));
        carried.push(Carried { first: scopes.dense(&variable.upstream, variable.last)?, parameter, next });
    }
    for variable in variables.iter().filter(|variable| variable.next.is_none()) {
        given[variable.input].extend(&variable.upstream);
        if let Some(parts) = gradients.remove(&variable.parameter).filter(|parts| !parts.is_empty()) {
            outcomes.push((variable.input, accumulate(scopes, backward, parts, inputs[variable.input], &mut carried)?));
        }
    }
    if carried.is_empty() {
        return Ok(given);
    }
    let outputs = add_backward(scopes, [site.scope, body.scope, backward], carried, grow)?;
    for (input, outcome) in outcomes {
        given[input].push(match outcome {
            Outcome::Dense(output) => Part::Dense(outputs[output]),
            Outcome::Rows(output) => joined_rows(scopes, [outputs[output], outputs[output + 1]], inputs[input])?,
        });
    }
    Ok(given)
}

/// The body's active outputs, and the variables that carry a gradient from one iteration to the one before.
fn analyse<'v>(
    scopes: &Scopes,
    body: &Region,
    variables: &'v [Variable],
    wanted: &[bool],
) -> (Ports, Vec<&'v Variable>) {
    let changing = || variables.iter().filter_map(|variable| Some((variable, variable.next?)));
    let mut active: Ports = variables.iter().filter(|each| wanted[each.input]).map(|each| each.parameter).collect();
    until_settled(&mut active, |active| {
        body.activate(scopes.graph(body.scope), active);
        let fed = Vec::from_iter(changing().filter(|(_, next)| active.contains(next)));
        active.extend(fed.into_iter().map(|(variable, _)| variable.parameter));
    });
    let carriers = |useful: &Ports| {
        let is_needed = |variable: &Variable| !variable.upstream.is_empty() || useful.contains(&variable.parameter);
        Vec::from_iter(changing().map(|pair| pair.0).filter(|each| active.contains(&each.parameter) && is_needed(each)))
    };
    let mut useful = Ports::default();
    until_settled(&mut useful, |useful| {
        useful.extend(carriers(useful).into_iter().filter_map(|variable| variable.next));
        body.trace_back(&active, useful);
    });
    let carriers = carriers(&useful);
    (active, carriers)
}

fn until_settled(ports: &mut Ports, mut extend: impl FnMut(&mut Ports)) {
    let mut count = usize::MAX;
    while std::mem::replace(&mut count, ports.len()) != ports.len() {
        extend(ports);
    }
}

/// Sums an invariant's gradient over the iterations. Rows are only collected, so a look-up stays sparse.
fn accumulate(
    scopes: &mut Scopes,
    backward: ScopeId,
    mut parts: Parts,
    of: Symbol,
    carried: &mut Vec<Carried>,
) -> Result<Outcome> {
    let (output, fact) = (carried.len(), gradient_fact(scopes.fact(of)));
    let rows = scopes.within(backward, |scopes| {
        Sketch::on(scopes, |sketch| {
            sketch.rows(&parts).map(|[indices, values]| Ok([indices.build()?, values.build()?])).transpose()
        })
    })?;
    let Some(rows) = rows else {
        let parameter = scopes.within(backward, |scopes| scopes.argument(fact))?;
        parts.insert(0, Part::Dense(parameter));
        let next = scopes.within(backward, |scopes| scopes.dense(&parts, of))?;
        carried.push(Carried { first: scopes.dense(&[], of)?, parameter, next });
        return Ok(Outcome::Dense(output));
    };
    for item in rows {
        let dtype = scopes.fact(item).dtype;
        let parameter = scopes.within(backward, |scopes| scopes.argument(list_fact(dtype, PartialShape::UNKNOWN)))?;
        let next = scopes.within(backward, |scopes| scopes.build(|sketch| pushed(sketch.symbol(parameter), item)))?;
        carried.push(Carried { first: empty_list(scopes, dtype, &PartialShape::UNKNOWN)?, parameter, next });
    }
    Ok(Outcome::Rows(output))
}

fn joined_rows(scopes: &mut Scopes, [indices, values]: [Symbol; 2], of: Symbol) -> Result<Part<Symbol>> {
    Sketch::on(scopes, |sketch| {
        let (of, no_lengths) = (sketch.symbol(of), sketch.zeros([0], DType::I64));
        let join = |list, shape: Expr, dtype: DType| {
            sketch.symbol(list).op("TensorListConcatV2", (shape, no_lengths)).with("element_dtype", dtype).build()
        };
        let shape = sketch.concat(([-1], of.shape().starting_at(1)), 0);
        Ok(Part::Rows {
            indices: join(indices, sketch.literal([-1]), DType::I64)?,
            values: join(values, shape, of.held().0)?,
        })
    })
}

fn empty_list(scopes: &mut Scopes, dtype: DType, shape: &PartialShape) -> Result<Symbol> {
    scopes.build(|sketch| sketch.op("EmptyTensorList", (sketch.partial_shape(shape), -1)).with("element_dtype", dtype))
}

fn pushed(list: Expr, item: Symbol) -> Expr {
    list.op("TensorListPushBack", list.sketch.symbol(item))
}

/// Adds the backward loop, and to the forward one a counter and the stacks. Returns the last values of `carried`.
fn add_backward(
    scopes: &mut Scopes,
    [outer, body, backward]: [ScopeId; 3],
    mut carried: Vec<Carried>,
    grow: Grow,
) -> Result<Vec<Symbol>> {
    let zero = scopes.within(outer, |scopes| scopes.build(|sketch| sketch.literal(0)))?;
    let parameter = scopes.within(backward, |scopes| scopes.argument(Fact::new(DType::I32, PartialShape::SCALAR)))?;
    let next = scopes.within(backward, |scopes| scopes.build(|sketch| sketch.symbol(parameter) - 1))?;
    let counter = carried.len();
    carried.push(Carried { first: grow(scopes, zero, &|count| count + 1)?, parameter, next });
    // Reaching a forward value may add a stack.
    let results = carried.iter().map(|each| scopes.within(backward, |scopes| scopes.reach(each.next)));
    let mut results = results.collect::<Result<Vec<_>>>()?;

    let Role::Repeated { stacks, .. } = scopes.role(body) else { unreachable!("the body is a loop's") };
    for Stack { value, before, after } in std::mem::take(stacks) {
        let Fact { dtype, shape, .. } = scopes.fact(value).without_value().dereferenced();
        let empty = scopes.within(outer, |scopes| empty_list(scopes, dtype, &shape))?;
        carried.push(Carried {
            first: grow(scopes, empty, &|list| pushed(list, value))?,
            parameter: before,
            next: after,
        });
        results.push(port(after));
    }
    for first in scopes.captures(backward) {
        let parameter = symbol(backward, scopes.within(backward, |scopes| scopes.reach(first))?);
        carried.push(Carried { first, parameter, next: parameter });
        results.push(port(parameter));
    }

    let facts: Vec<_> = carried.iter().map(|each| scopes.fact(each.parameter).without_value()).collect();
    let arguments = &Vec::from_iter(carried.iter().map(|each| port(each.parameter)));
    let body = scopes.define(backward, "loop_gradient", Outline { arguments, results: &results, effects: &[] })?;
    // The test has the same arguments, so it can be cut from the same graph.
    let goes_on =
        |scopes: &mut Scopes| scopes.build(|sketch| sketch.symbol(carried[counter].parameter).op("Greater", 0));
    let results = &[port(scopes.within(backward, goes_on)?)];
    let test = scopes.define(backward, "loop_gradient_test", Outline { arguments, results, effects: &[] })?;
    let (op, attrs) = while_attrs(&test, &body, &facts);
    Ok(scopes.apply(scopes.op_type(op)?, &Vec::from_iter(carried.iter().map(|each| each.first)), attrs)?.into_vec())
}
