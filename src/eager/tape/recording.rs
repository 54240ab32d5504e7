//! What tapes keep of the ops that run.

use std::iter::repeat_n;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use foldhash::HashSet;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use super::derivative::Derivative;
use super::{Key, is_continuous, key};
use crate::autodiff;
use crate::eager::prepared::Prepared;
use crate::eager::{Context, Value, Values};
use crate::error::{Error, Result};
use crate::memory::{ensure_growth, ensure_room};
use crate::op::Gradient;
use crate::resource::{self, Variable};

/// A flag for each input, or for each output.
pub type Flags = SmallVec<bool, 8>;

/// What the walk back over a tape takes for each of its records.
const BYTES_A_RECORD: usize = 256;

/// An op that has run.
pub struct Record {
    pub prepared: Arc<Prepared>,
    pub inputs: Values,
    /// The inputs that the tape was tracking then.
    pub tracked: Flags,
    pub outputs: Values,
    /// For a call, a branch or a loop, the derivative whose forward half ran in its place.
    pub derivative: Option<Arc<Derivative>>,
    /// What [`writes_to`] gave for the inputs beforehand.
    pub writes: u64,
}

/// A number that grows with every write to a variable among `values`.
pub fn writes_to(values: &[Value]) -> u64 {
    values.iter().filter_map(|value| resource::object(value)?.get()).map(Variable::version).sum()
}

#[derive(Default)]
struct Recording {
    /// What is watched, and the outputs of the records.
    tracked: HashSet<Key>,
    watched: Vec<Value>,
    records: Vec<Arc<Record>>,
}

pub struct Recorder {
    thread: ThreadId,
    /// `None` once it is used up.
    recording: Mutex<Option<Recording>>,
}

fn used_up() -> Error {
    error!(FailedPrecondition, "the tape has given its gradients already; only a persistent one gives them again")
}

impl Recorder {
    pub fn new() -> Self {
        Self { thread: thread::current().id(), recording: Some(Recording::default()).into() }
    }

    pub fn watch(&self, value: Value) -> Result<()> {
        let mut recording = self.recording.lock();
        let recording = recording.as_mut().ok_or_else(used_up)?;
        if recording.tracked.insert(key(&value)) {
            recording.watched.push(value);
        }
        Ok(())
    }

    /// The records so far, and the keys of those of `sources` that are tracked.
    pub fn read(&self, sources: &[Value], keeps: bool) -> Result<(Vec<Arc<Record>>, HashSet<Key>)> {
        let mut slot = self.recording.lock();
        let recording = slot.as_ref().ok_or_else(used_up)?;
        ensure_room(recording.records.len() * BYTES_A_RECORD)?;
        let tracked = sources.iter().map(key).filter(|key| recording.tracked.contains(key)).collect();
        let records = recording.records.clone();
        slot.take_if(|_| !keeps);
        Ok((records, tracked))
    }

    /// Which of `inputs` are tracked, if any is.
    fn tracked(&self, inputs: &[Value]) -> Option<Flags> {
        let recording = self.recording.lock();
        let tracked = &recording.as_ref()?.tracked;
        Some(Flags::from_iter(inputs.iter().map(|input| tracked.contains(&key(input)))))
            .filter(|flags| flags.contains(&true))
    }

    fn push(&self, record: Record) -> Result<()> {
        if let Some(recording) = &mut *self.recording.lock() {
            ensure_growth(recording.records.len(), 1, BYTES_A_RECORD)?;
            recording.tracked.extend(record.outputs.iter().filter(|output| is_continuous(output.dtype())).map(key));
            recording.records.push(record.into());
        }
        Ok(())
    }
}

/// The tapes of a context that are recording.
#[derive(Default)]
pub struct Recorders {
    /// All that an op looks at when there are none.
    are_any: AtomicBool,
    all: RwLock<Vec<Arc<Recorder>>>,
}

impl Recorders {
    #[inline]
    pub fn are_any(&self) -> bool {
        self.are_any.load(Ordering::Relaxed)
    }

    pub(super) fn set(&self, recorder: &Arc<Recorder>, is_on: bool) {
        let mut all = self.all.write();
        all.retain(|other| !Arc::ptr_eq(other, recorder));
        all.extend(is_on.then(|| recorder.clone()));
        self.are_any.store(!all.is_empty(), Ordering::Relaxed);
    }

    /// Runs an op, and records it on each of this thread's tapes that tracks one of its inputs.
    #[inline(never)]
    pub fn run(&self, context: &Context, called: &Arc<Prepared>, inputs: &[Value]) -> Result<Values> {
        let unlisted = if called.session().is_some() { Gradient::Structural } else { Gradient::Missing };
        let (thread, gradient) = (thread::current().id(), called.op.op.map_or(unlisted, |op| op.gradient));
        let interest = |recorder: &Arc<Recorder>| Some((recorder.tracked(inputs)?, recorder.clone()));
        let interested: SmallVec<_, 2> =
            self.all.read().iter().filter(|recorder| recorder.thread == thread).filter_map(interest).collect();
        let stops = || matches!(gradient, Gradient::Stops) && !autodiff::has_custom_rule(&called.op, &called.attrs);
        if interested.is_empty() || stops() {
            return context.run_unrecorded(called, inputs);
        }
        // A function's gradient needs values from inside it, so a version that also returns those runs instead. If
        // there is no such gradient, that is an error only for whoever asks for it.
        let derivative = matches!(gradient, Gradient::Structural).then(|| {
            let wanted = (0..inputs.len()).map(|input| interested.iter().any(|(tracked, _)| tracked[input])).collect();
            Derivative::of(context, called, inputs, wanted, Flags::from_iter(repeat_n(true, called.output_count))).ok()
        });
        let (derivative, writes) = (derivative.flatten(), writes_to(inputs));
        let prepared = derivative.as_ref().and_then(|derivative| derivative.forward.as_ref()).unwrap_or(called);
        let mut outputs = context.run_unrecorded(prepared, inputs)?;
        if outputs.iter().any(|output| is_continuous(output.dtype())) {
            for (tracked, recorder) in interested {
                let (prepared, outputs, derivative) = (prepared.clone(), outputs.clone(), derivative.clone());
                recorder.push(Record { prepared, inputs: inputs.into(), tracked, outputs, derivative, writes })?;
            }
        }
        outputs.truncate(called.output_count);
        Ok(outputs)
    }
}
