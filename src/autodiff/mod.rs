//! Reverse-mode differentiation of graphs, in time linear in their size. The ops supply the rules.

mod branches;
mod calls;
mod custom;
mod cycle;
mod dead_values;
mod frames;
mod loops;
mod region;
mod scopes;
mod walk;

use std::sync::Arc;

pub use self::custom::{CustomRule, Exercise, register};
use self::region::{Ports, Region};
use self::scopes::{OUTERMOST, Scopes, port, symbol};
use self::walk::{Gradients, Walk};
use crate::error::Result;
use crate::graph::{Graph, Port, check_node_name};
use crate::op::symbolic::{Builder, Part, Parts, Sketch, Symbol};
use crate::op::{Expr, Fact};
use crate::tensor::DType;

/// A tensor to differentiate, and its own gradient, which is ones if there is none.
pub type Seed = (Port, Option<Port>);

/// The gradient of the sum of `seeds` by each of `sources`; `None` where none arrives. The new nodes go under
/// `prefix`, which must be unused, or else under `gradients`, `gradients_1` and so on. On failure there are none.
pub fn add_gradients(
    graph: &mut Graph,
    prefix: Option<&str>,
    seeds: &[Seed],
    sources: &[Port],
) -> Result<Vec<Option<Port>>> {
    let scope = prefix.map_or_else(|| graph.unused_scope("gradients"), str::to_owned);
    check_node_name(&scope).map_err(|error| error.within(format_args!("the prefix '{scope}'")))?;
    require!(prefix.is_none() || !graph.has_scope(&scope), "the graph already has a node or a scope named '{scope}'")?;
    check_reachable(graph, seeds, sources)?;
    let first_new = graph.nodes().len();
    extend(graph, &scope, seeds, sources, |sketch, sources, gradients| {
        let finish = |(parts, &source): (&Parts, &Expr)| {
            let total = sketch.dense(parts, source);
            // Callers look for their results under the prefix.
            let is_new = total.build()?.node as usize >= first_new;
            if is_new { total } else { total.op("Identity", ()) }.build().map(port)
        };
        gradients.iter().zip(sources).map(|pair| (!pair.0.is_empty()).then(|| finish(pair)).transpose()).collect()
    })
}

/// Differentiates under the name scope `scope`, and lets `finish` add more nodes there, given the sources and their
/// gradients. The symbols are the graph's outputs: see [`output`]. On failure the graph is as it was.
pub fn extend<R>(
    graph: &mut Graph,
    scope: &str,
    seeds: &[Seed],
    sources: &[Port],
    finish: impl for<'s> FnOnce(&'s Sketch<'s>, &[Expr<'s>], &[Parts]) -> Result<R>,
) -> Result<R> {
    // The walk recurses as deeply as calls nest, and the caller's thread may have a small stack.
    const STACK_BYTES: usize = 8 << 20;
    let differentiate = |graph: &mut Graph| {
        let region = Region::new(OUTERMOST, graph, &Vec::from_iter(seeds.iter().map(|seed| seed.0)))?;
        check_ends(graph, &region, seeds, sources)?;
        let mut active: Ports = sources.iter().copied().collect();
        region.activate(graph, &mut active);
        let (mut walk, mut gradients) =
            (Walk::new(Scopes::new(graph, format!("{scope}/")), scope), Gradients::default());
        for &(seed, given) in seeds.iter().filter(|seed| active.contains(&seed.0)) {
            let start = given.map(|given| Ok(symbol(OUTERMOST, given)));
            let start = start.unwrap_or_else(|| ones_like(&mut walk.scopes, symbol(OUTERMOST, seed)))?;
            gradients.entry(seed).or_default().push(Part::Dense(start));
        }
        walk.reverse(&region, &active, &mut gradients)?;
        let found: Vec<_> = sources.iter().map(|source| gradients.get(source).cloned().unwrap_or_default()).collect();
        let result = Sketch::on(&mut walk.scopes, |sketch| {
            finish(
                sketch,
                &Vec::from_iter(sources.iter().map(|&source| sketch.symbol(symbol(OUTERMOST, source)))),
                &found,
            )
        })?;
        for function in walk.scopes.into_functions() {
            Arc::make_mut(&mut graph.library).add(function, graph.registry)?;
        }
        Ok(result)
    };
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, || graph.transaction(differentiate))
}

/// The graph's output behind a symbol that [`extend`] gave.
pub fn output(value: Symbol) -> Port {
    port(value)
}

fn ones_like(scopes: &mut Scopes, value: Symbol) -> Result<Symbol> {
    let dtype = scopes.fact(value).dtype.base();
    scopes.build(|sketch| sketch.op("Fill", (sketch.symbol(value).shape(), sketch.scalar(1.0, dtype))))
}

/// What is known of a value's gradient. That of a handle is like its variable.
fn gradient_fact(fact: &Fact) -> Fact {
    match fact.contents.as_deref() {
        Some([held]) if fact.dtype == DType::RESOURCE => held.clone(),
        _ => fact.without_value().dereferenced(),
    }
}

fn check_reachable(graph: &Graph, seeds: &[Seed], sources: &[Port]) -> Result<()> {
    let reached = graph.ancestors(seeds.iter().map(|seed| seed.0), |port| port.index == Port::CONTROL);
    sources.iter().try_for_each(|source| {
        let name = &graph.node(source.node).name;
        require!(
            reached.binary_search(&source.node).is_ok(),
            "node '{name}' is unreachable from the outputs, which do not depend on it"
        )
    })
}

fn check_ends(graph: &Graph, region: &Region, seeds: &[Seed], sources: &[Port]) -> Result<()> {
    for &end in sources.iter().chain(seeds.iter().map(|seed| &seed.0)) {
        graph.fact(end)?;
        let is_outside = region.layout.schedule.output_frame(graph, end.node) == 0;
        require!(is_outside, "'{}' is inside a loop, and so has no single value", graph.node(end.node).name)?;
    }
    for (seed, given) in seeds.iter().filter_map(|&(seed, given)| Some((seed, given?))) {
        let (expected, found, name) =
            (gradient_fact(graph.fact(seed)?), graph.fact(given)?, &graph.node(seed.node).name);
        let (dtype, shape) = (expected.dtype, expected.shape);
        require!(
            found.dtype.base() == dtype,
            "'{name}' is {dtype} {shape}, but its given gradient is {}",
            found.dtype
        )?;
    }
    Ok(())
}
