//! Comparisons, classification and logic.

use crate::compute::elementwise::{Formula, Function, Term, broadcast_shape};
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{DType, Dim, Element, PartialShape, Storage, TString, Tensor};

pub const OPS: &[Op] = &[
    equality("Equal"),
    equality("NotEqual"),
    Op::elementwise("ApproximateEqual", is_close).with_shape(alike_shape).fusable_if(|_| false, approximate_equal),
    Op::elementwise("Less", binary!([reals], |a, b| a < b)),
    Op::elementwise("LessEqual", binary!([reals], |a, b| a <= b)),
    Op::elementwise("Greater", binary!([reals], |a, b| a > b)),
    Op::elementwise("GreaterEqual", binary!([reals], |a, b| a >= b)),
    Op::elementwise("IsNan", unary!([floats], T::is_nan)),
    Op::elementwise("IsInf", unary!([floats], T::is_infinite)),
    Op::elementwise("IsFinite", unary!([floats], T::is_finite)),
    Op::elementwise("LogicalAnd", binary!([bool], |a, b| a & b)),
    Op::elementwise("LogicalOr", binary!([bool], |a, b| a | b)),
    Op::elementwise("LogicalNot", unary!([bool], |x| !x)),
];

const fn equality(name: &'static str) -> Op {
    Op::elementwise(name, compare).with_shape(equality_shape).fusable_if(always_broadcasts, equality_kernel)
}

fn compare(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    fn function<T: Element + Copy>(wanted: bool) -> Function {
        Function::binary(move |a: T, b: T| (a == b) == wanted)
    }
    let (dtype, wanted) = (inputs[0].dtype, node.op == "Equal");
    let function = match dtype.storage() {
        _ if dtype.is_float() || dtype.is_complex() => {
            with_dtype!(dtype, T in [floats, complexes] => Ok(function::<T>(wanted)))?
        }
        Some(Storage::Bytes1) => function::<u8>(wanted),
        Some(Storage::Bytes2) => function::<u16>(wanted),
        Some(Storage::Bytes4) => function::<u32>(wanted),
        Some(Storage::Bytes8) => function::<u64>(wanted),
        _ if dtype == DType::STRING => Function::on_blocks(move |a: &[TString], b: &[TString], out| {
            out.iter_mut().zip(a).zip(b).for_each(|((out, a), b)| *out = (a == b) == wanted);
            Ok(())
        })
        .costing(16),
        _ => return Err(dtype.unsupported()),
    };
    Ok(formula.apply(function, inputs))
}

/// Whether the operands either broadcast or fail. Otherwise shapes that do not fit are simply unequal.
fn always_broadcasts(node: &NodeView) -> bool {
    let (a, b) = (node.shape(0), node.shape(1));
    let fits = |(a, b): (&Dim, &Dim)| *a == Dim::ONE || *b == Dim::ONE || (a.is_known() && a == b);
    node.attr("incompatible_shape_error").unwrap_or(true)
        || a.dims().zip(b.dims()).is_some_and(|(a, b)| a.iter().rev().zip(b.iter().rev()).all(fits))
}

fn equality_shape(node: &mut Inference) -> Result<()> {
    match node.shape(0).broadcast(node.shape(1)) {
        shape if always_broadcasts(node) => node.set(0, shape?),
        Ok(_) => Ok(()),
        Err(_) => node.set(0, PartialShape::SCALAR),
    }
}

fn equality_kernel(setup: &Setup) -> Result<Kernel> {
    let (program, is_strict, mismatch) = (setup.program()?, always_broadcasts(setup), setup.op == "NotEqual");
    kernel(move |inputs| match is_strict || broadcast_shape(inputs.iter().map(Tensor::shape)).is_ok() {
        true => program.run(inputs.iter()),
        false => Tensor::scalar(mismatch),
    })
}

fn is_close(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let tolerance: f32 = node.attr("tolerance")?;
    with_dtype!(inputs[0].dtype, T in [floats] => {
        Ok(formula.apply(Function::binary(move |a: T, b: T| (a - b).abs() <= T::from(tolerance)), inputs))
    })
}

fn alike_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(0).merge(node.shape(1))?)
}

fn approximate_equal(setup: &Setup) -> Result<Kernel> {
    let program = setup.program()?;
    kernel(move |inputs| {
        require!(inputs[0].shape() == inputs[1].shape(), "{:?} and {:?} must have one shape", inputs[0], inputs[1])?;
        program.run(inputs.iter())
    })
}
