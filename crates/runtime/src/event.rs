//! Points in a queue's work.

use std::fmt;
use std::sync::Arc;

use crate::driver::Marker;
use crate::{Device, Result};

/// The end of what one queue held at some moment.
#[derive(Clone)]
pub struct Event {
    pub(crate) marker: Arc<dyn Marker>,
    pub(crate) device: Device,
}

impl Event {
    /// Blocks until that work is done.
    pub fn wait(&self) -> Result<()> {
        self.marker.wait()
    }

    /// Whether that work is done. It does not block.
    pub fn is_complete(&self) -> Result<bool> {
        self.marker.is_complete()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.device.info().selector())
    }
}
