//! The layers of neural networks.

mod activation;
mod bias;
mod conv;
mod pool;
mod sliding;
mod softmax;

pub const FAMILY: crate::op::Family = &[activation::OPS, bias::OPS, conv::OPS, pool::OPS, softmax::OPS];
