//! Reads a version 1 checkpoint: tables that hold each slice as a protobuf.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;

use super::table::{self, Table};
use super::{Format, Listing, Slice, damaged, stored_shape};
use crate::error::Result;
use crate::proto::saved_tensor_slices::meta;
use crate::proto::{SavedTensorSlices, TensorProto};
use crate::tensor::{DType, PartialShape, Tensor, element_count};

pub struct Legacy {
    tensors: BTreeMap<Bytes, meta::Tensor>,
    /// The records of all the files.
    records: Table,
}

fn decode(record: &[u8]) -> Result<SavedTensorSlices> {
    super::decode("record", record)
}

impl Legacy {
    /// `None` if no file matches. Only the last part of the pattern may have wildcards.
    pub fn open(pattern: &Path) -> Result<Option<Self>> {
        let folder = pattern.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."));
        let wanted = glob::Pattern::new(&pattern.file_name().unwrap_or_default().to_string_lossy());
        let matches = |entry: &std::fs::DirEntry| {
            wanted.as_ref().is_ok_and(|wanted| wanted.matches(&entry.file_name().to_string_lossy()))
        };
        let mut legacy = None;
        for entry in folder.read_dir().into_iter().flatten().flatten().filter(matches) {
            let Self { tensors, records } =
                legacy.get_or_insert(Self { tensors: BTreeMap::new(), records: Table::new() });
            let mut table = table::open(&entry.path())?;
            let header = table
                .remove(&[][..])
                .ok_or_else(|| damaged(format_args!("{} has no header", entry.path().display())))?;
            for tensor in decode(&header)?.meta.unwrap_or_default().tensor {
                let slices = tensor.slice.clone();
                tensors.entry(tensor.name.clone()).and_modify(|known| known.slice.extend(slices)).or_insert(tensor);
            }
            records.append(&mut table);
        }
        Ok(legacy)
    }
}

impl Format for Legacy {
    fn names(&self) -> Vec<&[u8]> {
        self.tensors.keys().map(|name| &**name).collect()
    }

    fn listing(&self, name: &[u8]) -> Result<Option<Listing>> {
        let Some(tensor) = self.tensors.get(name) else { return Ok(None) };
        let slices = tensor.slice.iter().map(Slice::from_proto).collect();
        Ok(Some(Listing { dtype: DType(tensor.r#type), shape: stored_shape(tensor.shape.as_ref())?, slices }))
    }

    fn piece(&self, name: &[u8], listing: &Listing, slice: &Slice) -> Result<Tensor> {
        let record = self.records.get(&slice.key(name)).ok_or_else(|| damaged("a slice is missing"))?;
        let (values, shape) =
            (decode(record)?.data.and_then(|data| data.data).unwrap_or_default(), slice.shape(&listing.shape)?);
        // Every value is listed, in at least a byte.
        if element_count(&shape)? > record.len() {
            return Err(damaged("a slice has too few values"));
        }
        Tensor::from_proto(&TensorProto {
            dtype: listing.dtype.0,
            tensor_shape: Some(PartialShape::from(&*shape).to_proto()),
            ..values
        })
    }
}
