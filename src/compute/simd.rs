//! Instruction sets, chosen once at run time. A kernel is written once, over a [`Simd`] token.

use std::sync::OnceLock;

#[cfg(target_arch = "aarch64")]
use pulp::aarch64::Neon;
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};
use pulp::{MemMask, Scalar128b};

/// Proof that the CPU has an instruction set.
pub trait Simd: pulp::Simd {
    const FMA: Fma = Fma(true);
    /// Whether `max` and `min` give their second operand if that is NaN.
    const KEEPS_SECOND_NAN: bool = cfg!(target_arch = "x86_64");
}

#[cfg(target_arch = "x86_64")]
impl Simd for V4 {}
#[cfg(target_arch = "x86_64")]
impl Simd for V3 {}
#[cfg(target_arch = "aarch64")]
impl Simd for Neon {}
impl Simd for Scalar128b {
    const FMA: Fma = Fma(false);
    const KEEPS_SECOND_NAN: bool = false;
}

/// Whether multiply-add is one instruction. A constant once inlined; without it `mul_add` is a slow library call.
#[derive(Clone, Copy)]
pub struct Fma(bool);

impl Fma {
    /// For code outside [`vectorized!`].
    pub const SEPARATE: Self = Self(false);

    #[inline(always)]
    pub fn of<S: Simd>(_: S) -> Self {
        S::FMA
    }

    /// `a * b + c`.
    #[inline(always)]
    pub fn apply<T: num_traits::Float>(self, a: T, b: T, c: T) -> T {
        if self.0 { a.mul_add(b, c) } else { a * b + c }
    }
}

#[derive(Clone, Copy)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Portable(Scalar128b),
}

impl Isa {
    /// The best instruction set that the CPU has, but none better than the one `TENRILL_ISA` names.
    #[inline]
    pub fn current() -> Self {
        static CURRENT: OnceLock<Isa> = OnceLock::new();
        *CURRENT.get_or_init(|| {
            let cap = std::env::var("TENRILL_ISA").unwrap_or_default();
            let best_first = Self::available();
            let chosen = best_first.iter().find(|isa| isa.name().eq_ignore_ascii_case(&cap)).unwrap_or(&best_first[0]);
            crate::log::write(format_args!("using {} kernels", chosen.name()));
            *chosen
        })
    }

    fn available() -> Vec<Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            V4::try_new().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            Neon::try_new().map(Self::Neon),
            Some(Self::Portable(Scalar128b)),
        ];
        candidates.into_iter().flatten().collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Portable(_) => "portable",
        }
    }
}

/// The bound makes `body` a true `FnOnce`. Any other closure is called through a shim that may not be inlined.
#[inline(always)]
pub fn with_instructions<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Compiles an expression once for each instruction set, and evaluates the current one's copy.
///
/// `vectorized!(simd => kernel(simd, input))`. Only code that is inlined into the expression gets the wider
/// instructions, so what it calls must be small or `#[inline(always)]`.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        match $crate::compute::simd::Isa::current() {
            #[cfg(target_arch = "x86_64")]
            $crate::compute::simd::Isa::Avx512(token) => vectorized!(@on token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::compute::simd::Isa::Avx2(token) => vectorized!(@on token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::compute::simd::Isa::Neon(token) => vectorized!(@on token, $simd => $body),
            $crate::compute::simd::Isa::Portable(token) => vectorized!(@on token, $simd => $body),
        }
    };
    (@on $token:ident, $simd:pat => $body:expr) => {
        $crate::compute::simd::with_instructions($token, #[inline(always)] || {
            let $simd = $token;
            $body
        })
    };
}

/// A float that fills vector registers, for kernels that must control what stays in them.
pub trait Lanes: Copy {
    type Vector<S: Simd>: Copy;

    #[inline(always)]
    fn lanes<S: Simd>(_: S) -> usize {
        size_of::<Self::Vector<S>>() / size_of::<Self>()
    }

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn add_lanes<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a * b + c`.
    fn mul_add_lanes<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
    /// Keeps NaNs.
    fn clamp_lanes<S: Simd>(simd: S, x: Self::Vector<S>, low: Self, high: Self) -> Self::Vector<S>;

    /// Reads a whole vector if `count` reaches its width, and otherwise `count` values and zeros.
    ///
    /// # Safety
    /// That many values must be readable at `from`.
    unsafe fn load<S: Simd>(simd: S, from: *const Self, count: usize) -> Self::Vector<S>;

    /// Writes a vector's first `count` values, or all of them.
    ///
    /// # Safety
    /// That many values must be writable at `to`.
    unsafe fn store<S: Simd>(simd: S, to: *mut Self, count: usize, values: Self::Vector<S>);
}

/// The `count` that moves a whole vector.
pub const WHOLE: usize = usize::MAX;

macro_rules! lanes {
    ($($type:ty: $vector:ident $splat:ident $add:ident $mul:ident $fma:ident $less:ident $select:ident $mask:ident
        $load:ident $store:ident $max:ident $min:ident;)*) => {$(
        impl Lanes for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn add_lanes<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn mul_add_lanes<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                if S::FMA.0 { simd.$fma(a, b, c) } else { simd.$add(simd.$mul(a, b), c) }
            }

            #[inline(always)]
            fn clamp_lanes<S: Simd>(simd: S, x: S::$vector, low: Self, high: Self) -> S::$vector {
                let (low, high) = (simd.$splat(low), simd.$splat(high));
                if S::KEEPS_SECOND_NAN {
                    return simd.$min(high, simd.$max(low, x));
                }
                let x = simd.$select(simd.$less(x, low), low, x);
                simd.$select(simd.$less(high, x), high, x)
            }

            #[inline(always)]
            unsafe fn load<S: Simd>(simd: S, from: *const Self, count: usize) -> S::$vector {
                // SAFETY: the caller vouches for the values that are read; masked lanes are not.
                unsafe {
                    if count >= Self::lanes(simd) {
                        return from.cast::<S::$vector>().read_unaligned();
                    }
                    // Rebuilding the mask makes pulp use the plain masked instruction rather than a call.
                    simd.$load(MemMask::new(simd.$mask(0, count as _).mask()), from)
                }
            }

            #[inline(always)]
            unsafe fn store<S: Simd>(simd: S, to: *mut Self, count: usize, values: S::$vector) {
                // SAFETY: as in `load`.
                unsafe {
                    if count >= Self::lanes(simd) {
                        return to.cast::<S::$vector>().write_unaligned(values);
                    }
                    simd.$store(MemMask::new(simd.$mask(0, count as _).mask()), to, values)
                }
            }
        }
    )*};
}

lanes! {
    f32: f32s splat_f32s add_f32s mul_f32s mul_add_f32s less_than_f32s select_f32s mask_between_m32s
        mask_load_ptr_f32s mask_store_ptr_f32s max_f32s min_f32s;
    f64: f64s splat_f64s add_f64s mul_f64s mul_add_f64s less_than_f64s select_f64s mask_between_m64s
        mask_load_ptr_f64s mask_store_ptr_f64s max_f64s min_f64s;
}

/// Whether the instruction set has 32 vector registers rather than 16.
#[inline(always)]
pub fn has_many_registers<S: Simd>(_: S) -> bool {
    S::REGISTER_COUNT >= 32
}

/// Starts moving the line at `address`, which may be invalid, into the second-level cache.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
