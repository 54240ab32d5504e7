//! Random numbers, in TensorFlow's own streams.

mod distributions;
mod philox;
mod sampling;
mod seeding;

pub const FAMILY: crate::op::Family = &[distributions::OPS, sampling::OPS, seeding::OPS];
