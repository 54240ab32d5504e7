//! Finds a SavedModel's file, and the MetaGraph in it that has the wanted tags.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use bytes::Bytes;

use crate::error::{Code, Error, Result, joined};
use crate::files;
use crate::graph::foreign_format;
use crate::proto::{self, MetaGraphDef, SavedModel};

/// Each MetaGraph, encoded and decoded.
pub fn meta_graphs(folder: &Path) -> Result<Vec<(Bytes, MetaGraphDef)>> {
    let decode = |encoded: Bytes| {
        Ok((encoded.clone(), proto::decode("MetaGraphDef", encoded).map_err(|error| damaged(folder, error))?))
    };
    read(folder)?.meta_graphs.into_iter().map(decode).collect()
}

pub fn meta_graph(folder: &Path, tags: &[&str]) -> Result<(Bytes, MetaGraphDef)> {
    let (wanted, mut available) = (BTreeSet::from_iter(tags.iter().copied()), Vec::new());
    for (encoded, meta) in meta_graphs(folder)? {
        let own: BTreeSet<_> = meta.meta_info_def.iter().flat_map(|info| &info.tags).map(String::as_str).collect();
        if own == wanted {
            return Ok((encoded, meta));
        }
        available.push(format!("{own:?}"));
    }
    let available = if available.is_empty() { "none".into() } else { joined(available, ", ") };
    Err(error!(
        NotFound,
        "{} has no MetaGraph with the tags {wanted:?}; its tag sets are: {available}",
        folder.display()
    ))
}

/// The size of the model's graph, variables and assets.
pub fn stored_bytes(folder: &Path) -> u64 {
    let entries = ["", "variables", "assets"].into_iter().flat_map(|part| folder.join(part).read_dir()).flatten();
    entries.flatten().flat_map(|entry| entry.path().metadata()).fold(0, |total, file| total.saturating_add(file.len()))
}

fn damaged(path: &Path, error: Error) -> Error {
    error.within(path.display()).with_code(Code::DataLoss)
}

fn read(folder: &Path) -> Result<SavedModel> {
    let (binary, text) = (folder.join(super::GRAPH_FILE), folder.join("saved_model.pbtxt"));
    if binary.exists() {
        let bytes = Bytes::from(files::read(&binary)?);
        let explain = |error| foreign_format(&bytes).map_or(error, |advice| invalid!("this is {advice}"));
        proto::decode("SavedModel", bytes.clone()).map_err(|error| damaged(&binary, explain(error)))
    } else if text.exists() {
        proto::text::parse(&String::from_utf8_lossy(&files::read(&text)?)).map_err(|error| damaged(&text, error))
    } else {
        Err(error!(
            NotFound,
            "there is no saved_model.pb or saved_model.pbtxt in {}: {}",
            folder.display(),
            why_not_a_model(folder)
        ))
    }
}

fn why_not_a_model(path: &Path) -> String {
    let mut head = Vec::new();
    if path.is_file() && std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut head)).is_ok() {
        return format!("it is {}", foreign_format(&head).unwrap_or("a file; give the SavedModel's folder"));
    }
    let Ok(entries) = path.read_dir() else { return "the folder does not exist, or cannot be read".into() };
    match entries.flatten().map(|entry| entry.path()).filter(|inner| inner.join("saved_model.pb").exists()).max() {
        Some(inner) => format!("did you mean {}?", inner.display()),
        None => "the folder is not a SavedModel".into(),
    }
}
