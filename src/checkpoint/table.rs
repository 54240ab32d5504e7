//! The sorted key-value table (LevelDB's format) that holds a checkpoint's index.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};
use prost::encoding::decode_varint;

use super::masked;
use crate::error::{Error, Result};

const FOOTER_BYTES: usize = 48;
const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
/// After each block come its compression and its checksum.
const TRAILER_BYTES: usize = 5;
/// Snappy cannot expand data more than this.
const MOST_EXPANSION: usize = 32;

fn damaged(what: &str) -> Error {
    error!(DataLoss, "the file is damaged or cut short: {what}")
}

pub fn read(file: &Bytes) -> Result<BTreeMap<Vec<u8>, Bytes>> {
    let mut footer = file.slice(file.len().saturating_sub(FOOTER_BYTES)..);
    if footer.len() < FOOTER_BYTES || !footer.ends_with(&MAGIC.to_le_bytes()) {
        return Err(damaged("it does not end like a checkpoint's table"));
    }
    let _meta_index = (length(&mut footer)?, length(&mut footer)?);
    let mut table = BTreeMap::new();
    for (_, mut handle) in entries(block(file, &mut footer)?)? {
        table.extend(entries(block(file, &mut handle)?)?);
    }
    Ok(table)
}

fn length(bytes: &mut Bytes) -> Result<usize> {
    decode_varint(bytes)
        .ok()
        .and_then(|value| usize::try_from(value).ok())
        .ok_or_else(|| damaged("a length is malformed"))
}

fn split(bytes: &mut Bytes, count: usize) -> Result<Bytes> {
    if count <= bytes.len() { Ok(bytes.split_to(count)) } else { Err(damaged("a record reaches past its end")) }
}

/// The verified, uncompressed block at the offset and size that `handle` starts with.
fn block(file: &Bytes, handle: &mut Bytes) -> Result<Bytes> {
    let (offset, size, mut rest) = (length(handle)?, length(handle)?, file.clone());
    split(&mut rest, offset)?;
    let (contents, mut trailer) = (split(&mut rest, size)?, split(&mut rest, TRAILER_BYTES)?);
    let compression = trailer.get_u8();
    if masked(crc32c::crc32c_append(crc32c::crc32c(&contents), &[compression])) != trailer.get_u32_le() {
        return Err(damaged("a block's checksum is wrong"));
    }
    match compression {
        0 => Ok(contents),
        1 if snap::raw::decompress_len(&contents).is_ok_and(|len| len / MOST_EXPANSION <= size) => {
            snap::raw::Decoder::new()
                .decompress_vec(&contents)
                .map(Bytes::from)
                .map_err(|error| damaged(&error.to_string()))
        }
        _ => Err(damaged("a block's compression is unknown")),
    }
}

/// A block's records. Each key starts with some of the one before; a list of restart points ends the block.
fn entries(mut block: Bytes) -> Result<Vec<(Vec<u8>, Bytes)>> {
    let restarts = block.last_chunk().map(|&count| u32::from_le_bytes(count) as usize);
    let end = restarts.and_then(|restarts| block.len().checked_sub(4 * (restarts + 1)));
    block.truncate(end.ok_or_else(|| damaged("a block is too short"))?);
    let (mut key, mut entries) = (Vec::new(), Vec::new());
    while !block.is_empty() {
        let (shared, unshared, value_len) = (length(&mut block)?, length(&mut block)?, length(&mut block)?);
        key.truncate(shared);
        key.extend_from_slice(&split(&mut block, unshared)?);
        entries.push((key.clone(), split(&mut block, value_len)?));
    }
    Ok(entries)
}
