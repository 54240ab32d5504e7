//! Ops that reorder, reshape, join and cut sparse tensors.

use super::coordinates::{Indices, Sparse, set_sparse, shape_tensor, static_sizes};
use super::gradients;
use crate::compute::copy::join;
use crate::compute::grid::strides_of;
use crate::compute::rows::{NOWHERE, put, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{resolve_axis, scalar_integer, with_size};
use crate::tensor::{DType, Dim, Dims, Tensor, dims_from, element_count};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SparseReorder", |node| set_sparse(node, static_sizes(node, [0, 1, 2])?), reorder)
        .gradient(gradients::reorder),
    Op::new("SparseReshape", reshape_shape, reshape),
    Op::new("SparseConcat", concat_shape, concat).stopping_gradients(),
    Op::new("SparseSplit", split_shape, split),
    Op::new("SparseSlice", |node| set_sparse(node, [Dim::UNKNOWN, static_sizes(node, [0, 1, 2])?[1]]), slice)
        .gradient(gradients::slice),
    Op::new("SparseSliceGrad", |node| node.set(0, [node.shape(1).with_rank::<2>("the indices")?[0]]), slice_grad)
        .gradient(gradients::slice_gradient),
]);

fn in_order(indices: &Tensor, values: &Tensor) -> Result<[Tensor; 2]> {
    let entries = Indices::new(indices)?;
    if entries.iter().is_sorted() {
        return Ok([indices.clone(), values.clone()]);
    }
    let order = entries.sorted();
    Ok([take(indices, &order, indices.shape())?, take(values, &order, values.shape())?])
}

fn reorder(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| Sparse::at(inputs, 0).and_then(|sparse| in_order(&inputs[0], sparse.values)))
}

fn reshape_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<1>("the dense shape")?;
    let ([count, _], [rank]) = (node.shape(0).with_rank("the indices")?, node.shape(2).with_rank("the new shape")?);
    node.set(0, [count, rank])?;
    node.set(1, [rank])
}

/// The shape of `total` elements that `wanted` spells, with at most one -1.
fn completed(wanted: &[i64], total: usize) -> Result<Dims> {
    let open = wanted.iter().position(|&size| size == -1);
    let mut shape = dims_from(&open.map_or(wanted.into(), |axis| with_size(wanted, axis, 1)))?;
    if let Some(axis) = open {
        shape[axis] = total
            .checked_div(element_count(&shape)?)
            .ok_or_else(|| invalid!("the -1 of {wanted:?} could be any size"))?;
    }
    require!(element_count(&shape)? == total, "cannot reshape {total} elements to {wanted:?}").map(|()| shape)
}

fn reshape(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (indices, old, new) = (Indices::new(&inputs[0])?, &inputs[1], &inputs[2]);
        require!(
            old.shape() == [indices.rank] && new.rank() == 1,
            "{old:?} and {new:?} are not shapes for {:?}",
            inputs[0]
        )?;
        let old = old.to_dims("the dense shape")?;
        let (new, strides) = (completed(new.values(), element_count(&old)?)?, strides_of(&old));
        if new == old {
            return Ok([inputs[0].clone(), inputs[1].clone()]);
        }
        require!(indices.count == 0 || !new.contains(&0), "a sparse tensor of shape {old:?} cannot have entries")?;
        let new_strides = strides_of(&new);
        let moved = Tensor::build::<i64>(&[indices.count, new.len()], |out| {
            for (out, index) in out.chunks_exact_mut(new.len().max(1)).zip(indices.iter()) {
                let mut offset = index
                    .iter()
                    .zip(&strides)
                    .fold(0i64, |sum, (at, &stride)| sum.wrapping_add(at.wrapping_mul(stride as i64)));
                for (out, &stride) in out.iter_mut().zip(&new_strides) {
                    (*out, offset) = (offset / stride as i64, offset % stride as i64);
                }
            }
            Ok(())
        })?;
        Ok([moved, shape_tensor(&new)?])
    })
}

fn concat_shape(node: &mut Inference) -> Result<()> {
    let (parts, mut total, mut rank) = (node.inputs.len() / 3, Dim::from(0), Dim::UNKNOWN);
    for part in 0..parts {
        let [count, own_rank] = static_sizes(node, [part, parts + part, 2 * parts + part])?;
        (total, rank) = (total + count, rank.merge(own_rank, "the parts' ranks")?);
    }
    set_sparse(node, [total, rank])
}

fn concat(setup: &Setup) -> Result<Kernel> {
    let (axis, count) = (setup.attr("concat_dim")?, setup.inputs.len() / 3);
    kernel(move |inputs| {
        let part = |part: usize| Sparse::new(&inputs[part], &inputs[count + part], &inputs[2 * count + part]);
        let parts = (0..count).map(part).collect::<Result<Vec<_>>>()?;
        let (rank, total) = (parts[0].shape.len(), parts.iter().map(|part| part.indices.count).sum());
        let axis = resolve_axis(axis, rank)?;
        let mut shape = with_size(&parts[0].shape, axis, 0);
        for part in &parts {
            let fits = part.shape.len() == rank && with_size(&part.shape, axis, 0) == shape;
            require!(fits, "cannot join shapes {:?} and {:?} along axis {axis}", parts[0].shape, part.shape)?;
        }
        let mut indices = join(inputs.iter().take(count), 1, Tensor::blank(DType::I64, &[total, rank])?);
        let mut entries = indices.values_mut::<i64>().chunks_exact_mut(rank);
        for part in &parts {
            entries
                .by_ref()
                .take(part.indices.count)
                .for_each(|index| index[axis] = index[axis].wrapping_add(shape[axis] as i64));
            shape[axis] += part.shape[axis];
            require!(shape[axis] <= i64::MAX as usize, "the joined axis is too long")?;
        }
        let values = join(parts.iter().map(|part| part.values), 1, Tensor::blank(parts[0].values.dtype(), &[total])?);
        let [indices, values] = in_order(&indices, &values)?;
        Ok([indices, values, shape_tensor(&shape)?])
    })
}

fn split_shape(node: &mut Inference) -> Result<()> {
    let ([_, rank], parts) = (static_sizes(node, [1, 2, 3])?, node.outputs.len() / 3);
    (0..parts).try_for_each(|part| {
        node.set(part, [Dim::UNKNOWN, rank])?;
        node.set(parts + part, [Dim::UNKNOWN])?;
        node.set(2 * parts + part, [rank])
    })
}

/// Where the axis does not divide evenly, the first parts are one longer.
fn split(setup: &Setup) -> Result<Kernel> {
    let count = setup.output_dtypes.len() / 3;
    kernel(move |inputs| {
        let sparse = Sparse::at(inputs, 1)?;
        let axis = resolve_axis(scalar_integer(&inputs[0], "the axis")?, sparse.shape.len())?;
        let size = sparse.shape[axis];
        require!(count <= size, "an axis of {size} cannot be split in {count}")?;
        sparse.check_bounds()?;
        let starts: Vec<_> = (0..=count).map(|part| size / count * part + part.min(size % count)).collect();
        let mut members = vec![Vec::new(); count];
        for (entry, index) in sparse.entries().enumerate() {
            members[starts.partition_point(|&start| start <= index[axis] as usize) - 1].push(entry);
        }
        let (mut outputs, mut origin) = ([const { Vec::new() }; 3], vec![0; sparse.shape.len()]);
        for (entries, ends) in members.iter().zip(starts.windows(2)) {
            origin[axis] = ends[0] as i64;
            let [indices, values] = sparse.select(entries, &origin)?;
            let parts = [indices, values, shape_tensor(&with_size(&sparse.shape, axis, ends[1] - ends[0]))?];
            outputs.iter_mut().zip(parts).for_each(|(list, part)| list.push(part));
        }
        Ok(outputs.concat())
    })
}

fn slice(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (sparse, start, size) = (Sparse::at(inputs, 0)?, &inputs[3], &inputs[4]);
        let rank = sparse.shape.len();
        require!(
            start.shape() == [rank] && size.shape() == [rank],
            "start and size must have length {rank}, not {start:?} and {size:?}"
        )?;
        let bounds = || {
            start
                .values::<i64>()
                .iter()
                .zip(size.values::<i64>())
                .map(|(&start, &size)| start..start.saturating_add(size))
        };
        let clipped = |(range, &size): (std::ops::Range<i64>, &usize)| {
            if range.start < size as i64 { range.end.min(size as i64).saturating_sub(range.start) } else { 0 }
        };
        let shape = dims_from(&bounds().zip(&sparse.shape).map(clipped).collect::<Vec<_>>())?;
        let is_inside = |entry: &usize| bounds().zip(sparse.indices.get(*entry)).all(|(range, at)| range.contains(at));
        let [indices, values] =
            sparse.select(&(0..sparse.indices.count).filter(is_inside).collect::<Vec<_>>(), start.values())?;
        Ok([indices, values, shape_tensor(&shape)?])
    })
}

fn slice_grad(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (gradient, whole, start, part) =
            (&inputs[0], Indices::new(&inputs[1])?, &inputs[2], Indices::new(&inputs[3])?);
        let fits = gradient.shape() == [part.count] && start.shape() == [whole.rank] && part.rank == whole.rank;
        require!(fits, "{gradient:?}, {:?}, {start:?} and {:?} do not describe one slice", inputs[1], inputs[3])?;
        let (mut places, mut candidates) = (vec![NOWHERE; part.count], whole.iter().enumerate());
        for (place, index) in places.iter_mut().zip(part.iter()) {
            let moved = || index.iter().zip(start.values::<i64>()).map(|(at, &start)| at.wrapping_add(start));
            let found = candidates.find(|candidate| candidate.1.iter().copied().eq(moved()));
            *place = found.ok_or_else(|| error!(Internal, "index {index:?} of the slice is not in the input"))?.0;
        }
        let mut output = Tensor::zeros(gradient.dtype(), &[whole.count])?;
        put(&mut output, &places, gradient);
        Ok(output)
    })
}
