//! Fourier transforms and sound.

mod features;
mod fft;
mod wav;

pub const FAMILY: crate::op::Family = &[features::OPS, fft::OPS, wav::OPS];
