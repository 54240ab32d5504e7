//! Images: resampling, colour, boxes and codecs. A batch of images is `[batch, height, width, channels]`.

mod codecs;
mod color;
mod crop;
mod decode;
mod encode;
mod glimpse;
mod gradients;
mod resample;
mod resize;
mod suppression;
mod transform;

pub const FAMILY: crate::op::Family =
    &[color::OPS, crop::OPS, decode::OPS, encode::OPS, glimpse::OPS, resize::OPS, suppression::OPS, transform::OPS];
