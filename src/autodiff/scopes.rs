//! The graphs that one differentiation reads and writes, and how a value gets from one to another.
//!
//! A forward scope is the body of a call, a branch or a loop. Its values reach the gradient as new outputs of that
//! node, so nothing is computed twice, and a random op's gradient sees the sample that was drawn. A backward scope is
//! the outermost graph, or the body of a gradient's own branch or loop.

use std::sync::Arc;

use foldhash::HashMap;

use crate::error::Result;
use crate::graph::{Draft, Function, Graph, NodeId, Outline, Port, identifier};
use crate::op::symbolic::{Builder, Part, Parts, Sketch, Symbol, Symbols};
use crate::op::{AttrValue, Attrs, Expr, Fact, OpType};
use crate::tensor::{DType, Dims, PartialShape, Tensor};

pub type ScopeId = u32;
pub const OUTERMOST: ScopeId = 0;

/// Ops that tell only a tensor's shape. They run beside the tensor, so that it need not be kept for them.
const MEASURES: &[&str] = &["Shape", "Size", "VariableShape", "TensorListLength", "TensorListElementShape"];

pub fn symbol(scope: ScopeId, port: Port) -> Symbol {
    Symbol { scope, node: port.node, output: port.index }
}

pub fn port(symbol: Symbol) -> Port {
    Port { node: symbol.node, index: symbol.output }
}

/// What the names of a function, and of the versions of it that return more, have in common.
pub fn stem(function: &str) -> String {
    identifier(function.rsplit_once("_forward_").map_or(function, |parts| parts.0))
}

pub enum Role {
    /// `captures` are the values from outside, which become the last arguments.
    Backward { captures: Vec<Symbol> },
    /// The body of a call or a branch, and the outputs of that node that hold its values.
    Once { caller: (ScopeId, NodeId), exports: Vec<(Port, Port)> },
    /// The body of a loop, whose gradient's body is `backward`.
    Repeated { backward: ScopeId, stacks: Vec<Stack> },
}

/// A list that gets a value in each iteration of a loop, and gives them back to its gradient.
pub struct Stack {
    pub value: Symbol,
    /// The list in the backward body, before and after it gives a value.
    pub before: Symbol,
    pub after: Symbol,
}

struct Scope {
    /// `None` for the outermost graph.
    graph: Option<usize>,
    role: Role,
    /// In a forward scope, what has the same value further out; in a backward one, each capture's argument.
    stand_ins: HashMap<Symbol, Symbol>,
    /// In a TensorFlow 1 loop, what a node without inputs must wait for.
    pivot: Option<NodeId>,
    constants: HashMap<(DType, Dims, Vec<u8>), Symbol>,
    shapes: HashMap<Symbol, Symbol>,
}

pub struct Scopes<'a> {
    outermost: &'a mut Graph,
    graphs: Vec<Graph>,
    scopes: Vec<Scope>,
    /// Where new nodes go.
    target: ScopeId,
    /// What new nodes' names start with.
    pub prefix: String,
    /// The bodies that are being walked, the outermost first, each with its function's name.
    pub callers: Vec<(ScopeId, String)>,
    /// They join the library at the end, as the bodies share it until then.
    pub functions: Vec<Arc<Function>>,
    /// For the result of element-wise ops, the tensor whose shape it is sure to have.
    pub shape_sources: HashMap<Symbol, Symbol>,
    /// For a value that a `Switch` may leave dead in a body: see [`super::dead_values`].
    pub guards: HashMap<Symbol, Arc<[Port]>>,
}

impl<'a> Scopes<'a> {
    pub fn new(outermost: &'a mut Graph, prefix: String) -> Self {
        let (graphs, scopes, callers, functions, shape_sources, guards) = Default::default();
        let mut new =
            Self { outermost, graphs, scopes, target: OUTERMOST, prefix, callers, functions, shape_sources, guards };
        new.push(None, Role::Backward { captures: Vec::new() });
        new
    }

    fn push(&mut self, graph: Option<usize>, role: Role) -> ScopeId {
        let (stand_ins, constants, shapes) = Default::default();
        self.scopes.push(Scope { graph, role, stand_ins, pivot: None, constants, shapes });
        self.scopes.len() as ScopeId - 1
    }

    pub fn open(&mut self, graph: Graph, role: Role) -> ScopeId {
        self.graphs.push(graph);
        self.push(Some(self.graphs.len() - 1), role)
    }

    pub fn open_backward(&mut self) -> ScopeId {
        self.open(self.outermost.sibling(), Role::Backward { captures: Vec::new() })
    }

    /// A TensorFlow 1 loop, whose nodes are in the graph of the scope around it.
    pub fn open_frame(&mut self, outer: ScopeId, pivot: NodeId, role: Role) -> ScopeId {
        let frame = self.push(self.scopes[outer as usize].graph, role);
        self.scopes[frame as usize].pivot = Some(pivot);
        frame
    }

    pub fn outermost(&self) -> &Graph {
        self.outermost
    }

    pub fn into_functions(self) -> Vec<Arc<Function>> {
        self.functions
    }

    pub fn graph(&self, scope: ScopeId) -> &Graph {
        self.scopes[scope as usize].graph.map_or(self.outermost, |graph| &self.graphs[graph])
    }

    pub fn graph_mut(&mut self, scope: ScopeId) -> &mut Graph {
        self.scopes[scope as usize].graph.map_or(self.outermost, |graph| &mut self.graphs[graph])
    }

    /// A tensor of the innermost running call of `function`, or if that is empty of the outermost graph.
    pub fn find(&self, function: &str, tensor: &str) -> Option<Symbol> {
        let caller = || self.callers.iter().rfind(|caller| stem(&caller.1) == stem(function)).map(|caller| caller.0);
        let scope = if function.is_empty() { OUTERMOST } else { caller()? };
        self.graph(scope).port(tensor).ok().map(|port| symbol(scope, port))
    }

    pub fn role(&mut self, scope: ScopeId) -> &mut Role {
        &mut self.scopes[scope as usize].role
    }

    /// Notes that a value in a forward scope always equals one further out.
    pub fn equate(&mut self, inner: Symbol, outer: Symbol) {
        self.scopes[inner.scope as usize].stand_ins.insert(inner, outer);
    }

    /// Sends new nodes to `scope`, and returns where they went before.
    pub fn retarget(&mut self, scope: ScopeId) -> ScopeId {
        std::mem::replace(&mut self.target, scope)
    }

    /// Runs `add` with new nodes going to `scope`.
    pub fn within<R>(&mut self, scope: ScopeId, add: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.retarget(scope);
        let result = add(self);
        self.target = outer;
        result
    }

    pub fn build(&mut self, draw: impl for<'s> FnOnce(&'s Sketch<'s>) -> Expr<'s>) -> Result<Symbol> {
        Sketch::on(self, |sketch| draw(sketch).build())
    }

    /// The sum of `parts`, which are the gradient of `of`.
    pub fn dense(&mut self, parts: &[Part<Symbol>], of: Symbol) -> Result<Symbol> {
        self.build(|sketch| sketch.dense(parts, sketch.symbol(of)))
    }

    /// A new argument of the body that is being written.
    pub fn argument(&mut self, fact: Fact) -> Result<Symbol> {
        let (target, name) = (self.target, format!("{}argument", self.prefix));
        Ok(symbol(target, self.graph_mut(target).add_placeholder(&name, fact)?))
    }

    /// A draft of a node for the scope that is being written, with inputs from there.
    pub fn draft(&self, op: Arc<OpType>, inputs: impl IntoIterator<Item = Port>, attrs: Attrs) -> Draft {
        let name = self.graph(self.target).unused_name([&self.prefix, op.name()].concat());
        Draft::new(name, op, inputs, attrs)
    }

    pub fn add(&mut self, mut draft: Draft) -> Result<Symbols> {
        let target = self.target;
        draft.control_inputs.extend(self.scopes[target as usize].pivot.filter(|_| draft.inputs.is_empty()));
        let node = self.graph_mut(target).add(draft)?;
        Ok((0..self.graph(target).node(node).outputs.len() as u32)
            .map(|output| Symbol { scope: target, node, output })
            .collect())
    }

    /// The same value as far out as it is known, without keeping anything for it.
    fn outermost_form(&self, mut value: Symbol) -> Symbol {
        loop {
            let (scope, node) = (&self.scopes[value.scope as usize], self.graph(value.scope).node(value.node));
            // An `Identity` of a reference is a snapshot of it, and one that waits may be dead when its input is not.
            let is_copy = node.op.name() == "Identity"
                && node.control_inputs.is_empty()
                && !self.fact(symbol(value.scope, node.inputs[0])).dtype.is_ref();
            value = match (&scope.role, scope.stand_ins.get(&value)) {
                (Role::Backward { .. }, _) => return value,
                (_, Some(&outer)) => outer,
                _ if is_copy => symbol(value.scope, node.inputs[0]),
                _ => return value,
            };
        }
    }

    /// The same value in a backward scope.
    pub fn lift(&mut self, mut value: Symbol) -> Result<Symbol> {
        loop {
            value = self.outermost_form(value);
            let (node, fact) = (self.graph(value.scope).node(value.node), self.fact(value).without_value());
            let outer = match self.scopes[value.scope as usize].role {
                Role::Backward { .. } => return Ok(value),
                _ if node.op.name() == "Const" => {
                    let mut attrs = Attrs::default();
                    ["dtype", "value"]
                        .into_iter()
                        .try_for_each(|name| node.attrs.value(name).map(|value| attrs.set(name, value.clone())))?;
                    return Ok(self.add(self.draft(node.op.clone(), [], attrs))?[0]);
                }
                Role::Once { .. } if self.guards_of(value).is_some() => return self.replay(value),
                Role::Once { caller: (scope, node), .. } => {
                    let output = self.graph_mut(scope).grow_output(node, fact.dereferenced());
                    let Role::Once { exports, .. } = self.role(value.scope) else { unreachable!("it was just seen") };
                    exports.push((port(value), output));
                    symbol(scope, output)
                }
                Role::Repeated { backward, .. } => self.within(backward, |scopes| scopes.replay(value))?,
            };
            self.equate(value, outer);
        }
    }

    /// Parts whose symbols outlast the forward scopes that are open.
    pub fn lift_parts(&mut self, parts: Parts) -> Result<Parts> {
        parts.into_iter().map(|part| part.try_map(|value| self.lift(value))).collect()
    }

    /// An output that a node gained later has the node's own guards.
    pub fn guards_of(&self, value: Symbol) -> Option<Arc<[Port]>> {
        self.guards.get(&value).or_else(|| self.guards.get(&Symbol { output: Port::CONTROL, ..value })).cloned()
    }

    /// In the backward scope, what `value` was: in a loop, in the matching iteration.
    fn replay(&mut self, value: Symbol) -> Result<Symbol> {
        match self.guards_of(value) {
            Some(guards) => super::dead_values::replay(self, value, &guards),
            None => self.pop(value),
        }
    }

    pub fn pop(&mut self, value: Symbol) -> Result<Symbol> {
        let (dtype, shape) = (self.fact(value).dtype.base(), self.fact(value).shape.clone());
        // TensorFlow's lists cannot hold handles, but its optionals can.
        if dtype == DType::RESOURCE {
            let wrapped = self.within(value.scope, |scopes| {
                scopes.build(|sketch| sketch.symbol(value).op("OptionalFromValue", ()))
            })?;
            let (popped, shapes) = (self.pop(wrapped)?, AttrValue::from_iter([PartialShape::UNKNOWN]));
            return self.build(|sketch| {
                sketch
                    .symbol(popped)
                    .op("OptionalGetValue", ())
                    .with("output_types", AttrValue::from_iter([dtype]))
                    .with("output_shapes", shapes)
            });
        }
        let before = self.argument(list_fact(dtype, shape.clone()))?;
        let after = self.build(|sketch| {
            sketch.symbol(before).op("TensorListPopBack", sketch.partial_shape(&shape)).with("element_dtype", dtype)
        })?;
        let Role::Repeated { stacks, .. } = self.role(value.scope) else { unreachable!("only loops have stacks") };
        stacks.push(Stack { value, before, after });
        Ok(Symbol { output: 1, ..after })
    }

    /// The output that has `value` in the scope that is being written.
    pub fn reach(&mut self, value: Symbol) -> Result<Port> {
        let value = if value.scope == self.target { value } else { self.lift(value)? };
        let known = self.scopes[self.target as usize].stand_ins.get(&value).copied();
        if let Some(here) = Some(value).filter(|value| value.scope == self.target).or(known) {
            return Ok(port(here));
        }
        let argument = self.argument(self.fact(value).clone())?;
        let scope = &mut self.scopes[self.target as usize];
        let Role::Backward { captures } = &mut scope.role else { unreachable!("a forward scope reads only itself") };
        captures.push(value);
        scope.stand_ins.insert(value, argument);
        Ok(port(argument))
    }

    /// What a backward scope reads from outside.
    pub fn captures(&mut self, scope: ScopeId) -> Vec<Symbol> {
        if let Role::Backward { captures } = self.role(scope) { captures.clone() } else { Vec::new() }
    }

    /// Makes a function of a scope's graph.
    pub fn define(&mut self, scope: ScopeId, stem: &str, outline: Outline) -> Result<Arc<Function>> {
        let function = self.graph(scope).to_function(stem, outline)?;
        self.functions.push(function.clone());
        Ok(function)
    }

    fn measure(&mut self, op: Arc<OpType>, value: Symbol, attrs: Attrs) -> Result<Symbol> {
        let value = self.outermost_form(value);
        let is_forward = !matches!(self.scopes[value.scope as usize].role, Role::Backward { .. });
        let scope = if is_forward { value.scope } else { self.target };
        let is_shape = op.name() == "Shape" && attrs.find("out_type").is_none();
        if let Some(&known) = self.scopes[scope as usize].shapes.get(&value).filter(|_| is_shape) {
            return Ok(known);
        }
        let measured = self.within(scope, |scopes| {
            let input = scopes.reach(value)?;
            scopes.add(scopes.draft(op, [input], attrs))
        })?[0];
        self.guards.extend(self.guards_of(value).map(|guards| (measured, guards)));
        self.scopes[scope as usize].shapes.extend(is_shape.then_some((value, measured)));
        Ok(measured)
    }
}

/// Stands for a value that was not computed. A gradient of second order may ask for zeros like it.
pub fn dummy<'s>(sketch: &'s Sketch<'s>, fact: &Fact) -> Expr<'s> {
    match fact.dtype.base() {
        DType::VARIANT => sketch.op("OptionalNone", ()),
        dtype => sketch.op("FakeParam", ()).with("dtype", dtype).with("shape", fact.shape.clone()),
    }
}

/// A tensor list whose items have this dtype and shape.
pub fn list_fact(dtype: DType, shape: PartialShape) -> Fact {
    let mut list = Fact::new(DType::VARIANT, PartialShape::SCALAR);
    list.contents = Some([Fact::new(dtype, shape)].into());
    list
}

impl Builder for Scopes<'_> {
    fn op_type(&self, name: &str) -> Result<Arc<OpType>> {
        self.outermost.registry.get(name).cloned()
    }

    fn fact(&self, value: Symbol) -> &Fact {
        &self.graph(value.scope).node(value.node).outputs[value.output as usize]
    }

    fn have_one_shape(&self, a: Symbol, b: Symbol) -> bool {
        self.shape_sources.get(&a).unwrap_or(&a) == self.shape_sources.get(&b).unwrap_or(&b)
    }

    fn constant(&mut self, value: Tensor) -> Result<Symbol> {
        const MOST_SHARED_BYTES: usize = 64;
        let is_small = value.dtype().is_plain() && value.byte_len() <= MOST_SHARED_BYTES;
        let key = is_small.then(|| (value.dtype(), value.shape().into(), value.bytes().to_vec()));
        if let Some(&known) = key.as_ref().and_then(|key| self.scopes[self.target as usize].constants.get(key)) {
            return Ok(known);
        }
        let constant = self.add(self.draft(self.op_type("Const")?, [], Attrs::of_constant(value)))?[0];
        self.scopes[self.target as usize].constants.extend(key.map(|key| (key, constant)));
        Ok(constant)
    }

    fn apply(&mut self, op: Arc<OpType>, inputs: &[Symbol], attrs: Attrs) -> Result<Symbols> {
        if MEASURES.contains(&op.name()) {
            return Ok([self.measure(op, inputs[0], attrs)?][..].into());
        }
        let inputs = inputs.iter().map(|&input| self.reach(input)).collect::<Result<smallvec::SmallVec<_, 4>>>()?;
        self.add(self.draft(op, inputs, attrs))
    }
}
