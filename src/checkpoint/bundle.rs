//! Reads a version 2 checkpoint: an index, and shards of raw tensor data. Every checksum is verified.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bytes::{Buf, Bytes};
use prost::encoding::decode_varint;

use super::{masked, table};
use crate::error::{Code, Error, Result, suggestions};
use crate::files;
use crate::graph::foreign_format;
use crate::proto::bundle_header_proto::Endianness;
use crate::proto::{self, BundleEntryProto, BundleHeaderProto};
use crate::tensor::{DType, Dims, PartialShape, TString, Tensor, element_count};

/// Data is checksummed in pieces, while each is still in cache from being read.
const PIECE_BYTES: usize = 256 << 10;

pub struct Bundle {
    prefix: PathBuf,
    shards: i32,
    entries: BTreeMap<Vec<u8>, Bytes>,
}

fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

impl Bundle {
    pub fn open(prefix: &Path) -> Result<Self> {
        let path = with_suffix(prefix, ".index");
        let index = Bytes::from(files::read(&path)?);
        let explain = |error| foreign_format(&index).map_or(error, |advice| error!(DataLoss, "this is {advice}"));
        let entries = table::read(&index).map_err(|error| explain(error).within(path.display()))?;
        let header = entries.get(&[][..]).ok_or_else(|| error!(DataLoss, "{} has no header", path.display()))?;
        let header: BundleHeaderProto =
            proto::decode("checkpoint header", &**header).map_err(|error| error.with_code(Code::DataLoss))?;
        if header.endianness() == Endianness::Big {
            return Err(error!(Unimplemented, "{} was written on a big-endian machine", path.display()));
        }
        Ok(Self { prefix: prefix.to_owned(), shards: header.num_shards, entries })
    }

    fn entry(&self, key: &[u8]) -> Result<BundleEntryProto> {
        let Some(entry) = self.entries.get(key).filter(|_| !key.is_empty()) else {
            let (name, names) =
                (String::from_utf8_lossy(key), self.entries.keys().filter_map(|key| str::from_utf8(key).ok()));
            return Err(error!(
                NotFound,
                "checkpoint {} has no tensor '{name}'{}",
                self.prefix.display(),
                suggestions(&name, names)
            ));
        };
        proto::decode("checkpoint entry", &**entry).map_err(|error| error.with_code(Code::DataLoss))
    }

    /// Reads a whole tensor. Many threads may read at once.
    pub fn read(&self, key: &[u8]) -> Result<Tensor> {
        let entry = self.entry(key)?;
        if !entry.slices.is_empty() {
            return Err(error!(Unimplemented, "'{}' is saved in slices", key.escape_ascii()));
        }
        let path = with_suffix(&self.prefix, &format!(".data-{:05}-of-{:05}", entry.shard_id, self.shards));
        read_data(&path, &entry)
            .map_err(|error| error.within(format_args!("tensor '{}' in {}", key.escape_ascii(), path.display())))
    }
}

fn damaged(what: &str) -> Error {
    error!(DataLoss, "the checkpoint is damaged or cut short: {what}")
}

fn shape_of(entry: &BundleEntryProto) -> Result<Dims> {
    let shape = entry.shape.as_ref().map_or(Ok(PartialShape::SCALAR), PartialShape::from_proto);
    shape.ok().and_then(|shape| shape.to_dims()).ok_or_else(|| damaged("the shape is invalid"))
}

fn read_data(path: &Path, entry: &BundleEntryProto) -> Result<Tensor> {
    let (dtype, shape, mut file) = (DType(entry.dtype), shape_of(entry)?, File::open(path)?);
    let (offset, size) = (entry.offset.cast_unsigned(), entry.size.cast_unsigned());
    if offset.saturating_add(size) > file.metadata()?.len() {
        return Err(damaged("the data ends early"));
    }
    file.seek(SeekFrom::Start(offset))?;
    let (tensor, crc) = match dtype {
        DType::STRING => {
            let mut bytes = Tensor::blank(DType::U8, &[size as usize])?;
            file.read_exact(bytes.bytes_mut())?;
            decode_strings(bytes.bytes(), &shape)?
        }
        _ if !dtype.is_plain() => return Err(error!(Unimplemented, "cannot restore a {dtype} tensor")),
        _ if element_count(&shape)?.checked_mul(dtype.size()) != Some(size as usize) => {
            return Err(damaged("the size does not match the shape"));
        }
        _ => {
            let (mut tensor, mut crc) = (Tensor::blank(dtype, &shape)?, 0);
            for piece in tensor.bytes_mut().chunks_mut(PIECE_BYTES) {
                file.read_exact(piece)?;
                crc = crc32c::crc32c_append(crc, piece);
            }
            (tensor.with_valid_bools()?, crc)
        }
    };
    if masked(crc) == entry.crc32c { Ok(tensor) } else { Err(damaged("the checksum is wrong")) }
}

/// Strings are their lengths as varints, a checksum of the lengths, and then their bytes. Checksums cover each
/// length as a fixed-width integer. Returns the checksum of the whole.
fn decode_strings(mut bytes: &[u8], shape: &[usize]) -> Result<(Tensor, u32)> {
    let lengths = (0..element_count(shape)?)
        .map(|_| decode_varint(&mut bytes).map_err(|_| damaged("a string's length is malformed")));
    let lengths = lengths.collect::<Result<Vec<u64>>>()?;
    let append =
        |crc, &length: &u64| crc32c::crc32c_append(crc, &length.to_le_bytes()[..if length >> 32 == 0 { 4 } else { 8 }]);
    let crc = crc32c::crc32c_append(lengths.iter().fold(0, append), bytes);
    let total = lengths.iter().try_fold(4u64, |total, &length| total.checked_add(length));
    if total != Some(bytes.len() as u64) {
        return Err(damaged("the strings' lengths do not match their size"));
    }
    bytes.advance(4);
    Ok((
        Tensor::collect(
            shape,
            lengths.iter().filter_map(|&length| bytes.split_off(..length as usize)).map(TString::new),
        )?,
        crc,
    ))
}
