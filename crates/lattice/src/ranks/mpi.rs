//! Messages through MPI.
//!
//! No call here blocks. A rank that waits takes in every message that arrives, and a rank that ends
//! sends all others an empty one. So a rank that fails is noticed, where a collective would hang.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use mpi::environment::{self, Threading, Universe};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, MatchedReceiveVec, Source};

use super::{Letter, Ranks, Transport};
use crate::lattice::lock;
use crate::{Error, ErrorKind, Result};

/// A wait that lasts longer starts to sleep, so that ranks which share a processor get on.
const SPIN: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(50);

impl Ranks {
    /// All the processes that `mpirun` started, or this one alone without it. Needs the feature `mpi`.
    ///
    /// This starts MPI, which ends when the last clone and the last lattice on it are dropped. If
    /// the program has started MPI itself, with at least `MPI_THREAD_SERIALIZED`, it must also end
    /// it, after that. Messages use a communicator of their own.
    pub fn mpi() -> Result<Self> {
        static WORLD: Mutex<Weak<World>> = Mutex::new(Weak::new());
        let mut known = lock(&WORLD);
        let world = known.upgrade().map_or_else(|| World::join().map(Arc::new), Ok)?;
        *known = Arc::downgrade(&world);
        Ok(Self(Some(world)))
    }
}

struct World {
    rank: usize,
    count: usize,
    rank_on_node: usize,
    steps: AtomicU64,
    post: Mutex<Post>,
    /// Ends MPI, and so is dropped last.
    _universe: Option<Universe>,
}

struct Post {
    communicator: SimpleCommunicator,
    /// What has arrived from each rank. A farewell stays for ever.
    inboxes: Vec<VecDeque<Vec<u8>>>,
}

// SAFETY: MPI lets any thread use a communicator at `Threading::Serialized`, which is checked, and
// the mutex keeps calls apart.
#[expect(unsafe_code, reason = "a communicator is a raw handle")]
unsafe impl Send for Post {}

impl World {
    fn join() -> Result<Self> {
        let failure = |message, help| Err(Error::new(ErrorKind::Ranks, message).with_help(help));
        if environment::is_finalized() {
            let help = "call `Ranks::mpi()` at the start of `main`, and keep it";
            return failure("MPI has ended, and cannot start again", help);
        }
        let universe = mpi::initialize_with_threading(Threading::Serialized).map(|it| it.0);
        if environment::threading_support() < Threading::Serialized {
            let help = "start it with `MPI_THREAD_SERIALIZED` or more";
            return failure("MPI does not allow calls from several threads", help);
        }
        let communicator = SimpleCommunicator::world().duplicate();
        let (rank, count) = (communicator.rank() as usize, communicator.size() as usize);
        let rank_on_node = communicator.split_shared(communicator.rank()).rank() as usize;
        let post = Mutex::new(Post { communicator, inboxes: vec![VecDeque::new(); count] });
        Ok(Self { rank, count, rank_on_node, steps: 0.into(), post, _universe: universe })
    }
}

impl Post {
    /// Sends the letters, and waits for them to leave and for each source's inbox to be `ready`.
    fn deliver(
        &mut self,
        letters: &[Letter],
        sources: &[usize],
        ready: fn(&VecDeque<Vec<u8>>) -> bool,
    ) {
        let Self { communicator, inboxes } = self;
        mpi::request::scope(|scope| {
            let mut leaving = Vec::from_iter(letters.iter().map(|(rank, bytes)| {
                communicator.process_at_rank(*rank as i32).immediate_send(scope, &bytes[..])
            }));
            let start = Instant::now();
            loop {
                while let Some(found) = communicator.any_process().immediate_matched_probe() {
                    let (bytes, status) = found.matched_receive_vec();
                    inboxes[status.source_rank() as usize].push_back(bytes);
                }
                leaving = leaving.into_iter().filter_map(|request| request.test().err()).collect();
                if leaving.is_empty() && sources.iter().all(|&rank| ready(&inboxes[rank])) {
                    return;
                }
                if start.elapsed() < SPIN {
                    std::thread::yield_now()
                } else {
                    std::thread::sleep(NAP)
                }
            }
        });
    }
}

impl Transport for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.count
    }

    fn rank_on_node(&self) -> usize {
        self.rank_on_node
    }

    fn next_step(&self) -> u64 {
        self.steps.fetch_add(1, Ordering::Relaxed)
    }

    fn exchange(&self, letters: &[Letter], sources: &[usize]) -> Result<Vec<Option<Vec<u8>>>> {
        if let Some((_, bytes)) = letters.iter().find(|it| i32::try_from(it.1.len()).is_err()) {
            return Err(Error::usage(format!("MPI cannot send {} bytes at once", bytes.len()))
                .with_help("spread the lattice over more ranks"));
        }
        if environment::is_finalized() {
            return Err(Error::new(ErrorKind::Ranks, "the program has ended MPI"));
        }
        let mut post = lock(&self.post);
        post.deliver(letters, sources, |inbox| !inbox.is_empty());
        let next = |&rank: &usize| post.inboxes[rank].pop_front_if(|bytes| !bytes.is_empty());
        Ok(sources.iter().map(next).collect())
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let mut post = lock(&self.post);
        if environment::is_finalized() {
            // Freeing the communicator now would abort the process.
            std::mem::forget(std::mem::replace(
                &mut post.communicator,
                SimpleCommunicator::world(),
            ));
            return;
        }
        let others = Vec::from_iter((0..self.count).filter(|&rank| rank != self.rank));
        let farewells = Vec::from_iter(others.iter().map(|&rank| (rank, Vec::new())));
        post.deliver(&farewells, &others, |inbox| inbox.back().is_some_and(Vec::is_empty));
    }
}
