//! Ops that add margins.

use crate::compute::copy;
use crate::compute::rows::{Fold, Routes, scratch, take};
use crate::error::Result;
use crate::op::{Backward, Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::concrete;
use crate::tensor::{Dim, Dims, PartialShape, Tensor, dims_from, element_count};

pub const OPS: &[Op] = &[
    Op::new("Pad", pad_shape, pad).gradient(pad_gradient),
    Op::new("PadV2", pad_shape, pad).gradient(pad_gradient),
    Op::new("MirrorPad", pad_shape, mirror_pad)
        .gradient(|node| node.give(node.sibling("MirrorPadGrad", [node.grad(), node.input(1)]))),
    Op::new("MirrorPadGrad", pad_shape, mirror_pad_grad)
        .widening_halves(true)
        .gradient(|node| node.give(node.sibling("MirrorPad", [node.grad(), node.input(1)]))),
];

/// Each axis's margins, before and after.
pub fn margins(paddings: &Tensor, rank: usize) -> Result<Vec<[usize; 2]>> {
    require!(
        paddings.shape() == [rank, 2],
        "a tensor of rank {rank} needs paddings of shape [{rank}, 2], not {:?}",
        paddings.shape()
    )?;
    let sizes = dims_from(&paddings.to_integers()?).map_err(|_| invalid!("paddings must not be negative"))?;
    Ok(sizes.as_chunks().0.to_vec())
}

fn pad_shape(node: &mut Inference) -> Result<()> {
    let (input, [axes, sides]) = (node.shape(0), node.shape(1).with_rank("the paddings")?);
    sides.merge(2, "the paddings' columns and the sides of an axis")?;
    let Some(rank) = axes.merge(input.rank(), "the paddings' rows and the input's rank")?.get() else { return Ok(()) };
    let Some(paddings) = node.constant(1) else { return node.set(0, PartialShape::of_rank(rank)) };
    let size = |(margin, axis): ([usize; 2], isize)| match node.op {
        "MirrorPadGrad" => cropped(input.dim(axis), margin),
        _ => Ok(input.dim(axis) + margin[0] + margin[1]),
    };
    node.set(0, margins(paddings, rank)?.into_iter().zip(0..).map(size).collect::<Result<PartialShape>>()?)
}

/// What is left of an axis without its margins.
pub fn cropped(size: Dim, [before, after]: [usize; 2]) -> Result<Dim> {
    let Some(size) = size.get() else { return Ok(Dim::UNKNOWN) };
    let rest = size.checked_sub(before + after);
    rest.map(Dim::from).ok_or_else(|| invalid!("margins of {before} and {after} do not fit in an axis of {size}"))
}

fn pad(setup: &Setup) -> Result<Kernel> {
    let zero = Tensor::zeros(setup.dtype(0), &[])?;
    kernel(move |inputs| {
        let value = inputs.get(2).unwrap_or(&zero);
        value.dims::<0>("the value to pad with")?;
        copy::pad(&inputs[0], &margins(&inputs[1], inputs[0].rank())?, value)
    })
}

/// How a padded tensor repeats the rows of the plain one.
struct Mirror {
    padded: Dims,
    /// The plain row that each padded row shows.
    rows: Vec<usize>,
    width: usize,
}

impl Mirror {
    fn new(plain: &[usize], margins: &[[usize; 2]], repeats_edge: bool) -> Result<Self> {
        let (skip, mut padded) = (usize::from(!repeats_edge), Dims::new());
        for (&size, &[before, after]) in plain.iter().zip(margins) {
            require!(
                before.max(after) + skip <= size,
                "an axis of {size} is too short to mirror {before} and {after}"
            )?;
            padded.push((before + size).saturating_add(after));
        }
        let varying = margins.iter().rposition(|margin| *margin != [0, 0]).map_or(0, |last| last + 1);
        let mut rows = vec![0; usize::from(element_count(&padded)? > 0)];
        for (axis, (&size, &[before, after])) in plain[..varying].iter().zip(margins).enumerate() {
            let mut longer = scratch(rows.len() * padded[axis], 0)?;
            for (line, row) in longer.chunks_exact_mut(padded[axis].max(1)).zip(rows) {
                let shown = (skip..skip + before).rev().chain(0..size).chain((size - skip - after..size - skip).rev());
                shown.enumerate().for_each(|(place, at)| line[place] = row * size + at);
            }
            rows = longer;
        }
        Ok(Self { padded, rows, width: plain[varying..].iter().product() })
    }
}

fn mirror_pad(setup: &Setup) -> Result<Kernel> {
    let repeats_edge = setup.attr::<&str>("mode")? == "SYMMETRIC";
    kernel(move |inputs| {
        let mirror = Mirror::new(inputs[0].shape(), &margins(&inputs[1], inputs[0].rank())?, repeats_edge)?;
        take(&inputs[0], &mirror.rows, &mirror.padded)
    })
}

fn mirror_pad_grad(setup: &Setup) -> Result<Kernel> {
    let (repeats_edge, add_rows) = (setup.attr::<&str>("mode")? == "SYMMETRIC", Fold::Sum.folder(setup.dtype(0))?);
    kernel(move |inputs| {
        let (gradient, margins) = (&inputs[0], margins(&inputs[1], inputs[0].rank())?);
        let sizes = gradient.shape().iter().zip(&margins).map(|(&size, &margin)| cropped(size.into(), margin));
        let plain = concrete([], |[]| sizes.collect())?;
        let (mirror, mut output) =
            (Mirror::new(&plain, &margins, repeats_edge)?, Tensor::zeros(gradient.dtype(), &plain)?);
        add_rows(&mut output, Routes::to(&mirror.rows, mirror.width), gradient);
        Ok(output)
    })
}

/// As in Python, the value that fills the margins has no gradient.
fn pad_gradient(node: &Backward) -> Result<()> {
    let [input, paddings] = node.inputs();
    let before = paddings.op("GatherV2", (0, 1));
    node.give(node.grad().op("Slice", [before, input.shape_as(paddings.dtype())]))
}
