//! Resizing by each kind of interpolation, and the gradients.

use std::f32::consts::PI;

use super::gradients;
use super::resample::{Tap, Weights, from_floats, resample, resized_shape, size_of};
use crate::compute::rows::{Fold, Routes, scratch};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::array::gather::gather;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    Op::new("ResizeBilinear", resize_shape, resize).widening_halves(true).gradient(gradients::bilinear),
    Op::new("ResizeBicubic", resize_shape, resize).widening_halves(true).gradient(gradients::bicubic),
    Op::new("ResizeArea", resize_shape, resize).widening_halves(true),
    Op::new("ScaleAndTranslate", resize_shape, resize).widening_halves(true).gradient(gradients::scale_and_translate),
    Op::new("ResizeBilinearGrad", original_shape, gradient)
        .widening_halves(true)
        .gradient(|node| gradients::resized_back(node, "ResizeBilinear")),
    Op::new("ResizeBicubicGrad", original_shape, gradient)
        .gradient(|node| gradients::resized_back(node, "ResizeBicubic")),
    Op::new("ScaleAndTranslateGrad", original_shape, gradient)
        .gradient(|node| gradients::resized_back(node, "ScaleAndTranslate")),
    Op::new("ResizeNearestNeighbor", resize_shape, nearest)
        .gradient(|node| gradients::resized_back(node, "ResizeNearestNeighborGrad")),
    Op::new("ResizeNearestNeighborGrad", resize_shape, nearest_gradient)
        .widening_halves(true)
        .gradient(|node| gradients::resized_back(node, "ResizeNearestNeighbor")),
];

fn resize_shape(node: &mut Inference) -> Result<()> {
    node.set(0, resized_shape(node, 1)?)
}

fn original_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(1).with_rank::<4>("the original images")?)
}

/// Where the output's cells lie on the input.
#[derive(Clone, Copy)]
struct Alignment {
    by_corners: bool,
    by_centres: bool,
}

impl Alignment {
    fn of(node: &NodeView) -> Result<Self> {
        let (by_corners, by_centres) =
            (node.attr_or("align_corners", false)?, node.attr_or("half_pixel_centers", false)?);
        require!(!(by_corners && by_centres), "align_corners and half_pixel_centers cannot both be set")?;
        Ok(Self { by_corners, by_centres })
    }

    fn scale(self, inputs: usize, outputs: usize) -> f32 {
        let margin = usize::from(self.by_corners && outputs > 1);
        inputs.saturating_sub(margin) as f32 / (outputs - margin) as f32
    }

    /// The cell at or before an output, and how far past it the output lies.
    fn place(self, output: usize, scale: f32) -> (isize, f32) {
        let place = if self.by_centres { (output as f32 + 0.5) * scale - 0.5 } else { output as f32 * scale };
        (place.floor() as isize, place - place.floor())
    }

    fn nearest(self, inputs: usize, outputs: usize) -> impl Iterator<Item = usize> {
        let (scale, shift) = (self.scale(inputs, outputs), if self.by_centres { 0.5 } else { 0.0 });
        let places = (0..outputs).map(move |output| (output as f32 + shift) * scale);
        places.map(move |place| (if self.by_corners { place.round() } else { place } as usize).min(inputs - 1))
    }

    /// The map that sums, for each input, the outputs to which it is nearest.
    fn nearest_sources(self, inputs: usize, outputs: usize) -> Result<Weights> {
        let mut cells = self.nearest(inputs, outputs).enumerate().peekable();
        Weights::new(inputs, |input, taps| {
            taps.extend(std::iter::from_fn(|| cells.next_if(|cell| cell.1 == input)).map(|cell| (cell.0, 1.0)));
        })
    }
}

/// A filter's radius, and its weight at a distance.
type Filter = (f32, fn(f32) -> f32);

#[derive(Clone, Copy)]
enum Method {
    Bilinear,
    Bicubic,
    Area,
    Filtered { filter: Filter, antialiases: bool },
}

/// Keys' cubic, whose slope at distance one is `a`.
fn cubic(a: f32, x: f32) -> f32 {
    match x {
        ..1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        ..2.0 => ((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a,
        _ => 0.0,
    }
}

fn lanczos(radius: f32, x: f32) -> f32 {
    match x {
        ..=1e-3 => 1.0,
        _ if x > radius => 0.0,
        _ => radius * (PI * x).sin() * (PI * x / radius).sin() / (PI * PI * x * x),
    }
}

fn mitchell(x: f32) -> f32 {
    match x {
        ..1.0 => (7.0 / 6.0 * x - 2.0) * x * x + 8.0 / 9.0,
        ..2.0 => ((-7.0 / 18.0 * x + 2.0) * x - 10.0 / 3.0) * x + 16.0 / 9.0,
        _ => 0.0,
    }
}

fn filter_named(name: &str) -> Result<Filter> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "lanczos1" => (1.0, |x| lanczos(1.0, x)),
        "lanczos3" => (3.0, |x| lanczos(3.0, x)),
        "lanczos5" => (5.0, |x| lanczos(5.0, x)),
        "gaussian" => (1.5, |x| if x < 1.5 { (-2.0 * x * x).exp() } else { 0.0 }),
        "box" => (1.0, |x| (f32::from(x < 0.5) + f32::from(x <= 0.5)) / 2.0),
        "triangle" => (1.0, |x| (1.0 - x).max(0.0)),
        "keyscubic" => (2.0, |x| cubic(-0.5, x)),
        "mitchellcubic" => (2.0, mitchell),
        _ => return Err(invalid!("there is no kernel_type '{name}'")),
    })
}

/// Makes the weights sum to one, or drops them if they sum to nothing.
fn normalize(taps: &mut [Tap]) {
    let total: f32 = taps.iter().map(|tap| tap.1).sum();
    let factor = if total.abs() >= 1000.0 * f32::MIN_POSITIVE { total.recip() } else { 0.0 };
    taps.iter_mut().for_each(|tap| tap.1 *= factor);
}

impl Method {
    fn of(node: &NodeView) -> Result<Self> {
        Ok(match node.op.trim_end_matches("Grad") {
            "ResizeBilinear" => Self::Bilinear,
            "ResizeBicubic" => Self::Bicubic,
            "ResizeArea" => Self::Area,
            _ => Self::Filtered {
                filter: filter_named(node.attr("kernel_type")?)?,
                antialiases: node.attr("antialias")?,
            },
        })
    }

    /// The map of one axis. A filter is placed by `zoom` and `shift`, and the others by `alignment`.
    fn weights(self, alignment: Alignment, [inputs, outputs]: [usize; 2], [zoom, shift]: [f32; 2]) -> Result<Weights> {
        /// TensorFlow reads the cubic from a table of this many steps.
        const STEPS: f32 = 1024.0;
        let (scale, clamped) =
            (alignment.scale(inputs, outputs), |cell: isize| cell.clamp(0, inputs as isize - 1) as usize);
        Weights::new(outputs, |output, taps| {
            let ((cell, fraction), start) = (alignment.place(output, scale), taps.len());
            match self {
                // Pairs are quicker, and a neighbour of no weight could still be NaN.
                Self::Bilinear if fraction == 0.0 => taps.extend([(clamped(cell), 0.5); 2]),
                Self::Bilinear => taps.extend([(clamped(cell), 1.0 - fraction), (clamped(cell + 1), fraction)]),
                Self::Bicubic => {
                    let (fraction, slope) =
                        ((fraction * STEPS).round_ties_even() / STEPS, if alignment.by_centres { -0.5 } else { -0.75 });
                    let near =
                        (-1..3).filter(|step| !alignment.by_centres || (0..inputs as isize).contains(&(cell + step)));
                    taps.extend(near.map(|step| (clamped(cell + step), cubic(slope, (step as f32 - fraction).abs()))));
                    normalize(&mut taps[start..]);
                }
                Self::Area => {
                    let (from, to) = (output as f32 * scale, (output + 1) as f32 * scale);
                    let covered = |cell: isize| ((cell as f32 + 1.0).min(to) - (cell as f32).max(from)) / scale;
                    taps.extend((cell..to.ceil() as isize).map(|cell| (clamped(cell), covered(cell))));
                }
                Self::Filtered { filter: (radius, weight), antialiases } => {
                    let centre = (output as f32 + 0.5) * zoom.recip() - zoom.recip() * shift;
                    let spread = if antialiases { zoom.recip().max(1.0) } else { 1.0 };
                    if (0.0..=inputs as f32).contains(&centre) {
                        let (first, last) =
                            ((centre - radius * spread - 0.5).ceil(), (centre + radius * spread - 0.5).floor());
                        let cells = clamped(first as isize)..=clamped(last as isize);
                        taps.extend(
                            cells.map(|cell| (cell, weight(((cell as f32 + 0.5 - centre) * spread.recip()).abs()))),
                        );
                        normalize(&mut taps[start..]);
                    }
                }
            }
        })
    }

    /// The maps from images of one size to images of another.
    fn maps(self, alignment: Alignment, from: [usize; 2], to: [usize; 2], inputs: &Inputs) -> Result<[Weights; 2]> {
        require!(!from.contains(&0), "the images must not be empty, but are {} by {}", from[0], from[1])?;
        let [zoom, shift] = [2, 3].map(|input| inputs.get(input).map_or(&[1.0; 2][..], Tensor::values::<f32>));
        require!(zoom.len() == 2 && shift.len() == 2, "the scale and the translation must each have 2 values")?;
        require!(zoom.iter().all(|&zoom| zoom > 0.0), "the scale must be positive, not {zoom:?}")?;
        let [rows, columns] =
            [0, 1].map(|axis| self.weights(alignment, [from[axis], to[axis]], [zoom[axis], shift[axis]]));
        Ok([rows?, columns?])
    }
}

/// The sizes of the images, and the height and width asked for.
fn checked_sizes(inputs: &Inputs) -> Result<([usize; 4], [usize; 2])> {
    let sizes = inputs[0].dims::<4>("the images")?;
    require!(!sizes[1..].contains(&0), "the images {:?} must have pixels and channels", inputs[0])?;
    Ok((sizes, size_of(&inputs[1])?))
}

fn resize(setup: &Setup) -> Result<Kernel> {
    let (method, alignment) = (Method::of(setup)?, Alignment::of(setup)?);
    kernel(move |inputs| {
        let ([batch, height, width, channels], size) = checked_sizes(inputs)?;
        let mut output = Tensor::blank(DType::F32, &[batch, size[0], size[1], channels])?;
        if batch > 0 {
            resample(&inputs[0], &method.maps(alignment, [height, width], size, inputs)?, &mut output)?;
        }
        Ok(output)
    })
}

fn gradient(setup: &Setup) -> Result<Kernel> {
    let (method, alignment, dtype) = (Method::of(setup)?, Alignment::of(setup)?, setup.output_dtypes[0]);
    kernel(move |inputs| {
        let ([batch, new_height, new_width, channels], [_, height, width, _]) =
            (inputs[0].dims("the gradient")?, inputs[1].dims("the original images")?);
        require!(
            inputs[1].shape() == [batch, height, width, channels],
            "{:?} is no resizing of {:?}",
            inputs[0],
            inputs[1]
        )?;
        let mut output = Tensor::zeros(DType::F32, inputs[1].shape())?;
        if !inputs[0].is_empty() {
            let [rows, columns] = method.maps(alignment, [height, width], [new_height, new_width], inputs)?;
            resample(&inputs[0], &[rows.transposed(height)?, columns.transposed(width)?], &mut output)?;
        }
        from_floats(output, dtype)
    })
}

fn nearest(setup: &Setup) -> Result<Kernel> {
    let alignment = Alignment::of(setup)?;
    kernel(move |inputs| {
        let (sizes, size) = checked_sizes(inputs)?;
        let pick = |images: &Tensor, axis: usize| {
            let cells = alignment.nearest(sizes[axis], size[axis - 1]).map(|cell| cell as i64);
            gather(images, &Tensor::collect(&[size[axis - 1]], cells)?, axis as i64, 0)
        };
        // Picking columns costs more than picking rows, so it is done where there are fewer rows.
        if size[0] < sizes[1] { pick(&pick(&inputs[0], 1)?, 2) } else { pick(&pick(&inputs[0], 2)?, 1) }
    })
}

fn nearest_gradient(setup: &Setup) -> Result<Kernel> {
    let (alignment, add) = (Alignment::of(setup)?, Fold::Sum.folder(setup.dtype(0))?);
    kernel(move |inputs| {
        let ([batch, new_height, new_width, channels], [height, width]) =
            (inputs[0].dims("the gradient")?, size_of(&inputs[1])?);
        if inputs[0].dtype() == DType::F32 && !inputs[0].is_empty() {
            let mut output = Tensor::blank(DType::F32, &[batch, height, width, channels])?;
            let maps = [alignment.nearest_sources(height, new_height)?, alignment.nearest_sources(width, new_width)?];
            return resample(&inputs[0], &maps, &mut output).map(|()| output);
        }
        let mut output = Tensor::zeros(inputs[0].dtype(), &[batch, height, width, channels])?;
        if !inputs[0].is_empty() {
            let (columns, mut places) =
                (alignment.nearest(width, new_width).collect::<Vec<_>>(), scratch(inputs[0].len() / channels, 0)?);
            let rows =
                (0..batch).flat_map(|image| alignment.nearest(height, new_height).map(move |row| image * height + row));
            for (places, row) in places.chunks_exact_mut(new_width).zip(rows) {
                places.iter_mut().zip(&columns).for_each(|(place, column)| *place = row * width + column);
            }
            add(&mut output, Routes::to(&places, channels), &inputs[0]);
        }
        Ok(output)
    })
}
