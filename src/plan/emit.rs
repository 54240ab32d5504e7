//! Makes each node's kernel, gives each value a slot, and empties the slot after the value's last reader.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::ir::{Block, Call, Node, Program, Value, Values, Work};
use super::steps::{Action, Loop, Plan, Sequence, Step};
use crate::compute::epilogue::Epilogue;
use crate::error::{Code, Result, joined};
use crate::graph::{Revision, at_node};
use crate::memory::ensure_growth;
use crate::op::{Kernel, Operand, kernel};
use crate::resource::{Resources, Variable};
use crate::tensor::{Dims, Tensor};

pub fn emit(
    program: Program,
    resources: &Resources,
    frozen: Vec<(Arc<Variable>, u64)>,
    revision: Revision,
) -> Result<Plan> {
    let (Program { values, feeds, root }, mut unsupported) = (program, BTreeMap::new());
    let plan = Emitter::plan(&values, resources, &mut unsupported, &feeds, root)?;
    if !unsupported.is_empty() {
        let listed = unsupported.iter().map(|((op, reason), node)| format!("{op} ({reason}; node '{node}')"));
        return Err(error!(Unimplemented, "this run needs ops that Tenrill cannot run: {}", joined(listed, ", ")));
    }
    Ok(Plan { frozen, revision, ..plan })
}

/// For each op and reason, the first node that cannot run.
type Unsupported = BTreeMap<(String, String), Arc<str>>;

struct Emitter<'a> {
    values: &'a Values,
    resources: &'a Resources,
    places: HashMap<Value, Operand>,
    constants: Vec<Tensor>,
    slots: u32,
    steps: usize,
    unsupported: &'a mut Unsupported,
}

#[derive(Clone, Copy, PartialEq)]
enum Releases {
    Promptly,
    /// A loop's body may read any value of its test.
    AtTheEnd,
}

impl Emitter<'_> {
    fn plan(
        values: &Values,
        resources: &Resources,
        unsupported: &mut Unsupported,
        feeds: &[Value],
        root: Block,
    ) -> Result<Plan> {
        let mut emitter = Emitter {
            values,
            resources,
            places: HashMap::default(),
            constants: Vec::new(),
            slots: 0,
            steps: 0,
            unsupported,
        };
        let mut read = HashSet::default();
        root.visit_uses(&mut |value| _ = read.insert(value));
        read.retain(|&value| values.constant(value).is_none());
        let feed_slots = feeds.iter().map(|&feed| read.contains(&feed).then(|| emitter.slot(feed))).collect();
        let owned = Vec::from_iter(feeds.iter().copied().filter(|feed| read.contains(feed)));
        let root = emitter.sequence(root, &owned, Releases::Promptly)?;
        let (frozen, revision) = Default::default();
        Ok(Plan {
            root,
            constants: emitter.constants,
            slot_count: emitter.slots as usize,
            feeds: feed_slots,
            frozen,
            revision,
        })
    }

    fn place(&mut self, value: Value) -> Operand {
        *self.places.entry(value).or_insert_with(|| match self.values.constant(value) {
            Some(constant) => {
                self.constants.push(constant.clone());
                Operand::Constant(self.constants.len() as u32 - 1)
            }
            None => {
                self.slots += 1;
                Operand::Slot(self.slots - 1)
            }
        })
    }

    fn slot(&mut self, value: Value) -> u32 {
        let Operand::Slot(slot) = self.place(value) else { unreachable!("a computed value is not a constant") };
        slot
    }

    fn slots<C: FromIterator<u32>>(&mut self, values: impl IntoIterator<Item = Value>) -> C {
        values.into_iter().map(|value| self.slot(value)).collect()
    }

    /// `inherited` are values from outside that the block may release, besides its own.
    fn sequence(&mut self, block: Block, inherited: &[Value], releases: Releases) -> Result<Sequence> {
        let may_block = block.nodes.iter().any(Node::may_block);
        let owned: HashSet<_> = inherited.iter().copied().chain(block.nodes.iter().flat_map(defined_by)).collect();
        let (mut unread, mut kept) = match releases {
            Releases::Promptly => (owned, Vec::new()),
            Releases::AtTheEnd => (HashSet::default(), owned.into_iter().collect()),
        };
        // Walking backwards, the first use of an owned value that we meet is its last. But a step that is overtaken
        // may still need what a later one reads last, so nothing is taken from the slots where steps can wait.
        let (results, last) = self.operands(&block.results, block.results.clone(), &mut unread, true);
        let mut uses_of = |node: &Node| {
            let mut uses: Vec<_> = defined_by(node).collect();
            node.visit_uses(&mut |value| uses.push(value));
            self.operands(&node.inputs, uses, &mut unread, !may_block)
        };
        let mut uses: Vec<_> = block.nodes.iter().rev().map(&mut uses_of).collect();
        let step = |node| self.step(node, uses.pop().expect("each node has operands"), !may_block);
        let steps = block.nodes.into_iter().map(step).collect::<Result<_>>()?;
        kept.extend(last);
        Ok(Sequence { steps, results, releases: self.slots(kept), may_block })
    }

    /// The operands for `inputs`, and those of `uses` that are the last.
    fn operands(
        &mut self,
        inputs: &[Value],
        mut uses: Vec<Value>,
        unread: &mut HashSet<Value>,
        may_take: bool,
    ) -> (Vec<Operand>, Vec<Value>) {
        uses.retain(|value| unread.contains(value));
        let mut counts = HashMap::<Value, usize>::default();
        uses.iter().for_each(|&value| *counts.entry(value).or_default() += 1);
        let operand = |&value: &Value| match self.place(value) {
            Operand::Slot(slot) if may_take && counts.get(&value) == Some(&1) => Operand::LastUse(slot),
            operand => operand,
        };
        let operands = inputs.iter().map(operand).collect();
        uses.retain(|value| unread.remove(value));
        (operands, uses)
    }

    fn step(&mut self, mut node: Node, (inputs, last): (Vec<Operand>, Vec<Value>), may_take: bool) -> Result<Step> {
        // Packed weights may have taken the room that was there for the steps.
        ensure_growth(self.steps, 1, 2 * size_of::<Step>())?;
        self.steps += 1;
        let (values, mut called, may_block) = (self.values, None, node.may_block());
        let guards =
            self.slots(node.inputs.iter().chain(&node.gates).copied().filter(|&value| values.is_uncertain(value)));
        let watched = if let Work::Watch(watch) = &node.work { Some(watch.site.op.clone()) } else { None };
        let action = match std::mem::replace(&mut node.work, Work::Merge) {
            Work::Call(call) => Action::Kernel(self.kernel(&node, called.insert(call), None, None)?),
            Work::Fused(call, epilogue, shape) => {
                Action::Kernel(self.kernel(&node, called.insert(call), Some(*epilogue), shape)?)
            }
            Work::Formula(program, call) => {
                called = call;
                Action::Formula(program)
            }
            Work::Separable(joined, call) => {
                called = Some(call);
                Action::Kernel(joined.into_kernel(self.resources)?)
            }
            Work::Watch(watch) => Action::Kernel(watch.into_kernel()),
            Work::Tiled(tiled) => {
                let plan = Self::plan(values, self.resources, self.unsupported, &tiled.parameters, tiled.block)?;
                Action::Tiled(Box::new((plan, tiled.tiling)))
            }
            Work::Switch => Action::Switch,
            Work::Merge => Action::Merge,
            Work::Branch { blocks, by_index } => {
                let inherited = if may_take { last.as_slice() } else { &[] };
                let blocks = blocks.into_iter().map(|block| self.sequence(block, inherited, Releases::Promptly));
                Action::Branch { blocks: blocks.collect::<Result<_>>()?, by_index }
            }
            Work::Loop { parameters, blocks } => {
                let [test, body] = *blocks;
                let inherited: Vec<_> =
                    parameters.iter().copied().chain(test.nodes.iter().flat_map(defined_by)).collect();
                let (test, body) = (
                    self.sequence(test, &parameters, Releases::AtTheEnd)?,
                    self.sequence(body, &inherited, Releases::Promptly)?,
                );
                let may_run_in_place = may_run_in_place(test.steps.iter().chain(&body.steps));
                Action::Loop(Box::new(Loop { parameters: self.slots(parameters), test, body, may_run_in_place }))
            }
        };
        Ok(Step {
            action,
            inputs: inputs.into(),
            outputs: self.slots(node.outputs),
            guards,
            token: node.token.map(|token| self.slot(token)),
            releases: self.slots(last),
            may_block,
            name: node.name,
            source: node.source,
            op_type: called.map(|call| call.op_type).or(watched),
        })
    }

    fn kernel(&mut self, node: &Node, call: &Call, epilogue: Option<Epilogue>, shape: Option<Dims>) -> Result<Kernel> {
        let op = call.op_type.name();
        match (self.values.view(node, call, |view| call.op_type.make_kernel(view, self.resources, epilogue)), shape) {
            (Ok(kernel), None) => Ok(kernel),
            (Ok(kernel), Some(shape)) => Ok(Box::new(move |inputs, outputs| {
                kernel(inputs, outputs)?;
                let reshaped = outputs.pop().expect("a fused node has one output").reshaped(&shape)?;
                outputs.push(reshaped);
                Ok(())
            })),
            // The plan will be refused, once every such node is known.
            (Err(error), _) if error.code() == Code::Unimplemented => {
                self.unsupported.entry((op.to_owned(), error.to_string())).or_insert_with(|| node.name.clone());
                kernel(move |_| Err::<(), _>(error.clone()))
            }
            (Err(error), _) => Err(at_node(error, &node.name, op, node.source.as_ref())),
        }
    }
}

fn defined_by(node: &Node) -> impl Iterator<Item = Value> {
    node.outputs.iter().copied().chain(node.token)
}

fn may_run_in_place<'a>(mut steps: impl Iterator<Item = &'a Step> + Clone) -> bool {
    let is_formula = |step: &Step| matches!(step.action, Action::Formula(_));
    let is_own_kernel = |step: &Step| {
        matches!(step.action, Action::Kernel(_)) && step.op_type.as_ref().is_some_and(|op_type| op_type.op.is_some())
    };
    let is_sure = |step: &Step| step.guards.is_empty() && step.token.is_none() && !step.may_block;
    steps.clone().any(is_formula) && steps.all(|step| is_sure(step) && (is_formula(step) || is_own_kernel(step)))
}
