//! Several launches as one function. The oracles use plain launches and the host alone.

mod chains;
mod misuse;
mod objects;
mod order;
mod waves;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use kerngrad::*;

fn kernels<const N: usize>(source: &str, names: [&str; N]) -> [Kernel; N] {
    let bundle = Source::opencl(source).standard(Standard::Cl20).build().unwrap();
    names.map(|name| bundle.kernel(name).unwrap())
}

/// Arguments by position.
macro_rules! arguments {
    ($($argument:expr),*) => {
        (0..).zip([$(kerngrad::Argument::from($argument)),*])
            .fold(kerngrad::Arguments::new(), |all, (at, argument): (usize, _)| all.arg(at, argument))
    };
}
use arguments;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
fn assert_close(found: f64, due: f64, tolerance: f64) {
    assert!((found - due).abs() <= tolerance * (1.0 + due.abs()), "{found}, and not {due}");
}

/// An allocator that measures what is out. Its blocks start as NaNs.
#[derive(Clone)]
struct Meter(Queue, Arc<Mutex<Ledger>>);

#[derive(Default)]
struct Ledger {
    out: HashMap<usize, Buffer<u8>>,
    bytes: usize,
    peak: usize,
}

impl Meter {
    fn on(queue: &Queue) -> (Self, Queue) {
        let meter = Self(queue.clone(), Arc::default());
        (meter.clone(), queue.with_allocator(meter))
    }

    /// The most bytes that were out since the last call. None may be out now.
    fn take_peak(&self) -> usize {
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
        ledger.out.remove(&address(block)).unwrap();
        ledger.bytes -= bytes;
    }
}

/// The derivative within the least budget that it asks for, and that budget.
fn within_least(recording: &Recording, request: &Request) -> (RecordingDerivative, u64) {
    let mut budget = 0;
    loop {
        match recording.derivative(&request.clone().memory_budget(budget)) {
            Ok(derivative) => return (derivative, budget),
            Err(error) => {
                let Some((_, least)) = error.message().split_once("needs at least ") else {
                    panic!("{error}")
                };
                budget = least.parse().ok().filter(|&least| least > budget).unwrap();
            }
        }
    }
}
