//! Watching a run's values as they are computed.

use std::sync::Arc;

use super::{Inputs, Kernel, OpType};
use crate::error::Result;
use crate::resource::Variable;
use crate::tensor::Tensor;

/// An output of one of the user's nodes, or a node that has none.
#[derive(Clone)]
pub struct Site {
    /// The node's name, under those of the calls that lead to it.
    pub name: Arc<str>,
    pub op: Arc<OpType>,
    pub output: Option<u32>,
}

/// It is called on the thread of the run. An error ends the run.
pub trait Watcher: Send + Sync {
    /// A run that it watches in full is about to take its first step.
    fn start(&self) {}

    /// May return a value, of the same dtype and shape, for the run to go on with. A variable's handle is shown as
    /// the variable's value, and cannot be replaced. `inputs` are given only to the watcher of a single output.
    fn see(&self, site: &Site, inputs: &[Tensor], value: Option<&Tensor>) -> Result<Option<Tensor>>;
}

/// A step that shows its first input, the site's value, and passes it on. Any further inputs are the node's.
#[derive(Clone)]
pub struct Watch {
    pub site: Site,
    /// If there is none, the run's.
    pub watcher: Option<Arc<dyn Watcher>>,
}

impl Watch {
    pub fn into_kernel(self) -> Kernel {
        Box::new(move |inputs: &mut Inputs, outputs: &mut Vec<Tensor>| {
            let shown = |value: &Tensor| Variable::of(value).and_then(Variable::read).unwrap_or_else(|_| value.clone());
            let (value, others) = (inputs.get(0), Vec::from_iter(inputs.iter().skip(1).map(shown)));
            let watcher = self.watcher.as_deref().or(inputs.run.watcher);
            let seen = watcher.map(|watcher| watcher.see(&self.site, &others, value.map(shown).as_ref()));
            match (value, seen.transpose()?.flatten()) {
                (Some(old), Some(new)) => {
                    let fits = (old.dtype(), old.shape()) == (new.dtype(), new.shape());
                    require!(fits, "its value, {old:?}, cannot be replaced by {new:?}")?;
                    outputs.push(new);
                }
                (Some(_), None) => outputs.push(inputs.take(0)),
                (None, _) => {}
            }
            Ok(())
        })
    }
}
