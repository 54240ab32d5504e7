//! Ops that pass a tensor on if it is as expected.

use super::identity::pass_back;
use crate::compute::number::Real;
use crate::compute::reduce::fold;
use crate::error::{Result, joined};
use crate::op::{Backward, Carries, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::math::cast;
use crate::ops::shapes::{passed_on, unchanged};
use crate::pool;
use crate::tensor::{DType, PartialShape};

pub const OPS: &[Op] = &[
    Op::new("EnsureShape", ensure_shape_shape, ensure_shape)
        .forwarding(is_ensured)
        .carrying(Carries::FirstInput)
        .gradient(pass_back),
    Op::new("CheckNumerics", unchanged, check_numerics).gradient(|node| check_gradient(node, "CheckNumerics")),
    Op::new("CheckNumericsV2", unchanged, check_numerics).gradient(|node| check_gradient(node, "CheckNumericsV2")),
];

fn ensure_shape_shape(node: &mut Inference) -> Result<()> {
    passed_on(node)?;
    node.set(0, node.shape(0).merge(node.attr("shape")?)?)
}

fn is_ensured(node: &NodeView, _: usize) -> Option<usize> {
    (node.shape(0).merge(node.attr("shape").ok()?).ok()? == *node.shape(0)).then_some(0)
}

fn ensure_shape(setup: &Setup) -> Result<Kernel> {
    let expected = setup.attr::<&PartialShape>("shape")?.clone();
    kernel(move |inputs| {
        let shape = PartialShape::from(inputs[0].shape());
        require!(expected.agrees(&shape), "shape {shape} is not compatible with the expected shape {expected}")?;
        Ok(inputs.take(0))
    })
}

fn check_numerics(setup: &Setup) -> Result<Kernel> {
    let message = String::from_utf8_lossy(setup.attr("message")?).into_owned();
    let (dtype, tells_signs) =
        (if setup.dtype(0).is_half() { DType::F32 } else { setup.dtype(0) }, setup.op != "CheckNumerics");
    kernel(move |inputs| {
        let values = cast(&inputs[0], dtype)?;
        with_dtype!(dtype, T in [floats] => check_finite::<T>(values.values(), tells_signs))
            .map_err(|error| error.within(format_args!("{message} ")))?;
        Ok(inputs.take(0))
    })
}

/// The gradient is checked too.
fn check_gradient(node: &Backward, op: &'static str) -> Result<()> {
    let message = [b"the gradient is not finite: ", node.attr::<&[u8]>("message")?].concat();
    node.give(node.op(op, node.grad()).with("message", &message[..]))
}

fn check_finite<T: Real>(values: &[T], tells_signs: bool) -> Result<()> {
    // Zero times a value is zero, unless the value is infinite or NaN; and NaN survives the folding of the lanes.
    let taint = |total: T, value: T| total + value * T::zero();
    pool::try_ranges(values.len(), 1, |range| {
        let total = vectorized!(_ => fold(&values[range], T::zero(), taint));
        require!(total.is_zero(), "Tensor had {} values", anomalies(values, tells_signs))
    })
}

fn anomalies<T: Real>(values: &[T], tells_signs: bool) -> String {
    let (below, above) = (values.contains(&T::neg_infinity()), values.contains(&T::infinity()));
    let kinds = [
        ("Inf", !tells_signs && (below || above)),
        ("-Inf", tells_signs && below),
        ("+Inf", tells_signs && above),
        ("NaN", values.iter().any(|value| value.is_nan())),
    ];
    joined(kinds.into_iter().filter(|kind| kind.1).map(|kind| kind.0), " and ")
}
