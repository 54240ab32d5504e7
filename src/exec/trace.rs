//! When each step of a run began and ended.

use std::ffi::CStr;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;

use crate::proto::node_exec_stats::{Description, Output};
use crate::proto::{DeviceStepStats, NodeExecStats, RunMetadata, StepStats};
use crate::tensor::{PartialShape, Tensor};

/// A long loop stops being traced after this many steps.
const MOST_STEPS: usize = 1 << 20;

/// The full name of the only device.
pub const CPU: &str = "/job:localhost/replica:0/task:0/device:CPU:0";
pub const CPU_FOR_C: &CStr = c"/job:localhost/replica:0/task:0/device:CPU:0";

pub struct Trace {
    /// One moment, by the steady clock and in nanoseconds since 1970.
    origin: (Instant, i64),
    steps: Mutex<Vec<NodeExecStats>>,
}

impl Default for Trace {
    fn default() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
        Self { origin: (Instant::now(), now), steps: Mutex::default() }
    }
}

impl Trace {
    /// Notes a step that began at `start`, and has just ended.
    pub fn record(&self, name: &str, kind: &str, start: Instant, outputs: &mut dyn Iterator<Item = Option<&Tensor>>) {
        let (nanos, began) =
            (start.elapsed().as_nanos() as i64, self.origin.1 + (start - self.origin.0).as_nanos() as i64);
        let describe = |value: &Tensor| Description {
            dtype: value.dtype().0,
            shape: Some(PartialShape::from(value.shape()).to_proto()),
        };
        let mut steps = self.steps.lock();
        if steps.len() < MOST_STEPS {
            steps.push(NodeExecStats {
                node_name: name.to_owned(),
                timeline_label: format!("{name} = {kind}()"),
                output: (0..)
                    .zip(outputs)
                    .map(|(slot, value)| Output { slot, tensor_description: value.map(describe) })
                    .collect(),
                all_start_micros: began / 1000,
                op_end_rel_micros: nanos / 1000,
                all_end_rel_micros: nanos / 1000,
                all_start_nanos: began,
                op_end_rel_nanos: nanos,
                all_end_rel_nanos: nanos,
            });
        }
    }

    pub fn to_metadata(&self) -> RunMetadata {
        let device = DeviceStepStats { device: CPU.into(), node_stats: self.steps.lock().clone() };
        RunMetadata { step_stats: Some(StepStats { dev_stats: vec![device] }) }
    }
}
