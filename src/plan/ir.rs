//! The form that the passes work on: nested blocks of nodes, over one table of values.
//!
//! A block runs its nodes in order, and may read any value of the blocks around it. No pass moves a node that has
//! effects, so control edges survive only where order is not enough: as gates.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::fuse_separable::Joined;
use super::steps::Tiling;
use crate::compute::elementwise;
use crate::compute::epilogue::Epilogue;
use crate::error::Result;
use crate::graph::Name;
use crate::op::{Attrs, DTypes, Fact, NodeView, Op, OpType, Registry, Watch};
use crate::tensor::{Dims, Tensor};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

pub type ValueList = SmallVec<Value, 4>;

/// Whether a value is there when a node wants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Known now, and computed by no node.
    Constant,
    Certain,
    /// It follows a `Switch`, and so may be dead; or it follows a blocking op, and so may be late.
    Uncertain,
    Dead,
}

pub struct Info {
    pub fact: Fact,
    pub presence: Presence,
}

#[derive(Default)]
pub struct Values(Vec<Info>);

impl Values {
    pub fn add(&mut self, fact: Fact, presence: Presence) -> Value {
        self.0.push(Info { fact, presence });
        Value(self.0.len() as u32 - 1)
    }

    pub fn add_constant(&mut self, value: Tensor) -> Value {
        self.add(Fact::of(value), Presence::Constant)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn constant(&self, value: Value) -> Option<&Tensor> {
        self[value].fact.value().filter(|_| self[value].presence == Presence::Constant)
    }

    pub fn is_uncertain(&self, value: Value) -> bool {
        matches!(self[value].presence, Presence::Uncertain | Presence::Dead)
    }

    /// Calls `action` with a node as its op sees it.
    pub fn view<R>(&self, node: &Node, call: &Call, action: impl FnOnce(NodeView) -> R) -> R {
        let inputs: SmallVec<&Fact, 4> = node.inputs.iter().map(|&value| &self[value].fact).collect();
        let dtypes: DTypes = node.outputs.iter().map(|&value| self[value].fact.dtype).collect();
        action(NodeView {
            name: &node.name,
            op: call.op_type.name(),
            attrs: &call.attrs,
            inputs: &inputs,
            output_dtypes: &dtypes,
        })
    }
}

impl Index<Value> for Values {
    type Output = Info;

    fn index(&self, value: Value) -> &Info {
        &self.0[value.0 as usize]
    }
}

impl IndexMut<Value> for Values {
    fn index_mut(&mut self, value: Value) -> &mut Info {
        &mut self.0[value.0 as usize]
    }
}

pub struct Program {
    pub values: Values,
    pub feeds: Vec<Value>,
    pub root: Block,
}

#[derive(Default)]
pub struct Block {
    pub nodes: Vec<Node>,
    pub results: Vec<Value>,
}

pub struct Node {
    /// The graph's node, under the names of the calls that lead to it.
    pub name: Arc<str>,
    pub source: Option<Name>,
    pub work: Work,
    pub inputs: ValueList,
    pub outputs: ValueList,
    /// Uncertain values that the node does not read, but that must be there for it to run.
    pub gates: Vec<Value>,
    /// A value that is there once the node has run, for others to use as a gate.
    pub token: Option<Value>,
    /// The node must run, if only to fail, although nothing may read its outputs.
    pub is_required: bool,
}

#[derive(Clone)]
pub struct Call {
    pub op_type: Arc<OpType>,
    pub attrs: Arc<Attrs>,
}

impl Call {
    pub fn is(&self, test: impl FnOnce(&Op) -> bool) -> bool {
        self.op_type.op.is_some_and(test)
    }
}

pub enum Work {
    Call(Call),
    /// A call, then an epilogue, and then perhaps a new shape. A residual is the last input.
    Fused(Call, Box<Epilogue>, Option<Dims>),
    /// With the call that it stands for, if that is only one.
    Formula(Box<elementwise::Program>, Option<Call>),
    /// A depthwise convolution, which is the call, and its pointwise neighbours.
    Separable(Box<Joined>, Call),
    Watch(Box<Watch>),
    Tiled(Box<Tiled>),
    /// Gives its first input to one of two outputs, and leaves the other dead.
    Switch,
    /// Gives the first input that is not dead, and its index.
    Merge,
    /// Runs the block that its one input selects: by index, or the second of two if a condition is false.
    Branch {
        blocks: Vec<Block>,
        by_index: bool,
    },
    /// The inputs are the parameters' first values, and the body's results their next. The test's results are the
    /// condition and then the outputs. The body may read the test's values.
    Loop {
        parameters: Vec<Value>,
        blocks: Box<[Block; 2]>,
    },
}

/// Runs a block on each few rows of the node's inputs. No pass looks into it.
pub struct Tiled {
    /// A value for each input's part. The block reads only these and constants.
    pub parameters: Vec<Value>,
    pub block: Block,
    pub tiling: Tiling,
}

impl Node {
    pub fn call(&self) -> Option<&Call> {
        if let Work::Call(call) = &self.work { Some(call) } else { None }
    }

    /// A node with no gates that errors report as this one.
    pub fn with_work(&self, work: Work, inputs: ValueList, outputs: ValueList) -> Self {
        let (name, source) = (self.name.clone(), self.source.clone());
        Self { name, source, work, inputs, outputs, gates: Vec::new(), token: None, is_required: self.is_required }
    }

    /// As [`Self::with_work`], for an op that takes no lists. The inputs imply their types.
    pub fn calling(
        &self,
        registry: &Registry,
        values: &Values,
        op: &str,
        inputs: &[Value],
        output: Value,
        mut attrs: Attrs,
    ) -> Result<Self> {
        let op_type = registry.get(op)?.clone();
        for (argument, &input) in op_type.signature.inputs.iter().zip(inputs) {
            op_type.signature.infer_attrs(argument, [values[input].fact.dtype].into_iter(), &mut attrs)?;
        }
        op_type.signature.complete(&mut attrs)?;
        Ok(self.with_work(Work::Call(Call { op_type, attrs: Arc::new(attrs) }), inputs.into(), [output][..].into()))
    }

    /// The name of the op that a plain call runs, or else the empty string.
    pub fn op_name(&self) -> &str {
        self.call().map_or("", |call| call.op_type.name())
    }

    /// Whether the node has no gates and no token, and so may be moved later or merged into another.
    pub fn is_free(&self) -> bool {
        self.gates.is_empty() && self.token.is_none()
    }

    pub fn may_block(&self) -> bool {
        self.call().is_some_and(|call| call.is(|op| op.may_block))
            || self.blocks().iter().flat_map(|block| &block.nodes).any(Self::may_block)
    }

    /// The presence of the node's outputs, if it runs as it is.
    pub fn presence(&self, values: &Values) -> Presence {
        let follows_uncertain = self.inputs.iter().chain(&self.gates).any(|&value| values.is_uncertain(value));
        if follows_uncertain || self.may_block() || matches!(self.work, Work::Switch) {
            Presence::Uncertain
        } else {
            Presence::Certain
        }
    }

    pub fn blocks(&self) -> &[Block] {
        match &self.work {
            Work::Branch { blocks, .. } => blocks,
            Work::Loop { blocks, .. } => &**blocks,
            _ => &[],
        }
    }

    pub fn blocks_mut(&mut self) -> &mut [Block] {
        match &mut self.work {
            Work::Branch { blocks, .. } => blocks,
            Work::Loop { blocks, .. } => &mut **blocks,
            _ => &mut [],
        }
    }

    /// Visits each use of a value, here and in nested blocks.
    pub fn visit_uses(&self, visit: &mut impl FnMut(Value)) {
        self.inputs.iter().chain(&self.gates).copied().for_each(&mut *visit);
        self.blocks().iter().for_each(|block| block.visit_uses(visit));
    }
}

impl Block {
    pub fn visit_uses(&self, visit: &mut impl FnMut(Value)) {
        self.nodes.iter().for_each(|node| node.visit_uses(visit));
        self.results.iter().copied().for_each(visit);
    }

    /// This block and all that are nested in it.
    pub fn with_nested(&self) -> Vec<&Self> {
        let (mut blocks, mut next) = (vec![self], 0);
        while let Some(&block) = blocks.get(next) {
            blocks.extend(block.nodes.iter().flat_map(Node::blocks));
            next += 1;
        }
        blocks
    }
}

/// Who reads the values of one block.
pub struct Readers<'a> {
    /// For each value, its uses in the whole program.
    uses: &'a [u32],
    nodes: HashMap<Value, SmallVec<usize, 2>>,
}

impl Readers<'_> {
    /// The nodes that read a value, once for each use, if every use is an input of a node of this block.
    pub fn all(&self, value: Value) -> Option<&[usize]> {
        self.nodes
            .get(&value)
            .map(SmallVec::as_slice)
            .filter(|nodes| nodes.len() == self.uses[value.0 as usize] as usize)
    }

    pub fn sole(&self, value: Value) -> Option<usize> {
        if let Some(&[node]) = self.all(value) { Some(node) } else { None }
    }
}

/// A block's nodes during a rewrite, which may take some out.
pub type Slots = [Option<Node>];

impl Program {
    /// For each value, how often it is used.
    pub fn count_uses(&self) -> Vec<u32> {
        let mut uses = vec![0; self.values.count()];
        self.root.visit_uses(&mut |value| uses[value.0 as usize] += 1);
        uses
    }

    /// Applies a rewrite to each block. The readers that it gets are those from before it began.
    pub fn rewrite_blocks(&mut self, rewrite: fn(&mut Slots, &Values, &Readers)) {
        let uses = self.count_uses();
        let mut pending = vec![&mut self.root];
        while let Some(block) = pending.pop() {
            let mut readers = Readers { uses: &uses, nodes: HashMap::default() };
            for (index, node) in block.nodes.iter().enumerate() {
                node.inputs.iter().for_each(|&value| readers.nodes.entry(value).or_default().push(index));
            }
            let mut slots: Vec<_> = block.nodes.drain(..).map(Some).collect();
            rewrite(&mut slots, &self.values, &readers);
            block.nodes.extend(slots.into_iter().flatten());
            pending.extend(block.nodes.iter_mut().flat_map(Node::blocks_mut));
        }
    }
}
