//! Optionals: some tensors, or none. Branches return their intermediate values in them, for gradients.

use super::variant::{object, unwrap};
use crate::error::Result;
use crate::op::{AttrValue, Backward, Expr, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::scalar;
use crate::tensor::{PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("OptionalNone", scalar, |_| kernel(|_| Tensor::scalar(object(Optional(None))))),
    Op::new("OptionalFromValue", scalar, from_value).gradient(from_value_gradient),
    Op::new("OptionalHasValue", scalar, |_| {
        kernel(|inputs| Tensor::scalar(unwrap::<Optional>(&inputs[0], "optional")?.0.is_some()))
    }),
    Op::new("OptionalGetValue", value_shapes, get_value)
        .gradient(|node| node.give(node.op("OptionalFromValue", node.all_grads()))),
];

pub struct Optional(pub Option<Vec<Tensor>>);

fn from_value(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        Tensor::scalar(object(Optional(Some(
            inputs.iter().cloned().map(Tensor::into_retained).collect::<Result<_>>()?,
        ))))
    })
}

fn from_value_gradient(node: &Backward) -> Result<()> {
    let held: Vec<_> = node.all_inputs().into_iter().map(Expr::held).collect();
    let values = (node.grad().op("OptionalGetValue", ()))
        .with("output_types", held.iter().map(|held| held.0).collect::<AttrValue>())
        .with("output_shapes", held.iter().map(|held| held.1.clone()).collect::<AttrValue>());
    node.give(Vec::from_iter((0..held.len()).map(|index| values.output(index))))
}

pub fn value_shapes(node: &mut Inference) -> Result<()> {
    let (shapes, count) = (node.attr::<Vec<&PartialShape>>("output_shapes")?, node.outputs.len());
    require!(shapes.len() == count, "output_shapes has {} shapes for {count} outputs", shapes.len())?;
    shapes.into_iter().enumerate().try_for_each(|(output, shape)| node.set(output, shape))
}

fn get_value(setup: &Setup) -> Result<Kernel> {
    let shapes = setup.attr::<Vec<&PartialShape>>("output_shapes")?.into_iter().cloned();
    let declared: Vec<_> = setup.output_dtypes.iter().copied().zip(shapes).collect();
    let count = setup.output_dtypes.len();
    kernel(move |inputs| {
        let values = unwrap::<Optional>(&inputs[0], "optional")?
            .0
            .clone()
            .ok_or_else(|| invalid!("the optional has no value"))?;
        let fits = values
            .iter()
            .zip(&declared)
            .all(|(value, (dtype, shape))| value.dtype() == *dtype && shape.agrees(&value.shape().into()));
        require!(
            values.len() == count && declared.len() == count && fits,
            "the optional holds {values:?}, not {declared:?}"
        )
        .map(|()| values)
    })
}
