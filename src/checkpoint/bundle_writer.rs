//! Writes and merges version 2 checkpoints.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use prost::encoding::encode_varint;

use super::bundle::{Bundle, decode_entry, index_path, lengths_crc, shard_path};
use super::{Slice, masked, table};
use crate::error::Result;
use crate::files::{NewFile, Turns, at, with_suffix};
use crate::proto::{BundleEntryProto, BundleHeaderProto, Message, VersionDef};
use crate::tensor::{DType, Dims, PartialShape, TString, Tensor};

pub struct Entry<'a> {
    pub name: &'a [u8],
    pub value: &'a Tensor,
    /// The whole tensor's shape, and the part of it that `value` is.
    pub slice: Option<(Dims, Slice)>,
}

#[derive(Default)]
struct Index(BTreeMap<Vec<u8>, BundleEntryProto>);

impl Index {
    /// Entries that list slices of one tensor add up; any other key may come only once.
    fn add(&mut self, key: Vec<u8>, entry: BundleEntryProto) -> Result<()> {
        require!(!key.is_empty(), "a tensor needs a name to be saved")?;
        let Some(known) = self.0.get_mut(&key) else {
            self.0.insert(key, entry);
            return Ok(());
        };
        let are_parts = !known.slices.is_empty()
            && !entry.slices.is_empty()
            && (known.dtype, &known.shape) == (entry.dtype, &entry.shape);
        require!(are_parts, "'{}' is saved twice", key.escape_ascii())?;
        known.slices.extend(entry.slices);
        Ok(())
    }

    fn write(&self, prefix: &Path, shards: i32) -> Result<NewFile> {
        let header = BundleHeaderProto {
            num_shards: shards,
            endianness: 0,
            version: Some(VersionDef { producer: 1, ..VersionDef::default() }),
        };
        let entries = self.0.iter().map(|(key, entry)| (key.clone(), entry.encode_to_vec().into()));
        let encoded = table::encode(&entries.chain([(Vec::new(), header.encode_to_vec().into())]).collect());
        NewFile::write(&index_path(prefix), |file| file.write_all(&encoded))
    }

    /// Makes this the checkpoint at `prefix`, by moving `shards` there. At every moment the old one or the new is whole.
    ///
    /// A shard's name holds the number of shards. Where that stays the same, the new files would overwrite the old; so
    /// an index that claims one shard more, and has links of its own, takes over first.
    fn install(&self, shards: &[&Path], prefix: &Path) -> Result<()> {
        static TURNS: Turns = Turns::new();
        let (_turn, count) = (TURNS.take(), shards.len() as i32);
        let (index, mut outdated) = (self.write(prefix, count)?, Bundle::open(prefix).map_or(0, |old| old.shards));
        if outdated == count {
            outdated += 1;
            let interim = self.write(prefix, outdated)?;
            (0..).zip(shards).try_for_each(|(number, shard)| link(shard, &shard_path(prefix, number, outdated)))?;
            interim.commit_durably()?;
        }
        for (number, shard) in (0..).zip(shards) {
            let place = shard_path(prefix, number, count);
            // A rename between two links to one file does nothing.
            if *shard != place {
                fs::rename(shard, &place).map_err(at(shard))?;
                _ = fs::remove_file(shard);
            }
        }
        index.commit_durably()?;
        _ = (0..outdated).try_for_each(|number| fs::remove_file(shard_path(prefix, number, outdated)));
        Ok(())
    }
}

/// Gives a file a second name, or where the file system cannot, a copy.
fn link(source: &Path, name: &Path) -> Result<()> {
    _ = fs::remove_file(name);
    fs::hard_link(source, name)
        .or_else(|_| NewFile::write(name, |file| io::copy(&mut File::open(source)?, file).map(drop))?.commit())
}

fn described(dtype: DType, shape: &[usize]) -> BundleEntryProto {
    BundleEntryProto {
        dtype: dtype.0,
        shape: Some(PartialShape::from(shape).to_proto()),
        ..BundleEntryProto::default()
    }
}

/// Writes a checkpoint of one shard. Wherever that stops, the one that was at `prefix` or the new one is whole.
pub fn write(prefix: &Path, entries: &[Entry]) -> Result<()> {
    if let Some(entry) =
        entries.iter().find(|entry| !entry.value.dtype().is_plain() && entry.value.dtype() != DType::STRING)
    {
        return Err(error!(
            Unimplemented,
            "cannot save '{}', a {} tensor",
            entry.name.escape_ascii(),
            entry.value.dtype()
        ));
    }
    let (mut index, mut written, mut offset) = (Index::default(), Vec::new(), 0);
    let data = NewFile::write(&shard_path(prefix, 0, 1), |file| {
        entries.iter().try_for_each(|entry| write_data(entry.value, file).map(|summary| written.push(summary)))
    })?;
    for (Entry { name, value, slice }, (size, crc)) in entries.iter().zip(written) {
        let mut key = name.to_vec();
        if let Some((shape, slice)) = slice {
            require!(
                *slice.shape(shape)? == *value.shape(),
                "{value:?} is not the shape of its slice of '{}'",
                name.escape_ascii()
            )?;
            if **shape != *value.shape() {
                index
                    .add(key, BundleEntryProto { slices: vec![slice.to_proto()], ..described(value.dtype(), shape) })?;
                key = slice.key(name);
            }
        }
        index.add(
            key,
            BundleEntryProto { offset, size, crc32c: masked(crc), ..described(value.dtype(), value.shape()) },
        )?;
        offset += size;
    }
    index.install(&[data.temporary()], prefix)
}

/// Returns the size and the checksum.
fn write_data(value: &Tensor, file: &mut dyn Write) -> io::Result<(i64, u32)> {
    if value.dtype() != DType::STRING {
        return file.write_all(value.bytes()).map(|()| (value.byte_len() as i64, crc32c::crc32c(value.bytes())));
    }
    let (strings, mut head) = (value.values::<TString>(), Vec::new());
    strings.iter().for_each(|text| encode_varint(text.len() as u64, &mut head));
    let mut crc = lengths_crc(strings.iter().map(|text| text.len() as u64));
    let (lengths_check, mut size) = (masked(crc).to_le_bytes(), head.len());
    file.write_all(&head)?;
    for bytes in [&lengths_check[..]].into_iter().chain(strings.iter().map(|text| &**text)) {
        file.write_all(bytes)?;
        (size, crc) = (size + bytes.len(), crc32c::crc32c_append(crc, bytes));
    }
    Ok((size as i64, crc))
}

/// One index for several checkpoints, and the shards that it numbers.
fn combine(sources: &[PathBuf]) -> Result<(Index, Vec<PathBuf>)> {
    let (mut index, mut shards) = (Index::default(), Vec::new());
    for source in sources {
        let bundle = Bundle::open(source)?;
        let mut renumbered = BTreeMap::new();
        for (key, encoded) in bundle.entries {
            let mut entry = decode_entry(&encoded)?;
            if entry.slices.is_empty() {
                entry.shard_id = *renumbered.entry(entry.shard_id).or_insert_with(|| {
                    shards.push(shard_path(source, entry.shard_id, bundle.shards));
                    shards.len() as i32 - 1
                });
            }
            index.add(key, entry)?;
        }
    }
    shards.iter().try_for_each(|shard| fs::metadata(shard).map(drop).map_err(at(shard)))?;
    Ok((index, shards))
}

/// Replaces the checkpoint at `prefix` by the one at `source`, which stays too.
pub fn duplicate(source: &Path, prefix: &Path) -> Result<()> {
    let (index, shards) = combine(&[source.to_owned()])?;
    let links = Vec::from_iter(shards.iter().map(|shard| with_suffix(shard, ".link")));
    shards.iter().zip(&links).try_for_each(|(shard, name)| link(shard, name))?;
    index.install(&Vec::from_iter(links.iter().map(PathBuf::as_path)), prefix)
}

/// Makes one checkpoint of several, whose files it moves and removes.
pub fn merge(sources: &[PathBuf], prefix: &Path) -> Result<()> {
    let (index, shards) = combine(sources)?;
    index.install(&Vec::from_iter(shards.iter().map(PathBuf::as_path)), prefix)?;
    // The checkpoint is whole by now, so a leftover index is no reason to fail.
    sources.iter().filter(|source| *source != prefix).for_each(|source| _ = fs::remove_file(index_path(source)));
    Ok(())
}
