//! Reads models and checkpoints from files.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tenrill::checkpoint::Reader;
use tenrill::graph::Graph;
use tenrill::saved_model::{self, VARIABLES};
use tenrill::session::{RunOptions, SharedGraph};

use crate::{contained, graphs};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/models/counter");
const FILES: [&str; 2] = ["index", "data-00000-of-00001"];

thread_local! {
    static FOLDER: TempDir = {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("variables")).unwrap();
        for file in FILES.map(|suffix| format!("{VARIABLES}.{suffix}")) {
            fs::copy(Path::new(MODEL).join(&file), folder.path().join(&file)).unwrap();
        }
        folder
    };
}

/// Loads and runs a `saved_model.pb`, or a `saved_model.pbtxt`, beside a good checkpoint. Returns whether it loaded.
pub fn saved_model(bytes: &[u8]) -> bool {
    FOLDER.with(|folder| {
        let file = folder.path().join(if bytes.is_ascii() { "saved_model.pbtxt" } else { "saved_model.pb" });
        fs::write(&file, bytes).unwrap();
        let graph = SharedGraph::new(Graph::new(tenrill::ops::registry()).into());
        let loaded = contained(|| {
            saved_model::load(folder.path(), &["serve"], &graph, graphs::options(), RunOptions::default())
        });
        fs::remove_file(file).unwrap();
        loaded.map(|loaded| graphs::exercise(loaded.session)).is_some()
    })
}

/// The two files of a checkpoint, as [`checkpoint`] takes them.
pub fn checkpoint_input(prefix: &Path) -> Vec<u8> {
    let [index, data] = FILES.map(|suffix| fs::read(prefix.with_added_extension(suffix)).unwrap());
    [&(data.len() as u16).to_le_bytes()[..], &data, &index].concat()
}

/// Reads every tensor of a checkpoint: two bytes for the length of its data, the data, and then its index. Without
/// data, the rest is a version 1 file. Returns whether all could be read.
pub fn checkpoint(bytes: &[u8]) -> bool {
    let Some((&length, rest)) = bytes.split_first_chunk() else { return false };
    let (data, index) = rest.split_at(usize::from(u16::from_le_bytes(length)).min(rest.len()));
    let prefix = FOLDER.with(|folder| folder.path().join(if data.is_empty() { "old" } else { "new" }));
    if data.is_empty() {
        fs::write(&prefix, index).unwrap();
    } else {
        fs::write(prefix.with_extension(FILES[0]), index).unwrap();
        fs::write(prefix.with_extension(FILES[1]), data).unwrap();
    }
    let Some(reader) = contained(|| Reader::open(&prefix)) else { return false };
    let read = |name: &&[u8]| {
        let (_, shape) = contained(|| reader.describe(name))?;
        let sizes = Vec::from_iter(shape.iter().map(usize::to_string)).join(" ");
        contained(|| reader.read(name, format!("{sizes} {}", vec!["0,1"; shape.len()].join(":")).as_bytes()));
        contained(|| reader.read(name, b""))
    };
    reader.names().iter().filter_map(read).count() == reader.names().len()
}
