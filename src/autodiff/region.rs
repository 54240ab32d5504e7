//! The nodes of one scope in order, and which of their outputs a gradient passes through.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::scopes::ScopeId;
use crate::error::Result;
use crate::graph::frames::{FrameId, Role, Schedule, Unit, back_edge};
use crate::graph::{Graph, NodeId, Port};
use crate::tensor::DType;

pub type Ports = HashSet<Port>;

/// A node, or a whole TensorFlow 1 loop, whose inputs are those of its `Enter`s and whose outputs are its `Exit`s.
pub struct Step {
    pub unit: Unit,
    pub inputs: SmallVec<Port, 2>,
    pub outputs: SmallVec<Port, 2>,
}

/// What some results need of one graph.
pub struct Layout {
    pub schedule: Schedule,
    /// By frame.
    steps: Vec<Vec<Step>>,
    enters: Vec<Vec<NodeId>>,
    /// By frame, the `Merge`s that close the loop.
    merges: Vec<Vec<NodeId>>,
}

impl Layout {
    pub fn new(graph: &Graph, results: &[Port]) -> Result<Self> {
        let schedule = Schedule::new(graph, results.iter().map(|port| port.node).collect(), &|_| false)?;
        let mut steps: Vec<_> = schedule.frames.iter().map(|_| Vec::new()).collect();
        let [mut enters, mut merges] = [(); 2].map(|()| vec![Vec::new(); steps.len()]);
        for &unit in &schedule.order {
            match unit {
                Unit::Node(id) => {
                    let (node, frame) = (graph.node(id), schedule.frame_of[id as usize]);
                    let outputs = (0..node.outputs.len() as u32).map(|index| Port { node: id, index }).collect();
                    match Role::of(node) {
                        Role::Enter => enters[frame].push(id),
                        Role::Exit => {}
                        _ if back_edge(graph, node).is_some() => merges[frame].push(id),
                        _ => steps[frame].push(Step { unit, inputs: node.inputs.clone(), outputs }),
                    }
                }
                Unit::Frame(id) => {
                    let frame = &schedule.frames[id];
                    let inputs = enters[id].iter().map(|&enter| graph.node(enter).inputs[0]).collect();
                    let outputs = frame.exits.iter().map(|&node| Port { node, index: 0 }).collect();
                    steps[frame.place.frame].push(Step { unit, inputs, outputs });
                }
            }
        }
        Ok(Self { schedule, steps, enters, merges })
    }
}

#[derive(Clone)]
pub struct Region {
    pub scope: ScopeId,
    pub layout: Rc<Layout>,
    pub frame: FrameId,
}

impl Region {
    /// What `results` need of a graph, outside its TensorFlow 1 loops.
    pub fn new(scope: ScopeId, graph: &Graph, results: &[Port]) -> Result<Self> {
        Ok(Self { scope, layout: Rc::new(Layout::new(graph, results)?), frame: 0 })
    }

    pub fn steps(&self) -> &[Step] {
        &self.layout.steps[self.frame]
    }

    /// In the order of the inputs of the frame's step.
    pub fn enters(&self) -> &[NodeId] {
        &self.layout.enters[self.frame]
    }

    pub fn merges(&self) -> &[NodeId] {
        &self.layout.merges[self.frame]
    }

    /// Adds the outputs that may vary with those in `active`. An integer does so only through other integers.
    pub fn activate(&self, graph: &Graph, active: &mut Ports) {
        let dtype = |port: &Port| graph.node(port.node).outputs[port.index as usize].dtype.base();
        let is_continuous =
            |dtype: DType| dtype.is_float() || dtype.is_complex() || matches!(dtype, DType::RESOURCE | DType::VARIANT);
        for step in self.steps() {
            let inputs = step.inputs.iter().filter(|input| active.contains(input));
            let Some(has_integers) = inputs.map(|input| dtype(input).is_integer()).max() else { continue };
            let varies = |output: &&Port| is_continuous(dtype(output)) || (has_integers && dtype(output).is_integer());
            active.extend(step.outputs.iter().filter(varies));
        }
    }

    /// The results of element-wise ops whose inputs, scalars aside, all have the shape of one tensor; and that tensor.
    /// Where shapes are open, this spares gradients the sums that undo broadcasting.
    pub fn shape_sources(&self, graph: &Graph) -> HashMap<Port, Port> {
        let mut sources = HashMap::<Port, Port>::default();
        let is_scalar = |port: &Port| graph.node(port.node).outputs[port.index as usize].shape.rank() == Some(0);
        for step in self.steps() {
            let Unit::Node(id) = step.unit else { continue };
            if graph.node(id).op.op.is_some_and(|op| op.broadcasts) {
                let mut inputs = step
                    .inputs
                    .iter()
                    .filter(|input| !is_scalar(input))
                    .map(|input| *sources.get(input).unwrap_or(input));
                let common = inputs.next().filter(|&first| inputs.all(|other| other == first));
                sources.extend(common.map(|source| (step.outputs[0], source)));
            }
        }
        sources
    }

    /// Adds the active outputs that lead to those in `useful`.
    pub fn trace_back(&self, active: &Ports, useful: &mut Ports) {
        for step in self.steps().iter().rev() {
            if step.outputs.iter().any(|output| useful.contains(output)) {
                useful.extend(step.inputs.iter().filter(|input| active.contains(input)));
            }
        }
    }
}
