//! SavedModels and checkpoints of a session. Loading imports a graph, restores its variables and runs its initializer.

mod assets;
mod export;
mod listing;
mod locate;
mod python_objects;
mod save;
mod saver;
mod signature;

use std::path::{Path, PathBuf};

use bytes::Bytes;

pub use self::export::Contents;
pub use self::listing::{MetaGraphListing, SignatureListing, TensorListing, list, list_meta_graph};
pub use self::locate::meta_graphs;
pub use self::save::save;
pub use self::saver::{restore_checkpoint, save_checkpoint};
pub use self::signature::{Keyed, Signature};
use crate::checkpoint;
use crate::error::{Result, caught};
use crate::files::FileAccess;
use crate::graph::{Graph, ImportOptions, NodeId, Port, TensorName};
use crate::memory::Allowance;
use crate::op::Registry;
use crate::proto::collection_def::Kind;
use crate::proto::{self, AssetFileDef, GraphDef, MetaGraphDef};
use crate::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use crate::tensor::{TString, Tensor};
use crate::training::INITIALIZER;

const GRAPH_FILE: &str = "saved_model.pb";
pub const VARIABLES: &str = "variables/variables";
const MAIN_OP: &str = "saved_model_main_op";
const INIT_OP: &str = "__saved_model_init_op";

pub struct Loaded {
    pub session: Session,
    /// The chosen MetaGraphDef, encoded.
    pub meta_graph: Bytes,
    pub origin: Origin,
}

/// What a session keeps of the model that it was loaded from.
#[derive(Default)]
pub struct Origin {
    pub tags: Vec<String>,
    pub signatures: Vec<Signature>,
    /// The filename to feed, and the op that restores.
    pub saver: Option<(Port, NodeId)>,
    initializer: Option<NodeId>,
    folder: PathBuf,
    node_count: usize,
    /// Each constant that names an asset, and that name.
    assets: Vec<(Port, String)>,
}

impl Origin {
    /// What saving the model again would write.
    pub fn contents(&self, graph: &Graph) -> Result<Contents<'_>> {
        let access = FileAccess::ReadUnder(self.folder.clone());
        let asset = |(port, name): &(Port, String)| {
            Ok((*port, access.readable(self.folder.join("assets").join(name).as_os_str().as_encoded_bytes())?))
        };
        Ok(Contents {
            tags: if self.tags.is_empty() { vec!["serve"] } else { self.tags.iter().map(String::as_str).collect() },
            signatures: self.signatures.iter().collect(),
            initializers: self.initializer.into_iter().collect(),
            kept: self.own_ends(graph),
            assets: self.assets.iter().map(asset).collect::<Result<_>>()?,
        })
    }

    /// The loaded nodes that no other reads, but for the saver's. With what they need, they are the whole model.
    fn own_ends(&self, graph: &Graph) -> Vec<NodeId> {
        let (mut is_read, mut saves) = (vec![false; self.node_count], vec![false; self.node_count]);
        for (id, node) in graph.nodes()[..self.node_count].iter().enumerate() {
            saves[id] = self.saver.is_some_and(|saver| saver.0.node as usize == id);
            for source in node.sources().map(|edge| edge.0.node as usize).filter(|&source| source < self.node_count) {
                (is_read[source], saves[id]) = (true, saves[id] || saves[source]);
            }
        }
        (0..self.node_count).filter(|&id| !is_read[id] && !saves[id]).map(|id| id as NodeId).collect()
    }
}

/// Loads the MetaGraph that has exactly `tags` into `graph`, which must be empty, and stays so on failure.
pub fn load(
    folder: &Path,
    tags: &[&str],
    graph: &SharedGraph,
    options: SessionOptions,
    run: RunOptions,
) -> Result<Loaded> {
    const LEAST_BYTES: u64 = 512 << 20;
    const MOST_EXPANSION: u64 = 32;
    let limit = locate::stored_bytes(folder).saturating_mul(MOST_EXPANSION).saturating_add(LEAST_BYTES);
    let allowance = Allowance::new(limit.try_into().unwrap_or(usize::MAX));
    let loaded = allowance.cover(|| caught(|| load_within_allowance(folder, tags, graph, options, run)));
    loaded.map_err(|error| match allowance.was_exceeded() {
        true => error.within(format_args!("a model of this size may take {} MiB to load", limit >> 20)),
        false => error,
    })
}

fn load_within_allowance(
    folder: &Path,
    tags: &[&str],
    graph: &SharedGraph,
    options: SessionOptions,
    run: RunOptions,
) -> Result<Loaded> {
    let (encoded, meta) = locate::meta_graph(folder, tags)?;
    // The graph is built apart, so that no other thread sees it half loaded.
    let registry = graph.read().registry;
    let loading = import(&meta, registry)?;
    let origin = Origin {
        tags: tags.iter().map(|&tag| tag.into()).collect(),
        signatures: Signature::all(&meta, &loading),
        saver: if checkpoint::exists(&folder.join(VARIABLES)) { saver(&meta, &loading)? } else { None },
        initializer: init_op(&meta)?.map(|name| loading.require(TensorName::parse(name).node)).transpose()?,
        node_count: loading.nodes().len(),
        folder: std::path::absolute(folder.join("."))?,
        assets: assets(&meta, &loading)?,
    };
    let private = SharedGraph::new(loading.into());
    let session = Session::new(private.clone(), options).with_files(FileAccess::ReadUnder(folder.to_owned()));
    let run = RunOptions { is_recorded: false, ..run };
    let restoring = origin
        .saver
        .map(|(filename, restore)| (Some((filename, folder.join(VARIABLES))), restore, "restoring the variables"));
    for (checkpoint, target, purpose) in
        restoring.into_iter().chain(origin.initializer.map(|op| (None, op, "running the initializer")))
    {
        let paths =
            origin.assets.iter().map(|(port, name)| (*port, folder.join("assets").join(name))).chain(checkpoint);
        let (feeds, values): (Vec<_>, Vec<_>) =
            paths.map(|(port, path)| Ok((port, path_tensor(&path)?))).collect::<Result<_>>()?;
        let request = Request { feeds: &feeds, fetches: &[], targets: &[target] };
        session
            .run(request, &Vec::from_iter(&values), &run, drop)
            .map_err(|error| error.within(format_args!("{purpose} of {}", folder.display())))?;
    }

    let mut target = graph.write();
    require!(target.nodes().is_empty(), "a SavedModel must be loaded into an empty graph")?;
    std::mem::swap(&mut *target, &mut private.write());
    let session = session.sharing_state(graph.clone()).with_files(FileAccess::Unrestricted);
    Ok(Loaded { session, meta_graph: encoded, origin })
}

/// The graph of a MetaGraph, with what Python recorded beside it.
pub fn import(meta: &MetaGraphDef, registry: &'static Registry) -> Result<Graph> {
    let (mut graph, mut def) = (Graph::new(registry), proto::decode::<GraphDef>("GraphDef", &*meta.graph_def)?);
    python_objects::annotate(&mut def, meta)?;
    // Initializing the variables that are added later must not reset those that are restored.
    def.node.iter_mut().for_each(|node| node.attr.retain(|entry| entry.key != INITIALIZER));
    graph.import(def, &ImportOptions { ignores_colocations: true, ..ImportOptions::default() }).map(|_| graph)
}

fn path_tensor(path: &Path) -> Result<Tensor> {
    Tensor::scalar(TString::new(path.as_os_str().as_encoded_bytes()))
}

pub fn collection<'a>(meta: &'a MetaGraphDef, key: &str) -> Option<&'a Kind> {
    meta.collection_def.iter().find(|entry| entry.key == key)?.value.as_ref()?.kind.as_ref()
}

fn assets(meta: &MetaGraphDef, graph: &Graph) -> Result<Vec<(Port, String)>> {
    let assets = match collection(meta, "saved_model_assets") {
        Some(Kind::AnyList(list)) if meta.asset_file_def.is_empty() => {
            list.value.iter().map(|any| proto::decode("AssetFileDef", &*any.value)).collect::<Result<_>>()?
        }
        _ => meta.asset_file_def.clone(),
    };
    let locate = |asset: AssetFileDef| {
        Ok((graph.port(asset.tensor_info.as_ref().map_or("", |info| &info.name))?, asset.filename))
    };
    let mut assets = assets.into_iter().map(locate).collect::<Result<Vec<_>>>()?;
    assets.sort_by_key(|asset| asset.0);
    assets.dedup_by_key(|asset| asset.0);
    Ok(assets)
}

/// The filename and the op that restore the variables, if the model has a saver.
pub fn saver(meta: &MetaGraphDef, graph: &Graph) -> Result<Option<(Port, NodeId)>> {
    let saver = meta.saver_def.as_ref().filter(|saver| !saver.restore_op_name.is_empty());
    saver
        .map(|saver| {
            Ok((
                graph.port(&saver.filename_tensor_name)?,
                graph.require(TensorName::parse(&saver.restore_op_name).node)?,
            ))
        })
        .transpose()
}

fn init_op(meta: &MetaGraphDef) -> Result<Option<&str>> {
    if let Some(signature) = meta.signature_def.iter().find(|entry| entry.key == INIT_OP) {
        let output = signature.value.iter().flat_map(|signature| &signature.outputs).find(|entry| entry.key == INIT_OP);
        let name = output.and_then(|entry| entry.value.as_ref()).map(|info| info.name.as_str());
        return name.map(Some).ok_or_else(|| error!(FailedPrecondition, "the signature {INIT_OP} names no op"));
    }
    match collection(meta, MAIN_OP).or_else(|| collection(meta, "legacy_init_op")) {
        None => Ok(None),
        Some(Kind::NodeList(list)) if list.value.len() == 1 => Ok(Some(&list.value[0])),
        Some(_) => Err(error!(FailedPrecondition, "a SavedModel must have exactly one main op")),
    }
}
