//! Runs a formula: one pass over the inputs, a block at a time.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use smallvec::SmallVec;

use super::broadcast::{Stretched, broadcast_shape};
use super::{Definition, Formula, Function, Term};
use crate::error::Result;
use crate::pool::{self, Shared};
use crate::tensor::{DType, Element, Tensor, element_count};

/// The most terms in a program, so that a block of each fits the scratch memory.
pub const MOST_TERMS: usize = 64;
/// Fits the first-level cache.
const SCRATCH_BYTES: usize = 24 << 10;
const LONGEST_BLOCK: usize = 1024;

#[repr(align(64))]
struct Scratch(MaybeUninit<[u8; SCRATCH_BYTES]>);

pub(super) struct Instruction {
    pub function: Function,
    pub arguments: [u8; 3],
    pub result: u8,
}

/// Places are numbered: inputs, constants, the output, and then temporaries, which are reused.
pub struct Program {
    inputs: Vec<DType>,
    pub(super) constants: Vec<Tensor>,
    pub(super) instructions: Vec<Instruction>,
    pub(super) temporaries: usize,
    result: DType,
    /// The size of the largest element anywhere in the program.
    pub(super) widest: usize,
    cost: usize,
}

impl Program {
    /// Compiles a formula whose last function gives `result`.
    pub fn new(formula: Formula, result: Term) -> Self {
        let terms = formula.terms;
        let is_last = result.index + 1 == terms.len() && matches!(terms[result.index].1, Definition::Apply(..));
        assert!(is_last && terms.len() <= MOST_TERMS, "a program ends in its result, and is not too long");
        let mut last_use = vec![0; terms.len()];
        for (index, (_, definition)) in terms.iter().enumerate() {
            if let Definition::Apply(_, arguments) = definition {
                arguments.iter().for_each(|argument| last_use[argument.index] = index);
            }
        }
        let output = terms.iter().filter(|term| !matches!(term.1, Definition::Apply(..))).count();
        let widest = terms.iter().filter_map(|term| term.0.storage()).map(|storage| storage.size()).max().unwrap_or(1);
        let mut program = Self {
            inputs: vec![],
            constants: vec![],
            instructions: vec![],
            temporaries: 0,
            result: result.dtype,
            widest,
            cost: 0,
        };
        let (mut places, mut free) = (Vec::<usize>::new(), Vec::new());
        for (index, (dtype, definition)) in terms.into_iter().enumerate() {
            let place = match definition {
                Definition::Input(number) => {
                    program.inputs.push(dtype);
                    number
                }
                Definition::Constant(value) => {
                    program.constants.push(value);
                    formula.inputs + program.constants.len() - 1
                }
                Definition::Apply(function, arguments) => {
                    let place = if index == result.index { Some(output) } else { free.pop() }.unwrap_or_else(|| {
                        program.temporaries += 1;
                        output + program.temporaries
                    });
                    for argument in arguments.iter().filter(|argument| last_use[argument.index] == index) {
                        if places[argument.index] > output && !free.contains(&places[argument.index]) {
                            free.push(places[argument.index]);
                        }
                    }
                    let arguments = [0, 1, 2].map(|at| arguments.get(at).map_or(0, |term| places[term.index] as u8));
                    program.cost += function.cost;
                    program.instructions.push(Instruction { function, arguments, result: place as u8 });
                    place
                }
            };
            places.push(place);
        }
        program
    }

    /// The work for one element.
    pub fn cost(&self) -> usize {
        self.cost
    }

    /// The place of the output, and so the number of inputs and constants.
    pub(super) fn output_place(&self) -> usize {
        self.inputs.len() + self.constants.len()
    }

    pub fn constants(&self) -> &[Tensor] {
        &self.constants
    }

    #[inline]
    fn takes<'a>(&self, inputs: impl Iterator<Item = &'a Tensor>) -> bool {
        inputs.map(Tensor::dtype).eq(self.inputs.iter().copied())
    }

    /// Whether a tensor is one block of plain elements.
    pub fn is_small(tensor: &Tensor) -> bool {
        tensor.dtype().is_plain() && (1..=LONGEST_BLOCK).contains(&tensor.len())
    }

    /// A tensor for the result, if the inputs are right and the operands and the result are small.
    pub fn blank_output<'a>(&'a self, inputs: impl Iterator<Item = &'a Tensor> + Clone) -> Option<Result<Tensor>> {
        let operands = inputs.clone().chain(&self.constants);
        let shape = broadcast_shape(operands.clone().map(Tensor::shape)).ok()?;
        let fits = self.takes(inputs)
            && operands.clone().all(Self::is_small)
            && element_count(&shape).is_ok_and(|len| len <= LONGEST_BLOCK);
        fits.then(|| Tensor::blank(self.result, &shape))
    }

    /// Evaluates the formula over the broadcast of its inputs and constants.
    #[inline]
    pub fn run<'a>(&'a self, inputs: impl Iterator<Item = &'a Tensor> + Clone) -> Result<Tensor> {
        assert!(self.takes(inputs.clone()), "a program got the wrong inputs");
        let operands = inputs.chain(&self.constants);
        // Most small operands have one shape or one element, and then the work is less than that of broadcasting.
        let widest = operands.clone().max_by_key(|operand| operand.rank()).expect("a formula has an operand");
        let (shape, len) = (widest.shape(), widest.len());
        let is_plain = |operand: &Tensor| operand.len() == 1 || operand.shape().iter().eq(shape);
        let room = len.next_multiple_of(16);
        let is_one_block = (1..=LONGEST_BLOCK).contains(&len)
            && (self.temporaries + self.output_place()) * room * self.widest <= SCRATCH_BYTES;
        if !is_one_block || !operands.clone().all(is_plain) {
            // SAFETY: no operand is overwritten.
            return unsafe { self.run_in_blocks(&SmallVec::<_, 8>::from_iter(operands), None) };
        }
        let (output, mut scratch) = (Tensor::blank(self.result, shape)?, Scratch(MaybeUninit::uninit()));
        let mut frame = Frame::new(self, &mut scratch, room);
        for (place, operand) in operands.enumerate() {
            let first = match operand.len() == len {
                true => operand.as_ptr(),
                // SAFETY: there is a register for each place.
                false => unsafe {
                    Stretched::new(operand, shape).block(0, len, frame.register(self.temporaries + place)).cast_mut()
                },
            };
            frame.set(place, first);
        }
        // SAFETY: every operand's place holds `len` elements, and the output is new.
        unsafe { frame.evaluate(output.as_ptr(), len) }.map(|()| output)
    }

    /// Whether writing the result over this input would save traffic to memory.
    #[inline]
    pub fn gains_by_overwriting(&self, input: &Tensor) -> bool {
        const LEAST_ELEMENTS: usize = 32 << 10;
        input.len() >= LEAST_ELEMENTS && input.dtype() == self.result && input.is_unique()
    }

    /// As [`Self::run`], but the result takes the memory of input `spent`, if their shapes agree.
    ///
    /// # Safety
    /// That input must be unique, stand in `inputs` once, and never be read again.
    pub unsafe fn run_over<'a>(
        &'a self,
        inputs: impl Iterator<Item = &'a Tensor> + Clone,
        spent: usize,
    ) -> Result<Tensor> {
        assert!(self.takes(inputs.clone()) && self.inputs[spent] == self.result, "a program got the wrong inputs");
        // SAFETY: the caller's contract.
        unsafe { self.run_in_blocks(&SmallVec::<_, 8>::from_iter(inputs.chain(&self.constants)), Some(spent)) }
    }

    /// # Safety
    /// As for [`Self::run_over`].
    unsafe fn run_in_blocks<'a>(&self, operands: &[&'a Tensor], spent: Option<usize>) -> Result<Tensor> {
        let shape = broadcast_shape(operands.iter().map(|operand| operand.shape()))?;
        let spent = spent.filter(|&spent| *operands[spent].shape() == *shape);
        let output = spent.map_or_else(|| Tensor::blank(self.result, &shape), |spent| Ok(operands[spent].clone()))?;
        let (len, target) = (output.len(), Shared(output.as_ptr()));
        if len == 0 {
            return Ok(output);
        }
        if let [only] = self.instructions.as_slice()
            && spent.is_none()
            && len * self.cost < 2 * pool::GRAIN
            && operands.iter().all(|operand| operand.len() == len)
        {
            let arguments = only.arguments.map(|place| operands[usize::from(place)].as_ptr().cast_const());
            // SAFETY: the operands have the output's length and the dtypes that the formula checked.
            unsafe { only.function.call(&arguments, target.get(), len)? };
            return Ok(output);
        }
        let stretch = |operand: &&'a Tensor| (operand.len() != len).then(|| Stretched::new(operand, output.shape()));
        let stretched: SmallVec<Option<Stretched>, 4> = operands.iter().map(stretch).collect();
        // A function's result must not overlap its arguments, so it may have to take a detour.
        let last = self.instructions.last().expect("a program has a function");
        let detours = spent.is_some_and(|spent| last.arguments.contains(&(spent as u8)));
        let room = self.block_room(stretched.iter().flatten().count() + usize::from(detours));
        let block = block_for_periods(room, stretched.iter().flatten().map(|operand| operand.period));
        pool::try_ranges(len.div_ceil(block), block * self.cost, |blocks| {
            let range = blocks.start * block..len.min(blocks.end * block);
            // SAFETY: the ranges are disjoint, and lie in the output.
            unsafe { self.run_range(operands, &stretched, (room, block), range, target.get(), detours) }
        })?;
        Ok(output)
    }

    /// The most elements in a block, if `extra` places besides the temporaries need scratch memory.
    fn block_room(&self, extra: usize) -> usize {
        (SCRATCH_BYTES / ((self.temporaries + extra).max(1) * self.widest)).min(LONGEST_BLOCK) / 16 * 16
    }

    /// # Safety
    /// `range` must be this thread's part of the `output` that the operands broadcast to.
    unsafe fn run_range(
        &self,
        operands: &[&Tensor],
        stretched: &[Option<Stretched>],
        (room, block): (usize, usize),
        range: Range<usize>,
        output: *mut u8,
        detours: bool,
    ) -> Result<()> {
        let mut scratch = Scratch(MaybeUninit::uninit());
        let mut frame = Frame::new(self, &mut scratch, room);
        for start in range.clone().step_by(block) {
            let (len, mut spare) = (block.min(range.end - start), self.temporaries);
            for (place, (operand, stretched)) in operands.iter().zip(stretched).enumerate() {
                let Some(stretched) = stretched else {
                    frame.set(place, operand.as_ptr().wrapping_add(start * operand.storage().size()));
                    continue;
                };
                if start == range.start || !block.is_multiple_of(stretched.period) {
                    // SAFETY: `block_room` counted a register for each stretched operand.
                    frame.set(place, unsafe { stretched.block(start, len, frame.register(spare)) }.cast_mut());
                }
                spare += 1;
            }
            let (output, detour) = (output.wrapping_add(start * self.result.size()), frame.register(spare));
            // SAFETY: every operand's place holds `len` elements, and the last function's result is apart from those
            // that it reads.
            unsafe {
                frame.evaluate(if detours { detour } else { output }, len)?;
                if detours {
                    output.copy_from_nonoverlapping(detour, len * self.result.size());
                }
            }
        }
        Ok(())
    }

    /// Whether this is a function of one `T` alone, as [`Self::map_rows`] needs.
    pub fn maps(&self, dtype: DType) -> bool {
        self.inputs == [dtype] && self.result == dtype && self.constants.iter().all(|constant| constant.len() == 1)
    }

    /// Replaces each of `rows` rows of `width` values, `stride` apart, by the formula's result. Uses no threads.
    ///
    /// # Safety
    /// The rows must be this thread's to read and write.
    pub unsafe fn map_rows<T: Element + Copy>(
        &self,
        first: *mut T,
        rows: usize,
        width: usize,
        stride: usize,
    ) -> Result<()> {
        assert!(self.maps(T::DTYPE));
        let (rows, width) = if stride == width { (1, rows * width) } else { (rows, width) };
        let room = self.block_room(self.output_place() + 1).min((rows * width).next_multiple_of(16));
        let mut scratch = Scratch(MaybeUninit::uninit());
        let mut frame = Frame::new(self, &mut scratch, room);
        let [gathered, results] =
            [0, self.output_place()].map(|place| frame.register(self.temporaries + place).cast::<T>());
        // Short rows are gathered, several to a block, to share the cost of stepping through the program.
        let (piece, together) = (width.min(room), (room / width).max(1));
        // SAFETY: each register has room for a block, and the caller vouches for the rows.
        unsafe {
            for (place, constant) in (1..).zip(&self.constants) {
                let register = frame.register(self.temporaries + place);
                frame.set(place, Stretched::new(constant, &[]).block(0, room, register).cast_mut());
            }
            for (row, column) in
                (0..rows).step_by(together).flat_map(|row| (0..width).step_by(piece).map(move |c| (row, c)))
            {
                let (count, len) = (together.min(rows - row), piece.min(width - column));
                let at = |index: usize| first.add((row + index) * stride + column);
                if count > 1 {
                    (0..count).for_each(|index| ptr::copy_nonoverlapping(at(index), gathered.add(index * len), len));
                }
                frame.set(0, if count == 1 { at(0) } else { gathered }.cast());
                frame.evaluate(results.cast(), count * len)?;
                (0..count).for_each(|index| ptr::copy_nonoverlapping(results.add(index * len), at(index), len));
            }
        }
        Ok(())
    }
}

/// A block length up to `room` that the longest fitting period divides, so that such operands are written once.
fn block_for_periods(room: usize, periods: impl Iterator<Item = usize>) -> usize {
    let period = periods.filter(|&period| period <= room).max().unwrap_or(1);
    let whole_vectors = period * (16 >> period.trailing_zeros().min(4));
    room - room % if whole_vectors <= room { whole_vectors } else { period }
}

/// One thread's addresses for a program's places.
struct Frame<'a> {
    program: &'a Program,
    /// Each is set before the program runs.
    places: [MaybeUninit<*mut u8>; MOST_TERMS + 1],
    scratch: *mut u8,
    register_bytes: usize,
}

impl<'a> Frame<'a> {
    /// Cuts `scratch` into registers of `room` elements. The first ones are the temporaries.
    #[inline(always)]
    fn new(program: &'a Program, scratch: &'a mut Scratch, room: usize) -> Self {
        let (scratch, register_bytes) = (scratch.0.as_mut_ptr().cast::<u8>(), room * program.widest);
        let mut frame = Self { program, places: [MaybeUninit::uninit(); MOST_TERMS + 1], scratch, register_bytes };
        (0..program.temporaries).for_each(|index| frame.set(program.output_place() + 1 + index, frame.register(index)));
        frame
    }

    #[inline]
    fn set(&mut self, place: usize, first: *mut u8) {
        self.places[place].write(first);
    }

    fn register(&self, index: usize) -> *mut u8 {
        self.scratch.wrapping_add(index * self.register_bytes)
    }

    /// # Safety
    /// The places of the inputs and constants must hold `len` elements, and `output` have room apart from them.
    #[inline]
    unsafe fn evaluate(&mut self, output: *mut u8, len: usize) -> Result<()> {
        self.set(self.program.output_place(), output);
        self.program.instructions.iter().try_for_each(|Instruction { function, arguments, result }| {
            // SAFETY: the caller has set the operands' places, and a result's place is never that of an argument.
            unsafe {
                let at = |place: u8| self.places[usize::from(place)].assume_init();
                function.call(&arguments.map(|place| at(place).cast_const()), at(*result), len)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// `(a - b) * (a - b) - 3`, whose `b` is an input or the constant 1.
    fn program(b_is_input: bool) -> Program {
        let mut formula = Formula::default();
        let a = formula.input(DType::I64);
        let b = if b_is_input { formula.input(DType::I64) } else { formula.scalar(1i64).unwrap() };
        let difference = formula.apply(Function::binary(|a: i64, b: i64| a - b), &[a, b]);
        let square = formula.apply(Function::binary(|a: i64, b: i64| a * b), &[difference, difference]);
        let three = formula.scalar(3i64).unwrap();
        let result = formula.apply(Function::binary(|a: i64, b: i64| a - b), &[square, three]);
        Program::new(formula, result)
    }

    proptest! {
        #[test]
        fn broadcasts_match_ndarray(axes in vec((0..14usize, 0..3), 0..6), skipped in 0..3usize) {
            let shape = |side| axes.iter().map(|&(size, lacking)| if lacking == side { 1 } else { size }).collect::<Vec<_>>();
            let a = Tensor::collect(&shape(0), 0i64..).unwrap();
            let b = Tensor::collect(&shape(1)[skipped.min(axes.len())..], (0i64..).step_by(7)).unwrap();
            let expected = (&a.array::<i64>() - &b.array::<i64>()).mapv(|x| x * x - 3);
            let result = pool::scope(0, || program(true).run([&a, &b].into_iter())).unwrap();
            prop_assert_eq!(result.array::<i64>(), expected);
        }

        #[test]
        fn mapping_rows_leaves_the_gaps(rows in 1..30usize, width in 1..1500usize, gap in 0..2usize) {
            let mut values: Vec<i64> = (0..(rows * (width + gap)) as i64).collect();
            // SAFETY: the rows lie in `values`.
            unsafe { program(false).map_rows(values.as_mut_ptr(), rows, width, width + gap) }.unwrap();
            for (x, value) in (0i64..).zip(values) {
                prop_assert_eq!(value, if (x as usize) % (width + gap) < width { (x - 1) * (x - 1) - 3 } else { x });
            }
        }
    }
}
