//! Ops that restore tensors from checkpoints.

use std::sync::OnceLock;

use crate::checkpoint::Bundle;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{TString, Tensor};

pub const OPS: &[Op] = &[Op::new("RestoreV2", restore_shape, restore)];

fn restore_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<0>("the prefix")?;
    let ([names], [slices]) = (node.shape(1).with_rank("the names")?, node.shape(2).with_rank("the slices")?);
    names.merge(slices, "the numbers of names and slices").map(drop)
}

fn restore(setup: &Setup) -> Result<Kernel> {
    let dtypes = setup.output_dtypes.to_vec();
    kernel(move |inputs| {
        let (names, slices) = (inputs[1].values::<TString>(), inputs[2].values::<TString>());
        require!(
            names.len() == dtypes.len() && slices.len() == dtypes.len(),
            "each of {} outputs needs a name and a slice",
            dtypes.len()
        )?;
        require!(inputs[0].len() == 1, "the prefix must be one string, not {:?}", inputs[0])?;
        let bundle = Bundle::open(&inputs.run.files.readable(&inputs[0].values::<TString>()[0])?)?;
        let restored: Vec<OnceLock<Tensor>> = names.iter().map(|_| OnceLock::new()).collect();
        pool::try_for_each(names.len(), |index| {
            if !slices[index].is_empty() {
                return Err(error!(Unimplemented, "cannot restore a slice of {:?}", names[index]));
            }
            let tensor = restored[index].get_or_init({
                let tensor = bundle.read(&names[index])?;
                || tensor
            });
            require!(
                tensor.dtype() == dtypes[index],
                "{:?} was saved as {tensor:?}, not as {}",
                names[index],
                dtypes[index]
            )
        })?;
        Ok(restored.into_iter().filter_map(OnceLock::into_inner).collect::<Vec<_>>())
    })
}
