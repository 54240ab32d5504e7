//! Reverse-mode differentiation of graphs, in time linear in their size. The ops supply the rules.

mod branches;
mod calls;
mod custom;
mod cycle;
mod dead_values;
mod frames;
mod loops;
mod region;
mod saved;
mod scopes;
mod walk;

use std::sync::Arc;

pub use self::custom::{CustomRule, Exercise, has_custom_rule, register, rules_version};
use self::region::{Ports, Region};
pub use self::saved::SavedGradient;
use self::scopes::{OUTERMOST, Scopes};
use self::walk::{Gradients, Walk};
use crate::error::Result;
use crate::graph::{Graph, Port, Writer, check_node_name};
use crate::memory::with_stack;
use crate::op::Fact;
use crate::op::symbolic::{Builder, Part, Parts, Symbol};
use crate::tensor::DType;

/// A tensor to differentiate, and its own gradient, which is ones if there is none.
pub type Seed = (Port, Option<Port>);

/// The gradient of the sum of `seeds` by each of `sources`; `None` where none arrives. The new nodes go under
/// `prefix`, which must be unused, or else under `gradients`, `gradients_1` and so on in this thread's name scope. On
/// failure there are none.
pub fn add_gradients(
    graph: &mut Graph,
    prefix: Option<&str>,
    seeds: &[Seed],
    sources: &[Port],
) -> Result<Vec<Option<Port>>> {
    let default = graph.name_scope() + "gradients";
    let scope = prefix.map_or_else(|| graph.unused_scope(&default), str::to_owned);
    check_node_name(&scope).map_err(|error| error.within(format_args!("the prefix '{scope}'")))?;
    require!(prefix.is_none() || !graph.has_scope(&scope), "the graph already has a node or a scope named '{scope}'")?;
    check_reachable(graph, seeds, sources)?;
    check_no_seed_is_an_index(graph, seeds)?;
    let first_new = graph.nodes().len();
    graph.transaction(|graph| {
        let gradients = differentiate(graph, &scope, seeds, sources)?;
        let mut writer = Writer::new(graph, scope.clone());
        let mut total = |parts: &Parts, source: Port| {
            let total = writer.value(|sketch| sketch.dense(parts, sketch.symbol(source.into())))?;
            // Callers look for their results under the prefix.
            if total.node as usize >= first_new {
                Ok(total)
            } else {
                writer.value(|sketch| sketch.symbol(total.into()).op("Identity", ()))
            }
        };
        gradients
            .iter()
            .zip(sources)
            .map(|(parts, &source)| (!parts.is_empty()).then(|| total(parts, source)).transpose())
            .collect()
    })
}

/// The parts of each source's gradient, with new nodes under the name scope `scope`. It must run in a transaction.
pub fn differentiate(graph: &mut Graph, scope: &str, seeds: &[Seed], sources: &[Port]) -> Result<Vec<Parts>> {
    // The walk recurses as deeply as calls nest, and the caller's thread may have a small stack.
    const STACK_BYTES: usize = 8 << 20;
    graph.ensure_room_to_walk()?;
    let region = Region::new(OUTERMOST, graph, &Vec::from_iter(seeds.iter().map(|seed| seed.0)))?;
    check_ends(graph, &region, seeds, sources)?;
    let mut active: Ports = sources.iter().copied().collect();
    region.activate(graph, &mut active);
    let (mut walk, mut gradients) = (Walk::new(Scopes::new(graph, format!("{scope}/")), scope), Gradients::default());
    for &(seed, given) in seeds.iter().filter(|seed| active.contains(&seed.0)) {
        let start = given.map_or_else(|| ones_like(&mut walk.scopes, seed.into()), |given| Ok(given.into()))?;
        gradients.entry(seed).or_default().push(Part::Dense(start));
    }
    with_stack(STACK_BYTES / 2, STACK_BYTES, || walk.reverse(&region, &active, &mut gradients))?;
    for function in walk.scopes.into_functions() {
        Arc::make_mut(&mut graph.library).add(function, graph.registry)?;
    }
    Ok(sources.iter().map(|source| gradients.get(source).cloned().unwrap_or_default()).collect())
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

/// Other integers, such as shapes, just have no gradient. This one is a predicted class, taken for a loss by mistake.
fn check_no_seed_is_an_index(graph: &Graph, seeds: &[Seed]) -> Result<()> {
    let index =
        seeds.iter().map(|seed| graph.node(seed.0.node)).find(|node| matches!(node.op.name(), "ArgMax" | "ArgMin"));
    index.map_or(Ok(()), |node| {
        let op = node.op.name();
        Err(node.blame(error!(NotFound, "No gradient defined for op: {op}, whose result is an index")))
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
