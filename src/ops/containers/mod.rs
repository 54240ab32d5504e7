//! Lists, arrays, stacks, queues and optionals of tensors.

mod dataset;
mod items;
mod list;
mod list_gradients;
mod list_shapes;
mod optional;
mod queue;
mod stack;
mod tensor_array;
mod tensor_array_gradients;
mod variant;

pub use self::list::List;
pub use self::variant::{add_variants, zeros_like_variant};

pub const FAMILY: crate::op::Family =
    &[dataset::OPS, list::OPS, optional::OPS, queue::OPS, stack::OPS, tensor_array::OPS];
