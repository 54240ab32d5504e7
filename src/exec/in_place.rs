//! Runs a loop of small formulas in place: each value keeps one buffer, and an iteration is its arithmetic alone.

use smallvec::SmallVec;

use super::{Executor, locate};
use crate::compute::elementwise::{Bound, Program};
use crate::error::Result;
use crate::op::Operand;
use crate::plan::{Action, Loop, Sequence, Step};
use crate::tensor::{DType, Tensor};

/// Iterations between two looks at the clock.
const CHECK_PERIOD: usize = 256;

/// Moves an iteration's result to where the next one reads it.
struct Move {
    from: *const u8,
    to: *mut u8,
    bytes: usize,
}

fn program_of(step: &Step) -> Option<&Program> {
    if let Action::Formula(program) = &step.action { Some(program) } else { None }
}

impl Executor<'_> {
    /// Runs the loop from its parameters' slots and stages its outputs. Returns false, having done nothing, unless
    /// its values are small and keep their shapes.
    pub(super) fn repeat_in_place(&mut self, repeated: &Loop) -> Result<bool> {
        let Loop { parameters, test, body, .. } = repeated;
        let steps = || test.steps.iter().chain(&body.steps);
        let fits = self.allocate_outputs(steps())? && self.keeps_its_shapes(repeated);
        if fits {
            for &slot in parameters {
                let value = &mut self.slots[slot as usize];
                *value = value.take().map(Tensor::into_unique).transpose()?;
            }
            self.iterate(repeated)?;
            self.stage(&test.results[1..])?;
            self.release(parameters);
        }
        steps().for_each(|step| self.release(&step.outputs));
        Ok(fits)
    }

    fn values(&self, operands: &[Operand]) -> Option<SmallVec<[&Tensor; 4]>> {
        operands.iter().map(|&operand| self.peek(operand)).collect()
    }

    fn allocate_outputs<'a>(&mut self, steps: impl Iterator<Item = &'a Step>) -> Result<bool> {
        for step in steps {
            let operands = program_of(step).zip(self.values(&step.inputs));
            let Some(output) = operands.and_then(|(program, inputs)| program.blank_output(&inputs)) else {
                return Ok(false);
            };
            self.slots[step.outputs[0] as usize] = Some(output?);
        }
        Ok(true)
    }

    fn keeps_its_shapes(&self, Loop { parameters, test, body, .. }: &Loop) -> bool {
        let is_flag = |value: &Tensor| value.dtype() == DType::BOOL && value.rank() == 0;
        let is_kept = |(&parameter, &result): (&u32, &Operand)| {
            self.peek(Operand::Slot(parameter)).zip(self.peek(result)).is_some_and(|(first, next)| {
                (first.dtype(), first.shape()) == (next.dtype(), next.shape()) && Program::is_small(first)
            })
        };
        self.peek(test.results[0]).is_some_and(is_flag) && parameters.iter().zip(&body.results).all(is_kept)
    }

    /// A value that [`Self::allocate_outputs`] or [`Self::keeps_its_shapes`] has seen.
    fn seen(&self, operand: Operand) -> &Tensor {
        self.peek(operand).expect("the value is there")
    }

    fn bind<'a>(&'a self, block: &'a Sequence) -> Result<Vec<(Bound<'a>, &'a Step)>> {
        let bind = |step: &'a Step| {
            let (program, inputs) = program_of(step).zip(self.values(&step.inputs)).expect("it has an output");
            Ok((Bound::new(program, &inputs, self.seen(Operand::Slot(step.outputs[0])))?, step))
        };
        block.steps.iter().map(bind).collect()
    }

    /// The moves that end an iteration, and the buffers that they pass through.
    fn moves(&self, Loop { parameters, body, .. }: &Loop) -> Result<(Vec<Move>, Vec<Tensor>)> {
        let between = |from: &Tensor, to: &Tensor| Move { from: from.as_ptr(), to: to.as_ptr(), bytes: to.byte_len() };
        let (mut first, mut second, mut spares) = (Vec::new(), Vec::new(), Vec::new());
        for (&parameter, &result) in parameters.iter().zip(&body.results) {
            let (from, to) = (self.seen(result), self.seen(Operand::Slot(parameter)));
            match result {
                Operand::Slot(slot) | Operand::LastUse(slot) if slot == parameter => {}
                // One parameter that becomes another is set aside, as its own place may be written first.
                Operand::Slot(slot) | Operand::LastUse(slot) if parameters.contains(&slot) => {
                    let spare = from.deep_copy()?;
                    first.push(between(from, &spare));
                    second.push(between(&spare, to));
                    spares.push(spare);
                }
                _ => second.push(between(from, to)),
            }
        }
        first.append(&mut second);
        Ok((first, spares))
    }

    fn iterate(&self, repeated: &Loop) -> Result<()> {
        let (test, body, (moves, _spares)) =
            (self.bind(&repeated.test)?, self.bind(&repeated.body)?, self.moves(repeated)?);
        let condition = self.seen(repeated.test.results[0]).as_ptr();
        let evaluate = |steps: &[(Bound, &Step)]| {
            // SAFETY: only this loop refers to the outputs and the parameters, and it writes nothing else.
            steps.iter().try_for_each(|(bound, step)| unsafe { bound.evaluate() }.map_err(|error| locate(error, step)))
        };
        loop {
            self.run.check()?;
            for _ in 0..CHECK_PERIOD {
                evaluate(&test)?;
                // SAFETY: the condition is one bool.
                if unsafe { condition.read() } == 0 {
                    return Ok(());
                }
                evaluate(&body)?;
                // SAFETY: each move is between two buffers of its size, into one that is this loop's alone.
                moves.iter().for_each(|&Move { from, to, bytes }| unsafe { to.copy_from_nonoverlapping(from, bytes) });
            }
        }
    }
}
