//! Reading and writing files, and which ones a run's ops may touch.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{FairMutex, FairMutexGuard};

use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub enum FileAccess {
    #[default]
    Unrestricted,
    /// Nothing may be written, and only paths under this folder read. Symbolic links there are followed.
    ReadUnder(PathBuf),
}

/// The path that a string tensor or a C string spells.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    let bytes = bytes.strip_prefix(b"file://").unwrap_or(bytes);
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

impl FileAccess {
    /// The path, if it may be read.
    pub fn readable(&self, name: &[u8]) -> Result<PathBuf> {
        let path = path_from_bytes(name);
        let Self::ReadUnder(folder) = self else { return Ok(path) };
        let (whole, folder) = (std::path::absolute(&path)?, std::path::absolute(folder)?);
        match whole.strip_prefix(&folder) {
            Ok(rest) if rest.components().all(|part| part != Component::ParentDir) => Ok(path),
            _ => Err(error!(PermissionDenied, "the model may not read {path:?}, outside its folder {folder:?}")),
        }
    }

    /// The path, if it may be written.
    pub fn writable(&self, name: &[u8]) -> Result<PathBuf> {
        let path = path_from_bytes(name);
        match self {
            Self::Unrestricted => Ok(path),
            Self::ReadUnder(_) => Err(error!(PermissionDenied, "the model may not write {path:?}")),
        }
    }
}

/// Makes an error name the file.
pub fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::from(error).within(path.display())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(at(path))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// A file that takes its name, and so replaces any old one, only once it is whole and on the disk.
pub struct NewFile {
    path: PathBuf,
    temporary: PathBuf,
}

impl NewFile {
    /// Makes the folders that `path` needs.
    pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let suffix = format!(".tmp{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let new = Self { path: path.to_owned(), temporary: with_suffix(path, &suffix) };
        let write = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = io::BufWriter::new(fs::File::create(&new.temporary)?);
            fill(&mut file)?;
            file.into_inner()?.sync_all()
        };
        write().map_err(at(path)).map(|()| new)
    }

    pub fn commit(self) -> Result<()> {
        fs::rename(&self.temporary, &self.path).map_err(at(&self.path))
    }
}

impl NewFile {
    /// Where the contents are until the commit.
    pub fn temporary(&self) -> &Path {
        &self.temporary
    }

    /// As [`Self::commit`], in its turn among the folder's other changes even if the power fails.
    pub fn commit_durably(self) -> Result<()> {
        let folder = self.path.with_file_name(".");
        // Not every system can open or sync a folder.
        let sync = || _ = fs::File::open(&folder).and_then(|folder| folder.sync_all());
        sync();
        self.commit().map(|()| sync())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        // After a commit there is nothing to remove.
        _ = fs::remove_file(&self.temporary);
    }
}

/// Lets one thread at a time change some files. A forked child has a lock of its own, as the holder of its parent's is
/// not there to release it.
#[derive(Default)]
pub struct Turns(OnceLock<Box<(u32, FairMutex<()>, Turns)>>);

impl Turns {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn take(&self) -> FairMutexGuard<'_, ()> {
        let (owner, lock, of_children) =
            &**self.0.get_or_init(|| Box::new((process::id(), FairMutex::new(()), Self::new())));
        if *owner == process::id() { lock.lock() } else { of_children.take() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loading_model_stays_in_its_folder() {
        let access = FileAccess::ReadUnder("models/../models/a".into());
        assert!(access.readable(b"models/../models/a/assets/words.txt").is_ok());
        for outside in ["models/../models/ab", "models/../models/a/../b", "/etc/hostname", ""] {
            assert!(access.readable(outside.as_bytes()).is_err(), "{outside}");
        }
        assert!(access.writable(b"models/../models/a/new").is_err());
    }
}
