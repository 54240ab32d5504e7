//! One forward walk that infers facts and acts on them: it folds constants, skips ops that change nothing, merges
//! duplicates, and resolves branches whose condition is known.
//!
//! Nothing here fails. A node that is wrong stays as it is, and its kernel reports it if it ever runs.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashMap;

use super::filled_lists::{self, Filled};
use super::freeze::Frozen;
use super::ir::{Block, Call, Info, Node, Presence, Program, Value, ValueList, Values, Work};
use super::steps::selected_block;
use crate::op::{self, Attrs, Fact, Facts, NodeView, OpType};
use crate::resource::Resources;
use crate::tensor::{DType, Dims, PartialShape, Tensor};

/// Folding may make a constant of this many elements from smaller ones.
const MOST_EXPANDED: usize = 1 << 18;
/// Folded values last until the plan is made. They may total this many elements, plus a few times the constants
/// and variables that the graph started with.
const FOLDING_ALLOWANCE: usize = 16 << 20;
const FOLDS_A_SOURCE: usize = 4;
/// Constants of up to this many bytes are merged by value, which lets the nodes that read them merge.
const MOST_INTERNED: usize = 64;
/// Each loop is walked a few times, so loops nested deeper than this get one walk and no static shapes.
const MOST_REFINED_DEPTH: usize = 4;

pub fn simplify(program: &mut Program, resources: &Resources, frozen: &Frozen) {
    let aliases = (0..program.values.count() as u32).map(Value).collect();
    let mut simplifier = Simplifier {
        values: &mut program.values,
        resources,
        frozen,
        aliases,
        interned: HashMap::default(),
        seen: Vec::new(),
        filled_lists: HashMap::default(),
        loop_depth: 0,
        allowance: FOLDING_ALLOWANCE.into(),
    };
    program.root = simplifier.block(&program.root);
}

type Duplicates = HashMap<(*const OpType, ValueList), Vec<(Arc<Attrs>, ValueList)>>;

struct Simplifier<'a> {
    values: &'a mut Values,
    resources: &'a Resources,
    frozen: &'a Frozen,
    /// What stands for each of the values that existed before the pass.
    aliases: Vec<Value>,
    interned: HashMap<(DType, Dims, Vec<u8>), Value>,
    /// The pure nodes of each enclosing block.
    seen: Vec<Duplicates>,
    filled_lists: HashMap<Value, Filled>,
    loop_depth: usize,
    /// The elements that folding may still make.
    allowance: Cell<usize>,
}

impl Simplifier<'_> {
    fn resolve<C: FromIterator<Value>>(&self, values: &[Value]) -> C {
        values.iter().map(|value| self.aliases[value.0 as usize]).collect()
    }

    fn alias(&mut self, value: Value, other: Value) {
        self.aliases[value.0 as usize] = other;
    }

    fn define(&mut self, value: Value, fact: Fact, presence: Presence) {
        self.values[value] = Info { fact, presence };
        self.alias(value, value);
    }

    fn define_constant(&mut self, value: Value, fact: Fact) {
        let small = fact.value().filter(|tensor| tensor.dtype().is_plain() && tensor.byte_len() <= MOST_INTERNED);
        let Some(key) = small.map(|tensor| (tensor.dtype(), tensor.shape().into(), tensor.bytes().to_vec())) else {
            return self.define(value, fact, Presence::Constant);
        };
        let interned = *self.interned.entry(key).or_insert_with(|| self.values.add(fact, Presence::Constant));
        self.alias(value, interned);
    }

    fn unknown(&self, value: Value) -> Fact {
        Fact::new(self.values[value].fact.dtype, PartialShape::UNKNOWN)
    }

    fn block(&mut self, block: &Block) -> Block {
        let mut nodes = Vec::new();
        self.seen.push(Duplicates::default());
        block.nodes.iter().for_each(|node| self.node(node, &mut nodes));
        self.seen.pop();
        Block { nodes, results: self.resolve(&block.results) }
    }

    /// Appends what `old` becomes, and gives each of its outputs a definition or an alias.
    fn node(&mut self, old: &Node, nodes: &mut Vec<Node>) {
        let mut gates: Vec<_> = self.resolve(&old.gates);
        gates.retain(|&gate| self.values.is_uncertain(gate));
        let work = match &old.work {
            Work::Call(call) => Work::Call(call.clone()),
            Work::Watch(watch) => Work::Watch(watch.clone()),
            Work::Switch => Work::Switch,
            _ => Work::Merge,
        };
        let mut node = Node {
            name: old.name.clone(),
            source: old.source.clone(),
            work,
            inputs: self.resolve(&old.inputs),
            outputs: old.outputs.clone(),
            gates,
            ..*old
        };
        let is_dead = |value: &Value| self.values[*value].presence == Presence::Dead;
        let dies = match old.work {
            Work::Merge => node.inputs.iter().all(is_dead),
            _ => node.inputs.iter().chain(&node.gates).any(is_dead),
        };
        if dies {
            return node
                .outputs
                .iter()
                .chain(&node.token)
                .for_each(|&value| self.define(value, self.unknown(value), Presence::Dead));
        }
        let facts = match &old.work {
            Work::Call(call) => self.call(&node, call),
            Work::Watch(_) => {
                Some(node.inputs.iter().take(1).map(|&seen| self.values[seen].fact.without_value()).collect())
            }
            Work::Switch => self.switch(&node),
            Work::Merge => self.merge(&mut node),
            Work::Branch { blocks, by_index } => self.branch(&mut node, blocks, *by_index, nodes),
            Work::Loop { parameters, blocks } => Some(self.settle_loop(&mut node, parameters, blocks)),
            Work::Fused(..) | Work::Formula(..) | Work::Separable(..) | Work::Tiled(_) => {
                unreachable!("fusion comes after this pass")
            }
        };
        let presence = if facts.is_some() { node.presence(self.values) } else { Presence::Certain };
        if let Some(token) = node.token {
            self.define(token, self.unknown(token), presence);
        }
        if let Some(facts) = facts {
            node.outputs.iter().zip(facts).for_each(|(&value, fact)| self.define(value, fact, presence));
            node.token = node.token.filter(|_| presence == Presence::Uncertain);
            nodes.push(node);
        }
    }

    /// This and the methods below return the outputs' facts if the node stays, and otherwise replace its outputs.
    fn call(&mut self, node: &Node, call: &Call) -> Option<Facts> {
        let is_certain = node.presence(self.values) == Presence::Certain;
        let forwarded = |view: NodeView| {
            (0..node.outputs.len()).map(|output| (call.op_type.op?.forwarded_input)(&view, output)).collect()
        };
        // Uncertain inputs pass their uncertainty on by themselves, but only to outputs that they stand for.
        let may_vanish =
            is_certain || (node.is_free() && node.inputs.iter().skip(1).all(|&input| !self.values.is_uncertain(input)));
        let forwarded: Option<Vec<usize>> = self.values.view(node, call, forwarded);
        if let Some(inputs) =
            forwarded.filter(|inputs| !inputs.is_empty() && may_vanish && (is_certain || inputs == &[0]))
        {
            node.outputs.iter().zip(inputs).for_each(|(&output, input)| self.alias(output, node.inputs[input]));
            return None;
        }

        let (facts, is_pure, is_constant) = self.values.view(node, call, |view| self.infer_and_fold(node, call, view));
        let facts = facts.unwrap_or_else(|| node.outputs.iter().map(|&value| self.unknown(value)).collect());
        if is_certain && is_constant {
            node.outputs.iter().zip(facts).for_each(|(&value, fact)| self.define_constant(value, fact));
            return None;
        }
        if call.is(|op| op.only_reshapes)
            && may_vanish
            && facts[0].shape.to_dims().is_some()
            && facts[0].shape == self.values[node.inputs[0]].fact.shape
        {
            self.alias(node.outputs[0], node.inputs[0]);
            return None;
        }
        if is_pure && node.is_free() && !node.is_required {
            let key = (Arc::as_ptr(&call.op_type), node.inputs.clone());
            let mut earlier = self.seen.iter().filter_map(|seen| seen.get(&key)).flatten();
            if let Some((_, outputs)) = earlier.find(|(attrs, _)| *attrs == call.attrs).cloned() {
                node.outputs.iter().zip(outputs).for_each(|(&output, other)| self.alias(output, other));
                return None;
            }
            // Constants have no inputs to tell them apart, and a search through all of them would be quadratic.
            if let Some(seen) = self.seen.last_mut().filter(|_| !node.inputs.is_empty()) {
                seen.entry(key).or_default().push((call.attrs.clone(), node.outputs.clone()));
            }
        }
        Some(facts)
    }

    /// The outputs' facts, whether the node is pure, and whether the facts' values can replace it.
    fn infer_and_fold(&self, node: &Node, call: &Call, view: NodeView) -> (Option<Facts>, bool, bool) {
        let op_type = &*call.op_type;
        if view.op == "ReadVariableOp"
            && let Some(value) = view.constant(0).and_then(|handle| self.frozen.value(handle))
            && value.dtype() == view.output_dtypes[0]
        {
            self.allow_for_source(value.len());
            return (Some([Fact::of(value.clone())].into()), false, true);
        }
        // Shape functions take a reference for the variable, while here it is a handle.
        if op_type.signature.inputs.iter().any(|input| input.is_ref) {
            return (None, false, false);
        }
        let Ok(mut facts) = op::infer(op_type, view) else { return (None, false, false) };
        if view.op == "TensorListStack"
            && let Some(list) = self.filled_lists.get(&node.inputs[0])
            && let Some(shape) = list.stacked(view, &facts[0].shape)
        {
            facts[0].shape = shape;
        }
        let is_pure = op_type.is_pure(&view);
        let is_known = |facts: &Facts| facts.iter().all(|fact| fact.value().is_some());
        let is_handle = call.is(|op| (op.is_session_constant)(&view));
        if is_handle || (is_pure && !is_known(&facts) && self.may_fold(view, &facts)) {
            let inputs: Option<Vec<Tensor>> = view.inputs.iter().map(|fact| fact.value().cloned()).collect();
            let values = inputs.and_then(|inputs| op::evaluate(op_type, view, &inputs, self.resources).ok());
            facts.iter_mut().zip(values.into_iter().flatten()).for_each(|(fact, value)| fact.set_value(value));
        }
        // An op without outputs is there to check something, unless it also has no inputs.
        let reads_only_shapes = call.is(|op| op.only_reads) && !node.is_required;
        let is_constant = (is_pure || is_handle || reads_only_shapes)
            && is_known(&facts)
            && (!facts.is_empty() || node.inputs.is_empty());
        (Some(facts), is_pure, is_constant)
    }

    fn allow_for_source(&self, elements: usize) {
        self.allowance.update(|left| left.saturating_add(elements.saturating_mul(FOLDS_A_SOURCE)));
    }

    /// Whether the inputs are known, and the outputs are affordable and not much larger. If so, charges for them.
    fn may_fold(&self, node: NodeView, outputs: &Facts) -> bool {
        let size = |fact: &Fact| fact.shape.element_count().get().unwrap_or(usize::MAX);
        let made = outputs.iter().map(size).fold(0, usize::saturating_add);
        if node.inputs.is_empty() {
            self.allow_for_source(made);
            return true;
        }
        // Folding a change to a list would copy the list.
        let is_plain_constant = |fact: &&Fact| fact.value().is_some() && fact.dtype != DType::VARIANT;
        let read = node.inputs.iter().map(|fact| size(fact)).fold(0, usize::saturating_add);
        let is_modest = made <= read.saturating_mul(2).max(MOST_EXPANDED) && made <= self.allowance.get();
        let folds = node.inputs.iter().all(is_plain_constant) && is_modest;
        self.allowance.update(|left| left - if folds { made } else { 0 });
        folds
    }

    fn switch(&mut self, node: &Node) -> Option<Facts> {
        let (data, is_certain) = (node.inputs[0], node.gates.is_empty() && !self.values.is_uncertain(node.inputs[0]));
        let taken =
            self.values.constant(node.inputs[1]).and_then(|condition| condition.to_scalar::<bool>("").ok().copied());
        let Some(taken) = taken.filter(|_| is_certain).map(usize::from) else {
            return Some([(); 2].map(|()| self.values[data].fact.clone()).into_iter().collect());
        };
        self.alias(node.outputs[taken], data);
        self.define(node.outputs[1 - taken], self.unknown(data), Presence::Dead);
        None
    }

    fn merge(&mut self, node: &mut Node) -> Option<Facts> {
        node.gates.retain(|&gate| self.values[gate].presence != Presence::Dead);
        let mut alive =
            node.inputs.iter().copied().zip(0i32..).filter(|input| self.values[input.0].presence != Presence::Dead);
        let (first, index) = alive.next().expect("a merge of dead values is dead");
        let fact =
            alive.fold(self.values[first].fact.without_value(), |fact, input| fact.relax(&self.values[input.0].fact));
        let Some(index) =
            Tensor::scalar(index).ok().filter(|_| node.gates.is_empty() && !self.values.is_uncertain(first))
        else {
            return Some([fact, Fact::new(DType::I32, PartialShape::SCALAR)].into_iter().collect());
        };
        self.alias(node.outputs[0], first);
        self.define_constant(node.outputs[1], Fact::of(index));
        None
    }

    fn branch(&mut self, node: &mut Node, blocks: &[Block], by_index: bool, nodes: &mut Vec<Node>) -> Option<Facts> {
        let selector = self.values.constant(node.inputs[0]).filter(|_| node.gates.is_empty());
        if let Some(index) = selector.and_then(|selector| selected_block(selector, blocks.len(), by_index).ok()) {
            blocks[index].nodes.iter().for_each(|inner| self.node(inner, nodes));
            let results: Vec<_> = self.resolve(&blocks[index].results);
            node.outputs.iter().zip(results).for_each(|(&output, result)| self.alias(output, result));
            return None;
        }
        let blocks: Vec<_> = blocks.iter().map(|block| self.block(block)).collect();
        let fact = |output: usize| {
            let facts = blocks.iter().map(|block| self.values[block.results[output]].fact.without_value());
            facts.reduce(|a, b| a.relax(&b)).expect("a branch has a block")
        };
        let facts = (0..node.outputs.len()).map(fact).collect();
        node.work = Work::Branch { blocks, by_index };
        Some(facts)
    }

    /// Assumes that each variable keeps its first shape, and weakens that until the body agrees. A variable that
    /// the body passes on unchanged is replaced by its first value.
    fn settle_loop(&mut self, node: &mut Node, parameters: &[Value], [test, body]: &[Block; 2]) -> Facts {
        #[derive(Clone, Copy, PartialEq)]
        enum Kind {
            Undecided,
            Invariant,
            Changing,
        }
        self.loop_depth += 1;
        let refines = self.loop_depth <= MOST_REFINED_DEPTH;
        let first_fact =
            |&first: &Value| if refines { self.values[first].fact.without_value() } else { self.unknown(first) };
        let mut assumed: Vec<_> = node.inputs.iter().map(first_fact).collect();
        let mut kinds = vec![if refines { Kind::Undecided } else { Kind::Changing }; parameters.len()];
        let blocks = loop {
            for (index, &parameter) in parameters.iter().enumerate() {
                self.define(parameter, assumed[index].clone(), Presence::Certain);
                if kinds[index] == Kind::Invariant {
                    self.alias(parameter, node.inputs[index]);
                }
            }
            let (blocks, mut settled) = ([self.block(test), self.block(body)], true);
            for (index, &next) in blocks[1].results.iter().enumerate() {
                let kind = match kinds[index] {
                    Kind::Undecided if next == parameters[index] => Kind::Invariant,
                    Kind::Invariant if next != node.inputs[index] => Kind::Changing,
                    kind => kind,
                };
                let fact = assumed[index].relax(&self.values[next].fact);
                settled &= kind == kinds[index] && fact == assumed[index];
                (kinds[index], assumed[index]) = (kind, fact);
            }
            if settled {
                break blocks;
            }
        };
        self.loop_depth -= 1;
        let facts = blocks[0].results[1..].iter().map(|&value| self.values[value].fact.without_value()).collect();
        // An invariant's first value is now read from outside, and so no longer stops a dead loop as an input.
        node.gates.extend(node.inputs.iter().filter(|&&input| self.values.is_uncertain(input)));
        node.work = Work::Loop { parameters: parameters.to_vec(), blocks: Box::new(blocks) };
        // An earlier walk of an enclosing loop may have assumed more.
        node.outputs.iter().for_each(|output| _ = self.filled_lists.remove(output));
        self.filled_lists.extend(filled_lists::find(node, self.values));
        facts
    }
}
