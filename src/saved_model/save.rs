//! Writes a SavedModel's folder so that, wherever the writing stops, it holds the old model or the new one, whole.
//!
//! The graph and the checkpoint are two files, and cannot be replaced at once. So the new checkpoint first gets a name
//! of its own, and a graph that reads it there takes over in one rename. Then the usual names are put right.

use std::fs;
use std::path::Path;

use foldhash::HashSet;

use super::export::{Contents, encode};
use super::saver::{Saver, State, Workbench};
use super::{GRAPH_FILE, VARIABLES, assets};
use crate::checkpoint;
use crate::error::Result;
use crate::files::{self, NewFile, Turns, with_suffix};
use crate::graph::{NodeId, Port};
use crate::session::Session;
use crate::training::Purpose;

const STAGED: &str = ".staged";

pub fn save(session: &Session, folder: &Path, contents: &Contents) -> Result<()> {
    // Two saves to one folder would take each other's files.
    static TURNS: Turns = Turns::new();
    require!(!folder.is_empty(), "the folder's name is empty")?;
    require!(!contents.signatures.is_empty(), "a SavedModel needs a signature")?;
    let mut keys = HashSet::default();
    contents
        .signatures
        .iter()
        .try_for_each(|each| require!(keys.insert(&*each.key), "two signatures are named '{}'", each.key))?;

    let (_turn, bench) = (TURNS.take(), Workbench::new(session)?);
    let ancestors = |roots: &mut dyn Iterator<Item = Port>| bench.graph.read().ancestors(roots, |_| false);
    let kept = ancestors(&mut contents.roots());
    let served =
        ancestors(&mut contents.signatures.iter().flat_map(|signature| &signature.outputs).map(|output| output.1));
    let initialized = ancestors(&mut contents.initializers.iter().copied().map(Port::control));
    let is_in = |nodes: &[NodeId], state: &State| nodes.binary_search(&state.node()).is_ok();
    let state = bench.saveable(
        |state| is_in(&kept, state) || !state.has_purpose(Purpose::OptimizerState),
        |state| is_in(&served, state) && !is_in(&initialized, state),
    )?;
    let initializer = match contents.initializers[..] {
        [] => None,
        [only] => Some(only),
        _ => Some(bench.graph.write().add_no_op("initialize", contents.initializers.clone())?),
    };
    let asset_names = assets::copy(contents.assets.iter().map(|asset| &*asset.1), &folder.join("assets"))?;
    let (graph_file, prefix) = (folder.join(GRAPH_FILE), folder.join(VARIABLES));
    let prepare = |suffix: &str| -> Result<(Option<Saver>, bool, NewFile)> {
        let saver = (!state.is_empty()).then(|| bench.add_saver(&state, suffix)).transpose()?;
        let encoded = encode(
            &bench.graph.read(),
            contents,
            initializer,
            &asset_names,
            saver.as_ref().map(|saver| (saver, &*state)),
        )?;
        let is_current = files::read(&graph_file).is_ok_and(|old| old == encoded);
        Ok((saver, is_current, NewFile::write(&graph_file, |file| file.write_all(&encoded))?))
    };

    let (saver, is_current, graph) = prepare("")?;
    match saver {
        Some(saver) if is_current || !checkpoint::exists(&prefix) => {
            bench.run(saver.filename, &prefix, saver.save.node)?
        }
        Some(_) => {
            let suffix = (0u64..)
                .map(|number| format!("{STAGED}{number}"))
                .find(|suffix| !checkpoint::exists(&with_suffix(&prefix, suffix)));
            let suffix = suffix.expect("there are endless numbers");
            let (Some(saver), _, interim) = prepare(&suffix)? else { unreachable!("there is state") };
            bench.run(saver.filename, &prefix, saver.save.node)?;
            interim.commit_durably()?;
            checkpoint::duplicate(&with_suffix(&prefix, &suffix), &prefix)?;
        }
        None => {}
    }
    graph.commit_durably()?;
    remove_leftovers(folder);
    Ok(())
}

/// The new model is whole by now, so a file that stays is no reason to fail.
fn remove_leftovers(folder: &Path) {
    let entries = fs::read_dir(folder.join("variables")).into_iter().flatten().flatten();
    let staged = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&format!("variables{STAGED}")));
    let outdated = ["saved_model.pbtxt", "fingerprint.pb"].map(|name| folder.join(name));
    staged.map(|entry| entry.path()).chain(outdated).for_each(|path| _ = fs::remove_file(path));
}
