//! The threads of a device, and the memory that they work in.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::memory::Block;
use crate::driver::lock;
use crate::{Error, Result};

const VARIABLE: &str = "KERNGRAD_THREADS";
const MAX_THREADS: usize = 4096;
const STACK_BYTES: usize = 8 << 20;
/// The least memory that is worth another thread's start to clear, copy or add.
const PIECE: usize = 1 << 20;
/// A larger workspace is not kept for the next launch.
const KEPT_BYTES: usize = 64 << 20;

pub struct Threads {
    pub count: usize,
    /// All but the caller's.
    helpers: Option<ThreadPool>,
    /// The process that has those threads. A child that it forks has none of them.
    process: u32,
    idle: Mutex<Vec<Block>>,
}

pub fn default_count() -> Result<NonZero<usize>> {
    match std::env::var(VARIABLE).ok().filter(|text| !text.is_empty()) {
        Some(text) => text.trim().parse().map_err(|_| {
            Error::Invalid(format!("{VARIABLE} is `{text}`, which is no positive number"))
        }),
        None => Ok(std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN)),
    }
}

impl Threads {
    pub fn new(count: NonZero<usize>) -> Result<Self> {
        let count = count.get();
        if count > MAX_THREADS {
            return Err(Error::Invalid(format!("{count} threads are more than {MAX_THREADS}")));
        }
        let builder = ThreadPoolBuilder::new().num_threads(count - 1).stack_size(STACK_BYTES);
        let builder = builder.thread_name(|index| format!("kerngrad-{index}"));
        let helpers = (count > 1).then(|| builder.build()).transpose();
        let helpers =
            helpers.map_err(|cause| Error::Driver(format!("cannot start threads: {cause}")))?;
        Ok(Self { count, helpers, process: std::process::id(), idle: Mutex::default() })
    }

    /// Calls `job` with zero on this thread, and with the other numbers below `count` on the helpers,
    /// if there are any. So each call must go on until all the work is taken.
    pub fn run(&self, count: usize, job: impl Fn(usize) + Sync) {
        let helpers =
            self.helpers.as_ref().filter(|_| count > 1 && self.process == std::process::id());
        let Some(helpers) = helpers else { return job(0) };
        let job = &job;
        helpers.in_place_scope(|scope| {
            (1..count).for_each(|rank| scope.spawn(move |_| job(rank)));
            job(0);
        });
    }

    /// Calls `job` with ranges that make up `0..bytes`.
    pub fn in_pieces(&self, bytes: usize, job: impl Fn(Range<usize>) + Sync) {
        let pieces = Batches::new(0..bytes, PIECE);
        self.run(self.count.min(bytes / PIECE), |_| {
            std::iter::from_fn(|| pieces.take()).for_each(&job);
        });
    }

    /// Memory of undefined contents, to be [given back](Self::keep).
    pub fn workspace(&self, bytes: usize) -> Result<Block> {
        let mut idle = lock(&self.idle);
        match idle.iter().position(|block| block.bytes >= bytes) {
            Some(fitting) => Ok(idle.swap_remove(fitting)),
            None => {
                idle.pop();
                Block::new(bytes)
            }
        }
    }

    pub fn keep(&self, workspace: Block) {
        if workspace.bytes <= KEPT_BYTES {
            lock(&self.idle).push(workspace);
        }
    }
}

/// A range that threads take from, in order.
pub struct Batches {
    next: AtomicUsize,
    end: usize,
    size: usize,
}

impl Batches {
    pub fn new(range: Range<usize>, size: usize) -> Self {
        Self { next: range.start.into(), end: range.end, size: size.max(1) }
    }

    pub fn take(&self) -> Option<Range<usize>> {
        let first = self.next.fetch_add(self.size, Ordering::Relaxed);
        (first < self.end).then(|| first..self.end.min(first + self.size))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_forked_child_does_all_the_work_itself() {
        let (threads, done) =
            (Threads::new(NonZero::new(2).unwrap()).unwrap(), AtomicUsize::new(0));
        let mut status = -1;
        // SAFETY: the child takes no lock, and ends without returning to the test harness.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(120);
                threads.in_pieces(4 * PIECE, |it| _ = done.fetch_add(it.len(), Ordering::Relaxed));
                libc::_exit((done.into_inner() != 4 * PIECE).into());
            }
            assert_eq!(libc::waitpid(child, &raw mut status, 0), child);
        }
        assert_eq!(status, 0);
    }
}
