//! Copies a model's assets, which are files or folders, without replacing any that an older model may use.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{self, NewFile, at};

/// Returns each asset's name in `folder`.
pub fn copy<'a>(assets: impl Iterator<Item = &'a Path>, folder: &Path) -> Result<Vec<String>> {
    let place = |asset: &Path| {
        let (wanted, files) = (asset.file_name().unwrap_or("asset".as_ref()).to_string_lossy(), files_in(asset)?);
        for name in [wanted.to_string()].into_iter().chain((1u64..).map(|number| format!("{number}_{wanted}"))) {
            let root = folder.join(&name);
            let pairs = || {
                files.iter().map(|file| {
                    (file, Path::new(&root).iter().chain(file.strip_prefix(asset).unwrap_or(file)).collect::<PathBuf>())
                })
            };
            if !root.exists() {
                for (source, copy) in pairs() {
                    let mut source = File::open(source).map_err(at(source))?;
                    NewFile::write(&copy, |file| io::copy(&mut source, file).map(drop))?.commit_durably()?;
                }
                return Ok(name);
            }
            if pairs().all(|(source, copy)| {
                files::read(&copy).is_ok_and(|copy| files::read(source).is_ok_and(|source| source == copy))
            }) {
                return Ok(name);
            }
        }
        unreachable!("there are endless numbers")
    };
    assets.map(place).collect()
}

/// The path itself if it is a file, and otherwise the files under it. A link to a folder is followed only at the top.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(at(&folder))? {
            let entry = entry.map_err(at(&folder))?;
            if entry.file_type().map_err(at(&folder))?.is_dir() { &mut folders } else { &mut files }.push(entry.path());
        }
    }
    Ok(files)
}
