//! Non-maximum suppression: boxes are taken by falling score, unless they overlap one that was taken.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{DType, Dim, PartialShape, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("NonMaxSuppression", selection_shape, suppress),
    Op::new("NonMaxSuppressionV2", selection_shape, suppress).widening_halves(true),
    Op::new("NonMaxSuppressionV3", selection_shape, suppress).widening_halves(true),
    Op::new("NonMaxSuppressionV4", selection_shape, suppress).widening_halves(true),
    Op::new("NonMaxSuppressionV5", selection_shape, suppress).widening_halves(true),
    Op::new("NonMaxSuppressionWithOverlaps", selection_shape, suppress),
    Op::new("CombinedNonMaxSuppression", combined_shape, combined),
]);

#[derive(Clone, Copy, PartialEq)]
struct Candidate {
    score: f32,
    index: usize,
    /// How many of the boxes taken so far have had their effect on the score.
    compared: usize,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(other.index.cmp(&self.index))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Copy)]
struct Limits {
    count: usize,
    overlap: f32,
    score: f32,
    /// If positive, an overlap lowers a box's score by a Gaussian of this variance, and does not remove the box.
    softness: f32,
}

impl Limits {
    fn select(&self, scores: impl Iterator<Item = f32>, overlap: impl Fn(usize, usize) -> f32) -> Vec<Candidate> {
        let candidates = scores.enumerate().map(|(index, score)| Candidate { score, index, compared: 0 });
        let mut waiting: BinaryHeap<_> = candidates.filter(|candidate| candidate.score > self.score).collect();
        let mut taken = Vec::<Candidate>::new();
        while taken.len() < self.count
            && let Some(best) = waiting.pop()
        {
            let mut overlaps = taken[best.compared..].iter().rev().map(|other| overlap(best.index, other.index));
            let score = match self.softness > 0.0 {
                true => {
                    overlaps.fold(best.score, |score, overlap| score * (-0.5 / self.softness * overlap * overlap).exp())
                }
                false if overlaps.any(|overlap| overlap > self.overlap) => continue,
                false => best.score,
            };
            if score == best.score {
                taken.push(best);
            } else if score > self.score {
                waiting.push(Candidate { score, compared: taken.len(), ..best });
            }
        }
        taken
    }
}

/// The intersection over the union of two boxes, each given by any two opposite corners.
#[inline]
fn overlap_of(a: &[f32; 4], b: &[f32; 4]) -> f32 {
    let ordered = |&[y1, x1, y2, x2]: &[f32; 4]| [y1.min(y2), x1.min(x2), y1.max(y2), x1.max(x2)];
    let area = |[top, left, bottom, right]: [f32; 4]| (bottom - top).max(0.0) * (right - left).max(0.0);
    let (a, b) = (ordered(a), ordered(b));
    let common = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    if common > 0.0 { common / (area(a) + area(b) - common) } else { 0.0 }
}

fn selection_shape(node: &mut Inference) -> Result<()> {
    let ([boxes, _], [scores]) = (node.shape(0).with_rank("the boxes")?, node.shape(1).with_rank("the scores")?);
    boxes.merge(scores, "the numbers of boxes and of scores")?;
    let is_padded = node.attr_or("pad_to_max_output_size", false)?;
    node.set_all([if is_padded { node.size_in(2, "max_output_size")? } else { Dim::UNKNOWN }])?;
    match node.outputs.len() {
        1 => Ok(()),
        count => node.set(count - 1, PartialShape::SCALAR),
    }
}

fn scalar_or(inputs: &Inputs, input: usize, what: &str, absent: f32) -> Result<f32> {
    inputs.get(input).map_or(Ok(absent), |value| value.to_scalar(what).copied())
}

fn count_in(tensor: &Tensor, what: &str, least: i32) -> Result<usize> {
    let count = *tensor.to_scalar::<i32>(what)?;
    require!(count >= least, "{what} must be at least {least}, not {count}").map(|()| count as usize)
}

fn check_overlap(threshold: f32) -> Result<()> {
    require!((0.0..=1.0).contains(&threshold), "iou_threshold must be in [0, 1], not {threshold}")
}

/// A tensor of the values, and then zeros.
fn padded<T: crate::tensor::Element>(shape: &[usize], values: impl Iterator<Item = T>) -> Result<Tensor> {
    Tensor::collect(shape, values.chain(std::iter::repeat(T::default())))
}

fn suppress(setup: &Setup) -> Result<Kernel> {
    let (fixed_overlap, is_padded) =
        (setup.attr_or("iou_threshold", 0.0)?, setup.attr_or("pad_to_max_output_size", false)?);
    let (has_matrix, outputs) = (setup.op.ends_with("Overlaps"), setup.output_dtypes.len());
    kernel(move |inputs| {
        let limits = Limits {
            count: count_in(&inputs[2], "max_output_size", 0)?,
            overlap: scalar_or(inputs, 3, "the overlap threshold", fixed_overlap)?,
            score: scalar_or(inputs, 4, "score_threshold", f32::MIN)?,
            softness: scalar_or(inputs, 5, "soft_nms_sigma", 0.0)?,
        };
        require!(limits.softness >= 0.0, "soft_nms_sigma must not be negative, but is {}", limits.softness)?;
        let ([count], values, scores) =
            (inputs[1].dims("the scores")?, inputs[0].values::<f32>(), inputs[1].values().iter().copied());
        let expected = [count, if has_matrix { count } else { 4 }];
        require!(inputs[0].shape() == expected, "the first input must have shape {expected:?}, not {:?}", inputs[0])?;
        let taken = if has_matrix {
            limits.select(scores, |a, b| values[a * count + b])
        } else {
            let boxes = check_overlap(limits.overlap).map(|()| values.as_chunks().0)?;
            limits.select(scores, |a, b| overlap_of(&boxes[a], &boxes[b]))
        };
        let shape = [if is_padded { limits.count } else { taken.len() }];
        let indices = padded(&shape, taken.iter().map(|candidate| candidate.index as i32));
        let scores = (outputs == 3).then(|| padded(&shape, taken.iter().map(|candidate| candidate.score)));
        [indices]
            .into_iter()
            .chain(scores)
            .chain((outputs > 1).then(|| Tensor::scalar(taken.len() as i32)))
            .collect::<Result<Vec<_>>>()
    })
}

fn combined_shape(node: &mut Inference) -> Result<()> {
    let ([batch, ..], [other, _, classes]) =
        (node.shape(0).with_rank::<4>("the boxes")?, node.shape(1).with_rank("the scores")?);
    let (batch, mut count) =
        (batch.merge(other, "the batch sizes of the boxes and the scores")?, node.size_in(3, "max_total_size")?);
    if node.attr("pad_per_class")? {
        count = count
            .get()
            .zip((node.size_in(2, "max_output_size_per_class")? * classes).get())
            .map(|(a, b)| a.min(b))
            .into();
    }
    node.set_all([batch, count])?;
    node.set(0, [batch, count, 4.into()])?;
    node.set(3, [batch])
}

fn combined(setup: &Setup) -> Result<Kernel> {
    let (pads_per_class, clips): (bool, bool) = (setup.attr("pad_per_class")?, setup.attr("clip_boxes")?);
    kernel(move |inputs| {
        let ([batch, count, classes], [_, _, variants, _]) =
            (inputs[1].dims("the scores")?, inputs[0].dims("the boxes")?);
        let fit = inputs[0].shape() == [batch, count, variants, 4] && [1, classes].contains(&variants);
        require!(fit, "the boxes {:?} do not go with the scores {:?}", inputs[0], inputs[1])?;
        let (overlap, score) =
            (scalar_or(inputs, 4, "iou_threshold", 0.0)?, scalar_or(inputs, 5, "score_threshold", 0.0)?);
        let limits =
            Limits { count: count_in(&inputs[2], "max_output_size_per_class", 1)?, overlap, score, softness: 0.0 };
        let total = check_overlap(overlap).and(count_in(&inputs[3], "max_total_size", 1))?;
        let total = if pads_per_class { total.min(limits.count.saturating_mul(classes)) } else { total };
        let (boxes, scores) = (inputs[0].values::<f32>().as_chunks::<4>().0, inputs[1].values::<f32>());
        let place = |image: usize, index: usize, class: usize| {
            &boxes[(image * count + index) * variants + class.min(variants - 1)]
        };
        let mut taken = vec![Vec::new(); scores.len() / count.max(1)];
        pool::rows(&mut taken, 1, count * 16, |first, taken| {
            for ((image, class), taken) in (first..).map(|task| (task / classes, task % classes)).zip(taken) {
                let own = scores[image * count * classes + class..].iter().step_by(classes).take(count).copied();
                *taken = limits.select(own, |a, b| overlap_of(place(image, a, class), place(image, b, class)));
            }
        });
        let zeros = |shape: &[usize]| Tensor::zeros(DType::F32, shape);
        let (mut corners, mut best, mut labels) =
            (zeros(&[batch, total, 4])?, zeros(&[batch, total])?, zeros(&[batch, total])?);
        let mut counts = Tensor::zeros(DType::I32, &[batch])?;
        for (image, taken) in taken.chunks_exact(classes.max(1)).enumerate() {
            let mut all: Vec<_> = taken
                .iter()
                .enumerate()
                .flat_map(|(class, taken)| taken.iter().map(move |found| (found, class)))
                .collect();
            all.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
            counts.values_mut()[image] = all.len().min(total) as i32;
            for (row, (found, class)) in (image * total..).zip(all).take(total) {
                let sides =
                    place(image, found.index, class).map(|side| if clips { side.clamp(0.0, 1.0) } else { side });
                corners.values_mut().as_chunks_mut().0[row] = sides;
                (best.values_mut()[row], labels.values_mut()[row]) = (found.score, class as f32);
            }
        }
        Ok([corners, best, labels, counts])
    })
}
