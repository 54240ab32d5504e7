//! Event files, which TensorBoard reads.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::checkpoint::masked;
use crate::error::Result;
use crate::files::at;
use crate::proto::event::What;
use crate::proto::{Event, Message};

/// Events reach the file when it is flushed or dropped.
pub struct EventFile {
    path: PathBuf,
    file: BufWriter<File>,
}

fn seconds_now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

impl EventFile {
    /// A new file in `folder`, whose name ends in `suffix`.
    pub fn create(folder: &Path, suffix: &str) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        require!(!suffix.contains(std::path::is_separator), "the suffix {suffix:?} must not name a folder")?;
        let (time, process, number) = (seconds_now() as u64, std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = folder.join(format!("events.out.tfevents.{time:010}.tenrill.{process}.{number}{suffix}"));
        let file = fs::create_dir_all(folder).and_then(|()| File::create_new(&path)).map_err(at(&path))?;
        let mut new = Self { path, file: BufWriter::new(file) };
        new.write(0, What::FileVersion("brain.Event:2".into()))?;
        new.flush().map(|()| new)
    }

    /// A record is its length and its bytes, each followed by a checksum.
    pub fn write(&mut self, step: i64, what: What) -> Result<()> {
        let event = Event { wall_time: seconds_now(), step, what: Some(what) }.encode_to_vec();
        for part in [&(event.len() as u64).to_le_bytes()[..], &event] {
            let checksum = masked(crc32c::crc32c(part)).to_le_bytes();
            self.file.write_all(part).and_then(|()| self.file.write_all(&checksum)).map_err(at(&self.path))?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(at(&self.path))
    }
}
