//! Pictures, decoded by the ops that a model would use.

use tenrill::error::Result;
use tenrill::op::Fact;
use tenrill::tensor::{DType, TString, Tensor};

use super::Options;
use crate::compute::{cast, compute};

pub fn parse_range(text: &str) -> Result<[f32; 2], &'static str> {
    let ends = text.split_once(',').and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    ends.ok_or("it must be two numbers, such as 0,1")
}

/// Pixels with as many channels as `wanted` has, in the first of its layouts that a picture can have.
pub fn decode(bytes: &[u8], wanted: &Fact, options: &Options) -> Result<Tensor> {
    let sizes = Vec::from_iter(wanted.shape.dims().unwrap_or_default().iter().map(|size| size.get()));
    let (height, width, channels, order): (_, _, _, &[i32]) = match sizes[..] {
        [.., height, width, channels @ Some(1 | 3 | 4)] => (height, width, channels, &[0, 1, 2]),
        [_, channels @ Some(1 | 3 | 4), height, width] => (height, width, channels, &[2, 0, 1]),
        [_, height, width] | [height, width] => (height, width, Some(1), &[]),
        [_, height, width, _] => (height, width, None, &[0, 1, 2]),
        _ => (None, None, None, &[0, 1, 2]),
    };
    let attrs = [("channels", (channels.unwrap_or(3) as i64).into()), ("expand_animations", false.into())];
    let decoded = compute("DecodeImage", &[&Tensor::scalar(TString::new(bytes))?], &attrs);
    let mut pixels = decoded.map_err(|error| error.within("not a picture that can be read"))?;
    let [rows, columns, channels] = pixels.dims("the picture")?;
    let size = [height.unwrap_or(rows), width.unwrap_or(columns)];
    if size != [rows, columns] {
        require!(
            options.resize,
            "it is {columns} by {rows} pixels, but the input takes {} by {}; add --resize",
            size[1],
            size[0]
        )?;
        let (batch, new_size) = (
            pixels.reshaped(&[1, rows, columns, channels])?,
            Tensor::from_integers(DType::I32, &[2], size.map(|size| size as i64))?,
        );
        let resized = compute("ResizeBilinear", &[&batch, &new_size], &[("half_pixel_centers", true.into())])?;
        pixels = resized.reshaped(&[size[0], size[1], channels])?;
        if !wanted.dtype.is_float() {
            pixels = compute("Round", &[&pixels], &[])?;
        }
    }
    if let Some([low, high]) = options.pixel_range.filter(|_| wanted.dtype.is_float()) {
        let levels = cast(&pixels, DType::F32)?;
        pixels = Tensor::collect(
            pixels.shape(),
            levels.values::<f32>().iter().map(|level| low + (high - low) * level / 255.0),
        )?;
    }
    if order.is_empty() {
        pixels.reshaped(&size)
    } else {
        compute("Transpose", &[&pixels, &Tensor::vector(order)?], &[])
    }
}
