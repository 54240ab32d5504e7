//! Tensors to and from `TensorProto`.

use bytes::Bytes;
use prost::encoding::{decode_varint, encode_varint};

use super::{Complex32, Complex64, DType, Dims, Element, PartialShape, TString, Tensor, element_count};
use crate::error::Result;
use crate::memory::ensure_room;
use crate::proto::TensorProto;

impl Tensor {
    /// The shape that a proto declares, without decoding its elements.
    pub fn proto_shape(proto: &TensorProto) -> Result<Dims> {
        let shape = proto.tensor_shape.as_ref().map_or(Ok(PartialShape::SCALAR), PartialShape::from_proto)?;
        shape.to_dims().ok_or_else(|| invalid!("a tensor's shape must be fully known, not {shape}"))
    }

    pub fn from_proto(proto: &TensorProto) -> Result<Self> {
        let (dtype, shape) = (DType(proto.dtype), Self::proto_shape(proto)?);
        if !proto.tensor_content.is_empty() {
            return Self::from_content(dtype, &shape, &proto.tensor_content);
        }
        let mut tensor = Self::blank(dtype, &shape)?;
        let out = &mut tensor;
        let narrow = || proto.int_val.iter().copied();
        match dtype {
            DType::F32 => fill(out, proto.float_val.iter().copied()),
            DType::F64 => fill(out, proto.double_val.iter().copied()),
            DType::I64 => fill(out, proto.int64_val.iter().copied()),
            DType::U32 => fill(out, proto.uint32_val.iter().copied()),
            DType::U64 => fill(out, proto.uint64_val.iter().copied()),
            DType::BOOL => fill(out, proto.bool_val.iter().copied()),
            DType::STRING => fill(out, proto.string_val.iter().map(TString::new)),
            DType::COMPLEX64 => {
                fill(out, proto.scomplex_val.as_chunks::<2>().0.iter().map(|z| Complex32::new(z[0], z[1])))
            }
            DType::COMPLEX128 => {
                fill(out, proto.dcomplex_val.as_chunks::<2>().0.iter().map(|z| Complex64::new(z[0], z[1])))
            }
            DType::F16 | DType::BF16 => fill(out, proto.half_val.iter().map(|&bits| bits as u16)),
            DType::I32 | DType::QI32 => fill(out, narrow()),
            DType::I16 | DType::U16 | DType::QI16 | DType::QU16 => fill(out, narrow().map(|value| value as u16)),
            DType::RESOURCE | DType::VARIANT if out.is_empty() => {}
            DType::RESOURCE | DType::VARIANT => return Err(error!(Unimplemented, "cannot decode a {dtype} constant")),
            _ if proto.float8_val.is_empty() => fill(out, narrow().map(|value| value as u8)),
            _ => fill(out, proto.float8_val.iter().copied()),
        }
        Ok(tensor)
    }

    /// Decodes raw elements. Strings are all the lengths, as varints, and then all the bytes.
    fn from_content(dtype: DType, shape: &[usize], content: &[u8]) -> Result<Self> {
        let count = element_count(shape)?;
        let mismatch =
            || invalid!("{} bytes are not the content of a {dtype} tensor of shape {shape:?}", content.len());
        if dtype != DType::STRING {
            if count.checked_mul(dtype.size()) != Some(content.len()) {
                return Err(mismatch());
            }
            let mut tensor = Self::blank(dtype, shape)?;
            tensor.bytes_mut().copy_from_slice(content);
            return tensor.with_valid_bools();
        }
        ensure_room(count.min(content.len()) * 2 * size_of::<u64>())?;
        let mut rest = content;
        let lengths: Vec<u64> =
            (0..count).map(|_| decode_varint(&mut rest).map_err(|_| mismatch())).collect::<Result<_>>()?;
        if lengths.iter().try_fold(0u64, |total, &length| total.checked_add(length)) != Some(rest.len() as u64) {
            return Err(mismatch());
        }
        Self::collect(shape, lengths.iter().filter_map(|&length| rest.split_off(..length as usize)).map(TString::new))
    }

    /// The elements as raw content, the form that `SerializeTensor` gives.
    pub fn to_proto_content(&self) -> Result<TensorProto> {
        self.ensure_room_for_proto()?;
        let content = match self.dtype() {
            DType::STRING => {
                let mut content = Vec::new();
                self.values::<TString>().iter().for_each(|text| encode_varint(text.len() as u64, &mut content));
                self.values::<TString>().iter().for_each(|text| content.extend_from_slice(text));
                content.into()
            }
            dtype if dtype.is_plain() => Bytes::copy_from_slice(self.bytes()),
            dtype => return Err(invalid!("a {dtype} tensor cannot be written to a TensorProto")),
        };
        Ok(TensorProto { tensor_content: content, ..self.proto_header() })
    }

    /// The form that readers of graphs expect: strings and the commonest scalars as lists, and the rest raw.
    pub fn to_proto(&self) -> Result<TensorProto> {
        let mut proto = self.proto_header();
        match self.dtype() {
            DType::STRING => {
                self.ensure_room_for_proto()?;
                proto.string_val = self.values::<TString>().iter().map(|text| Bytes::copy_from_slice(text)).collect();
            }
            DType::F32 if self.len() == 1 => proto.float_val = self.values().to_vec(),
            DType::F64 if self.len() == 1 => proto.double_val = self.values().to_vec(),
            DType::I32 if self.len() == 1 => proto.int_val = self.values().to_vec(),
            DType::I64 if self.len() == 1 => proto.int64_val = self.values().to_vec(),
            DType::BOOL if self.len() == 1 => proto.bool_val = self.values().to_vec(),
            _ => return self.to_proto_content(),
        }
        Ok(proto)
    }

    fn ensure_room_for_proto(&self) -> Result<()> {
        let string_bytes = |text: &TString| 2 * (size_of::<Bytes>() + text.len());
        ensure_room(match self.dtype() {
            DType::STRING => self.values().iter().map(string_bytes).sum(),
            dtype => self.len() * dtype.size(),
        })
    }

    fn proto_header(&self) -> TensorProto {
        let tensor_shape = Some(PartialShape::from(self.shape()).to_proto());
        TensorProto { dtype: self.dtype().0, tensor_shape, ..TensorProto::default() }
    }
}

/// Writes the listed values and repeats the last; an empty list means zeros.
fn fill<T: Element>(tensor: &mut Tensor, listed: impl Iterator<Item = T>) {
    let elements = tensor.values_mut();
    let written = elements.iter_mut().zip(listed).map(|(element, value)| *element = value).count();
    let last = elements[..written].last().cloned().unwrap_or_default();
    elements[written..].fill(last);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::text;

    fn decode(text: &str) -> Result<Tensor> {
        Tensor::from_proto(&text::parse(text)?)
    }

    #[test]
    fn a_short_list_repeats_its_last_value() -> Result<()> {
        let shape = "tensor_shape { dim { size: 4 } }";
        assert_eq!(decode(&format!("dtype: DT_INT8 {shape} int_val: [1, -2]"))?.values::<i8>(), [1, -2, -2, -2]);
        assert_eq!(decode(&format!("dtype: DT_FLOAT {shape}"))?.values::<f32>(), [0.0; 4]);
        Ok(())
    }

    #[test]
    fn both_forms_round_trip() -> Result<()> {
        let strings = Tensor::vector(&[TString::new(""), TString::new([7; 200])])?;
        for tensor in [strings, Tensor::scalar(1.5f32)?, Tensor::vector(&[Complex64::new(1.0, 2.0)])?] {
            assert_eq!(Tensor::from_proto(&tensor.to_proto()?)?, tensor);
            assert_eq!(Tensor::from_proto(&tensor.to_proto_content()?)?, tensor);
        }
        Ok(())
    }

    #[test]
    fn content_must_match_the_shape() {
        assert!(decode("dtype: DT_FLOAT tensor_content: 'abc'").is_err());
        assert!(decode(r"dtype: DT_STRING tensor_content: '\005abc'").is_err());
        assert!(decode("dtype: DT_FLOAT tensor_shape { dim { size: -1 } }").is_err());
    }
}
