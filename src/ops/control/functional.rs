//! Ops that run functions.

use crate::error::Result;
use crate::op::{Inference, Op};
use crate::ops::shapes::{passed_on, unknown};
use crate::tensor::PartialShape;

pub const OPS: &[Op] = &[
    Op::structural("PartitionedCall", unknown),
    Op::structural("StatefulPartitionedCall", unknown),
    Op::structural("If", |node| declared_shapes(node, unknown)),
    Op::structural("StatelessIf", |node| declared_shapes(node, unknown)),
    Op::structural("Case", |node| declared_shapes(node, unknown)),
    Op::structural("StatelessCase", |node| declared_shapes(node, unknown)),
    Op::structural("While", |node| declared_shapes(node, passed_on)),
    Op::structural("StatelessWhile", |node| declared_shapes(node, passed_on)),
];

/// The `output_shapes` attribute, if it is given.
fn declared_shapes(node: &mut Inference, otherwise: fn(&mut Inference) -> Result<()>) -> Result<()> {
    otherwise(node)?;
    let (shapes, count) = (node.attr::<Vec<&PartialShape>>("output_shapes")?, node.outputs.len());
    require!(
        shapes.is_empty() || shapes.len() == count,
        "output_shapes has {} shapes for {count} outputs",
        shapes.len()
    )?;
    shapes.into_iter().enumerate().try_for_each(|(output, shape)| node.set(output, shape))
}
