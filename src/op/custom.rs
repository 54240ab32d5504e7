//! Kernels that are registered while the program runs.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Inference, Kernel, NodeView, OpType};
use crate::error::{Result, joined};
use crate::resource::Resources;
use crate::tensor::DType;

pub type CustomShapeFn = Box<dyn Fn(&mut Inference) -> Result<()> + Send + Sync>;
pub type CustomKernelFn = Box<dyn Fn(&OpType, NodeView, &Resources) -> Result<Kernel> + Send + Sync>;

/// A kernel for an op that has none built in. It may be registered before its op.
pub struct CustomKernel {
    pub op: String,
    /// Type attributes, each with the one dtype that the kernel takes.
    pub constraints: Vec<(String, DType)>,
    /// It serves the nodes whose `_kernel` attribute is this.
    pub label: String,
    pub priority: i32,
    pub make: CustomKernelFn,
}

static KERNELS: RwLock<Vec<Arc<CustomKernel>>> = RwLock::new(Vec::new());

impl CustomKernel {
    pub fn register(self) {
        KERNELS.write().push(Arc::new(self));
    }

    pub fn all() -> Vec<Arc<Self>> {
        KERNELS.read().clone()
    }

    /// The fitting kernel of the highest priority, and among those the latest.
    pub(super) fn select(node: &NodeView) -> Result<Arc<Self>> {
        let (label, candidates) = (
            node.attr_or("_kernel", "")?,
            Vec::from_iter(Self::all().into_iter().filter(|kernel| kernel.op == node.op)),
        );
        let takes = |(name, dtype): &(String, DType)| {
            node.attrs.find(name).is_some_and(|value| value.items().iter().all(|item| *item == (*dtype).into()))
        };
        let fitting = candidates.iter().filter(|kernel| kernel.label == label && kernel.constraints.iter().all(takes));
        fitting.max_by_key(|kernel| kernel.priority).cloned().ok_or_else(|| {
            let describe = |kernel: &Arc<Self>| {
                joined(kernel.constraints.iter().map(|(name, dtype)| format!("{name}={dtype}")), " and ")
            };
            let others = joined(candidates.iter().map(describe), ", or ");
            error!(Unimplemented, "there is no kernel{}{others}", if others.is_empty() { "" } else { " but for " })
        })
    }
}
