//! The floating-point mode in which denormal numbers count as zero.

use std::arch::asm;

/// Sets the mode on this thread, and restores the old one when dropped.
pub struct Denormals(Mode);

impl Denormals {
    #[inline]
    pub(super) fn flush() -> Self {
        Self::set(|mode| mode | FLUSH)
    }

    /// For library code that scales values through the denormal range, and is wrong without it.
    pub fn keep() -> Self {
        Self::set(|mode| mode & !FLUSH)
    }

    #[inline]
    fn set(change: impl FnOnce(Mode) -> Mode) -> Self {
        let old = mode();
        set_mode(change(old));
        Self(old)
    }
}

impl Drop for Denormals {
    #[inline]
    fn drop(&mut self) {
        set_mode(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
type Mode = u32;
/// MXCSR's flush-to-zero and denormals-are-zero bits.
#[cfg(target_arch = "x86_64")]
const FLUSH: Mode = 1 << 15 | 1 << 6;

#[cfg(target_arch = "x86_64")]
fn mode() -> Mode {
    let mut mode = 0;
    // SAFETY: the instruction writes four bytes to `mode`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    mode
}

#[cfg(target_arch = "x86_64")]
fn set_mode(mode: Mode) {
    // SAFETY: only the treatment of denormals changes, on which no memory access depends.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
}

#[cfg(target_arch = "aarch64")]
type Mode = u64;
/// FPCR's flush-to-zero bit.
#[cfg(target_arch = "aarch64")]
const FLUSH: Mode = 1 << 24;

#[cfg(target_arch = "aarch64")]
fn mode() -> Mode {
    let mode;
    // SAFETY: the instruction only reads a register.
    unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
    mode
}

#[cfg(target_arch = "aarch64")]
fn set_mode(mode: Mode) {
    // SAFETY: only the treatment of denormals changes, on which no memory access depends.
    unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
}
