//! Fork-join over a few long-lived threads. The caller works too, and small or contended jobs run inline.

mod denormals;
mod workers;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

pub use self::denormals::Denormals;
pub use self::workers::{cores, is_at_hand};
use crate::error::Result;
use crate::memory::Allowance;

/// The least work worth handing to another thread, in simple element operations: a few microseconds.
pub const GRAIN: usize = 1 << 15;
/// Enough chunks to even out slow threads, and few enough to keep each thread on its own stretch of memory.
const MOST_CHUNKS: usize = 64;

#[derive(Clone, Copy)]
struct Budget {
    /// The most threads that this thread's jobs may use; zero for one a core.
    threads: usize,
    /// Whether this thread's run is in `BUSY_RUNS`.
    counted: bool,
}

thread_local! {
    static BUDGET: Cell<Budget> = const { Cell::new(Budget { threads: 1, counted: false }) };
}

/// How many runs have had work worth sharing and have not ended.
static BUSY_RUNS: AtomicUsize = AtomicUsize::new(0);

/// Lets `run` use up to `threads` threads, or one a core if zero. Denormal floats count as zero meanwhile.
///
/// Outside such a scope every job runs inline.
#[inline]
pub fn scope<R>(threads: usize, run: impl FnOnce() -> R) -> R {
    struct Restore(Budget);
    impl Drop for Restore {
        fn drop(&mut self) {
            if BUDGET.replace(self.0).counted {
                BUSY_RUNS.fetch_sub(1, Ordering::Relaxed);
            }
        }
    }
    let _restore = Restore(BUDGET.replace(Budget { threads, counted: false }));
    let _flush = Denormals::flush();
    run()
}

/// How many threads a job started now could use. Results must not depend on it.
pub fn threads() -> usize {
    match BUDGET.get().threads {
        0 => cores(),
        1 => 1,
        threads => threads.min(cores()),
    }
}

/// Calls `task` once with each number below `count`. A thread starts on its own stretch of those numbers.
pub fn for_each(count: usize, task: impl Fn(usize) + Sync) {
    if count == 1 { task(0) } else { share(count, &task) }
}

fn share(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let mut threads = threads().min(count);
    if threads > 1 {
        let budget = BUDGET.get();
        if !budget.counted {
            BUDGET.set(Budget { counted: true, ..budget });
            BUSY_RUNS.fetch_add(1, Ordering::Relaxed);
        }
        // Other callers keep their own cores.
        threads = threads.min((cores() + 1).saturating_sub(BUSY_RUNS.load(Ordering::Relaxed)));
    }
    let run_on_workers = |allowance: Option<&Allowance>| match allowance {
        Some(allowance) => workers::run(threads, count, &|index| allowance.cover(|| task(index))),
        None => workers::run(threads, count, task),
    };
    if threads <= 1 || !Allowance::with_current(run_on_workers) {
        (0..count).for_each(task);
    }
}

/// As [`for_each`]. The error is that of the lowest failing number, whichever thread met it.
pub fn try_for_each(count: usize, task: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    if count == 1 {
        return task(0);
    }
    let first = Mutex::new((count, Ok(())));
    for_each(count, |index| {
        if let Err(error) = task(index) {
            let mut first = first.lock();
            if index < first.0 {
                *first = (index, Err(error));
            }
        }
    });
    first.into_inner().1
}

/// Splits `count` items, each costing about `cost` element operations, into ranges worth a thread each.
///
/// The split depends on the sizes alone.
pub fn try_ranges(count: usize, cost: usize, task: impl Fn(Range<usize>) -> Result<()> + Sync) -> Result<()> {
    let chunks = (count.saturating_mul(cost) / GRAIN).clamp(1, MOST_CHUNKS).min(count);
    let chunks = if chunks > 2 { chunks & !1 } else { chunks };
    try_for_each(chunks, |chunk| task(share_of(count, chunks, chunk)))
}

pub fn ranges(count: usize, cost: usize, task: impl Fn(Range<usize>) + Sync) {
    let result = try_ranges(count, cost, |range| {
        task(range);
        Ok(())
    });
    result.expect("the task cannot fail");
}

/// Fills `output`, taken as rows of `width` that each cost about `cost`. A task gets its first row's number and
/// some whole rows.
pub fn try_rows<T: Send>(
    output: &mut [T],
    width: usize,
    cost: usize,
    task: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let count = output.len().checked_div(width).unwrap_or(0);
    let start = Shared(output.as_mut_ptr());
    try_ranges(count, cost, |rows| {
        // SAFETY: the ranges are disjoint and lie within `output`.
        task(rows.start, unsafe {
            std::slice::from_raw_parts_mut(start.get().add(rows.start * width), rows.len() * width)
        })
    })
}

pub fn rows<T: Send>(output: &mut [T], width: usize, cost: usize, task: impl Fn(usize, &mut [T]) + Sync) {
    let result = try_rows(output, width, cost, |first, rows| {
        task(first, rows);
        Ok(())
    });
    result.expect("the task cannot fail");
}

/// Part `index` of `0..count` cut into `parts` whose lengths differ by at most one.
#[inline]
pub fn share_of(count: usize, parts: usize, index: usize) -> Range<usize> {
    if parts == 1 {
        return 0..count;
    }
    let start = |index: usize| count / parts * index + count % parts * index / parts;
    start(index)..start(index + 1)
}

/// A pointer for tasks that write to disjoint parts of one buffer.
pub struct Shared<T>(pub *mut T);

// SAFETY: using the pointer is unsafe, and each use says why its part is its own.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    #[inline]
    pub fn get(&self) -> *mut T {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::panic::catch_unwind;
    use std::thread;

    use super::*;

    #[test]
    fn every_row_is_written_once_by_competing_callers() {
        let caller = || {
            for count in (0..400).map(|step| step * 7) {
                let mut output = vec![0; count * 3];
                let add = |first, rows: &mut [usize]| rows.iter_mut().zip(first * 3..).for_each(|(x, at)| *x += at);
                scope(0, || rows(&mut output, 3, GRAIN, add));
                assert!(output.into_iter().eq(0..count * 3));
            }
        };
        caller();
        thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(caller))));
    }

    #[test]
    fn the_lowest_failure_wins() {
        let result = scope(0, || try_for_each(100, |index| require!(index < 30, "{index}")));
        assert_eq!(result.unwrap_err().message(), "30");
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_pool_survives() {
        assert!(catch_unwind(|| scope(0, || for_each(64, |index| assert_ne!(index, 63)))).is_err());
        let total = AtomicUsize::new(0);
        scope(0, || for_each(64, |index| _ = total.fetch_add(index, Ordering::Relaxed)));
        assert_eq!(total.into_inner(), 2016);
    }

    #[test]
    fn denormals_are_zero_only_inside_a_scope() {
        let halve = || black_box(black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
        scope(0, || for_each(1000, |_| assert_eq!(halve(), 0)));
        assert_ne!(halve(), 0);
    }
}
