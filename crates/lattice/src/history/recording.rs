//! The recording that a thread has under way.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Origin, Step, Writer, ancestry};
use crate::lattice::lock;
use crate::stamp::{Stamp, fresh_id};

/// What outlives a recording.
pub(crate) struct Summary {
    /// An id from when it began.
    pub start: u64,
    /// The ids of all that the fields that it wrote or cloned depend on.
    pub sources: Mutex<FxHashSet<u64>>,
    /// The ids of all that the host has seen a function of. What it did with that is unknown, so
    /// their gradients are refused.
    pub escaped: Mutex<FxHashSet<u64>>,
}

struct Recording {
    /// For each field that it wrote or cloned, the version that has this origin.
    origins: FxHashMap<u64, (u64, Origin)>,
    summary: Arc<Summary>,
    /// An id from the last call of [`checkpoint`].
    checkpoint: Option<u64>,
}

#[derive(Default)]
struct Scope {
    recording: Option<Recording>,
    /// Of the innermost call of `unrecorded`.
    seal: Option<Weak<()>>,
}

thread_local! {
    static CURRENT: RefCell<Scope> = RefCell::default();
}

/// Calls `loops`, and lets the gradients of the sums that it makes pass through the loops that it
/// runs on this thread.
///
/// Those sums keep every field that their loops read, as it was then, unless there are
/// [checkpoints](checkpoint).
///
/// ```
/// use kerngrad_lattice::{Field, Lattice, Result, each, record};
///
/// let lattice = Lattice::new([16])?;
/// let start = Field::from_fn(&lattice, |_| 3.0)?;
/// let size = record(|| -> Result<_> {
///     let mut state = start.clone();
///     each!(lattice, |x| state[x] *= 2.0)?;
///     Ok(state.norm2())
/// })?;
/// assert_eq!(size.gradient(&start)?.get([0])?, 24.0);
/// # Ok::<(), kerngrad_lattice::Error>(())
/// ```
pub fn record<T>(loops: impl FnOnce() -> T) -> T {
    if is_recording() {
        return loops();
    }
    let (sources, escaped, origins) = Default::default();
    let summary = Arc::new(Summary { start: fresh_id(), sources, escaped });
    let recording = Some(Recording { origins, summary, checkpoint: None });
    within(Scope { recording, seal: seal() }, loops)
}

/// Trades time for memory in a long [recording](record). Outside one, it does nothing.
///
/// From here to the next checkpoint, the recording keeps only the fields that were there before this
/// one. A gradient runs the loops in between once more, and has the same bits as without it. A sum
/// that reads what they wrote runs when it is made.
pub fn checkpoint() {
    with(|recording| recording.checkpoint = Some(fresh_id()));
}

/// Calls `work` as if no [recording](record) were under way. What it computes or reads is a constant
/// to gradients that are taken after it, as suits a test of convergence or a report of progress.
pub fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    let seal = Arc::new(());
    within(Scope { recording: None, seal: Some(Arc::downgrade(&seal)) }, work)
}

fn within<T>(scope: Scope, work: impl FnOnce() -> T) -> T {
    /// Comes back even if the work panics.
    struct Outer(Scope);
    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.set(std::mem::take(&mut self.0));
        }
    }
    let _outer = Outer(CURRENT.replace(scope));
    work()
}

fn with<T>(change: impl FnOnce(&mut Recording) -> T) -> Option<T> {
    CURRENT.with_borrow_mut(|scope| scope.recording.as_mut().map(change))
}

pub(super) fn seal() -> Option<Weak<()>> {
    CURRENT.with_borrow(|scope| scope.seal.clone())
}

pub(crate) fn is_recording() -> bool {
    with(|_| ()).is_some()
}

pub(crate) fn origin(stamp: &Stamp) -> Option<Origin> {
    let (version, origin) = with(|recording| recording.origins.get(&stamp.id()).cloned())??;
    (version == stamp.version()).then_some(origin)
}

pub(crate) fn set_origin(stamp: &Stamp, origin: Origin) {
    with(|Recording { origins, summary, .. }| {
        note_ancestors(&mut lock(&summary.sources), &origin);
        stamp.set_writer(Writer::Recording(summary.clone()));
        origins.insert(stamp.id(), (stamp.version(), origin))
    });
}

/// Notes that a loop has written a field. It has a step if it is recorded.
pub(crate) fn note_output(stamp: &Stamp, step: Option<&Arc<Step>>, position: usize) {
    match step {
        Some(step) => set_origin(stamp, Origin::Output(step.clone(), position)),
        None if seal().is_none() => stamp.set_writer(Writer::Loop { time: fresh_id() }),
        None => {}
    }
}

pub(super) fn summary() -> Option<Arc<Summary>> {
    with(|recording| recording.summary.clone())
}

pub(super) fn last_checkpoint() -> Option<u64> {
    with(|recording| recording.checkpoint)?
}

/// Notes that the host has read a value.
pub(crate) fn escape(origin: &Origin) {
    with(|recording| note_ancestors(&mut lock(&recording.summary.escaped), origin));
}

/// Adds its id, and those of all that it depends on.
fn note_ancestors(ids: &mut FxHashSet<u64>, origin: &Origin) {
    let steps = ancestry([origin], |id| ids.contains(&id));
    let inputs = steps.values().flat_map(|step| step.inputs());
    ids.extend(inputs.chain([origin]).map(|origin| origin.key().0));
}
