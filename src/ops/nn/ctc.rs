//! Connectionist temporal classification: its loss, and decoders. Logits are `[time, batch, classes]`.

use super::ctc_beam::{add_logarithms, search};
use super::softmax::normalized;
use crate::compute::number::Real;
use crate::error::{Code, Result};
use crate::op::{Backward, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{Dim, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("CTCLoss", loss_shape, |setup| with_dtype!(setup.dtype(0), T in [floats] => loss::<T>(setup)))
        .gradient(loss_gradient),
    Op::new(
        "CTCGreedyDecoder",
        decoder_shape,
        |setup| with_dtype!(setup.dtype(0), T in [floats] => greedy::<T>(setup)),
    )
    .stopping_gradients(),
    Op::new(
        "CTCBeamSearchDecoder",
        decoder_shape,
        |setup| with_dtype!(setup.dtype(0), T in [floats] => beam::<T>(setup)),
    )
    .stopping_gradients(),
]);

fn static_sizes(node: &NodeView) -> Result<[Dim; 3]> {
    let [time, batch, classes] = node.shape(0).with_rank("the logits")?;
    let [lengths] = node.shape(node.inputs.len() - 1).with_rank("sequence_length")?;
    Ok([time, batch.merge(lengths, "the batch sizes of the logits and of sequence_length")?, classes])
}

fn loss_shape(node: &mut Inference) -> Result<()> {
    let ([entries, _], [labels]) =
        (node.shape(1).with_rank("labels_indices")?, node.shape(2).with_rank("labels_values")?);
    entries.merge(labels, "the numbers of labels and of their indices")?;
    let sizes = static_sizes(node)?;
    node.set(0, [sizes[1]])?;
    node.set(1, sizes)
}

fn decoder_shape(node: &mut Inference) -> Result<()> {
    let ([_, batch, _], paths, two) = (static_sizes(node)?, node.outputs.len() / 3, Dim::from(2));
    for path in 0..paths {
        node.set(path, [Dim::UNKNOWN, two])?;
        node.set(paths + path, [Dim::UNKNOWN])?;
        node.set(2 * paths + path, [two])?;
    }
    node.set(3 * paths, [batch, paths.into()])
}

/// Scores of each class, for each step of each sequence.
struct Sequences<'a, T> {
    scores: &'a [T],
    lengths: &'a [i32],
    classes: usize,
}

impl<'a, T: Real> Sequences<'a, T> {
    /// `misfit` is the code for lengths that do not fit, which differs between the ops.
    fn new(scores: &'a Tensor, lengths: &'a Tensor, misfit: Code) -> Result<Self> {
        let ([time, batch, classes], _) = (scores.dims("the logits")?, lengths.dims::<1>("sequence_length")?);
        require!(!scores.is_empty(), "the logits {scores:?} must not be empty")?;
        let lengths = lengths.values::<i32>();
        let fit = lengths.len() == batch && lengths.iter().all(|&length| (0..=time as i64).contains(&length.into()));
        require!(fit, "sequence_length must hold {batch} lengths from 0 to {time}")
            .map_err(|error| error.with_code(misfit))?;
        Ok(Self { scores: scores.values(), lengths, classes })
    }

    fn steps(
        &self,
        sequence: usize,
    ) -> impl DoubleEndedIterator<Item = &'a [T]> + ExactSizeIterator + Clone + use<'a, T> {
        let steps = self.scores.chunks_exact(self.classes).skip(sequence).step_by(self.lengths.len());
        steps.take(self.lengths[sequence] as usize)
    }

    /// What `task` makes of each sequence, which costs about `cost` for each score.
    fn map<R: Default + Send>(&self, cost: usize, task: impl Fn(usize) -> Result<R> + Sync) -> Result<Vec<R>> {
        let mut results: Vec<R> = self.lengths.iter().map(|_| R::default()).collect();
        pool::try_rows(
            &mut results,
            1,
            (self.scores.len() / self.lengths.len()).saturating_mul(cost),
            |first, results| {
                (first..).zip(results).try_for_each(|(sequence, result)| task(sequence).map(|found| *result = found))
            },
        )?;
        Ok(results)
    }
}

fn log_probabilities<T: Real>(logits: &Tensor) -> Result<Tensor> {
    normalized::<T>(logits, logits.dims::<3>("the logits")?[2], true)
}

/// Each sequence's labels, from a sparse matrix.
fn labels_of(indices: &Tensor, values: &Tensor, batch: usize) -> Result<Vec<Vec<i32>>> {
    let [count] = values.dims("labels_values")?;
    require!(indices.shape() == [count, 2], "labels_indices must have shape [{count}, 2], not {indices:?}")?;
    let (places, mut labels) = (indices.values::<i64>().as_chunks::<2>().0, vec![Vec::new(); batch]);
    require!(places.is_sorted_by(|a, b| a < b), "labels_indices must be in order, without repeats")?;
    for (&[sequence, step], &label) in places.iter().zip(values.values()) {
        let own = labels.get_mut(sequence as usize).filter(|_| step >= 0);
        own.ok_or_else(|| invalid!("the label at [{sequence}, {step}] is outside a batch of {batch}"))?.push(label);
    }
    Ok(labels)
}

/// The labels with a blank before, between and after them. Labels from `blank` up are padding at the end.
fn interleave(labels: &[i32], blank: usize, collapses: bool) -> Result<Vec<usize>> {
    let mut labels = labels.to_vec();
    if collapses {
        labels.dedup();
    }
    let is_padding = |label: &i32| i64::from(*label) >= blank as i64;
    let (real, padding) = labels.split_at(labels.iter().position(is_padding).unwrap_or(labels.len()));
    require!(padding.iter().all(is_padding), "in {labels:?} a label follows a blank, which is {blank} or more")?;
    require!(real.iter().all(|&label| label >= 0), "labels must not be negative, but are {labels:?}")?;
    Ok(real.iter().flat_map(|&label| [blank, label as usize]).chain([blank]).collect())
}

/// The logarithm of the probability of the paths that are in each state at each step, that step included.
fn forward_pass<'a, T: Real>(steps: impl Iterator<Item = &'a [T]>, states: &[usize], merges: bool) -> Vec<T> {
    let (blank, width, mut table) = (states[0], states.len(), Vec::<T>::new());
    for (time, scores) in steps.enumerate() {
        for (state, &class) in states.iter().enumerate() {
            let reached = if time == 0 {
                if state < 2 { T::zero() } else { T::LOWEST }
            } else {
                let from =
                    |back: usize, allowed: bool| if allowed { table[table.len() - width - back] } else { T::LOWEST };
                let skips = state >= 2 && class != blank && !(merges && class == states[state - 2]);
                add_logarithms(add_logarithms(from(0, merges || class == blank), from(1, state >= 1)), from(2, skips))
            };
            table.push(reached + scores[class]);
        }
    }
    table
}

/// The loss of one sequence, and the gradients of its steps.
fn align<T: Real>(sequences: &Sequences<T>, sequence: usize, states: &[usize], merges: bool) -> (T, Vec<T>) {
    let (steps, width) = (sequences.steps(sequence), states.len());
    let forward = forward_pass(steps.clone(), states, merges);
    let backward = forward_pass(steps.clone().rev(), &states.iter().rev().copied().collect::<Vec<_>>(), merges);
    let total = forward.iter().rev().take(width.min(2)).copied().fold(T::LOWEST, add_logarithms);
    let mut gradient: Vec<T> = steps.clone().flatten().map(|score| score.exp()).collect();
    if total > T::LOWEST {
        let passes = forward.chunks_exact(width).zip(backward.rchunks_exact(width));
        for ((gradient, scores), (forward, backward)) in
            gradient.chunks_exact_mut(sequences.classes).zip(steps).zip(passes)
        {
            for ((&class, &before), &after) in states.iter().zip(forward).zip(backward.iter().rev()) {
                if before > T::LOWEST {
                    gradient[class] -= (before + after - scores[class] - total).exp();
                }
            }
        }
    }
    (-total, gradient)
}

fn loss<T: Real>(setup: &Setup) -> Result<Kernel> {
    let (collapses, merges) = (setup.attr("preprocess_collapse_repeated")?, setup.attr("ctc_merge_repeated")?);
    let ignores_longer: bool = setup.attr("ignore_longer_outputs_than_inputs")?;
    kernel(move |inputs| {
        let scores = log_probabilities::<T>(&inputs[0])?;
        let sequences = Sequences::<T>::new(&scores, &inputs[3], Code::InvalidArgument)?;
        let (batch, classes) = (sequences.lengths.len(), sequences.classes);
        let labels = labels_of(&inputs[1], &inputs[2], batch)?;
        let results = sequences.map(64, |sequence| {
            let (states, steps) =
                (interleave(&labels[sequence], classes - 1, collapses)?, sequences.steps(sequence).len());
            require!(!labels[sequence].is_empty(), "sequence {sequence} has no labels")?;
            if (ignores_longer && labels[sequence].len() > steps) || (steps == 0 && states.len() == 1) {
                return Ok((T::zero(), Vec::new()));
            }
            require!(
                states.len() / 2 <= steps,
                "sequence {sequence} has {steps} steps for {} labels",
                states.len() / 2
            )?;
            Ok(align(&sequences, sequence, &states, merges))
        })?;
        let mut gradient = Tensor::zeros(T::DTYPE, scores.shape())?;
        for (sequence, (_, own)) in results.iter().enumerate() {
            let steps = gradient.values_mut::<T>().chunks_exact_mut(classes).skip(sequence).step_by(batch);
            steps.zip(own.chunks_exact(classes)).for_each(|(out, own)| out.copy_from_slice(own));
        }
        Ok([Tensor::collect(&[batch], results.iter().map(|result| result.0))?, gradient])
    })
}

/// The outputs of a decoder, from each sequence's best `count` paths and their scores.
fn decoded<T: Real>(paths: &[Vec<(Vec<i64>, T)>], count: usize) -> Result<Vec<Tensor>> {
    let mut parts = [const { Vec::new() }; 3];
    for rank in 0..count {
        let rows = || paths.iter().map(|paths| &paths[rank].0);
        let (total, longest) = (rows().map(Vec::len).sum(), rows().map(Vec::len).max().unwrap_or(0));
        let places =
            rows().zip(0..).flat_map(|(labels, row)| (0..labels.len() as i64).flat_map(move |step| [row, step]));
        parts[0].push(Tensor::collect(&[total, 2], places)?);
        parts[1].push(Tensor::collect(&[total], rows().flatten().copied())?);
        parts[2].push(Tensor::vector(&[paths.len() as i64, longest as i64])?);
    }
    let scores = Tensor::collect(&[paths.len(), count], paths.iter().flatten().map(|path| path.1))?;
    Ok(parts.into_iter().flatten().chain([scores]).collect())
}

fn greedy<T: Real>(setup: &Setup) -> Result<Kernel> {
    let (merges, blank): (bool, i64) = (setup.attr("merge_repeated")?, setup.attr("blank_index")?);
    kernel(move |inputs| {
        let sequences = Sequences::<T>::new(&inputs[0], &inputs[1], Code::FailedPrecondition)?;
        let classes = sequences.classes as i64;
        require!((-classes..classes).contains(&blank), "blank_index {blank} is out of range for {classes} classes")?;
        let paths = sequences.map(1, |sequence| {
            let (mut labels, mut cost) = (Vec::new(), T::zero());
            for scores in sequences.steps(sequence) {
                let best = scores
                    .iter()
                    .zip(0..)
                    .fold((scores[0], 0), |best, (&score, class)| if score > best.0 { (score, class) } else { best });
                cost -= best.0;
                labels.push(best.1);
            }
            if merges {
                labels.dedup();
            }
            labels.retain(|&label| label != blank.rem_euclid(classes));
            Ok(vec![(labels, cost)])
        })?;
        decoded(&paths, 1)
    })
}

fn beam<T: Real>(setup: &Setup) -> Result<Kernel> {
    let (width, count, merges): (usize, usize, bool) =
        (setup.attr("beam_width")?, setup.attr("top_paths")?, setup.attr("merge_repeated")?);
    kernel(move |inputs| {
        let (scores, run) = (log_probabilities::<T>(&inputs[0])?, inputs.run);
        let sequences = Sequences::<T>::new(&scores, &inputs[1], Code::FailedPrecondition)?;
        let paths = sequences.map(width, |sequence| {
            run.check()?;
            let mut paths = search(sequences.steps(sequence), width, count);
            require!(paths.len() == count, "top_paths is {count}, but the beam ends with {} paths", paths.len())?;
            paths.iter_mut().filter(|_| merges).for_each(|path| path.0.dedup());
            Ok(paths)
        })?;
        decoded(&paths, count)
    })
}

/// The second output is the loss's slope. No op gives the slope of that.
fn loss_gradient(node: &Backward) -> Result<()> {
    let slope = node.op("PreventGradient", node.output(1)).with("message", "CTCLoss has no second derivative");
    node.give(node.grad().expand_dims(1) * slope)
}
