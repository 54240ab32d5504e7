//! `Einsum` of one or two operands. Axes are rearranged by strides, and copied only where strides cannot do it.

use smallvec::SmallVec;

use super::product::Multiplier;
use super::reduction::sum_axes;
use crate::compute::copy::{Layout, extract};
use crate::compute::grid::{Axis, Grid, strides_of};
use crate::compute::matmul::Product;
use crate::error::Result;
use crate::op::{Attrs, Backward, Expr, Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[Op::new("Einsum", einsum_shape, einsum)
    .widening_halves(true)
    .taking_epilogue(ends_in_its_columns)
    .gradient(einsum_gradient)];

/// A letter's byte, or for the axes under an ellipsis `BROADCAST` plus their distance from its end.
type Label = u16;
type Labels = SmallVec<Label, 8>;
const BROADCAST: Label = 256;
const ELLIPSIS: Label = b'.' as Label;

/// The labels of each operand and of the result, in which `ELLIPSIS` stands for `...`.
struct Equation {
    operands: Vec<Labels>,
    result: Labels,
}

/// An equation with a label for every axis, and each label's size.
struct Bound {
    operands: SmallVec<Labels, 2>,
    result: Labels,
    sizes: SmallVec<(Label, Dim), 8>,
}

impl Equation {
    fn of(attrs: &Attrs) -> Result<Self> {
        let text: &str = attrs.get("equation")?;
        let labels = |part: &str| {
            let labels: Labels = part.replace("...", ".").bytes().map(Label::from).collect();
            let dots = part.matches('.').count();
            require!(dots == 0 || (dots == 3 && part.contains("...")), "'{part}' has dots that are not one ellipsis")
                .map(|()| labels)
        };
        // TensorFlow.js's specs match on phrases in these messages, and in that for a label's sizes.
        let sides = text.split_once("->").filter(|(_, result)| !result.contains("->"));
        let (operands, result) = sides.ok_or_else(|| invalid!("Expecting exactly one '->' in equation '{text}'"))?;
        let (operands, result) = (operands.split(',').map(labels).collect::<Result<Vec<_>>>()?, labels(result)?);
        let (expected, count) = (operands.len(), attrs.get::<usize>("N")?);
        require!(expected <= 2, "Expecting 1 or 2 inputs in equation '{text}', not {expected}")?;
        require!(expected == count, "Expected {expected} inputs but got: {count}, for equation '{text}'")?;
        let is_given = |label: &Label| *label == ELLIPSIS || operands.iter().any(|operand| operand.contains(label));
        require!(result.iter().all(is_given), "equation '{text}' has a label in its result alone")?;
        Ok(Self { operands, result })
    }

    /// The result's rank is unknown, and so there is no binding, if it has an ellipsis over an unknown rank.
    fn bind(&self, shapes: &[&PartialShape]) -> Result<Option<Bound>> {
        let (mut bound, mut widest) =
            (Bound { operands: SmallVec::new(), result: Labels::new(), sizes: SmallVec::new() }, 0);
        let expand = |labels: &Labels, extra: usize| -> Labels {
            let spread = |&label: &Label| {
                if label == ELLIPSIS { BROADCAST..BROADCAST + extra as Label } else { label..label + 1 }.rev()
            };
            labels.iter().flat_map(spread).collect()
        };
        for (labels, shape) in self.operands.iter().zip(shapes) {
            let has_ellipsis = labels.contains(&ELLIPSIS);
            let named = labels.len() - usize::from(has_ellipsis);
            let Some(rank) = shape.rank().or((!has_ellipsis || !self.result.contains(&ELLIPSIS)).then_some(named))
            else {
                return Ok(None);
            };
            require!(
                rank == named || (has_ellipsis && rank > named),
                "an operand of shape {shape} has {named} labels"
            )?;
            widest = widest.max(rank - named);
            bound.operands.push(expand(labels, rank - named));
            for (axis, &label) in bound.operands[bound.operands.len() - 1].iter().enumerate() {
                let size = shape.dim(axis as isize);
                match bound.sizes.iter_mut().find(|entry| entry.0 == label) {
                    Some((_, known)) if label >= BROADCAST => {
                        *known = PartialShape::from([*known]).broadcast(&[size].into())?.dim(0)
                    }
                    Some((_, known)) => {
                        let (letter, earlier) = (label as u8 as char, *known);
                        *known = earlier.merge(size, "").map_err(|_| {
                            invalid!(
                                "label '{letter}' needs dimension {earlier} at axis {axis} of the input shaped {shape}"
                            )
                        })?
                    }
                    None => bound.sizes.push((label, size)),
                }
            }
        }
        require!(
            widest == 0 || self.result.contains(&ELLIPSIS),
            "the operands have axes under an ellipsis, but the result has none"
        )?;
        bound.result = expand(&self.result, widest);
        Ok(Some(bound))
    }
}

impl Bound {
    fn size(&self, label: Label) -> Dim {
        self.sizes.iter().find(|entry| entry.0 == label).map_or(Dim::UNKNOWN, |entry| entry.1)
    }

    fn shape(&self, labels: &[Label]) -> Dims {
        labels.iter().filter_map(|&label| self.size(label).get()).collect()
    }
}

fn einsum_shape(node: &mut Inference) -> Result<()> {
    let shapes: Vec<_> = node.inputs.iter().map(|input| &input.shape).collect();
    let Some(bound) = Equation::of(node.attrs)?.bind(&shapes)? else { return Ok(()) };
    node.set(0, bound.result.iter().map(|&label| bound.size(label)).collect::<PartialShape>())
}

/// Whether the product is written straight to the result, with the result's last axis as its only columns.
fn ends_in_its_columns(node: &NodeView) -> bool {
    let Ok(Equation { operands, result }) = Equation::of(node.attrs) else { return false };
    let ([a, b], Some(last)) = (operands.as_slice(), result.last()) else { return false };
    let rows_then_batch = |label: &Label| a.contains(label) && (!b.contains(label) || *label != ELLIPSIS);
    let rows: Vec<_> = (0..result.len() - 1).filter(|&at| !b.contains(&result[at])).collect();
    let is_distinct = (0..result.len()).all(|at| !result[..at].contains(&result[at]));
    let rows_adjoin = rows.windows(2).all(|pair| pair[1] == pair[0] + 1);
    *last != ELLIPSIS
        && !a.contains(last)
        && result[..result.len() - 1].iter().all(rows_then_batch)
        && is_distinct
        && rows_adjoin
}

/// A tensor seen by its labels. Repeated labels walk the diagonal, and labels that it lacks repeat it.
struct Labelled {
    tensor: Tensor,
    labels: Labels,
}

impl Labelled {
    fn stride(&self, label: Label) -> usize {
        let axes = self.labels.iter().zip(self.tensor.shape()).zip(strides_of(self.tensor.shape()));
        axes.filter(|((own, size), _)| **own == label && **size != 1).map(|axis| axis.1).sum()
    }

    /// The one axis that `labels` amount to, if their strides allow it.
    fn axis(&self, labels: &[Label], bound: &Bound) -> Option<Axis<1>> {
        let mut grid =
            Grid::new(labels.iter().zip(bound.shape(labels)).map(|(&label, size)| (size, [self.stride(label)])));
        (grid.0.len() <= 1).then(|| grid.pop())
    }

    fn arranged(&self, labels: Labels, bound: &Bound) -> Result<Self> {
        let strides: Dims = labels.iter().map(|&label| self.stride(label)).collect();
        Ok(Self {
            tensor: extract(&self.tensor, &bound.shape(&labels), Layout { start: 0, strides: &strides })?,
            labels,
        })
    }

    /// Sums over the labels that are not needed.
    fn summed(self, is_needed: impl Fn(&Label) -> bool, bound: &Bound) -> Result<Self> {
        if self.labels.iter().all(&is_needed) {
            return Ok(self);
        }
        let Self { tensor, labels } = self.arranged(distinct(&self.labels), bound)?;
        let reduced: Vec<_> = labels.iter().map(|label| !is_needed(label)).collect();
        let labels: Labels = labels.into_iter().filter(is_needed).collect();
        Ok(Self { tensor: sum_axes(&tensor, &reduced)?.reshaped(&bound.shape(&labels))?, labels })
    }

    /// The operand as a batch of matrices, with their row and column strides.
    fn into_matrices(self, [batch, rows, columns]: [&Labels; 3], bound: &Bound) -> Result<(Self, [usize; 2])> {
        if let Some((rows, columns)) = self.axis(rows, bound).zip(self.axis(columns, bound)) {
            return Ok((self, [rows.strides[0], columns.strides[0]]));
        }
        let labels =
            batch.iter().filter(|label| self.labels.contains(label)).chain(rows).chain(columns).copied().collect();
        Ok((self.arranged(labels, bound)?, [bound.shape(columns).iter().product(), 1]))
    }
}

fn distinct(labels: &[Label]) -> Labels {
    (0..labels.len()).filter(|&at| !labels[..at].contains(&labels[at])).map(|at| labels[at]).collect()
}

/// The labels of a product's batch, rows, depth and columns.
fn classify(a: &Labels, b: &Labels, result: &Labels) -> [Labels; 4] {
    let of_result = |in_a: bool, in_b: bool| {
        distinct(result)
            .into_iter()
            .filter(move |label| (a.contains(label), b.contains(label)) == (in_a, in_b))
            .collect()
    };
    let depth = distinct(a).into_iter().filter(|label| b.contains(label) && !result.contains(label)).collect();
    [of_result(true, true), of_result(true, false), depth, of_result(false, true)]
}

fn contract(
    a: Labelled,
    b: Labelled,
    bound: &Bound,
    multiplier: &Multiplier,
    residual: Option<&Tensor>,
) -> Result<Labelled> {
    let [batch, rows, depth, columns] = classify(&a.labels, &b.labels, &bound.result);
    let (a, a_strides) = a.into_matrices([&batch, &rows, &depth], bound)?;
    let (b, b_strides) = b.into_matrices([&batch, &depth, &columns], bound)?;
    // The product can be written in the result's own order if that ends in the columns and keeps the rows together.
    let wanted = distinct(&bound.result);
    let is_direct =
        wanted.ends_with(&columns) && (rows.is_empty() || wanted.windows(rows.len()).any(|window| *window == *rows));
    let labels: Labels = if is_direct { wanted } else { [&batch[..], &rows, &columns].concat().into() };
    let shape = bound.shape(&labels);
    crate::tensor::element_count(&shape)?;
    let strides = strides_of(&shape);
    let stride = |label: &Label| labels.iter().position(|own| own == label).map_or(0, |axis| strides[axis]);
    let count = |labels: &Labels| bound.shape(labels).iter().product();
    let grid = Grid::new(
        batch
            .iter()
            .zip(bound.shape(&batch))
            .map(|(label, size)| (size, [a.stride(*label), b.stride(*label), stride(label)])),
    );
    let c = rows.last().map_or(count(&columns), stride);
    let product = Product {
        batch: Grid::default(),
        rows: count(&rows),
        depth: count(&depth),
        columns: count(&columns),
        a: a_strides,
        b: b_strides,
        c,
    };
    Ok(Labelled {
        tensor: multiplier.multiply(&product.batched(grid), [&a.tensor, &b.tensor], &shape, residual)?,
        labels,
    })
}

/// The right operand, if it is one constant matrix that the product reads where it lies.
fn constant_weights<'a>(setup: &'a Setup, equation: &Equation) -> Option<(&'a Tensor, Product)> {
    let weights = (equation.operands.len() == 2).then(|| setup.constant(1))??;
    let bound = equation.bind(&[setup.shape(0), setup.shape(1)]).ok()??;
    let [_, _, depth, columns] = classify(&bound.operands[0], &bound.operands[1], &bound.result);
    let right = Labelled { tensor: weights.clone(), labels: bound.operands[1].clone() };
    (depth.len() + columns.len() == right.labels.len()).then_some(())?;
    let (depth, columns) = (right.axis(&depth, &bound)?, right.axis(&columns, &bound)?);
    Some((
        weights,
        Product {
            b: [depth.strides[0], columns.strides[0]],
            ..Product::single(0, depth.size, columns.size, [false; 2])
        },
    ))
}

fn einsum(setup: &Setup) -> Result<Kernel> {
    let equation = Equation::of(setup.attrs)?;
    with_dtype!(setup.dtype(0), _T in [numbers] => Ok(()))?;
    let multiplier = Multiplier::new(setup, constant_weights(setup, &equation))?;
    kernel(move |inputs| {
        let count = equation.operands.len();
        let shapes: SmallVec<PartialShape, 2> = inputs.iter().take(count).map(|input| input.shape().into()).collect();
        let bound = equation.bind(&shapes.iter().collect::<SmallVec<_, 2>>())?.expect("real shapes have ranks");
        let operand = |index: usize| {
            let is_needed = |label: &Label| {
                bound.result.contains(label) || (count == 2 && bound.operands[1 - index].contains(label))
            };
            Labelled { tensor: inputs[index].clone(), labels: bound.operands[index].clone() }.summed(is_needed, &bound)
        };
        let value = if count == 1 {
            operand(0)?
        } else {
            contract(operand(0)?, operand(1)?, &bound, &multiplier, inputs.get(2))?
        };
        if value.labels == bound.result && distinct(&value.labels) == value.labels {
            return Ok(value.tensor);
        }
        inflate(value.arranged(distinct(&bound.result), &bound)?, &bound)
    })
}

/// Puts the value on the diagonals of the labels that the result repeats.
fn inflate(value: Labelled, bound: &Bound) -> Result<Tensor> {
    if value.labels == bound.result {
        return Ok(value.tensor);
    }
    let mut result = Labelled {
        tensor: Tensor::zeros(value.tensor.dtype(), &bound.shape(&bound.result))?,
        labels: bound.result.clone(),
    };
    let (from, to) =
        (strides_of(value.tensor.shape()), value.labels.iter().map(|&label| result.stride(label)).collect::<Dims>());
    let (from, to) = (Layout { start: 0, strides: &from }, Layout { start: 0, strides: &to });
    crate::compute::copy::copy_region(value.tensor.shape(), &value.tensor, from, &mut result.tensor, to);
    Ok(result.tensor)
}

/// An operand's gradient is the equation with that operand and the result exchanged.
fn einsum_gradient(node: &Backward) -> Result<()> {
    let Equation { mut operands, result } = Equation::of(node.forward.attrs)?;
    if !result.contains(&ELLIPSIS) {
        operands.iter_mut().for_each(|labels| labels.retain(|label| *label != ELLIPSIS));
    }
    let (grad, inputs) = (node.grad(), node.all_inputs());
    for (index, (own, &input)) in operands.iter().zip(&inputs).enumerate() {
        let other = operands.get(1 - index).zip(inputs.get(1 - index));
        let batched_other = other.filter(|(labels, _)| labels.contains(&ELLIPSIS));
        let mut labels = own.clone();
        if batched_other.is_some() && !own.contains(&ELLIPSIS) {
            labels.insert(0, ELLIPSIS);
        }
        let is_shared = |label: &Label| result.contains(label) || other.is_some_and(|other| other.0.contains(label));
        let (shared, summed): (Labels, Labels) = distinct(&labels).into_iter().partition(is_shared);
        let mut terms = vec![(&result, grad)];
        terms.extend(other.map(|(labels, other)| (labels, other.conj())));
        if !summed.is_empty() {
            // A product with ones spreads the gradient along the axes that were summed in this operand alone.
            let sizes: Vec<_> = summed.iter().map(|&label| input.dim(axis_of(label, own))).collect();
            terms =
                vec![(&shared, sketch_einsum(&terms, &shared)), (&summed, node.ones(node.stack(sizes), input.dtype()))];
        }
        let mut gradient = sketch_einsum(&terms, &labels);
        if let Some((others, &other)) = batched_other {
            let repeated = batch_shape(input, own).op("BroadcastGradientArgs", batch_shape(other, others));
            gradient = gradient.sum(repeated + axis_of(ELLIPSIS, &labels)).reshape(input.shape());
        }
        node.give_from(index, gradient)?;
    }
    Ok(())
}

/// There must be one or two terms.
fn sketch_einsum<'a>(terms: &[(&Labels, Expr<'a>)], result: &Labels) -> Expr<'a> {
    let text = |labels: &Labels| Vec::from_iter(labels.iter().map(|&label| label as u8));
    let (operands, inputs): (Vec<_>, Vec<_>) = terms.iter().map(|&(labels, term)| (text(labels), term)).unzip();
    let equation = [operands.join(&b','), text(result)].join(&b"->"[..]);
    inputs[0].sketch.op("Einsum", inputs).with("equation", &*String::from_utf8_lossy(&equation).replace('.', "..."))
}

/// The first axis with `label`, counted from the end if it follows an ellipsis. Zero if there is none.
fn axis_of(label: Label, labels: &Labels) -> i64 {
    let position = labels.iter().position(|&own| own == label).unwrap_or(0);
    position as i64 - if labels[..position].contains(&ELLIPSIS) { labels.len() as i64 } else { 0 }
}

/// The sizes of the axes under an operand's ellipsis.
fn batch_shape<'a>(operand: Expr<'a>, labels: &Labels) -> Expr<'a> {
    let start = axis_of(ELLIPSIS, labels);
    let after = labels.len() as i64 - start - i64::from(labels.contains(&ELLIPSIS));
    let shape = operand.shape().starting_at(start);
    if after == 0 { shape } else { shape.ending_at(-after) }
}
