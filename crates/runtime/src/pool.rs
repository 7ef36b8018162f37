//! Scratch memory that is kept between runs, so that repeated runs do not allocate.
//!
//! A block may be handed out again while commands on it are still queued: the queue is in order.

use std::sync::{Arc, Mutex};

use crate::driver::lock;
use crate::memory::Memory;

#[derive(Clone)]
pub struct Block {
    pub memory: Arc<Memory>,
    pub capacity: u64,
}

pub struct Pool {
    /// The longest unused first.
    idle: Mutex<Vec<Block>>,
    /// The idle bytes above which a request that fits no block makes room for itself.
    retention: u64,
}

impl Pool {
    pub fn new(retention: u64) -> Self {
        Self { idle: Mutex::default(), retention }
    }

    /// The smallest idle block that holds `bytes` and is at least half filled by them.
    pub fn take(&self, bytes: u64) -> Option<Block> {
        let mut idle = lock(&self.idle);
        let fitting = bytes..=bytes.saturating_mul(2);
        let fits = (0..idle.len()).filter(|&index| fitting.contains(&idle[index].capacity));
        if let Some(best) = fits.min_by_key(|&index| idle[index].capacity) {
            return Some(idle.remove(best));
        }
        while !idle.is_empty() && total(&idle).saturating_add(bytes) > self.retention {
            idle.remove(0);
        }
        None
    }

    pub fn give_back(&self, block: Block) {
        lock(&self.idle).push(block);
    }

    pub fn idle_bytes(&self) -> u64 {
        total(&lock(&self.idle))
    }

    pub fn release(&self) {
        lock(&self.idle).clear();
    }
}

fn total(blocks: &[Block]) -> u64 {
    blocks.iter().map(|block| block.capacity).sum()
}
