//! Linear algebra on batches of matrices.

mod batch;
mod decompose;
mod decompose_gradients;
mod eigen;
mod elimination;
mod matrices;
mod normalized;
mod singular;
mod solve;
mod solve_gradients;
mod square_root;
mod tridiagonal;

pub const FAMILY: crate::op::Family = &[decompose::OPS, solve::OPS, square_root::OPS, tridiagonal::OPS];
