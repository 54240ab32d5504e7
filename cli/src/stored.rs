//! Finds out what kind of model a path holds, and reads its graphs.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use tenrill::checkpoint::Reader;
use tenrill::error::{Code, Result, joined};
use tenrill::files::{self, with_suffix};
use tenrill::graph::{decode_graph_def, foreign_format};
use tenrill::proto::{self, GraphDef, Message, MetaGraphDef};
use tenrill::saved_model;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    SavedModel,
    MetaGraph,
    GraphDef,
}

pub struct Stored {
    pub kind: Kind,
    /// A SavedModel's folder, or else a file.
    pub path: PathBuf,
    /// A GraphDef is one with nothing but a graph.
    pub meta_graphs: Vec<MetaGraphDef>,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self> {
        let is_saved_model_file = path.file_stem().is_some_and(|stem| stem == "saved_model") && path.is_file();
        let beside_checkpoint = with_suffix(&checkpoint_prefix(path), ".meta");
        let (kind, path, meta_graphs) = match path {
            _ if is_saved_model_file => return Self::read(&folder_of(path)),
            _ if beside_checkpoint.is_file() && !is_saved_model(path) => return Self::read_file(&beside_checkpoint),
            _ if path.is_dir() => (Kind::SavedModel, path, saved_model::meta_graphs(path)?),
            _ => return Self::read_file(path),
        };
        Ok(Self { kind, path: path.into(), meta_graphs: meta_graphs.into_iter().map(|meta| meta.1).collect() })
    }

    fn read_file(path: &Path) -> Result<Self> {
        let (kind, meta) = decode(files::read(path)?.into()).map_err(|error| error.within(path.display()))?;
        Ok(Self { kind, path: path.into(), meta_graphs: vec![meta] })
    }

    /// The folder that the model's ops may read.
    pub fn folder(&self) -> PathBuf {
        if self.kind == Kind::SavedModel { self.path.clone() } else { folder_of(&self.path) }
    }

    /// The MetaGraph with exactly `wanted`; with none, the only one or the one tagged `serve`.
    pub fn choose(&self, wanted: &[String]) -> Result<&MetaGraphDef> {
        let has = |meta: &MetaGraphDef, wanted: &[String]| {
            tags(meta).iter().all(|tag| wanted.contains(tag)) && wanted.iter().all(|tag| tags(meta).contains(tag))
        };
        let found = match (wanted, self.meta_graphs.as_slice()) {
            ([], [only]) => Some(only),
            ([], all) => all.iter().find(|meta| has(meta, &["serve".into()])),
            (_, all) => all.iter().find(|meta| has(meta, wanted)),
        };
        let sets = || joined(self.meta_graphs.iter().map(|meta| format!("'{}'", tags(meta).join(","))), ", ");
        found.ok_or_else(|| error!(NotFound, "choose a graph with --tags; {} has: {}", self.path.display(), sets()))
    }

    /// The checkpoint that belongs to the model, if it has one.
    pub fn checkpoint(&self) -> Result<Option<Reader>> {
        match self.kind {
            Kind::SavedModel => find_checkpoint(&self.path.join(saved_model::VARIABLES)),
            Kind::MetaGraph => find_checkpoint(&self.path.with_extension("")),
            Kind::GraphDef => Ok(None),
        }
    }
}

pub fn tags(meta: &MetaGraphDef) -> &[String] {
    meta.meta_info_def.as_ref().map_or(&[], |info| &info.tags)
}

pub fn folder_of(file: &Path) -> PathBuf {
    file.parent().filter(|folder| !folder.is_empty()).unwrap_or(".".as_ref()).into()
}

fn is_saved_model(folder: &Path) -> bool {
    ["saved_model.pb", "saved_model.pbtxt"].iter().any(|name| folder.join(name).exists())
}

fn decode(bytes: Bytes) -> Result<(Kind, MetaGraphDef)> {
    foreign_format(&bytes).map_or(Ok(()), |advice| Err(invalid!("this is {advice}")))?;
    let bare = |graph_def| (Kind::GraphDef, MetaGraphDef { graph_def, ..MetaGraphDef::default() });
    let with_graph =
        |meta: Result<MetaGraphDef>| Some((Kind::MetaGraph, meta.ok().filter(|meta| !meta.graph_def.is_empty())?));
    let has_nodes = |def: GraphDef| require!(!def.node.is_empty(), "it holds no graph").map(|()| def);
    // Every binary graph has control characters among its first field numbers.
    let head = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(256)]).0;
    if head.chars().all(|letter| !letter.is_control() || letter.is_ascii_whitespace()) {
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let graph = proto::text::parse(&text).and_then(has_nodes).map(|def| bare(def.encode_to_vec().into()));
        graph.or_else(|error| with_graph(proto::text::parse(&text)).ok_or(error))
    } else {
        let graph = decode_graph_def(&bytes).and_then(has_nodes).map(|_| bare(bytes.clone()));
        graph.or_else(|error| with_graph(proto::decode("MetaGraphDef", bytes)).ok_or(error))
    }
}

/// The prefix that people mean by one of a checkpoint's files, or by a folder that says which is the latest.
fn checkpoint_prefix(path: &Path) -> PathBuf {
    let state = files::read(&path.join("checkpoint")).unwrap_or_default();
    let state = String::from_utf8_lossy(&state);
    let latest = state.lines().find_map(|line| line.strip_prefix("model_checkpoint_path:")?.split('"').nth(1));
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    match latest.and_then(|latest| latest.rsplit(['/', '\\']).next()) {
        // The folder may have moved since the path was written.
        Some(name) => path.join(name),
        None if extension == "index" || extension.starts_with("data-") => path.with_extension(""),
        None => path.into(),
    }
}

/// The checkpoint, of either version, that `path` stands for.
pub fn find_checkpoint(path: &Path) -> Result<Option<Reader>> {
    let prefix = checkpoint_prefix(path);
    for candidate in [prefix.clone(), with_suffix(&prefix, "-?????-of-?????")] {
        match Reader::open(&candidate) {
            Err(error) if error.code() == Code::NotFound || candidate.is_dir() => {}
            opened => return opened.map(Some),
        }
    }
    Ok(None)
}
