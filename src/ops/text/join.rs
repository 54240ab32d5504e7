//! Ops that join strings.

use super::each::{append_joined, owned, rows_of, splits_of, write_strings};
use crate::compute::copy::transpose;
use crate::compute::rows::{positions, scratch};
use crate::error::{Code, Result};
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{concrete, resolve_axis};
use crate::tensor::{Dim, Dims, PartialShape, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("StringJoin", join_shape, join),
    Op::new("ReduceJoin", reduce_shape, reduce),
    Op::new("UnsortedSegmentJoin", segments_shape, join_segments),
    Op::new("StringNGrams", n_grams_shape, n_grams),
]);

fn join_shape(node: &mut Inference) -> Result<()> {
    let mut arrays = node.inputs.iter().map(|input| &input.shape).filter(|shape| shape.rank() != Some(0)).peekable();
    let start = if arrays.peek().is_some() { PartialShape::UNKNOWN } else { PartialShape::SCALAR };
    node.set(0, arrays.try_fold(start, |shape, other| shape.merge(other))?)
}

fn join(setup: &Setup) -> Result<Kernel> {
    let separator = setup.attr::<&[u8]>("separator")?.to_vec();
    kernel(move |inputs| {
        let shape = inputs.iter().map(Tensor::shape).find(|shape| !shape.is_empty()).unwrap_or_default();
        if let Some(misfit) = inputs.iter().find(|input| input.rank() > 0 && input.shape() != shape) {
            return Err(invalid!("each input must be a scalar or have shape {shape:?}, unlike {misfit:?}"));
        }
        let columns: Vec<&[TString]> = inputs.iter().map(Tensor::values).collect();
        write_strings(shape, |index, out| {
            append_joined(out, columns.iter().map(|column| &*column[index.min(column.len() - 1)]), &separator);
            Ok(())
        })
    })
}

fn resolve_axes(axes: &[i64], rank: usize) -> Result<Dims> {
    let resolved = axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Result<Dims>>()?;
    let is_distinct = resolved.iter().enumerate().all(|(place, axis)| !resolved[..place].contains(axis));
    require!(is_distinct, "the axes {axes:?} name one twice").map(|()| resolved)
}

fn reduced_shape(input: &PartialShape, axes: &[i64], keeps_axes: bool) -> Result<PartialShape> {
    input.map(|sizes| {
        let axes = resolve_axes(axes, sizes.len())?;
        let size = |(axis, &size)| if axes.contains(&axis) { keeps_axes.then_some(Dim::ONE) } else { Some(size) };
        Ok(sizes.iter().enumerate().filter_map(size).collect())
    })
}

fn reduce_shape(node: &mut Inference) -> Result<()> {
    match (node.integers(1), node.attr("keep_dims")?) {
        (Some(axes), keeps_axes) => node.set(0, reduced_shape(node.shape(0), &axes, keeps_axes)?),
        (None, true) => node.set(0, PartialShape::of_rank(node.shape(0).rank())),
        (None, false) => Ok(()),
    }
}

fn reduce(setup: &Setup) -> Result<Kernel> {
    let (separator, keeps_axes) = (setup.attr::<&[u8]>("separator")?.to_vec(), setup.attr("keep_dims")?);
    kernel(move |inputs| {
        let (input, axes) = (&inputs[0], inputs[1].to_integers()?);
        axes.iter()
            .try_for_each(|&axis| resolve_axis(axis, input.rank()).map(drop))
            .map_err(|error| error.with_code(Code::OutOfRange))?;
        let shape = concrete([input], |[input]| reduced_shape(input, &axes, keeps_axes))?;
        // The axis that is listed first is joined first.
        let axes = resolve_axes(&axes, input.rank())?;
        let order: Dims =
            (0..input.rank()).filter(|axis| !axes.contains(axis)).chain(axes.iter().rev().copied()).collect();
        let (arranged, width) =
            (transpose(input, &order)?, axes.iter().map(|&axis| input.shape()[axis]).product::<usize>());
        write_strings(&shape, |index, out| {
            append_joined(
                out,
                arranged.values::<TString>()[index * width..][..width].iter().map(|text| &**text),
                &separator,
            );
            Ok(())
        })
    })
}

fn segmented_shape(input: &PartialShape, segments: &PartialShape, count: Dim) -> Result<PartialShape> {
    let Some((sizes, outer)) = input.dims().zip(segments.dims()) else { return Ok(PartialShape::UNKNOWN) };
    let fits = outer.len() <= sizes.len() && outer.iter().zip(sizes).all(|(a, &b)| a.agrees(b));
    require!(fits, "the shape of the inputs, {input}, must start with that of segment_ids, {segments}")?;
    Ok([count].iter().chain(&sizes[outer.len()..]).copied().collect())
}

fn segments_shape(node: &mut Inference) -> Result<()> {
    node.shape(2).with_rank::<0>("num_segments")?;
    node.set(0, segmented_shape(node.shape(0), node.shape(1), node.size_in(2, "num_segments")?)?)
}

fn join_segments(setup: &Setup) -> Result<Kernel> {
    let separator = setup.attr::<&[u8]>("separator")?.to_vec();
    kernel(move |inputs| {
        let count = inputs[2].dims::<0>("num_segments").and(inputs[2].to_dims("num_segments"))?[0];
        let shape =
            concrete([&inputs[0], &inputs[1]], |[input, segments]| segmented_shape(input, segments, count.into()))?;
        let (mut members, width) = (scratch(count, Vec::new())?, shape[1..].iter().product::<usize>());
        for (row, segment) in positions(&inputs[1], count, "segment")?.into_iter().enumerate() {
            members[segment].push(row);
        }
        let texts = inputs[0].values::<TString>();
        write_strings(&shape, |index, out| {
            let parts = members[index / width].iter().map(|row| &*texts[row * width + index % width]);
            append_joined(out, parts.skip_while(|part| part.is_empty()), &separator);
            Ok(())
        })
    })
}

fn n_grams_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<1>("the data")?;
    node.set(0, [Dim::UNKNOWN])?;
    node.set(1, node.shape(1).with_rank::<1>("data_splits")?)
}

fn n_grams(setup: &Setup) -> Result<Kernel> {
    /// Padding is not bounded by the size of any input.
    const MOST_WIDTH: usize = 1 << 16;
    let [separator, left, right] =
        ["separator", "left_pad", "right_pad"].map(|name| setup.attr::<&[u8]>(name).and_then(owned));
    let (separator, left, right, widths) = (separator?, left?, right?, setup.attr::<Vec<usize>>("ngram_widths")?);
    require!(
        widths.iter().all(|width| (1..=MOST_WIDTH).contains(width)),
        "ngram_widths must be from 1 to {MOST_WIDTH}"
    )?;
    let most_padding = usize::try_from(setup.attr::<i64>("pad_width")?).ok();
    let keeps_short: bool = setup.attr("preserve_short_sequences")?;
    kernel(move |inputs| {
        let (tokens, splits) = (inputs[0].values::<TString>(), &inputs[1]);
        if tokens.is_empty() || splits.is_empty() {
            return Ok([Tensor::vector::<TString>(&[])?, Tensor::zeros(splits.dtype(), splits.shape())?]);
        }
        // Each n-gram is some tokens, with a number of pads before and after them.
        let (mut grams, mut counts) = (Vec::new(), Vec::new());
        for row in rows_of(splits, tokens.len())? {
            let (before, row) = (grams.len(), &tokens[row]);
            for &width in &widths {
                let padding = most_padding.unwrap_or(width).min(width - 1);
                for start in 0..(row.len() + 2 * padding + 1).saturating_sub(width) {
                    let [first, end] = [start, start + width].map(|place| place.saturating_sub(padding).min(row.len()));
                    let leading = padding.saturating_sub(start);
                    grams.push((leading, &row[first..end], width - leading - (end - first)));
                }
            }
            if keeps_short && grams.len() == before && !row.is_empty() {
                let padding = most_padding.filter(|&padding| padding <= MOST_WIDTH);
                let padding =
                    padding.ok_or_else(|| invalid!("a short sequence needs a pad_width from 0 to {MOST_WIDTH}"))?;
                grams.push((padding, row, padding));
            }
            counts.push(grams.len() - before);
        }
        let texts = write_strings(&[grams.len()], |index, out| {
            let (leading, tokens, trailing) = grams[index];
            let parts = std::iter::repeat_n(&left, leading).chain(tokens).chain(std::iter::repeat_n(&right, trailing));
            append_joined(out, parts.map(|part| &**part), &separator);
            Ok(())
        })?;
        Ok([texts, Tensor::from_integers(splits.dtype(), splits.shape(), splits_of(counts))?])
    })
}
