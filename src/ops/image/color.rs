//! Colour spaces, and adjustments of hue, saturation and contrast.

use super::gradients;
use super::resample::to_floats;
use crate::compute::elementwise::{Formula, Function, Program};
use crate::compute::number::Real;
use crate::compute::reduce::reduce;
use crate::error::{Code, Result};
use crate::op::{Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    Op::new("RGBToHSV", triples_shape, |setup| {
        with_dtype!(setup.dtype(0), T in [floats] => {
            kernel(|inputs| convert::<T>(&inputs[0], to_hsv))
        })
    })
    .widening_halves(true)
    .gradient(gradients::to_hsv),
    Op::new("HSVToRGB", triples_shape, |setup| {
        with_dtype!(setup.dtype(0), T in [floats] => {
            kernel(|inputs| convert::<T>(&inputs[0], to_rgb))
        })
    })
    .widening_halves(true)
    .stopping_gradients(),
    Op::new("AdjustHue", adjusted_shape, |_| kernel(|inputs| adjust_hue(inputs))).widening_halves(true),
    Op::new("AdjustSaturation", adjusted_shape, |_| kernel(|inputs| adjust_saturation(inputs))).widening_halves(true),
    Op::new("AdjustContrast", adjusted_shape, adjust_contrast),
    Op::new("AdjustContrastv2", adjusted_shape, adjust_contrast).widening_halves(true).gradient(gradients::contrast),
];

fn triples_shape(node: &mut Inference) -> Result<()> {
    let shape = node.shape(0).with_rank_at_least(1, "the images")?;
    let three = shape.dim(-1).merge(3usize, "the numbers of channels of the images and of a colour")?;
    node.set(0, shape.map(|sizes| Ok(sizes[..sizes.len() - 1].iter().copied().chain([three]).collect()))?)
}

fn adjusted_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(0).with_rank_at_least(3, "the images")?)
}

#[inline(always)]
fn map_pixels<T: Real>(images: &Tensor, change: impl Fn([T; 3]) -> [T; 3] + Sync) -> Result<Tensor> {
    require!(images.shape().last() == Some(&3), "the images must have 3 channels, unlike {images:?}")?;
    let pixels = images.values::<T>().as_chunks::<3>().0;
    Tensor::build::<T>(images.shape(), |output| {
        pool::rows(output.as_chunks_mut::<3>().0, 1, 16, |first, output| {
            vectorized!(_ => for (out, &pixel) in output.iter_mut().zip(&pixels[first..]) {
                *out = change(pixel);
            });
        });
        Ok(())
    })
}

/// As [`map_pixels`], with the code that the conversions give to a wrong number of channels.
#[inline(always)]
fn convert<T: Real>(images: &Tensor, change: impl Fn([T; 3]) -> [T; 3] + Sync) -> Result<Tensor> {
    let is_misfit = images.shape().last().is_some_and(|&channels| channels != 3);
    map_pixels(images, change)
        .map_err(|error| if is_misfit { error.with_code(Code::FailedPrecondition) } else { error })
}

/// The hue, from zero to one, the largest channel, and how far the least is below it.
#[inline(always)]
fn hue_and_range<T: Real>([red, green, blue]: [T; 3]) -> [T; 3] {
    let top = red.greater(green).greater(blue);
    let range = top - red.lesser(green).lesser(blue);
    let (rise, sector) = if red == top {
        (green - blue, 0.0)
    } else if green == top {
        (blue - red, 2.0)
    } else {
        (red - green, 4.0)
    };
    let hue = if range > T::zero() { (rise / range + T::of(sector)) * T::of(1.0 / 6.0) } else { T::zero() };
    [if hue < T::zero() { hue + T::one() } else { hue }, top, range]
}

/// The inverse of [`hue_and_range`].
#[inline(always)]
fn from_hue<T: Real>([hue, top, range]: [T; 3]) -> [T; 3] {
    let (distance, two) = (|sector: f64| (hue * T::of(6.0) - T::of(sector)).abs(), T::of(2.0));
    let level = |share: T| top - range * (T::one() - share.greater(T::zero()).lesser(T::one()));
    [level(distance(3.0) - T::one()), level(two - distance(2.0)), level(two - distance(4.0))]
}

#[inline(always)]
fn to_hsv<T: Real>(pixel: [T; 3]) -> [T; 3] {
    let [hue, value, range] = hue_and_range(pixel);
    [hue, if value > T::zero() { range / value } else { T::zero() }, value]
}

#[inline(always)]
fn to_rgb<T: Real>([hue, saturation, value]: [T; 3]) -> [T; 3] {
    from_hue([hue, value, saturation * value])
}

/// The scalar that the images are adjusted by.
fn amount(inputs: &Inputs) -> Result<f32> {
    require!(inputs[0].rank() >= 3, "the images must have rank 3 or more, not {:?}", inputs[0])?;
    inputs[1].to_scalar("the adjustment").copied()
}

fn adjust_hue(inputs: &Inputs) -> Result<Tensor> {
    let turn = amount(inputs)?;
    map_pixels::<f32>(
        &inputs[0],
        #[inline(always)]
        |pixel| {
            let [hue, top, range] = hue_and_range(pixel);
            from_hue([hue + turn - (hue + turn).floor(), top, range])
        },
    )
}

fn adjust_saturation(inputs: &Inputs) -> Result<Tensor> {
    let factor = amount(inputs)?;
    map_pixels::<f32>(
        &inputs[0],
        #[inline(always)]
        |pixel| {
            let [hue, saturation, value] = to_hsv(pixel);
            to_rgb([hue, (saturation * factor).clamp(0.0, 1.0), value])
        },
    )
}

fn adjust_contrast(setup: &Setup) -> Result<Kernel> {
    let mut formula = Formula::default();
    let terms: Vec<_> = (0..setup.inputs.len() + 1).map(|_| formula.input(DType::F32)).collect();
    let mut result =
        formula.apply(Function::ternary(|mean: f32, x: f32, factor| (x - mean) * factor + mean), &terms[..3]);
    if let [low, high] = terms[3..] {
        result = formula.apply(Function::ternary(|x: f32, low: f32, high| x.min(high).max(low)), &[result, low, high]);
    }
    let program = Program::new(formula, result);
    kernel(move |inputs| {
        amount(inputs)?;
        inputs.iter().skip(2).try_for_each(|bound| bound.dims::<0>("each bound").map(drop))?;
        let (images, spatial) = (to_floats(&inputs[0])?, inputs[0].rank() - 3..inputs[0].rank() - 1);
        let reduced: Vec<bool> = (0..images.rank()).map(|axis| spatial.contains(&axis)).collect();
        let (sums, count) =
            (reduce(&images, &reduced, 0f32, |a, b| a + b)?, images.shape()[spatial].iter().product::<usize>());
        let means = Tensor::collect(sums.shape(), sums.values::<f32>().iter().map(|sum| sum / count as f32))?;
        program.run([&means, &images].into_iter().chain(inputs.iter().skip(1)).collect::<Vec<_>>().into_iter())
    })
}
