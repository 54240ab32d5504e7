//! A graph for looking at, in which the bodies of calls, branches and loops stand under the names that a run gives
//! their nodes. A call becomes an `IdentityN` of its body's results. It cannot be run.

use tenrill::error::Result;
use tenrill::graph::{Draft, Graph, MOST_INLINED, MOST_NESTING, Node, NodeId, Port, UNCONNECTED};
use tenrill::op::{AttrValue, Attrs, Fact, FunctionRef};
use tenrill::tensor::{DType, PartialShape};

/// What `roots` need, short of the `feeds`, which become placeholders.
pub fn inline(graph: &Graph, roots: impl IntoIterator<Item = Port>, feeds: &[Port]) -> Result<Graph> {
    let mut inliner = Inliner { root: graph, flat: graph.sibling_without_shapes(), depth: 0 };
    let mut copies = vec![None; graph.nodes().len()];
    let (is_whole_feed, ends) = (|port: &&Port| graph.node(port.node).outputs.len() == 1, roots.into_iter());
    for &feed in feeds.iter().filter(is_whole_feed) {
        let node = graph.node(feed.node);
        copies[feed.node as usize] = Some(inliner.placeholder(&node.name, node, &node.outputs[0], Vec::new())?);
    }
    let needed = graph.ancestors(ends, |port| copies[port.node as usize].is_some());
    inliner.copy(graph, "", &needed, &mut copies)?;
    inliner.flat.library = Default::default();
    Ok(inliner.flat)
}

/// The whole graph, savers and all.
pub fn inline_all(graph: &Graph) -> Result<Graph> {
    inline(graph, (0..graph.nodes().len() as NodeId).map(Port::control), &[])
}

struct Inliner<'a> {
    root: &'a Graph,
    flat: Graph,
    depth: usize,
}

/// For each node of a graph, the first output of its copy, or what an argument stands for.
type Copies = [Option<Port>];

fn copy_of(copies: &Copies, port: Port) -> Option<Port> {
    copies[port.node as usize].map(|first| Port { index: first.index.saturating_add(port.index), ..first })
}

impl Inliner<'_> {
    fn copy(&mut self, graph: &Graph, prefix: &str, ids: &[NodeId], copies: &mut Copies) -> Result<()> {
        let mut back_edges = Vec::new();
        for &id in ids {
            let node = graph.node(id);
            let inputs = node.inputs.iter().map(|&input| copy_of(copies, input).unwrap_or(UNCONNECTED));
            let mut draft =
                self.draft(&[prefix, &node.name].concat(), node, node.op.name(), Attrs::clone(&node.attrs))?;
            draft.inputs = inputs.collect();
            draft.control_inputs =
                node.control_inputs.iter().filter_map(|&id| Some(copies[id as usize]?.node)).collect();
            let open =
                Vec::from_iter((0..).zip(&draft.inputs).filter(|input| *input.1 == UNCONNECTED).map(|input| input.0));
            let draft = self.open(draft, graph, node)?;
            let copy = self.add(draft, &node.outputs)?;
            back_edges.extend(open.into_iter().map(|index| (node.inputs[index as usize], Port { index, ..copy })));
            copies[id as usize] = Some(copy);
        }
        let connect =
            |(source, input)| copy_of(copies, source).map_or(Ok(()), |source| self.flat.connect(source, input));
        back_edges.into_iter().try_for_each(connect)
    }

    fn draft(&self, name: &str, like: &Node, op: &str, mut attrs: Attrs) -> Result<Draft> {
        // The nodes that it names may be gone.
        attrs.remove("_class");
        let draft = Draft::new(name.into(), self.flat.op_type(op)?, [], attrs);
        Ok(Draft { device: like.device.clone(), source: like.source.clone(), ..draft })
    }

    fn add(&mut self, draft: Draft, facts: &[Fact]) -> Result<Port> {
        require!(self.flat.nodes().len() < MOST_INLINED, "the graph has more than {MOST_INLINED} nodes once inlined")?;
        let node = self.flat.add(Draft { name: self.flat.unused_name(draft.name.to_string()), ..draft })?;
        for (fact, index) in facts.iter().zip(0..).filter(|(fact, _)| fact.shape != PartialShape::UNKNOWN) {
            self.flat.refine_shape(Port { node, index }, &fact.shape)?;
        }
        Ok(Port { node, index: 0 })
    }

    fn placeholder(&mut self, name: &str, like: &Node, fact: &Fact, control_inputs: Vec<NodeId>) -> Result<Port> {
        let mut attrs = Attrs::default();
        attrs.set("dtype", fact.dtype.base());
        attrs.set("shape", fact.shape.clone());
        let draft = Draft { control_inputs, ..self.draft(name, like, "Placeholder", attrs)? };
        self.add(draft, std::slice::from_ref(fact))
    }

    /// Adds the bodies that a node runs, and gives what the node becomes.
    fn open(&mut self, mut draft: Draft, graph: &Graph, node: &Node) -> Result<Draft> {
        let (op, inputs) = (node.op.name(), draft.inputs.clone());
        let facts = node.inputs.iter().map(|&input| graph.fact(input)).collect::<Result<Vec<_>>>()?;
        let direct = graph.library.get(op).map(|_| FunctionRef { name: op.into(), attrs: Attrs::clone(&node.attrs) });
        if let Some(function) = direct.as_ref().or(node.attrs.get("f").ok().filter(|_| op.ends_with("PartitionedCall")))
        {
            let (results, effects) = self.body(&format!("{}/", draft.name), function, &inputs, &facts, false)?;
            let dtypes =
                results.iter().map(|&port| Ok(self.flat.fact(port)?.dtype.base())).collect::<Result<Vec<DType>>>()?;
            let mut attrs = Attrs::default();
            attrs.set("T", AttrValue::from_iter(dtypes));
            attrs.set("_call", function.name.as_str());
            let passing =
                self.draft(&draft.name, node, if results.is_empty() { "NoOp" } else { "IdentityN" }, attrs)?;
            return Ok(Draft {
                inputs: results.into(),
                control_inputs: [draft.control_inputs, effects].concat(),
                ..passing
            });
        }
        let is_loop = op.ends_with("While");
        if is_loop || matches!(op.trim_start_matches("Stateless"), "If" | "Case") {
            let functions =
                node.attrs.iter().flat_map(|(_, value)| value.items()).filter_map(tenrill::op::FromAttr::from_attr);
            let first = usize::from(!is_loop);
            for function in Vec::<&FunctionRef>::from_iter(functions) {
                let prefix = format!("{}/{}/", draft.name, function.name);
                let (results, effects) = self.body(&prefix, function, &inputs[first..], &facts[first..], is_loop)?;
                draft.control_inputs.extend(results.iter().map(|port| port.node).chain(effects));
            }
        }
        Ok(draft)
    }

    /// Returns the results and the effects. A loop's variables become placeholders that wait for their first values.
    fn body(
        &mut self,
        prefix: &str,
        called: &FunctionRef,
        inputs: &[Port],
        facts: &[&Fact],
        is_loop: bool,
    ) -> Result<(Vec<Port>, Vec<NodeId>)> {
        require!(self.depth < MOST_NESTING, "function '{}' recurses, or calls nest too deeply", called.name)?;
        let known = if is_loop { &[] } else { facts };
        let body = self.root.library.require(&called.name)?.instantiate_for(self.root, &called.attrs, known)?;
        let fits = body.arguments == inputs.len() && !inputs.contains(&UNCONNECTED);
        require!(fits, "function '{}' takes {} arguments, not {}", called.name, body.arguments, inputs.len())?;
        let mut copies = vec![None; body.graph.nodes().len()];
        for ((copy, &input), argument) in copies.iter_mut().zip(inputs).zip(body.graph.nodes()) {
            *copy = Some(match is_loop {
                true => self.placeholder(
                    &[prefix, &argument.name].concat(),
                    argument,
                    &argument.outputs[0],
                    vec![input.node],
                )?,
                false => input,
            });
        }
        let roots = body.results.iter().copied().chain(body.effects.iter().copied().map(Port::control));
        let needed = body.graph.ancestors(roots, |port| (port.node as usize) < body.arguments);
        self.depth += 1;
        self.copy(&body.graph, prefix, &needed, &mut copies)?;
        self.depth -= 1;
        let effects = body.effects.iter().filter_map(|&id| Some(copies[id as usize]?.node)).collect();
        Ok((body.results.iter().filter_map(|&port| copy_of(&copies, port)).collect(), effects))
    }
}
