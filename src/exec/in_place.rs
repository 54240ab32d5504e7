//! Runs a loop in place. One iteration is recorded as a script in which each small value keeps one buffer, and the
//! rest replay it: a formula is then its arithmetic alone, and a slice of a buffer is no work at all.
//!
//! Other steps run as ever, on slots. A buffer counts as exposed, so whatever keeps it gets a copy. If a value changes
//! its shape, the loop goes on in the ordinary way from that step.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{Executor, locate};
use crate::compute::elementwise::{Bound, Program};
use crate::error::{Error, Result};
use crate::op::{Inputs, Operand};
use crate::plan::{Action, Loop, Step};
use crate::tensor::{DType, Tensor};

/// Iterations between two looks at the clock.
const CHECK_PERIOD: usize = 256;

/// Why a script ends early.
enum Stop {
    /// The ordinary loop is to take over before the step of this number. The test's steps count first.
    At(usize),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Script<'a> {
    test: Vec<Line<'a>>,
    /// The address of a bool.
    condition: *const u8,
    body: Vec<Line<'a>>,
}

/// Few kinds, so that choosing among them takes no indirect jump.
enum Line<'a> {
    Evaluate(Bound<'a>, &'a Step),
    Copy { from: *const u8, to: *mut u8, bytes: usize },
    OnSlots(SlotWork<'a>),
}

enum SlotWork<'a> {
    Run(&'a Step),
    /// Copies a slot's value to its buffer, or stops at `position` if it no longer fits.
    Pin {
        slot: u32,
        buffer: &'a Tensor,
        position: usize,
    },
    /// Puts a buffer in a slot, for a kernel to read.
    Lend {
        slot: u32,
        buffer: &'a Tensor,
    },
    Release(Vec<u32>),
    /// Gives the parameters that have no buffer their next values.
    Carry {
        results: Vec<Operand>,
        parameters: Vec<u32>,
    },
}

impl<'a> From<SlotWork<'a>> for Line<'a> {
    fn from(work: SlotWork<'a>) -> Self {
        Self::OnSlots(work)
    }
}

impl Line<'_> {
    fn copy(from: &Tensor, to: &Tensor) -> Self {
        Self::Copy { from: from.as_ptr(), to: to.as_ptr(), bytes: to.byte_len() }
    }
}

fn fits(value: &Tensor, buffer: &Tensor) -> bool {
    value.dtype() == buffer.dtype() && value.shape().iter().eq(buffer.shape())
}

/// The element of `whole` at which `part` starts, if it shares that memory.
fn start_in(part: &Tensor, whole: &Tensor) -> Option<usize> {
    let bytes = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    Some(bytes / whole.storage().size()).filter(|&start| start < whole.len())
}

/// The same value, apart from every buffer.
fn detached(value: Tensor) -> Result<Tensor> {
    if Program::is_small(&value) { value.into_retained() } else { Ok(value) }
}

impl Executor<'_> {
    /// Iterates from the parameters' slots for as long as it can. Returns the number of the step to go on from, with
    /// the values so far in their slots. Slots of the body that are no longer needed may be filled too.
    pub(super) fn iterate_in_place(&mut self, repeated: &Loop) -> Result<usize> {
        let steps = repeated.test.steps.iter().chain(&repeated.body.steps);
        let own = steps.flat_map(|step| &step.outputs).chain(&repeated.parameters).copied().collect();
        let (kept, buffers) = Default::default();
        let mut recorder = Recorder { executor: self, own, kept: &kept, buffers, lines: Vec::new() };
        let position = match recorder.iteration(repeated).and_then(|script| recorder.executor.replay(&script)) {
            Ok(()) => repeated.test.steps.len(),
            Err(Stop::At(position)) => position,
            Err(Stop::Failed(error)) => return Err(error),
        };
        let Recorder { own, buffers, .. } = recorder;
        for slot in own {
            let place = &mut self.slots[slot as usize];
            *place = place.take().or_else(|| buffers.get(&slot).copied().cloned()).map(detached).transpose()?;
        }
        Ok(position)
    }

    /// Returns once the condition is false.
    fn replay(&mut self, script: &Script) -> Result<(), Stop> {
        loop {
            self.run.check()?;
            for _ in 0..CHECK_PERIOD {
                script.test.iter().try_for_each(|line| self.perform(line))?;
                // SAFETY: the recorder keeps the condition alive.
                if unsafe { script.condition.read() } == 0 {
                    return Ok(());
                }
                script.body.iter().try_for_each(|line| self.perform(line))?;
            }
        }
    }

    #[inline(always)]
    fn perform(&mut self, line: &Line) -> Result<(), Stop> {
        match *line {
            // SAFETY: a formula's output is a buffer of its own, which only this loop can reach.
            Line::Evaluate(ref bound, step) => unsafe { bound.evaluate() }.map_err(|error| locate(error, step))?,
            // SAFETY: a copy is between two places of its size, into a buffer that only this loop can reach.
            Line::Copy { from, to, bytes } => unsafe { to.copy_from_nonoverlapping(from, bytes) },
            Line::OnSlots(ref work) => self.work_on_slots(work)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn work_on_slots(&mut self, work: &SlotWork) -> Result<(), Stop> {
        match *work {
            SlotWork::Run(step) => self.step_and_release(step)?,
            SlotWork::Pin { slot, buffer, position } => {
                let value = self.peek(Operand::Slot(slot)).filter(|value| fits(value, buffer));
                let from = value.ok_or(Stop::At(position))?.as_ptr();
                // SAFETY: the two are alike, and the value was made before this iteration could lend the buffer.
                unsafe { buffer.as_ptr().copy_from_nonoverlapping(from, buffer.byte_len()) };
            }
            SlotWork::Lend { slot, buffer } => self.slots[slot as usize] = Some(buffer.clone()),
            SlotWork::Release(ref slots) => self.release(slots),
            SlotWork::Carry { ref results, ref parameters } => {
                self.stage(results)?;
                for &slot in parameters.iter().rev() {
                    self.slots[slot as usize] = self.staged.pop().map(detached).transpose()?;
                }
            }
        }
        Ok(())
    }
}

/// Runs one iteration, and writes down how.
struct Recorder<'a, 'b, 'run> {
    executor: &'b mut Executor<'run>,
    /// The slots that the loop writes.
    own: HashSet<u32>,
    /// Keeps alive all that the script points to.
    kept: &'a boxcar::Vec<Tensor>,
    buffers: HashMap<u32, &'a Tensor>,
    lines: Vec<Line<'a>>,
}

impl<'a> Recorder<'a, '_, '_> {
    fn record(&mut self, line: impl Into<Line<'a>>) -> Result<(), Stop> {
        let line = line.into();
        self.executor.perform(&line)?;
        self.lines.push(line);
        Ok(())
    }

    fn keep(&self, value: Tensor) -> &'a Tensor {
        &self.kept[self.kept.push(value)]
    }

    /// Makes `value` the buffer of a slot, in place of what the slot holds.
    fn give_buffer(&mut self, slot: u32, value: Tensor) {
        self.buffers.insert(slot, self.keep(value));
        self.executor.slots[slot as usize] = None;
    }

    fn buffer(&self, operand: Operand) -> Option<&'a Tensor> {
        self.buffers.get(&operand.slot()?).copied()
    }

    fn value(&self, operand: Operand) -> &Tensor {
        self.buffer(operand).or_else(|| self.executor.peek(operand)).expect("no value of the loop can be dead")
    }

    /// A small value, at the address that it has in every iteration.
    fn pinned(&mut self, operand: Operand, position: usize) -> Result<&'a Tensor, Stop> {
        if let Some(buffer) = self.buffer(operand) {
            return Ok(buffer);
        }
        let value = self.value(operand).clone();
        let Some(slot) = operand.slot().filter(|slot| self.own.contains(slot)) else { return Ok(self.keep(value)) };
        let buffer = self.keep(value.into_exposed()?);
        self.buffers.insert(slot, buffer);
        self.record(SlotWork::Pin { slot, buffer, position }).map(|()| buffer)
    }

    fn lend(&mut self, operands: &[Operand]) -> Result<(), Stop> {
        for &operand in operands {
            if let (Some(slot), Some(buffer), None) =
                (operand.slot(), self.buffer(operand), self.executor.peek(operand))
            {
                self.record(SlotWork::Lend { slot, buffer })?;
            }
        }
        Ok(())
    }

    fn release(&mut self, slots: impl IntoIterator<Item = u32>) -> Result<(), Stop> {
        let filled = Vec::from_iter(slots.into_iter().filter(|&slot| self.executor.slots[slot as usize].is_some()));
        if filled.is_empty() { Ok(()) } else { self.record(SlotWork::Release(filled)) }
    }

    fn iteration(&mut self, repeated: &'a Loop) -> Result<Script<'a>, Stop> {
        let Loop { parameters, test, body, .. } = repeated;
        for &slot in parameters {
            if let Some(value) = self.executor.slots[slot as usize].take_if(|value| Program::is_small(value)) {
                self.give_buffer(slot, value.into_exposed()?);
            }
        }
        test.steps.iter().zip(0..).try_for_each(|(step, position)| self.step(step, position))?;
        let (position, condition) = (test.steps.len(), self.value(test.results[0]));
        if condition.dtype() != DType::BOOL || condition.rank() > 0 || !condition.is_true()? {
            return Err(Stop::At(position));
        }
        let (condition, test) = (self.pinned(test.results[0], position)?.as_ptr(), std::mem::take(&mut self.lines));
        body.steps.iter().zip(position..).try_for_each(|(step, position)| self.step(step, position))?;
        self.carry(repeated)?;
        Ok(Script { test, condition, body: std::mem::take(&mut self.lines) })
    }

    fn step(&mut self, step: &'a Step, position: usize) -> Result<(), Stop> {
        if let Action::Formula(program) = &step.action
            && let Some(output) = program.blank_output(step.inputs.iter().map(|&input| self.value(input)))
        {
            let inputs = step.inputs.iter().map(|&input| self.pinned(input, position));
            let (inputs, slot) = (inputs.collect::<Result<SmallVec<_, 8>, _>>()?, step.outputs[0]);
            self.give_buffer(slot, output?.into_exposed()?);
            self.record(Line::Evaluate(Bound::new(program, &inputs, self.buffers[&slot])?, step))?;
        } else if !self.slice_once(step, position)? {
            self.lend(&step.inputs)?;
            return self.record(SlotWork::Run(step));
        }
        self.release(step.releases.iter().copied())
    }

    /// Returns whether the step's outputs are fixed parts of a small input, and so have buffers now.
    fn slice_once(&mut self, step: &Step, position: usize) -> Result<bool, Stop> {
        let Action::Kernel(kernel) = &step.action else { return Ok(false) };
        let selects = step.op_type.as_ref().and_then(|op_type| op_type.op?.selects_from);
        let Some(source) = selects.filter(|&source| {
            let are_others_constant = (0..).zip(&step.inputs).all(|(at, input)| at == source || input.slot().is_none());
            are_others_constant && Program::is_small(self.value(step.inputs[source]))
        }) else {
            return Ok(false);
        };
        let (inputs, mut parts) = (Vec::from_iter(step.inputs.iter().map(|&input| self.value(input).clone())), vec![]);
        Inputs::with_tensors(&inputs, self.executor.run, |inputs| kernel(inputs, &mut parts))
            .map_err(|error| locate(error, step))?;
        let Some(starts) = parts.iter().map(|part| start_in(part, &inputs[source])).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        let whole = self.pinned(step.inputs[source], position)?;
        for ((&slot, part), start) in step.outputs.iter().zip(parts).zip(starts) {
            self.give_buffer(slot, whole.window(start, part.shape()));
        }
        Ok(true)
    }

    /// Gives the parameters their next values.
    fn carry(&mut self, Loop { parameters, test, body, .. }: &Loop) -> Result<(), Stop> {
        let position = test.steps.len() + body.steps.len();
        let (mut moves, mut carried) = (Vec::new(), Vec::new());
        for (&parameter, &result) in parameters.iter().zip(&body.results) {
            match self.buffers.get(&parameter) {
                Some(&buffer) if fits(self.value(result), buffer) => {
                    moves.push((self.pinned(result, position)?, buffer))
                }
                Some(_) => return Err(Stop::At(position)),
                None => carried.push((result, parameter)),
            }
        }
        let (results, parameters): (Vec<_>, Vec<_>) = carried.into_iter().unzip();
        let is_carried = HashSet::from_iter(parameters.iter().copied());
        if !parameters.is_empty() {
            self.lend(&results)?;
            self.record(SlotWork::Carry { results, parameters })?;
        }
        self.release(body.releases.iter().copied().filter(|slot| !is_carried.contains(slot)))?;
        moves.retain(|(from, to)| from.as_ptr() != to.as_ptr());
        // A parameter that becomes another is set aside, as its own buffer may be written first.
        let targets: BTreeMap<_, _> = moves.iter().map(|&(_, to)| (to.as_ptr(), to)).collect();
        for (from, _) in &mut moves {
            if targets.range(..=from.as_ptr()).next_back().is_some_and(|(_, to)| start_in(from, to).is_some()) {
                let spare = self.keep(from.deep_copy()?);
                self.record(Line::copy(std::mem::replace(from, spare), spare))?;
            }
        }
        moves.into_iter().try_for_each(|(from, to)| self.record(Line::copy(from, to)))
    }
}
