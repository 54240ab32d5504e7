//! Ops whose outputs are their inputs. They matter to gradients and to ordering, and plans leave them out.

use crate::error::Result;
use crate::op::{Backward, Carries, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{passed_on, same_input, unknown};

pub const OPS: &[Op] = &[
    identity("Identity"),
    identity("IdentityN"),
    identity("RefIdentity"),
    identity("Snapshot"),
    identity("DeepCopy"),
    identity("GuaranteeConst"),
    identity("StopGradient").stopping_gradients(),
    identity("PreventGradient").gradient(|node| {
        Err(error!(NotFound, "its gradient is disabled: {}", String::from_utf8_lossy(node.attr("message")?)))
    }),
    Op::new("NoOp", unknown, pass_on),
];

const fn identity(name: &'static str) -> Op {
    Op::new(name, passed_on, pass_on).forwarding(same_input).carrying(Carries::AllInputs).gradient(pass_back)
}

/// Each output is the input of the same number.
pub fn pass_back(node: &Backward) -> Result<()> {
    (0..node.forward.outputs.len()).try_for_each(|index| node.pass(index, index))
}

pub fn pass_on(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Ok((0..inputs.count()).map(|index| inputs.take(index)).collect::<Vec<_>>()))
}
