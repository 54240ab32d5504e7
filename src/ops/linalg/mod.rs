//! Linear algebra on batches of matrices.

mod batch;
mod decompose;
mod eigen;
mod elimination;
mod singular;
mod solve;
mod square_root;
mod tridiagonal;

pub const FAMILY: crate::op::Family = &[decompose::OPS, solve::OPS, square_root::OPS, tridiagonal::OPS];
