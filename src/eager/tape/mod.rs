//! The gradient tape: it records the ops that depend on what it watches, and differentiates them by the graph's rules.

mod derivative;
mod recording;
mod reverse;
mod runner;

use std::sync::Arc;

pub(super) use self::derivative::Derivatives;
use self::recording::Recorder;
pub(super) use self::recording::Recorders;
use super::{Context, Value};
use crate::error::Result;
use crate::resource::Variable;
use crate::tensor::DType;

/// It records the ops that the thread which made it runs in its context.
pub struct Tape {
    context: Arc<Context>,
    recorder: Arc<Recorder>,
    is_persistent: bool,
}

/// A value to differentiate, and its own gradient, which is ones if there is none.
pub type Seed = (Value, Option<Value>);

impl Tape {
    /// Starts to record. Only a persistent tape gives gradients more than once.
    pub fn new(context: Arc<Context>, is_persistent: bool) -> Self {
        let tape = Self { context, recorder: Arc::new(Recorder::new()), is_persistent };
        tape.set_recording(true);
        tape
    }

    pub fn set_recording(&self, is_on: bool) {
        self.context.recorders.set(&self.recorder, is_on);
    }

    pub fn watch(&self, value: Value) -> Result<()> {
        let can_vary = is_continuous(value.dtype()) || Variable::of(&value).is_ok();
        require!(can_vary, "only floats, complex numbers, lists and variables have gradients, not {value:?}")?;
        self.recorder.watch(value)
    }

    /// The gradient of the sum of `seeds` by each of `sources`; `None` where none arrives. The tapes that are
    /// recording, a persistent one itself included, record this work too.
    pub fn gradients(&self, seeds: &[Seed], sources: &[Value]) -> Result<Vec<Option<Value>>> {
        seeds.iter().try_for_each(check_seed)?;
        let (records, tracked) = self.recorder.read(sources, self.is_persistent)?;
        if !self.is_persistent {
            self.set_recording(false);
        }
        reverse::gradients(&self.context, records, tracked, seeds, sources)
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        self.set_recording(false);
    }
}

fn check_seed((target, given): &Seed) -> Result<()> {
    require!(target.dtype() != DType::RESOURCE, "a target is a resource's handle; read the variable first")?;
    let Some(given) = given else { return Ok(()) };
    let fits = (given.dtype(), given.shape()) == (target.dtype(), target.shape());
    require!(fits, "a target is {target:?}, but its given gradient is {given:?}")
}

/// Whether an op's output of this dtype has a gradient. That of a handle goes straight to its variable.
fn is_continuous(dtype: DType) -> bool {
    dtype.is_float() || dtype.is_complex() || dtype == DType::VARIANT
}

/// The address of a value or, for any handle to a variable, of the variable. A tape holds what it has keys for.
type Key = usize;

fn key(value: &Value) -> Key {
    let variable = crate::resource::object(value).and_then(|object| object.get::<Variable>());
    variable.map_or(Arc::as_ptr(value).addr(), |variable| std::ptr::from_ref(variable).addr())
}
