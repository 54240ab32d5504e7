//! Reads a version 2 checkpoint: an index, and shards of raw tensor data.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bytes::Buf;
use prost::encoding::decode_varint;

use super::table::{self, Table};
use super::{Format, Listing, Slice, damaged, decode, stored_shape, verifies};
use crate::error::Result;
use crate::files::with_suffix;
use crate::proto::bundle_header_proto::Endianness;
use crate::proto::{BundleEntryProto, BundleHeaderProto};
use crate::tensor::{DType, TString, Tensor, element_count};

/// Data is checksummed in pieces, while each is still in cache from being read.
const PIECE_BYTES: usize = 256 << 10;

pub struct Bundle {
    prefix: PathBuf,
    pub shards: i32,
    /// Without the header.
    pub entries: Table,
}

pub fn index_path(prefix: &Path) -> PathBuf {
    with_suffix(prefix, ".index")
}

pub fn shard_path(prefix: &Path, shard: i32, shards: i32) -> PathBuf {
    with_suffix(prefix, &format!(".data-{shard:05}-of-{shards:05}"))
}

/// Checksums cover each string's length as a fixed-width integer.
pub fn lengths_crc(lengths: impl Iterator<Item = u64>) -> u32 {
    lengths.fold(0, |crc, length| {
        crc32c::crc32c_append(crc, &length.to_le_bytes()[..if length >> 32 == 0 { 4 } else { 8 }])
    })
}

pub fn decode_entry(encoded: &[u8]) -> Result<BundleEntryProto> {
    decode("entry", encoded)
}

impl Bundle {
    pub fn open(prefix: &Path) -> Result<Self> {
        let path = index_path(prefix);
        let mut entries = table::open(&path)?;
        let header =
            entries.remove(&[][..]).ok_or_else(|| damaged(format_args!("{} has no header", path.display())))?;
        let header: BundleHeaderProto = decode("header", &header)?;
        if header.endianness() == Endianness::Big {
            return Err(error!(Unimplemented, "{} was written on a big-endian machine", path.display()));
        }
        Ok(Self { prefix: prefix.to_owned(), shards: header.num_shards, entries })
    }

    fn entry(&self, key: &[u8]) -> Result<Option<BundleEntryProto>> {
        self.entries.get(key).map(|encoded| decode_entry(encoded)).transpose()
    }
}

impl Format for Bundle {
    fn names(&self) -> Vec<&[u8]> {
        self.entries.keys().map(Vec::as_slice).filter(|key| key[0] != 0).collect()
    }

    fn listing(&self, name: &[u8]) -> Result<Option<Listing>> {
        let Some(entry) = self.entry(name)? else { return Ok(None) };
        let (shape, mut slices) =
            (stored_shape(entry.shape.as_ref())?, Vec::from_iter(entry.slices.iter().map(Slice::from_proto)));
        if slices.is_empty() {
            slices.push(Slice::whole(shape.len()));
        }
        Ok(Some(Listing { dtype: DType(entry.dtype), shape, slices }))
    }

    fn piece(&self, name: &[u8], _: &Listing, slice: &Slice) -> Result<Tensor> {
        let entry = match self.entry(&slice.key(name))? {
            Some(entry) => entry,
            None => self
                .entry(name)?
                .filter(|entry| entry.slices.is_empty())
                .ok_or_else(|| damaged("a slice is missing"))?,
        };
        let path = shard_path(&self.prefix, entry.shard_id, self.shards);
        read_data(&path, &entry).map_err(|error| error.within(path.display()))
    }
}

fn read_data(path: &Path, entry: &BundleEntryProto) -> Result<Tensor> {
    let (dtype, shape, mut file) = (DType(entry.dtype), stored_shape(entry.shape.as_ref())?, File::open(path)?);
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
    if verifies(crc, entry.crc32c) { Ok(tensor) } else { Err(damaged("the checksum is wrong")) }
}

/// Strings are their lengths as varints, a checksum of the lengths, and then their bytes. Returns the checksum
/// of the whole.
fn decode_strings(mut bytes: &[u8], shape: &[usize]) -> Result<(Tensor, u32)> {
    let lengths = (0..element_count(shape)?)
        .map(|_| decode_varint(&mut bytes).map_err(|_| damaged("a string's length is malformed")));
    let lengths = lengths.collect::<Result<Vec<u64>>>()?;
    let crc = crc32c::crc32c_append(lengths_crc(lengths.iter().copied()), bytes);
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
