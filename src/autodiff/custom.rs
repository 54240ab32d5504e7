//! Gradients that users supply, as code that builds a graph.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;

use super::calls::{call, dense_upstream};
use super::scopes::Scopes;
use super::walk::Site;
use crate::error::Result;
use crate::graph::{Draft, Function, GRADIENT_OP_TYPE, Graph, NodeId, Outline, Port};
use crate::op::symbolic::{Builder, Part, Parts, Symbol};
use crate::op::{Attrs, OpType};

/// A graph that holds a copy of one node, and placeholders for its inputs and for its outputs' gradients.
pub struct Exercise {
    pub graph: Graph,
    pub node: NodeId,
    pub upstream: Vec<Port>,
}

/// Adds the gradient of each input, or of some, to the exercise's graph.
pub type CustomRule = dyn Fn(&mut Exercise) -> Result<Vec<Option<Port>>> + Send + Sync;

static RULES: LazyLock<RwLock<HashMap<String, Arc<CustomRule>>>> = LazyLock::new(RwLock::default);
static VERSION: AtomicU64 = AtomicU64::new(0);

/// Sets or removes, for the whole process, the rule for the op type or the `_gradient_op_type` called `name`.
pub fn register(name: &str, rule: Option<Arc<CustomRule>>) {
    match rule {
        Some(rule) => RULES.write().insert(name.to_owned(), rule),
        None => RULES.write().remove(name),
    };
    VERSION.fetch_add(1, Ordering::Release);
}

/// Grows with every change to the rules.
pub fn rules_version() -> u64 {
    VERSION.load(Ordering::Acquire)
}

/// Whether a node's gradient may be another than its op's own.
pub fn has_custom_rule(op: &OpType, attrs: &Attrs) -> bool {
    requested_rule(attrs).is_some() || RULES.read().contains_key(op.name())
}

/// The name of the rule that a node asks for in place of its op's.
pub fn requested_rule(attrs: &Attrs) -> Option<&str> {
    attrs.get_or(GRADIENT_OP_TYPE, "").ok().filter(|name| !name.is_empty())
}

/// `None` if the node has no custom gradient.
pub fn differentiate(scopes: &mut Scopes, site: Site) -> Result<Option<Vec<Parts>>> {
    let requested = requested_rule(site.forward.attrs);
    let registered = requested.into_iter().chain([site.forward.op]).find_map(|name| RULES.read().get(name).cloned());
    if let Some(rule) = registered {
        return apply_rule(scopes, site, &*rule).map(Some);
    }
    requested.map_or(Ok(None), |name| super::saved::differentiate(scopes, site, name))
}

fn apply_rule(scopes: &mut Scopes, site: Site, rule: &CustomRule) -> Result<Vec<Parts>> {
    let (forward, upstream, mut graph) = (site.forward, dense_upstream(scopes, site)?, scopes.outermost().sibling());
    let mut stand_ins = |values: &[Symbol], name| {
        values.iter().map(|&value| graph.add_placeholder(name, scopes.fact(value).clone())).collect::<Result<Vec<_>>>()
    };
    let (inputs, given) = (stand_ins(forward.inputs, "forward/input")?, stand_ins(&upstream, "forward/upstream")?);
    let node =
        graph.add(Draft::new("forward/op".into(), site.op.clone(), inputs.clone(), Attrs::clone(forward.attrs)))?;
    let mut exercise = Exercise { graph, node, upstream: given.clone() };
    let mut answers = rule(&mut exercise)?;
    let graph = exercise.graph;
    answers.iter_mut().zip(forward.wanted).for_each(|(answer, &is_wanted)| *answer = answer.filter(|_| is_wanted));
    for (index, (answer, &input)) in answers.iter().zip(forward.inputs).enumerate() {
        let expected = super::gradient_fact(scopes.fact(input));
        let Some(found) = answer.map(|answer| graph.fact(answer)).transpose()? else { continue };
        let fits = found.dtype.base() == expected.dtype && found.shape.agrees(&expected.shape);
        let (dtype, shape) = (expected.dtype, expected.shape);
        require!(fits, "the custom gradient of input {index} is {} {}, not {dtype} {shape}", found.dtype, found.shape)?;
    }

    // The answers become a function of just the values that they read.
    let outputs = (0..forward.outputs.len() as u32).map(|index| Port { node, index });
    let offered: Vec<(Port, Symbol)> = inputs
        .into_iter()
        .chain(outputs)
        .chain(given)
        .zip([forward.inputs, forward.outputs, &upstream].concat())
        .collect();
    let results = &Vec::from_iter(answers.iter().copied().flatten());
    let added = graph.ancestors(results.iter().copied(), |port| port.node <= node);
    let read: HashSet<_> = added.iter().flat_map(|&id| &graph.node(id).inputs).chain(results).collect();
    let (arguments, values): (Vec<_>, Vec<_>) = offered.into_iter().filter(|(port, _)| read.contains(port)).unzip();
    let function = graph.to_function("custom_gradient", Outline { arguments: &arguments, results, effects: &[] })?;
    let is_new = |added: &&Arc<Function>| scopes.outermost().library.get(added.name()).is_none();
    let added = Vec::from_iter(graph.library.functions().filter(is_new).chain([&function]).cloned());
    scopes.functions.extend(added);
    let mut gradients = call(scopes, &function, Attrs::default(), &values)?.into_iter().map(Part::Dense);
    Ok(answers.iter().map(|answer| answer.and_then(|_| gradients.next()).into_iter().collect()).collect())
}
