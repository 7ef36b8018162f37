//! Device memory for fields, which is reused because loops make and drop temporaries at each step.

use std::sync::Mutex;

use kerngrad::Buffer;

use crate::element::Shape;
use crate::lattice::lock;
use crate::site::indexable;
use crate::{Error, Lattice, Result};

/// Past so many idle buffers, the oldest is freed.
const CAPACITY: usize = 32;

#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<(Shape, Buffer<u8>)>>);

impl Pool {
    pub fn give_back(&self, shape: Shape, buffer: Buffer<u8>) {
        let mut idle = lock(&self.0);
        if idle.len() == CAPACITY {
            idle.remove(0);
        }
        idle.push((shape, buffer));
    }

    fn take(&self, shape: Shape, bytes: usize) -> Option<Buffer<u8>> {
        let mut idle = lock(&self.0);
        let position = idle.iter().rposition(|(own, it)| *own == shape && it.len() >= bytes)?;
        Some(idle.remove(position).1)
    }
}

impl Lattice {
    /// The size of a field with room for at least so many blocks, those of ghost cells included.
    pub(super) fn field_bytes(&self, shape: Shape, blocks: usize) -> Result<usize> {
        let slots = blocks.max(self.blocks() + 1) * self.lanes();
        match slots.saturating_mul(shape.components()) {
            0 => Err(Error::usage("a field cannot hold vectors or matrices of size zero")),
            numbers => indexable("a field", numbers).map(|_| slots * shape.bytes()),
        }
    }

    /// Memory whose sites hold anything. Its padding and its block of zeros are zero, since no
    /// kernel writes them.
    pub(super) fn reused(&self, shape: Shape, bytes: usize) -> Result<Buffer<u8>> {
        self.pool().take(shape, bytes).map_or_else(|| self.zeroed(bytes), Ok)
    }

    pub(super) fn zeroed(&self, bytes: usize) -> Result<Buffer<u8>> {
        self.queue().zeros(bytes).or_else(|_| {
            lock(&self.pool().0).clear();
            Ok(self.queue().zeros(bytes)?)
        })
    }
}
