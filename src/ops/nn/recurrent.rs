//! Fused LSTM and GRU cells. All arithmetic is in `f32`.

use super::bias::sum_channels;
use crate::compute::copy::join;
use crate::compute::gemm::Packed;
use crate::compute::math::{sigmoid, tanh};
use crate::compute::matmul::Product;
use crate::compute::reduce::accumulate;
use crate::compute::simd::Fma;
use crate::error::Result;
use crate::op::{Backward, Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("LSTMBlockCell", cell_shape, lstm_cell).widening_halves(true),
    Op::new("BlockLSTM", sequence_shape, lstm_sequence)
        .widening_halves(true)
        .gradient(|node| sequence_gradient(node, "BlockLSTMGrad")),
    Op::new("BlockLSTMV2", sequence_shape, lstm_sequence)
        .widening_halves(true)
        .gradient(|node| sequence_gradient(node, "BlockLSTMGradV2")),
    Op::new("BlockLSTMGrad", backward_shape, lstm_backward).widening_halves(true),
    Op::new("BlockLSTMGradV2", backward_shape, lstm_backward).widening_halves(true),
    Op::new("GRUBlockCell", cell_shape, gru_cell),
];

fn cell_shape(node: &mut Inference) -> Result<()> {
    let ([batch, _], [_, cells]) = (node.shape(0).with_rank("x")?, node.shape(1).with_rank("the previous state")?);
    node.set_all([batch, cells])
}

fn sequence_shape(node: &mut Inference) -> Result<()> {
    let ([time, batch, _], [gates]) = (node.shape(1).with_rank("x")?, node.shape(8).with_rank("b")?);
    node.set_all([time, batch, gates.get().map(|gates| gates / 4).into()])
}

fn backward_shape(node: &mut Inference) -> Result<()> {
    [3, 2, 2, 2, 1, 1, 1, 1].into_iter().enumerate().try_for_each(|(output, rank): (usize, usize)| {
        node.set(output, node.shape(output + 1).merge(&PartialShape::of_rank(rank))?)
    })
}

fn expect(tensor: &Tensor, shape: &[usize], what: &str) -> Result<()> {
    require!(tensor.shape() == shape, "{what} must have shape {shape:?}, not {tensor:?}")
}

/// `a × b`, where either may be stored transposed. `packed` is `b` packed for that.
fn product(a: &Tensor, b: &Tensor, transposed: [bool; 2], packed: Option<&Packed>) -> Result<Tensor> {
    let [flip_a, flip_b] = transposed.map(usize::from);
    let (rows, depth, columns) = (a.shape()[flip_a], a.shape()[1 - flip_a], b.shape()[1 - flip_b]);
    let mut output = Tensor::blank(DType::F32, &[rows, columns])?;
    Product::single(rows, depth, columns, transposed).run([a, b], packed, None, &mut output)?;
    Ok(output)
}

fn packed(matrix: &Tensor, transposed: bool) -> Result<Packed> {
    let (depth, columns) = (matrix.shape()[usize::from(transposed)], matrix.shape()[usize::from(!transposed)]);
    Packed::new(Product::single(1, depth, columns, [false, transposed]).right(matrix.values::<f32>(), 0))
}

fn side_by_side(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Ok(join([a, b], a.shape()[0], Tensor::blank(DType::F32, &[a.shape()[0], a.shape()[1] + b.shape()[1]])?))
}

/// Replaces each value by a function of it and of the matching value of `other`.
macro_rules! update {
    ($values:expr, $other:expr, |$value:pat_param, $operand:pat_param| $result:expr) => {
        accumulate(
            $values,
            $other,
            #[inline(always)]
            |$value: f32, $operand: f32| $result,
        )
    };
}

#[derive(Clone, Copy)]
struct Lstm {
    forget_bias: f32,
    clip: f32,
    uses_peephole: bool,
    /// Which quarter of the weights' columns feeds the input gate, the candidate, the forget and the output gate.
    order: [usize; 4],
}

/// The inputs of an LSTM, checked against each other.
struct Operands<'a> {
    /// As `[steps × batch, features]`.
    x: Tensor,
    state: [&'a Tensor; 2],
    /// The rows of the weights that multiply `x`, and those that multiply the hidden state.
    weights: [Tensor; 2],
    peepholes: [&'a [f32]; 3],
    bias: &'a [f32],
    batch: usize,
    cells: usize,
}

impl<'a> Operands<'a> {
    /// `x` is input `first`, with the given sizes, of which the first `steps` are taken.
    fn new(inputs: &'a Inputs, first: usize, steps: usize, [batch, features]: [usize; 2]) -> Result<Self> {
        let [x, cell, hidden, weights, input_eye, forget_eye, output_eye, bias] =
            std::array::from_fn(|index| &inputs[first + index]);
        let [_, cells] = cell.dims("cs_prev")?;
        let (gates, peepholes) = (cells.saturating_mul(4), [input_eye, forget_eye, output_eye]);
        expect(cell, &[batch, cells], "cs_prev")?;
        expect(hidden, &[batch, cells], "h_prev")?;
        expect(weights, &[features + cells, gates], "w")?;
        expect(bias, &[gates], "b")?;
        peepholes.iter().try_for_each(|peephole| peephole.dims::<1>("a peephole's weights").map(drop))?;
        Ok(Self {
            x: x.window(0, &[steps * batch, features]),
            state: [cell, hidden],
            weights: [weights.window(0, &[features, gates]), weights.window(features * gates, &[cells, gates])],
            peepholes: peepholes.map(Tensor::values),
            bias: bias.values(),
            batch,
            cells,
        })
    }

    /// The operands of a whole sequence, the number of steps to take, and the shape of each result.
    fn of_sequence(inputs: &'a Inputs) -> Result<(Self, usize, [usize; 3])> {
        let ([time, batch, features], steps) = (inputs[1].dims("x")?, *inputs[0].to_scalar::<i64>("seq_len_max")?);
        require!((0..=time as i64).contains(&steps), "seq_len_max must be in [0, {time}], not {steps}")?;
        let operands = Self::new(inputs, 1, steps as usize, [batch, features])?;
        let shape = [time, batch, operands.cells];
        Ok((operands, steps as usize, shape))
    }
}

impl Lstm {
    fn of(node: &NodeView) -> Result<Self> {
        Ok(Self {
            forget_bias: node.attr_or("forget_bias", 0.0)?,
            clip: Some(node.attr_or("cell_clip", 0.0)?).filter(|&clip| clip > 0.0).unwrap_or(f32::INFINITY),
            uses_peephole: node.attr("use_peephole")?,
            order: if node.op.ends_with("V2") { [0, 2, 1, 3] } else { [0, 1, 2, 3] },
        })
    }

    /// The weights of the peepholes, which are zeros if there are none.
    fn peepholes(&self, operands: &Operands) -> Result<[Vec<f32>; 3]> {
        let fit = operands.peepholes.iter().all(|weights| weights.len() == operands.cells);
        require!(fit || !self.uses_peephole, "each peephole must have {} weights", operands.cells)?;
        Ok(operands
            .peepholes
            .map(|weights| if self.uses_peephole { weights.to_vec() } else { vec![0.0; operands.cells] }))
    }

    /// The results `i, cs, f, o, ci, co, h`, each of `shape`. They are zeros after `steps`.
    fn forward(&self, operands: &Operands, steps: usize, shape: &[usize]) -> Result<Vec<Tensor>> {
        let (&Operands { batch, cells, .. }, peepholes) = (operands, self.peepholes(operands)?);
        let mut results = (0..7).map(|_| Tensor::zeros(DType::F32, shape)).collect::<Result<Vec<_>>>()?;
        if batch * cells == 0 {
            return Ok(results);
        }
        let from_x = product(&operands.x, &operands.weights[0], [false; 2], None)?;
        let recurrent = (steps > 1).then(|| packed(&operands.weights[1], false)).transpose()?;
        let mut cell = operands.state[0].values::<f32>().to_vec();
        for step in 0..steps {
            let previous = step.checked_sub(1).map(|step| results[6].window(step * batch * cells, &[batch, cells]));
            let mut gates = product(
                previous.as_ref().unwrap_or(operands.state[1]),
                &operands.weights[1],
                [false; 2],
                recurrent.as_ref(),
            )?;
            drop(previous);
            let rows = gates.values_mut::<f32>().chunks_exact_mut(4 * cells).zip(cell.chunks_exact_mut(cells));
            vectorized!(simd => for (row, (gates, cell)) in (step * batch..).zip(rows) {
                update!(gates, &from_x.values()[row * 4 * cells..][..4 * cells], |sum, term| sum + term);
                update!(gates, operands.bias, |sum, bias| sum + bias);
                let mut outputs = results.iter_mut().map(|result| &mut result.values_mut()[row * cells..][..cells]);
                self.step(Fma::of(simd), gates, &peepholes, cell, std::array::from_fn(|_| outputs.next().unwrap_or_default()));
            });
        }
        Ok(results)
    }

    /// Advances one row of `cell`, given the sums that enter its gates.
    #[inline(always)]
    fn step(&self, fma: Fma, sums: &[f32], peepholes: &[Vec<f32>; 3], cell: &mut [f32], outputs: [&mut [f32]; 7]) {
        #[inline(always)]
        fn open(fma: Fma, gate: &mut [f32], sums: &[f32], bias: f32, cell: &[f32], peephole: &[f32]) {
            for (((gate, sum), cell), weight) in gate.iter_mut().zip(sums).zip(cell).zip(peephole) {
                *gate = sigmoid(fma, sum + bias + cell * weight);
            }
        }
        let ([input, state, forget, output, candidate, squashed, hidden], cells) = (outputs, cell.len());
        let sums = self.order.map(|quarter| &sums[quarter * cells..][..cells]);
        open(fma, input, sums[0], 0.0, cell, &peepholes[0]);
        open(fma, forget, sums[2], self.forget_bias, cell, &peepholes[1]);
        update!(candidate, sums[1], |_, sum| tanh(fma, sum));
        for (((cell, forget), input), candidate) in cell.iter_mut().zip(&*forget).zip(&*input).zip(&*candidate) {
            *cell = (*cell * forget + input * candidate).clamp(-self.clip, self.clip);
        }
        state.copy_from_slice(cell);
        open(fma, output, sums[3], 0.0, cell, &peepholes[2]);
        update!(squashed, cell, |_, cell| tanh(fma, cell));
        hidden.copy_from_slice(squashed);
        update!(hidden, output, |squashed, gate| squashed * gate);
    }

    /// Goes back through time. Gives the gradients of every step's gate sums, of the first state, and of the peepholes.
    fn backward(
        &self,
        operands: &Operands,
        steps: usize,
        inputs: &Inputs,
    ) -> Result<(Tensor, [Tensor; 2], [Vec<f32>; 3])> {
        let (&Operands { batch, cells, .. }, peepholes) = (operands, self.peepholes(operands)?);
        let [input, state, forget, output, candidate, squashed, _, state_gradient, hidden_gradient] =
            std::array::from_fn(|index| inputs[9 + index].values::<f32>());
        let mut sums = Tensor::blank(DType::F32, &[steps * batch, 4 * cells])?;
        let (mut of_cell, mut of_peepholes) =
            (Tensor::zeros(DType::F32, &[batch, cells])?, [0; 3].map(|_| vec![0.0; cells]));
        let (mut of_hidden, recurrent) = (of_cell.deep_copy()?, packed(&operands.weights[1], true)?);
        for step in (0..steps).rev() {
            let start = step * batch * cells;
            let before = if step == 0 { operands.state[0].values() } else { &state[start - batch * cells..] };
            let (carried, later, of_gates) =
                (of_cell.values_mut::<f32>(), of_hidden.values::<f32>(), sums.values_mut::<f32>());
            for (row, unit) in (0..batch).flat_map(|row| (0..cells).map(move |unit| (row * cells, unit))) {
                let (here, at) = (row + unit, start + row + unit);
                let (i, f, o, ci, co) = (input[at], forget[at], output[at], candidate[at], squashed[at]);
                let hidden = hidden_gradient[at] + later[here];
                let of_output = o * (1.0 - o) * hidden * co;
                let cell =
                    (1.0 - co * co) * hidden * o + state_gradient[at] + carried[here] + of_output * peepholes[2][unit];
                let (of_input, of_forget) = (i * (1.0 - i) * cell * ci, f * (1.0 - f) * cell * before[here]);
                for (quarter, value) in
                    self.order.into_iter().zip([of_input, (1.0 - ci * ci) * cell * i, of_forget, of_output])
                {
                    of_gates[4 * (start + row) + quarter * cells + unit] = value;
                }
                carried[here] = cell * f + of_input * peepholes[0][unit] + of_forget * peepholes[1][unit];
                of_peepholes[0][unit] += of_input * before[here];
                of_peepholes[1][unit] += of_forget * before[here];
                of_peepholes[2][unit] += of_output * state[at];
            }
            let of_gates = sums.window(4 * start, &[batch, 4 * cells]);
            of_hidden = product(&of_gates, &operands.weights[1], [false, true], Some(&recurrent))?;
        }
        Ok((sums, [of_cell, of_hidden], of_peepholes))
    }
}

fn lstm_cell(setup: &Setup) -> Result<Kernel> {
    let lstm = Lstm::of(setup)?;
    kernel(move |inputs| {
        let operands = Operands::new(inputs, 0, 1, inputs[0].dims("x")?)?;
        lstm.forward(&operands, 1, operands.state[0].shape())
    })
}

fn lstm_sequence(setup: &Setup) -> Result<Kernel> {
    let lstm = Lstm::of(setup)?;
    kernel(move |inputs| {
        let (operands, steps, shape) = Operands::of_sequence(inputs)?;
        lstm.forward(&operands, steps, &shape)
    })
}

fn lstm_backward(setup: &Setup) -> Result<Kernel> {
    let lstm = Lstm::of(setup)?;
    kernel(move |inputs| {
        let (operands, steps, shape) = Operands::of_sequence(inputs)?;
        (9..18).try_for_each(|input| expect(&inputs[input], &shape, "each result of the LSTM, and its gradient,"))?;
        let (sums, [of_cell, of_hidden], of_peepholes) = lstm.backward(&operands, steps, inputs)?;
        let (rows, cells) = (steps * operands.batch, operands.cells);
        let mut of_x = Tensor::zeros(DType::F32, inputs[1].shape())?;
        let taken = product(&sums, &operands.weights[0], [false, true], None)?;
        of_x.values_mut::<f32>()[..taken.len()].copy_from_slice(taken.values());
        let hidden = operands.state[1].values::<f32>().iter().chain(inputs[15].values()).copied();
        let read = side_by_side(&operands.x, &Tensor::collect(&[rows, cells], hidden)?)?;
        let (of_weights, of_bias) = (product(&read, &sums, [true, false], None)?, sum_channels::<f32>(&sums, false)?);
        let of_peephole = |which: usize| {
            let values = of_peepholes[which].iter().map(|&sum| if lstm.uses_peephole { sum } else { 0.0 });
            Tensor::collect(inputs[5 + which].shape(), values.chain(std::iter::repeat(0.0)))
        };
        Ok([of_x, of_cell, of_hidden, of_weights, of_peephole(0)?, of_peephole(1)?, of_peephole(2)?, of_bias])
    })
}

fn gru_cell(_: &Setup) -> Result<Kernel> {
    kernel(|inputs| {
        let (x, previous) = (&inputs[0], &inputs[1]);
        let ([batch, features], [_, cells]) = (x.dims("x")?, previous.dims("h_prev")?);
        expect(previous, &[batch, cells], "h_prev")?;
        for (input, columns) in [(2, 2 * cells), (3, cells)] {
            expect(&inputs[input], &[features + cells, columns], "the weights")?;
            expect(&inputs[input + 2], &[columns], "the bias")?;
        }
        let blank = || Tensor::blank(DType::F32, &[batch, cells]);
        let (mut reset, mut keep, mut hidden) = (blank()?, blank()?, previous.deep_copy()?);
        if hidden.is_empty() {
            return Ok([reset, keep, blank()?, hidden]);
        }
        let mut gates = product(&side_by_side(x, previous)?, &inputs[2], [false; 2], None)?;
        let halves = reset.values_mut().chunks_exact_mut(cells).zip(keep.values_mut().chunks_exact_mut(cells));
        vectorized!(simd => for (gates, (reset, keep)) in gates.values_mut::<f32>().chunks_exact_mut(2 * cells).zip(halves) {
            update!(gates, inputs[4].values(), |sum, bias| sigmoid(Fma::of(simd), sum + bias));
            reset.copy_from_slice(&gates[..cells]);
            keep.copy_from_slice(&gates[cells..]);
        });
        update!(hidden.values_mut(), reset.values(), |previous, reset| previous * reset);
        let mut candidate = product(&side_by_side(x, &hidden)?, &inputs[3], [false; 2], None)?;
        vectorized!(simd => for row in candidate.values_mut().chunks_exact_mut(cells) {
            update!(row, inputs[5].values(), |sum, bias| tanh(Fma::of(simd), sum + bias));
        });
        let [kept, old, new] = [&keep, previous, &candidate].map(Tensor::values::<f32>);
        for (((hidden, kept), old), new) in hidden.values_mut::<f32>().iter_mut().zip(kept).zip(old).zip(new) {
            *hidden = kept * (old - new) + new;
        }
        Ok([reset, keep, candidate, hidden])
    })
}

/// As in Python, only the gradients of the cell states and of the hidden states count, and not those of the gates.
fn sequence_gradient(node: &Backward, op: &'static str) -> Result<()> {
    let outputs: [_; 7] = std::array::from_fn(|output| node.output(output));
    node.give_outputs(1, node.sibling(op, (node.all_inputs(), outputs, node.grad_of(1), node.grad_of(6))), 8)
}
