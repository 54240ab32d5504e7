//! Ops that choose between two tensors, element by element.

use crate::compute::elementwise::{Formula, Function, Term};
use crate::error::Result;
use crate::op::{NodeView, Op};
use crate::tensor::{Element, Storage};

pub const OPS: &[Op] = &[Op::elementwise("SelectV2", select).widening_halves(false)];

fn select(_: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    fn choice<T: Element + Copy>() -> Function {
        Function::ternary(|condition: bool, yes: T, no: T| if condition { yes } else { no })
    }
    let dtype = inputs[1].dtype;
    let function = match dtype.storage() {
        Some(Storage::Bytes1) => choice::<u8>(),
        Some(Storage::Bytes2) => choice::<u16>(),
        Some(Storage::Bytes4) => choice::<u32>(),
        Some(Storage::Bytes8) => choice::<u64>(),
        Some(Storage::Bytes16) => choice::<[u64; 2]>(),
        _ => return Err(dtype.unsupported()),
    };
    Ok(formula.apply(function.yielding(dtype), inputs))
}
