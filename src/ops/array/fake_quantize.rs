//! Ops that round floats to the values that quantization would leave, and their gradients.

use super::channels::{bounds_shape, channel_axis, map_channels, ranges};
use super::identity::pass_back;
use crate::compute::number::Real;
use crate::compute::reduce::{accumulate, reduce};
use crate::error::Result;
use crate::op::{Backward, Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::math::sum_axes;
use crate::ops::shapes::{scalar_integer, unchanged};
use crate::pool;
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    Op::new("FakeQuantWithMinMaxArgs", unchanged, fake_quant)
        .gradient(|node| masked_gradient(node, "FakeQuantWithMinMaxArgsGradient")),
    Op::new("FakeQuantWithMinMaxVars", fake_quant_shape, fake_quant)
        .gradient(|node| masked_gradient(node, "FakeQuantWithMinMaxVarsGradient")),
    Op::new("FakeQuantWithMinMaxVarsPerChannel", fake_quant_shape, fake_quant)
        .gradient(|node| masked_gradient(node, "FakeQuantWithMinMaxVarsPerChannelGradient")),
    Op::new("FakeQuantWithMinMaxArgsGradient", unchanged, fake_quant_backward).stopping_gradients(),
    Op::new("FakeQuantWithMinMaxVarsGradient", fake_quant_shape, fake_quant_backward).stopping_gradients(),
    Op::new("FakeQuantWithMinMaxVarsPerChannelGradient", fake_quant_shape, fake_quant_backward).stopping_gradients(),
    round_trip("QuantizeAndDequantize").gradient(pass_back),
    round_trip("QuantizeAndDequantizeV2").gradient(pass_back),
    round_trip("QuantizeAndDequantizeV3").gradient(pass_back),
    round_trip("QuantizeAndDequantizeV4").gradient(|node| masked_gradient(node, "QuantizeAndDequantizeV4Grad")),
    Op::new("QuantizeAndDequantizeV4Grad", round_trip_backward_shape, round_trip_backward)
        .widening_halves(true)
        .gradient(|node| {
            node.give(node.sibling("QuantizeAndDequantizeV4Grad", (node.grad(), node.all_inputs().split_off(1))))
        }),
];

const fn round_trip(name: &'static str) -> Op {
    Op::new(name, round_trip_shape, |setup| with_dtype!(setup.dtype(0), T in [floats] => round_trip_kernel::<T>(setup)))
        .widening_halves(true)
}

/// `op` takes the gradient and the node's inputs, and has an output for each of those.
fn masked_gradient(node: &Backward, op: &'static str) -> Result<()> {
    node.give_outputs(0, node.sibling(op, (node.grad(), node.all_inputs())), node.forward.inputs.len())
}

/// Evenly spaced values, one of which is zero.
#[derive(Clone, Copy)]
struct Levels<T> {
    low: T,
    high: T,
    step: T,
    steps_per_unit: T,
}

impl<T: Real> Levels<T> {
    /// Keeps NaNs.
    #[inline(always)]
    fn clamp(self, x: T) -> T {
        x.lesser(self.high).greater(self.low)
    }
}

/// What the `FakeQuant` ops have in common.
struct FakeQuant {
    /// The lowest and the highest integer.
    codes: [f32; 2],
    /// The range, if attributes give it.
    fixed: Option<[f32; 2]>,
    has_channels: bool,
}

impl FakeQuant {
    fn new(setup: &Setup) -> Result<Self> {
        let bits: i64 = setup.attr("num_bits")?;
        require!((2..=16).contains(&bits), "num_bits must be in [2, 16], but is {bits}")?;
        let fixed = if setup.op.contains("Args") { Some([setup.attr("min")?, setup.attr("max")?]) } else { None };
        fixed.map_or(Ok(()), |[low, high]| {
            require!(low < high, "min must be below max, but they are {low} and {high}")
        })?;
        let codes = [f32::from(setup.attr::<bool>("narrow_range")?), ((1 << bits) - 1) as f32];
        Ok(Self { codes, fixed, has_channels: setup.op.contains("PerChannel") })
    }

    /// The axis and the levels for the input of this number. Those of the range `[0, 0]` have no step.
    fn levels(&self, inputs: &Inputs, input: usize) -> Result<(Option<usize>, Vec<Levels<f32>>)> {
        let axis = self.has_channels.then(|| inputs[input].rank().saturating_sub(1));
        let ranges = match self.fixed {
            Some(range) => vec![range],
            None => ranges(axis, [0, 1, 2].map(|offset| &inputs[input + offset]))?,
        };
        let [first, last] = self.codes;
        let levels = |[low, high]: [f32; 2]| {
            if low == 0.0 && high == 0.0 {
                return Levels { low: f32::MIN, high: f32::MAX, step: 0.0, steps_per_unit: 0.0 };
            }
            let (step, steps_per_unit) = ((high - low) / (last - first), (last - first) / (high - low));
            // The range moves so that zero is a level.
            let zero = (first - low / step).clamp(first, last).round();
            Levels { low: (first - zero) * step, high: (last - zero) * step, step, steps_per_unit }
        };
        Ok((axis, ranges.into_iter().map(levels).collect()))
    }
}

/// Serves the gradients too, whose first input comes before the others.
fn fake_quant_shape(node: &mut Inference) -> Result<()> {
    let first = node.inputs.len() - 3;
    let (input, low, high) = (node.shape(0).merge(node.shape(first))?, node.shape(first + 1), node.shape(first + 2));
    let bounds = match node.op.contains("PerChannel") {
        true => bounds_shape(Some(0), [&[input.with_rank_at_least(1, "the input")?.dim(-1)].into(), low, high])?,
        false => bounds_shape(None, [&input, low, high])?,
    };
    node.set_all(bounds)?;
    node.set(0, input)
}

fn fake_quant(setup: &Setup) -> Result<Kernel> {
    // A quotient and a product settle near ties differently, and a tie is worth a whole step.
    let (fake, divides) = (FakeQuant::new(setup)?, setup.op == "FakeQuantWithMinMaxVars");
    kernel(move |inputs| {
        let (axis, levels) = fake.levels(inputs, 0)?;
        map_channels(
            &inputs[0],
            axis,
            &levels,
            #[inline(always)]
            move |levels, x: f32| {
                let zero = (-levels.low * levels.steps_per_unit + 0.5).floor();
                let height = levels.clamp(x) - levels.low;
                let steps = if divides { height / levels.step } else { height * levels.steps_per_unit };
                if levels.step == 0.0 { 0.0 } else { (steps - zero + 0.5).floor() * levels.step }
            },
        )
    })
}

/// The gradient where `keeps` holds of the input and its channel's range, and zero elsewhere.
fn masked<T: Real>(
    [gradient, input]: [&Tensor; 2],
    axis: Option<usize>,
    ranges: &[[T; 2]],
    keeps: impl Fn([T; 2], T) -> bool + Sync,
) -> Result<Tensor> {
    require!(gradient.shape() == input.shape(), "{input:?} cannot have gradient {gradient:?}")?;
    let mut output = map_channels(input, axis, ranges, |range, x| if keeps(range, x) { T::one() } else { T::zero() })?;
    pool::rows(output.values_mut::<T>(), 1, 4, |first, mask| {
        let gradient = &gradient.values()[first..][..mask.len()];
        vectorized!(_ => accumulate(mask, gradient, |mask, gradient| mask * gradient));
    });
    Ok(output)
}

fn is_inside<T: Real>([low, high]: [T; 2], x: T) -> bool {
    (low <= x) & (x <= high)
}

fn other_axes(axis: Option<usize>, rank: usize) -> Vec<bool> {
    (0..rank).map(|other| Some(other) != axis).collect()
}

fn fake_quant_backward(setup: &Setup) -> Result<Kernel> {
    let fake = FakeQuant::new(setup)?;
    kernel(move |inputs| {
        let ((axis, levels), operands) = (fake.levels(inputs, 1)?, [&inputs[0], &inputs[1]]);
        let ranges: Vec<_> = levels.iter().map(|levels| [levels.low, levels.high]).collect();
        let mut outputs = vec![masked(operands, axis, &ranges, is_inside)?];
        if let Some(bound) = inputs.get(2) {
            let below = masked(operands, axis, &ranges, |[low, _], x| x < low)?;
            for outside in [below, masked(operands, axis, &ranges, |[_, high], x| x > high)?] {
                outputs.push(sum_axes(&outside, &other_axes(axis, outside.rank()))?.reshaped(bound.shape())?);
            }
        }
        Ok(outputs)
    })
}

fn round_trip_shape(node: &mut Inference) -> Result<()> {
    if node.inputs.len() > 1 {
        bounds_shape(channel_axis(node)?, [0, 1, 2].map(|input| node.shape(input)))?;
    }
    unchanged(node)
}

/// The lowest and the highest integer of `bits` bits.
fn codes(bits: i64, is_signed: bool, is_narrow: bool) -> Result<[i64; 2]> {
    let limit = if is_signed { 62 } else { 63 };
    require!((1..limit).contains(&bits), "num_bits must be in [1, {limit}), but is {bits}")?;
    Ok(if is_signed { [i64::from(is_narrow) - (1 << (bits - 1)), (1 << (bits - 1)) - 1] } else { [0, (1 << bits) - 1] })
}

/// The finest levels around zero that cover a range.
fn covering<T: Real>([low, high]: [T; 2], codes: [i64; 2]) -> Levels<T> {
    let [first, last] = codes.map(|code| T::of(code as f64));
    let fineness = |code: T, bound: T| if code * bound > T::zero() { code / bound } else { T::max_value() };
    match [fineness(first, low), fineness(last, high)] {
        [below, above] if below < above => {
            Levels { low, high: last * (low / first), step: low / first, steps_per_unit: below }
        }
        [_, above] => Levels { low: first * (high / last), high, step: high / last, steps_per_unit: above },
    }
}

fn measured_ranges<T: Real>(input: &Tensor, axis: Option<usize>) -> Result<Vec<[T; 2]>> {
    require!(axis.is_none_or(|axis| axis < input.rank()), "{input:?} has no axis {}", axis.unwrap_or(0))?;
    let reduced = other_axes(axis, input.rank());
    let (low, high) =
        (reduce(input, &reduced, T::HIGHEST, T::lesser)?, reduce(input, &reduced, T::LOWEST, T::greater)?);
    Ok(low.values().iter().zip(high.values()).map(|(&low, &high)| [low, high]).collect())
}

fn round_trip_kernel<T: Real>(setup: &Setup) -> Result<Kernel> {
    let (axis, is_given, bits) = (channel_axis(setup)?, setup.attr("range_given")?, setup.attr_or("num_bits", 0)?);
    let (is_signed, is_narrow) = (setup.attr("signed_input")?, setup.attr_or("narrow_range", false)?);
    let rounds_up = setup.attr_or("round_mode", "")? == "HALF_UP";
    let fixed = [setup.attr_or("input_min", 0f32)?, setup.attr_or("input_max", 0f32)?].map(|bound| T::of(bound.into()));
    kernel(move |inputs| {
        let bits = inputs.get(3).map_or(Ok(bits), |bits| scalar_integer(bits, "num_bits"))?;
        let (input, codes) = (&inputs[0], codes(bits, is_signed, is_narrow)?);
        let ranges = match (is_given, inputs.count()) {
            (false, _) => measured_ranges(input, axis)?,
            (true, 1) => vec![fixed],
            (true, _) => ranges(axis, [input, &inputs[1], &inputs[2]])?,
        };
        let levels = |range @ [low, high]: [T; 2]| match is_given {
            true => require!(low <= high, "the range [{low}, {high}] must ascend").map(|()| covering(range, codes)),
            false => Ok(Levels { low: T::LOWEST, high: T::HIGHEST, ..covering(range, codes) }),
        };
        map_channels(
            input,
            axis,
            &ranges.into_iter().map(levels).collect::<Result<Vec<_>>>()?,
            #[inline(always)]
            move |levels, x: T| {
                let (steps, half) = (levels.clamp(x) * levels.steps_per_unit, T::of(0.5));
                (if rounds_up { (steps + half).floor() } else { steps.nearest_even() }) * levels.step
            },
        )
    })
}

fn round_trip_backward_shape(node: &mut Inference) -> Result<()> {
    let input = node.shape(0).merge(node.shape(1))?;
    let bounds = bounds_shape(channel_axis(node)?, [&input, node.shape(2), node.shape(3)])?;
    node.set_all(bounds)?;
    node.set(0, input)
}

/// The bounds get no gradient.
fn round_trip_backward(setup: &Setup) -> Result<Kernel> {
    let axis = channel_axis(setup)?;
    with_dtype!(setup.dtype(0), T in [floats] => kernel(move |inputs| {
        let ranges = ranges::<T>(axis, [&inputs[1], &inputs[2], &inputs[3]])?;
        let zeros = Tensor::zeros(inputs[2].dtype(), inputs[2].shape())?;
        Ok([masked([&inputs[0], &inputs[1]], axis, &ranges, is_inside)?, zeros.clone(), zeros])
    }))
}
