//! When each step of a run began and ended.

use std::ffi::CStr;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::proto::node_exec_stats::{Description, Output};
use crate::proto::{DeviceStepStats, NodeExecStats, RunMetadata, StepStats};
use crate::tensor::{DType, Dims, PartialShape, Tensor};

/// A long loop stops being traced after this many steps.
const MOST_STEPS: usize = 1 << 20;

/// The full name of the only device.
pub const CPU: &str = "/job:localhost/replica:0/task:0/device:CPU:0";
pub const CPU_FOR_C: &CStr = c"/job:localhost/replica:0/task:0/device:CPU:0";

#[derive(Clone)]
pub struct TracedStep {
    pub name: String,
    pub kind: String,
    /// Since the trace began.
    pub start: Duration,
    pub time: Duration,
    /// `None` for a dead value.
    pub outputs: Vec<Option<(DType, Dims)>>,
}

pub struct Trace {
    /// One moment, by the steady clock and as the time since 1970.
    origin: (Instant, Duration),
    steps: Mutex<Vec<TracedStep>>,
}

impl Default for Trace {
    fn default() -> Self {
        Self { origin: (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()), steps: Mutex::default() }
    }
}

impl Trace {
    /// Notes a step that began at `start`, and has just ended.
    pub fn record(&self, name: &str, kind: &str, start: Instant, outputs: &mut dyn Iterator<Item = Option<&Tensor>>) {
        let (time, start, mut steps) = (start.elapsed(), start - self.origin.0, self.steps.lock());
        if steps.len() < MOST_STEPS {
            let outputs = outputs.map(|value| value.map(|value| (value.dtype(), value.shape().into()))).collect();
            steps.push(TracedStep { name: name.into(), kind: kind.into(), start, time, outputs });
        }
    }

    /// In the order in which they ended.
    pub fn steps(&self) -> Vec<TracedStep> {
        self.steps.lock().clone()
    }

    pub fn to_metadata(&self) -> RunMetadata {
        let describe = |(dtype, shape): &(DType, Dims)| Description {
            dtype: dtype.0,
            shape: Some(PartialShape::from(&shape[..]).to_proto()),
        };
        let stats = |step: &TracedStep| {
            let (began, nanos) = ((self.origin.1 + step.start).as_nanos() as i64, step.time.as_nanos() as i64);
            let output =
                |(slot, value): (_, &Option<_>)| Output { slot, tensor_description: value.as_ref().map(describe) };
            NodeExecStats {
                node_name: step.name.clone(),
                timeline_label: format!("{} = {}()", step.name, step.kind),
                output: (0..).zip(&step.outputs).map(output).collect(),
                all_start_micros: began / 1000,
                op_end_rel_micros: nanos / 1000,
                all_end_rel_micros: nanos / 1000,
                all_start_nanos: began,
                op_end_rel_nanos: nanos,
                all_end_rel_nanos: nanos,
            }
        };
        let device = DeviceStepStats { device: CPU.into(), node_stats: self.steps.lock().iter().map(stats).collect() };
        RunMetadata { step_stats: Some(StepStats { dev_stats: vec![device] }) }
    }
}
