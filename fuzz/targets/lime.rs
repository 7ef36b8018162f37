//! An ILDG file is refused, or gives the links of a lattice that fits in it.

#![no_main]

use std::num::NonZero;
use std::sync::LazyLock;

use kerngrad::Queue;
use kerngrad_lattice::Lattice;
use kerngrad_lattice::ildg::Reader;

/// Reading launches no kernel.
static QUEUE: LazyLock<Queue> = LazyLock::new(|| Queue::cpu(NonZero::<usize>::MIN).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(file) = Reader::from_bytes(bytes) {
        assert!(file.extents().iter().product::<usize>() <= bytes.len());
        let lattice = Lattice::builder(file.extents()).queue(&QUEUE).build().unwrap();
        drop(file.read::<f64>(&lattice));
    }
});
