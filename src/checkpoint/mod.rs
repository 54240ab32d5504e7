//! TensorFlow's checkpoint files. Every checksum is verified on reading.

mod bundle;
mod bundle_writer;
mod legacy;
mod slice;
mod table;

use std::path::{Path, PathBuf};

use self::bundle::Bundle;
pub use self::bundle_writer::{Entry, duplicate, merge, write};
use self::legacy::Legacy;
pub use self::slice::Slice;
use crate::error::{Code, Error, Result, suggestions};
use crate::proto;
use crate::tensor::{DType, Dims, PartialShape, Tensor};

/// The form in which files store a CRC-32C, so that data holding checksums still checksums well.
pub fn masked(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}

/// Whether a stored checksum is right. A fuzzer would never get past one, so its build takes any.
fn verifies(crc: u32, stored: u32) -> bool {
    masked(crc) == stored || cfg!(fuzzing)
}

fn damaged(what: impl std::fmt::Display) -> Error {
    error!(DataLoss, "the checkpoint is damaged or cut short: {what}")
}

fn decode<M: proto::Name + Default>(what: &str, encoded: &[u8]) -> Result<M> {
    proto::decode(what, encoded)
        .map_err(|error| if error.code() == Code::ResourceExhausted { error } else { damaged(error) })
}

fn stored_shape(shape: Option<&proto::TensorShapeProto>) -> Result<Dims> {
    let shape = shape.map_or(Ok(PartialShape::SCALAR), PartialShape::from_proto);
    shape.ok().and_then(|shape| shape.to_dims()).ok_or_else(|| damaged("a shape is invalid"))
}

/// Whether there is a version 2 checkpoint at `prefix`.
pub fn exists(prefix: &Path) -> bool {
    bundle::index_path(prefix).exists()
}

/// What a checkpoint says of one tensor.
struct Listing {
    dtype: DType,
    shape: Dims,
    /// The pieces that it was saved in.
    slices: Vec<Slice>,
}

/// One version of the files.
trait Format: Send + Sync {
    fn names(&self) -> Vec<&[u8]>;
    fn listing(&self, name: &[u8]) -> Result<Option<Listing>>;
    /// One of the listing's slices.
    fn piece(&self, name: &[u8], listing: &Listing, slice: &Slice) -> Result<Tensor>;
}

/// A checkpoint of either version. Many threads may read it at once.
pub struct Reader {
    format: Box<dyn Format>,
    path: PathBuf,
}

impl Reader {
    /// `path` is a version 2 checkpoint's prefix, or a pattern for the files of a version 1 checkpoint.
    pub fn open(path: &Path) -> Result<Self> {
        let format: Box<dyn Format> = match Bundle::open(path) {
            Ok(bundle) => Box::new(bundle),
            Err(error) if error.code() == crate::error::Code::NotFound => Box::new(Legacy::open(path)?.ok_or(error)?),
            Err(error) => return Err(error),
        };
        Ok(Self { format, path: path.to_owned() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn names(&self) -> Vec<&[u8]> {
        self.format.names()
    }

    fn listing(&self, name: &[u8]) -> Result<Listing> {
        let text = String::from_utf8_lossy(name);
        let names = || self.format.names().into_iter().filter_map(|name| str::from_utf8(name).ok());
        self.format.listing(name)?.ok_or_else(|| {
            error!(NotFound, "checkpoint {} has no tensor '{text}'{}", self.path.display(), suggestions(&text, names()))
        })
    }

    /// The named tensor's dtype and shape.
    pub fn describe(&self, name: &[u8]) -> Result<(DType, Dims)> {
        self.listing(name).map(|listing| (listing.dtype, listing.shape))
    }

    /// The named tensor, or the part of it that `spec` gives (see [`Slice::parse`]).
    pub fn read(&self, name: &[u8], spec: &[u8]) -> Result<Tensor> {
        let (listing, text) = (self.listing(name)?, String::from_utf8_lossy(name));
        self.assemble(name, &listing, spec)
            .map_err(|error| error.within(format_args!("tensor '{text}' of checkpoint {}", self.path.display())))
    }

    fn assemble(&self, name: &[u8], listing: &Listing, spec: &[u8]) -> Result<Tensor> {
        let (shape, wanted) =
            Slice::parse(spec)?.unwrap_or_else(|| (listing.shape.clone(), Slice::whole(listing.shape.len())));
        require!(shape == listing.shape, "it has shape {:?}, not {shape:?}", listing.shape)?;
        wanted.assemble(listing.dtype, &shape, &listing.slices, |slice| self.format.piece(name, listing, slice))
    }
}
