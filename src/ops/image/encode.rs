//! The ops that encode images.

use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, Encoder, PixelDensity, PixelDensityUnit, SamplingFactor};

use crate::error::{Error, Result};
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::scalar;
use crate::pool;
use crate::tensor::{DType, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("EncodePng", png_shape, encode_png),
    Op::new("EncodeJpeg", jpeg_shape, encode_jpeg),
    Op::new("EncodeJpegVariableQuality", jpeg_shape, encode_jpeg),
]);

/// Up to this size, a search for repeats saves too little to pay for clearing its tables, unless a level asks for it.
const FEW_BYTES: usize = 256;

fn failed(reason: impl std::fmt::Display) -> Error {
    invalid!("cannot encode the image: {reason}")
}

fn png_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(0).with_rank_at_least(3, "the images")?.map(|sizes| Ok(sizes[..sizes.len() - 3].into()))?)
}

fn png_file(image: &Tensor, level: i64) -> Result<TString> {
    use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let ([height, width, channels], mut file) = (image.dims("the image")?, Vec::new());
    let mut encoder =
        png::Encoder::new(&mut file, width.try_into().map_err(failed)?, height.try_into().map_err(failed)?);
    encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels - 1]);
    encoder.set_deflate_compression(match level {
        0 => png::DeflateCompression::NoCompression,
        -1 if image.byte_len() <= FEW_BYTES => png::DeflateCompression::FdeflateUltraFast,
        _ => png::DeflateCompression::Level(level.try_into().unwrap_or(6)),
    });
    let mut samples = image.clone();
    if image.dtype() == DType::U16 {
        encoder.set_depth(png::BitDepth::Sixteen);
        samples = Tensor::collect(image.shape(), image.values::<u16>().iter().map(|word| word.to_be()))?;
    }
    encoder.write_header().and_then(|mut writer| writer.write_image_data(samples.bytes())).map_err(failed)?;
    Ok(TString::new(file))
}

fn encode_png(setup: &Setup) -> Result<Kernel> {
    let level = setup.attr("compression")?;
    require!((-1..=9).contains(&level), "compression must be from -1 to 9, not {level}")?;
    kernel(move |inputs| {
        let images = &inputs[0];
        let Some((batch, shape @ [(1..), (1..), 1..=4])) = images.shape().split_last_chunk::<3>() else {
            return Err(invalid!("the images must have pixels, of 1 to 4 channels, unlike {images:?}"));
        };
        let size = shape.iter().product::<usize>();
        Tensor::build(batch, |files| {
            pool::try_rows(files, 1, size * 16, |first, files| {
                (first..).zip(files).try_for_each(|(index, file)| {
                    png_file(&images.window(index * size, shape), level).map(|made| *file = made)
                })
            })
        })
    })
}

fn jpeg_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<3>("the image")?;
    scalar(node)
}

fn density(node: &NodeView) -> Result<PixelDensity> {
    let unit = if node.attr_or("density_unit", "in")? == "in" {
        PixelDensityUnit::Inches
    } else {
        PixelDensityUnit::Centimeters
    };
    Ok(PixelDensity {
        density: (node.attr_or::<i64>("x_density", 300)? as u16, node.attr_or::<i64>("y_density", 300)? as u16),
        unit,
    })
}

fn encode_jpeg(setup: &Setup) -> Result<Kernel> {
    const XMP_NAMESPACE: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
    let (format, quality) = (setup.attr_or("format", "")?.to_owned(), setup.attr_or::<i64>("quality", 0)?);
    let (is_progressive, optimizes) = (setup.attr_or("progressive", false)?, setup.attr_or("optimize_size", false)?);
    let sampling =
        if setup.attr_or("chroma_downsampling", true)? { SamplingFactor::F_2_2 } else { SamplingFactor::F_1_1 };
    let (density, metadata) = (density(setup)?, setup.attr_or::<&[u8]>("xmp_metadata", b"")?.to_vec());
    kernel(move |inputs| {
        let [height, width, channels] = inputs[0].dims("the image")?;
        let quality =
            inputs.get(1).map_or(Ok(quality), |given| given.to_scalar::<i32>("quality").map(|&given| given.into()))?;
        require!((0..=100).contains(&quality), "quality must be from 0 to 100, not {quality}")?;
        let color = match (channels, format.as_str()) {
            (1, "" | "grayscale") => ColorType::Luma,
            (3, "" | "rgb") => ColorType::Rgb,
            _ => return Err(invalid!("the format '{format}' cannot hold {channels} channels")),
        };
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, quality.max(1) as u8);
        encoder.set_density(density);
        encoder.set_sampling_factor(sampling);
        encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
        encoder.set_progressive(is_progressive);
        encoder.set_optimized_huffman_tables(optimizes);
        if !metadata.is_empty() {
            encoder.add_app_segment(1, [XMP_NAMESPACE, &metadata].concat()).map_err(failed)?;
        }
        encoder
            .encode(inputs[0].bytes(), width.try_into().map_err(failed)?, height.try_into().map_err(failed)?, color)
            .map_err(failed)?;
        Tensor::scalar(TString::new(file))
    })
}
