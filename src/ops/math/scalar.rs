//! Element-wise functions that cannot vectorise. Each is written once, in double precision.

use crate::compute::elementwise::{Formula, Function, Term};
use crate::compute::number::{Number, Real};
use crate::error::Result;
use crate::tensor::{Complex32, Complex64};

/// The work for one element, where an addition is 1.
pub const COST: usize = 100;

/// A type that is computed in its double-precision form.
pub trait Widens<Wide>: Number {
    fn widen(self) -> Wide;
    fn narrow(wide: Wide) -> Self;
}

impl<T: Real> Widens<f64> for T {
    fn widen(self) -> f64 {
        self.into()
    }

    fn narrow(wide: f64) -> Self {
        T::of(wide)
    }
}

impl Widens<Complex64> for Complex32 {
    fn widen(self) -> Complex64 {
        Complex64::new(self.re.into(), self.im.into())
    }

    fn narrow(wide: Complex64) -> Self {
        Self::new(wide.re as f32, wide.im as f32)
    }
}

impl Widens<Complex64> for Complex64 {
    fn widen(self) -> Self {
        self
    }

    fn narrow(wide: Self) -> Self {
        wide
    }
}

pub fn of_one<T: Widens<Wide>, Wide: 'static>(function: fn(Wide) -> Wide) -> Function {
    let map = move |values: &[T], out: &mut [T]| {
        out.iter_mut().zip(values).for_each(|(out, value)| *out = T::narrow(function(value.widen())));
    };
    Function::on_block(map).costing(COST)
}

pub fn of_two<T: Widens<Wide>, Wide: 'static>(function: fn(Wide, Wide) -> Wide) -> Function {
    let map = move |a: &[T], b: &[T], out: &mut [T]| {
        out.iter_mut().zip(a).zip(b).for_each(|((out, a), b)| *out = T::narrow(function(a.widen(), b.widen())));
        Ok(())
    };
    Function::on_blocks(map).costing(COST)
}

pub fn complex(formula: &mut Formula, inputs: &[Term], function: fn(Complex64) -> Complex64) -> Result<Term> {
    with_dtype!(inputs[0].dtype, T in [complexes] => Ok(formula.apply(of_one::<T, _>(function), inputs)))
}
