//! Conversions between floats and quantized integers.

use num_traits::AsPrimitive;

use super::channels::{bounds_shape, channel_axis, map_channels, ranges};
use crate::compute::number::{Ordered, Truncates};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::math::cast;
use crate::tensor::{DType, Element, Tensor};

pub const OPS: &[Op] =
    &[Op::new("QuantizeV2", quantize_shape, quantize), Op::new("Dequantize", quantize_shape, dequantize)];

/// How a range of floats is laid over the integers.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    MinCombined,
    /// As `MinCombined`, but the low end is rounded first, so that zero stays exact.
    MinFirst,
    /// Symmetric around zero.
    Scaled,
}

#[derive(Clone, Copy)]
struct Scheme {
    mode: Mode,
    axis: Option<usize>,
    /// The lowest and the highest integer in use.
    codes: [f32; 2],
}

impl Scheme {
    fn new(setup: &Setup) -> Result<Self> {
        let mode = match setup.attr("mode")? {
            "MIN_COMBINED" => Mode::MinCombined,
            "MIN_FIRST" => Mode::MinFirst,
            _ => Mode::Scaled,
        };
        let [first, last] = match setup.attr("T")? {
            DType::QI8 => [i8::MIN.into(), i8::MAX.into()],
            DType::QU8 => [0.0, u8::MAX.into()],
            DType::QI16 => [i16::MIN.into(), i16::MAX.into()],
            DType::QU16 => [0.0, u16::MAX.into()],
            _ => [i32::MIN as f32, i32::MAX as f32],
        };
        let (axis, is_narrow) = (channel_axis(setup)?, mode == Mode::Scaled && setup.attr("narrow_range")?);
        if mode == Mode::MinFirst && axis.is_some() {
            return Err(error!(Unimplemented, "mode MIN_FIRST cannot have a range for each channel"));
        }
        Ok(Self { mode, axis, codes: [first + f32::from(is_narrow), last] })
    }
}

fn quantize_shape(node: &mut Inference) -> Result<()> {
    let bounds = bounds_shape(channel_axis(node)?, [0, 1, 2].map(|input| node.shape(input)))?;
    node.set_all(bounds)?;
    node.set(0, node.shape(0))
}

/// Without an axis, a bound may have any shape of one element.
fn given_ranges(inputs: &Inputs, axis: Option<usize>) -> Result<Vec<[f32; 2]>> {
    let bound =
        |input: usize| if axis.is_none() { inputs[input].clone().reshaped(&[]) } else { Ok(inputs[input].clone()) };
    ranges(axis, [&inputs[0], &bound(1)?, &bound(2)?])
}

/// A code is `round((clamp(x) - origin) * scale + inner) + outer`.
#[derive(Clone, Copy)]
struct Encoding {
    range: [f32; 2],
    origin: f32,
    scale: f32,
    inner: f32,
    outer: f32,
}

impl Encoding {
    /// The range grows to hold zero, and to be at least `least_width` wide in proportion to its size.
    fn new(Scheme { mode, codes: [first, last], .. }: Scheme, [low, high]: [f32; 2], least_width: f32) -> Result<Self> {
        require!(!high.lt(&low), "the range [{low}, {high}] must ascend")?;
        let width = low.abs().max(high.abs()).max(1.0) * least_width;
        let range @ [low, high] = [low.min(0.0), high.max(low.min(0.0) + width).max(0.0)];
        let scale = ((f64::from(last) - f64::from(first)) / f64::from(high - low)) as f32;
        Ok(match mode {
            Mode::MinCombined => Self { range, origin: low, scale, inner: first, outer: 0.0 },
            Mode::MinFirst => Self { range, origin: 0.0, scale, inner: 0.0, outer: first - (low * scale).round() },
            Mode::Scaled => {
                let fineness = |code: f32, bound: f32| if code * bound > 0.0 { code / bound } else { f32::MAX };
                let scale = fineness(first, low).min(fineness(last, high));
                Self { range: [first / scale, last / scale], origin: 0.0, scale, inner: 0.0, outer: 0.0 }
            }
        })
    }
}

/// The integer dtype whose values a quantized one holds.
fn plain_dtype(quantized: DType) -> DType {
    match quantized {
        DType::QI8 => DType::I8,
        DType::QU8 => DType::U8,
        DType::QI16 => DType::I16,
        DType::QU16 => DType::U16,
        _ => DType::I32,
    }
}

fn encode<T: Element + Ordered + AsPrimitive<i32>>(
    input: &Tensor,
    Scheme { mode, axis, codes: [first, last] }: Scheme,
    encodings: &[Encoding],
    rounds_to_even: bool,
) -> Result<Tensor>
where
    i32: AsPrimitive<T>,
{
    /// The greatest `f32` that fits in an int32.
    const GREATEST: f32 = 2_147_483_520.0;
    let clamps_input = mode != Mode::MinFirst;
    map_channels(
        input,
        axis,
        encodings,
        #[inline(always)]
        move |encoding, x: f32| -> T {
            let x = if clamps_input { x.lesser(encoding.range[1]).greater(encoding.range[0]) } else { x };
            let code = (x - encoding.origin) * encoding.scale + encoding.inner;
            let code = if rounds_to_even { code.round_ties_even() } else { code.round() } + encoding.outer;
            let code = if clamps_input { code } else { code.greater(first).lesser(last.min(GREATEST)) };
            code.to_int32().clamp(T::LOWEST.as_(), T::HIGHEST.as_()).as_()
        },
    )
}

fn quantize(setup: &Setup) -> Result<Kernel> {
    type Encode = fn(&Tensor, Scheme, &[Encoding], bool) -> Result<Tensor>;
    let (scheme, dtype, least_width) =
        (Scheme::new(setup)?, setup.output_dtypes[0], setup.attr("ensure_minimum_range")?);
    let rounds_to_even = setup.attr::<&str>("round_mode")? == "HALF_TO_EVEN";
    require!(!rounds_to_even || scheme.mode == Mode::Scaled, "round mode HALF_TO_EVEN needs mode SCALED")?;
    let encode = with_dtype!(plain_dtype(dtype), T in [i8, u8, i16, u16, i32] => Ok(encode::<T> as Encode))?;
    kernel(move |inputs| {
        let ranges = given_ranges(inputs, scheme.axis)?;
        let shape = if scheme.axis.is_some() { inputs[1].shape() } else { &[] };
        let encodings =
            ranges.into_iter().map(|range| Encoding::new(scheme, range, least_width)).collect::<Result<Vec<_>>>()?;
        let codes = encode(&inputs[0], scheme, &encodings, rounds_to_even)?;
        let bound = |side: usize| Tensor::collect(shape, encodings.iter().map(|encoding| encoding.range[side]));
        Ok([codes.bitcast(dtype, inputs[0].shape())?, bound(0)?, bound(1)?])
    })
}

fn dequantize(setup: &Setup) -> Result<Kernel> {
    let (Scheme { mode, axis, codes: [first, last] }, dtype) = (Scheme::new(setup)?, setup.output_dtypes[0]);
    require!(dtype == DType::F32 || mode == Mode::MinCombined, "a {dtype} result needs mode MIN_COMBINED")?;
    // A value is `(code + shift) * step + origin`.
    let decoding = move |[low, high]: [f32; 2]| {
        let step = (high - low) / (last - first);
        match mode {
            Mode::MinCombined => [-first, step, low],
            Mode::MinFirst => [0.0, step, if low == high { low } else { (low / step).round() * step } - first * step],
            Mode::Scaled => [0.0, if first < 0.0 { (low / first).max(high / last) } else { high / last }, 0.0],
        }
    };
    kernel(move |inputs| {
        let decodings: Vec<_> = given_ranges(inputs, axis)?.into_iter().map(decoding).collect();
        let values = with_dtype!(plain_dtype(inputs[0].dtype()), T in [i8, u8, i16, u16, i32] => {
            let decode = |[shift, step, origin]: [f32; 3], code: T| (code as f32 + shift) * step + origin;
            map_channels(&inputs[0], axis, &decodings, decode)
        })?;
        cast(&values, dtype)
    })
}
