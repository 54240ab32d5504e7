//! `tenrill bench`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tenrill::error::Result;
use tenrill::exec::{Trace, TracedStep};
use tenrill::files::NewFile;
use tenrill::op::Fact;
use tenrill::session::RunOptions;
use tenrill::tensor::Tensor;

use crate::compute::{cast, compute};
use crate::job::{self, Job, MODEL_HELP};
use crate::terminal::{self, bytes, counted, grouped, share, table, time};
use crate::values::pretty;

/// Bounds the memory that the latencies take.
const MOST_RUNS: usize = 1_000_000;
const MOST_TRACED_RUNS: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Time this many runs [default: as many as fit in --seconds]
    #[arg(long, short = 'n', value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=MOST_RUNS as i64))]
    runs: Option<u32>,
    /// How long to go on timing
    #[arg(long, default_value_t = 2.0, conflicts_with = "runs")]
    seconds: f64,
    /// How many of the costliest nodes to list
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    top: usize,
    /// The size of the open axes of inputs that are not given, and so are made up
    #[arg(long, value_name = "SIZE", default_value_t = 1)]
    open_size: usize,
    /// Write one run's steps as a Chrome trace, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    job: job::Arguments,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let start = Instant::now();
    let mut job = Job::new(&arguments.model, &arguments.job)?.of_one_batch()?;
    let (loading, mut facts) = (start.elapsed(), Vec::new());
    for end in std::mem::take(&mut job.unfed) {
        let value = made_up(&end.fact, arguments.open_size)
            .map_err(|error| error.within(format_args!("input '{}'", end.key)))?;
        facts.push(("Made up", format!("{}: {}", end.key, pretty::kind(&value))));
        job.inputs.push(end);
        job.values.push(value);
    }
    let timed = |options: &RunOptions| {
        let start = Instant::now();
        job.run(&job.values, options).map(|_| start.elapsed())
    };
    let explain = |error: tenrill::error::Error| {
        if facts.is_empty() { error } else { error.within("with made-up inputs (see --input)") }
    };
    let first = timed(&RunOptions::default()).map_err(explain)?;
    facts.push((
        "First result",
        format!("{} ({} to load, {} to plan and run)", time(loading + first), time(loading), time(first)),
    ));

    let (start, mut latencies) = (Instant::now(), Vec::new());
    let has_time = |done: usize| done == 0 || (start.elapsed().as_secs_f64() < arguments.seconds && done < MOST_RUNS);
    while arguments.runs.map_or_else(|| has_time(latencies.len()), |runs| latencies.len() < runs as usize) {
        latencies.push(timed(&RunOptions::default())?);
    }
    latencies.sort_unstable();
    let percentile = |(name, percent): (&str, usize)| {
        format!("{name} {}", time(latencies[(latencies.len() * percent).div_ceil(100).max(1) - 1]))
    };
    let percentiles = [("min", 0), ("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)].map(percentile);
    facts.push(("Latency", format!("{}, over {}", percentiles.join(", "), counted(latencies.len(), "run"))));
    facts.extend(peak_memory().map(|peak| ("Peak memory", bytes(peak))));

    let (mut costs, runs) = (Costs::default(), (latencies.len() / 10).clamp(1, MOST_TRACED_RUNS));
    for run in 1..=runs {
        let trace = Arc::new(Trace::default());
        timed(&RunOptions { trace: Some(trace.clone()), ..RunOptions::default() })?;
        let steps = trace.steps();
        costs.add(&steps);
        arguments.trace.as_deref().filter(|_| run == runs).map_or(Ok(()), |path| write_trace(path, &steps))?;
    }
    let facts = table(0, "<<", facts.into_iter().map(|(name, fact)| [format!("{name}:"), fact]));
    terminal::print(&format!("{facts}\n{}", costs.table(runs as u32, arguments.top)))
}

/// Floats are random, from 0 to 1. All else is zero or empty, which is a valid index.
fn made_up(fact: &Fact, open_size: usize) -> Result<Tensor> {
    let sizes = fact.shape.dims().ok_or_else(|| invalid!("its rank is not known, so give it with --input"))?;
    let shape = Vec::from_iter(sizes.iter().map(|size| size.get().unwrap_or(open_size)));
    if !fact.dtype.is_float() {
        return Tensor::zeros(fact.dtype, &shape);
    }
    let sizes = Tensor::collect(&[shape.len()], shape.iter().map(|&size| size as i64))?;
    cast(&compute("StatelessRandomUniform", &[&sizes, &Tensor::vector(&[1, 1])?], &[])?, fact.dtype)
}

/// The most bytes that the process has had resident, where the system says.
fn peak_memory() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<usize>().ok()? * 1024)
}

/// For each node and kind of step, the time and the number of steps.
#[derive(Default)]
struct Costs(HashMap<(String, String), (Duration, usize)>);

impl Costs {
    fn add(&mut self, steps: &[TracedStep]) {
        // The time of a loop or a branch is that of the steps inside it.
        for step in steps.iter().filter(|step| !matches!(&*step.kind, "loop" | "branch")) {
            let (total, count) = self.0.entry((step.name.clone(), step.kind.clone())).or_default();
            (*total, *count) = (*total + step.time, *count + 1);
        }
    }

    fn table(self, runs: u32, top: usize) -> String {
        let mut costs = Vec::from_iter(self.0);
        costs.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
        let whole = costs.iter().map(|cost| cost.1.0).sum();
        let row = |((name, kind), (total, count)): (_, (Duration, usize))| {
            [time(total / runs), share(total, whole), grouped(count / runs as usize), kind, name]
        };
        let titles = ["time", "share", "calls", "op", "node (with what was fused into it)"].map(String::from);
        table(0, ">>><<", [titles].into_iter().chain(costs.into_iter().take(top).map(row)))
    }
}

fn write_trace(path: &Path, steps: &[TracedStep]) -> Result<()> {
    let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
    let event = |step: &TracedStep| {
        let outputs = Vec::from_iter(step.outputs.iter().flatten().map(|(dtype, shape)| format!("{dtype} {shape:?}")));
        json!({
            "name": step.name, "cat": step.kind, "ph": "X", "pid": 0, "tid": 0,
            "ts": micros(step.start), "dur": micros(step.time), "args": {"op": step.kind, "outputs": outputs},
        })
    };
    let trace = json!({"traceEvents": Vec::from_iter(steps.iter().map(event))});
    NewFile::write(path, |file| Ok(serde_json::to_writer(file, &trace)?))?.commit()
}
