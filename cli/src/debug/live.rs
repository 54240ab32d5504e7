//! Runs of a model on a thread of their own, which waits whenever the user has the prompt.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use tenrill::compute::copy::broadcast_to;
use tenrill::dump::{Stopwatch, describe};
use tenrill::error::{Code, Result};
use tenrill::op::{Site, Watcher};
use tenrill::session::{RunOptions, Session};
use tenrill::tensor::{DType, PartialShape, Tensor};

use super::commands::{Filter, Pattern, allows, excludes};
use super::record::{Record, Status};
use crate::job::Job;
use crate::values::{fit, pretty};

#[derive(Default, clap::Args)]
#[command(rename_all = "snake_case")]
pub struct RunArguments {
    /// Make this many runs, and keep the last
    #[arg(short, long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub times: Option<u32>,
    /// Stop at the first tensor that passes this filter. In a dump, search the later runs too
    #[arg(short = 'f', long, value_name = "FILTER")]
    pub till_filter_pass: Option<Filter>,
    /// Nodes that the filter ignores; also -fenn
    #[arg(long, value_name = "REGEX")]
    pub filter_exclude_node_names: Option<Pattern>,
    /// Run at full speed, and keep no tensors
    #[arg(short, long, conflicts_with = "till_filter_pass")]
    no_debug: bool,
    /// Keep the tensors of these nodes only
    #[arg(long, value_name = "REGEX")]
    node_name_filter: Option<Pattern>,
    /// Keep the tensors of these ops only
    #[arg(long, value_name = "REGEX")]
    op_type_filter: Option<Pattern>,
    /// Keep the tensors of these dtypes only
    #[arg(long, value_name = "REGEX")]
    tensor_dtype_filter: Option<Pattern>,
    /// Does nothing, as every run is profiled
    #[arg(short, long)]
    profile: bool,
    /// In a dump, open the run with this number
    #[arg(long, value_name = "NUMBER", conflicts_with = "times")]
    pub number: Option<usize>,
}

impl RunArguments {
    pub fn keeps(&self, node: &str, op: &str, dtype: DType) -> bool {
        let keeps_dtype = self.tensor_dtype_filter.is_none() || allows(&self.tensor_dtype_filter, &dtype.to_string());
        !self.no_debug && allows(&self.node_name_filter, node) && allows(&self.op_type_filter, op) && keeps_dtype
    }

    /// Whether an infinity or a NaN from this node stops the run.
    pub fn suspects(&self, node: &str) -> bool {
        self.till_filter_pass.is_some() && !excludes(&self.filter_exclude_node_names, node)
    }
}

#[derive(clap::Args)]
pub struct BreakArguments {
    /// A node's name, or `nan`
    #[arg(value_name = "NODE")]
    pub node: Option<String>,
    /// Remove the breakpoint, or all of them
    #[arg(short, long)]
    pub delete: bool,
}

/// What the user and the run's thread take turns with.
pub struct State {
    pub record: Record,
    pub breakpoints: BTreeSet<String>,
    pub breaks_on_nan: bool,
    /// By node and output. Each is used once.
    pub injections: HashMap<(String, u32), Tensor>,
    /// How many more entries to make before stopping.
    pub steps: Option<u32>,
}

impl State {
    fn begin_run(&mut self) {
        self.record = self.record.blank(self.record.number + 1);
    }
}

pub type Shared = Arc<Mutex<State>>;

pub const BAD_VALUE: &str = "it has an infinity or a NaN";

/// The session that Ctrl-C closes.
static RUNNING: Mutex<Option<Arc<Session>>> = Mutex::new(None);

/// Ctrl-C ends a run. With no run and no terminal, it ends the program as usual.
pub fn handle_interrupts(is_interactive: bool) -> Result<()> {
    let handler = move || match &*RUNNING.lock() {
        Some(session) => session.close(),
        None if is_interactive => {}
        None => std::process::exit(130),
    };
    ctrlc::set_handler(handler).map_err(|error| error!(Unknown, "cannot handle Ctrl-C: {error}"))
}

/// A command's runs, between two of their stops.
pub struct Runs {
    session: Arc<Session>,
    /// Dropping it ends the runs.
    resume: Sender<Option<Tensor>>,
    /// Closed when the runs have ended.
    stops: Receiver<()>,
    thread: JoinHandle<Result<Vec<Tensor>>>,
    /// For the tensor that the run has stopped at.
    pub replacement: Option<Tensor>,
}

pub enum Outcome {
    Stopped(Runs),
    Finished(Vec<Tensor>),
}

impl Runs {
    pub fn start(job: &Arc<Job>, state: &Shared, arguments: RunArguments) -> Result<Outcome> {
        // A session that Ctrl-C has closed stays closed, so these runs get their own. The variables are the model's.
        let session = Arc::new(job.model.session.sharing_state(job.model.session.graph().clone()));
        let ((resume, resumed), (stop, stops)) = (channel(), channel());
        let (times, is_watched) = (arguments.times.unwrap_or(1), !arguments.no_debug);
        let probe = Arc::new(Probe {
            state: state.clone(),
            arguments,
            clock: Stopwatch::default(),
            stop,
            resumed: resumed.into(),
        });
        let (job, own_session) = (job.clone(), session.clone());
        let run_all = move || {
            let options = RunOptions { watcher: is_watched.then(|| probe.clone() as _), ..RunOptions::default() };
            (0..times).try_fold(Vec::new(), |_, _| {
                probe.state.lock().begin_run();
                job.run_in(&own_session, &job.values, &options)
            })
        };
        Self { session, resume, stops, thread: thread::Builder::new().spawn(run_all)?, replacement: None }.wait(state)
    }

    pub fn resume(mut self, state: &Shared) -> Result<Outcome> {
        // A run that has ended is found out by waiting for it.
        _ = self.resume.send(self.replacement.take());
        self.wait(state)
    }

    pub fn abandon(self) {
        drop(self.resume);
        _ = self.thread.join();
    }

    fn wait(self, state: &Shared) -> Result<Outcome> {
        *RUNNING.lock() = Some(self.session.clone());
        let has_stopped = self.stops.recv().is_ok();
        *RUNNING.lock() = None;
        if has_stopped {
            return Ok(Outcome::Stopped(self));
        }
        let (result, mut state) = (self.thread.join().expect("a panic ends the program"), state.lock());
        let result = result.map_err(|error| {
            if error.code() == Code::Cancelled { error!(Cancelled, "it was interrupted") } else { error }
        });
        state.record.status =
            result.as_ref().map_or_else(|error| Status::Failed(error.to_string()), |_| Status::Finished);
        state.steps = None;
        result.map(Outcome::Finished).map_err(|error| error.within(format_args!("run {} failed", state.record.number)))
    }
}

/// `new`, with the dtype and shape of `old`.
pub fn replacement(new: &Tensor, old: &Tensor) -> Result<Tensor> {
    let fits =
        PartialShape::from(new.shape()).broadcast(&old.shape().into()).is_ok_and(|shape| shape == old.shape().into());
    require!(fits, "{} cannot take the place of {}", pretty::kind(new), pretty::kind(old))?;
    broadcast_to(&fit::dtype(new, old.dtype())?, old.shape())
}

struct Probe {
    state: Shared,
    arguments: RunArguments,
    clock: Stopwatch,
    stop: Sender<()>,
    resumed: Mutex<Receiver<Option<Tensor>>>,
}

impl Watcher for Probe {
    fn start(&self) {
        self.clock.restart();
    }

    fn see(&self, site: &Site, _: &[Tensor], value: Option<&Tensor>) -> Result<Option<Tensor>> {
        self.clock.lap(|time| {
            let mut state = self.state.lock();
            let waiting = site
                .output
                .filter(|_| !state.injections.is_empty())
                .and_then(|output| state.injections.remove(&(site.name.to_string(), output)));
            let injected = waiting.zip(value).map(|(new, old)| replacement(&new, old)).transpose()?;
            let value = injected.as_ref().or(value);
            let about = describe(&site.name, site.op.name(), site.output.zip(value), time);
            state.steps = state.steps.map(|steps| steps - 1);
            let reason = match () {
                () if about.has_inf_or_nan && (state.breaks_on_nan || self.arguments.suspects(&site.name)) => {
                    Some(BAD_VALUE)
                }
                () if state.breakpoints.contains(&*site.name) => Some("a breakpoint"),
                () => (state.steps == Some(0)).then_some("a step"),
            };
            if reason.is_some() || self.arguments.keeps(&site.name, site.op.name(), DType(about.dtype)) {
                state.record.push_value(about, value)?;
            }
            let Some(reason) = reason else { return Ok(injected) };
            (state.record.status, state.steps) = (Status::Stopped(reason.into()), None);
            drop(state);
            let answer = self.stop.send(()).ok().and_then(|()| self.resumed.lock().recv().ok());
            answer.map(|replacement| replacement.or(injected)).ok_or_else(|| error!(Cancelled, "the run was abandoned"))
        })
    }
}
