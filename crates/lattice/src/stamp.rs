//! Which field something is, and which of its contents.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::history::{self, Origin};

pub(crate) struct Stamp {
    id: u64,
    contents: Arc<Contents>,
}

#[derive(Default)]
struct Contents {
    version: AtomicU64,
    /// Whether a recorded loop made them.
    is_recorded: AtomicBool,
}

/// A number above all that it gave before.
pub(crate) fn fresh_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl Stamp {
    pub fn new() -> Self {
        Self { id: fresh_id(), contents: Arc::default() }
    }

    pub fn alias(&self) -> Self {
        Self { id: self.id, contents: self.contents.clone() }
    }

    /// Another field's. Within a recording, derivatives flow from that to this one.
    pub fn of_clone(&self) -> Self {
        let clone = Self::new();
        history::set_origin(&clone, self.origin());
        clone
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn version(&self) -> u64 {
        self.contents.version.load(Relaxed)
    }

    pub fn origin(&self) -> Origin {
        history::origin(self).unwrap_or(Origin::Given { id: self.id, version: self.version() })
    }

    pub fn written(&mut self) {
        self.contents.version.fetch_add(1, Relaxed);
        self.contents.is_recorded.store(false, Relaxed);
    }

    pub fn mark_recorded(&self) {
        self.contents.is_recorded.store(true, Relaxed);
    }

    pub fn is_recorded(&self) -> bool {
        self.contents.is_recorded.load(Relaxed)
    }

    pub fn read_on_host(&self) {
        history::escape(&self.origin());
    }
}
