//! The arithmetic of each optimizer, on matching runs of a variable, its slots and a gradient.

use num_complex::ComplexFloat;

use crate::compute::number::{Number, Real};
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    GradientDescent,
    Momentum,
    KerasMomentum,
    Adagrad,
    Adadelta,
    RmsProp,
    CenteredRmsProp,
    Adam,
    Amsgrad,
    ProximalAdagrad,
    Ftrl,
}

impl Rule {
    pub fn of(op: &str) -> Result<Self> {
        Ok(match op.split_once("Apply").map_or(op, |parts| parts.1).trim_end_matches("V2") {
            "GradientDescent" => Self::GradientDescent,
            "Momentum" => Self::Momentum,
            "KerasMomentum" => Self::KerasMomentum,
            "Adagrad" => Self::Adagrad,
            "Adadelta" => Self::Adadelta,
            "RMSProp" => Self::RmsProp,
            "CenteredRMSProp" => Self::CenteredRmsProp,
            "Adam" => Self::Adam,
            "AdamWithAmsgrad" => Self::Amsgrad,
            "ProximalAdagrad" => Self::ProximalAdagrad,
            "Ftrl" => Self::Ftrl,
            _ => return Err(error!(Unimplemented, "{op} is no optimizer")),
        })
    }

    /// How many variables it writes. They are the first inputs.
    pub fn variables(self) -> usize {
        match self {
            Self::GradientDescent => 1,
            Self::Momentum | Self::KerasMomentum | Self::Adagrad | Self::ProximalAdagrad => 2,
            Self::Adadelta | Self::RmsProp | Self::Adam | Self::Ftrl => 3,
            Self::CenteredRmsProp | Self::Amsgrad => 4,
        }
    }

    /// Whether it compares values, which complex numbers cannot be.
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Amsgrad | Self::ProximalAdagrad | Self::Ftrl)
    }
}

/// One step of an optimizer.
pub struct Step<'a, T> {
    pub rule: Rule,
    /// The op's scalar inputs, in order.
    pub scalars: &'a [T],
    /// The op's one option: `use_nesterov`, `update_slots` or `multiply_linear_by_lr`.
    pub option: bool,
}

pub type Update<T> = fn(&Step<T>, &mut [&mut [T]], &[T]);

#[inline(always)]
fn each<T: Copy, const N: usize>(variables: &mut [&mut [T]], gradient: &[T], rule: impl Fn([T; N], T) -> [T; N]) {
    let mut variables = variables.iter_mut();
    let variables: [&mut [T]; N] = std::array::from_fn(|_| variables.next().map_or(&mut [][..], |values| values));
    vectorized!(_ => {
        let variables = variables.map(#[inline(always)] |values| &mut values[..gradient.len()]);
        for (index, &gradient) in gradient.iter().enumerate() {
            let mut values = [gradient; N];
            for which in 0..N {
                values[which] = variables[which][index];
            }
            values = rule(values, gradient);
            for which in 0..N {
                variables[which][index] = values[which];
            }
        }
    });
}

/// `update!(variables, gradient, |[x, slot], g| [new_x, new_slot])`, inlined so that it vectorises.
macro_rules! update {
    ($variables:ident, $gradient:ident, |$values:pat_param, $g:ident| $body:expr) => {
        each(
            $variables,
            $gradient,
            #[inline(always)]
            move |$values, $g| $body,
        )
    };
}

/// Moves a running average towards `value`.
#[inline(always)]
fn decay<T: Number>(average: T, value: T, kept: T) -> T {
    average.plus(value.minus(average).times(T::one().minus(kept)))
}

/// The rules that hold for complex numbers too.
pub fn unordered<T: Number + ComplexFloat>(step: &Step<T>, variables: &mut [&mut [T]], gradient: &[T]) {
    let (one, option) = (T::one(), step.option);
    match (step.rule, step.scalars) {
        (Rule::GradientDescent, &[rate]) => update!(variables, gradient, |[x], g| [x - g * rate]),
        (Rule::Momentum, &[rate, momentum]) => update!(variables, gradient, |[x, speed], g| {
            let speed = speed * momentum + g;
            [x - rate * if option { g + speed * momentum } else { speed }, speed]
        }),
        (Rule::KerasMomentum, &[rate, momentum]) => update!(variables, gradient, |[x, speed], g| {
            let speed = speed * momentum - g * rate;
            [x + if option { speed * momentum - g * rate } else { speed }, speed]
        }),
        (Rule::Adagrad, &[rate, ref epsilon @ ..]) => {
            let epsilon = epsilon.first().copied().unwrap_or_default();
            update!(variables, gradient, |[x, energy], g| {
                let energy = if option { energy + g * g } else { energy };
                [x - g * rate / (energy.sqrt() + epsilon), energy]
            });
        }
        (Rule::Adadelta, &[rate, rho, epsilon]) => update!(variables, gradient, |[x, energy, moves], g| {
            let energy = decay(energy, g * g, rho);
            let change = (moves + epsilon).sqrt() / (energy + epsilon).sqrt() * g;
            [x - change * rate, energy, decay(moves, change * change, rho)]
        }),
        (Rule::RmsProp, &[rate, rho, momentum, epsilon]) => update!(variables, gradient, |[x, energy, speed], g| {
            let energy = decay(energy, g * g, rho);
            let speed = speed * momentum + g * rate / (energy + epsilon).sqrt();
            [x - speed, energy, speed]
        }),
        (Rule::CenteredRmsProp, &[rate, rho, momentum, epsilon]) => {
            update!(variables, gradient, |[x, mean, energy, speed], g| {
                let (mean, energy) = (decay(mean, g, rho), decay(energy, g * g, rho));
                let speed = speed * momentum + g * rate / (energy - mean * mean + epsilon).sqrt();
                [x - speed, mean, energy, speed]
            });
        }
        (Rule::Adam, &[power1, power2, rate, beta1, beta2, epsilon]) => {
            let rate = rate * (one - power2).sqrt() / (one - power1);
            update!(variables, gradient, |[x, mean, energy], g| {
                let (mean, energy) = (decay(mean, g, beta1), decay(energy, g * g, beta2));
                let direction = if option { decay(mean, g, beta1) } else { mean };
                [x - direction * rate / (energy.sqrt() + epsilon), mean, energy]
            });
        }
        _ => unreachable!("the signature fixes the number of scalars"),
    }
}

/// `value` moved towards zero by `amount`, but not past it.
#[inline(always)]
fn shrink<T: Real>(value: T, amount: T) -> T {
    (value.abs() - amount).greater(T::zero()).copysign(value)
}

/// The rules that compare values.
pub fn ordered<T: Real>(step: &Step<T>, variables: &mut [&mut [T]], gradient: &[T]) {
    let (one, two) = (T::one(), T::of(2.0));
    match (step.rule, step.scalars) {
        (Rule::Amsgrad, &[power1, power2, rate, beta1, beta2, epsilon]) => {
            let rate = rate * (one - power2).sqrt() / (one - power1);
            update!(variables, gradient, |[x, mean, energy, peak], g| {
                let (mean, energy) = (decay(mean, g, beta1), decay(energy, g * g, beta2));
                let peak = peak.greater(energy);
                [x - mean * rate / (peak.sqrt() + epsilon), mean, energy, peak]
            });
        }
        (Rule::ProximalAdagrad, &[rate, l1, l2]) => update!(variables, gradient, |[x, energy], g| {
            let energy = energy + g * g;
            let rate = rate / energy.sqrt();
            [shrink(x - g * rate, rate * l1) / (one + l2 * rate), energy]
        }),
        (Rule::Ftrl, &[rate, l1, l2, ref shrinkage @ .., power]) => {
            let shrinkage = two * shrinkage.first().copied().unwrap_or_default();
            // The linear slot is kept either as it is or multiplied by the rate.
            let (scale, divisor) = if step.option { (rate, one) } else { (one, rate) };
            macro_rules! follow {
                ($raise:expr) => {
                    update!(variables, gradient, |[x, energy, linear], g| {
                        let (before, after) = ($raise(energy), $raise(energy + g * g));
                        let linear = linear + (g + shrinkage * x) * scale - (after - before) / divisor * x;
                        let moved = -shrink(linear, l1 * scale) / (after / divisor + two * l2 * scale);
                        [if linear.abs() > l1 * scale { moved } else { T::zero() }, energy + g * g, linear]
                    })
                };
            }
            if power == T::of(-0.5) { follow!(T::sqrt) } else { follow!(|energy: T| energy.powf(-power)) }
        }
        _ => unreachable!("the signature fixes the number of scalars"),
    }
}

/// Checks the signs that the rules with regularisation demand of their scalars.
pub fn check_signs<T: Real>(step: &Step<T>) -> Result<()> {
    let (rate, penalties, power) = match (step.rule, step.scalars) {
        (Rule::ProximalAdagrad, [rate, penalties @ ..]) => (*rate, penalties, T::zero()),
        (Rule::Ftrl, [rate, penalties @ .., power]) => (*rate, penalties, *power),
        _ => return Ok(()),
    };
    require!(rate > T::zero() || (step.option && rate == T::zero()), "the learning rate must be positive, not {rate}")?;
    require!(penalties.iter().all(|&penalty| penalty >= T::zero()), "a regularisation strength is negative")?;
    require!(power <= T::zero(), "lr_power must not be positive, but is {power}")
}
