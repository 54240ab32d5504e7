//! A model that is ready to run, and its ways in and out.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use tenrill::checkpoint::Reader;
use tenrill::error::{Code, Error, Result};
use tenrill::files::FileAccess;
use tenrill::graph::{Graph, NodeId, Port, TensorName};
use tenrill::proto::MetaGraphDef;
use tenrill::proto::collection_def::Kind as Collection;
use tenrill::saved_model::{self, Signature};
use tenrill::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};

use crate::stored::{Kind, Stored, find_checkpoint, folder_of, tags};

#[derive(clap::Args)]
#[group(id = "loading")]
pub struct Arguments {
    /// The tags of the graph to use, if a SavedModel has several
    #[arg(long, value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Take the variables from this checkpoint
    #[arg(long, value_name = "PREFIX")]
    checkpoint: Option<PathBuf>,
    /// Run this node once after loading, such as an initializer
    #[arg(long = "init", value_name = "NODE")]
    initializers: Vec<String>,
    /// Let the model's ops write files, and read those outside its folder
    #[arg(long)]
    allow_files: bool,
    /// The most threads that a run uses [default: one a core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<usize>,
}

pub struct Model {
    pub session: Session,
    pub signatures: Vec<Signature>,
}

impl Model {
    pub fn load(stored: &Stored, arguments: &Arguments) -> Result<Self> {
        let (meta, registry) = (stored.choose(&arguments.tags)?, tenrill::ops::registry());
        let options = SessionOptions { threads: arguments.threads.unwrap_or(0), ..SessionOptions::default() };
        let files =
            if arguments.allow_files { FileAccess::Unrestricted } else { FileAccess::ReadUnder(stored.folder()) };
        let mut initializers = Vec::new();
        let (session, signatures, saver) = if stored.kind == Kind::SavedModel {
            let (graph, tags) = (SharedGraph::new(Graph::new(registry).into()), tags(meta).iter().map(String::as_str));
            let loaded =
                saved_model::load(&stored.path, &Vec::from_iter(tags), &graph, options, RunOptions::default())?;
            (loaded.session, loaded.origin.signatures, loaded.origin.saver)
        } else {
            let graph = saved_model::import(meta, registry)?;
            let (signatures, saver) = (Signature::all(meta, &graph), saved_model::saver(meta, &graph)?);
            initializers = table_initializers(meta, &graph)?;
            (Session::new(SharedGraph::new(graph.into()), options), signatures, saver)
        };
        let model = Self { session: session.with_files(files), signatures };
        let checkpoint = match &arguments.checkpoint {
            Some(path) => Some(
                find_checkpoint(path)?
                    .ok_or_else(|| error!(NotFound, "there is no checkpoint at {}", path.display()))?,
            ),
            None if stored.kind == Kind::MetaGraph => stored.checkpoint()?,
            None => None,
        };
        let named = arguments.initializers.iter().map(|name| model.node(name)).collect::<Result<Vec<_>>>()?;
        // An initializer of all variables must not undo the restoring.
        model.initialize(&named)?;
        checkpoint.map_or(Ok(()), |checkpoint| model.restore(&checkpoint, saver))?;
        initializers.retain(|node| !named.contains(node));
        model.initialize(&initializers).map(|()| model)
    }

    pub fn node(&self, name: &str) -> Result<NodeId> {
        self.session.graph().read().require(TensorName::parse(name).node)
    }

    fn initialize(&self, nodes: &[NodeId]) -> Result<()> {
        let run = |&node| {
            self.session.run(Request { feeds: &[], fetches: &[], targets: &[node] }, &[], &RunOptions::default(), drop)
        };
        nodes.iter().try_for_each(run).map_err(with_advice)
    }

    fn restore(&self, checkpoint: &Reader, saver: Option<(Port, NodeId)>) -> Result<()> {
        let session = self.session.sharing_state(self.session.graph().clone());
        let session = session.with_files(FileAccess::ReadUnder(folder_of(checkpoint.path())));
        saved_model::restore_checkpoint(&session, checkpoint.path(), saver)
    }
}

/// Adds the option that would get a run past this error.
pub fn with_advice(error: Error) -> Error {
    let advice = match error.code() {
        Code::PermissionDenied if error.message().contains("the model may not") => "--allow-files lets it",
        Code::FailedPrecondition if error.message().contains("initializ") => "see --checkpoint and --init",
        _ => return error,
    };
    Error::new(error.code(), format!("{error}; {advice}"))
}

/// What fills the tables of a model that has no initializer of its own.
fn table_initializers(meta: &MetaGraphDef, graph: &Graph) -> Result<Vec<NodeId>> {
    match saved_model::collection(meta, "table_initializer") {
        Some(Collection::NodeList(list)) => {
            list.value.iter().map(|name| graph.require(TensorName::parse(name).node)).collect()
        }
        _ => Ok(graph.find("init_all_tables").into_iter().collect()),
    }
}

/// A graph's placeholders, and the ends of the computations that start at them, but for savers and training steps.
pub fn likely_ends(graph: &Graph) -> [Vec<Port>; 2] {
    let is_wanted =
        |&id: &NodeId| !matches!(graph.node(id).name.split(['/', '_']).next(), Some("save" | "saver" | "gradients"));
    let all = || (0..graph.nodes().len() as NodeId).filter(is_wanted);
    let inputs = Vec::from_iter(all().filter(|&id| graph.node(id).op.name().starts_with("Placeholder")));
    let (mut pending, mut ends) = (if inputs.is_empty() { all().collect() } else { inputs.clone() }, BTreeSet::new());
    let mut seen = HashSet::<NodeId>::from_iter(pending.iter().copied());
    while let Some(id) = pending.pop() {
        let node = graph.node(id);
        let outputs = (0..node.outputs.len() as u32).map(|index| Port { node: id, index });
        let readers = Vec::from_iter(
            outputs.clone().flat_map(|port| node.consumers(port.index)).map(|input| input.node).filter(is_wanted),
        );
        let is_plumbing = node.inputs.is_empty()
            || matches!(node.op.name(), "Exit" | "Switch")
            || node.op.name().ends_with("Summary");
        if readers.is_empty() && node.consumers(Port::CONTROL).next().is_none() && !is_plumbing {
            ends.extend(outputs.filter(|port| !node.outputs[port.index as usize].dtype.is_ref()));
        }
        pending.extend(readers.into_iter().filter(|&reader| seen.insert(reader)));
    }
    [inputs.into_iter().map(|node| Port { node, index: 0 }).collect(), ends.into_iter().collect()]
}
