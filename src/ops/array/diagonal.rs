//! Ops that read and write the diagonals of matrices.

use crate::compute::copy::{Layout, copy_region, extract};
use crate::compute::rows::filled;
use crate::error::Result;
use crate::op::{Backward, Expr, Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{concrete, scalar_integer, unchanged};
use crate::pool;
use crate::tensor::{Dim, Dims, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("Diag", |node| node.set(0, doubled([node.shape(0)])?), diag)
        .gradient(|node| node.give(node.op("DiagPart", node.grad()))),
    Op::new("DiagPart", |node| node.set(0, halved([node.shape(0).with_rank_at_least(2, "the input")?])?), diag_part)
        .gradient(|node| node.give(node.op("Diag", node.grad()))),
    Op::new("MatrixDiag", matrix_diag_shape, matrix_diag).gradient(matrix_diag_gradient),
    Op::new("MatrixDiagV2", matrix_diag_shape, matrix_diag).gradient(matrix_diag_gradient),
    Op::new("MatrixDiagV3", matrix_diag_shape, matrix_diag).gradient(matrix_diag_gradient),
    Op::new("MatrixDiagPart", matrix_diag_part_shape, matrix_diag_part).gradient(matrix_diag_part_gradient),
    Op::new("MatrixDiagPartV2", matrix_diag_part_shape, matrix_diag_part).gradient(matrix_diag_part_gradient),
    Op::new("MatrixDiagPartV3", matrix_diag_part_shape, matrix_diag_part).gradient(matrix_diag_part_gradient),
    Op::new("MatrixSetDiag", matrix_set_diag_shape, matrix_set_diag).gradient(matrix_set_diag_gradient),
    Op::new("MatrixSetDiagV2", matrix_set_diag_shape, matrix_set_diag).gradient(matrix_set_diag_gradient),
    Op::new("MatrixSetDiagV3", matrix_set_diag_shape, matrix_set_diag).gradient(matrix_set_diag_gradient),
    Op::new("MatrixBandPart", unchanged, matrix_band_part)
        .gradient(|node| node.give(node.grad().op("MatrixBandPart", [node.input(1), node.input(2)]))),
];

fn doubled([diagonal]: [&PartialShape; 1]) -> Result<PartialShape> {
    Ok(diagonal.with_rank_at_least(1, "the diagonal")?.concat(diagonal))
}

fn diag(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (diagonal, mut output) = (&inputs[0], Tensor::zeros(inputs[0].dtype(), &concrete([&inputs[0]], doubled)?)?);
        let (from, to) = (Layout { start: 0, strides: &[1] }, Layout { start: 0, strides: &[diagonal.len() + 1] });
        copy_region(&[diagonal.len()], diagonal, from, &mut output, to);
        Ok(output)
    })
}

fn halved([input]: [&PartialShape; 1]) -> Result<PartialShape> {
    input.map(|sizes| {
        let (first, second) = sizes.split_at(sizes.len() / 2);
        PartialShape::from(first).merge(&second.into()).map_err(|error| error.within("the halves of the input's shape"))
    })
}

fn diag_part(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let shape = concrete([&inputs[0]], halved)?;
        let count = shape.iter().product();
        extract(&inputs[0], &[count], Layout { start: 0, strides: &[count + 1] })?.reshaped(&shape)
    })
}

/// The diagonals from `low` to `high`, where those above the main one are positive.
///
/// Packed, they are rows from the highest down, each as long as the longest. A lone diagonal has no axis for that.
#[derive(Clone, Copy)]
struct Band {
    low: i64,
    high: i64,
}

impl Band {
    /// The main diagonal if there is no `k`.
    fn new(k: Option<&Tensor>) -> Result<Self> {
        let Some(k) = k else { return Ok(Self { low: 0, high: 0 }) };
        require!(k.rank() <= 1 && matches!(k.len(), 1 | 2), "k must be one or two integers, not {k:?}")?;
        let (low, high) = (k.values::<i32>()[0].into(), k.values::<i32>()[k.len() - 1].into());
        require!(low <= high, "k must ascend, but is [{low}, {high}]").map(|()| Self { low, high })
    }

    /// The band of a node whose `k` would be this input, if it is known.
    fn of(node: &NodeView, input: usize) -> Result<Option<Self>> {
        let Some(k) = node.inputs.get(input) else { return Self::new(None).map(Some) };
        k.shape.with_rank_at_most(1, "k")?;
        k.value().map(|k| Self::new(Some(k))).transpose()
    }

    fn count(self) -> usize {
        (self.high - self.low + 1) as usize
    }

    /// The rows above, and the columns left of, the start of the longest diagonal.
    fn skipped(self) -> [usize; 2] {
        [(-self.high).max(0) as usize, self.low.max(0) as usize]
    }

    fn packed_shape(self, matrices: &PartialShape) -> Result<PartialShape> {
        matrices.with_rank_at_least(2, "the input")?.map(|sizes| {
            let (batch, [rows, columns]) = (&sizes[..sizes.len() - 2], [-2, -1].map(|axis| matrices.dim(axis).get()));
            let longest = rows.zip(columns).map(|(rows, columns)| -> Result<usize> {
                let exists = |k: i64| k == 0 || (-(rows as i64) < k && k < columns as i64);
                require!(
                    exists(self.low) && exists(self.high),
                    "{matrices} has no diagonals {} to {}",
                    self.low,
                    self.high
                )?;
                Ok((rows - self.skipped()[0]).min(columns - self.skipped()[1]))
            });
            let longest = longest.transpose()?.or([rows, columns].contains(&Some(0)).then_some(0));
            let count = (self.count() > 1).then(|| self.count().into());
            Ok(batch.iter().copied().chain(count).chain([longest.into()]).collect())
        })
    }

    /// The matrices around packed diagonals. A wanted size of -1 is the least that fits; `None` is not known.
    fn unpacked_shape(self, packed: &PartialShape, wanted: [Option<i64>; 2]) -> Result<PartialShape> {
        let own_axes = self.count().min(2);
        packed.with_rank_at_least(own_axes, "the diagonals")?.map(|sizes| {
            require!(
                own_axes == 1 || packed.dim(-2).agrees(self.count()),
                "shape {packed} does not hold {} diagonals",
                self.count()
            )?;
            let least = self.skipped().map(|skipped| packed.dim(-1) + skipped);
            let size = |side: usize| match wanted {
                [Some(-1), Some(-1)] => least[0].get().max(least[1].get()).into(),
                _ if wanted[side] == Some(-1) && wanted[1 - side].is_some() => least[side],
                _ => wanted[side].map_or(Dim::UNKNOWN, Dim::from_i64),
            };
            let matrix = [size(0), size(1)];
            let is_enough =
                |side: usize| wanted[side].is_none_or(|size| size == -1 || size >= least[side].to_i64().max(0));
            let fits = is_enough(0) && is_enough(1) && (matrix[0].agrees(least[0]) || matrix[1].agrees(least[1]));
            require!(fits, "diagonals of shape {packed} do not span a matrix of shape {matrix:?}")?;
            Ok(sizes[..sizes.len() - own_axes].iter().chain(&matrix).copied().collect())
        })
    }

    /// Calls `copy` for each diagonal with its extent over the batch, and its places in the matrices and when packed.
    fn for_each(
        self,
        alignment: Alignment,
        matrices: &[usize],
        longest: usize,
        mut copy: impl FnMut(&[usize], Layout, Layout),
    ) {
        let Some((batch, &[rows, columns])) = matrices.split_last_chunk().filter(|_| !matrices.contains(&0)) else {
            return;
        };
        for (line, k) in (self.low..=self.high).rev().enumerate() {
            let [row, column] = Self { low: k, high: k }.skipped();
            let length = rows.saturating_sub(row).min(columns.saturating_sub(column)).min(longest);
            let is_right = if k > 0 { alignment.upper_right } else { alignment.lower_right };
            let in_matrices = Layout { start: row * columns + column, strides: &[rows * columns, columns + 1] };
            let start = line * longest + if is_right { longest - length } else { 0 };
            copy(
                &[batch.iter().product(), length],
                in_matrices,
                Layout { start, strides: &[self.count() * longest, 1] },
            );
        }
    }

    fn write(self, alignment: Alignment, packed: &Tensor, mut matrices: Tensor) -> Tensor {
        let (shape, longest) = (Dims::from(matrices.shape()), packed.shape()[packed.rank() - 1]);
        self.for_each(alignment, &shape, longest, |extent, to, from| {
            copy_region(extent, packed, from, &mut matrices, to)
        });
        matrices
    }
}

/// That of the ops which have no attribute for it.
const OLD_ALIGNMENT: &str = "LEFT_LEFT";

/// Whether short diagonals above, and below, the main one are packed against the right edge.
#[derive(Clone, Copy)]
struct Alignment {
    upper_right: bool,
    lower_right: bool,
}

impl Alignment {
    fn of(node: &NodeView) -> Result<Self> {
        let name = node.attr_or("align", OLD_ALIGNMENT)?;
        Ok(Self { upper_right: name.starts_with("RIGHT"), lower_right: name.ends_with("RIGHT") })
    }
}

/// A tensor of the padding value, which is zero if there is no such input.
fn padding(inputs: &Inputs, input: usize, shape: &[usize]) -> Result<Tensor> {
    let Some(value) = inputs.get(input) else { return Tensor::zeros(inputs[0].dtype(), shape) };
    value.dims::<0>("the padding value")?;
    filled(shape, value)
}

fn matrix_diag_shape(node: &mut Inference) -> Result<()> {
    let packed = node.shape(0).with_rank_at_least(1, "the diagonals")?;
    node.inputs
        .iter()
        .skip(2)
        .try_for_each(|input| input.shape.with_rank::<0>("each size, and the padding value,").map(drop))?;
    let size = |input: usize| if input < node.inputs.len() { node.integer(input, "each size") } else { Ok(Some(-1)) };
    let wanted = [size(2)?, size(3)?];
    Band::of(node, 1)?.map_or(Ok(()), |band| node.set(0, band.unpacked_shape(packed, wanted)?))
}

fn matrix_diag(setup: &Setup) -> Result<Kernel> {
    let alignment = Alignment::of(setup)?;
    kernel(move |inputs| {
        let size = |input| inputs.get(input).map_or(Ok(-1), |size| scalar_integer(size, "each size")).map(Some);
        let (band, wanted) = (Band::new(inputs.get(1))?, [size(2)?, size(3)?]);
        let shape = concrete([&inputs[0]], |[packed]| band.unpacked_shape(packed, wanted))?;
        Ok(band.write(alignment, &inputs[0], padding(inputs, 4, &shape)?))
    })
}

fn matrix_diag_part_shape(node: &mut Inference) -> Result<()> {
    let matrices = node.shape(0).with_rank_at_least(2, "the input")?;
    node.inputs.get(2).map(|value| value.shape.with_rank::<0>("the padding value")).transpose()?;
    Band::of(node, 1)?.map_or(Ok(()), |band| node.set(0, band.packed_shape(matrices)?))
}

fn matrix_diag_part(setup: &Setup) -> Result<Kernel> {
    let alignment = Alignment::of(setup)?;
    kernel(move |inputs| {
        let (matrices, band) = (&inputs[0], Band::new(inputs.get(1))?);
        let shape = concrete([matrices], |[matrices]| band.packed_shape(matrices))?;
        let (mut packed, longest) = (padding(inputs, 2, &shape)?, shape[shape.len() - 1]);
        band.for_each(alignment, matrices.shape(), longest, |extent, from, to| {
            copy_region(extent, matrices, from, &mut packed, to)
        });
        Ok(packed)
    })
}

fn matrix_set_diag_shape(node: &mut Inference) -> Result<()> {
    let (matrices, packed) =
        (node.shape(0).with_rank_at_least(2, "the input")?, node.shape(1).with_rank_at_least(1, "the diagonals")?);
    let Some(band) = Band::of(node, 2)? else { return node.set(0, matrices) };
    band.packed_shape(matrices)?.merge(packed)?;
    node.set(0, matrices.merge(&band.unpacked_shape(packed, [None; 2])?)?)
}

fn matrix_set_diag(setup: &Setup) -> Result<Kernel> {
    let alignment = Alignment::of(setup)?;
    kernel(move |inputs| {
        let band = Band::new(inputs.get(2))?;
        concrete([&inputs[0], &inputs[1]], |[matrices, packed]| band.packed_shape(matrices)?.merge(packed))?;
        let matrices = inputs.take(0).into_unique()?;
        Ok(band.write(alignment, &inputs[1], matrices))
    })
}

/// The node's `k`, which would be this input.
fn band_of<'a>(node: &Backward<'a>, input: usize) -> Expr<'a> {
    node.all_inputs().get(input).copied().unwrap_or_else(|| node.input(0).sketch.literal(0))
}

fn aligned<'a>(node: &Backward<'a>, op: Expr<'a>) -> Result<Expr<'a>> {
    Ok(op.with("align", node.attr_or("align", OLD_ALIGNMENT)?))
}

fn matrix_diag_gradient(node: &Backward) -> Result<()> {
    node.give(aligned(node, node.grad().op("MatrixDiagPartV3", (band_of(node, 1), 0)))?)
}

fn matrix_diag_part_gradient(node: &Backward) -> Result<()> {
    node.give(aligned(node, node.input(0).zeros_like().op("MatrixSetDiagV3", [node.grad(), band_of(node, 1)]))?)
}

fn matrix_set_diag_gradient(node: &Backward) -> Result<()> {
    let (grad, band) = (node.grad(), band_of(node, 2));
    let of_matrices = grad.op("MatrixSetDiagV3", [node.input(1).zeros_like(), band]);
    node.give([aligned(node, of_matrices)?, aligned(node, grad.op("MatrixDiagPartV3", (band, 0)))?])
}

fn matrix_band_part(setup: &Setup) -> Result<Kernel> {
    let (dtype, size) = (setup.dtype(0), setup.dtype(0).size());
    if !dtype.is_plain() {
        return Err(dtype.unsupported());
    }
    kernel(move |inputs| {
        let input = &inputs[0];
        let &[rows, columns] = input.shape().last_chunk().ok_or_else(|| invalid!("{input:?} holds no matrices"))?;
        let reach = |input: usize, most: usize| match usize::try_from(scalar_integer(
            &inputs[input],
            "each count of diagonals",
        )?) {
            Ok(count) => require!(count <= most, "a side of {most} has no {count} diagonals").map(|()| count),
            Err(_) => Ok(most),
        };
        let (below, above, width) = (reach(1, rows)?, reach(2, columns)?, columns * size);
        let mut output = Tensor::blank(dtype, input.shape())?;
        pool::rows(output.bytes_mut(), width, columns, |first, out| {
            let lines = out.chunks_exact_mut(width).zip(input.bytes()[first * width..].chunks_exact(width));
            for ((out, line), row) in lines.zip((first % rows..rows).chain((0..rows).cycle())) {
                let [start, end] =
                    [row.saturating_sub(below), row + above + 1].map(|column| column.min(columns) * size);
                out[..start].fill(0);
                out[start..end].copy_from_slice(&line[start..end]);
                out[end..].fill(0);
            }
        });
        Ok(output)
    })
}
