//! `Bitcast`: the same bytes under another dtype.

use std::cmp::Ordering;

use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::concrete;
use crate::tensor::{DType, PartialShape};

pub const OPS: &[Op] = &[Op::new("Bitcast", bitcast_shape, bitcast)];

/// Smaller elements add a last axis, and larger ones use it up.
fn recast(shape: &PartialShape, from: DType, to: DType) -> Result<PartialShape> {
    match from.size().cmp(&to.size()) {
        Ordering::Equal => Ok(shape.clone()),
        Ordering::Greater => Ok(shape.concat(&[from.size() / to.size()].into())),
        Ordering::Less => shape.map(|sizes| match sizes {
            [rest @ .., last] if last.agrees(to.size() / from.size()) => Ok(rest.into()),
            _ => Err(invalid!("the last axis of {from}{shape} does not make up one {to}")),
        }),
    }
}

fn bitcast_shape(node: &mut Inference) -> Result<()> {
    node.set(0, recast(node.shape(0), node.dtype(0), node.output_dtypes[0])?)
}

fn bitcast(setup: &Setup) -> Result<Kernel> {
    let (from, to) = (setup.dtype(0), setup.output_dtypes[0]);
    kernel(move |inputs| {
        let shape = concrete([&inputs[0]], |[shape]| recast(shape, from, to))?;
        inputs.take(0).bitcast(to, &shape)
    })
}
