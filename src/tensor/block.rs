//! Blocks of heap memory, and their reuse from one run to the next.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::memory;

/// The alignment of every buffer that the library allocates, as in TensorFlow.
pub const ALIGNMENT: usize = 64;

/// `malloc` already serves smaller blocks from a per-thread cache.
const LEAST_RECYCLED: usize = 1024;
/// A recycled block is at most this many times the size asked for.
const MOST_WASTE: usize = 4;
/// Bounds both the memory that waits for reuse and the search through it.
const MOST_SPARE: usize = 64;

/// Memory from `malloc`, whose bytes hold arbitrary values.
pub(super) struct Block {
    pub start: NonNull<u8>,
    pub capacity: usize,
}

// SAFETY: a block is plain memory with one owner.
unsafe impl Send for Block {}

impl Block {
    pub fn allocate(bytes: usize) -> Option<Self> {
        with_recycler(bytes, |recycler| recycler.take(bytes)).flatten().or_else(|| Self::fresh(bytes))
    }

    fn fresh(bytes: usize) -> Option<Self> {
        let start = NonNull::new(memory::allocate(bytes))?;
        // SAFETY: the block is empty, but the compiler must assume that it wrote through the pointer. Reading the
        // memory then gives arbitrary numbers rather than undefined ones, without the cost of clearing it.
        unsafe { std::arch::asm!("/* {} */", in(reg) start.as_ptr(), options(nostack, preserves_flags)) };
        #[cfg(target_os = "linux")]
        prefer_huge_pages(start.as_ptr(), bytes);
        Some(Self { start, capacity: bytes })
    }

    /// Gives the block to the current run for reuse, or else frees it.
    pub fn release(self) {
        with_recycler(self.capacity, |recycler| recycler.keep(self));
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block came from `malloc` and has one owner.
        unsafe { memory::free(self.start.as_ptr(), self.capacity) }
    }
}

/// One fault for 2 MB instead of 512 makes loading weights several times faster.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.align_offset(HUGE_PAGE);
    let covered = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if covered > 0 {
        // SAFETY: the range lies inside the block, and the advice changes no contents. It may be refused.
        unsafe { libc::madvise(start.add(skipped).cast(), covered, libc::MADV_HUGEPAGE) };
    }
}

/// Keeps the memory that a run frees, so that later steps and runs get it back mapped and still in cache.
#[derive(Default)]
pub struct Recycler {
    /// Oldest first.
    spare: Vec<Block>,
    /// How many of the first blocks the current run has not used.
    unused: usize,
}

thread_local! {
    static CURRENT: Cell<*mut Recycler> = const { Cell::new(ptr::null_mut()) };
}

fn with_recycler<R>(bytes: usize, action: impl FnOnce(&mut Recycler) -> R) -> Option<R> {
    if bytes < LEAST_RECYCLED {
        return None;
    }
    // SAFETY: `during` lends the recycler to this thread alone, and no action comes back here.
    unsafe { CURRENT.get().as_mut() }.map(action)
}

impl Recycler {
    /// Serves this thread's tensors while `run` lasts.
    #[inline]
    pub fn during<R>(&mut self, run: impl FnOnce() -> R) -> R {
        struct Restore(*mut Recycler);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        run()
    }

    /// Ends a run, and frees the blocks that it had no use for.
    #[inline]
    pub fn sweep(&mut self) {
        self.spare.drain(..self.unused);
        self.unused = self.spare.len();
    }

    fn keep(&mut self, block: Block) {
        if self.spare.len() == MOST_SPARE {
            self.remove(0);
        }
        self.spare.push(block);
    }

    /// The most recently freed block that fits.
    fn take(&mut self, bytes: usize) -> Option<Block> {
        let fits = |block: &Block| block.capacity >= bytes && block.capacity / MOST_WASTE <= bytes;
        if let Some(index) = self.spare.iter().rposition(fits) {
            return Some(self.remove(index));
        }
        // The new block will serve in place of one that is a little too small, as when a loop grows a tensor.
        if let Some(outgrown) = self.spare.iter().position(|block| (bytes - bytes / 4..bytes).contains(&block.capacity))
        {
            self.remove(outgrown);
        }
        None
    }

    fn remove(&mut self, index: usize) -> Block {
        self.unused -= usize::from(index < self.unused);
        self.spare.remove(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{Code, caught};
    use crate::memory::Allowance;
    use crate::tensor::{DType, TString, Tensor};

    fn use_block(bytes: usize) -> NonNull<u8> {
        let block = Block::allocate(bytes).unwrap();
        let start = block.start;
        block.release();
        start
    }

    #[test]
    fn a_later_run_gets_the_same_memory() {
        let mut recycler = Recycler::default();
        assert_eq!(recycler.during(|| use_block(5000)), recycler.during(|| use_block(4000)));
    }

    #[test]
    fn a_tensor_that_grows_within_a_run_leaves_little_behind() {
        let mut recycler = Recycler::default();
        recycler.during(|| (1..2000).for_each(|step| _ = use_block(step * 1000)));
        assert!(recycler.spare.iter().map(|block| block.capacity).sum::<usize>() < 3_000_000);
    }

    #[test]
    fn growing_sizes_do_not_pile_up() {
        let mut recycler = Recycler::default();
        for run in 1..100 {
            recycler.during(|| use_block(run * 2000));
            recycler.sweep();
        }
        assert_eq!(recycler.spare.len(), 1);
    }

    #[test]
    fn an_allowance_counts_only_what_is_held_at_once() {
        let (allowance, blank) = (Allowance::new(10_000), || Tensor::blank(DType::U8, &[6000]));
        allowance.cover(|| (0..5).for_each(|_| drop(blank().unwrap())));
        assert!(!allowance.was_exceeded());
        let [first, second] = allowance.cover(|| [blank(), blank()]);
        assert!(first.is_ok() && allowance.was_exceeded() && blank().is_ok());
        assert_eq!(second.unwrap_err().code(), Code::ResourceExhausted);
    }

    #[test]
    fn an_allowance_counts_collections() {
        let held = |count| (Vec::<u64>::with_capacity(count), Tensor::blank(DType::U8, &[100]).is_ok());
        assert_eq!([1000, 2000].map(|count| Allowance::new(10_000).cover(|| held(count)).1), [true, false]);
    }

    #[test]
    fn an_allowance_counts_copies_of_a_string() {
        let text = TString::new([b'a'; 4000]);
        let copies = Allowance::new(10_000).cover(|| caught(|| Tensor::collect(&[3], std::iter::repeat(text))));
        assert_eq!(copies.unwrap_err().code(), Code::ResourceExhausted);
    }
}
