//! The arithmetic that generic kernels are written against.

use std::fmt::Display;

use num_traits::{Float, FloatConst, NumAssignOps, One, Zero};

use super::simd::Lanes;
use crate::tensor::{Complex32, Complex64, Element};

/// An integer, a float or a complex number. Integer arithmetic wraps.
pub trait Number: Element + Copy + Zero + One + Display {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn negated(self) -> Self;
    /// The nearest value; integers saturate.
    fn of(value: f64) -> Self;
}

/// An integer or a float.
pub trait Ordered: Number + PartialOrd {
    /// Infinities, for floats.
    const LOWEST: Self;
    const HIGHEST: Self;

    /// Whether this is NaN, which no integer is.
    #[inline(always)]
    #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
    fn is_unordered(self) -> bool {
        self != self
    }

    /// NaN if either is.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (self < other) | other.is_unordered() { other } else { self }
    }

    /// NaN if either is.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (other < self) | other.is_unordered() { other } else { self }
    }
}

/// `f32` or `f64`.
pub trait Real: Ordered + Float + FloatConst + NumAssignOps + Lanes + Into<f64> {
    const IS_DOUBLE: bool = size_of::<Self>() == 8;
    const MANTISSA_BITS: u32;

    /// The nearest whole number, and the even one of two.
    fn nearest_even(self) -> Self;
    /// How many floats lie between zero and this one, with its sign. Denormals count, whatever the mode.
    fn ordinal(self) -> i64;
    /// The bit pattern, shifted left or right.
    fn bits_shifted_left(self, bits: u32) -> Self;
    fn bits_shifted_right(self, bits: u32) -> Self;
    /// The wrapping sum or difference of the bit patterns.
    fn bits_plus(self, other: Self) -> Self;
    fn bits_minus(self, other: Self) -> Self;
}

macro_rules! number {
    ($type:ty, |$a:ident, $b:ident| $plus:expr, $minus:expr, $times:expr, $negated:expr, |$value:ident| $of:expr) => {
        impl Number for $type {
            #[inline(always)]
            fn plus($a, $b: Self) -> Self {
                $plus
            }

            #[inline(always)]
            fn minus($a, $b: Self) -> Self {
                $minus
            }

            #[inline(always)]
            fn times($a, $b: Self) -> Self {
                $times
            }

            #[inline(always)]
            fn negated($a) -> Self {
                $negated
            }

            #[inline(always)]
            fn of($value: f64) -> Self {
                $of
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        number!($type, |self, other| self.wrapping_add(other), self.wrapping_sub(other), self.wrapping_mul(other),
            self.wrapping_neg(), |value| value as Self);

        impl Ordered for $type {
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;
        }
    )*};
}

macro_rules! floats {
    ($($type:ty, $complex:ty;)*) => {$(
        number!($type, |self, other| self + other, self - other, self * other, -self, |value| value as Self);
        number!($complex, |self, other| self + other, self - other, self * other, -self,
            |value| Self::new(value as $type, 0.0));

        impl Ordered for $type {
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;
        }

        impl Real for $type {
            const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS - 1;

            #[inline(always)]
            fn nearest_even(self) -> Self {
                self.round_ties_even()
            }

            #[inline(always)]
            fn ordinal(self) -> i64 {
                let size = self.abs().to_bits() as i64;
                if self.is_sign_negative() { -size } else { size }
            }

            #[inline(always)]
            fn bits_shifted_left(self, bits: u32) -> Self {
                Self::from_bits(self.to_bits() << bits)
            }

            #[inline(always)]
            fn bits_shifted_right(self, bits: u32) -> Self {
                Self::from_bits(self.to_bits() >> bits)
            }

            #[inline(always)]
            fn bits_plus(self, other: Self) -> Self {
                Self::from_bits(self.to_bits().wrapping_add(other.to_bits()))
            }

            #[inline(always)]
            fn bits_minus(self, other: Self) -> Self {
                Self::from_bits(self.to_bits().wrapping_sub(other.to_bits()))
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);
floats!(f32, Complex32; f64, Complex64;);

/// Rounds towards zero. What does not fit, NaN included, becomes the least integer.
pub trait Truncates {
    fn to_int32(self) -> i32;
    fn to_int64(self) -> i64;
}

macro_rules! truncates {
    ($($float:ty),*) => {$(
        impl Truncates for $float {
            truncates!(@method to_int32, i32);
            truncates!(@method to_int64, i64);
        }
    )*};
    (@method $name:ident, $integer:ty) => {
        #[inline(always)]
        fn $name(self) -> $integer {
            let least = <$integer>::MIN as Self;
            // SAFETY: the value is finite and in range. Unlike `as`, which saturates, this vectorises.
            unsafe { (if self.abs() < -least { self } else { least }).to_int_unchecked() }
        }
    };
}

truncates!(f32, f64);
