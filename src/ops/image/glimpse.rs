//! A window of a fixed size from each image, with noise where it leaves the image.

use std::hash::BuildHasher;

use super::resample::resized_shape;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::new("ExtractGlimpse", glimpse_shape, glimpse).varying().stopping_gradients(),
    Op::new("ExtractGlimpseV2", glimpse_shape, glimpse).varying(),
];

fn glimpse_shape(node: &mut Inference) -> Result<()> {
    let (mut shape, [count, _]) = (resized_shape(node, 1)?, node.shape(2).with_rank("the offsets")?);
    shape[0] = shape[0].merge(count, "the numbers of images and of offsets")?;
    node.set(0, shape)
}

#[derive(Clone, Copy, PartialEq)]
enum Noise {
    Zero,
    Uniform,
    Gaussian,
}

impl Noise {
    /// Fills `out` with values within the range of each channel of `image`.
    fn fill(self, out: &mut [f32], image: &[f32], channels: usize) {
        if self == Self::Zero || image.is_empty() {
            return out.fill(0.0);
        }
        let hasher = foldhash::quality::RandomState::default();
        let uniform = |key: (usize, usize, bool)| ((hasher.hash_one(key) >> 40) + 1) as f32 / (1 << 24) as f32;
        for channel in 0..channels {
            let (values, count) = (image[channel..].iter().step_by(channels), (image.len() / channels) as f32);
            let (low, high) =
                values.clone().fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
            let mean = values.clone().sum::<f32>() / count;
            let deviation = (values.map(|value| (value - mean).powi(2)).sum::<f32>() / count).sqrt();
            for (pixel, out) in out[channel..].iter_mut().step_by(channels).enumerate() {
                let [a, b] = [false, true].map(|draw| uniform((channel, pixel, draw)));
                *out = match self {
                    Self::Uniform => low + (high - low) * a,
                    _ => (mean + deviation * (-2.0 * a.ln()).sqrt() * (std::f32::consts::TAU * b).cos())
                        .max(low)
                        .min(high),
                };
            }
        }
    }
}

fn glimpse(setup: &Setup) -> Result<Kernel> {
    let noise = match (setup.attr("noise")?, setup.attr("uniform_noise")?) {
        ("uniform", _) | ("", true) => Noise::Uniform,
        ("gaussian" | "", false) => Noise::Gaussian,
        ("zero", false) => Noise::Zero,
        (other, _) => {
            return Err(invalid!("noise must be uniform, or zero or gaussian without uniform_noise, not '{other}'"));
        }
    };
    let (is_centred, is_normalized): (bool, bool) = (setup.attr("centered")?, setup.attr("normalized")?);
    let is_first_version = setup.op == "ExtractGlimpse";
    let corner = move |offset: f32, length: usize, size: usize| {
        let mut place = if is_normalized { offset * length as f32 } else { offset };
        if is_centred {
            place = if is_first_version || is_normalized { place / 2.0 } else { place } + length as f32 / 2.0;
        }
        let marks_centre = is_first_version || (is_centred && is_normalized);
        (if marks_centre { place - size as f32 / 2.0 } else { place } as i32) as isize
    };
    kernel(move |inputs| {
        let [batch, height, width, channels] = inputs[0].dims("the images")?;
        let [rows, columns] = *inputs[1].to_dims("the size")? else {
            return Err(invalid!("the size must have 2 values"));
        };
        require!(inputs[2].shape() == [batch, 2], "the offsets must have shape [{batch}, 2], not {:?}", inputs[2])?;
        Tensor::build::<f32>(&[batch, rows, columns, channels], |output| {
            let glimpses =
                output.chunks_exact_mut((rows * columns * channels).max(1)).zip(inputs[2].values().as_chunks().0);
            for (number, (out, &[down, across])) in glimpses.enumerate() {
                let image = &inputs[0].values()[number * height * width * channels..][..height * width * channels];
                let (top, left) = (corner(down, height, rows), corner(across, width, columns));
                let inside = |start: isize, size: usize, length: usize| {
                    start.max(0)..(start + size as isize).min(length as isize)
                };
                let (ys, xs) = (inside(top, rows, height), inside(left, columns, width));
                if (ys.len(), xs.len()) != (rows, columns) {
                    noise.fill(out, image, channels);
                }
                for y in ys.filter(|_| !xs.is_empty()) {
                    let (to, from) = (
                        (y - top) as usize * columns + (xs.start - left) as usize,
                        y as usize * width + xs.start as usize,
                    );
                    out[to * channels..][..xs.len() * channels]
                        .copy_from_slice(&image[from * channels..][..xs.len() * channels]);
                }
            }
            Ok(())
        })
    })
}
