//! Rust's allocator, with a block of memory set aside for when the system has no more.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::hint::black_box;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::{ptr, thread};

use super::allowance;

pub const BYTES: usize = 8 << 20;

/// Never touched, so it takes address space and no pages. NULL at first, and once it is spent.
static RESERVE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Whether the reserve is there, or could be set aside now.
#[inline]
pub fn is_held() -> bool {
    !RESERVE.load(Relaxed).is_null() || refill()
}

#[cold]
fn refill() -> bool {
    // SAFETY: `malloc` accepts any size. As much again must be free, or the reserve would be spent again at once.
    let block = black_box(unsafe { libc::malloc(2 * BYTES) });
    if !block.is_null() {
        // SAFETY: the block is from `malloc`.
        replace(unsafe { libc::realloc(block, BYTES) });
    }
    !block.is_null()
}

fn replace(block: *mut c_void) {
    // SAFETY: the old block is NULL or from `malloc`, and the swap makes it ours alone.
    unsafe { libc::free(RESERVE.swap(block, AcqRel)) }
}

#[cold]
fn retry_on_reserve(attempt: &dyn Fn() -> *mut u8) -> *mut u8 {
    // Another thread may be freeing the reserve just now.
    const TRIES: usize = 8;
    let retry = |_| {
        replace(ptr::null_mut());
        thread::yield_now();
        attempt()
    };
    (0..TRIES).map(retry).find(|memory| !memory.is_null()).unwrap_or_default()
}

/// Counting the many small allocations would slow loading, and each stands beside something that is counted.
#[inline]
fn counted(bytes: usize) -> isize {
    if bytes < 512 { 0 } else { bytes.cast_signed() }
}

#[inline]
fn obtain(growth: isize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let memory = Some(attempt()).filter(|memory| !memory.is_null()).unwrap_or_else(|| retry_on_reserve(&attempt));
    if growth != 0 && !memory.is_null() {
        allowance::adjust(-growth);
    }
    memory
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each call goes to the system's allocator as it came, and is repeated only after a failure, which changes
// nothing.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        obtain(counted(layout.size()), move || System.alloc(layout))
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        obtain(counted(layout.size()), move || System.alloc_zeroed(layout))
    }

    #[inline(never)]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        obtain(counted(size) - counted(layout.size()), move || System.realloc(memory, layout, size))
    }

    #[inline(never)]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        if counted(layout.size()) != 0 {
            allowance::adjust(counted(layout.size()));
        }
        System.dealloc(memory, layout)
    }
}
