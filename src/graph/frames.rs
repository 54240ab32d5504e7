//! Finds the nodes that a run needs, the TensorFlow 1 loops among them, and an order for them.
//!
//! A frame is found by its edges, not by its name, so one loop imported twice gives two frames.

use super::{Graph, MOST_NESTING, Node, NodeId, Port, topological_order};
use crate::error::Result;

/// Frame 0 is the outside of every loop.
pub type FrameId = usize;

/// A node's part in TensorFlow 1's control flow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Enter,
    Exit,
    NextIteration,
    LoopCond,
    Merge,
    Switch,
    Other,
}

impl Role {
    pub fn of(node: &Node) -> Self {
        let name = node.op.name();
        match name.strip_prefix("Ref").unwrap_or(name) {
            _ if node.op.op.is_none() => Self::Other,
            "Enter" => Self::Enter,
            "Exit" => Self::Exit,
            "NextIteration" => Self::NextIteration,
            "LoopCond" => Self::LoopCond,
            "Merge" => Self::Merge,
            "Switch" => Self::Switch,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    Node(NodeId),
    /// Comes after everything inside the frame, and before its `Exit`s.
    Frame(FrameId),
}

/// Where a node runs: in which frame, and there in the loop's body or else before its test.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub frame: FrameId,
    pub in_body: bool,
}

#[derive(Clone, Default)]
pub struct Frame {
    /// Where the loop as a whole runs.
    pub place: Place,
    pub exits: Vec<NodeId>,
    depth: usize,
    /// The frame that this one turned out to be part of, or itself.
    same_as: FrameId,
}

pub struct Schedule {
    pub order: Vec<Unit>,
    pub frames: Vec<Frame>,
    /// For each node, the frame that it belongs to. `Enter` and `Exit` belong to the inner one.
    pub frame_of: Vec<FrameId>,
    /// For each node, where it reads its inputs.
    pub place_of: Vec<Place>,
}

/// The `NextIteration` output that a loop's `Merge` reads.
pub fn back_edge(graph: &Graph, node: &Node) -> Option<Port> {
    let closes_loop = |port: &Port| Role::of(graph.node(port.node)) == Role::NextIteration;
    (Role::of(node) == Role::Merge).then(|| node.inputs.iter().copied().find(closes_loop))?
}

/// Whether a node is the `Switch` that sends a loop variable to the body or to its `Exit`.
pub fn is_loop_switch(graph: &Graph, node: &Node) -> bool {
    Role::of(node) == Role::Switch && Role::of(graph.node(node.inputs[1].node)) == Role::LoopCond
}

impl Schedule {
    /// Schedules `roots` and what they depend on, short of the outputs and nodes for which `is_given` holds.
    pub fn new(graph: &Graph, roots: Vec<NodeId>, is_given: &dyn Fn(Port) -> bool) -> Result<Self> {
        let count = graph.nodes().len();
        let sources = |id: NodeId| graph.node(id).sources().map(|edge| edge.0).filter(|&port| !is_given(port));
        let (mut needed, mut pending) = (Vec::new(), roots);
        let mut unit_of = vec![usize::MAX; count];
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut unit_of[id as usize], 0) == usize::MAX {
                graph.node(id).check_valid()?;
                needed.push(id);
                pending.extend(sources(id).map(|port| port.node));
            }
        }
        needed.sort_unstable();
        needed.iter().enumerate().for_each(|(unit, &id)| unit_of[id as usize] = unit);
        let forward = |id: NodeId| {
            let back = back_edge(graph, graph.node(id));
            sources(id).filter(move |&port| Some(port) != back)
        };
        let mut after: Vec<Vec<usize>> =
            needed.iter().map(|&id| forward(id).map(|port| unit_of[port.node as usize]).collect()).collect();
        let sorted = |after: &[Vec<usize>]| {
            let order =
                topological_order(after.len(), |unit, input| after[unit].get(input).map(|&source| Some(source)));
            let name = |unit: usize| needed.get(unit).map_or("a loop", |&id| &graph.node(id).name);
            order.map_err(|unit| invalid!("the graph has a cycle through '{}'", name(unit)))
        };

        let mut schedule = Self {
            order: Vec::new(),
            frames: vec![Frame::default()],
            frame_of: vec![0; count],
            place_of: vec![Place::default(); count],
        };
        let mut order = sorted(&after)?;
        if needed.iter().any(|&id| matches!(Role::of(graph.node(id)), Role::Enter | Role::Exit)) {
            let nodes: Vec<_> = order.iter().map(|&unit| needed[unit]).collect();
            schedule.find_frames(graph, &nodes, &|id| forward(id).collect())?;
            schedule.add_frame_units(graph, &needed, &mut after);
            order = sorted(&after)?;
            order.retain(|&unit| {
                unit.checked_sub(needed.len()).is_none_or(|frame| frame > 0 && schedule.root(frame) == frame)
            });
        }
        let unit =
            |unit: usize| needed.get(unit).map_or_else(|| Unit::Frame(unit - needed.len()), |&id| Unit::Node(id));
        schedule.order = order.into_iter().map(unit).collect();
        schedule.find_bodies(graph, &|id| forward(id).collect());
        Ok(schedule)
    }

    fn root(&self, mut frame: FrameId) -> FrameId {
        while self.frames[frame].same_as != frame {
            frame = self.frames[frame].same_as;
        }
        frame
    }

    /// The frame in which a node's outputs are.
    pub fn output_frame(&self, graph: &Graph, id: NodeId) -> FrameId {
        let frame = self.root(self.frame_of[id as usize]);
        if Role::of(graph.node(id)) == Role::Exit { self.root(self.frames[frame].place.frame) } else { frame }
    }

    /// Each `Enter` starts a frame, and frames that meet at a node are one. A node may also read outer frames.
    fn find_frames(&mut self, graph: &Graph, nodes: &[NodeId], sources: &dyn Fn(NodeId) -> Vec<Port>) -> Result<()> {
        for &id in nodes {
            let frames: Vec<_> = sources(id).iter().map(|port| self.output_frame(graph, port.node)).collect();
            let mut frame = frames.iter().copied().max_by_key(|&frame| self.frames[frame].depth).unwrap_or(0);
            frames.into_iter().for_each(|other| self.unite(frame, other));
            self.place_of[id as usize].frame = frame;
            let (node, depth) = (graph.node(id), self.frames[frame].depth + 1);
            match Role::of(node) {
                Role::Enter => {
                    require!(depth <= MOST_NESTING, "node '{}' nests loops too deeply", node.name)?;
                    let place = Place { frame, in_body: false };
                    frame = self.frames.len();
                    self.frames.push(Frame { place, exits: Vec::new(), depth, same_as: frame });
                }
                Role::Exit => require!(frame != 0, "node '{}' exits a loop that was never entered", node.name)?,
                _ => {}
            }
            self.frame_of[id as usize] = frame;
        }
        for &id in nodes {
            let Some(next) = back_edge(graph, graph.node(id)) else { continue };
            let [head, tail] = [id, next.node].map(|id| self.frame_of[id as usize]);
            let is_nested = self.frames[tail].depth > self.frames[head].depth;
            require!(!is_nested, "node '{}' gets its next value from inside another loop", graph.node(id).name)?;
            self.unite(head, tail);
        }
        for &id in nodes {
            self.frame_of[id as usize] = self.root(self.frame_of[id as usize]);
            self.place_of[id as usize].frame = self.root(self.place_of[id as usize].frame);
        }
        (0..self.frames.len())
            .for_each(|frame| self.frames[frame].place.frame = self.root(self.frames[frame].place.frame));
        Ok(())
    }

    /// Makes `outer` one with `inner`'s enclosing frame of the same depth, and likewise the frames around them.
    fn unite(&mut self, mut inner: FrameId, mut outer: FrameId) {
        loop {
            (inner, outer) = (self.root(inner), self.root(outer));
            if inner == outer {
                return;
            }
            let parents = (self.frames[inner].place.frame, self.frames[outer].place.frame);
            if self.frames[inner].depth == self.frames[outer].depth {
                self.frames[inner.max(outer)].same_as = inner.min(outer);
                outer = parents.1;
            }
            inner = parents.0;
        }
    }

    fn add_frame_units(&mut self, graph: &Graph, needed: &[NodeId], after: &mut Vec<Vec<usize>>) {
        let first = needed.len();
        after.resize(first + self.frames.len(), Vec::new());
        for (unit, &id) in needed.iter().enumerate() {
            let frame = self.frame_of[id as usize];
            if Role::of(graph.node(id)) == Role::Exit {
                self.frames[frame].exits.push(id);
                let sources = std::mem::replace(&mut after[unit], vec![first + frame]);
                after[first + frame].extend(sources);
            } else {
                after[first + frame].push(unit);
            }
        }
        for frame in (1..self.frames.len()).filter(|&frame| self.root(frame) == frame) {
            after[first + self.frames[frame].place.frame].push(first + frame);
        }
    }

    /// The body is what follows the true side of a loop's switches.
    fn find_bodies(&mut self, graph: &Graph, sources: &dyn Fn(NodeId) -> Vec<Port>) {
        for index in 0..if self.frames.len() > 1 { self.order.len() } else { 0 } {
            let Unit::Node(id) = self.order[index] else { continue };
            let frame = self.place_of[id as usize].frame;
            let is_in_body = |port: &Port| {
                let source = graph.node(port.node);
                match Role::of(source) {
                    _ if self.output_frame(graph, port.node) != frame => false,
                    Role::Enter => false,
                    Role::Exit => self.frames[self.frame_of[port.node as usize]].place.in_body,
                    _ => {
                        (port.index == 1 && is_loop_switch(graph, source)) || self.place_of[port.node as usize].in_body
                    }
                }
            };
            let in_body = sources(id).iter().any(is_in_body);
            self.place_of[id as usize].in_body = in_body;
            if Role::of(graph.node(id)) == Role::Enter {
                self.frames[self.frame_of[id as usize]].place.in_body |= in_body;
            }
        }
    }
}
