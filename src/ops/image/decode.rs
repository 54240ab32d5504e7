//! The ops that decode images. Each goes by what the bytes are, not by its own name.

use zune_core::options::JpegScale;

use super::codecs;
use crate::compute::copy::{Layout, extract};
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{DType, Dim, TString, Tensor};

pub const OPS: &[Op] = &[
    Op::new("DecodeImage", image_shape, decode),
    Op::new("DecodePng", image_shape, decode),
    Op::new("DecodeJpeg", image_shape, decode),
    Op::new("DecodeAndCropJpeg", image_shape, decode),
    Op::new("DecodeGif", image_shape, decode),
    Op::new("DecodeBmp", image_shape, decode),
    Op::new("ExtractJpegShape", |node| node.set(0, [3usize]), jpeg_shape),
];

/// Zero stands for the file's own number.
fn wanted_channels(node: &NodeView) -> Result<usize> {
    let channels = node.attr_or("channels", 3)?;
    require!(matches!(channels, 0 | 1 | 3 | 4), "channels must be 0, 1, 3 or 4, not {channels}").map(|()| channels)
}

fn image_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<0>("the contents")?;
    let (channels, open) = (Some(wanted_channels(node)?).filter(|&channels| channels > 0).into(), Dim::UNKNOWN);
    let window = node.inputs.get(1).and_then(|_| node.integers(1));
    match (node.op, window.as_deref()) {
        ("DecodeGif", _) => node.set(0, [open, open, open, channels]),
        _ if node.attr_or("expand_animations", false)? => Ok(()),
        (_, Some(&[_, _, height, width])) => node.set(0, [Dim::from_i64(height), Dim::from_i64(width), channels]),
        _ => node.set(0, [open, open, channels]),
    }
}

fn cropped(image: &Tensor, window: &Tensor) -> Result<Tensor> {
    let ([height, width, channels], sides) = (image.dims("the image")?, window.to_dims("crop_window")?);
    let [top, left, rows, columns] = *sides else {
        return Err(invalid!("crop_window must have 4 values, not {sides:?}"));
    };
    let fits = rows > 0 && columns > 0 && top + rows <= height && left + columns <= width;
    require!(fits, "crop_window {sides:?} does not lie in an image of {height} by {width}")?;
    extract(
        image,
        &[rows, columns, channels],
        Layout { start: (top * width + left) * channels, strides: &[width * channels, channels, 1] },
    )
}

/// Samples as `dtype`, in which full brightness is the largest integer, or one.
fn converted(image: Tensor, dtype: DType) -> Result<Tensor> {
    match (image.dtype(), dtype) {
        (DType::U8, DType::U16) => {
            Tensor::collect(image.shape(), image.bytes().iter().map(|&byte| u16::from(byte) * 0x101))
        }
        (DType::U8, DType::F32) => {
            Tensor::collect(image.shape(), image.bytes().iter().map(|&byte| f32::from(byte) / 255.0))
        }
        (DType::U16, DType::F32) => {
            Tensor::collect(image.shape(), image.values::<u16>().iter().map(|&word| f32::from(word) / 65535.0))
        }
        _ => Ok(image),
    }
}

fn decode(setup: &Setup) -> Result<Kernel> {
    let (op, channels, dtype) = (setup.op.to_owned(), wanted_channels(setup)?, setup.output_dtypes[0]);
    let (expands, recovers) =
        (setup.attr_or("expand_animations", op == "DecodeGif")?, setup.attr_or("try_recover_truncated", false)?);
    let scale = match setup.attr_or::<i64>("ratio", 1)? {
        1 => None,
        2 => Some(JpegScale::Half),
        4 => Some(JpegScale::Quarter),
        8 => Some(JpegScale::Eighth),
        other => return Err(invalid!("ratio must be 1, 2, 4 or 8, not {other}")),
    };
    let method = setup.attr_or("dct_method", "")?;
    require!(matches!(method, "" | "INTEGER_FAST" | "INTEGER_ACCURATE"), "there is no dct_method '{method}'")?;
    kernel(move |inputs| {
        let bytes: &[u8] = inputs[0].to_scalar::<TString>("the contents")?;
        let (is_general, is_cropped) = (op == "DecodeImage", inputs.count() > 1);
        let image = match bytes {
            [b'B', b'M', ..] if is_general || op == "DecodeBmp" => codecs::bmp(bytes, channels)?,
            _ if op == "DecodeBmp" => return Err(invalid!("the contents are not a BMP")),
            [0xff, 0xd8, 0xff, ..] => codecs::jpeg(bytes, channels, scale, recovers)?,
            [0x89, b'P', b'N', b'G', ..] if !is_cropped => codecs::png(bytes, channels, dtype != DType::U8)?,
            [b'G', b'I', b'F', b'8', ..] if !is_cropped => {
                require!(matches!(channels, 0 | 3), "a GIF has 3 channels, not {channels}")?;
                let frames = codecs::gif(bytes, if is_general && !expands { 1 } else { usize::MAX })?;
                require!(expands || frames.shape()[0] == 1, "{op} cannot give the frames {frames:?}; use DecodeGif")?;
                if expands { frames } else { frames.window(0, &frames.shape()[1..]) }
            }
            [b'R', b'I', b'F', b'F', ..] if is_general && bytes.get(8..12) == Some(b"WEBP") => {
                return Err(error!(Unimplemented, "Tenrill does not decode WebP; convert the image to PNG or JPEG"));
            }
            _ => return Err(invalid!("the contents are in no format that {op} reads")),
        };
        match inputs.get(1) {
            Some(window) => cropped(&image, window),
            None if op == "DecodeGif" && image.rank() == 3 => Ok(image.window(0, &[&[1], image.shape()].concat())),
            None => converted(image, dtype),
        }
    })
}

fn jpeg_shape(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        let sizes = codecs::jpeg_header(inputs[0].to_scalar::<TString>("the contents")?)?.shape;
        Tensor::from_integers(dtype, &[3], sizes.map(|size| size as i64))
    })
}
