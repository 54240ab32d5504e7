//! Ops that find equal elements.

use std::hash::Hash;

use foldhash::HashMap;

use super::gather::gather;
use crate::compute::copy::{join, transpose};
use crate::compute::reduce::fold;
use crate::compute::rows::{NOWHERE, indices, scratch, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::math::cast;
use crate::ops::shapes::{resolve_axis, with_size};
use crate::tensor::{DType, Dim, Dims, PartialShape, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("Unique", unique_shape, unique),
    Op::new("UniqueV2", unique_shape, unique),
    Op::new("UniqueWithCounts", unique_shape, unique),
    Op::new("UniqueWithCountsV2", unique_shape, unique),
    Op::new("ListDiff", list_diff_shape, list_diff),
]);

/// Numbers the keys in order of first appearance. A missing key equals nothing.
fn numbered<K: Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> Vec<usize> {
    let (mut seen, mut count) = (HashMap::default(), 0);
    let number = |key: Option<K>| {
        let number = key.map_or(count, |key| *seen.entry(key).or_insert(count));
        count += usize::from(number == count);
        number
    };
    keys.map(number).collect()
}

/// As [`numbered`]. Integers that lie close together, such as ids, are looked up without hashing.
fn numbered_integers(keys: &[i64]) -> Result<Vec<usize>> {
    let (least, most) = vectorized!(_ => (fold(keys, i64::MAX, i64::min), fold(keys, i64::MIN, i64::max)));
    if most.abs_diff(least) / 4 >= keys.len() as u64 {
        return Ok(numbered(keys.iter().copied().map(Some)));
    }
    let (mut seen, mut count) = (scratch(most.abs_diff(least) as usize + 1, NOWHERE)?, 0);
    let number = |&key: &i64| {
        let number = &mut seen[(key - least) as usize];
        if *number == NOWHERE {
            (*number, count) = (count, count + 1);
        }
        *number
    };
    Ok(keys.iter().map(number).collect())
}

/// A number for each element, the same for equal ones, counting up from zero in order of first appearance.
fn classes(tensor: &Tensor) -> Result<Vec<usize>> {
    Ok(match tensor.dtype() {
        DType::STRING => numbered(tensor.values::<TString>().iter().map(Some)),
        dtype if dtype.is_integer() => numbered_integers(&indices(tensor)?)?,
        dtype if dtype.is_complex() => {
            let parts = cast(tensor, DType::COMPLEX128)?.bitcast(DType::F64, &[tensor.len(), 2])?;
            numbered(classes(&parts)?.as_chunks::<2>().0.iter().map(Some))
        }
        // Adding zero makes the two zeros one.
        _ => numbered(
            cast(tensor, DType::F64)?
                .values::<f64>()
                .iter()
                .map(|x| (!x.is_nan()).then_some((x + 0.0).to_bits() as i64)),
        ),
    })
}

/// Numbers for the elements of two tensors of one dtype. They are equal where the elements are, and less than the
/// total count.
pub fn common_classes(a: &Tensor, b: &Tensor) -> Result<[Vec<usize>; 2]> {
    let mut first = classes(&join([a, b], 1, Tensor::blank(a.dtype(), &[a.len() + b.len()])?))?;
    let second = first.split_off(a.len());
    Ok([first, second])
}

/// The axis whose slices are compared. Without one, the input must be a vector.
fn unique_axis(axis: Option<&Tensor>, rank: usize) -> Result<usize> {
    match axis.map(|axis| axis.dims::<1>("the axis").and(axis.to_integers())).transpose()?.as_deref() {
        None | Some([]) => require!(rank == 1, "without an axis the input must have rank 1, not {rank}").map(|()| 0),
        Some(&[axis]) => resolve_axis(axis, rank),
        Some(axes) => Err(invalid!("there may be only one axis, not {axes:?}")),
    }
}

fn unique_shape(node: &mut Inference) -> Result<()> {
    node.set_all([Dim::UNKNOWN])?;
    let (input, axis) = match node.inputs.get(1) {
        None => (node.shape(0).with_rank::<1>("the input")?.into(), Some(None)),
        Some(axis) => (node.shape(0).clone(), axis.value().map(Some)),
    };
    let Some((sizes, axis)) = input.dims().zip(axis) else { return node.set(0, PartialShape::of_rank(input.rank())) };
    let axis = unique_axis(axis, sizes.len())?;
    node.set(0, with_size(sizes, axis, Dim::UNKNOWN).as_slice())?;
    node.set(1, [sizes[axis]])
}

fn slice_classes(input: &Tensor, axis: usize) -> Result<Vec<usize>> {
    let count = input.shape()[axis];
    if input.is_empty() {
        return scratch(count, 0);
    }
    let order: Dims = [axis].into_iter().chain((0..input.rank()).filter(|&other| other != axis)).collect();
    let elements = classes(&transpose(input, &order)?)?;
    Ok(if input.len() == count { elements } else { numbered(elements.chunks_exact(input.len() / count).map(Some)) })
}

fn unique(setup: &Setup) -> Result<Kernel> {
    let (dtype, has_counts) = (setup.output_dtypes[1], setup.output_dtypes.len() == 3);
    kernel(move |inputs| {
        let axis = unique_axis(inputs.get(1), inputs[0].rank())?;
        let (classes, mut firsts, mut counts) = (slice_classes(&inputs[0], axis)?, Vec::new(), Vec::new());
        for (&class, place) in classes.iter().zip(0i64..) {
            if class == firsts.len() {
                firsts.push(place);
                counts.push(0);
            }
            counts[class] += 1;
        }
        let mut outputs = vec![
            gather(&inputs[0], &Tensor::vector(&firsts)?, axis as i64, 0)?,
            Tensor::from_integers(dtype, &[classes.len()], classes.iter().map(|&class| class as i64))?,
        ];
        outputs.extend(has_counts.then(|| Tensor::from_integers(dtype, &[counts.len()], counts)).transpose()?);
        Ok(outputs)
    })
}

fn list_diff_shape(node: &mut Inference) -> Result<()> {
    (0..2).try_for_each(|input| node.shape(input).with_rank::<1>("each list").map(drop))?;
    node.set_all([Dim::UNKNOWN])
}

fn list_diff(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[1];
    kernel(move |inputs| {
        let ([own], [other]) = (inputs[0].dims("each list")?, inputs[1].dims("each list")?);
        let ([classes, removed], mut is_kept) = (common_classes(&inputs[0], &inputs[1])?, vec![true; own + other]);
        removed.into_iter().for_each(|class| is_kept[class] = false);
        let kept: Vec<_> = (0..own).filter(|&place| is_kept[classes[place]]).collect();
        let places = Tensor::from_integers(dtype, &[kept.len()], kept.iter().map(|&place| place as i64))?;
        Ok([take(&inputs[0], &kept, &[kept.len()])?, places])
    })
}
