//! Which field something is, and which of its contents.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::history::{self, Origin, Writer};
use crate::lattice::lock;

pub(crate) struct Stamp {
    id: u64,
    /// Their version, and what made them.
    contents: Arc<Mutex<(u64, Writer)>>,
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
        lock(&self.contents).0
    }

    pub fn writer(&self) -> Writer {
        lock(&self.contents).1.clone()
    }

    pub fn origin(&self) -> Origin {
        history::origin(self).unwrap_or_else(|| {
            let (version, writer) = lock(&self.contents).clone();
            Origin::Given { id: self.id, version, writer }
        })
    }

    pub fn written(&mut self) {
        let mut contents = lock(&self.contents);
        *contents = (contents.0 + 1, Writer::Unknown);
    }

    pub fn set_writer(&self, writer: Writer) {
        lock(&self.contents).1 = writer;
    }

    pub fn read_on_host(&self) {
        history::escape(&self.origin());
    }
}
