//! Eager execution: ops that run as they are called, on the kernels that sessions use.

mod cache;
mod context;
mod device;
pub mod dlpack;
mod executor;
mod operation;
mod prepared;
mod tape;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::context::{Context, ContextOptions};
pub use self::device::{Placement, check_device_name};
pub use self::executor::{Executor, ThreadSettings};
pub use self::operation::Operation;
pub use self::tape::Tape;
use crate::tensor::Tensor;

/// An op's input or result. Its address tells it from others that have the same elements.
pub type Value = Arc<Tensor>;

pub type Values = SmallVec<Value, 4>;
