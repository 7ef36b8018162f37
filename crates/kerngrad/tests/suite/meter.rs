//! An allocator that measures what is out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use kerngrad::{Allocator, Buffer, Handle, Queue};

/// It lends buffers of another queue, which start as NaNs.
#[derive(Clone)]
pub struct Meter(Queue, Arc<Mutex<Ledger>>);

#[derive(Default)]
struct Ledger {
    out: HashMap<usize, Buffer<u8>>,
    bytes: usize,
    peak: usize,
}

impl Meter {
    pub fn on(queue: &Queue) -> (Self, Queue) {
        let meter = Self(queue.clone(), Arc::default());
        (meter.clone(), queue.with_allocator(meter))
    }

    /// The most bytes that were out since the last call. None may be out now.
    pub fn take_peak(&self) -> usize {
        let mut ledger = self.1.lock().unwrap();
        assert_eq!(ledger.bytes, 0);
        std::mem::take(&mut ledger.peak)
    }
}

fn address(block: Handle) -> usize {
    let (Handle::OpenCl(pointer) | Handle::Pointer(pointer)) = block else { unreachable!() };
    pointer.addr()
}

// SAFETY: each block is a buffer of its own, which the queue outlives its work on.
unsafe impl Allocator for Meter {
    fn allocate(&self, bytes: usize) -> Option<Handle> {
        let block = self.0.upload(&vec![0xff_u8; bytes]).ok()?;
        let mut ledger = self.1.lock().unwrap();
        ledger.bytes += bytes;
        ledger.peak = ledger.peak.max(ledger.bytes);
        Some(ledger.out.entry(address(block.handle())).or_insert(block).handle())
    }

    unsafe fn free(&self, block: Handle, bytes: usize) {
        let mut ledger = self.1.lock().unwrap();
        assert_eq!(ledger.out.remove(&address(block)).unwrap().len(), bytes);
        ledger.bytes -= bytes;
    }
}
