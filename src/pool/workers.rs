//! The worker threads, and the hand-over of one job at a time.
//!
//! A caller never waits for a worker to arrive: it opens a gate, works through every task that nobody has
//! claimed, closes the gate, and waits only for workers that are inside.

use std::any::Any;
use std::hint::spin_loop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Denormals, share_of};

/// How long an idle worker looks for a job before it sleeps. This spans the serial steps of a run.
const PATIENCE: Duration = Duration::from_micros(300);

/// A worker that shares a cache with the caller gets to a job sooner than this, and one on another die later.
const QUICK_ARRIVAL: Duration = Duration::from_nanos(200);
/// One job in this many is timed.
const TIMING_PERIOD: u64 = 7;

/// The gate counts the workers inside in its low bits, then has the open bit, and then the job's number.
const OPEN: u64 = 1 << 20;
const INSIDE: u64 = OPEN - 1;
const NEXT_JOB: u64 = OPEN << 1;

/// Keeps a contended value on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    count: usize,
    threads: usize,
    opened: Option<Instant>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Seat 0 is the caller's.
#[derive(Default)]
struct Seat {
    /// How many tasks of this seat's stretch have been claimed.
    claimed: Padded<AtomicUsize>,
    asleep: AtomicBool,
    /// A bit for each of the last few timed jobs, which is set if the worker arrived quickly.
    quick_arrivals: AtomicU8,
    /// Empty until first needed; `None` if the system refused a thread.
    worker: OnceLock<Option<Thread>>,
}

impl Seat {
    /// Waking is slow wherever a worker is, so it counts as near until jobs that find it awake say otherwise.
    fn give_another_trial(&self) {
        self.quick_arrivals.store(0b010, Relaxed);
    }

    fn note_arrival(&self, delay: Duration) {
        let before = self.quick_arrivals.load(Relaxed);
        let now = (before << 1 | u8::from(delay < QUICK_ARRIVAL)) & 0b111;
        // Writing would take the line from the caller's cache.
        if now != before {
            self.quick_arrivals.store(now, Relaxed);
        }
    }
}

#[derive(Default)]
struct Pool {
    taken: Padded<AtomicBool>,
    jobs: Padded<AtomicU64>,
    gate: AtomicU64,
    job: AtomicPtr<Job<'static>>,
    seats: Box<[Seat]>,
}

static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

/// The cores that affinity and the cgroup quota allow.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
}

/// Runs the tasks on up to `threads` threads. Does nothing and returns false if the pool has another job.
pub fn run(threads: usize, count: usize, task: &(dyn Fn(usize) + Sync)) -> bool {
    let pool = Pool::get();
    if pool.taken.0.swap(true, Acquire) {
        return false;
    }
    pool.seats[..threads].iter().for_each(|seat| seat.claimed.0.store(0, Relaxed));
    let opened = pool.jobs.0.fetch_add(1, Relaxed).is_multiple_of(TIMING_PERIOD).then(Instant::now);
    let job = Job { task, count, threads, opened, panic: Mutex::new(None) };
    pool.job.store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
    pool.gate.fetch_add(NEXT_JOB | OPEN, SeqCst);
    (1..threads).for_each(|seat| pool.wake(seat));
    pool.work(&job, 0);
    pool.gate.fetch_and(!OPEN, AcqRel);
    let mut spins = 0;
    while pool.gate.load(Acquire) & INSIDE != 0 {
        pause(&mut spins);
    }
    pool.taken.0.store(false, Release);
    job.panic.into_inner().is_none_or(|panic| resume_unwind(panic))
}

/// Whether the first worker is awake and near, so that even a microsecond's work is worth sharing with it.
pub fn is_at_hand() -> bool {
    // SAFETY: a published pool is never freed.
    let seat = unsafe { POOL.load(Acquire).as_ref() }.and_then(|pool| pool.seats.get(1));
    seat.is_some_and(|seat| seat.quick_arrivals.load(Relaxed) != 0 && !seat.asleep.load(Relaxed))
}

/// Waits a moment, and now and then offers the core to a thread that may be the one awaited.
fn pause(spins: &mut u32) {
    *spins = spins.wrapping_add(1);
    if spins.is_multiple_of(512) { thread::yield_now() } else { spin_loop() }
}

impl Pool {
    fn get() -> &'static Self {
        if POOL.load(Acquire).is_null() {
            #[cfg(unix)]
            forget_pool_after_fork();
            #[cfg(windows)]
            keep_library_loaded();
            let seats = (0..cores()).map(|_| Seat::default()).collect();
            let pool = Box::into_raw(Box::new(Self { seats, ..Self::default() }));
            if POOL.compare_exchange(ptr::null_mut(), pool, AcqRel, Acquire).is_err() {
                // SAFETY: another thread was first, so nobody has seen this pool.
                drop(unsafe { Box::from_raw(pool) });
            }
        }
        // SAFETY: a published pool is never freed.
        unsafe { &*POOL.load(Acquire) }
    }

    fn wake(&'static self, index: usize) {
        let seat = &self.seats[index];
        let start = || thread::Builder::new().name("tenrill".into()).spawn(move || self.serve(index));
        let worker = seat.worker.get_or_init(|| start().ok().map(|handle| handle.thread().clone()));
        if let Some(worker) = worker.as_ref().filter(|_| seat.asleep.load(SeqCst)) {
            worker.unpark();
        }
    }

    /// Works through this seat's stretch, and then helps with the others.
    fn work(&self, job: &Job, own: usize) {
        let claim_all = || {
            for seat in (own..job.threads).chain(0..own) {
                let stretch = share_of(job.count, job.threads, seat);
                let claim = || stretch.clone().nth(self.seats[seat].claimed.0.fetch_add(1, Relaxed));
                std::iter::from_fn(claim).for_each(job.task);
            }
        };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(claim_all)) {
            *job.panic.lock() = Some(panic);
        }
    }

    fn serve(&self, index: usize) {
        let _flush = Denormals::flush();
        let (mut last_job, mut idle_since) = (0, Instant::now());
        loop {
            last_job = self.enter_next_job(index, last_job, idle_since);
            // SAFETY: the caller keeps its job alive until every worker inside the gate has left.
            let job = unsafe { &*self.job.load(Relaxed) };
            let wanted = index < job.threads;
            if let Some(opened) = job.opened {
                self.seats[index].note_arrival(opened.elapsed());
            }
            if wanted {
                self.work(job, index);
            }
            self.gate.fetch_sub(1, Release);
            if wanted {
                idle_since = Instant::now();
            }
        }
    }

    /// Waits for an open job other than `last_job`, passes its gate, and returns its number.
    fn enter_next_job(&self, index: usize, last_job: u64, mut idle_since: Instant) -> u64 {
        let is_new = |gate: u64| gate & OPEN != 0 && gate / NEXT_JOB != last_job;
        let (asleep, mut spins) = (&self.seats[index].asleep, 0);
        loop {
            if let Ok(gate) = self.gate.try_update(Acquire, Relaxed, |gate| is_new(gate).then_some(gate + 1)) {
                return gate / NEXT_JOB;
            }
            pause(&mut spins);
            if spins.is_multiple_of(64) && idle_since.elapsed() > PATIENCE {
                asleep.store(true, SeqCst);
                if !is_new(self.gate.load(SeqCst)) {
                    thread::park();
                }
                self.seats[index].give_another_trial();
                asleep.store(false, Relaxed);
                idle_since = Instant::now();
            }
        }
    }
}

/// A forked child has none of the workers, nor the other threads' runs, so it starts afresh.
#[cfg(unix)]
fn forget_pool_after_fork() {
    extern "C" fn forget() {
        POOL.store(ptr::null_mut(), Relaxed);
        super::BUSY_RUNS.store(0, Relaxed);
    }
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    if !REGISTERED.swap(true, Relaxed) {
        // SAFETY: the handler only stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(forget)) };
    }
}

/// The workers outlive `FreeLibrary`, so the code that they run must too. On Linux a link option does this.
#[cfg(windows)]
fn keep_library_loaded() {
    const PIN_BY_ADDRESS: u32 = 1 | 4;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: *mut *mut std::ffi::c_void) -> i32;
    }
    // SAFETY: the address lies in this library, and is not read.
    unsafe { GetModuleHandleExW(PIN_BY_ADDRESS, (&raw const POOL).cast(), &mut ptr::null_mut()) };
}
