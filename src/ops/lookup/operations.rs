//! The ops that make, read and change tables.

use std::sync::Arc;

use parking_lot::Mutex;

use super::buckets::Buckets;
use super::table::{Kind, Table};
use crate::error::Result;
use crate::op::{Fact, Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{scalar, unknown};
use crate::resource;
use crate::tensor::{DType, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("HashTable", table_shape, table).session_constant(|_| true),
    Op::new("HashTableV2", table_shape, table).session_constant(|_| true),
    Op::new("MutableHashTable", table_shape, table).session_constant(|_| true),
    Op::new("MutableHashTableV2", table_shape, table).session_constant(|_| true),
    Op::new("MutableHashTableOfTensors", table_shape, table).session_constant(|_| true),
    Op::new("MutableHashTableOfTensorsV2", table_shape, table).session_constant(|_| true),
    Op::new("MutableDenseHashTable", table_shape, dense_table),
    Op::new("MutableDenseHashTableV2", table_shape, dense_table).stopping_gradients(),
    Op::new("InitializeTable", initialize_shape, initialize),
    Op::new("InitializeTableV2", initialize_shape, initialize),
    Op::new("LookupTableFind", unknown, find).only_reading().stopping_gradients(),
    Op::new("LookupTableFindV2", find_shape, find).only_reading().stopping_gradients(),
    Op::new("LookupTableInsert", unknown, insert),
    Op::new("LookupTableInsertV2", unknown, insert),
    Op::new("LookupTableRemoveV2", unknown, |_| kernel(|inputs| Table::of(&inputs[0])?.remove(&inputs[1]))),
    Op::new("LookupTableSize", scalar, size).only_reading(),
    Op::new("LookupTableSizeV2", scalar, size).only_reading(),
    Op::new("LookupTableExport", unknown, export).only_reading(),
    Op::new("LookupTableExportV2", unknown, export).only_reading(),
    Op::new("LookupTableImport", unknown, import),
    Op::new("LookupTableImportV2", unknown, import),
]);

/// The dtypes of the keys and the values, and the shape of one value.
fn declared(node: &NodeView) -> Result<([DType; 2], Dims)> {
    let shape = node.attr::<&PartialShape>("value_shape").cloned().unwrap_or(PartialShape::SCALAR);
    let sizes = shape.to_dims().ok_or_else(|| invalid!("value_shape must be fully known, not {shape}"))?;
    Ok(([node.attr("key_dtype")?, node.attr("value_dtype")?], sizes))
}

fn table_shape(node: &mut Inference) -> Result<()> {
    if !node.op.ends_with("V2") {
        // The reference stood for the names of a container and of the table.
        return node.set(0, [2usize]);
    }
    let key = node.inputs.first().map_or(PartialShape::SCALAR, |empty| empty.shape.clone());
    let value = declared(node)?.1.as_slice().into();
    node.outputs[0].contents =
        Some([Fact::new(node.attr("key_dtype")?, key), Fact::new(node.attr("value_dtype")?, value)].into());
    scalar(node)
}

/// The handle of a table, once some op has made it.
struct Slot {
    name: String,
    handle: Mutex<Option<Tensor>>,
}

/// The kernel that gives the node's table, which is of the kind that `kind` makes of the first run's inputs.
fn maker(setup: &Setup, kind: impl Fn(&Inputs) -> Result<Kind> + Send + Sync + 'static) -> Result<Kernel> {
    let (dtypes, value_shape) = declared(setup)?;
    if !matches!(dtypes[0], DType::I32 | DType::I64 | DType::STRING) {
        return Err(dtypes[0].unsupported());
    }
    require!(value_shape.len() <= 1, "a value must be a scalar or a vector, not of shape {value_shape:?}")?;
    let slot = setup.shared_resource(|name| Ok(Slot { name, handle: Mutex::new(None) }))?;
    kernel(move |inputs| {
        let mut handle = slot.handle.lock();
        let handle = match &mut *handle {
            Some(handle) => handle,
            none => none.insert(resource::handle(Arc::new(Table::new(
                slot.name.clone(),
                kind(inputs)?,
                dtypes,
                &value_shape,
            )?))?),
        };
        Table::of(handle)?.check_dtypes(dtypes).map(|()| handle.clone())
    })
}

fn table(setup: &Setup) -> Result<Kernel> {
    let kind = if setup.op.starts_with("Mutable") { Kind::Mutable } else { Kind::Fixed { is_filled: false } };
    maker(setup, move |_| Ok(kind.clone()))
}

fn dense_table(setup: &Setup) -> Result<Kernel> {
    let buckets = Buckets::of(setup)?;
    maker(setup, move |inputs| {
        let markers = inputs.iter().map(|marker| marker.clone().into_retained()).collect::<Result<_>>()?;
        buckets.with_markers(markers).map(Kind::Dense)
    })
}

fn initialize_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).merge(node.shape(2))?.with_rank::<1>("the keys").map(drop)
}

fn initialize(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let table = Table::of(&inputs[0])?;
        table.is_filled()?;
        inputs[1].dims::<1>("the keys")?;
        table.import(&inputs[1], &inputs[2])
    })
}

fn find_shape(node: &mut Inference) -> Result<()> {
    let Some([key, value]) = node.inputs[0].contents.as_deref() else { return Ok(()) };
    let Some(key_rank) = key.shape.rank() else { return Ok(()) };
    let outer = node
        .shape(1)
        .with_rank_at_least(key_rank, "the keys")?
        .map(|sizes| Ok(sizes[..sizes.len() - key_rank].into()))?;
    node.set(0, outer.concat(&value.shape))
}

fn find(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Table::of(&inputs[0])?.find(&inputs[1], &inputs[2]))
}

fn insert(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Table::of(&inputs[0])?.insert(&inputs[1], &inputs[2]))
}

fn size(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Tensor::scalar(Table::of(&inputs[0])?.len() as i64))
}

fn export(setup: &Setup) -> Result<Kernel> {
    let dtypes = [setup.output_dtypes[0], setup.output_dtypes[1]];
    kernel(move |inputs| {
        let table = Table::of(&inputs[0])?;
        table.check_dtypes(dtypes).and_then(|()| table.export())
    })
}

fn import(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Table::of(&inputs[0])?.import(&inputs[1], &inputs[2]))
}
