//! Sparse tensors and sets.

mod arrange;
mod coordinates;
mod dense;
mod edit_distance;
mod empty_rows;
mod gradients;
mod groups;
mod merge;
mod reduction;
mod sets;

pub use self::coordinates::{Sparse, static_dense_shape};

pub const FAMILY: crate::op::Family =
    &[arrange::OPS, dense::OPS, edit_distance::OPS, empty_rows::OPS, merge::OPS, reduction::OPS, sets::OPS];
