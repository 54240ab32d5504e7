//! Projective transforms: each pixel of the output is read from where a 3 × 3 matrix sends it.

use super::crop::blend;
use super::gradients;
use super::resample::{from_floats, resized_shape, size_of, to_floats};
use crate::error::Result;
use crate::op::{Kernel, Op, Setup, kernel};
use crate::pool;
use crate::tensor::Tensor;

pub const OPS: &[Op] = &[
    projective("ImageProjectiveTransformV2")
        .gradient(|node| gradients::warped_back(node, "ImageProjectiveTransformV2")),
    projective("ImageProjectiveTransformV3")
        .gradient(|node| gradients::warped_back(node, "ImageProjectiveTransformV3")),
];

const fn projective(name: &'static str) -> Op {
    Op::new(name, |node| node.set(0, resized_shape(node, 2)?), transform).widening_halves(true)
}

/// `place` moved by whole periods towards the range from zero to `period`.
fn wrapped(place: f32, period: f32) -> f32 {
    place - period * (place / period).floor()
}

/// The function that brings a place back onto an axis of some length.
fn folding(mode: &str) -> Result<fn(f32, f32) -> f32> {
    Ok(match mode {
        "CONSTANT" => |place, _| place,
        "NEAREST" => |place, length| place.min(length - 1.0).max(0.0),
        "WRAP" => |place, length| {
            match place {
                _ if length <= 1.0 => 0.0,
                ..0.0 => place + length * ((-place / (length - 1.0)).trunc() + 1.0),
                _ if place > length - 1.0 => place - length * (place / (length - 1.0)).trunc(),
                _ => place,
            }
            .min(length - 1.0)
            .max(0.0)
        },
        "REFLECT" => |place, length| {
            match wrapped(place, 2.0 * length) {
                _ if (-length..0.0).contains(&place) => -place - 1.0,
                place if place >= length => 2.0 * length - place - 1.0,
                place => place,
            }
            .min(length - 1.0)
            .max(0.0)
        },
        _ => return Err(invalid!("fill_mode must be CONSTANT, NEAREST, WRAP or REFLECT, not '{mode}'")),
    })
}

fn transform(setup: &Setup) -> Result<Kernel> {
    let (fold, interpolation): (_, &str) = (folding(setup.attr("fill_mode")?)?, setup.attr("interpolation")?);
    require!(
        matches!(interpolation, "NEAREST" | "BILINEAR"),
        "interpolation must be NEAREST or BILINEAR, not '{interpolation}'"
    )?;
    let is_nearest = interpolation == "NEAREST";
    kernel(move |inputs| {
        let ([batch, height, width, channels], [new_height, new_width]) =
            (inputs[0].dims("the images")?, size_of(&inputs[2])?);
        let fit = inputs[1].shape() == [1, 8] || inputs[1].shape() == [batch, 8];
        require!(fit, "the transforms must have shape [1, 8] or [{batch}, 8], not {:?}", inputs[1])?;
        let fill = inputs.get(3).map_or(Ok(0.0), |fill| fill.to_scalar::<f32>("fill_value").copied())?;
        let (images, matrices) = (to_floats(&inputs[0])?, inputs[1].values::<f32>().as_chunks::<8>().0);
        let (images, fill) = (images.values::<f32>(), if inputs[0].dtype().is_integer() { fill.trunc() } else { fill });
        let output = Tensor::build(&[batch, new_height, new_width, channels], |output| {
            pool::rows(output, new_width * channels, new_width * (channels + 32), |first, lines| {
                let outside = vec![fill; channels];
                vectorized!(_ => for (line, out) in (first..).zip(lines.chunks_exact_mut(new_width * channels)) {
                    let (image, y) = (line / new_height, (line % new_height) as f32);
                    let matrix = matrices[image.min(matrices.len() - 1)];
                    let pixel = |row: f32, column: f32| match (0.0..height as f32).contains(&row) && (0.0..width as f32).contains(&column) {
                        true => &images[((image * height + row as usize) * width + column as usize) * channels..][..channels],
                        false => &outside[..],
                    };
                    for (x, out) in out.chunks_exact_mut(channels).enumerate() {
                        let depth = matrix[6] * x as f32 + matrix[7] * y + 1.0;
                        let along = |row: usize, length: usize| fold((matrix[row] * x as f32 + matrix[row + 1] * y + matrix[row + 2]) / depth, length as f32);
                        let (column, row) = (along(0, width), along(3, height));
                        let (top, left) = (row.floor(), column.floor());
                        if depth == 0.0 {
                            out.fill(fill);
                        } else if is_nearest {
                            out.copy_from_slice(pixel(row.round(), column.round()));
                        } else {
                            let corners = [pixel(top, left), pixel(top, left + 1.0), pixel(top + 1.0, left), pixel(top + 1.0, left + 1.0)];
                            blend(out, corners, [row - top, column - left]);
                        }
                    }
                });
            });
            Ok(())
        })?;
        from_floats(output, inputs[0].dtype())
    })
}
