//! Turns graph nodes into blocks. Calls are inlined, loops and branches of both generations become nested blocks,
//! and references to variables become handles that are read where a value is needed.

use std::mem::{replace, take};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::ir::{Block, Call, Node, Presence, Program, Value, ValueList, Values, Work};
use super::{Request, ensure_room_to_compile};
use crate::error::{Code, Result};
use crate::graph::frames::{FrameId, Place, Role, Schedule, Unit, back_edge, is_loop_switch};
use crate::graph::{self, Body, Graph, MOST_INLINED, MOST_NESTING, Name, NodeId, Port, at_node};
use crate::memory::ensure_room;
use crate::op::{Attrs, Fact, FunctionRef, Site, Watch};
use crate::tensor::{DType, PartialShape, Tensor};

pub fn lower(graph: &Graph, request: Request, feed_facts: Vec<Fact>, watches_all: bool) -> Result<Program> {
    let mut lowering = Lowering {
        root: graph,
        watches_all,
        values: Values::default(),
        block: Vec::new(),
        bodies: HashMap::default(),
        depth: 0,
        nodes: 0,
    };
    let feeds: Vec<_> = feed_facts.into_iter().map(|fact| lowering.values.add(fact, Presence::Certain)).collect();
    let given =
        request.feeds.iter().zip(&feeds).map(|(&port, &feed)| (port, lowering.watched_feed(port, feed))).collect();
    let (results, _) = lowering.subgraph(graph, "", given, request.fetches, request.targets, &[])?;
    Ok(Program { values: lowering.values, feeds, root: Block { nodes: lowering.block, results } })
}

struct Lowering<'a> {
    root: &'a Graph,
    watches_all: bool,
    values: Values,
    /// The block that new nodes go to.
    block: Vec<Node>,
    bodies: HashMap<String, Rc<Body>>,
    depth: usize,
    nodes: usize,
}

/// A graph's output as a value. For a reference, that is the variable's handle.
#[derive(Clone, Copy)]
struct Lowered {
    value: Value,
    refers_to: Option<DType>,
}

impl From<Value> for Lowered {
    fn from(value: Value) -> Self {
        Self { value, refers_to: None }
    }
}

/// A node's outputs, and the gates for nodes that wait for it.
#[derive(Clone, Default)]
struct Outcome {
    outputs: Vec<Lowered>,
    done: Vec<Value>,
}

/// A TensorFlow 1 loop, while its nodes are being lowered.
#[derive(Default)]
struct OpenLoop {
    /// The test's nodes, and the body's.
    blocks: [Vec<Node>; 2],
    /// Each parameter, its first value, and where its next comes from.
    variables: Vec<(Value, Value, Result<Port, Value>)>,
    condition: Option<Value>,
    gates: Vec<Value>,
}

/// The state for one graph, or one call of a function.
struct Scope<'a> {
    graph: &'a Graph,
    prefix: &'a str,
    given: HashMap<Port, Value>,
    /// The gates of the call, which hold for all of its nodes.
    gates: &'a [Value],
    is_waited_for: Vec<bool>,
    outcomes: Vec<Outcome>,
    loops: Vec<OpenLoop>,
}

impl Scope<'_> {
    fn origin(&self, id: NodeId, gates: Vec<Value>) -> Origin {
        let (node, is_required) = (self.graph.node(id), self.is_waited_for[id as usize]);
        Origin { name: [self.prefix, &node.name].concat().into(), source: node.source.clone(), gates, is_required }
    }

    fn output(&self, port: Port) -> Result<Lowered> {
        let computed = || self.outcomes[port.node as usize].outputs.get(port.index as usize).copied();
        let missing = || invalid!("'{}' is read outside its loop", self.graph.node(port.node).name);
        self.given.get(&port).map(|&value| value.into()).or_else(computed).ok_or_else(missing)
    }
}

/// What every lowered node starts from.
#[derive(Clone)]
struct Origin {
    name: Arc<str>,
    source: Option<Name>,
    gates: Vec<Value>,
    is_required: bool,
}

impl Lowering<'_> {
    /// Lowers what `results` and `effects` need into the current block. Returns the results, and the effects' gates.
    fn subgraph(
        &mut self,
        graph: &Graph,
        prefix: &str,
        given: HashMap<Port, Value>,
        results: &[Port],
        effects: &[NodeId],
        gates: &[Value],
    ) -> Result<(Vec<Value>, Vec<Value>)> {
        ensure_room(graph.nodes().len() * 2 * size_of::<Outcome>())?;
        // Waiting for a placeholder that is fed is waiting for nothing.
        let is_given = |port: Port| match port.index {
            _ if given.contains_key(&port) => true,
            Port::CONTROL => {
                given.contains_key(&Port { index: 0, ..port }) && graph.node(port.node).op.name() == "Placeholder"
            }
            _ => false,
        };
        let roots = results.iter().copied().chain(effects.iter().copied().map(Port::control));
        let schedule =
            Schedule::new(graph, roots.filter(|&port| !is_given(port)).map(|port| port.node).collect(), &is_given)?;
        let count = graph.nodes().len();
        let loops = schedule.frames.iter().map(|_| OpenLoop::default()).collect();
        let mut scope = Scope {
            graph,
            prefix,
            given,
            gates,
            is_waited_for: vec![false; count],
            outcomes: vec![Outcome::default(); count],
            loops,
        };
        let needed = schedule
            .order
            .iter()
            .filter_map(|unit| if let Unit::Node(id) = *unit { Some(graph.node(id)) } else { None });
        needed
            .flat_map(|node| &node.control_inputs)
            .chain(effects)
            .for_each(|&id| scope.is_waited_for[id as usize] = true);

        for &unit in &schedule.order {
            match unit {
                Unit::Node(id) => {
                    let lower = |lowering: &mut Self, scope: &mut Scope| {
                        lowering.node(scope, id, schedule.frame_of[id as usize])
                    };
                    self.within(&mut scope, schedule.place_of[id as usize], lower)?;
                }
                Unit::Frame(frame) => {
                    let close = |lowering: &mut Self, scope: &mut Scope| {
                        lowering.close_loop(scope, frame, &schedule.frames[frame].exits)
                    };
                    self.within(&mut scope, schedule.frames[frame].place, close)?;
                }
            }
        }
        let mut result = |&port: &Port| {
            let name = &graph.node(port.node).name;
            let is_outside = scope.given.contains_key(&port) || schedule.output_frame(graph, port.node) == 0;
            require!(is_outside, "'{name}' is inside a loop, and so cannot be fetched")?;
            self.read(&scope.origin(port.node, gates.to_vec()), scope.output(port)?)
        };
        let results = results.iter().map(&mut result).collect::<Result<_>>()?;
        Ok((results, effects.iter().flat_map(|&id| scope.outcomes[id as usize].done.clone()).collect()))
    }

    /// Runs `lower` with new nodes going to the block for `place`.
    fn within(
        &mut self,
        scope: &mut Scope,
        place: Place,
        lower: impl FnOnce(&mut Self, &mut Scope) -> Result<()>,
    ) -> Result<()> {
        if place.frame == 0 {
            return lower(self, scope);
        }
        let side = usize::from(place.in_body);
        let outer = replace(&mut self.block, take(&mut scope.loops[place.frame].blocks[side]));
        lower(self, scope)?;
        scope.loops[place.frame].blocks[side] = replace(&mut self.block, outer);
        Ok(())
    }

    fn node(&mut self, scope: &mut Scope, id: NodeId, frame: FrameId) -> Result<()> {
        let (graph, node) = (scope.graph, scope.graph.node(id));
        let role = Role::of(node);
        if role == Role::Exit {
            return Ok(());
        }
        let added = 1 + graph::surplus_outputs(&node.outputs);
        ensure_room_to_compile(self.nodes, added)?;
        self.nodes += added;
        if self.nodes > MOST_INLINED {
            return Err(error!(
                ResourceExhausted,
                "the graph has more than {MOST_INLINED} nodes once its calls are inlined"
            ));
        }
        let waits = node.control_inputs.iter().flat_map(|&source| &scope.outcomes[source as usize].done);
        // A trigger runs even after dead nodes.
        let gates = scope.gates.iter().chain(waits.filter(|_| node.op.name() != "ControlTrigger")).copied().collect();
        let origin = scope.origin(id, gates);

        // As in TensorFlow, a reference that is only passed on sees later writes to the variable.
        let keeps_reference = match role {
            Role::Enter => node.attrs.get("is_constant")?,
            Role::Switch => !is_loop_switch(graph, node),
            _ => node.op.name() == "Identity",
        };
        let next = back_edge(graph, node);
        let mut inputs = Vec::with_capacity(node.inputs.len());
        for (&port, dtype) in node.inputs.iter().zip(&node.input_dtypes).filter(|input| Some(*input.0) != next) {
            let input = scope.output(port)?;
            let stays = dtype.is_ref() || (keeps_reference && inputs.is_empty());
            inputs.push(if stays { input } else { self.read(&origin, input)?.into() });
        }
        let values: ValueList = inputs.iter().map(|input| input.value).collect();
        let passed_on = || inputs[0].refers_to.map_or(node.outputs[0].dtype, DType::to_ref);
        let shown = if role == Role::Merge { ValueList::new() } else { values.clone() };
        let outcome = match (role, next) {
            (Role::Merge, Some(next)) => self.loop_variable(&mut scope.loops[frame], node, frame, &inputs, next)?,
            (Role::Enter, _) => {
                scope.loops[frame].gates.extend(self.all_gates(origin.gates, &values));
                Outcome { outputs: inputs, done: Vec::new() }
            }
            (Role::LoopCond, _) => {
                scope.loops[frame].condition = Some(values[0]);
                Outcome { outputs: inputs, done: Vec::new() }
            }
            (Role::NextIteration, _) => Outcome { outputs: inputs, done: Vec::new() },
            (Role::Switch, _) if is_loop_switch(graph, node) => {
                Outcome { outputs: vec![inputs[0]; 2], done: Vec::new() }
            }
            (Role::Switch, _) => self.push(origin, Work::Switch, values, [passed_on(); 2]),
            (Role::Merge, _) => self.push(origin, Work::Merge, values, dtypes_of(node)),
            _ if keeps_reference => self.push(origin, call_of(node), values, [passed_on()]),
            _ => self.operation(origin, node, values)?,
        };
        scope.outcomes[id as usize] = outcome;
        let watch = |lowering: &mut Self, scope: &mut Scope| {
            lowering.watch(scope, id, &shown);
            Ok(())
        };
        // What a loop's `Switch` gives to the body is there only when the body runs.
        if is_loop_switch(graph, node) {
            self.within(scope, Place { frame, in_body: true }, watch)
        } else {
            watch(self, scope)
        }
    }

    fn watched_feed(&mut self, port: Port, feed: Value) -> Value {
        if !self.watches_all || port.index == Port::CONTROL {
            return feed;
        }
        let node = self.root.node(port.node);
        let origin =
            Origin { name: (*node.name).into(), source: node.source.clone(), gates: Vec::new(), is_required: true };
        let site = Site { name: origin.name.clone(), op: node.op.clone(), output: Some(port.index) };
        let (watch, dtype) = (Work::Watch(Box::new(Watch { site, watcher: None })), self.values[feed].fact.dtype);
        self.push(origin, watch, [feed][..].into(), [dtype]).outputs[0].value
    }

    /// Passes a node's outputs through their watchers, if they have any.
    fn watch(&mut self, scope: &mut Scope, id: NodeId, inputs: &[Value]) {
        let (graph, node) = (scope.graph, scope.graph.node(id));
        // The other output of a loop's `Switch` is watched at its `Exit`.
        let of_outputs = (u32::from(is_loop_switch(graph, node))..node.outputs.len() as u32)
            .map(|index| (Some(index), graph.watcher(Port { node: id, index })));
        let own = of_outputs.clone().filter(|site| site.1.is_some());
        let all = of_outputs.map(|site| site.0).chain(node.outputs.is_empty().then_some(None));
        let watches_all = self.watches_all;
        for (output, watcher) in own.chain(all.filter(|_| watches_all).map(|output| (output, None))) {
            let mut origin = scope.origin(id, [scope.gates, &scope.outcomes[id as usize].done].concat());
            origin.is_required |= node.op.signature.def.is_stateful && output.is_none();
            let seen = output.map(|index| &mut scope.outcomes[id as usize].outputs[index as usize]);
            let shown =
                seen.iter().map(|seen| seen.value).chain(watcher.iter().flat_map(|_| inputs).copied()).collect();
            let dtype = seen.as_ref().map(|seen| self.values[seen.value].fact.dtype);
            let site = Site { name: origin.name.clone(), op: node.op.clone(), output };
            let passed =
                self.push(origin, Work::Watch(Box::new(Watch { site, watcher: watcher.cloned() })), shown, dtype);
            seen.into_iter().zip(passed.outputs).for_each(|(seen, passed)| seen.value = passed.value);
        }
    }

    /// Any op outside TensorFlow 1's control flow.
    fn operation(&mut self, mut origin: Origin, node: &graph::Node, inputs: ValueList) -> Result<Outcome> {
        let function = |name| node.attrs.get::<&FunctionRef>(name);
        let mut branch = |lowering: &mut Self, functions: &[&FunctionRef], by_index| {
            let blocks =
                functions.iter().map(|function| lowering.called_block(&origin, node, function, &inputs[1..], true));
            let work = Work::Branch { blocks: blocks.collect::<Result<_>>()?, by_index };
            origin.gates = lowering.all_gates(take(&mut origin.gates), &inputs);
            Ok(lowering.push(origin.clone(), work, inputs[..1].into(), dtypes_of(node)))
        };
        match node.op.name() {
            name if self.root.library.get(name).is_some() => self.inline_call(
                origin,
                node,
                &FunctionRef { name: name.to_owned(), attrs: Attrs::clone(&node.attrs) },
                &inputs,
            ),
            "PartitionedCall" | "StatefulPartitionedCall" => self.inline_call(origin, node, function("f")?, &inputs),
            "If" | "StatelessIf" => branch(self, &[function("then_branch")?, function("else_branch")?], false),
            "Case" | "StatelessCase" => branch(self, &node.attrs.get::<Vec<_>>("branches")?, true),
            "While" | "StatelessWhile" => {
                let parameters: Vec<_> =
                    dtypes_of(node).map(|dtype| self.new_output(dtype, Presence::Certain).value).collect();
                let mut test = self.called_block(&origin, node, function("cond")?, &parameters, false)?;
                let count = test.results.len();
                require!(count == 1, "node '{}': a loop's condition must return one value, not {count}", origin.name)?;
                test.results.extend(&parameters);
                let body = self.called_block(&origin, node, function("body")?, &parameters, true)?;
                Ok(self.push(
                    origin,
                    Work::Loop { parameters, blocks: Box::new([test, body]) },
                    inputs,
                    dtypes_of(node),
                ))
            }
            _ => Ok(self.push(origin, call_of(node), inputs, dtypes_of(node))),
        }
    }

    fn inline_call(
        &mut self,
        mut origin: Origin,
        node: &graph::Node,
        function: &FunctionRef,
        inputs: &[Value],
    ) -> Result<Outcome> {
        origin.gates = self.all_gates(origin.gates, inputs);
        let (results, mut done) = self.inline(&origin, node, function, inputs, true)?;
        done.extend(origin.gates);
        Ok(Outcome { outputs: results.into_iter().map(Lowered::from).collect(), done })
    }

    /// A function, as a block of its own.
    fn called_block(
        &mut self,
        origin: &Origin,
        node: &graph::Node,
        function: &FunctionRef,
        inputs: &[Value],
        gives_outputs: bool,
    ) -> Result<Block> {
        let outer = take(&mut self.block);
        let (name, source) = (format!("{}/{}", origin.name, function.name).into(), origin.source.clone());
        let origin = Origin { name, source, gates: Vec::new(), is_required: false };
        let (results, _) = self.inline(&origin, node, function, inputs, gives_outputs)?;
        Ok(Block { nodes: replace(&mut self.block, outer), results })
    }

    fn inline(
        &mut self,
        origin: &Origin,
        node: &graph::Node,
        function: &FunctionRef,
        inputs: &[Value],
        gives_outputs: bool,
    ) -> Result<(Vec<Value>, Vec<Value>)> {
        let body = self
            .checked_body(node, function, inputs, gives_outputs)
            .map_err(|error| at_node(error, &origin.name, node.op.name(), node.source.as_ref()))?;
        let given = (0..).map(|node| Port { node, index: 0 }).zip(inputs.iter().copied()).collect();
        self.depth += 1;
        let lowered = self.subgraph(
            &body.graph,
            &format!("{}/", origin.name),
            given,
            &body.results,
            &body.effects,
            &origin.gates,
        );
        self.depth -= 1;
        lowered
    }

    fn checked_body(
        &mut self,
        node: &graph::Node,
        function: &FunctionRef,
        inputs: &[Value],
        gives_outputs: bool,
    ) -> Result<Rc<Body>> {
        if self.depth >= MOST_NESTING {
            return Err(error!(
                ResourceExhausted,
                "function '{}' recurses, or calls nest more than {MOST_NESTING} deep", function.name
            ));
        }
        let definition = self.root.library.require(&function.name)?;
        let is_generic = !definition.op_type.signature.attributes.is_empty();
        let body = match self.bodies.get(&function.name) {
            Some(body) if !is_generic => body.clone(),
            _ => Rc::new(definition.instantiate(self.root, &function.attrs)?),
        };
        self.bodies.insert(function.name.clone(), body.clone());
        let given: Vec<_> = inputs.iter().map(|&value| self.values[value].fact.dtype).collect();
        let taken: Vec<_> = body.graph.nodes()[..body.arguments].iter().flat_map(dtypes_of).collect();
        require!(given == taken, "function '{}' takes {taken:?}, but is given {given:?}", function.name)?;
        let returned =
            body.results.iter().map(|&port| Ok(body.graph.fact(port)?.dtype.base())).collect::<Result<Vec<_>>>()?;
        let wanted: Vec<_> = dtypes_of(node).collect();
        require!(
            !gives_outputs || returned == wanted,
            "function '{}' returns {returned:?}, not {wanted:?}",
            function.name
        )?;
        Ok(body)
    }

    /// The `Merge` at the head of a loop. Its second output says whether the loop has come round yet.
    fn loop_variable(
        &mut self,
        open: &mut OpenLoop,
        node: &graph::Node,
        frame: FrameId,
        inputs: &[Lowered],
        next: Port,
    ) -> Result<Outcome> {
        require!(frame != 0 && inputs.len() == 1, "node '{}' must merge one Enter and one NextIteration", node.name)?;
        let outputs: Vec<_> = dtypes_of(node).map(|dtype| self.new_output(dtype, Presence::Certain)).collect();
        let next_index = i32::from(node.inputs[1] == next);
        let [first, later] =
            [Tensor::scalar(1 - next_index)?, Tensor::scalar(next_index)?].map(|index| self.values.add_constant(index));
        open.variables.extend([(outputs[0].value, inputs[0].value, Ok(next)), (outputs[1].value, first, Err(later))]);
        Ok(Outcome { outputs, done: Vec::new() })
    }

    /// Adds the node for a frame whose contents are all lowered.
    fn close_loop(&mut self, scope: &mut Scope, frame: FrameId, exits: &[NodeId]) -> Result<()> {
        let OpenLoop { blocks: [test, body], variables, condition, gates } = take(&mut scope.loops[frame]);
        let condition = match condition {
            Some(condition) => condition,
            None => self.values.add_constant(Tensor::scalar(false)?),
        };
        let exit_nodes = || exits.iter().map(|&id| scope.graph.node(id));
        let leaving = exit_nodes().map(|exit| scope.output(exit.inputs[0])).collect::<Result<Vec<_>>>()?;
        let test = Block {
            nodes: test,
            results: [condition].into_iter().chain(leaving.iter().map(|output| output.value)).collect(),
        };
        let next =
            |variable: &(_, _, Result<Port, Value>)| variable.2.map_or_else(Ok, |port| Ok(scope.output(port)?.value));
        let body = Block { nodes: body, results: variables.iter().map(next).collect::<Result<_>>()? };
        let name = [scope.prefix, exit_nodes().next().map_or("loop", |exit| &exit.name)].concat().into();
        let is_required = exits.iter().any(|&id| scope.is_waited_for[id as usize]);
        let origin = Origin { name, source: None, gates, is_required };
        let work = Work::Loop {
            parameters: variables.iter().map(|variable| variable.0).collect(),
            blocks: Box::new([test, body]),
        };
        let dtypes: Vec<_> = leaving
            .iter()
            .map(|output| output.refers_to.map_or(self.values[output.value].fact.dtype, DType::to_ref))
            .collect();
        let outcome = self.push(origin, work, variables.iter().map(|variable| variable.1).collect(), dtypes);
        for (&id, output) in exits.iter().zip(outcome.outputs) {
            scope.outcomes[id as usize] = Outcome { outputs: vec![output], done: outcome.done.clone() };
            self.watch(scope, id, &[]);
        }
        Ok(())
    }

    /// The value of an output, which for a reference is the variable's at this point of the run.
    fn read(&mut self, origin: &Origin, output: Lowered) -> Result<Value> {
        let Some(dtype) = output.refers_to else { return Ok(output.value) };
        let mut attrs = Attrs::default();
        attrs.set("dtype", dtype);
        let op_type =
            self.root.registry.get("ReadVariableOp").map_err(|error| error.with_code(Code::Internal))?.clone();
        let work = Work::Call(Call { op_type, attrs: Arc::new(attrs) });
        Ok(self.push(Origin { is_required: false, ..origin.clone() }, work, [output.value][..].into(), [dtype]).outputs
            [0]
        .value)
    }

    /// `gates`, and those of `inputs` that can act as one.
    fn all_gates(&self, mut gates: Vec<Value>, inputs: &[Value]) -> Vec<Value> {
        gates.extend(inputs.iter().filter(|&&value| self.values.is_uncertain(value)));
        gates.sort_unstable_by_key(|value| value.0);
        gates.dedup();
        gates
    }

    fn new_output(&mut self, dtype: DType, presence: Presence) -> Lowered {
        let fact = Fact::new(if dtype.is_ref() { DType::RESOURCE } else { dtype }, PartialShape::UNKNOWN);
        Lowered { value: self.values.add(fact, presence), refers_to: dtype.is_ref().then(|| dtype.base()) }
    }

    fn push(
        &mut self,
        origin: Origin,
        work: Work,
        inputs: ValueList,
        dtypes: impl IntoIterator<Item = DType>,
    ) -> Outcome {
        let Origin { name, source, gates, is_required } = origin;
        let mut node = Node { name, source, work, inputs, outputs: ValueList::new(), gates, token: None, is_required };
        let presence = node.presence(&self.values);
        let outputs: Vec<_> = dtypes.into_iter().map(|dtype| self.new_output(dtype, presence)).collect();
        node.outputs = outputs.iter().map(|output| output.value).collect();
        node.token = (presence == Presence::Uncertain).then(|| self.new_output(DType::BOOL, presence).value);
        let done = node.token.into_iter().collect();
        self.block.push(node);
        Outcome { outputs, done }
    }
}

fn dtypes_of(node: &graph::Node) -> impl Iterator<Item = DType> {
    node.outputs.iter().map(|fact| fact.dtype)
}

fn call_of(node: &graph::Node) -> Work {
    Work::Call(Call { op_type: node.op.clone(), attrs: node.attrs.clone() })
}
