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
    fn collections_count() {
        let held = |count| (Vec::<u64>::with_capacity(count), Tensor::blank(DType::U8, &[100]).is_ok());
        assert_eq!([1000, 2000].map(|count| Allowance::new(10_000).cover(|| held(count)).1), [true, false]);
    }

    #[test]
    fn copies_of_a_string_count() {
        let text = TString::new([b'a'; 4000]);
        let copies = Allowance::new(10_000).cover(|| caught(|| Tensor::collect(&[3], std::iter::repeat(text))));
        assert_eq!(copies.unwrap_err().code(), Code::ResourceExhausted);
    }
}
