//! A cap on the memory that tensors and their strings take during one job, such as loading a stranger's model.

use std::cell::Cell;
use std::hint::black_box;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

use crate::error::Result;

pub struct Allowance {
    left: AtomicIsize,
    was_exceeded: AtomicBool,
}

/// How many threads are under an allowance. While none is, allocating does not look at the thread's own state.
static IN_FORCE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CURRENT: Cell<*const Allowance> = const { Cell::new(ptr::null()) };
}

impl Allowance {
    pub fn new(bytes: usize) -> Self {
        Self { left: bytes.min(isize::MAX as usize / 2).cast_signed().into(), was_exceeded: false.into() }
    }

    /// Counts what this thread allocates and frees during `job`.
    pub fn cover<R>(&self, job: impl FnOnce() -> R) -> R {
        struct Restore(*const Allowance);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
                IN_FORCE.fetch_sub(1, Relaxed);
            }
        }
        IN_FORCE.fetch_add(1, Relaxed);
        let _restore = Restore(CURRENT.replace(self));
        job()
    }

    /// Whether an allocation has been refused.
    pub fn was_exceeded(&self) -> bool {
        self.was_exceeded.load(Relaxed)
    }

    /// Lends `action` the allowance that covers this thread, if one does.
    #[inline]
    pub fn with_current<R>(action: impl FnOnce(Option<&Self>) -> R) -> R {
        // SAFETY: `cover` borrows the allowance for as long as it is current.
        action(if IN_FORCE.load(Relaxed) == 0 { None } else { unsafe { CURRENT.get().as_ref() } })
    }

    fn take(&self, bytes: usize) -> bool {
        let rest = |left: isize| left.checked_sub_unsigned(bytes).filter(|&rest| rest >= 0);
        let is_granted = self.left.fetch_update(Relaxed, Relaxed, rest).is_ok();
        self.was_exceeded.fetch_or(!is_granted, Relaxed);
        is_granted
    }
}

/// `malloc`, within the current allowance.
#[inline]
pub(super) fn allocate(bytes: usize) -> *mut u8 {
    let is_granted = Allowance::with_current(|allowance| allowance.is_none_or(|allowance| allowance.take(bytes)));
    // SAFETY: `malloc` accepts any size.
    if is_granted { unsafe { libc::malloc(bytes) }.cast() } else { ptr::null_mut() }
}

/// Fails unless that much memory could be had now. It goes before large allocations that cannot report a failure.
#[inline]
pub fn ensure_room(bytes: usize) -> Result<()> {
    const LEAST_CHECKED: usize = 4 << 20;
    if bytes < LEAST_CHECKED {
        return Ok(());
    }
    // The compiler would remove an allocation that nothing uses.
    let probe = black_box(allocate(bytes));
    if probe.is_null() {
        return Err(error!(ResourceExhausted, "out of memory for {bytes} bytes of working data"));
    }
    // SAFETY: the memory is from `allocate`.
    unsafe { free(probe, bytes) };
    Ok(())
}

/// # Safety
/// The memory must come from `malloc`, and not be used again.
#[inline]
pub(super) unsafe fn free(start: *mut u8, bytes: usize) {
    Allowance::with_current(|allowance| allowance.map(|own| own.left.fetch_add(bytes.cast_signed(), Relaxed)));
    // SAFETY: the caller's contract.
    unsafe { libc::free(start.cast()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{Code, caught};
    use crate::tensor::{DType, TString, Tensor};

    #[test]
    fn only_what_is_held_at_once_counts() {
        let (allowance, blank) = (Allowance::new(10_000), || Tensor::blank(DType::U8, &[6000]));
        allowance.cover(|| (0..5).for_each(|_| drop(blank().unwrap())));
        assert!(!allowance.was_exceeded());
        let [first, second] = allowance.cover(|| [blank(), blank()]);
        assert!(first.is_ok() && allowance.was_exceeded() && blank().is_ok());
        assert_eq!(second.unwrap_err().code(), Code::ResourceExhausted);
    }

    #[test]
    fn copies_of_a_string_count() {
        let text = TString::new([b'a'; 4000]);
        let copies = Allowance::new(10_000).cover(|| caught(|| Tensor::collect(&[3], std::iter::repeat(text))));
        assert_eq!(copies.unwrap_err().code(), Code::ResourceExhausted);
    }
}
