//! Looking into a graph: an output's formula, and its values as they are computed.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use super::boundary::{report, required};
use super::buffer::TF_Buffer;
use super::operation::TF_Output;
use super::status::TF_Status;
use super::tensor::TF_Tensor;
use crate::error::Result;
use crate::op::{Site, Watcher};
use crate::tensor::Tensor;

/// The formula behind an output as text, such as `sin(x * 2.0) + b`. Placeholders, variables and large constants show
/// as their names; with `names_only` all constants do; and so do tensors that are `max_depth` operations back, unless
/// that is negative. A very long formula is cut short in the same way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_OutputFormula(
    output: TF_Output,
    names_only: bool,
    max_depth: c_int,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || {
        let (handle, depth) = (required(output.oper.as_ref(), "the operation")?.graph(), usize::try_from(max_depth));
        TF_Buffer::text(handle.read()?.formula(handle.port(output)?, names_only, depth.unwrap_or(usize::MAX))?)
    })
}

/// Is shown copies of an operation's inputs and of one output, which last for the call. A variable's handle is shown
/// as its value. It may call the library. A status other than TF_OK fails the run.
pub type TNR_Watcher = Option<
    unsafe extern "C" fn(
        inputs: *const *mut TF_Tensor,
        num_inputs: c_int,
        value: *mut TF_Tensor,
        user_data: *mut c_void,
        status: *mut TF_Status,
    ),
>;

struct Callback {
    function: TNR_Watcher,
    user_data: *mut c_void,
}

// SAFETY: the caller knows that its watcher runs on whichever threads it runs the graph on.
unsafe impl Send for Callback {}
// SAFETY: as above.
unsafe impl Sync for Callback {}

impl Watcher for Callback {
    fn see(&self, _: &Site, inputs: &[Tensor], value: Option<&Tensor>) -> Result<Option<Tensor>> {
        let copies = value.into_iter().chain(inputs).cloned().map(TF_Tensor::give);
        let (mut copies, mut status) = (copies.collect::<Result<Vec<_>>>()?, TF_Status::default());
        let pointers = Vec::from_iter(copies.iter_mut().map(|copy| ptr::from_mut(&mut **copy)));
        if let Some((function, (&value, inputs))) = self.function.zip(pointers.split_first()) {
            // SAFETY: these are the arguments that the function's type promises.
            unsafe { function(inputs.as_ptr(), inputs.len() as c_int, value, self.user_data, &raw mut status) };
        }
        status.to_result().map(|()| None)
    }
}

/// Has `watcher` called each time that a session computes `output`, on the thread that asked for the run. The operation
/// is then not folded or fused away. This replaces the output's earlier watcher, and NULL removes it; runs that have
/// begun keep theirs. Watchers are not exported, and the graphs of TF_NewWhile cannot have any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_WatchOutput(
    output: TF_Output,
    watcher: TNR_Watcher,
    user_data: *mut c_void,
    status: Option<&mut TF_Status>,
) {
    report(status, || {
        let handle = required(output.oper.as_ref(), "the operation")?.graph();
        require!(handle.enclosure.is_none(), "an output in the graph of a loop's test or body cannot be watched")?;
        let callback = watcher.map(|_| Arc::new(Callback { function: watcher, user_data }) as Arc<dyn Watcher>);
        handle.write()?.set_watcher(handle.port(output)?, callback)
    });
}
