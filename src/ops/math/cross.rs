//! `Cross`: the vector product.

use crate::compute::number::Number;
use crate::error::{Code, Result};
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::concrete;
use crate::tensor::{PartialShape, Tensor};

pub const OPS: &[Op] = &[Op::new("Cross", cross_shape, cross).widening_halves(true).gradient(|node| {
    let (grad, [a, b]) = (node.grad(), node.inputs());
    node.give([b.op("Cross", grad), grad.op("Cross", a)])
})];

fn crossed_shape([a, b]: [&PartialShape; 2]) -> Result<PartialShape> {
    let shape = a.merge(b)?;
    let length = shape.with_rank_at_least(1, "each operand")?.dim(-1);
    if length.agrees(3) {
        Ok(shape)
    } else {
        Err(error!(FailedPrecondition, "vectors must have length 3, not {length}"))
    }
}

fn cross_shape(node: &mut Inference) -> Result<()> {
    node.set(0, crossed_shape([node.shape(0), node.shape(1)]).map_err(|error| error.with_code(Code::InvalidArgument))?)
}

fn cross(setup: &Setup) -> Result<Kernel> {
    with_dtype!(setup.dtype(0), T in [reals] => kernel(|inputs| {
        Tensor::build::<T>(&concrete([&inputs[0], &inputs[1]], crossed_shape)?, |out| {
            let [a, b] = [0, 1].map(|input| inputs[input].values::<T>().as_chunks::<3>().0);
            for ((out, a), b) in out.as_chunks_mut::<3>().0.iter_mut().zip(a).zip(b) {
                *out = [(1, 2), (2, 0), (0, 1)].map(|(next, last)| a[next].times(b[last]).minus(a[last].times(b[next])));
            }
            Ok(())
        })
    }))
}
