//! A program tied to the addresses of its operands, to run many times with no checks and no allocation.

use super::broadcast::Stretched;
use super::function::Arguments;
use super::{Function, Program};
use crate::error::Result;
use crate::tensor::{DType, Tensor};

pub struct Bound<'a> {
    /// The inputs that are broadcast, and where each is written out.
    stretched: Vec<(Stretched<'a>, *mut u8)>,
    calls: Vec<(&'a Function, Arguments, *mut u8)>,
    len: usize,
    _scratch: Tensor,
}

impl<'a> Bound<'a> {
    /// `output` must come from [`Program::blank_output`] for these inputs.
    pub fn new(program: &'a Program, inputs: &[&'a Tensor], output: &'a Tensor) -> Result<Self> {
        let (len, operands) = (output.len(), inputs.iter().copied().chain(&program.constants));
        let register_bytes = len.next_multiple_of(16) * program.widest;
        let scratch = Tensor::blank(DType::U8, &[program.output_place() + program.temporaries, register_bytes])?;
        let mut registers = (0..).map(|index| scratch.as_ptr().wrapping_add(index * register_bytes));
        let (mut places, mut stretched) = (Vec::new(), Vec::new());
        for ((place, operand), register) in operands.enumerate().zip(&mut registers) {
            if operand.len() == len {
                places.push(operand.as_ptr());
                continue;
            }
            let copies = Stretched::new(operand, output.shape());
            if place < inputs.len() {
                stretched.push((copies, register));
            } else {
                // SAFETY: a register has room for `len` elements.
                unsafe { copies.block(0, len, register) };
            }
            places.push(register);
        }
        places.push(output.as_ptr());
        places.extend(registers.take(program.temporaries));
        let at = |place: u8| places[usize::from(place)];
        let calls = program.instructions.iter().map(|instruction| {
            (&instruction.function, instruction.arguments.map(|place| at(place).cast_const()), at(instruction.result))
        });
        Ok(Self { stretched, calls: calls.collect(), len, _scratch: scratch })
    }

    /// Computes the output from what the inputs hold now.
    ///
    /// # Safety
    /// Nothing else may be reading the output, or writing an input.
    #[inline]
    pub unsafe fn evaluate(&self) -> Result<()> {
        // SAFETY: every place holds `len` elements of the right dtype, and no result's place is that of an argument.
        unsafe {
            self.stretched.iter().for_each(|(input, register)| _ = input.block(0, self.len, *register));
            self.calls.iter().try_for_each(|(function, arguments, result)| function.call(arguments, *result, self.len))
        }
    }
}
