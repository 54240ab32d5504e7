//! The reverse walk over one region, and the choice of a rule for each node.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::region::{Ports, Region, Step};
use super::scopes::{ScopeId, Scopes, symbol};
use super::{branches, calls, custom, frames, loops};
use crate::error::Result;
use crate::graph::frames::{Unit, is_loop_switch};
use crate::graph::{MOST_INLINED, MOST_NESTING, NodeId, Port};
use crate::op::symbolic::{Builder, Forward, Parts};
use crate::op::{Attrs, Gradient, OpType};

pub type Gradients = HashMap<Port, Parts>;

pub struct Walk<'a> {
    pub scopes: Scopes<'a>,
    /// The name scope of this differentiation.
    source: Arc<str>,
    depth: usize,
    steps: usize,
}

/// A node that is being differentiated.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub scope: ScopeId,
    pub node: NodeId,
    pub op: &'a Arc<OpType>,
    pub forward: Forward<'a>,
}

impl<'a> Walk<'a> {
    pub fn new(scopes: Scopes<'a>, source: &str) -> Self {
        Self { scopes, source: source.into(), depth: 0, steps: 0 }
    }

    /// Runs `add` with new nodes going to `scope`.
    pub fn within<R>(&mut self, scope: ScopeId, add: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scopes.retarget(scope);
        let result = add(self);
        self.scopes.retarget(outer);
        result
    }

    /// Adds to `gradients` those of the `active` outputs that they depend on.
    pub fn reverse(&mut self, region: &Region, active: &Ports, gradients: &mut Gradients) -> Result<()> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + region.steps().len());
        if self.depth > MOST_NESTING {
            return Err(error!(ResourceExhausted, "a function recurses, or calls nest more than {MOST_NESTING} deep"));
        }
        if self.depth > 1 && self.steps > MOST_INLINED {
            return Err(error!(ResourceExhausted, "the calls expand to more than {MOST_INLINED} nodes"));
        }
        let sources = region.shape_sources(self.scopes.graph(region.scope));
        self.scopes.shape_sources.extend(
            sources.into_iter().map(|(port, source)| (symbol(region.scope, port), symbol(region.scope, source))),
        );
        for step in region.steps().iter().rev() {
            let has_gradient = |output: &Port| gradients.get(output).is_some_and(|parts| !parts.is_empty());
            if step.outputs.iter().any(has_gradient) && step.inputs.iter().any(|input| active.contains(input)) {
                let given = self.step(region, step, active, gradients)?;
                for (input, parts) in step.inputs.iter().zip(given).filter(|(input, _)| active.contains(input)) {
                    gradients.entry(*input).or_default().extend(parts);
                }
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn step(&mut self, region: &Region, step: &Step, active: &Ports, gradients: &Gradients) -> Result<Vec<Parts>> {
        let scope = region.scope;
        let symbols = |ports: &[Port]| SmallVec::<_, 4>::from_iter(ports.iter().map(|&port| symbol(scope, port)));
        let (inputs, outputs) = (symbols(&step.inputs), symbols(&step.outputs));
        let upstream = step.outputs.iter().map(|output| gradients.get(output).cloned().unwrap_or_default());
        let upstream = SmallVec::<_, 2>::from_iter(upstream);
        let wanted = SmallVec::<_, 8>::from_iter(step.inputs.iter().map(|input| active.contains(input)));

        // A TensorFlow 1 loop goes by the name of its first `Exit`.
        let id = if let Unit::Node(id) = step.unit { id } else { step.outputs[0].node };
        let node = self.scopes.graph(scope).node(id);
        if is_loop_switch(self.scopes.graph(scope), node) {
            return Ok(vec![upstream[1].clone()]);
        }
        let (name, op, attrs, source) = (node.name.clone(), node.op.clone(), node.attrs.clone(), self.source.clone());
        let forward = Forward {
            op: op.name(),
            attrs: &attrs,
            inputs: &inputs,
            outputs: &outputs,
            upstream: &upstream,
            wanted: &wanted,
            source: &source,
        };
        let (site, outer_prefix) = (Site { scope, node: id, op: &op, forward }, self.scopes.prefix.len());
        self.scopes.prefix.extend([&name, "_grad/"]);
        let given = match step.unit {
            Unit::Frame(frame) => frames::differentiate(self, site, &Region { frame, ..region.clone() }),
            Unit::Node(_) => self.node(site),
        };
        self.scopes.prefix.truncate(outer_prefix);
        given.map_err(|error| self.scopes.graph(scope).node(id).blame(error))
    }

    fn node(&mut self, site: Site) -> Result<Vec<Parts>> {
        if let Some(gradients) = custom::differentiate(&mut self.scopes, site)? {
            return Ok(gradients);
        }
        let overriding = self.overriding_op(site.op, site.forward.attrs);
        let op = overriding.as_ref().unwrap_or(site.op);
        match (op.op.map_or(Gradient::Missing, |op| op.gradient), op.name()) {
            (Gradient::Rule(rule), _) => site.forward.differentiate(rule, &mut self.scopes),
            (Gradient::Stops, _) => Ok(Vec::new()),
            (_, "If" | "StatelessIf" | "Case" | "StatelessCase") => branches::differentiate(self, site),
            (_, "While" | "StatelessWhile") => loops::differentiate(self, site),
            (_, "PartitionedCall" | "StatefulPartitionedCall") => calls::differentiate(self, site),
            (_, name) if self.scopes.graph(site.scope).library.get(name).is_some() => calls::differentiate(self, site),
            (_, name) => Err(error!(
                NotFound,
                "No gradient defined for op: {name}. Put a StopGradient after it, or register a gradient for it"
            )),
        }
    }

    /// The op whose rule a node asks for in place of its own, as after Python's `gradient_override_map`.
    fn overriding_op(&self, own: &OpType, attrs: &Attrs) -> Option<Arc<OpType>> {
        let name = custom::requested_rule(attrs).filter(|name| self.scopes.outermost().registry.contains(name))?;
        let other = self.scopes.op_type(name).ok()?;
        let form = |op: &OpType| {
            let sides = [&op.signature.inputs, &op.signature.outputs];
            sides.map(|side| side.iter().all(|argument| !argument.is_list()).then_some(side.len()))
        };
        (form(own) == form(&other) && !form(own).contains(&None)).then_some(other)
    }
}
