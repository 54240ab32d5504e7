//! Conversions between dtypes.

use num_complex::Complex;
use num_traits::{AsPrimitive, Zero};

use super::minifloat::Minifloat;
use crate::compute::elementwise::{Formula, Function, Program, Term};
use crate::compute::number::{Real, Truncates};
use crate::error::Result;
use crate::op::{Backward, Carries, Kernel, NodeView, Op, Setup, kernel, program_kernel};
use crate::tensor::{Complex32, Complex64, DType, Tensor};

pub const OPS: &[Op] = &[Op::elementwise("Cast", cast_formula)
    .widening_halves(false)
    .carrying(Carries::FirstInput)
    .fusable_if(|node| !keeps_dtype(node), cast_kernel)
    .forwarding(|node, _| keeps_dtype(node).then_some(0))
    .gradient(cast_gradient)];

fn keeps_dtype(node: &NodeView) -> bool {
    node.dtype(0) == node.output_dtypes[0]
}

fn cast_gradient(node: &Backward) -> Result<()> {
    let (from, to) = (node.input(0).dtype(), node.output(0).dtype());
    let is_continuous = |dtype: DType| dtype.is_float() || dtype.is_complex();
    if is_continuous(from) && is_continuous(to) { node.give(node.grad().converted(from)) } else { Ok(()) }
}

fn cast_formula(node: &NodeView, formula: &mut Formula, inputs: &[Term]) -> Result<Term> {
    let (mut term, to) = (inputs[0], node.output_dtypes[0]);
    if let Some((from_bits, to_bits)) = mantissa_bits(term.dtype).zip(mantissa_bits(to))
        && from_bits > to_bits
        && node.attr("Truncate")?
    {
        term = truncated(formula, term, to_bits)?;
    }
    converted(formula, term, to)
}

fn cast_kernel(setup: &Setup) -> Result<Kernel> {
    if keeps_dtype(setup) { kernel(|inputs| Ok(inputs.take(0))) } else { program_kernel(setup.program()?) }
}

/// The tensor as `Cast` would convert it.
pub fn cast(tensor: &Tensor, to: DType) -> Result<Tensor> {
    if tensor.dtype() == to {
        return Ok(tensor.clone());
    }
    let mut formula = Formula::default();
    let input = formula.input(tensor.dtype());
    let result = converted(&mut formula, input, to)?;
    Program::new(formula, result).run([tensor].into_iter())
}

fn mantissa_bits(dtype: DType) -> Option<u32> {
    match dtype {
        DType::F64 | DType::COMPLEX128 => Some(52),
        DType::F32 | DType::COMPLEX64 => Some(23),
        DType::F16 => Some(10),
        DType::BF16 => Some(7),
        _ => Minifloat::of(dtype).map(|format| format.mantissa_bits),
    }
}

/// Clears all but `kept` bits of the mantissa, so that the rounding which follows goes towards zero.
fn truncated(formula: &mut Formula, term: Term, kept: u32) -> Result<Term> {
    #[inline(always)]
    fn clear<T: Real>(x: T, kept: u32) -> T {
        let dropped = T::MANTISSA_BITS - kept;
        if x.is_nan() { x } else { x.bits_shifted_right(dropped).bits_shifted_left(dropped) }
    }
    let term = formula.widen_half(term);
    let function = match term.dtype {
        DType::F32 | DType::F64 => {
            with_dtype!(term.dtype, T in [floats] => Ok(Function::unary(move |x: T| clear(x, kept))))?
        }
        DType::COMPLEX64 | DType::COMPLEX128 => with_dtype!(term.dtype, T in [complexes] => {
            Ok(Function::unary(move |z: T| T::new(clear(z.re, kept), clear(z.im, kept))))
        })?,
        _ => return Ok(term),
    };
    Ok(formula.apply(function, &[term]))
}

/// The dtype in which values of `dtype` are converted.
fn working_dtype(dtype: DType) -> DType {
    match dtype {
        DType::QI8 | DType::I4 | DType::I2 => DType::I8,
        DType::QU8 | DType::U4 | DType::U2 | DType::BOOL => DType::U8,
        DType::QI16 => DType::I16,
        DType::QU16 => DType::U16,
        DType::QI32 => DType::I32,
        _ if dtype.is_half() || Minifloat::of(dtype).is_some() => DType::F32,
        _ => dtype,
    }
}

/// How many high bits of its byte a small integer dtype leaves unused.
fn spare_bits(dtype: DType) -> u32 {
    match dtype {
        DType::I4 | DType::U4 => 4,
        DType::I2 | DType::U2 => 6,
        _ => 0,
    }
}

fn converted(formula: &mut Formula, input: Term, to: DType) -> Result<Term> {
    let (mut term, spare) = (formula.widen_half(input), spare_bits(input.dtype));
    let (from, working) = (working_dtype(input.dtype), working_dtype(to));
    let mut apply = |function: Function| term = formula.apply(function, &[term]);
    if let Some(format) = Minifloat::of(input.dtype) {
        apply(format.decoder());
    } else if spare > 0 {
        apply(with_dtype!(from, T in [i8, u8] => Ok(Function::unary(move |x: T| x << spare >> spare)))?);
    }
    if to == DType::BOOL {
        apply(match from.is_complex() {
            // As in any cast to a real type, the imaginary part is dropped.
            true => with_dtype!(from, T in [complexes] => Ok(Function::unary(|z: T| !z.re.is_zero())))?,
            false => with_dtype!(from, T in [reals] => Ok(Function::unary(|x: T| !x.is_zero())))?,
        });
        return Ok(term);
    }
    let (real_from, real_to) = (real_part(from), real_part(working));
    match (from, working) {
        (DType::COMPLEX64, DType::COMPLEX128) => {
            apply(Function::unary(|z: Complex32| Complex64::new(z.re.into(), z.im.into())))
        }
        (DType::COMPLEX128, DType::COMPLEX64) => {
            apply(Function::unary(|z: Complex64| Complex32::new(z.re as f32, z.im as f32)))
        }
        _ => {
            if from.is_complex() {
                apply(with_dtype!(from, T in [complexes] => Ok(Function::unary(|z: T| z.re)))?);
            }
            // Integers of one size differ only in name, but the term must still get its new dtype.
            if real_from != real_to || !real_to.is_float() {
                let function = between_reals(real_from, real_to)?;
                apply(if real_to.is_integer() { function.yielding(to) } else { function });
            }
            if to.is_complex() {
                apply(with_dtype!(real_to, T in [floats] => Ok(Function::unary(|x: T| Complex::new(x, 0.0))))?);
            }
        }
    }
    if let Some(format) = Minifloat::of(to) {
        apply(format.encoder().yielding(to));
    } else if let spare @ 1.. = spare_bits(to) {
        apply(Function::unary(move |x: u8| x << spare >> spare).yielding(to));
    }
    Ok(formula.narrow_to_half(term, to))
}

fn real_part(dtype: DType) -> DType {
    match dtype {
        DType::COMPLEX64 => DType::F32,
        DType::COMPLEX128 => DType::F64,
        _ => dtype,
    }
}

/// An integer result has the size of `to`, but perhaps not its dtype.
fn between_reals(from: DType, to: DType) -> Result<Function> {
    match to {
        DType::F32 | DType::F64 => {
            with_dtype!(from, F in [reals] => with_dtype!(to, T in [floats] => Ok(Function::unary::<F, T>(F::as_))))
        }
        _ if !to.is_integer() => Err(to.unsupported()),
        _ if from.is_float() => with_dtype!(from, F in [floats] => Ok(float_to_integer::<F>(to))),
        _ => with_dtype!(from, F in [integers] => Ok(match to.size() {
            1 => Function::unary::<F, u8>(F::as_),
            2 => Function::unary::<F, u16>(F::as_),
            4 => Function::unary::<F, u32>(F::as_),
            _ => Function::unary::<F, u64>(F::as_),
        })),
    }
}

/// Converts as TensorFlow's x86 vector loops do: what does not fit in int32 or int64 becomes the least such integer, and
/// narrower types saturate from there.
fn float_to_integer<F: Real + Truncates>(to: DType) -> Function {
    match to {
        DType::I8 => Function::unary(|x: F| x.to_int32().clamp(i8::MIN.into(), i8::MAX.into()) as i8),
        DType::U8 => Function::unary(|x: F| x.to_int32().clamp(0, u8::MAX.into()) as u8),
        DType::I16 => Function::unary(|x: F| x.to_int32().clamp(i16::MIN.into(), i16::MAX.into()) as i16),
        DType::U16 => Function::unary(|x: F| x.to_int32().clamp(0, u16::MAX.into()) as u16),
        DType::I32 => Function::unary(F::to_int32),
        DType::U32 => Function::unary(|x: F| x.to_int64() as u32),
        DType::I64 => Function::unary(F::to_int64),
        _ => Function::unary(|x: F| {
            let middle = F::of(-(i64::MIN as f64));
            if x >= middle { (x - middle).to_int64() ^ i64::MIN } else { x.to_int64() }
        }),
    }
}
