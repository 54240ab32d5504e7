//! Readers of PNG, JPEG, GIF and BMP files. Each gives `[height, width, channels]`, and GIF a frame axis in front.

use std::fmt::Display;
use std::io::Cursor;

use memchr::memmem;
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::{DecoderOptions, JpegScale};
use zune_jpeg::JpegDecoder;

use crate::compute::rows::scratch;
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
    luma: impl Fn([T; 3]) -> T,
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

fn luma_of_bytes(color: [u8; 3]) -> u8 {
    (weighted(color.map(u32::from)) >> 15) as u8
}

/// As libpng does, weighs the channels as light, which samples up to `full` encode with the power `gamma`.
fn luma_with_gamma(gamma: f64, full: u16) -> impl Fn([u16; 3]) -> u16 {
    let table = |power: f64| {
        Vec::from_iter(
            (0..=full).map(|level| ((f64::from(level) / f64::from(full)).powf(power) * f64::from(full)).round() as u16),
        )
    };
    let (to_light, from_light) = (table(gamma.recip()), table(gamma));
    move |color| match color {
        [red, green, blue] if red == green && green == blue => red,
        _ => from_light[(weighted(color.map(|level| to_light[usize::from(level)].into())) as usize + (1 << 14)) >> 15],
    }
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
    let gamma = reader.info().gamma().map(|gamma| f64::from(gamma.into_value()));
    let gamma = gamma.filter(|&gamma| channels == 1 && gamma > 0.0 && !(0.95..=1.05).contains(&gamma));
    let image = if has_words {
        image.values_mut::<u16>().iter_mut().for_each(|word| *word = u16::from_be(*word));
        match gamma.map(|gamma| luma_with_gamma(gamma, u16::MAX)) {
            Some(luma) => with_channels(image, channels, u16::MAX, luma),
            None => with_channels(image, channels, u16::MAX, |color| {
                ((weighted(color.map(u32::from)) + (1 << 14)) >> 15) as u16
            }),
        }
    } else {
        match gamma.map(|gamma| luma_with_gamma(gamma, u8::MAX.into())) {
            Some(luma) => with_channels(image, channels, u8::MAX, |color| luma(color.map(u16::from)) as u8),
            None => with_channels(image, channels, u8::MAX, luma_of_bytes),
        }
    }?;
    match (has_words, is_wide) {
        (true, false) => Tensor::collect(image.shape(), image.values::<u16>().iter().map(|word| (word >> 8) as u8)),
        (false, true) => Tensor::collect(image.shape(), image.bytes().iter().map(|&byte| u16::from(byte) * 0x101)),
        _ => Ok(image),
    }
}

pub struct JpegHeader<'a> {
    /// The height, width and components.
    pub shape: [usize; 3],
    /// Adobe's programs store inks inverted.
    is_adobes: bool,
    /// The rest of the file.
    scans: &'a [u8],
}

/// Unlike a decoder, this builds no tables.
pub fn jpeg_header(bytes: &[u8]) -> Result<JpegHeader<'_>> {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = bytes.strip_prefix(&[0xff, 0xd8]).ok_or_else(|| corrupt("it is no JPEG"))?;
    let (mut shape, mut is_adobes) = (None, false);
    let word = |high: u8, low: u8| usize::from(u16::from_be_bytes([high, low]));
    loop {
        rest = match *rest {
            [0xff, START_OF_SCAN, ref scans @ ..] => {
                return Ok(JpegHeader { shape: shape.ok_or_else(|| corrupt("it has no frame"))?, is_adobes, scans });
            }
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
                is_adobes |= marker == 0xee && body.starts_with(b"Adobe");
                body.get(word(high, low).saturating_sub(2)..).unwrap_or_default()
            }
            [_, ref after @ ..] => after,
            [] => return Err(corrupt("its header is cut short")),
        };
    }
}

pub fn jpeg(bytes: &[u8], channels: usize, scale: Option<JpegScale>, recovers: bool) -> Result<Tensor> {
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    require!(channels != 4, "a JPEG has 1 or 3 channels, not 4")?;
    let JpegHeader { shape: [.., own], is_adobes, scans } = jpeg_header(bytes)?;
    // As in libjpeg, damage within a whole file is passed over.
    if !recovers && memmem::rfind(scans, &END_OF_IMAGE).is_none() {
        return Err(corrupt("it is cut short"));
    }
    let options = DecoderOptions::default()
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_scale(scale)
        .set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(corrupt)?;
    let space = match decoder.input_colorspace() {
        _ if own == 1 => ColorSpace::Luma,
        Some(ColorSpace::YCbCr) if channels == 1 => ColorSpace::Luma,
        Some(ColorSpace::CMYK) if !is_adobes => ColorSpace::CMYK,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let (width, height) = decoder.output_dimensions().ok_or_else(|| corrupt("it has no frame"))?;
    let mut image = canvas(DType::U8, &[height, width, space.num_components()])?;
    decoder.decode_into(image.bytes_mut()).map_err(corrupt)?;
    if space == ColorSpace::CMYK {
        let light =
            |&[c, m, y, black]: &[u8; 4]| [c, m, y].map(|ink| (u16::from(!ink) * u16::from(!black) / 255) as u8);
        image = Tensor::collect(&[height, width, 3], image.bytes().as_chunks().0.iter().flat_map(light))?;
    }
    with_channels(image, channels, u8::MAX, luma_of_bytes)
}

/// The number of frames, up to `most`, and their largest height and width, which TensorFlow takes for the screen's.
fn gif_sizes(bytes: &[u8], most: usize) -> Result<[usize; 3]> {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    let (mut decoder, [mut count, mut height, mut width]) = (options.read_info(bytes).map_err(corrupt)?, [0; 3]);
    // What follows the last frame is often missing or malformed.
    while count < most
        && let Ok(Some(frame)) = decoder.next_frame_info()
    {
        [count, height, width] = [count + 1, height.max(frame.height.into()), width.max(frame.width.into())];
    }
    require!(count > 0, "the GIF has no frames").map(|()| [count, height, width])
}

/// Up to `most` frames in colour, each drawn over the one before.
pub fn gif(bytes: &[u8], most: usize) -> Result<Tensor> {
    let [count, height, width] = gif_sizes(bytes, most)?;
    let (mut frames, mut indices) = (canvas(DType::U8, &[count, height, width, 3])?, scratch(height * width, 0u8)?);
    let mut decoder = gif::DecodeOptions::new().read_info(bytes).map_err(corrupt)?;
    let pixels = frames.bytes_mut().as_chunks_mut::<3>().0;
    for start in (0..pixels.len()).step_by(height * width) {
        pixels.copy_within(start.saturating_sub(height * width)..start, start);
        let frame = decoder.next_frame_info().map_err(corrupt)?.ok_or_else(|| corrupt("a frame is missing"))?.clone();
        let indices = &mut indices[..decoder.buffer_size()];
        decoder.read_into_buffer(indices).map_err(corrupt)?;
        let palette = frame.palette.as_deref().or(decoder.global_palette()).unwrap_or_default().as_chunks::<3>().0;
        let rows = pixels[start..][..height * width].chunks_exact_mut(width).skip(frame.top.into());
        for (row, indices) in rows.zip(indices.chunks_exact(usize::from(frame.width).max(1))) {
            for (pixel, &index) in
                row.iter_mut().skip(frame.left.into()).zip(indices).filter(|pair| Some(*pair.1) != frame.transparent)
            {
                *pixel = *palette.get(usize::from(index)).ok_or_else(|| corrupt("a colour is not in its palette"))?;
            }
        }
    }
    Ok(frames)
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
