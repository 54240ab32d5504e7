//! How ops reach the variable that is their first input, by reference or by handle.

use crate::error::{Code, Error, Result};
use crate::op::{Inference, Inputs, Kernel, NodeView, Setup};
use crate::resource::Variable;
use crate::tensor::{DType, PartialShape, Tensor};

/// The dtype that the op expects its variable to hold.
pub fn held_dtype(node: &NodeView) -> Result<DType> {
    node.attr("T").or_else(|_| node.attr("dtype"))
}

/// The declared shape of the variable, or the shape of the plain tensor, that is input number `input`.
pub fn held_shape(node: &NodeView, input: usize) -> Result<PartialShape> {
    let fact = node.inputs[input];
    if fact.dtype != DType::RESOURCE {
        return Ok(fact.shape.clone());
    }
    let Some([declared, ..]) = fact.contents.as_deref() else { return Ok(PartialShape::UNKNOWN) };
    let dtype = held_dtype(node).unwrap_or(declared.dtype);
    require!(declared.dtype == dtype, "the variable holds {}, not {dtype}", declared.dtype)?;
    Ok(declared.shape.clone())
}

/// The output, if there is one, is the variable again.
pub fn same_variable(node: &mut Inference) -> Result<()> {
    node.set_all(held_shape(node, 0)?)
}

pub fn check_dtype(value: &Tensor, dtype: DType) -> Result<()> {
    require!(value.dtype() == dtype, "the variable holds {}, not {dtype}", value.dtype())
}

/// To TensorFlow a resource variable without a value does not exist, and most ops report that.
pub fn as_missing(error: Error) -> Error {
    if error.code() == Code::FailedPrecondition { error.with_code(Code::NotFound) } else { error }
}

pub fn read(handle: &Tensor, dtype: DType) -> Result<Tensor> {
    let value = Variable::of(handle)?.read()?;
    check_dtype(&value, dtype).map(|()| value)
}

/// The kernel of an op that writes variables. One that takes a reference passes it on.
pub fn writer(setup: &Setup, write: impl Fn(&mut Inputs) -> Result<()> + Send + Sync + 'static) -> Result<Kernel> {
    if setup.output_dtypes.is_empty() {
        return Ok(Box::new(move |inputs, _| write(inputs).map_err(as_missing)));
    }
    Ok(Box::new(move |inputs, outputs| write(inputs).map(|()| outputs.push(inputs[0].clone()))))
}

/// As [`writer`], for an op that changes the elements of one variable.
pub fn updater(
    setup: &Setup,
    change: impl Fn(&mut Tensor, &Inputs) -> Result<()> + Send + Sync + 'static,
) -> Result<Kernel> {
    let dtype = held_dtype(setup)?;
    writer(setup, move |inputs| {
        Variable::of(&inputs[0])?.update(|value| check_dtype(value, dtype).and_then(|()| change(value, inputs)))
    })
}
