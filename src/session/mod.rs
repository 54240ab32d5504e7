//! Sessions: a graph, the state that its runs share, and the plans compiled so far.

mod constant;
mod partial;
mod plan_cache;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

pub use self::constant::evaluate_constant;
pub use self::partial::PartialRun;
use self::plan_cache::{Lookup, PlanCache, Shapes};
use crate::dump::{Dump, DumpedGraph};
use crate::error::Result;
use crate::exec::{Trace, Workspace};
use crate::files::FileAccess;
use crate::graph::{Graph, Port};
use crate::op::{Fact, RunContext, Watcher};
pub use crate::plan::Request;
use crate::plan::{self, Plan, Rewrites};
use crate::proto::ConfigProto;
use crate::resource::Resources;
use crate::tensor::{PartialShape, Tensor};
use crate::{log, pool};

/// A graph may grow while sessions run it.
pub type SharedGraph = Arc<RwLock<Graph>>;

#[derive(Clone, Copy, Default)]
pub struct SessionOptions {
    /// The most threads that one run uses; zero for one a core.
    pub threads: usize,
    pub timeout: Option<Duration>,
    pub rewrites: Rewrites,
}

/// A protobuf's timeout, where zero means none.
pub fn timeout_from_millis(millis: i64) -> Option<Duration> {
    (millis > 0).then(|| Duration::from_millis(millis.cast_unsigned()))
}

impl From<ConfigProto> for SessionOptions {
    /// Ops run one after another on the caller's thread, so the inter-op thread count has nothing to limit.
    fn from(config: ConfigProto) -> Self {
        let threads = usize::try_from(config.intra_op_parallelism_threads).unwrap_or(0);
        Self { threads, timeout: timeout_from_millis(config.operation_timeout_in_ms), rewrites: Rewrites::All }
    }
}

#[derive(Clone, Default)]
pub struct RunOptions {
    /// Replaces the session's.
    pub timeout: Option<Duration>,
    /// Gets the time of each step.
    pub trace: Option<Arc<Trace>>,
    /// Sees the value of each of the user's nodes.
    pub watcher: Option<Arc<dyn Watcher>>,
    /// Whether a dump records the run: it is the program's, and not one that the library makes for itself.
    pub is_recorded: bool,
    /// Whether a control edge may be fed, to say that its node has run.
    pub is_partial: bool,
}

impl RunOptions {
    /// The defaults for a run that the program asked for.
    pub fn recorded() -> Self {
        Self { is_recorded: true, ..Self::default() }
    }
}

pub struct Session {
    graph: SharedGraph,
    options: SessionOptions,
    resources: Arc<Resources>,
    files: FileAccess,
    dumped: DumpedGraph,
    is_closed: AtomicBool,
    idle: Mutex<Idle>,
    /// Held while compiling, so that threads that want the same new plan compile it once.
    compiling: Mutex<()>,
}

/// What a run takes out at its start, under one lock.
#[derive(Default)]
struct Idle {
    /// For runs without a watcher, and for runs with one.
    plans: [PlanCache; 2],
    #[allow(clippy::vec_box, reason = "moving a pointer is cheaper than moving a workspace")]
    workspaces: Vec<Box<Workspace>>,
}

impl Idle {
    #[inline]
    fn plans(&mut self, options: &RunOptions) -> &mut PlanCache {
        &mut self.plans[usize::from(options.watcher.is_some())]
    }
}

impl Session {
    pub fn new(graph: SharedGraph, options: SessionOptions) -> Self {
        Self {
            graph,
            options,
            resources: Arc::default(),
            files: FileAccess::Unrestricted,
            dumped: DumpedGraph::default(),
            is_closed: false.into(),
            idle: Mutex::default(),
            compiling: Mutex::new(()),
        }
    }

    pub fn graph(&self) -> &SharedGraph {
        &self.graph
    }

    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// A session with the same variables and tables, for `graph`, which must hold this session's nodes.
    pub fn sharing_state(&self, graph: SharedGraph) -> Self {
        Self { resources: self.resources.clone(), files: self.files.clone(), ..Self::new(graph, self.options) }
    }

    /// Sets which files the runs may touch.
    pub fn with_files(self, files: FileAccess) -> Self {
        Self { files, ..self }
    }

    /// Cancels the runs in progress, and refuses new ones.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    /// Passes the value of each fetch to `deliver`, or fails and passes none. Many threads may run at once.
    pub fn run(
        &self,
        request: Request,
        feeds: &[&Tensor],
        options: &RunOptions,
        mut deliver: impl FnMut(Tensor),
    ) -> Result<()> {
        match Dump::current().filter(|_| options.is_recorded) {
            None => self.run_unrecorded(request, feeds, options, deliver),
            Some(dump) => self.record(dump, request, feeds, options, &mut deliver),
        }
    }

    #[cold]
    fn record(
        &self,
        dump: &'static Dump,
        request: Request,
        feeds: &[&Tensor],
        options: &RunOptions,
        deliver: &mut dyn FnMut(Tensor),
    ) -> Result<()> {
        let recorder = Arc::new(dump.start_run(&self.graph.read(), &self.dumped, request));
        let options = RunOptions { watcher: Some(recorder.clone()), ..options.clone() };
        let result = self.run_unrecorded(request, feeds, &options, deliver);
        recorder.end(&result);
        result
    }

    #[inline]
    fn run_unrecorded(
        &self,
        request: Request,
        feeds: &[&Tensor],
        options: &RunOptions,
        deliver: impl FnMut(Tensor),
    ) -> Result<()> {
        let deadline = options.timeout.or(self.options.timeout).and_then(|timeout| Instant::now().checked_add(timeout));
        let mut context = RunContext::new(deadline, &self.is_closed, &self.files);
        context.watcher = options.watcher.as_deref();
        context.check()?;
        pool::scope(self.options.threads, || {
            let mut idle = self.idle.lock();
            let (found, workspace) = (idle.plans(options).find(request, feeds), idle.workspaces.pop());
            drop(idle);
            let mut workspace = workspace.unwrap_or_default();
            let plan = match found {
                Lookup::Found(plan) => Ok(plan),
                Lookup::Missing(shapes) => self.compile(request, feeds, shapes, options),
            };
            context.watcher.inspect(|watcher| watcher.start());
            let result = plan.and_then(|plan| workspace.run(&plan, feeds, &context, options.trace.as_deref(), deliver));
            self.idle.lock().workspaces.push(workspace);
            result
        })
    }

    /// As [`Self::run`], returning the fetches.
    pub fn fetch(&self, request: Request, feeds: &[&Tensor], options: &RunOptions) -> Result<Vec<Tensor>> {
        let mut fetched = Vec::new();
        self.run(request, feeds, options, |tensor| fetched.push(tensor)).map(|()| fetched)
    }

    /// As [`Self::fetch`], but a fetch may be a feed too, as a signature may return an input.
    pub fn fetch_even_feeds(&self, request: Request, feeds: &[&Tensor], options: &RunOptions) -> Result<Vec<Tensor>> {
        let fetches = Vec::from_iter(request.fetches.iter().copied().filter(|port| !request.feeds.contains(port)));
        let is_idle = fetches.is_empty() && request.targets.is_empty();
        let fetched =
            if is_idle { Vec::new() } else { self.fetch(Request { fetches: &fetches, ..request }, feeds, options)? };
        let (mut fetched, fed) = (fetched.into_iter(), |port| request.feeds.iter().position(|feed| feed == port));
        Ok(request
            .fetches
            .iter()
            .filter_map(|port| fed(port).map(|fed| feeds[fed].clone()).or_else(|| fetched.next()))
            .collect())
    }

    #[cold]
    fn compile(&self, request: Request, feeds: &[&Tensor], shapes: Shapes, options: &RunOptions) -> Result<Arc<Plan>> {
        let _turn = self.compiling.lock();
        if let Some(plan) = self.idle.lock().plans(options).get(request, feeds, shapes) {
            return Ok(plan);
        }
        let (start, graph) = (Instant::now(), self.graph.read());
        check_request(&graph, request, feeds, options.is_partial)?;
        let fact = |feed: &&Tensor| match shapes {
            Shapes::Exact => Fact::new(feed.dtype(), feed.shape().into()),
            Shapes::RankOnly => Fact::new(feed.dtype(), PartialShape::of_rank(feed.rank())),
        };
        let plan = Arc::new(plan::compile(
            &graph,
            request,
            feeds.iter().map(fact).collect(),
            &self.resources,
            if options.watcher.is_some() { Rewrites::Watched } else { self.options.rewrites },
        )?);
        drop(graph);
        log::write(format_args!(
            "compiled {} steps for feeds {feeds:?} in {:.1?}",
            plan.root.steps.len(),
            start.elapsed()
        ));
        self.idle.lock().plans(options).insert(request, feeds, shapes, plan.clone());
        Ok(plan)
    }
}

fn check_request(graph: &Graph, request: Request, feeds: &[&Tensor], is_partial: bool) -> Result<()> {
    require!(
        !request.fetches.is_empty() || !request.targets.is_empty(),
        "a run needs something to fetch, or a target"
    )?;
    require!(request.feeds.len() == feeds.len(), "there are {} values for {} feeds", feeds.len(), request.feeds.len())?;
    request.fetches.iter().try_for_each(|&port| graph.fact(port).map(drop))?;
    let mut fed = foldhash::HashSet::default();
    for (&port, value) in request.feeds.iter().zip(feeds).filter(|feed| !is_partial || feed.0.index != Port::CONTROL) {
        let (node, dtype) = (graph.node(port.node), graph.fact(port)?.dtype.base());
        let name = graph.tensor_name(port);
        require!(fed.insert(port), "'{name}' is fed twice")?;
        require!(!request.fetches.contains(&port), "'{name}' is both fed and fetched")?;
        let checked = require!(value.dtype() == dtype, "output {} is {dtype}, but was fed {value:?}", port.index);
        checked.map_err(|error| node.blame(error))?;
    }
    Ok(())
}
