//! WAV files of 16-bit PCM.

use bytes::{Buf, BufMut};

use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{DType, Dim, PartialShape, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("DecodeWav", decode_shape, decode),
    Op::new("EncodeWav", encode_shape, |_| kernel(encode)),
]);

const FULL_SCALE: f32 = 32768.0;
const PCM: u16 = 1;
const HEADER_BYTES: usize = 44;

/// The wanted numbers of samples and of channels; `None` for what the file has.
fn wanted(node: &NodeView) -> Result<[Option<usize>; 2]> {
    let size = |name| if node.attr::<i64>(name)? == -1 { Ok(None) } else { node.attr(name).map(Some) };
    Ok([size("desired_samples")?, size("desired_channels")?])
}

fn decode_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<0>("the contents")?;
    node.set(0, wanted(node)?.map(Dim::from))?;
    node.set(1, PartialShape::SCALAR)
}

/// The number of channels, the sample rate, and the samples' bytes.
fn parse(file: &[u8]) -> Result<(usize, u32, &[u8])> {
    require!(file.starts_with(b"RIFF") && file.get(8..12) == Some(b"WAVE"), "this is not a WAV file")?;
    let (mut rest, mut format) = (&file[12..], None);
    while let Some((name, mut size)) = rest.split_off(..4).zip(rest.split_off(..4)) {
        let size = size.get_u32_le() as usize;
        let mut chunk = rest
            .split_off(..size)
            .ok_or_else(|| invalid!("the WAV file's '{}' chunk is cut short", name.escape_ascii()))?;
        match (name, format) {
            (b"fmt ", _) if chunk.len() >= 16 => {
                let (encoding, channels, rate) = (chunk.get_u16_le(), chunk.get_u16_le(), chunk.get_u32_le());
                let bits = (&chunk[6..]).get_u16_le();
                require!(
                    encoding == PCM && bits == 16 && channels > 0,
                    "only 16-bit PCM can be read, not format {encoding} with {bits} bits and {channels} channels"
                )?;
                format = Some((usize::from(channels), rate));
            }
            (b"data", Some((channels, rate))) => return Ok((channels, rate, chunk)),
            // A chunk of odd size is padded.
            _ => rest = rest.get(size % 2..).unwrap_or_default(),
        }
    }
    Err(invalid!("the WAV file has no format, or no data after it"))
}

fn decode(setup: &Setup) -> Result<Kernel> {
    let [samples, channels] = wanted(setup)?;
    kernel(move |inputs| {
        let (own_channels, rate, data) = parse(inputs[0].to_scalar::<TString>("the contents")?)?;
        let (frames, channels) = (data.as_chunks::<2>().0.chunks_exact(own_channels), channels.unwrap_or(own_channels));
        let mut audio = Tensor::zeros(DType::F32, &[samples.unwrap_or(frames.len()), channels])?;
        let value = |&bytes: &[u8; 2]| f32::from(i16::from_le_bytes(bytes)) / FULL_SCALE;
        if channels == own_channels {
            let whole_frames = &data.as_chunks().0[..frames.len() * channels];
            audio.values_mut().iter_mut().zip(whole_frames).for_each(|(out, bytes)| *out = value(bytes));
        } else {
            // Further channels repeat the last one.
            for (row, frame) in audio.values_mut().chunks_mut(channels.max(1)).zip(frames) {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(channel, out)| *out = value(&frame[channel.min(own_channels - 1)]));
            }
        }
        Ok([audio, Tensor::scalar(rate.cast_signed())?])
    })
}

fn encode_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<2>("the audio")?;
    node.set(0, node.shape(1).with_rank::<0>("the sample rate")?)
}

fn encode(inputs: &mut Inputs) -> Result<Tensor> {
    let ([_, channels], rate) = (inputs[0].dims("the audio")?, *inputs[1].to_scalar::<i32>("the sample rate")?);
    let fits = rate > 0
        && (1..=u16::MAX.into()).contains(&channels)
        && inputs[0].len() < (u32::MAX as usize - HEADER_BYTES) / 2;
    require!(fits, "a WAV file cannot hold {:?} at {rate} Hz", inputs[0])?;
    let (size, frame) = (2 * inputs[0].len(), 2 * channels as u32);
    Tensor::scalar(TString::build(HEADER_BYTES + size, |mut file| {
        file.put_slice(b"RIFF");
        file.put_u32_le((HEADER_BYTES - 8 + size) as u32);
        file.put_slice(b"WAVEfmt \x10\0\0\0");
        [PCM, channels as u16].into_iter().for_each(|field| file.put_u16_le(field));
        [rate as u32, frame.wrapping_mul(rate as u32)].into_iter().for_each(|field| file.put_u32_le(field));
        [frame as u16, 16].into_iter().for_each(|field| file.put_u16_le(field));
        file.put_slice(b"data");
        file.put_u32_le(size as u32);
        vectorized!(_ => for (out, sample) in file.as_chunks_mut().0.iter_mut().zip(inputs[0].values::<f32>()) {
            *out = ((sample * FULL_SCALE).round() as i16).to_le_bytes();
        });
    })?)
}
