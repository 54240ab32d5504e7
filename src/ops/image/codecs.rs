//! Readers of PNG, JPEG, GIF and BMP files. Each gives `[height, width, channels]`, and GIF a frame axis in front.

use std::fmt::Display;
use std::io::Cursor;

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::{DecoderOptions, JpegScale};
use zune_jpeg::JpegDecoder;

use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor, element_count};

/// The most samples that one file may decode to.
const MOST_SAMPLES: usize = 1 << 29;

fn corrupt(reason: impl Display) -> Error {
    invalid!("cannot decode the image: {reason}")
}

fn canvas(dtype: DType, shape: &[usize]) -> Result<Tensor> {
    let count = element_count(shape)?;
    require!(
        (1..=MOST_SAMPLES).contains(&count),
        "an image must have from 1 to {MOST_SAMPLES} samples, not {shape:?}"
    )?;
    Tensor::zeros(dtype, shape)
}

/// Grey or colour pixels, with or without alpha, as `channels` channels. `luma` makes grey of a colour.
fn with_channels<T: crate::tensor::Element + Copy>(
    image: Tensor,
    channels: usize,
    opaque: T,
    luma: fn([T; 3]) -> T,
) -> Result<Tensor> {
    let [height, width, own] = image.dims("the image")?;
    if channels == 0 || channels == own {
        return Ok(image);
    }
    Tensor::build::<T>(&[height, width, channels], |output| {
        for (out, pixel) in output.chunks_exact_mut(channels).zip(image.values::<T>().chunks_exact(own)) {
            let color = pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
            let alpha = if own.is_multiple_of(2) { pixel[own - 1] } else { opaque };
            match out {
                [grey] => *grey = luma(color),
                _ => out.copy_from_slice(&[color[0], color[1], color[2], alpha][..channels]),
            }
        }
        Ok(())
    })
}

/// The weighted sum of the channels, with weights out of 2¹⁵.
fn weighted([red, green, blue]: [u32; 3]) -> u32 {
    9797 * red + 19234 * green + 3737 * blue
}

/// The samples are uint16 if `is_wide`, and otherwise uint8.
pub fn png(bytes: &[u8], channels: usize, is_wide: bool) -> Result<Tensor> {
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: 2 * MOST_SAMPLES });
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    let mut reader = decoder.read_info().map_err(corrupt)?;
    let ((color, depth), (width, height)) = (reader.output_color_type(), reader.info().size());
    let is_plain_with_key = reader.info().trns.is_some() && reader.info().color_type != png::ColorType::Indexed;
    let channels = if channels == 0 && is_plain_with_key { color.samples() - 1 } else { channels };
    let (shape, has_words) = ([height as usize, width as usize, color.samples()], depth == png::BitDepth::Sixteen);
    let mut image = canvas(if has_words { DType::U16 } else { DType::U8 }, &shape)?;
    reader.next_frame(image.bytes_mut()).map_err(corrupt)?;
    let image = if has_words {
        image.values_mut::<u16>().iter_mut().for_each(|word| *word = u16::from_be(*word));
        with_channels(image, channels, u16::MAX, |color| ((weighted(color.map(u32::from)) + (1 << 14)) >> 15) as u16)?
    } else {
        with_channels(image, channels, u8::MAX, |color| (weighted(color.map(u32::from)) >> 15) as u8)?
    };
    match (has_words, is_wide) {
        (true, false) => Tensor::collect(image.shape(), image.values::<u16>().iter().map(|word| (word >> 8) as u8)),
        (false, true) => Tensor::collect(image.shape(), image.bytes().iter().map(|&byte| u16::from(byte) * 0x101)),
        _ => Ok(image),
    }
}

/// The height, width and components that the headers state. Unlike a decoder, this builds no tables.
pub fn jpeg_shape(bytes: &[u8]) -> Result<[usize; 3]> {
    const START_OF_SCAN: u8 = 0xda;
    let (mut rest, mut shape) = (bytes.strip_prefix(&[0xff, 0xd8]).ok_or_else(|| corrupt("it is no JPEG"))?, None);
    let word = |high: u8, low: u8| usize::from(u16::from_be_bytes([high, low]));
    loop {
        rest = match *rest {
            [0xff, START_OF_SCAN, ..] => return shape.ok_or_else(|| corrupt("it has no frame")),
            // The markers that have a length. Of those from 0xc0 to 0xcf, all but three start a frame.
            [0xff, marker @ (0xc0..=0xcf | 0xdb..=0xfe), high, low, ref body @ ..] => {
                if let (0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf, &[_, a, b, c, d, components, ..]) =
                    (marker, body)
                {
                    let sizes = [word(a, b), word(c, d), components.into()];
                    require!(
                        shape.replace(sizes).is_none() && !sizes.contains(&0),
                        "a JPEG must have one frame, with pixels"
                    )?;
                }
                body.get(word(high, low).saturating_sub(2)..).unwrap_or_default()
            }
            [_, ref after @ ..] => after,
            [] => return Err(corrupt("its header is cut short")),
        };
    }
}

pub fn jpeg(bytes: &[u8], channels: usize, scale: Option<JpegScale>, recovers: bool) -> Result<Tensor> {
    require!(channels != 4, "a JPEG has 1 or 3 channels, not 4")?;
    let [.., own] = jpeg_shape(bytes)?;
    let is_grey = own == 1 || (channels == 1 && own == 3);
    let options = DecoderOptions::default()
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(if is_grey { ColorSpace::Luma } else { ColorSpace::RGB })
        .jpeg_set_scale(scale)
        .set_strict_mode(!recovers);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(corrupt)?;
    let (width, height) = decoder.output_dimensions().ok_or_else(|| corrupt("it has no frame"))?;
    let mut image = canvas(DType::U8, &[height, width, if is_grey { 1 } else { 3 }])?;
    decoder.decode_into(image.bytes_mut()).map_err(corrupt)?;
    with_channels(image, channels, u8::MAX, |color| (weighted(color.map(u32::from)) >> 15) as u8)
}

/// Up to `most` frames in colour, each drawn over the one before.
pub fn gif(bytes: &[u8], most: usize) -> Result<Tensor> {
    let mut decoder = gif::DecodeOptions::new().read_info(bytes).map_err(corrupt)?;
    let (height, width) = (usize::from(decoder.height()), usize::from(decoder.width()));
    let (common, mut screen) =
        (decoder.global_palette().unwrap_or_default().to_vec(), canvas(DType::U8, &[height, width, 3])?);
    let mut frames = Vec::new();
    while frames.len() / screen.len() < most
        && let Some(frame) = decoder.read_next_frame().map_err(corrupt)?
    {
        require!(frames.len() + screen.len() <= MOST_SAMPLES, "an animation may have at most {MOST_SAMPLES} samples")?;
        let palette = frame.palette.as_deref().unwrap_or(&common).as_chunks::<3>().0;
        let rows = screen.bytes_mut().as_chunks_mut::<3>().0.chunks_exact_mut(width).skip(frame.top.into());
        for (row, indices) in rows.zip(frame.buffer.chunks_exact(usize::from(frame.width).max(1))) {
            for (pixel, &index) in
                row.iter_mut().skip(frame.left.into()).zip(indices).filter(|pair| Some(*pair.1) != frame.transparent)
            {
                *pixel = *palette.get(usize::from(index)).ok_or_else(|| corrupt("a colour is not in its palette"))?;
            }
        }
        frames.extend_from_slice(screen.bytes());
    }
    require!(!frames.is_empty(), "the GIF has no frames")?;
    Tensor::vector(&frames)?.reshaped(&[frames.len() / screen.len(), height, width, 3])
}

/// An uncompressed bitmap of 8, 24 or 32 bits a pixel.
pub fn bmp(bytes: &[u8], channels: usize) -> Result<Tensor> {
    let header = bytes.first_chunk::<32>().ok_or_else(|| corrupt("its header is cut short"))?;
    let [start, width, height] = [10, 18, 22].map(|at| i32::from_le_bytes([0, 1, 2, 3].map(|byte| header[at + byte])));
    let own = usize::from(u16::from_le_bytes([header[28], header[29]])) / 8;
    require!(matches!(own, 1 | 3 | 4) && width > 0, "a BMP must have a width, and 1, 3 or 4 channels, not {own}")?;
    let (rows, line) = (height.unsigned_abs() as usize, width as usize * own);
    let stored = bytes.get(start as usize..).and_then(|rest| rest.get(..line.next_multiple_of(4).checked_mul(rows)?));
    let stored = stored.ok_or_else(|| corrupt("its pixels are cut short"))?;
    let mut image = canvas(DType::U8, &[rows, width as usize, own])?;
    for (row, out) in image.bytes_mut().chunks_exact_mut(line).enumerate() {
        out.copy_from_slice(
            &stored[if height > 0 { rows - 1 - row } else { row } * line.next_multiple_of(4)..][..line],
        );
        out.chunks_exact_mut(own).for_each(|pixel| pixel[..own.min(3)].reverse());
    }
    with_channels(image, channels, u8::MAX, |color| color[0])
}
