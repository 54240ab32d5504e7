//! Ops that save and restore checkpoints.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::checkpoint::{self, Entry, Reader, Slice};
use crate::error::Result;
use crate::files::with_suffix;
use crate::op::{Inference, Inputs, Kernel, Op, RunContext, Setup, kernel};
use crate::ops::shapes::{scalar, unknown};
use crate::pool;
use crate::tensor::{Object, TString, Tensor};

pub const OPS: &[Op] = &[
    Op::new("RestoreV2", restore_shape, restore),
    Op::new("Restore", unknown, restore),
    Op::new("SaveV2", |node| lists_shape(node, node.inputs.len() - 3), |_| kernel(save)),
    Op::new("MergeV2Checkpoints", merge_shape, merge),
    Op::new("ShardedFilename", scalar, |_| kernel(sharded_filename)),
];

/// Checks the prefix, and that there is a name and a slice for each of `count` tensors.
fn lists_shape(node: &Inference, count: usize) -> Result<()> {
    node.shape(0).with_rank::<0>("the prefix")?;
    [1, 2].into_iter().try_for_each(|list| {
        node.shape(list).with_rank::<1>("each list")?[0]
            .merge(count, "the numbers of names, slices and tensors")
            .map(drop)
    })
}

fn restore_shape(node: &mut Inference) -> Result<()> {
    lists_shape(node, node.outputs.len())?;
    for (output, spec) in node.constant(2).map_or(&[][..], Tensor::values::<TString>).iter().enumerate() {
        if let Some((shape, slice)) = Slice::parse(spec)? {
            node.set(output, &*slice.shape(&shape)?)?;
        }
    }
    Ok(())
}

fn one_string<'a>(tensor: &'a Tensor, what: &str) -> Result<&'a TString> {
    require!(tensor.len() == 1, "{what} must be one string, not {tensor:?}").map(|()| &tensor.values()[0])
}

/// The names and the slices of `count` tensors. The oldest op takes no slices.
fn lists<'a>(inputs: &'a Inputs, count: usize) -> Result<Vec<[&'a [u8]; 2]>> {
    let (names, slices) = (inputs[1].values::<TString>(), inputs.get(2).map(Tensor::values::<TString>));
    require!(
        names.len() == count && slices.is_none_or(|slices| slices.len() == count),
        "each of {count} tensors needs a name and a slice"
    )?;
    Ok((0..count).map(|index| [&*names[index], slices.map_or(&[][..], |slices| &slices[index])]).collect())
}

fn open(run: &RunContext, prefix: &[u8]) -> Result<Arc<Reader>> {
    let (path, mut last) = (run.files.readable(prefix)?, run.open_checkpoint.lock());
    let reader = last
        .share::<Reader>()
        .filter(|reader| reader.path() == path)
        .map_or_else(|| Reader::open(&path).map(Arc::new), Ok)?;
    *last = Object::new(reader.clone());
    Ok(reader)
}

/// The path of a checkpoint that is about to change.
fn to_write(run: &RunContext, prefix: &[u8]) -> Result<PathBuf> {
    *run.open_checkpoint.lock() = Object::default();
    run.files.writable(prefix)
}

fn restore(setup: &Setup) -> Result<Kernel> {
    let dtypes = setup.output_dtypes.to_vec();
    kernel(move |inputs| {
        let wanted = lists(inputs, dtypes.len())?;
        let reader = open(inputs.run, one_string(&inputs[0], "the prefix")?)?;
        let restored: Vec<OnceLock<Tensor>> = wanted.iter().map(|_| OnceLock::new()).collect();
        pool::try_for_each(wanted.len(), |index| {
            let ([name, slice], dtype) = (wanted[index], dtypes[index]);
            let tensor = reader.read(name, slice)?;
            require!(tensor.dtype() == dtype, "'{}' was saved as {tensor:?}, not as {dtype}", name.escape_ascii())?;
            restored[index].get_or_init(|| tensor);
            Ok(())
        })?;
        Ok(restored.into_iter().filter_map(OnceLock::into_inner).collect::<Vec<_>>())
    })
}

fn save(inputs: &mut Inputs) -> Result<()> {
    let listed = lists(inputs, inputs.count() - 3)?.into_iter().zip(inputs.iter().skip(3));
    let entries = listed
        .map(|([name, spec], value)| Ok(Entry { name, value, slice: Slice::parse(spec)? }))
        .collect::<Result<Vec<_>>>()?;
    checkpoint::write(&to_write(inputs.run, one_string(&inputs[0], "the prefix")?)?, &entries)
}

fn merge_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<1>("the prefixes")?;
    node.shape(1).with_rank::<0>("the destination").map(drop)
}

fn merge(setup: &Setup) -> Result<Kernel> {
    let (deletes_folders, allows_missing): (bool, bool) =
        (setup.attr("delete_old_dirs")?, setup.attr("allow_missing_files")?);
    kernel(move |inputs| {
        let prefix = to_write(inputs.run, inputs[1].to_scalar::<TString>("the destination")?)?;
        let mut sources = inputs[0]
            .values::<TString>()
            .iter()
            .map(|source| to_write(inputs.run, source))
            .collect::<Result<Vec<_>>>()?;
        let missing = sources.extract_if(.., |source| !with_suffix(source, ".index").exists()).collect::<Vec<_>>();
        require!(
            (allows_missing || missing.is_empty()) && !sources.is_empty(),
            "there is no checkpoint at {missing:?}"
        )?;
        checkpoint::merge(&sources, &prefix)?;
        let old_folders = sources
            .iter()
            .filter_map(|source| source.parent())
            .filter(|&folder| deletes_folders && Some(folder) != prefix.parent());
        // A folder that holds other files stays.
        old_folders.for_each(|folder| _ = std::fs::remove_dir(folder));
        Ok(())
    })
}

fn sharded_filename(inputs: &mut Inputs) -> Result<Tensor> {
    let (shard, count) =
        (inputs[1].to_scalar::<i32>("the shard")?, inputs[2].to_scalar::<i32>("the number of shards")?);
    let suffix = format!("-{shard:05}-of-{count:05}");
    Tensor::scalar(TString::new([inputs[0].to_scalar::<TString>("the base name")?, suffix.as_bytes()].concat()))
}
