//! Turns a lack of memory into an error.
//!
//! Tensors and strings come from [`allocate`], which can fail. Rust's own collections cannot, so a reserve carries
//! them to the next check, and whatever may outgrow that reserve asks for room first.

mod allowance;
mod reserve;

use std::hint::black_box;
use std::ptr;

pub use self::allowance::Allowance;
use crate::error::{Error, Result, caught};

/// The reserve covers less than this.
const LEAST_CHECKED: usize = reserve::BYTES / 2;
/// While the reserve cannot be had, tensors leave this much, so that the caller can still read and save its state.
const LAST_MARGIN: usize = reserve::BYTES / 4;

/// `malloc`, within the current allowance, and only while it leaves room for small allocations.
#[inline]
pub fn allocate(bytes: usize) -> *mut u8 {
    let has_margin = reserve::is_held() || is_available(bytes.saturating_add(LAST_MARGIN));
    if !has_margin || !allowance::admits(bytes) {
        return ptr::null_mut();
    }
    allowance::adjust(bytes.cast_signed().wrapping_neg());
    // SAFETY: `malloc` accepts any size.
    unsafe { libc::malloc(bytes) }.cast()
}

/// # Safety
/// The memory must come from `malloc`, and not be used again.
#[inline]
pub unsafe fn free(start: *mut u8, bytes: usize) {
    allowance::adjust(bytes.cast_signed());
    // SAFETY: the caller's contract.
    unsafe { libc::free(start.cast()) }
}

#[cold]
fn is_available(bytes: usize) -> bool {
    // SAFETY: `malloc` accepts any size, and `free` its result. The compiler would remove a pair that it sees through.
    unsafe {
        let probe = black_box(libc::malloc(bytes));
        libc::free(probe);
        !probe.is_null()
    }
}

#[cold]
fn exhausted(bytes: usize) -> Error {
    error!(ResourceExhausted, "out of memory for {bytes} bytes of working data")
}

/// Whether that much memory could be had now.
#[inline]
pub fn has_room(bytes: usize) -> bool {
    let is_covered = reserve::is_held() && bytes < LEAST_CHECKED;
    allowance::covers(bytes) && (is_covered || is_available(bytes.saturating_add(LAST_MARGIN)))
}

/// Fails unless there is that much room. It goes before allocations that cannot report a failure.
#[inline]
pub fn ensure_room(bytes: usize) -> Result<()> {
    if allowance::admits(bytes) && has_room(bytes) { Ok(()) } else { Err(exhausted(bytes)) }
}

/// Goes before `added` items join a collection of `count`. `bytes_each` is what an item may need on top of its place
/// today: a place in a store of twice the size, and its share of any work that is still to come.
#[inline]
pub fn ensure_growth(count: usize, added: usize, bytes_each: usize) -> Result<()> {
    /// The reserve covers this many items.
    const LEAST_PERIOD: usize = 1024;
    // Eight checks for each doubling fall just before the sizes at which vectors and hash tables move.
    let (total, period) = (count.saturating_add(added), 1 << (count / 8).max(LEAST_PERIOD).ilog2());
    let bytes = if count / period == total / period { 0 } else { total.saturating_mul(bytes_each) };
    if reserve::is_held() { ensure_room(bytes) } else { Err(exhausted(reserve::BYTES)) }
}

/// Runs `job` with at least `least` bytes of stack: on a new one of `bytes` if the thread has less left.
#[inline]
pub fn with_stack<R>(least: usize, bytes: usize, job: impl FnOnce() -> Result<R>) -> Result<R> {
    let mut has_begun = false;
    let begin = || {
        has_begun = true;
        job()
    };
    // `stacker` panics if it cannot map a stack.
    caught(|| stacker::maybe_grow(least, bytes, begin))
        .map_err(|error| if has_begun { error } else { exhausted(bytes) })
}
