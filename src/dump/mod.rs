//! Records a program's runs for the debugger, if `TENRILL_DEBUG_DUMP` names a folder. `proto/dump.proto` has the format.

mod file;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::file::DumpFile;
pub use self::file::{EXTENSION, VERSION};
use crate::error::Result;
use crate::graph::{Graph, Port};
use crate::op::{Site, Watcher};
use crate::plan::Request;
use crate::proto::Message;
use crate::proto::dump_record::{Start, Value, What};
use crate::tensor::Tensor;

/// The run that holds a program's eager ops.
pub const EAGER_RUN: u64 = 0;

pub struct Dump {
    file: DumpFile,
    last_id: AtomicU64,
}

/// Which record holds a session's graph, and how many nodes it had then.
#[derive(Default)]
pub struct DumpedGraph(Mutex<Option<(u64, usize, u32)>>);

impl Dump {
    /// The process's dump, if it has one that is not full.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        static DUMP: LazyLock<Option<Dump>> =
            LazyLock::new(|| DumpFile::from_environment().map(|file| Dump { file, last_id: EAGER_RUN.into() }));
        DUMP.as_ref().filter(|dump| dump.file.is_open())
    }

    fn new_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Gives the watcher that records the run.
    pub fn start_run(&'static self, graph: &Graph, dumped: &DumpedGraph, request: Request) -> RunRecorder {
        let (mut dumped, nodes, process) = (dumped.0.lock(), graph.nodes().len(), std::process::id());
        let graph_id = match *dumped {
            Some((id, then, by)) if (then, by) == (nodes, process) => id,
            _ => {
                let (id, def) = (self.new_id(), graph.to_graph_def_without_weights().unwrap_or_default());
                self.file.write(id, What::Graph(true), &def.encode_to_vec());
                dumped.insert((id, nodes, process)).0
            }
        };
        let names = |ports: &[Port]| {
            let name = |port: &Port| format!("{}:{}", graph.node(port.node).name, port.index);
            ports.iter().filter(|port| port.index != Port::CONTROL).map(name).collect()
        };
        let targets = request.targets.iter().map(|&id| graph.node(id).name.to_string()).collect();
        let start = Start { graph: graph_id, feeds: names(request.feeds), fetches: names(request.fetches), targets };
        let id = self.new_id();
        self.file.write(id, What::Start(start), &[]);
        RunRecorder { dump: self, id, clock: Stopwatch::default() }
    }

    /// An eager op has no name, so it goes by its type and a number.
    pub fn record_eager(&self, op: &str, outputs: &mut dyn Iterator<Item = &Tensor>, mut time: Duration) {
        let node = format!("{op}_{}", self.new_id());
        for (output, value) in (0..).zip(outputs) {
            self.write_value(
                EAGER_RUN,
                describe(&node, op, Some((output, value)), std::mem::take(&mut time)),
                Some(value),
            );
        }
    }

    fn write_value(&self, run: u64, described: Value, value: Option<&Tensor>) {
        let payload = value.and_then(|value| value.to_proto().ok()).map(|proto| proto.encode_to_vec());
        self.file.write(run, What::Value(described), &payload.unwrap_or_default());
    }
}

/// All of a node's output but its elements.
pub fn describe(node: &str, op: &str, output: Option<(u32, &Tensor)>, time: Duration) -> Value {
    let value = output.map(|output| output.1);
    Value {
        node: node.into(),
        op: op.into(),
        output: output.map(|output| output.0),
        dtype: value.map_or(0, |value| value.dtype().0),
        shape: value.iter().flat_map(|value| value.shape()).map(|&size| size as u64).collect(),
        has_inf_or_nan: value.is_some_and(has_inf_or_nan),
        nanos: time.as_nanos() as u64,
    }
}

fn has_inf_or_nan(value: &Tensor) -> bool {
    let found = with_dtype!(value.dtype(), T in [floats, halves, complexes] => {
        Ok(value.values::<T>().iter().fold(false, |found, element| found | !element.is_finite()))
    });
    found.unwrap_or(false)
}

/// Times each node of a watched run: from when the watcher last returned until it is called again.
pub struct Stopwatch(Mutex<Instant>);

impl Default for Stopwatch {
    fn default() -> Self {
        Self(Instant::now().into())
    }
}

impl Stopwatch {
    pub fn restart(&self) {
        *self.0.lock() = Instant::now();
    }

    /// Passes the time so far to `action`, whose own time is not counted.
    pub fn lap<R>(&self, action: impl FnOnce(Duration) -> R) -> R {
        let time = self.0.lock().elapsed();
        let result = action(time);
        self.restart();
        result
    }
}

pub struct RunRecorder {
    dump: &'static Dump,
    id: u64,
    clock: Stopwatch,
}

impl RunRecorder {
    pub fn end(&self, result: &Result<()>) {
        self.dump.file.write(
            self.id,
            What::End(result.as_ref().err().map(ToString::to_string).unwrap_or_default()),
            &[],
        );
    }
}

impl Watcher for RunRecorder {
    fn start(&self) {
        self.clock.restart();
    }

    fn see(&self, site: &Site, _: &[Tensor], value: Option<&Tensor>) -> Result<Option<Tensor>> {
        if self.dump.file.is_open() {
            let described = |time| describe(&site.name, site.op.name(), site.output.zip(value), time);
            self.clock.lap(|time| self.dump.write_value(self.id, described(time), value));
        }
        Ok(None)
    }
}
