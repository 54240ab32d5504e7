//! A cap on the memory that one job takes, such as loading a stranger's model.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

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
}

/// Whether the current allowance, if there is one, has that much left.
#[inline]
pub(super) fn covers(bytes: usize) -> bool {
    Allowance::with_current(|own| own.is_none_or(|own| own.left.load(Relaxed).saturating_sub_unsigned(bytes) >= 0))
}

/// As [`covers`], and a refusal is remembered.
#[inline]
pub(super) fn admits(bytes: usize) -> bool {
    covers(bytes) || Allowance::with_current(|own| own.inspect(|own| own.was_exceeded.store(true, Relaxed)).is_none())
}

/// Adds to what is left of the current allowance. An allocation that cannot fail may overdraw it.
#[inline]
pub(super) fn adjust(bytes: isize) {
    Allowance::with_current(|allowance| allowance.map(|own| own.left.fetch_add(bytes, Relaxed)));
}
