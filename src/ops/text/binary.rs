//! Strings as binary data: raw numbers, base64, compressed streams and serialised tensors.

use std::io::Read;

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::each::{map, owned, rewrite};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{scalar, unchanged, unknown};
use crate::proto::{self, TensorProto};
use crate::tensor::{DType, Dim, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("DecodeRaw", raw_shape, decode_raw),
    Op::new("DecodePaddedRaw", raw_shape, decode_raw),
    Op::new("EncodeBase64", unchanged, encode_base64),
    Op::new("DecodeBase64", unchanged, decode_base64),
    Op::new("DecodeCompressed", unchanged, decompress),
    Op::new("ParseTensor", unknown, parse_tensor),
    Op::new("SerializeTensor", scalar, |_| {
        kernel(|inputs| {
            let encode = if inputs[0].dtype() == DType::STRING { Tensor::to_proto } else { Tensor::to_proto_content };
            Tensor::scalar(owned(&proto::encode(&encode(&inputs[0])?)?)?)
        })
    }),
]);

/// The most bytes that one string may inflate to.
const MOST_INFLATED: u64 = 1 << 30;

fn raw_shape(node: &mut Inference) -> Result<()> {
    let length = if node.inputs.len() > 1 { node.size_in(1, "fixed_length")? } else { Dim::UNKNOWN };
    let count = length.get().map(|length| value_count(length, node.output_dtypes[0])).transpose()?;
    node.set(0, node.shape(0).concat(&[count].into()))
}

fn value_count(length: usize, dtype: DType) -> Result<usize> {
    require!(length.is_multiple_of(dtype.size()), "{length} bytes are no whole number of {dtype} values")?;
    Ok(length / dtype.size())
}

fn decode_raw(setup: &Setup) -> Result<Kernel> {
    let (dtype, size) = (setup.output_dtypes[0], setup.output_dtypes[0].size());
    let swapped = if setup.attr("little_endian")? { 1 } else { size / if dtype.is_complex() { 2 } else { 1 } };
    kernel(move |inputs| {
        let texts = inputs[0].values::<TString>();
        let length = match inputs.get(1) {
            Some(fixed) => {
                let length = *fixed.to_scalar::<i32>("fixed_length")?;
                require!(length > 0, "fixed_length must be positive, not {length}").map(|()| length as usize)?
            }
            None => {
                let length = texts.first().map_or(0, |text| text.len());
                require!(
                    texts.iter().all(|text| text.len() == length),
                    "all strings must have the first's {length} bytes"
                )?;
                length
            }
        };
        let mut output = Tensor::zeros(dtype, &[inputs[0].shape(), &[value_count(length, dtype)?]].concat())?;
        for (row, text) in output.bytes_mut().chunks_exact_mut(length.max(1)).zip(texts) {
            let kept = text.len().min(length);
            row[..kept].copy_from_slice(&text[..kept]);
            if swapped > 1 {
                row.chunks_exact_mut(swapped).for_each(<[u8]>::reverse);
            }
        }
        output.with_valid_bools()
    })
}

fn encode_base64(setup: &Setup) -> Result<Kernel> {
    let pads = setup.attr("pad")?;
    let engine = GeneralPurpose::new(&URL_SAFE, GeneralPurposeConfig::new().with_encode_padding(pads));
    kernel(move |inputs| {
        map(&inputs[0], |bytes| {
            let length = base64::encoded_len(bytes.len(), pads).unwrap_or(usize::MAX);
            TString::build(length, |text| _ = engine.encode_slice(bytes, text))
        })
    })
}

fn decode_base64(_: &Setup) -> Result<Kernel> {
    let lenient = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&URL_SAFE, lenient.with_decode_padding_mode(DecodePaddingMode::Indifferent));
    kernel(move |inputs| {
        rewrite(&inputs[0], |text, out| {
            engine.decode_vec(text, out).map_err(|error| invalid!("the input is not web-safe base64: {error}"))
        })
    })
}

fn decompress(setup: &Setup) -> Result<Kernel> {
    let open: fn(&[u8]) -> Box<dyn Read + '_> = match setup.attr("compression_type")? {
        "" => return kernel(|inputs| Ok(inputs.take(0))),
        "ZLIB" => |bytes| Box::new(ZlibDecoder::new(bytes)),
        "GZIP" => |bytes| Box::new(MultiGzDecoder::new(bytes)),
        other => return Err(invalid!("compression_type must be empty, ZLIB or GZIP, not '{other}'")),
    };
    kernel(move |inputs| {
        rewrite(&inputs[0], |bytes, out| match open(bytes).take(MOST_INFLATED + 1).read_to_end(out) {
            Ok(length) if length as u64 > MOST_INFLATED => {
                Err(error!(ResourceExhausted, "a string inflates to more than {MOST_INFLATED} bytes"))
            }
            // A stream that is cut short gives what it holds.
            Err(error) if error.kind() != std::io::ErrorKind::UnexpectedEof => {
                Err(error!(DataLoss, "cannot inflate: {error}"))
            }
            _ => Ok(()),
        })
    })
}

fn parse_tensor(setup: &Setup) -> Result<Kernel> {
    let dtype: DType = setup.output_dtypes[0];
    kernel(move |inputs| {
        let bytes: &[u8] = inputs[0].to_scalar::<TString>("the serialized tensor")?;
        let tensor = Tensor::from_proto(&proto::decode::<TensorProto>("TensorProto", bytes)?)?;
        require!(tensor.dtype() == dtype, "the serialized tensor is {tensor:?}, but out_type is {dtype}")
            .map(|()| tensor)
    })
}
