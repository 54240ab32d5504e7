//! Runs that are fed and fetched in instalments. What one instalment computes, later ones are fed.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Request, RunOptions, Session};
use crate::error::Result;
use crate::graph::frames::{Role, Schedule, Unit, back_edge};
use crate::graph::{Graph, NodeId, Port};
use crate::tensor::Tensor;

pub struct PartialRun {
    /// These three are what is still to come.
    feeds: BTreeSet<Port>,
    fetches: BTreeSet<Port>,
    targets: Vec<NodeId>,
    /// Outputs, and with a dummy value the control edges of nodes that have run.
    known: BTreeMap<Port, Tensor>,
}

impl PartialRun {
    pub fn new(graph: &Graph, Request { feeds, fetches, targets }: Request) -> Result<Self> {
        feeds.iter().chain(fetches).try_for_each(|&port| graph.fact(port).map(drop))?;
        let (feeds, fetches) = (feeds.iter().copied().collect(), fetches.iter().copied().collect());
        Ok(Self { feeds, fetches, targets: targets.into(), known: BTreeMap::new() })
    }

    pub fn is_finished(&self) -> bool {
        self.feeds.is_empty() && self.fetches.is_empty() && self.targets.is_empty()
    }

    /// Computes `fetches`, and runs each target that needs no further feed. On failure nothing counts as given.
    pub fn advance(
        &mut self,
        session: &Session,
        feeds: &[Port],
        values: &[&Tensor],
        fetches: &[Port],
    ) -> Result<Vec<Tensor>> {
        let graph = session.graph.read();
        let name = |port: &Port| graph.tensor_name(*port);
        let (mut unfed, mut unfetched, mut known) = (self.feeds.clone(), self.fetches.clone(), self.known.clone());
        for (port, &value) in feeds.iter().zip(values) {
            require!(unfed.remove(port), "'{}' was not set up as a feed, or has been fed", name(port))?;
            known.insert(*port, value.deep_copy()?);
        }
        let needed_by = |roots: &[Port]| graph.ancestors(roots.iter().copied(), |port| known.contains_key(&port));
        let awaited = |root: Port| {
            let needed = needed_by(&[root]);
            unfed.iter().find(|feed| needed.binary_search(&feed.node).is_ok())
        };
        for port in fetches {
            require!(unfetched.remove(port), "'{}' was not set up as a fetch, or has been fetched", name(port))?;
            awaited(*port).map_or(Ok(()), |feed| {
                Err(invalid!("'{}' needs '{}', which has not been fed", name(port), name(feed)))
            })?;
        }
        let (ready, waiting): (Vec<_>, Vec<_>) =
            self.targets.iter().partition(|&&target| awaited(Port::control(target)).is_none());
        let now = Vec::from_iter(fetches.iter().copied().chain(ready.iter().copied().map(Port::control)));
        let later = Vec::from_iter(unfetched.iter().copied().chain(waiting.iter().copied().map(Port::control)));
        let reusable = reusable(&graph, &now, &known)?;
        let read_later =
            needed_by(&later).into_iter().filter(|id| !reusable.contains(id)).flat_map(|id| graph.node(id).sources());
        let kept = read_later.map(|edge| edge.0).chain(later).filter(|port| reusable.contains(&port.node));
        let outputs: BTreeSet<_> =
            kept.chain(now).filter(|port| port.index != Port::CONTROL && !known.contains_key(port)).collect();
        drop(graph);

        if !outputs.is_empty() || !ready.is_empty() {
            let (given, values): (Vec<_>, Vec<_>) = known.iter().map(|(port, value)| (*port, value)).unzip();
            let request = Request { feeds: &given, fetches: &Vec::from_iter(outputs.iter().copied()), targets: &ready };
            let results =
                session.fetch(request, &values, &RunOptions { is_partial: true, ..RunOptions::recorded() })?;
            known.extend(outputs.into_iter().zip(results));
        }
        let done = Tensor::scalar(true)?;
        known.extend(reusable.into_iter().map(|id| (Port::control(id), done.clone())));
        *self = Self { feeds: unfed, fetches: unfetched, targets: waiting, known };
        Ok(fetches.iter().map(|port| self.known[port].clone()).collect())
    }
}

/// The nodes that `roots` will run and whose outputs can be fed back: those that are in no TensorFlow 1 loop or
/// branch, and are no variable. The others run again if they are needed again.
fn reusable(graph: &Graph, roots: &[Port], known: &BTreeMap<Port, Tensor>) -> Result<BTreeSet<NodeId>> {
    let roots = roots.iter().filter(|port| !known.contains_key(port)).map(|port| port.node).collect();
    let (schedule, mut depths) =
        (Schedule::new(graph, roots, &|port| known.contains_key(&port))?, HashMap::<NodeId, usize>::default());
    for id in schedule.order.iter().filter_map(|unit| if let Unit::Node(id) = *unit { Some(id) } else { None }) {
        let node = graph.node(id);
        let depth = node.sources().filter_map(|edge| depths.get(&edge.0.node).copied()).max().unwrap_or(0);
        depths.insert(
            id,
            match Role::of(node) {
                Role::Switch => depth + 1,
                Role::Merge if back_edge(graph, node).is_some() => depth,
                Role::Merge | Role::Exit => depth.saturating_sub(1),
                _ => depth,
            },
        );
    }
    let is_variable = |id: NodeId| {
        graph.node(id).inputs.is_empty() && graph.node(id).outputs.iter().any(|output| output.dtype.is_ref())
    };
    let is_reusable =
        |&(id, depth): &(NodeId, usize)| depth == 0 && schedule.output_frame(graph, id) == 0 && !is_variable(id);
    Ok(depths.into_iter().filter(is_reusable).map(|entry| entry.0).collect())
}
