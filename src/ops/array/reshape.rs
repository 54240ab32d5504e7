//! Ops that read or change a tensor's shape, and leave its elements alone.

use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{concrete, resolve_axis};
use crate::tensor::{Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Shape", shape_shape, shape),
    Op::new("ShapeN", shape_shape, shape),
    Op::new("Size", |node| measure_shape(node, node.shape(0).element_count()), |setup| measure(setup, Tensor::len)),
    Op::new("Rank", |node| measure_shape(node, node.shape(0).rank().into()), |setup| measure(setup, Tensor::rank)),
    Op::new("Reshape", reshape_shape, reshape).reshaping().gradient(reshape_back),
    Op::new("ExpandDims", expand_dims_shape, expand_dims).reshaping().gradient(reshape_back),
    Op::new("Squeeze", |node| node.set(0, squeezed(node.shape(0), &node.attr::<Vec<_>>("squeeze_dims")?)?), squeeze)
        .reshaping()
        .gradient(reshape_back),
];

fn shape_shape(node: &mut Inference) -> Result<()> {
    for index in 0..node.outputs.len() {
        match node.shape(index).dims() {
            Some(sizes) => node.outputs[index].set_sizes(&[sizes.len()], sizes)?,
            None => node.set(index, [Dim::UNKNOWN])?,
        }
    }
    Ok(())
}

fn shape(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    let sizes = move |tensor: &Tensor| {
        Tensor::from_integers(dtype, &[tensor.rank()], tensor.shape().iter().map(|&size| size as i64))
    };
    kernel(move |inputs| inputs.iter().map(sizes).collect::<Result<Vec<_>>>())
}

fn measure_shape(node: &mut Inference, value: Dim) -> Result<()> {
    node.outputs[0].set_sizes(&[], &[value])
}

fn measure(setup: &Setup, measure: fn(&Tensor) -> usize) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| Tensor::from_integers(dtype, &[], [measure(&inputs[0]) as i64]))
}

/// Works out a lone unknown size from the others. Zeros cancel when both shapes have them.
fn complete_shape(input: &[Dim], wanted: &mut [Dim]) -> Result<()> {
    let has_zero = wanted.contains(&Dim::from(0));
    let product = |sizes: &[Dim]| {
        let counted = sizes.iter().filter(|size| size.get().is_some_and(|size| size > 0 || !has_zero));
        counted.fold(Dim::ONE, |product, &size| product * size).get()
    };
    let unknown = |sizes: &[Dim]| sizes.iter().filter(|size| !size.is_known()).count();
    let mismatch = || invalid!("cannot reshape {} to {}", PartialShape::from(input), PartialShape::from(&*wanted));
    let (Some(total), Some(part)) = (product(input), product(wanted)) else { return Err(mismatch()) };
    match (unknown(input), unknown(wanted)) {
        (0, 0) if PartialShape::from(input).element_count() != PartialShape::from(&*wanted).element_count() => {
            Err(mismatch())
        }
        (1, 0) if !has_zero && !part.is_multiple_of(total) => Err(mismatch()),
        (0, 1) if !total.is_multiple_of(part) => Err(mismatch()),
        (open, 1) if open == 0 || total == 0 => {
            wanted.iter_mut().filter(|size| !size.is_known()).for_each(|size| *size = Dim::from(total / part));
            Ok(())
        }
        _ => Ok(()),
    }
}

fn check_open_sizes(wanted: &[i64]) -> Result<()> {
    require!(wanted.iter().filter(|&&size| size == -1).count() <= 1, "shape {wanted:?} has more than one -1")
}

fn reshape_shape(node: &mut Inference) -> Result<()> {
    let wanted = node.shape_in(1, "the shape")?;
    node.integers(1).map_or(Ok(()), |sizes| check_open_sizes(&sizes))?;
    let Some((input, sizes)) = node.shape(0).dims().zip(wanted.dims()) else { return node.set(0, wanted) };
    let mut sizes = sizes.to_vec();
    // Beside a zero, a size that is given only at run time can be anything.
    if node.constant(1).is_some() || !sizes.contains(&Dim::from(0)) {
        complete_shape(input, &mut sizes)?;
    }
    node.set(0, sizes.as_slice())
}

fn reshape(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        require!(inputs[1].rank() <= 1, "the shape must be a vector, not {:?}", inputs[1])?;
        let wanted = inputs[1].to_integers()?;
        check_open_sizes(&wanted)?;
        let shape = concrete([&inputs[0]], |[input]| {
            let mut sizes = PartialShape::from_sizes(&wanted)?.dims().unwrap_or_default().to_vec();
            complete_shape(input.dims().unwrap_or_default(), &mut sizes).map(|()| sizes.as_slice().into())
        })?;
        inputs.take(0).reshaped(&shape)
    })
}

fn expanded(shape: &PartialShape, axis: i64) -> Result<PartialShape> {
    shape.map(|sizes| {
        let (before, after) = sizes.split_at(resolve_axis(axis, sizes.len() + 1)?);
        Ok(before.iter().chain([&Dim::ONE]).chain(after).copied().collect())
    })
}

fn expand_dims_shape(node: &mut Inference) -> Result<()> {
    node.integer(1, "the axis")?.map_or(Ok(()), |axis| node.set(0, expanded(node.shape(0), axis)?))
}

fn expand_dims(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let shape = concrete([&inputs[0]], |[shape]| expanded(shape, inputs[1].to_integer("the axis")?))?;
        inputs.take(0).reshaped(&shape)
    })
}

fn squeezed(shape: &PartialShape, axes: &[i64]) -> Result<PartialShape> {
    shape.map(|sizes| {
        if axes.is_empty() {
            let kept = sizes.iter().copied().filter(|&size| size != Dim::ONE);
            return Ok(if sizes.iter().all(|size| size.is_known()) { kept.collect() } else { PartialShape::UNKNOWN });
        }
        let axes = axes.iter().map(|&axis| resolve_axis(axis, sizes.len())).collect::<Result<Vec<_>>>()?;
        axes.iter()
            .try_for_each(|&axis| require!(sizes[axis].agrees(1), "cannot squeeze axis {axis} of shape {shape}"))?;
        Ok((0..sizes.len()).filter(|axis| !axes.contains(axis)).map(|axis| sizes[axis]).collect())
    })
}

fn squeeze(setup: &Setup) -> Result<Kernel> {
    let axes: Vec<i64> = setup.attr("squeeze_dims")?;
    kernel(move |inputs| {
        let shape = concrete([&inputs[0]], |[shape]| squeezed(shape, &axes))?;
        inputs.take(0).reshaped(&shape)
    })
}

fn reshape_back(node: &Backward) -> Result<()> {
    node.give(node.grad().reshape(node.input(0).shape()))
}
