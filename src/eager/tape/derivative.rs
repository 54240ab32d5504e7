//! The gradient of a call, a branch, a loop or an op with a custom rule: what `autodiff` makes of its one-node graph,
//! as functions. Tapes record those like any others, which gives the higher orders.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;

use super::is_continuous;
use super::recording::Flags;
use super::reverse::Terms;
use super::runner::{Runner, fact_of};
use crate::autodiff;
use crate::eager::prepared::{OneNode, Prepared, is_structural, outputs_of};
use crate::eager::{Context, Value, Values};
use crate::error::Result;
use crate::graph::{Graph, Outline, Port};
use crate::op::symbolic::Part;
use crate::op::{Attrs, Fact, FromAttr, FunctionRef};
use crate::tensor::PartialShape;

const MOST_DERIVATIVES: usize = 8;

/// Those of one prepared op, the oldest first.
#[derive(Default)]
pub struct Derivatives(Mutex<Vec<(Question, Arc<Derivative>)>>);

/// All that a derivative depends on, besides its op.
#[derive(PartialEq)]
struct Question {
    inputs: Vec<Fact>,
    wanted: Flags,
    seeded: Flags,
    rules_version: u64,
}

pub struct Derivative {
    /// Gives the op's outputs, and then the values from inside it that `backward` needs. `None` if it needs none.
    pub forward: Option<Arc<Prepared>>,
    /// Takes the inputs, the outputs of `forward`, and the gradients of the `seeded` outputs. Gives those of the
    /// `answered` inputs.
    backward: Arc<Prepared>,
    seeded: Vec<usize>,
    answered: Vec<usize>,
    /// Whether running the op again could change something, or give other values with the same variables.
    pub has_effects: bool,
}

impl Derivative {
    /// The gradients of the `wanted` inputs, from those of the `seeded` outputs, for inputs of these ranks.
    pub fn of(context: &Context, op: &Prepared, inputs: &[Value], wanted: Flags, seeded: Flags) -> Result<Arc<Self>> {
        let inputs = inputs.iter().map(|input| rank_only(&fact_of(input))).collect();
        let question = Question { inputs, wanted, seeded, rules_version: autodiff::rules_version() };
        if let Some((_, known)) = op.derivatives.0.lock().iter().find(|entry| entry.0 == question) {
            return Ok(known.clone());
        }
        // A custom rule is the caller's code, so no lock is held meanwhile.
        let (derivative, mut known) = (Arc::new(Self::new(context, op, &question)?), op.derivatives.0.lock());
        if known.len() == MOST_DERIVATIVES {
            known.remove(0);
        }
        known.push((question, derivative.clone()));
        Ok(derivative)
    }

    fn new(context: &Context, op: &Prepared, question: &Question) -> Result<Self> {
        let empty = op.session().unwrap_or(&context.home).graph().read().sibling();
        let OneNode { mut graph, inputs, node, outputs } =
            OneNode::new(empty, &op.op, &op.attrs, question.inputs.iter().cloned())?;
        let (has_effects, facts) = (has_effects(&graph)?, graph.node(node).outputs.clone());
        let seeded = Vec::from_iter(positions(&question.seeded).filter(|&output| is_continuous(facts[output].dtype)));
        let stand_in = |&output: &usize| graph.add_placeholder("eager/upstream", facts[output].without_value());
        let upstream = seeded.iter().map(stand_in).collect::<Result<Vec<_>>>()?;
        let seeds =
            Vec::from_iter(seeded.iter().zip(&upstream).map(|(&output, &given)| (outputs[output], Some(given))));
        let sources = Vec::from_iter(positions(&question.wanted).map(|input| inputs[input]));
        let gradients = autodiff::add_gradients(&mut graph, None, &seeds, &sources)?;
        let (answered, results): (Vec<_>, Vec<_>) =
            positions(&question.wanted).zip(gradients).filter_map(|(input, result)| Some((input, result?))).unzip();

        let grown = outputs_of(&graph, node);
        let half = |side: &str, outline| prepare(context, &graph, &format!("{}_{side}", op.op.name()), outline);
        let forward = Outline { arguments: &inputs, results: &grown, effects: &[node] };
        let arguments = [inputs.as_slice(), &grown, &upstream].concat();
        Ok(Self {
            forward: (grown.len() > outputs.len()).then(|| half("taped", forward)).transpose()?,
            backward: half("gradient", Outline { arguments: &arguments, results: &results, effects: &[] })?,
            seeded,
            answered,
            has_effects,
        })
    }

    /// Whether it has a place for the gradient of each of these outputs.
    pub fn takes(&self, seeded: &[bool]) -> bool {
        positions(seeded).all(|output| self.seeded.contains(&output))
    }

    /// The gradient of each input.
    pub fn run_backward(
        &self,
        context: &Context,
        inputs: &[Value],
        outputs: &[Value],
        upstream: &[Terms],
    ) -> Result<Vec<Terms>> {
        let mut arguments = Values::from_iter(inputs.iter().chain(outputs).cloned());
        for &output in &self.seeded {
            arguments.push(Runner::new(context).dense(&upstream[output], &outputs[output])?);
        }
        let mut gradients = vec![Terms::new(); inputs.len()];
        for (&input, gradient) in self.answered.iter().zip(context.run(&self.backward, &arguments)?) {
            gradients[input].push(Part::Dense(gradient));
        }
        Ok(gradients)
    }
}

fn positions(flags: &[bool]) -> impl Iterator<Item = usize> {
    (0..flags.len()).filter(|&position| flags[position])
}

fn rank_only(fact: &Fact) -> Fact {
    let mut vague = Fact::new(fact.dtype, fact.shape.rank().map_or(PartialShape::UNKNOWN, PartialShape::of_rank));
    vague.contents = fact.contents.as_ref().map(|contents| contents.iter().map(rank_only).collect());
    vague
}

/// A call of part of a graph. Its functions stay out of the context.
fn prepare(context: &Context, graph: &Graph, stem: &str, outline: Outline) -> Result<Arc<Prepared>> {
    let (function, mut library) = (graph.to_function(stem, outline)?, graph.library.clone());
    Arc::make_mut(&mut library).add(function.clone(), graph.registry)?;
    let dtype = |&argument: &Port| graph.fact(argument).map(|fact| fact.dtype);
    let dtypes = outline.arguments.iter().map(dtype).collect::<Result<Vec<_>>>()?;
    Prepared::new(&context.home, library, &function.op_type, &Attrs::default(), &dtypes).map(Arc::new)
}

/// Whether the graph, or a function that it may call, has a stateful op that does more than read a variable.
fn has_effects(graph: &Graph) -> Result<bool> {
    let (mut pending, mut seen) = (vec![graph.duplicate()?], HashSet::default());
    while let Some(body) = pending.pop() {
        for node in body.nodes() {
            let is_harmless = is_structural(graph, &node.op) || node.op.op.is_some_and(|op| op.only_reads);
            if node.op.signature.def.is_stateful && !is_harmless {
                return Ok(true);
            }
            let named = node.attrs.iter().flat_map(|(_, value)| value.items()).filter_map(<&FunctionRef>::from_attr);
            let calls =
                named.map(|function| (&*function.name, &function.attrs)).chain([(node.op.name(), &*node.attrs)]);
            for (name, attrs) in calls {
                if let Some(function) = graph.library.get(name).filter(|_| seen.insert(name.to_owned())) {
                    pending.push(function.instantiate(graph, attrs)?.graph);
                }
            }
        }
    }
    Ok(false)
}
