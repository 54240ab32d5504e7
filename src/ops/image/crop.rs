//! Boxes cut from images and resized, and the gradients of that.

use std::ops::Range;

use super::gradients;
use super::resample::{add_scaled, from_floats, resized_shape, size_of, to_floats};
use crate::compute::rows::positions;
use crate::error::{Code, Result};
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    Op::new("CropAndResize", crop_shape, crop).widening_halves(true).gradient(gradients::crop),
    Op::new("CropAndResizeGradImage", images_shape, images_gradient)
        .widening_halves(true)
        .gradient(gradients::crop_images_gradient),
    Op::new("CropAndResizeGradBoxes", |node| node.set(0, node.shape(2)), boxes_gradient)
        .widening_halves(true)
        .gradient(gradients::crop_boxes_gradient),
];

fn crop_shape(node: &mut Inference) -> Result<()> {
    let ([boxes, sides], [owners]) = (node.shape(1).with_rank("the boxes")?, node.shape(2).with_rank("box_ind")?);
    let [_, height, width, channels] = resized_shape(node, 3)?;
    sides.merge(4usize, "the numbers of sides of a box and of a rectangle")?;
    node.set(0, [boxes.merge(owners, "the numbers of boxes and of their indices")?, height, width, channels])
}

fn images_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape_in(3, "image_size")?.with_rank::<4>("the images")?)
}

/// Where a cell of a crop lies along one axis: between two cells of the image, and how far from the first.
type Sample = ([usize; 2], f32);

/// The offsets of the four pixels around a point of an image, and its fractions down and across.
type Source = ([usize; 4], [f32; 2]);

struct Crops<'a> {
    /// Top, left, bottom and right, as fractions of the image.
    boxes: &'a [[f32; 4]],
    owners: Vec<usize>,
    image: [usize; 2],
    size: [usize; 2],
    channels: usize,
    is_nearest: bool,
}

fn is_nearest(node: &NodeView) -> Result<bool> {
    Ok(node.attr::<&str>("method")? == "nearest")
}

impl<'a> Crops<'a> {
    fn new(images: [usize; 4], boxes: &'a Tensor, owners: &Tensor, size: [usize; 2], is_nearest: bool) -> Result<Self> {
        let ([batch, height, width, channels], count) = (images, owners.len());
        require!(height > 0 && width > 0, "the images must have pixels, but have shape {images:?}")?;
        let fit = (boxes.shape() == [count, 4] && owners.rank() == 1) || (boxes.is_empty() && count == 0);
        require!(fit, "{boxes:?} and {owners:?} are not four sides and an index for each box")?;
        require!(boxes.values::<f32>().iter().all(|side| side.is_finite()), "the boxes must be finite")?;
        let owners = positions(owners, batch, "box_ind").map_err(|error| error.with_code(Code::OutOfRange))?;
        Ok(Self { boxes: boxes.values().as_chunks().0, owners, image: [height, width], size, channels, is_nearest })
    }

    fn for_gradient(
        images: [usize; 4],
        gradient: &Tensor,
        [boxes, owners]: [&'a Tensor; 2],
        is_nearest: bool,
    ) -> Result<Self> {
        let [count, height, width, channels] = gradient.dims("the gradient")?;
        let fits = count == owners.len() && height > 0 && width > 0 && channels == images[3];
        require!(fits, "{gradient:?} is not {} crops of images of shape {images:?}", owners.len())?;
        Self::new(images, boxes, owners, [height, width], is_nearest)
    }

    /// `None` outside the image.
    fn sample(&self, crop: usize, axis: usize, cell: usize) -> Option<Sample> {
        let (from, to, last) = (self.boxes[crop][axis], self.boxes[crop][axis + 2], (self.image[axis] - 1) as f32);
        let place = match self.size[axis] {
            1 => 0.5 * (from + to) * last,
            size => from * last + cell as f32 * ((to - from) * last / (size - 1) as f32),
        };
        let place = (0.0..=last).contains(&place).then(|| if self.is_nearest { place.round() } else { place })?;
        let (before, fraction) = (place as usize, place - (place as usize) as f32);
        Some(([before, before + usize::from(fraction > 0.0)].map(|cell| cell.min(self.image[axis] - 1)), fraction))
    }

    /// Calls `visit` for each pixel of some lines, counted over all crops: with its line, its column, and its source
    /// if it lies on its image.
    #[inline(always)]
    fn for_pixels(&self, lines: Range<usize>, mut visit: impl FnMut(usize, usize, Option<Source>)) {
        let mut columns = Vec::new();
        for line in lines {
            let (crop, y) = (line / self.size[0], line % self.size[0]);
            if y == 0 || columns.is_empty() {
                columns.clear();
                columns.extend((0..self.size[1]).map(|x| self.sample(crop, 1, x)));
            }
            let start = |row: usize| (self.owners[crop] * self.image[0] + row) * self.image[1];
            let rows = self.sample(crop, 0, y).map(|([top, bottom], down)| (start(top), start(bottom), down));
            for (x, &column) in columns.iter().enumerate() {
                let source = rows.zip(column).map(|((top, bottom, down), ([left, right], across))| {
                    let at = |pixel: usize| pixel * self.channels;
                    ([at(top + left), at(top + right), at(bottom + left), at(bottom + right)], [down, across])
                });
                visit(line, x, source);
            }
        }
    }

    /// As [`Self::for_pixels`], for the pixels that lie on their images, each with its part of `gradient` too.
    #[inline(always)]
    fn for_gradients(&self, gradient: &Tensor, mut visit: impl FnMut(usize, usize, Source, &[f32])) {
        let (gradient, width) = (gradient.values::<f32>(), self.size[1]);
        self.for_pixels(
            0..gradient.len() / (width * self.channels).max(1),
            #[inline(always)]
            |line, x, source| {
                if let Some(source) = source {
                    visit(line, x, source, &gradient[(line * width + x) * self.channels..][..self.channels]);
                }
            },
        );
    }
}

/// Bilinear interpolation between the top left, top right, bottom left and bottom right pixels.
#[inline(always)]
pub fn blend(out: &mut [f32], [a, b, c, d]: [&[f32]; 4], [down, across]: [f32; 2]) {
    const LANES: usize = 16;
    let mix = |a: f32, b: f32, c: f32, d: f32| {
        let (top, bottom) = (a + (b - a) * across, c + (d - c) * across);
        top + (bottom - top) * down
    };
    let (chunks, rest) = out.as_chunks_mut::<LANES>();
    for (index, out) in chunks.iter_mut().enumerate() {
        let chunk = |pixel: &[f32]| pixel.as_chunks::<LANES>().0[index];
        let (a, b, c, d) = (chunk(a), chunk(b), chunk(c), chunk(d));
        for lane in 0..LANES {
            out[lane] = mix(a[lane], b[lane], c[lane], d[lane]);
        }
    }
    for (out, index) in rest.iter_mut().zip(chunks.len() * LANES..) {
        *out = mix(a[index], b[index], c[index], d[index]);
    }
}

fn crop(setup: &Setup) -> Result<Kernel> {
    let (is_nearest, outside) = (is_nearest(setup)?, setup.attr::<f32>("extrapolation_value")?);
    kernel(move |inputs| {
        let crops =
            Crops::new(inputs[0].dims("the images")?, &inputs[1], &inputs[2], size_of(&inputs[3])?, is_nearest)?;
        let (images, [height, width], channels) = (to_floats(&inputs[0])?, crops.size, crops.channels);
        let images = images.values::<f32>();
        Tensor::build(&[crops.boxes.len(), height, width, channels], |output| {
            pool::rows(output, width * channels, width * (channels + 16), |first, lines| {
                let own = first..first + lines.len() / (width * channels);
                vectorized!(_ => crops.for_pixels(own, #[inline(always)] |line, x, source| {
                    let out = &mut lines[((line - first) * width + x) * channels..][..channels];
                    match source {
                        Some(([a, b, c, d], fractions)) => {
                            blend(out, [&images[a..], &images[b..], &images[c..], &images[d..]], fractions);
                        }
                        None => out.fill(outside),
                    }
                }));
            });
            Ok(())
        })
    })
}

fn images_gradient(setup: &Setup) -> Result<Kernel> {
    let (is_nearest, dtype) = (is_nearest(setup)?, setup.output_dtypes[0]);
    kernel(move |inputs| {
        let mut sums = Tensor::zeros(DType::F32, &inputs[3].to_dims("image_size")?)?;
        let crops = Crops::for_gradient(sums.dims("the images")?, &inputs[0], [&inputs[1], &inputs[2]], is_nearest)?;
        let values = sums.values_mut::<f32>();
        vectorized!(_ => crops.for_gradients(&inputs[0], #[inline(always)] |_, _, (corners, [down, across]), gradient| {
            let weights = [(1.0 - down) * (1.0 - across), (1.0 - down) * across, down * (1.0 - across), down * across];
            for (start, weight) in corners.into_iter().zip(weights) {
                add_scaled(&mut values[start..], gradient, weight);
            }
        }));
        from_floats(sums, dtype)
    })
}

fn boxes_gradient(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let crops = Crops::for_gradient(inputs[1].dims("the images")?, &inputs[0], [&inputs[2], &inputs[3]], false)?;
        let (images, mut sums) = (to_floats(&inputs[1])?, Tensor::zeros(DType::F32, &[crops.boxes.len(), 4])?);
        let (images, boxes) = (images.values::<f32>(), sums.values_mut::<f32>());
        crops.for_gradients(&inputs[0], |line, x, (corners, [down, across]), gradient| {
            let sides = &mut boxes[line / crops.size[0] * 4..];
            let dot = |start: usize| images[start..].iter().zip(gradient).map(|(a, b)| a * b).sum::<f32>();
            let [a, b, c, d] = corners.map(dot);
            let slopes = [(1.0 - across) * (c - a) + across * (d - b), (1.0 - down) * (b - a) + down * (d - c)];
            for (axis, cell) in [line % crops.size[0], x].into_iter().enumerate() {
                let share = if crops.size[axis] > 1 { cell as f32 / (crops.size[axis] - 1) as f32 } else { 0.5 };
                let slope = slopes[axis] * (crops.image[axis] - 1) as f32;
                sides[axis] += slope * (1.0 - share);
                sides[axis + 2] += slope * share;
            }
        });
        Ok(sums)
    })
}
