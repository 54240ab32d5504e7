//! Makes a `While` node of two graphs: its test and its body.

use std::sync::Arc;

use super::{Draft, Function, Graph, NodeId, Outline, Port};
use crate::error::Result;
use crate::op::{AttrValue, Attrs, Fact};
use crate::tensor::{DType, PartialShape};

/// The op and the attributes for a loop whose variables always have `facts`.
pub fn while_attrs(test: &Function, body: &Function, facts: &[Fact]) -> (&'static str, Attrs) {
    let mut attrs = Attrs::default();
    attrs.set("cond", test.reference());
    attrs.set("body", body.reference());
    attrs.set("T", facts.iter().map(|fact| fact.dtype.base()).collect::<AttrValue>());
    attrs.set("output_shapes", facts.iter().map(|fact| fact.shape.clone()).collect::<AttrValue>());
    (if test.is_stateful() || body.is_stateful() { "While" } else { "StatelessWhile" }, attrs)
}

/// A loop's test or body, built as a graph of its own. Its first nodes stand for the loop's variables.
pub struct LoopPart<'a> {
    pub graph: &'a mut Graph,
    /// Outputs and control edges of the outer graph that it uses, each with the node that stands for it.
    pub captures: &'a [(Port, NodeId)],
    pub results: &'a [Port],
}

impl Graph {
    /// A graph for the test or the body of a loop that starts from `inputs`. Its variables may change their shapes.
    pub fn start_loop_part(&self, inputs: &[Port]) -> Result<Self> {
        let mut part = self.sibling();
        for (index, &input) in inputs.iter().enumerate() {
            let mut fact = self.fact(input)?.without_value();
            fact.shape = PartialShape::UNKNOWN;
            part.add_placeholder(&format!("loop_input_{index}"), fact)?;
        }
        Ok(part)
    }

    /// The first outputs of the new node are the variables' last values.
    pub fn add_while(&mut self, name: &str, inputs: &[Port], test: LoopPart, body: LoopPart) -> Result<NodeId> {
        let condition = test.graph.fact(test.results[0]).map_err(|error| invalid!("the condition: {error}"))?;
        let is_flag = condition.dtype.base() == DType::BOOL && condition.shape.agrees(&PartialShape::SCALAR);
        require!(is_flag, "the condition must be a bool scalar, not {} {}", condition.dtype, condition.shape)?;
        let mut facts = Vec::new();
        for (index, (&first, &next)) in inputs.iter().zip(body.results).enumerate() {
            let (first, next) =
                (self.fact(first)?, body.graph.fact(next).map_err(|error| invalid!("variable {index}: {error}"))?);
            let (dtype, other) = (first.dtype.base(), next.dtype.base());
            require!(dtype == other, "variable {index} starts as {dtype}, but the body makes it {other}")?;
            facts.push(first.relax(next));
        }
        let mut captured: Vec<_> = test.captures.iter().chain(body.captures).map(|capture| capture.0).collect();
        captured.sort_unstable();
        captured.dedup();
        let awaited = Vec::from_iter(captured.extract_if(.., |port| port.index == Port::CONTROL).map(|port| port.node));
        captured.iter().try_for_each(|&port| self.fact(port).map(|fact| facts.push(fact.clone())))?;

        self.transaction(|graph| {
            let test = graph.adopt(test, &format!("{name}_cond"), (inputs.len(), &captured), false)?;
            let body = graph.adopt(body, &format!("{name}_body"), (inputs.len(), &captured), true)?;
            let (op, attrs) = while_attrs(&test, &body, &facts);
            let draft =
                Draft::new(graph.unused_name(name.into()), graph.op_type(op)?, [inputs, &captured].concat(), attrs);
            graph.add(Draft { control_inputs: awaited, ..draft })
        })
    }

    /// Adds a loop's part to the library, as a function of its variables and of all that the loop captures.
    fn adopt(
        &mut self,
        part: LoopPart,
        stem: &str,
        (variables, captured): (usize, &[Port]),
        is_body: bool,
    ) -> Result<Arc<Function>> {
        let stand_ins: foldhash::HashMap<_, _> = part.captures.iter().copied().collect();
        let mut arguments: Vec<_> = (0..variables as NodeId).map(|node| Port { node, index: 0 }).collect();
        for outer in captured {
            arguments.push(match stand_ins.get(outer) {
                Some(&node) => Port { node, index: 0 },
                None => part.graph.add_placeholder("unused", self.fact(*outer)?.clone())?,
            });
        }
        let results = &[part.results, if is_body { &arguments[variables..] } else { &[] }].concat();
        let function = part.graph.to_function(stem, Outline { arguments: &arguments, results, effects: &[] })?;
        let library = Arc::make_mut(&mut self.library);
        part.graph
            .library
            .functions()
            .chain([&function])
            .try_for_each(|each| library.add(each.clone(), self.registry))?;
        Ok(function)
    }
}
