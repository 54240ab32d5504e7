//! Loads a SavedModel: imports its graph, restores its variables, and runs its initializer.

mod locate;
mod signature;

use std::path::Path;

use bytes::Bytes;

pub use self::signature::Signature;
use crate::error::Result;
use crate::files::FileAccess;
use crate::graph::{Graph, ImportOptions, NodeId, Port, TensorName};
use crate::proto::collection_def::Kind;
use crate::proto::{self, AssetFileDef, GraphDef, MetaGraphDef};
use crate::session::{Request, RunOptions, Session, SessionOptions, SharedGraph};
use crate::tensor::{TString, Tensor};

pub struct Loaded {
    pub session: Session,
    /// The chosen MetaGraphDef, encoded.
    pub meta_graph: Bytes,
    pub signatures: Vec<Signature>,
}

/// Loads the MetaGraph that has exactly `tags` into `graph`, which must be empty, and stays so on failure.
pub fn load(
    folder: &Path,
    tags: &[&str],
    graph: &SharedGraph,
    options: SessionOptions,
    mut run: RunOptions,
) -> Result<Loaded> {
    let (encoded, meta) = locate::meta_graph(folder, tags)?;
    // The graph is built apart, so that no other thread sees it half loaded.
    let registry = graph.read().registry;
    let mut loading = Graph::new(registry);
    let def: GraphDef = proto::decode("GraphDef", &*meta.graph_def)?;
    loading.import(def, &ImportOptions { ignores_colocations: true, ..ImportOptions::default() })?;

    let assets = asset_feeds(folder, &meta, &loading)?;
    let mut runs = Vec::new();
    if let Some((feed, target)) = restore(folder, &meta, &loading)? {
        runs.push(([assets.clone(), vec![feed]].concat(), target, "restoring the variables"));
    }
    if let Some(name) = init_op(&meta)? {
        runs.push((assets, loading.require(TensorName::parse(name).node)?, "running the initializer"));
    }
    let private = SharedGraph::new(loading.into());
    let session = Session::new(private.clone(), options);
    run.files = FileAccess::ReadUnder(folder.to_owned());
    for (feeds, target, purpose) in runs {
        let (ports, values): (Vec<_>, Vec<_>) = feeds.iter().map(|(port, value)| (*port, value)).unzip();
        let request = Request { feeds: &ports, fetches: &[], targets: &[target] };
        session
            .run(request, &values, &run, drop)
            .map_err(|error| error.within(format_args!("{purpose} of {}", folder.display())))?;
    }

    let mut target = graph.write();
    require!(target.nodes().is_empty(), "a SavedModel must be loaded into an empty graph")?;
    std::mem::swap(&mut *target, &mut private.write());
    Ok(Loaded {
        session: session.moved_to(graph.clone()),
        meta_graph: encoded,
        signatures: signature::signatures(&meta, &target),
    })
}

type Feed = (Port, Tensor);

fn path_feed(graph: &Graph, tensor: &str, path: &Path) -> Result<Feed> {
    Ok((graph.port(tensor)?, Tensor::scalar(TString::new(path.as_os_str().as_encoded_bytes()))?))
}

fn collection<'a>(meta: &'a MetaGraphDef, key: &str) -> Option<&'a Kind> {
    meta.collection_def.iter().find(|entry| entry.key == key)?.value.as_ref()?.kind.as_ref()
}

/// The assets' paths, to feed over the constants that name them.
fn asset_feeds(folder: &Path, meta: &MetaGraphDef, graph: &Graph) -> Result<Vec<Feed>> {
    let assets = match collection(meta, "saved_model_assets") {
        Some(Kind::AnyList(list)) if meta.asset_file_def.is_empty() => {
            list.value.iter().map(|any| proto::decode("AssetFileDef", &*any.value)).collect::<Result<_>>()?
        }
        _ => meta.asset_file_def.clone(),
    };
    let feed = |asset: &AssetFileDef| {
        let tensor = asset.tensor_info.as_ref().map_or("", |info| &info.name);
        path_feed(graph, tensor, &folder.join("assets").join(&asset.filename))
    };
    let mut feeds = assets.iter().map(feed).collect::<Result<Vec<_>>>()?;
    feeds.sort_by_key(|feed| feed.0);
    feeds.dedup_by_key(|feed| feed.0);
    Ok(feeds)
}

/// The feed and the target that restore the variables, if the model has any saved.
fn restore(folder: &Path, meta: &MetaGraphDef, graph: &Graph) -> Result<Option<(Feed, NodeId)>> {
    let (prefix, index) = (folder.join("variables/variables"), folder.join("variables/variables.index"));
    let Some(saver) = meta.saver_def.as_ref().filter(|saver| !saver.restore_op_name.is_empty() && index.exists())
    else {
        return Ok(None);
    };
    let target = graph.require(TensorName::parse(&saver.restore_op_name).node)?;
    Ok(Some((path_feed(graph, &saver.filename_tensor_name, &prefix)?, target)))
}

fn init_op(meta: &MetaGraphDef) -> Result<Option<&str>> {
    const KEY: &str = "__saved_model_init_op";
    if let Some(signature) = meta.signature_def.iter().find(|entry| entry.key == KEY) {
        let output = signature.value.iter().flat_map(|signature| &signature.outputs).find(|entry| entry.key == KEY);
        let name = output.and_then(|entry| entry.value.as_ref()).map(|info| info.name.as_str());
        return name.map(Some).ok_or_else(|| error!(FailedPrecondition, "the signature {KEY} names no op"));
    }
    match collection(meta, "saved_model_main_op").or_else(|| collection(meta, "legacy_init_op")) {
        None => Ok(None),
        Some(Kind::NodeList(list)) if list.value.len() == 1 => Ok(Some(&list.value[0])),
        Some(_) => Err(error!(FailedPrecondition, "a SavedModel must have exactly one main op")),
    }
}
