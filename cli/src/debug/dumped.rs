//! Reads the runs that programs recorded. A value stays in its file until it is wanted.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use tenrill::dump::{EAGER_RUN, EXTENSION, VERSION};
use tenrill::error::Result;
use tenrill::files::at;
use tenrill::graph::{Graph, ImportOptions};
use tenrill::proto::dump_record::{Start, What};
use tenrill::proto::{self, DumpRecord};
use tenrill::tensor::{DType, Tensor};

use super::live::{BAD_VALUE, RunArguments};
use super::record::{Kept, Named, Record, Request, Status};

/// The bytes after a record.
#[derive(Clone)]
pub struct Payload {
    file: Arc<Path>,
    bytes: Range<u64>,
}

impl Payload {
    fn read(&self) -> Result<Bytes> {
        let (mut file, mut bytes) = (File::open(&self.file).map_err(at(&self.file))?, Vec::new());
        file.seek(SeekFrom::Start(self.bytes.start))?;
        file.take(self.bytes.end - self.bytes.start).read_to_end(&mut bytes).map_err(at(&self.file))?;
        Ok(bytes.into())
    }

    pub fn tensor(&self) -> Result<Tensor> {
        Tensor::from_proto(&proto::decode("TensorProto", self.read()?)?)
    }

    pub fn graph(&self) -> Result<Graph> {
        let (mut graph, options) = (
            Graph::new(tenrill::ops::registry()),
            ImportOptions { ignores_colocations: true, ..ImportOptions::default() },
        );
        graph.import(proto::decode("GraphDef", self.read()?)?, &options).map(|_| graph)
    }
}

/// Passes each whole record within `bytes` to `visit`, with where it starts, until that returns false. A program that
/// was killed may have left the last one incomplete.
fn scan(
    path: &Arc<Path>,
    bytes: Range<u64>,
    mut visit: impl FnMut(u64, DumpRecord, Payload) -> Result<bool>,
) -> Result<()> {
    let mut file = BufReader::new(File::open(path).map_err(at(path))?);
    let (mut start, end) = (file.seek(SeekFrom::Start(bytes.start))?, bytes.end.min(file.get_ref().metadata()?.len()));
    let mut encoded = Vec::new();
    while start < end {
        encoded.clear();
        for byte in file.by_ref().bytes().take(10) {
            encoded.push(byte?);
            if encoded.last() < Some(&0x80) {
                break;
            }
        }
        let Ok(length) = prost::decode_length_delimiter(&encoded[..]) else { break };
        let after = (start + encoded.len() as u64).saturating_add(length as u64);
        if after > end {
            break;
        }
        encoded.resize(length, 0);
        file.read_exact(&mut encoded)?;
        let record: DumpRecord = proto::decode("dump", &encoded[..]).map_err(|error| error.within(path.display()))?;
        let (next, size) = (after.saturating_add(record.payload_size), record.payload_size);
        if next > end || !visit(start, record, Payload { file: path.clone(), bytes: after..next })? {
            break;
        }
        file.seek_relative(size.cast_signed())?;
        start = next;
    }
    Ok(())
}

pub struct DumpedRun {
    file: Arc<Path>,
    id: u64,
    /// Where its records lie, among those of other threads.
    bytes: Range<u64>,
    /// Eager ops have none.
    pub graph: Option<Payload>,
    pub working_directory: Arc<Path>,
    has_inf_or_nan: bool,
}

pub struct Dumped {
    pub runs: Vec<DumpedRun>,
    /// Whether a program stopped recording because its file was full.
    pub is_cut: bool,
}

impl Dumped {
    /// The runs of one file, or of all those in a folder, the oldest first.
    pub fn open(path: &Path) -> Result<Self> {
        let mut files = vec![path.to_owned()];
        if !path.is_file() {
            let entries = path.read_dir().map_err(at(path))?.map(|entry| Ok(entry?.path()));
            files = entries.collect::<Result<Vec<PathBuf>>>()?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
            files.sort();
        }
        let mut dumped = Self { runs: Vec::new(), is_cut: false };
        files.into_iter().try_for_each(|file| dumped.index(&file.into()))?;
        let advice = "run a program with TENRILL_DEBUG_DUMP set to it";
        require!(!dumped.runs.is_empty(), "{} holds no recorded run; {advice}", path.display()).map(|()| dumped)
    }

    fn index(&mut self, file: &Arc<Path>) -> Result<()> {
        let (mut graphs, mut open, mut folder) = (HashMap::new(), HashMap::new(), None::<Arc<Path>>);
        scan(file, 0..u64::MAX, |start, DumpRecord { id, what, .. }, payload| {
            let Some(working_directory) = folder.clone() else {
                let Some(What::Header(header)) = what else { return Err(invalid!("{} is not a dump", file.display())) };
                folder = Some(Path::new(&header.working_directory).into());
                return require!(header.version == VERSION, "{} needs a newer Tenrill", file.display()).map(|()| true);
            };
            let mut begin = |graph| {
                self.runs.push(DumpedRun {
                    file: file.clone(),
                    id,
                    bytes: start..start,
                    graph,
                    working_directory: working_directory.clone(),
                    has_inf_or_nan: false,
                });
                self.runs.len() - 1
            };
            match &what {
                Some(What::Graph(_)) => _ = graphs.insert(id, payload.clone()),
                Some(What::Start(run)) => _ = open.insert(id, begin(graphs.get(&run.graph).cloned())),
                Some(What::Value(_)) if id == EAGER_RUN => _ = open.entry(id).or_insert_with(|| begin(None)),
                Some(What::IsFull(_)) => self.is_cut = true,
                _ => {}
            }
            if let Some(run) = open.get(&id).map(|&index| &mut self.runs[index]) {
                run.bytes.end = payload.bytes.end;
                run.has_inf_or_nan |= matches!(&what, Some(What::Value(value)) if value.has_inf_or_nan);
            }
            if let Some(What::End(_)) = what {
                open.remove(&id);
            }
            Ok(true)
        })
    }

    /// The run that `arguments` ask for, after the one in `current`.
    pub fn advance(&self, current: &Record, arguments: &RunArguments) -> Result<Record> {
        let (count, step) = (self.runs.len(), arguments.times.map(|times| times as usize));
        let wanted = arguments.number.unwrap_or(current.number + step.unwrap_or(1));
        if arguments.till_filter_pass.is_none() || arguments.number.is_some() {
            require!((1..=count).contains(&wanted), "there is no run {wanted}: the dump has runs 1 to {count}")?;
            return self.runs[wanted - 1].read(current.blank(wanted), arguments);
        }
        let later = (1..).zip(&self.runs).skip(current.number).take(step.unwrap_or(usize::MAX));
        for (number, run) in later.filter(|(_, run)| run.has_inf_or_nan) {
            let record = run.read(current.blank(number), arguments)?;
            if matches!(record.status, Status::Stopped(_)) {
                return Ok(record);
            }
        }
        Err(error!(NotFound, "no tensor passes the filter in the runs after run {}", current.number))
    }
}

impl DumpedRun {
    /// As far as the first tensor that passes the filter, if there is one.
    fn read(&self, mut record: Record, arguments: &RunArguments) -> Result<Record> {
        (record.request, record.status) =
            (Request::default(), if self.id == EAGER_RUN { Status::Finished } else { Status::CutShort });
        let named = |names: Vec<String>| names.into_iter().map(|name| Named { key: name.clone(), name }).collect();
        scan(&self.file, self.bytes.clone(), |_, DumpRecord { id, what, .. }, payload| {
            match what.filter(|_| id == self.id) {
                Some(What::Start(Start { feeds, fetches, targets, .. })) => {
                    record.request = Request { feeds: named(feeds), fetches: named(fetches), targets }
                }
                Some(What::End(error)) => {
                    record.status = if error.is_empty() { Status::Finished } else { Status::Failed(error) }
                }
                Some(What::Value(about)) => {
                    let stops = about.has_inf_or_nan && arguments.suspects(&about.node);
                    if stops || arguments.keeps(&about.node, &about.op, DType(about.dtype)) {
                        record.push(about, if payload.bytes.is_empty() { Kept::Opaque } else { Kept::File(payload) });
                    }
                    if stops {
                        record.status = Status::Stopped(BAD_VALUE.into());
                    }
                    return Ok(!stops);
                }
                _ => {}
            }
            Ok(true)
        })?;
        Ok(record)
    }
}
