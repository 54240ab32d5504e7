//! Which files a run's ops may touch.

use std::path::{Component, Path, PathBuf};

use crate::error::Result;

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
            _ => Err(error!(
                PermissionDenied,
                "a model may not read {path:?}, outside its folder {folder:?}, while loading"
            )),
        }
    }

    /// The path, if it may be written.
    pub fn writable(&self, name: &[u8]) -> Result<PathBuf> {
        let path = path_from_bytes(name);
        match self {
            Self::Unrestricted => Ok(path),
            Self::ReadUnder(_) => Err(error!(PermissionDenied, "a model may not write {path:?} while loading")),
        }
    }
}

/// Reads a whole file; an error names it.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| crate::error::Error::from(error).within(path.display()))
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
