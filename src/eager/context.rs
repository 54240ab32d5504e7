//! What eager ops share: resources, functions, prepared kernels and settings.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use super::cache::Cache;
use super::prepared::Prepared;
use super::tape::Recorders;
use super::{Executor, ThreadSettings, Value, Values};
use crate::dump::Dump;
use crate::error::{Code, Error, Result};
use crate::exec::{CPU, Trace};
use crate::graph::{Function, Graph};
use crate::op::{Attrs, DTypes, OpType};
use crate::proto::RunMetadata;
use crate::session::{Session, SessionOptions, SharedGraph};
use crate::{log, ops};

#[derive(Clone, Copy)]
pub struct ContextOptions {
    pub session: SessionOptions,
    /// Whether an op that asks for a device that does not exist runs on the CPU.
    pub allows_soft_placement: bool,
    pub is_async: bool,
    /// A `TFE_ContextDevicePlacementPolicy`. With one device it changes nothing.
    pub placement_policy: i32,
}

impl Default for ContextOptions {
    fn default() -> Self {
        const SILENT: i32 = 2;
        let session = SessionOptions::default();
        Self { session, allows_soft_placement: false, is_async: false, placement_policy: SILENT }
    }
}

/// Any number of threads may use one at once.
pub struct Context {
    pub(super) options: ContextOptions,
    /// Holds the resources. Its graph has the functions, and no nodes.
    pub(super) home: Session,
    /// The functions, and the ops that have been asked for.
    op_types: RwLock<HashMap<Box<str>, Known>>,
    cache: Cache,
    pub(super) recorders: Recorders,
    /// Spares the ops that nobody observes the lock on `observers`.
    is_observed: AtomicBool,
    observers: Mutex<Observers>,
    default_executor: Arc<Executor>,
    threads: Mutex<HashMap<ThreadId, ThreadSettings>>,
}

struct Known {
    op: Arc<OpType>,
    /// How often a function has been added and not removed. Zero for an op.
    additions: usize,
}

#[derive(Clone, Default)]
struct Observers {
    logs_placement: bool,
    trace: Option<Arc<Trace>>,
}

impl Context {
    pub fn new(options: ContextOptions) -> Self {
        Self {
            options,
            home: Session::new(SharedGraph::new(Graph::new(ops::registry()).into()), options.session),
            op_types: RwLock::default(),
            cache: Cache::default(),
            recorders: Recorders::default(),
            is_observed: false.into(),
            observers: Mutex::default(),
            default_executor: Executor::new(options.is_async),
            threads: Mutex::default(),
        }
    }

    /// A function of this context, or else a registered op.
    #[inline]
    pub fn op_type(&self, name: &str) -> Result<Arc<OpType>> {
        if let Some(known) = self.op_types.read().get(name) {
            return Ok(known.op.clone());
        }
        let op = ops::registry().get(name)?.clone();
        Ok(self.op_types.write().entry(name.into()).or_insert(Known { op, additions: 0 }).op.clone())
    }

    /// A function that is added twice stays until it is removed twice.
    pub fn add_function(&self, function: Arc<Function>) -> Result<()> {
        let (mut op_types, mut graph) = (self.op_types.write(), self.home.graph().write());
        let op = function.op_type.clone();
        Arc::make_mut(&mut graph.library).add(function, ops::registry())?;
        op_types.entry(op.name().into()).or_insert(Known { op, additions: 0 }).additions += 1;
        Ok(())
    }

    pub fn remove_function(&self, name: &str) -> Result<()> {
        let mut op_types = self.op_types.write();
        let known = op_types.get_mut(name).filter(|known| known.additions > 0);
        let known = known.ok_or_else(|| invalid!("the context has no function '{name}' to remove"))?;
        known.additions -= 1;
        if known.additions == 0 {
            op_types.remove(name);
            Arc::make_mut(&mut self.home.graph().write().library).remove(name);
            self.cache.retain(|prepared| prepared.session().is_none());
        }
        Ok(())
    }

    pub fn has_function(&self, name: &str) -> bool {
        self.home.graph().read().library.get(name).is_some()
    }

    /// Forgets every prepared op, so that seeded random ops start their streams again.
    pub fn clear_cache(&self) {
        self.cache.retain(|_| false);
    }

    #[inline]
    pub(super) fn prepare(&self, op: &Arc<OpType>, attrs: &Attrs, inputs: &[Value]) -> Result<Arc<Prepared>> {
        let dtypes: DTypes = inputs.iter().map(|input| input.dtype()).collect();
        self.cache.get_or_prepare(op, attrs, &dtypes, || {
            let library = self.home.graph().read().library.clone();
            Prepared::new(&self.home, library, op, attrs, &dtypes)
        })
    }

    #[inline]
    pub(super) fn run(&self, prepared: &Arc<Prepared>, inputs: &[Value]) -> Result<Values> {
        match self.recorders.are_any() {
            true => self.recorders.run(self, prepared, inputs),
            false => self.run_unrecorded(prepared, inputs),
        }
    }

    pub(super) fn run_unrecorded(&self, prepared: &Prepared, inputs: &[Value]) -> Result<Values> {
        let trace = if self.is_observed.load(Ordering::Relaxed) { self.announce(prepared) } else { None };
        let dumping = Dump::current().map(|dump| (dump, Instant::now()));
        let outputs = prepared.run(inputs, self.options.session.threads, trace);
        if let (Some((dump, start)), Ok(outputs)) = (dumping, &outputs) {
            dump.record_eager(prepared.op.name(), &mut outputs.iter().map(Arc::as_ref), start.elapsed());
        }
        outputs.inspect_err(|error| self.note_failure(prepared, error))
    }

    #[cold]
    fn note_failure(&self, failed: &Prepared, error: &Error) {
        // It may lack a function that is added later.
        if error.code() == Code::NotFound && failed.session().is_some() {
            self.cache.retain(|prepared| !std::ptr::eq(prepared, failed));
        }
        self.executor().note_failure(error);
    }

    /// Logs an op that is about to run, if that is wanted, and gives the trace that it belongs in.
    #[cold]
    fn announce(&self, prepared: &Prepared) -> Option<Arc<Trace>> {
        let Observers { logs_placement, trace } = self.observers.lock().clone();
        if logs_placement {
            log::write(format_args!("Executing op {} in device {CPU}", prepared.op.name()));
        }
        trace
    }

    fn observe<R>(&self, change: impl FnOnce(&mut Observers) -> R) -> R {
        let mut observers = self.observers.lock();
        let result = change(&mut observers);
        self.is_observed.store(observers.logs_placement || observers.trace.is_some(), Ordering::Relaxed);
        result
    }

    pub fn log_placement(&self, is_on: bool) {
        self.observe(|observers| observers.logs_placement = is_on);
    }

    /// Starts to note the time of each op, or stops and forgets them.
    pub fn trace(&self, is_on: bool) {
        self.observe(|observers| observers.trace = is_on.then(|| observers.trace.take().unwrap_or_default()));
    }

    /// The times since the last call.
    pub fn take_metadata(&self) -> RunMetadata {
        let trace = self.observe(|observers| observers.trace.as_mut().map(std::mem::take));
        trace.map(|trace| trace.to_metadata()).unwrap_or_default()
    }

    pub fn change_thread_settings(&self, change: impl FnOnce(&mut ThreadSettings)) {
        change(self.threads.lock().entry(thread::current().id()).or_default());
    }

    fn thread_settings(&self) -> ThreadSettings {
        self.threads.lock().get(&thread::current().id()).cloned().unwrap_or_default()
    }

    /// This thread's.
    pub fn executor(&self) -> Arc<Executor> {
        self.thread_settings().executor.unwrap_or_else(|| self.default_executor.clone())
    }

    /// This thread's.
    pub fn placement_policy(&self) -> i32 {
        self.thread_settings().placement_policy.unwrap_or(self.options.placement_policy)
    }
}
