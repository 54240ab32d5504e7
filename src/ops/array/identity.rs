//! Ops whose outputs are their inputs. They matter to gradients and to ordering, and plans leave them out.

use crate::error::Result;
use crate::op::{Carries, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{passed_on, same_input, unknown};

pub const OPS: &[Op] = &[
    identity("Identity"),
    identity("IdentityN"),
    identity("RefIdentity"),
    identity("Snapshot"),
    identity("DeepCopy"),
    identity("GuaranteeConst"),
    identity("StopGradient"),
    identity("PreventGradient"),
    Op::new("NoOp", unknown, pass_on),
];

const fn identity(name: &'static str) -> Op {
    Op::new(name, passed_on, pass_on).forwarding(same_input).carrying(Carries::AllInputs)
}

pub fn pass_on(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Ok((0..inputs.count()).map(|index| inputs.take(index)).collect::<Vec<_>>()))
}
