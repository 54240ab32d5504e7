//! Python's `x[begin:end:stride]`, with ellipses and new axes.

use smallvec::SmallVec;

use crate::compute::copy::{Layout, broadcast_to, copy_region, extract};
use crate::compute::grid::strides_of;
use crate::error::Result;
use crate::op::{Backward, Carries, Expr, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("StridedSlice", strided_slice_shape, strided_slice)
        .carrying(Carries::FirstInput)
        .selecting_from(0)
        .gradient(strided_slice_gradient),
    Op::new("StridedSliceGrad", |node| node.set(0, node.shape_in(0, "the shape")?), strided_slice_grad)
        .gradient(|node| node.give_from(4, node.sibling("StridedSlice", (node.grad(), bounds(node))))),
    Op::new("TensorStridedSliceUpdate", unchanged, strided_slice_update).gradient(update_gradient),
];

/// Bit `i` of each mask is about entry `i` of begin, end and strides.
#[derive(Clone, Copy)]
pub struct Masks {
    begin: i64,
    end: i64,
    ellipsis: i64,
    new_axis: i64,
    shrink: i64,
}

/// What one axis of the input gives.
#[derive(Clone, Copy)]
struct Pick {
    start: usize,
    step: i64,
    count: Dim,
}

/// Where a slice lies in a tensor.
pub struct Region {
    /// The number of elements taken along each of the tensor's axes.
    pub counts: Dims,
    start: usize,
    strides: Dims,
    /// The slice's own shape, after axes are added and removed.
    pub shape: Dims,
}

impl Region {
    pub fn layout(&self) -> Layout<'_> {
        Layout { start: self.start, strides: &self.strides }
    }

    /// Writes `value`, broadcast to the slice's shape, over this region of `target`.
    pub fn assign(&self, target: &mut Tensor, value: &Tensor) -> Result<()> {
        let spare = value.rank().saturating_sub(self.shape.len());
        let leading_ones = value.shape()[..spare].iter().take_while(|&&size| size == 1).count();
        let value = broadcast_to(&value.window(0, &value.shape()[leading_ones..]), &self.shape)?;
        let from = Layout { start: 0, strides: &strides_of(&self.counts) };
        copy_region(&self.counts, &value, from, target, self.layout());
        Ok(())
    }
}

impl Masks {
    pub fn of(node: &NodeView) -> Result<Self> {
        let [begin, end, ellipsis, new_axis, shrink] =
            ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]
                .map(|name| node.attr::<i64>(name));
        Ok(Self { begin: begin?, end: end?, ellipsis: ellipsis?, new_axis: new_axis?, shrink: shrink? })
    }

    /// The pick for each input axis, and the result's shape. `bounds` gives an entry's begin and end, if known.
    fn resolve(
        &self,
        input: &[Dim],
        steps: &[i64],
        bounds: impl Fn(usize) -> [Option<i64>; 2],
    ) -> Result<(SmallVec<Pick, 5>, PartialShape)> {
        require!(self.ellipsis.count_ones() <= 1, "a slice may have only one ellipsis")?;
        require!(steps.len() < 32, "a slice may have at most 31 entries, not {}", steps.len())?;
        let has = |mask: i64, entry: usize| mask >> entry & 1 == 1;
        let named = (0..steps.len()).filter(|&entry| !has(self.ellipsis | self.new_axis, entry)).count();
        require!(named <= input.len(), "a tensor of rank {} cannot take {named} indices", input.len())?;
        let (mut picks, mut shape) = (SmallVec::<Pick, 5>::new(), SmallVec::<Dim, 5>::new());
        let whole = |count: Dim| Pick { start: 0, step: 1, count };
        for (entry, &step) in steps.iter().enumerate() {
            let rest = &input[picks.len()..];
            if has(self.ellipsis, entry) {
                picks.extend(rest[..input.len() - named].iter().copied().map(whole));
                shape.extend(&rest[..input.len() - named]);
            } else if has(self.new_axis, entry) {
                shape.push(Dim::ONE);
            } else if has(self.shrink, entry) {
                require!(step > 0, "a single index needs a positive stride, not {step}")?;
                picks.push(single(rest[0], bounds(entry)[0])?);
            } else {
                let [begin, end] = bounds(entry);
                picks.push(range(rest[0], [(begin, has(self.begin, entry)), (end, has(self.end, entry))], step)?);
                shape.push(picks[picks.len() - 1].count);
            }
        }
        shape.extend(&input[picks.len()..]);
        picks.extend(input[picks.len()..].iter().copied().map(whole));
        Ok((picks, shape.as_slice().into()))
    }

    /// The region of a tensor of `shape` that begin, end and strides select.
    pub fn region(&self, shape: &[usize], [begin, end, steps]: [&Tensor; 3]) -> Result<Region> {
        let alike = begin.rank() == 1 && begin.shape() == end.shape() && end.shape() == steps.shape();
        require!(alike, "begin, end and strides must be vectors of one length, not {begin:?}, {end:?} and {steps:?}")?;
        let (begin, end, input) = (
            begin.to_integers()?,
            end.to_integers()?,
            shape.iter().map(|&size| size.into()).collect::<SmallVec<Dim, 5>>(),
        );
        let (picks, result) =
            self.resolve(&input, &steps.to_integers()?, |entry| [Some(begin[entry]), Some(end[entry])])?;
        let axes = || picks.iter().zip(strides_of(shape));
        Ok(Region {
            counts: picks.iter().filter_map(|pick| pick.count.get()).collect(),
            start: axes().map(|(pick, stride)| pick.start * stride).sum(),
            strides: axes().map(|(pick, stride)| (pick.step as usize).wrapping_mul(stride)).collect(),
            shape: result.to_dims().unwrap_or_default(),
        })
    }

    /// The static shape of the slice of `input`, where the node's begin, end and strides start at input `first`.
    pub fn static_shape(&self, node: &NodeView, input: &PartialShape, first: usize) -> Result<PartialShape> {
        (first..first + 3).try_fold(PartialShape::of_rank(1), |vector, index| vector.merge(node.shape(index)))?;
        let (Some(input), Some(steps)) = (input.dims(), node.integers(first + 2)) else {
            return Ok(PartialShape::UNKNOWN);
        };
        let bounds = [first, first + 1].map(|index| node.integers(index));
        Ok(self.resolve(input, &steps, |entry| bounds.each_ref().map(|values| Some(values.as_ref()?[entry])))?.1)
    }
}

fn single(size: Dim, index: Option<i64>) -> Result<Pick> {
    let (Some(size), Some(index)) = (size.get(), index) else { return Ok(Pick { start: 0, step: 1, count: Dim::ONE }) };
    let start = usize::try_from(if index < 0 { index + size as i64 } else { index }).ok().filter(|&start| start < size);
    Ok(Pick {
        start: start.ok_or_else(|| invalid!("index {index} is out of range for an axis of {size}"))?,
        step: 1,
        count: Dim::ONE,
    })
}

/// Each bound comes with whether it is left open.
fn range(size: Dim, [begin, end]: [(Option<i64>, bool); 2], step: i64) -> Result<Pick> {
    require!(step != 0, "a slice's stride must not be zero")?;
    let unknown = Pick { start: 0, step, count: Dim::UNKNOWN };
    let Some(size) = size.get().map(|size| size as i64) else { return Ok(unknown) };
    let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
    let place = |(bound, is_open): (Option<i64>, bool), edge: i64| match is_open {
        true => Some(edge),
        false => {
            bound.map(|bound| (if bound < 0 { bound + size } else { bound }).clamp(first.min(last), first.max(last)))
        }
    };
    let Some((begin, end)) = place(begin, first).zip(place(end, last)) else { return Ok(unknown) };
    let count = (((end - begin) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
    Ok(Pick {
        start: if count > 0 { begin as usize } else { 0 },
        step: if count > 1 { step } else { 1 },
        count: count.into(),
    })
}

fn strided_slice_shape(node: &mut Inference) -> Result<()> {
    node.set(0, Masks::of(node)?.static_shape(node, node.shape(0), 1)?)
}

fn strided_slice(setup: &Setup) -> Result<Kernel> {
    let masks = Masks::of(setup)?;
    kernel(move |inputs| {
        let region = masks.region(inputs[0].shape(), [&inputs[1], &inputs[2], &inputs[3]])?;
        extract(&inputs[0], &region.counts, region.layout())?.reshaped(&region.shape)
    })
}

fn strided_slice_grad(setup: &Setup) -> Result<Kernel> {
    let masks = Masks::of(setup)?;
    kernel(move |inputs| {
        inputs[0].dims::<1>("the shape")?;
        let (shape, gradient) = (inputs[0].to_dims("the shape")?, &inputs[4]);
        let mut output = Tensor::zeros(gradient.dtype(), &shape)?;
        let region = masks.region(&shape, [&inputs[1], &inputs[2], &inputs[3]])?;
        require!(
            gradient.shape() == &*region.shape,
            "a slice of shape {:?} cannot have gradient {gradient:?}",
            region.shape
        )?;
        region.assign(&mut output, gradient).map(|()| output)
    })
}

fn strided_slice_update(setup: &Setup) -> Result<Kernel> {
    let masks = Masks::of(setup)?;
    kernel(move |inputs| {
        let region = masks.region(inputs[0].shape(), [&inputs[1], &inputs[2], &inputs[3]])?;
        if region.counts.contains(&0) {
            return Ok(inputs.take(0));
        }
        let mut output = inputs.take(0).into_unique()?;
        region.assign(&mut output, &inputs[4]).map(|()| output)
    })
}

/// The beginnings, the ends and the strides.
fn bounds<'a>(node: &Backward<'a>) -> [Expr<'a>; 3] {
    [1, 2, 3].map(|input| node.input(input))
}

fn strided_slice_gradient(node: &Backward) -> Result<()> {
    let shape = node.input(0).shape_as(node.attr("Index")?);
    node.give(node.sibling("StridedSliceGrad", (shape, bounds(node), node.grad())))
}

fn update_gradient(node: &Backward) -> Result<()> {
    let (grad, value) = (node.grad(), node.input(4));
    let slice = node.sibling("StridedSlice", (grad, bounds(node)));
    node.give(node.sibling("TensorStridedSliceUpdate", (grad, bounds(node), value.zeros_like())))?;
    node.give_from(4, slice.summed_to(value.shape(), slice.op("Shape", ())))
}
