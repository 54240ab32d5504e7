//! What the fuzz targets do with their bytes. Each may fail in any way but a panic, a crash or a hang.

mod generate;
mod graphs;
mod mutate;
mod parsers;
mod stored;

use tenrill::error::{Code, Result, caught};
use tenrill::memory::Allowance;

pub use self::generate::single_node;
pub use self::graphs::graph_def;
pub use self::mutate::{mutate_bytes, mutate_graph, mutate_saved_model};
pub use self::parsers::{example, op_spec};
pub use self::stored::{checkpoint, checkpoint_input, saved_model};

/// The memory of one input's tensors. A fuzzer flags any other allocation that is many times as large.
const TENSOR_BYTES: usize = 8 << 20;

/// Runs `job` in little memory, and gives its result unless it fails.
pub fn contained<T>(job: impl FnOnce() -> Result<T>) -> Option<T> {
    let result = Allowance::new(TENSOR_BYTES).cover(|| caught(job));
    result
        .inspect_err(|error| {
            assert!(error.code() != Code::Internal || !error.message().contains("a bug in"), "{error}")
        })
        .ok()
}
