//! The layers of neural networks.

mod activation;
mod batch_norm;
mod batch_norm_gradient;
mod bias;
mod conv;
mod conv_gradient;
mod ctc;
mod ctc_beam;
mod dilation;
mod local_response;
mod loss;
mod patches;
mod pool;
mod pool_argmax;
mod recurrent;
mod sliding;
mod softmax;
mod top_k;

pub use self::sliding::Sliding;

pub const FAMILY: crate::op::Family = &[
    activation::OPS,
    batch_norm::OPS,
    bias::OPS,
    conv::OPS,
    conv_gradient::OPS,
    ctc::OPS,
    dilation::OPS,
    local_response::OPS,
    loss::OPS,
    patches::OPS,
    pool::OPS,
    pool_argmax::OPS,
    recurrent::OPS,
    softmax::OPS,
    top_k::OPS,
];
