//! The recording that a thread has under way.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Origin, Step, ancestry};
use crate::field::RawField;
use crate::lattice::lock;
use crate::stamp::Stamp;

/// The ids of all that the host has seen a function of, during one recording. What it did with
/// that is unknown, so their gradients are refused.
pub(crate) type Escaped = Arc<Mutex<FxHashSet<u64>>>;

#[derive(Default)]
struct Recording {
    /// For each field that it wrote or cloned, the version that has this origin.
    origins: FxHashMap<u64, (u64, Origin)>,
    escaped: Escaped,
}

thread_local! {
    static CURRENT: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

/// Calls `loops`, and lets the gradients of the sums that it makes pass through the loops that it
/// runs on this thread.
///
/// Those sums keep every field that their loops read, as it was then.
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
    if is_recording() { loops() } else { within(Some(Recording::default()), loops) }
}

/// Calls `work` as if no [recording](record) were under way. What it computes or reads is a constant
/// to the gradient, as suits a test of convergence or a report of progress.
pub fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    within(None, work)
}

fn within<T>(recording: Option<Recording>, work: impl FnOnce() -> T) -> T {
    /// Comes back even if the work panics.
    struct Outer(Option<Recording>);
    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }
    let _outer = Outer(CURRENT.replace(recording));
    work()
}

fn with<T>(change: impl FnOnce(&mut Recording) -> T) -> Option<T> {
    CURRENT.with_borrow_mut(|recording| recording.as_mut().map(change))
}

pub(crate) fn is_recording() -> bool {
    with(|_| ()).is_some()
}

pub(crate) fn origin(stamp: &Stamp) -> Option<Origin> {
    let (version, origin) = with(|recording| recording.origins.get(&stamp.id()).cloned())??;
    (version == stamp.version()).then_some(origin)
}

pub(crate) fn set_origin(stamp: &Stamp, origin: Origin) {
    with(|recording| {
        if matches!(origin, Origin::Output(..)) {
            stamp.mark_recorded();
        }
        recording.origins.insert(stamp.id(), (stamp.version(), origin))
    });
}

/// Takes the step's fields as its launch has left them.
pub(crate) fn note_outputs(step: &Arc<Step>, fields: &[Option<RawField>]) {
    for (at, field) in fields.iter().enumerate() {
        let output = field.as_ref().filter(|_| step.program.function.writes(at));
        if let Some(output) = output.filter(|it| it.shape().scalar.is_float()) {
            set_origin(&output.stamp, Origin::Output(step.clone(), at));
        }
    }
}

pub(super) fn escaped() -> Option<Escaped> {
    with(|recording| recording.escaped.clone())
}

/// Notes that the host has read a value.
pub(crate) fn escape(origin: &Origin) {
    let Some(escaped) = escaped() else { return };
    let mut escaped = lock(&escaped);
    let steps = ancestry([origin], |id| escaped.contains(&id));
    let inputs = steps.values().flat_map(|step| step.inputs());
    escaped.extend(inputs.chain([origin]).map(|origin| origin.key().0));
}
