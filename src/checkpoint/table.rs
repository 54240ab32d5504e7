//! The sorted key-value table (LevelDB's format) that holds a checkpoint's index.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::{Buf, Bytes};
use prost::encoding::{decode_varint, encode_varint};

use super::{damaged, masked, verifies};
use crate::error::Result;
use crate::files;
use crate::graph::foreign_format;
use crate::memory::{ensure_growth, ensure_room};

const FOOTER_BYTES: usize = 48;
const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
/// After each block come its compression and its checksum.
const TRAILER_BYTES: usize = 5;
/// Snappy cannot expand data more than this. Nor do shared prefixes, as every sixteenth key is written whole.
const MOST_EXPANSION: usize = 32;

pub type Table = BTreeMap<Vec<u8>, Bytes>;

/// Reads the table in a file; an error names it.
pub fn open(path: &Path) -> Result<Table> {
    let file = Bytes::from(files::read(path)?);
    let explain = |error| foreign_format(&file).map_or(error, |advice| error!(DataLoss, "this is {advice}"));
    read(&file).map_err(|error| explain(error).within(path.display()))
}

fn read(file: &Bytes) -> Result<Table> {
    let mut footer = file.slice(file.len().saturating_sub(FOOTER_BYTES)..);
    if footer.len() < FOOTER_BYTES || !footer.ends_with(&MAGIC.to_le_bytes()) {
        return Err(damaged("it does not end like a checkpoint's table"));
    }
    let _meta_index = (length(&mut footer)?, length(&mut footer)?);
    let (mut table, mut unread) = (BTreeMap::new(), file.len());
    for (_, mut handle) in entries(block(file, &mut footer, &mut unread)?)? {
        table.extend(entries(block(file, &mut handle, &mut unread)?)?);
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

/// The verified, uncompressed block at the offset and size that `handle` starts with. It comes out of `unread`, so that
/// an index cannot name the same bytes over and over.
fn block(file: &Bytes, handle: &mut Bytes, unread: &mut usize) -> Result<Bytes> {
    let (offset, size, mut rest) = (length(handle)?, length(handle)?, file.clone());
    *unread = unread.checked_sub(size).ok_or_else(|| damaged("its blocks are larger than the file"))?;
    split(&mut rest, offset)?;
    let (contents, mut trailer) = (split(&mut rest, size)?, split(&mut rest, TRAILER_BYTES)?);
    let compression = trailer.get_u8();
    if !verifies(crc32c::crc32c_append(crc32c::crc32c(&contents), &[compression]), trailer.get_u32_le()) {
        return Err(damaged("a block's checksum is wrong"));
    }
    match (compression, snap::raw::decompress_len(&contents)) {
        (0, _) => Ok(contents),
        (1, Ok(len)) if len / MOST_EXPANSION <= size => {
            ensure_room(len)?;
            snap::raw::Decoder::new().decompress_vec(&contents).map(Bytes::from).map_err(damaged)
        }
        _ => Err(damaged("a block's compression is unknown")),
    }
}

/// A block's records. Each key starts with some of the one before; a list of restart points ends the block.
fn entries(mut block: Bytes) -> Result<Vec<(Vec<u8>, Bytes)>> {
    let restarts = block.last_chunk().map(|&count| u32::from_le_bytes(count) as usize);
    let end = restarts.and_then(|restarts| block.len().checked_sub(4 * (restarts + 1)));
    block.truncate(end.ok_or_else(|| damaged("a block is too short"))?);
    let (mut key, mut entries, mut key_bytes) = (Vec::new(), Vec::new(), block.len() * MOST_EXPANSION);
    while !block.is_empty() {
        let (shared, unshared, value_len) = (length(&mut block)?, length(&mut block)?, length(&mut block)?);
        key.truncate(shared);
        key.extend_from_slice(&split(&mut block, unshared)?);
        key_bytes = key_bytes.checked_sub(key.len()).ok_or_else(|| damaged("its keys repeat too much"))?;
        ensure_growth(entries.len(), 1, 4 * size_of::<(Vec<u8>, Bytes)>())?;
        entries.push((key.clone(), split(&mut block, value_len)?));
    }
    Ok(entries)
}

/// Encodes a table, with one uncompressed block for each quarter megabyte.
pub fn encode(table: &Table) -> Vec<u8> {
    const BLOCK_BYTES: usize = 256 << 10;
    let (mut file, mut index, mut records, mut size) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (number, (key, value)) in table.iter().enumerate() {
        records.push((key, value.to_vec()));
        size += key.len() + value.len();
        if size >= BLOCK_BYTES || number + 1 == table.len() {
            index.push((key, append_block(&mut file, &std::mem::take(&mut records))));
            size = 0;
        }
    }
    let handles = [append_block(&mut file, &[]), append_block(&mut file, &index)];
    with_footer(file, handles)
}

/// The handles are those of the meta index and of the index.
fn with_footer(file: Vec<u8>, handles: [Vec<u8>; 2]) -> Vec<u8> {
    let mut footer = handles.concat();
    footer.resize(FOOTER_BYTES - size_of_val(&MAGIC), 0);
    [file, footer, MAGIC.to_le_bytes().into()].concat()
}

/// Returns the block's handle. No key is shortened, so every record is a restart point.
fn append_block(file: &mut Vec<u8>, records: &[(&Vec<u8>, Vec<u8>)]) -> Vec<u8> {
    let (start, mut restarts, mut handle) = (file.len(), Vec::new(), Vec::new());
    for (key, value) in records {
        restarts.push((file.len() - start) as u32);
        [0, key.len(), value.len()].into_iter().for_each(|length| encode_varint(length as u64, file));
        file.extend(key.iter().chain(value));
    }
    restarts.resize(restarts.len().max(1), 0);
    file.extend(restarts.iter().chain([&(restarts.len() as u32)]).flat_map(|number| number.to_le_bytes()));
    [start, file.len() - start].into_iter().for_each(|number| encode_varint(number as u64, &mut handle));
    file.push(0);
    file.extend(masked(crc32c::crc32c(&file[start..])).to_le_bytes());
    handle
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    fn sample(count: usize) -> Table {
        (0..count)
            .map(|number| (format!("key{number}").into_bytes(), vec![number as u8; number % 300].into()))
            .collect()
    }

    #[test]
    fn tables_of_many_blocks_round_trip() {
        for count in [0, 1, 5000] {
            assert_eq!(read(&encode(&sample(count)).into()).unwrap(), sample(count));
        }
    }

    #[test]
    fn a_small_table_cannot_expand() {
        let long_key = [&[0, 0xe8, 7, 0], &[b'k'; 1000][..]].concat();
        let sharing = |count| entries([&long_key, &[0xe8, 7, 0, 0].repeat(count), &[0; 4][..]].concat().into());
        assert_eq!(sharing(15).unwrap().len(), 16);
        assert_eq!(sharing(1000).unwrap_err().code(), Code::DataLoss);

        let (mut file, key) = (Vec::new(), Vec::new());
        let handle = append_block(&mut file, &[(&key, vec![0; 1000])]);
        let index = append_block(&mut file, &[(&key, handle.clone()), (&key, handle.clone())]);
        assert_eq!(read(&with_footer(file, [handle, index]).into()).unwrap_err().code(), Code::DataLoss);
    }

    #[test]
    fn damage_never_gives_other_contents() {
        let file = encode(&sample(20));
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 0x10;
            for bytes in [changed, file[..at].to_vec()] {
                match read(&bytes.into()) {
                    Ok(table) => assert_eq!(table, sample(20)),
                    Err(error) => assert_eq!(error.code(), Code::DataLoss),
                }
            }
        }
    }
}
