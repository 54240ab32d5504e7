//! Ops that move blocks of space to the batch or the channels, and back.

use super::pad::{cropped, margins};
use crate::compute::copy::transpose;
use crate::compute::rows::{NOWHERE, take_lines};
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::concrete;
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("SpaceToBatch", batch_shape, batch_kernel).gradient(|node| move_back(node, "BatchToSpace")),
    Op::new("SpaceToBatchND", batch_shape, batch_kernel).gradient(|node| move_back(node, "BatchToSpaceND")),
    Op::new("BatchToSpace", batch_shape, batch_kernel).gradient(|node| move_back(node, "SpaceToBatch")),
    Op::new("BatchToSpaceND", batch_shape, batch_kernel).gradient(|node| move_back(node, "SpaceToBatchND")),
    Op::new("SpaceToDepth", depth_shape, depth).gradient(|node| move_back(node, "DepthToSpace")),
    Op::new("DepthToSpace", depth_shape, depth).gradient(|node| move_back(node, "SpaceToDepth")),
];

fn divided(size: Dim, divisor: Dim) -> Result<Dim> {
    let Some((size, divisor)) = size.get().zip(divisor.get()) else { return Ok(Dim::UNKNOWN) };
    require!(size.is_multiple_of(divisor), "a size of {size} is not a multiple of the block's {divisor}")?;
    Ok((size / divisor).into())
}

/// The sizes of a block, and the paddings or crops, for the axes that follow the batch.
struct Blocks {
    sizes: Dims,
    margins: Vec<[usize; 2]>,
}

/// A cell is all that follows the blocked axes, and a line runs along the last of those. The first axis of the batch
/// form is `[place in a block..., image]`.
impl Blocks {
    /// The cells of the space form that make up a line of the batch form.
    fn find_in_space(&self, [space, batch]: [&[usize]; 2], line: usize, picks: &mut [usize]) {
        let (last, first) = (self.sizes.len(), line / batch[1..self.sizes.len()].iter().product::<usize>());
        let (block, [before, _]) = (self.sizes[last - 1], self.margins[last - 1]);
        let (mut outers, mut places, mut start, mut stride) = (line, first / space[0] / block, 0, space[last]);
        for axis in (1..last).rev() {
            let (block, [before, _]) = (self.sizes[axis - 1], self.margins[axis - 1]);
            let at = (outers % batch[axis] * block + places % block).wrapping_sub(before);
            if at >= space[axis] {
                return picks.fill(NOWHERE);
            }
            (outers, places, start, stride) =
                (outers / batch[axis], places / block, start + at * stride, stride * space[axis]);
        }
        let (start, place) = (start + first % space[0] * stride, first / space[0] % block);
        for (outer, pick) in picks.iter_mut().enumerate() {
            let at = (outer * block + place).wrapping_sub(before);
            *pick = if at < space[last] { start + at } else { NOWHERE };
        }
    }

    /// The cells of the batch form that make up a line of the space form.
    fn find_in_batch(&self, [space, batch]: [&[usize]; 2], line: usize, picks: &mut [usize]) {
        let (last, step) = (self.sizes.len(), space[0] * batch[1..=self.sizes.len()].iter().product::<usize>());
        let (block, [before, _]) = (self.sizes[last - 1], self.margins[last - 1]);
        let (mut rest, mut start, mut outer_stride, mut place_stride) = (line, 0, batch[last], step * block);
        for axis in (1..last).rev() {
            let (block, at) = (self.sizes[axis - 1], rest % space[axis] + self.margins[axis - 1][0]);
            start += at % block * place_stride + at / block * outer_stride;
            (rest, outer_stride, place_stride) = (rest / space[axis], outer_stride * batch[axis], place_stride * block);
        }
        let (mut outer, mut place) = (start + rest * outer_stride + before / block, before % block);
        for pick in picks {
            *pick = outer + place * step;
            (outer, place) = if place + 1 == block { (outer + 1, 0) } else { (outer, place + 1) };
        }
    }
}

/// The side of the square blocks of images, which the older ops have in place of an input.
fn square_side(node: &NodeView) -> Result<Option<usize>> {
    (node.inputs.len() == 2).then(|| node.attr("block_size")).transpose()
}

fn block_sizes(sizes: &Tensor) -> Result<Dims> {
    sizes.dims::<1>("the block shape")?;
    let sizes = sizes.to_dims("the block shape")?;
    require!(!sizes.contains(&0), "the block shape {sizes:?} must be positive").map(|()| sizes)
}

/// `margins` is absent if it is not known.
fn moved_shape(
    input: &PartialShape,
    blocks: &[Dim],
    margins: Option<&[[usize; 2]]>,
    to_batch: bool,
) -> Result<PartialShape> {
    input.with_rank_at_least(blocks.len() + 1, "the input")?.map(|sizes| {
        let (mut sizes, volume) = (sizes.to_vec(), PartialShape::from(blocks).element_count());
        sizes[0] = if to_batch { sizes[0] * volume } else { divided(sizes[0], volume)? };
        for (axis, (size, &block)) in sizes[1..].iter_mut().zip(blocks).enumerate() {
            *size = match margins.map(|margins| margins[axis]) {
                Some([before, after]) if to_batch => divided(*size + before + after, block)?,
                Some(margin) => cropped(*size * block, margin)?,
                None => Dim::UNKNOWN,
            };
        }
        Ok(sizes.as_slice().into())
    })
}

fn batch_shape(node: &mut Inference) -> Result<()> {
    let (input, blocks) = match (square_side(node)?, node.constant(1)) {
        (Some(side), _) => (node.shape(0).with_rank::<4>("the input")?.into(), [side; 2].into()),
        (None, Some(sizes)) => (node.shape(0).clone(), block_sizes(sizes)?.as_slice().into()),
        (None, None) => {
            (node.shape(0).clone(), PartialShape::of_rank(node.shape(1).with_rank::<1>("the block shape")?[0]))
        }
    };
    let blocks: &[Dim] = blocks.dims().ok_or_else(|| invalid!("the length of the block shape must be known"))?;
    let last = node.inputs.len() - 1;
    node.shape(last).merge(&[blocks.len(), 2].into())?;
    let margins = node.constant(last).map(|given| margins(given, blocks.len())).transpose()?;
    node.set(0, moved_shape(&input, blocks, margins.as_deref(), node.op.starts_with("Space"))?)
}

fn batch_kernel(setup: &Setup) -> Result<Kernel> {
    let (side, to_batch) = (square_side(setup)?, setup.op.starts_with("Space"));
    kernel(move |inputs| {
        let sizes = match side {
            Some(side) => inputs[0].dims::<4>("the input").map(|_| Dims::from([side; 2]))?,
            None => block_sizes(&inputs[1])?,
        };
        let margins = margins(&inputs[inputs.count() - 1], sizes.len())?;
        let blocks: Vec<Dim> = sizes.iter().map(|&size| size.into()).collect();
        let shape = concrete([&inputs[0]], |[input]| moved_shape(input, &blocks, Some(&margins), to_batch))?;
        let (input, axis, blocks) = (&inputs[0], sizes.len(), Blocks { sizes, margins });
        if axis == 0 {
            return Ok(input.clone());
        }
        // The images for the places in a block share the rows of the input, which is thus read once, in order.
        let parts = if to_batch { shape[0] / input.shape()[0].max(1) } else { 1 };
        take_lines(input, &shape, axis, parts, &|line, picks| match to_batch {
            true => blocks.find_in_space([input.shape(), &shape], line, picks),
            false => blocks.find_in_batch([&shape, input.shape()], line, picks),
        })
    })
}

#[derive(Clone, Copy)]
struct DepthMove {
    side: usize,
    to_depth: bool,
    channels_last: bool,
}

impl DepthMove {
    fn of(node: &NodeView) -> Result<Self> {
        let format: &str = node.attr("data_format")?;
        require!(format != "NCHW_VECT_C", "data format {format} is for GPUs")?;
        Ok(Self {
            side: node.attr("block_size")?,
            to_depth: node.op == "SpaceToDepth",
            channels_last: format == "NHWC",
        })
    }

    fn shape(self, input: &PartialShape) -> Result<PartialShape> {
        let (mut sizes, side) = (input.with_rank::<4>("the input")?, Dim::from(self.side));
        for (axis, size) in sizes.iter_mut().enumerate().skip(1) {
            let is_channels = axis == if self.channels_last { 3 } else { 1 };
            let factor = if is_channels { side * side } else { side };
            *size = if is_channels == self.to_depth { *size * factor } else { divided(*size, factor)? };
        }
        Ok(sizes.into())
    }
}

fn depth_shape(node: &mut Inference) -> Result<()> {
    node.set(0, DepthMove::of(node)?.shape(node.shape(0))?)
}

fn depth(setup: &Setup) -> Result<Kernel> {
    let depth_move @ DepthMove { side, to_depth, channels_last } = DepthMove::of(setup)?;
    kernel(move |inputs| {
        let (input, shape) = (&inputs[0], concrete([&inputs[0]], |[input]| depth_move.shape(input))?);
        if input.is_empty() {
            return Tensor::blank(input.dtype(), &shape);
        }
        let deep = if to_depth { &shape } else { input.shape() };
        let [batch, height, width, depth] =
            if channels_last { [0, 1, 2, 3] } else { [0, 2, 3, 1] }.map(|axis| deep[axis]);
        let channels = depth / (side * side);
        let (split, order) = match (channels_last, to_depth) {
            (true, true) => ([batch, height, side, width, side, channels], [0, 1, 3, 2, 4, 5]),
            (true, false) => ([batch, height, width, side, side, channels], [0, 1, 3, 2, 4, 5]),
            (false, true) => ([batch, channels, height, side, width, side], [0, 3, 5, 1, 2, 4]),
            (false, false) => ([batch, side, side, channels, height, width], [0, 3, 4, 1, 5, 2]),
        };
        transpose(&input.window(0, &split), &order)?.reshaped(&shape)
    })
}

/// `inverse` takes the same blocks, and crops where the node pads or pads where it crops.
fn move_back(node: &Backward, inverse: &'static str) -> Result<()> {
    node.give(node.sibling(inverse, (node.grad(), node.all_inputs().split_off(1))))
}
