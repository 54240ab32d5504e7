//! Runs a plan on the caller's thread. Kernels share their own work with the pool.

mod in_place;
mod tiles;
mod trace;

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use self::trace::{CPU, CPU_FOR_C, Trace, TracedStep};
use crate::compute::elementwise::Program;
use crate::error::{Code, Error, Result};
use crate::graph::at_node;
use crate::memory::with_stack;
use crate::op::{Inputs, Operand, RunContext};
use crate::plan::{Action, Loop, Plan, Sequence, Step, selected_block};
use crate::tensor::{Recycler, Tensor};

/// The memory that a run works in. It serves any plan, one run at a time, and is empty between runs.
#[derive(Default)]
pub struct Workspace {
    slots: Vec<Option<Tensor>>,
    /// The values on their way from one step, block or iteration to its slots.
    staged: Vec<Tensor>,
    recycler: Recycler,
    /// One for each thread that runs tiles.
    helpers: Vec<Mutex<Workspace>>,
}

impl Workspace {
    /// Passes each of the plan's results to `deliver`.
    pub fn run(
        &mut self,
        plan: &Plan,
        feeds: &[&Tensor],
        run: &RunContext,
        trace: Option<&Trace>,
        deliver: impl FnMut(Tensor),
    ) -> Result<()> {
        let result = self.execute(plan, feeds, run, trace, deliver);
        self.sweep();
        result
    }

    #[inline]
    fn sweep(&mut self) {
        self.recycler.sweep();
        self.helpers.iter_mut().for_each(|helper| helper.get_mut().sweep());
    }

    #[inline]
    fn execute(
        &mut self,
        plan: &Plan,
        feeds: &[&Tensor],
        run: &RunContext,
        trace: Option<&Trace>,
        deliver: impl FnMut(Tensor),
    ) -> Result<()> {
        if self.slots.len() < plan.slot_count {
            self.slots.resize(plan.slot_count, None);
        }
        let mut executor = Executor {
            slots: &mut self.slots,
            staged: &mut self.staged,
            helpers: &mut self.helpers,
            constants: &plan.constants,
            run,
            trace,
            depth: 0,
        };
        self.recycler.during(|| {
            for (slot, &feed) in plan.feeds.iter().zip(feeds) {
                if let Some(slot) = slot {
                    executor.slots[*slot as usize] = Some(feed.clone());
                }
            }
            let result = executor.block(&plan.root);
            match result {
                Ok(()) => executor.staged.drain(..).for_each(deliver),
                Err(_) => executor.clear(),
            }
            result
        })
    }
}

struct Executor<'a> {
    /// An empty slot that a step wants holds a dead value.
    slots: &'a mut [Option<Tensor>],
    staged: &'a mut Vec<Tensor>,
    helpers: &'a mut Vec<Mutex<Workspace>>,
    constants: &'a [Tensor],
    run: &'a RunContext<'a>,
    trace: Option<&'a Trace>,
    /// How many branches and loops are open.
    depth: usize,
}

impl Executor<'_> {
    #[cold]
    fn clear(&mut self) {
        self.slots.fill(None);
        self.staged.clear();
    }

    fn peek(&self, operand: Operand) -> Option<&Tensor> {
        match operand {
            Operand::Slot(slot) | Operand::LastUse(slot) => self.slots[slot as usize].as_ref(),
            Operand::Constant(index) => Some(&self.constants[index as usize]),
        }
    }

    #[inline]
    fn stage(&mut self, operands: &[Operand]) -> Result<()> {
        for &operand in operands {
            let value = if let Operand::LastUse(slot) = operand {
                self.slots[slot as usize].take()
            } else {
                self.peek(operand).cloned()
            };
            self.staged.push(value.ok_or_else(dead_value)?);
        }
        Ok(())
    }

    #[inline]
    fn store(&mut self, slots: &[u32]) {
        assert_eq!(self.staged.len(), slots.len(), "a step gave the wrong number of outputs");
        for &slot in slots.iter().rev() {
            self.slots[slot as usize] = self.staged.pop();
        }
    }

    #[inline]
    fn release(&mut self, slots: &[u32]) {
        slots.iter().for_each(|&slot| self.slots[slot as usize] = None);
    }

    /// Runs a block, and stages its results.
    fn block(&mut self, block: &Sequence) -> Result<()> {
        self.block_from(block, 0)
    }

    fn block_from(&mut self, block: &Sequence, first: usize) -> Result<()> {
        self.steps_from(block, first)?;
        self.stage(&block.results)?;
        self.release(&block.releases);
        Ok(())
    }

    fn steps_from(&mut self, block: &Sequence, first: usize) -> Result<()> {
        let steps = &block.steps[first..];
        if block.may_block {
            return self.steps_that_may_block(steps);
        }
        steps.iter().try_for_each(|step| self.step_and_release(step))
    }

    #[inline]
    fn step_and_release(&mut self, step: &Step) -> Result<()> {
        self.step(step).map_err(|error| locate(error, step))?;
        self.release(&step.releases);
        Ok(())
    }

    /// Sweeps over the steps until all have run, passing over those that are not ready and those that follow them.
    fn steps_that_may_block(&mut self, steps: &[Step]) -> Result<()> {
        const LONGEST_NAP: Duration = Duration::from_millis(2);
        let (mut waiting, mut nap, mut overtakers) = (Vec::from_iter(steps), Duration::ZERO, Vec::new());
        while !waiting.is_empty() {
            let (mut late_slots, mut late) = (foldhash::HashSet::default(), Vec::new());
            // A branch or a loop waits where it is, so it starts only when nothing else can go on.
            let mut is_stalled = !nap.is_zero();
            for &step in &waiting {
                let waits_inside = step.may_block && !matches!(step.action, Action::Kernel(_));
                let is_held = step.guards.iter().any(|slot| late_slots.contains(slot)) || (waits_inside && !is_stalled);
                match if is_held { self.run.check().and(Err(RunContext::not_ready())) } else { self.step(step) } {
                    Ok(()) => {
                        is_stalled = false;
                        if late.is_empty() { self.release(&step.releases) } else { overtakers.push(step) }
                    }
                    Err(error)
                        if error.code() == Code::Unavailable && (is_held || (step.may_block && !waits_inside)) =>
                    {
                        late_slots.extend(step.outputs.iter().copied().chain(step.token));
                        late.push(step);
                    }
                    Err(error) => return Err(locate(error, step)),
                }
            }
            nap = if late.len() < waiting.len() {
                Duration::ZERO
            } else {
                // The first idle sweep sleeps for no time, since the next one may start a branch or a loop.
                std::thread::sleep(nap);
                (2 * nap + Duration::from_micros(1)).min(LONGEST_NAP)
            };
            waiting = late;
        }
        overtakers.into_iter().for_each(|step| self.release(&step.releases));
        Ok(())
    }

    #[inline]
    fn step(&mut self, step: &Step) -> Result<()> {
        self.run.check()?;
        let is_plain = step.guards.is_empty() && step.token.is_none() && self.trace.is_none();
        match &step.action {
            Action::Kernel(kernel) if is_plain => self.call(kernel, step),
            Action::Formula(program) if is_plain => self.evaluate(program, step),
            _ => self.watched_step(step),
        }
    }

    #[inline(never)]
    fn watched_step(&mut self, step: &Step) -> Result<()> {
        let has_layers = matches!(&step.action, Action::Tiled(tiled) if tiled.1.has_layers);
        let Some(trace) = self.trace.filter(|_| !has_layers) else { return self.control_step(step) };
        let start = Instant::now();
        self.control_step(step)?;
        let mut outputs = step.outputs.iter().map(|&slot| self.slots[slot as usize].as_ref());
        trace.record(&step.name, step.kind(), start, &mut outputs);
        Ok(())
    }

    #[inline]
    fn call(&mut self, kernel: &crate::op::Kernel, step: &Step) -> Result<()> {
        kernel(
            &mut Inputs { slots: self.slots, constants: self.constants, operands: &step.inputs, run: self.run },
            self.staged,
        )?;
        self.store(&step.outputs);
        Ok(())
    }

    fn evaluate(&mut self, program: &Program, step: &Step) -> Result<()> {
        let mut inputs = Inputs { slots: self.slots, constants: self.constants, operands: &step.inputs, run: self.run };
        self.slots[step.outputs[0] as usize] = Some(inputs.evaluate(program)?);
        Ok(())
    }

    /// A step that may be dead, or that chooses what runs next.
    fn control_step(&mut self, step: &Step) -> Result<()> {
        self.release(&step.outputs);
        self.release(step.token.as_slice());
        let is_dead = step.guards.iter().any(|&slot| self.slots[slot as usize].is_none());
        match &step.action {
            Action::Merge => {
                let Some(index) = step.inputs.iter().position(|&input| self.peek(input).is_some()) else {
                    return Ok(());
                };
                self.stage(&step.inputs[index..=index])?;
                self.staged.push(Tensor::scalar(index as i32)?);
                self.store(&step.outputs);
            }
            _ if is_dead => return Ok(()),
            Action::Kernel(kernel) => self.call(kernel, step)?,
            Action::Formula(program) => self.evaluate(program, step)?,
            Action::Switch => {
                let taken =
                    usize::from(*self.peek(step.inputs[1]).ok_or_else(dead_value)?.to_scalar::<bool>("the predicate")?);
                self.stage(&step.inputs[..1])?;
                self.store(&step.outputs[taken..=taken]);
            }
            Action::Branch { blocks, by_index } => {
                let index = selected_block(self.peek(step.inputs[0]).ok_or_else(dead_value)?, blocks.len(), *by_index)?;
                self.nested(|inner| inner.block(&blocks[index]))?;
                self.store(&step.outputs);
            }
            Action::Tiled(tiled) => {
                self.stage(&step.inputs)?;
                self.run_tiles(&tiled.0, &tiled.1)?;
                self.store(&step.outputs);
            }
            Action::Loop(repeated) => {
                self.stage(&step.inputs)?;
                self.nested(|inner| inner.repeat(repeated))?;
                self.store(&step.outputs);
            }
        }
        if let Some(token) = step.token {
            self.slots[token as usize] = Some(Tensor::scalar(true)?);
        }
        Ok(())
    }

    /// Runs a branch or a loop. They may nest more deeply than the stack of the caller's thread allows.
    #[inline]
    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        const SHALLOW: usize = 8;
        self.depth += 1;
        let result = if self.depth <= SHALLOW { run(self) } else { with_stack(192 << 10, 2 << 20, || run(self)) };
        self.depth -= 1;
        result
    }

    /// Runs a loop from the staged values, and stages its outputs.
    fn repeat(&mut self, repeated: &Loop) -> Result<()> {
        /// By then most values have their lasting shapes, and a loop that goes on may repay a script.
        const ORDINARY_ITERATIONS: u64 = 2;
        let Loop { parameters, test, body, may_run_in_place } = repeated;
        self.store(parameters);
        let mut iteration = 0;
        loop {
            self.run.check()?;
            let records = iteration == ORDINARY_ITERATIONS && *may_run_in_place && self.trace.is_none();
            let done = if records { self.iterate_in_place(repeated)? } else { 0 };
            if done <= test.steps.len() {
                self.steps_from(test, done)?;
                if !self.peek(test.results[0]).ok_or_else(dead_value)?.is_true()? {
                    self.stage(&test.results[1..])?;
                    self.release(&test.releases);
                    body.steps.iter().for_each(|step| self.release(&step.outputs));
                    return Ok(());
                }
            }
            self.block_from(body, done.saturating_sub(test.steps.len()))?;
            self.store(parameters);
            iteration += 1;
        }
    }
}

#[cold]
fn dead_value() -> Error {
    invalid!("a result has no value, as it is on the side of a Switch that was not taken")
}

/// Names the step's node in an error, unless a nested step has done so.
#[cold]
fn locate(error: Error, step: &Step) -> Error {
    let nests = matches!(step.action, Action::Branch { .. } | Action::Loop(_) | Action::Tiled(_));
    if nests && error.message().starts_with("node '") {
        error
    } else {
        at_node(error, &step.name, step.kind(), step.source.as_ref())
    }
}
