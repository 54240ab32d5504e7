//! A process's dump file. A failure ends the recording, and never the program's run.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use std::{env, io, process};

use parking_lot::Mutex;

use crate::error::Result;
use crate::files::at;
use crate::proto::dump_record::{Header, What};
use crate::proto::{DumpRecord, Message};

pub const EXTENSION: &str = "dump";
pub const VERSION: u32 = 1;
const DEFAULT_MEGABYTES: u64 = 1024;
/// Kept for the record that says that the file is full.
const SPARE_BYTES: u64 = 16;

pub struct DumpFile {
    folder: PathBuf,
    is_open: AtomicBool,
    /// Made by the first record, and made again by the first in a forked child.
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    file: File,
    process: u32,
    room: u64,
}

impl DumpFile {
    pub fn from_environment() -> Option<Self> {
        let folder = std::path::absolute(env::var_os("TENRILL_DEBUG_DUMP")?).ok()?;
        Some(Self { folder, is_open: true.into(), writer: Mutex::default() })
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// Each record reaches the system at once, so a program that crashes keeps its dump.
    pub fn write(&self, id: u64, what: What, payload: &[u8]) {
        let mut writer = self.writer.lock();
        if !self.is_open() {
            return;
        }
        let own = writer.take().filter(|writer| writer.process == process::id());
        let written = own.map_or_else(|| self.create(), Ok).and_then(|own| writer.insert(own).write(id, what, payload));
        if let Err(error) = written {
            self.is_open.store(false, Ordering::Relaxed);
            // Whoever set the variable is waiting for a dump, so this is said whether or not there is a log.
            _ = writeln!(io::stderr(), "tenrill: TENRILL_DEBUG_DUMP records no more: {error}");
        }
    }

    fn create(&self) -> Result<Writer> {
        let limit = env::var("TENRILL_DEBUG_DUMP_MB").map_or(Ok(DEFAULT_MEGABYTES), |limit| limit.parse());
        let megabytes = limit.map_err(|_| invalid!("TENRILL_DEBUG_DUMP_MB must be a whole number"))?;
        let (time, process) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis(), process::id());
        let (path, mut options) = (self.folder.join(format!("{time}-{process}.{EXTENSION}")), File::options());
        // It holds the program's data.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = fs::create_dir_all(&self.folder).and_then(|()| options.write(true).create_new(true).open(&path));
        let mut writer = Writer { file: file.map_err(at(&path))?, process, room: megabytes.saturating_mul(1_000_000) };
        let working_directory = env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        writer.write(0, What::Header(Header { version: VERSION, working_directory }), &[]).map(|()| writer)
    }
}

impl Writer {
    fn write(&mut self, id: u64, what: What, payload: &[u8]) -> Result<()> {
        let record = DumpRecord { id, payload_size: payload.len() as u64, what: Some(what) };
        let record = record.encode_length_delimited_to_vec();
        let left = self.room.checked_sub((record.len() + payload.len()) as u64);
        let Some(left) = left.filter(|&left| left >= SPARE_BYTES) else {
            let last = DumpRecord { what: Some(What::IsFull(true)), ..DumpRecord::default() };
            self.file.write_all(&last.encode_length_delimited_to_vec())?;
            return Err(error!(ResourceExhausted, "the dump is full; TENRILL_DEBUG_DUMP_MB sets its size"));
        };
        self.room = left;
        Ok(self.file.write_all(&record).and_then(|()| self.file.write_all(payload))?)
    }
}
