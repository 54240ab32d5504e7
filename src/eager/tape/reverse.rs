//! The walk back over a tape's records.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::derivative::Derivative;
use super::recording::{Flags, Record, writes_to};
use super::runner::Runner;
use super::{Key, Seed, is_continuous, key};
use crate::autodiff;
use crate::eager::{Context, Value};
use crate::error::Result;
use crate::op::symbolic::{Forward, Part};
use crate::op::{Gradient, GradientFn};

/// The parts of one value's gradient.
pub type Terms = SmallVec<Part<Value>, 1>;

/// `active` starts as the keys of the sources that the tape tracks.
pub fn gradients(
    context: &Context,
    records: Vec<Arc<Record>>,
    mut active: HashSet<Key>,
    seeds: &[Seed],
    sources: &[Value],
) -> Result<Vec<Option<Value>>> {
    static WALKS: AtomicU64 = AtomicU64::new(0);
    let (name, kept) = (format!("tape_{}", WALKS.fetch_add(1, Ordering::Relaxed)), active.clone());
    let wanted_inputs = |record: &Record, active: &HashSet<Key>| -> Flags {
        record.inputs.iter().zip(&record.tracked).map(|(input, &was)| was && active.contains(&key(input))).collect()
    };
    let mut steps = Vec::new();
    for record in records {
        let wanted = wanted_inputs(&record, &active);
        if wanted.contains(&true) {
            active.extend(record.outputs.iter().filter(|output| is_continuous(output.dtype())).map(key));
            steps.push((record, wanted));
        }
    }
    let mut gradients = HashMap::<Key, Terms>::default();
    for (target, given) in seeds.iter().filter(|seed| active.contains(&key(&seed.0))) {
        let ones = || Runner::new(context).compute(target, |like| like.sketch.ones(like.shape(), like.dtype()));
        gradients.entry(key(target)).or_default().push(Part::Dense(given.clone().map_or_else(ones, Ok)?));
    }
    // Each step frees its values, and its outputs' gradients, as soon as it is done.
    while let Some((record, wanted)) = steps.pop() {
        let mut take = |output: &Value| match key(output) {
            _ if !is_continuous(output.dtype()) => None,
            key if kept.contains(&key) => gradients.get(&key).cloned(),
            key => gradients.remove(&key),
        };
        let upstream = Vec::from_iter(record.outputs.iter().map(|output| take(output).unwrap_or_default()));
        if upstream.iter().any(|terms| !terms.is_empty()) {
            let given = Step { context, record: &record, upstream: &upstream, wanted: &wanted }
                .differentiate(&name)
                .map_err(|error| error.within(format_args!("the gradient of {}", record.prepared.op.name())))?;
            for ((input, terms), _) in record.inputs.iter().zip(given).zip(wanted).filter(|(_, is_wanted)| *is_wanted) {
                gradients.entry(key(input)).or_default().extend(terms);
            }
        }
    }
    let total = |source: &Value| {
        let terms = gradients.get(&key(source)).filter(|terms| !terms.is_empty());
        terms.map(|terms| Runner::new(context).dense(terms, source)).transpose()
    };
    sources.iter().map(total).collect()
}

/// A record, and the gradients of its outputs.
struct Step<'a> {
    context: &'a Context,
    record: &'a Record,
    upstream: &'a [Terms],
    wanted: &'a [bool],
}

impl Step<'_> {
    /// The gradient of each input. `source` names the walk.
    fn differentiate(&self, source: &str) -> Result<Vec<Terms>> {
        let prepared = &self.record.prepared;
        match prepared.op.op.map(|op| op.gradient) {
            Some(Gradient::Rule(rule)) if !autodiff::has_custom_rule(&prepared.op, &prepared.attrs) => {
                self.by_rule(rule, source)
            }
            _ => self.by_graph(),
        }
    }

    fn by_rule(&self, rule: GradientFn, source: &str) -> Result<Vec<Terms>> {
        let (Record { prepared, inputs, outputs, .. }, mut runner) = (self.record, Runner::new(self.context));
        let forward = Forward {
            op: prepared.op.name(),
            attrs: &prepared.attrs,
            inputs: &runner.symbols(inputs),
            outputs: &runner.symbols(outputs),
            upstream: &Vec::from_iter(self.upstream.iter().map(|terms| runner.parts(terms))),
            wanted: self.wanted,
            source,
        };
        let given = forward.differentiate(rule, &mut runner)?.into_iter();
        Ok(given.map(|parts| parts.into_iter().map(|part| part.map(|symbol| runner.value(symbol))).collect()).collect())
    }

    fn by_graph(&self) -> Result<Vec<Terms>> {
        let Self { context, record: Record { prepared, inputs, outputs, derivative, writes, .. }, upstream, .. } =
            *self;
        let seeded = Flags::from_iter(upstream.iter().map(|terms| !terms.is_empty()));
        if let Some(derivative) = derivative.as_ref().filter(|derivative| derivative.takes(&seeded)) {
            return derivative.run_backward(context, inputs, outputs, upstream);
        }
        let derivative = Derivative::of(context, prepared, inputs, self.wanted.into(), seeded)?;
        let Some(forward) = &derivative.forward else {
            return derivative.run_backward(context, inputs, outputs, upstream);
        };
        // Values from inside the function are missing, as for a gradient of its gradient.
        if derivative.has_effects || writes_to(inputs) != *writes {
            let reason = if derivative.has_effects { "it has side effects" } else { "its variables have changed" };
            return Err(error!(FailedPrecondition, "this gradient needs the function to run again, but {reason}"));
        }
        derivative.run_backward(context, inputs, &context.run(forward, inputs)?, upstream)
    }
}
