//! Ops that cut boxes out of a tensor.

use crate::compute::copy::{Layout, extract};
use crate::compute::grid::strides_of;
use crate::error::Result;
use crate::op::{Backward, Carries, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{resolve_axis, scalar_integer, with_size, without_axis};
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Slice", slice_shape, slice).carrying(Carries::FirstInput).selecting_from(0).gradient(slice_gradient),
    Op::new("Split", split_shape, split)
        .selecting_from(1)
        .gradient(|node| node.give_from(1, node.concat(node.all_grads(), node.input(0)))),
    Op::new("SplitV", split_v_shape, split_v)
        .carrying(Carries::FirstInput)
        .selecting_from(0)
        .gradient(|node| node.give(node.concat(node.all_grads(), node.input(2)))),
    Op::new("Unpack", unpack_shape, unpack)
        .carrying(Carries::FirstInput)
        .selecting_from(0)
        .gradient(|node| node.give(node.sibling("Pack", node.all_grads()))),
];

/// The box of `shape` whose first corner is at `begin`. It must lie in `source`.
pub fn cut(source: &Tensor, begin: &[usize], shape: &[usize]) -> Result<Tensor> {
    let strides = strides_of(source.shape());
    let start = begin.iter().zip(&strides).map(|(begin, stride)| begin * stride).sum();
    extract(source, shape, Layout { start, strides: &strides })
}

/// How much of an axis a slice takes, where a `count` of -1 is all the rest.
fn slice_size(size: Dim, begin: Option<i64>, count: Option<i64>) -> Result<Dim> {
    let rest = size.get().zip(begin).map(|(size, begin)| (size as i64).saturating_sub(begin));
    let taken = if count == Some(-1) { rest } else { count };
    let fits = begin.is_none_or(|begin| begin >= 0)
        && taken.is_none_or(|taken| taken >= 0 && rest.is_none_or(|rest| taken <= rest));
    let show = |value: Option<i64>| value.map_or("?".into(), |value| value.to_string());
    require!(fits, "a slice of size {} from {} does not fit in an axis of {size}", show(count), show(begin))?;
    Ok(taken.map_or(Dim::UNKNOWN, Dim::from_i64))
}

fn slice_shape(node: &mut Inference) -> Result<()> {
    let (input, [length]) = (node.shape(0), node.shape(1).merge(node.shape(2))?.with_rank("begin and size")?);
    let Some(rank) = length.merge(input.rank(), "the length of begin and the input's rank")?.get() else {
        return Ok(());
    };
    let [begin, count] = [1, 2].map(|input| node.inputs[input].integers().unwrap_or_default());
    let known = |values: &[Option<i64>], axis: usize| values.get(axis).copied().flatten();
    let sizes = (0..rank).map(|axis| slice_size(input.dim(axis as isize), known(&begin, axis), known(&count, axis)));
    node.set(0, sizes.collect::<Result<PartialShape>>()?)
}

fn slice_gradient(node: &Backward) -> Result<()> {
    let before = node.input(1).converted(DType::I32);
    let after = node.input(0).shape() - node.output(0).shape() - before;
    node.give(node.grad().op("Pad", node.columns([before, after])))
}

fn slice(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (input, begin, count) = (&inputs[0], &inputs[1], &inputs[2]);
        let fits = begin.shape() == [input.rank()] && count.shape() == [input.rank()];
        require!(
            fits,
            "begin and size must have an entry for each axis of {input:?}, but are {begin:?} and {count:?}"
        )?;
        let (begin, count, mut shape) = (begin.to_integers()?, count.to_integers()?, Dims::from(input.shape()));
        for (axis, size) in shape.iter_mut().enumerate() {
            *size = slice_size((*size).into(), Some(begin[axis]), Some(count[axis]))?.get().unwrap_or(0);
        }
        cut(input, &begin.iter().map(|&begin| begin as usize).collect::<Dims>(), &shape)
    })
}

/// Cuts an axis into neighbouring parts, whose sizes must add up to its own.
fn parts(input: &Tensor, axis: usize, sizes: impl Iterator<Item = usize>) -> impl Iterator<Item = Result<Tensor>> {
    let (strides, mut start) = (strides_of(input.shape()), 0);
    sizes.map(move |size| {
        let from = Layout { start, strides: &strides };
        start += size * strides[axis];
        extract(input, &with_size(input.shape(), axis, size), from)
    })
}

fn even_share(size: Dim, count: usize) -> Result<Dim> {
    require!(
        size.get().is_none_or(|size| size.is_multiple_of(count)),
        "an axis of {size} cannot be split evenly in {count}"
    )?;
    Ok(size.get().map(|size| size / count).into())
}

fn split_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<0>("the axis")?;
    let shape = node.shape(1).map(|sizes| {
        let Some(axis) = node.integer(0, "the axis")? else { return Ok(PartialShape::of_rank(sizes.len())) };
        let axis = resolve_axis(axis, sizes.len())?;
        Ok(with_size(sizes, axis, even_share(sizes[axis], node.outputs.len())?).as_slice().into())
    })?;
    node.set_all(shape)
}

fn split(setup: &Setup) -> Result<Kernel> {
    let count = setup.output_dtypes.len();
    kernel(move |inputs| {
        let (input, axis) = (&inputs[1], resolve_axis(scalar_integer(&inputs[0], "the axis")?, inputs[1].rank())?);
        even_share(input.shape()[axis].into(), count)?;
        parts(input, axis, std::iter::repeat_n(input.shape()[axis] / count, count)).collect::<Result<Vec<_>>>()
    })
}

/// The sizes of `count` parts of an axis, of which one may be given as -1.
fn uneven_shares(size: Dim, given: &[i64], count: usize) -> Result<Vec<Dim>> {
    require!(given.len() == count, "{count} parts need as many sizes, not {given:?}")?;
    let open = given.iter().filter(|&&share| share < 0).count();
    require!(
        open <= 1 && given.iter().all(|&share| share >= -1),
        "of the sizes {given:?}, only one may be -1, and none less"
    )?;
    let taken = given.iter().fold(0usize, |taken, &share| taken.saturating_add(share.max(0) as usize));
    let fits = size.get().is_none_or(|size| taken == size || (open == 1 && taken < size));
    require!(fits, "the sizes {given:?} do not add up to an axis of {size}")?;
    let rest = Dim::from(size.get().map(|size| size - taken));
    Ok(given.iter().map(|&share| if share < 0 { rest } else { Dim::from_i64(share) }).collect())
}

fn split_v_shape(node: &mut Inference) -> Result<()> {
    node.shape(2).with_rank::<0>("the axis")?;
    let Some(sizes) = node.shape(0).with_rank_at_least(1, "the value")?.dims() else { return Ok(()) };
    let Some(axis) = node.integer(2, "the axis")? else { return node.set_all(PartialShape::of_rank(sizes.len())) };
    let (axis, count) = (resolve_axis(axis, sizes.len())?, node.outputs.len());
    let shares =
        node.integers(1).map_or(Ok(vec![Dim::UNKNOWN; count]), |given| uneven_shares(sizes[axis], &given, count))?;
    shares
        .into_iter()
        .enumerate()
        .try_for_each(|(output, share)| node.set(output, with_size(sizes, axis, share).as_slice()))
}

fn split_v(setup: &Setup) -> Result<Kernel> {
    let count = setup.output_dtypes.len();
    kernel(move |inputs| {
        let (input, axis) = (&inputs[0], resolve_axis(inputs[2].to_integer("the axis")?, inputs[0].rank())?);
        inputs[1].dims::<1>("the sizes")?;
        let shares = uneven_shares(input.shape()[axis].into(), &inputs[1].to_integers()?, count)?;
        parts(input, axis, shares.into_iter().filter_map(Dim::get)).collect::<Result<Vec<_>>>()
    })
}

fn unpack_shape(node: &mut Inference) -> Result<()> {
    let shape = node.shape(0).map(|sizes| {
        let axis = resolve_axis(node.attr("axis")?, sizes.len())?;
        sizes[axis].merge(node.outputs.len(), "the unpacked axis and the number of outputs")?;
        Ok(without_axis(sizes, axis).as_slice().into())
    })?;
    node.set_all(shape)
}

fn unpack(setup: &Setup) -> Result<Kernel> {
    let (axis, count) = (setup.attr("axis")?, setup.output_dtypes.len());
    kernel(move |inputs| {
        let (input, axis) = (&inputs[0], resolve_axis(axis, inputs[0].rank())?);
        require!(input.shape()[axis] == count, "axis {axis} of {input:?} cannot be unpacked into {count} tensors")?;
        let shape = without_axis(input.shape(), axis);
        parts(input, axis, std::iter::repeat_n(1, count)).map(|part| part?.reshaped(&shape)).collect::<Result<Vec<_>>>()
    })
}
