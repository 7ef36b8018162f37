//! Points in a queue's work.

use kerngrad_runtime as runtime;

use crate::error::from_runtime;
use crate::{Queue, Result};

/// Stands for all the work that a queue held when it was [made](Queue::event). Clones are cheap.
///
/// ```
/// let first = kerngrad::Queue::preferred()?;
/// let second = first.sibling()?;
/// let zeros = first.zeros::<f32>(1024)?;
/// let cleared = first.event()?;
/// // Launches on `second` may now use `zeros`, and the host has not waited.
/// second.wait_for(&cleared)?;
/// second.event()?.wait()?;
/// assert!(cleared.is_complete()?);
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Event(runtime::Event);

impl Event {
    /// Waits for that work, and reports its failure.
    pub fn wait(&self) -> Result<()> {
        self.0.wait().map_err(from_runtime)
    }

    /// Whether that work is done. It does not wait.
    pub fn is_complete(&self) -> Result<bool> {
        self.0.is_complete().map_err(from_runtime)
    }
}

impl Queue {
    /// An event for all that is queued so far, which the device then starts on if it has not.
    pub fn event(&self) -> Result<Event> {
        self.0.event().map(Event).map_err(from_runtime)
    }

    /// Holds back what is queued from now on until `event` is complete. The host waits only if the
    /// event is of a queue that shares no context with this one.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.0.wait_for(&event.0).map_err(from_runtime)
    }
}
