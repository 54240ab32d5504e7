//! Whole files, and the time.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::Result;
use crate::files::{self, NewFile};
use crate::op::{Inference, Inputs, Op, kernel};
use crate::ops::shapes::scalar;
use crate::tensor::{TString, Tensor};

pub const OPS: &[Op] = &[
    Op::new("ReadFile", all_scalars, |_| kernel(read_file)).varying(),
    Op::new("WriteFile", all_scalars, |_| kernel(write_file)),
    Op::new("Timestamp", scalar, |_| {
        kernel(|_| Tensor::scalar(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()))
    }),
];

fn all_scalars(node: &mut Inference) -> Result<()> {
    node.inputs.iter().try_for_each(|input| input.shape.with_rank::<0>("each input").map(drop))?;
    scalar(node)
}

fn read_file(inputs: &mut Inputs) -> Result<Tensor> {
    let contents = files::read(&inputs.run.files.readable(inputs[0].to_scalar::<TString>("the file's name")?)?)?;
    Tensor::scalar(TString::build(contents.len(), |bytes| bytes.copy_from_slice(&contents))?)
}

fn write_file(inputs: &mut Inputs) -> Result<()> {
    let path = inputs.run.files.writable(inputs[0].to_scalar::<TString>("the file's name")?)?;
    let contents = inputs[1].to_scalar::<TString>("the contents")?;
    NewFile::write(&path, |file| file.write_all(contents))?.commit()
}
