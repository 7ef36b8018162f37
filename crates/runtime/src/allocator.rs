//! Memory from the caller's allocator.

use std::sync::Arc;

use crate::driver::Context;
use crate::memory::Memory;
use crate::{Error, Handle, Result};

/// A source of device memory. [`Device::with_allocator`](crate::Device::with_allocator) has the
/// contract.
pub trait Allocator: Send + Sync {
    /// A block of at least `bytes`, or `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Option<Handle>;
    /// Takes back a block, with the size that it was asked for.
    fn free(&self, handle: Handle, bytes: usize);
}

struct Loan {
    allocator: Arc<dyn Allocator>,
    handle: Handle,
    bytes: usize,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.allocator.free(self.handle, self.bytes);
    }
}

pub(crate) fn allocate(
    allocator: &Arc<dyn Allocator>,
    context: &dyn Context,
    bytes: usize,
) -> Result<Memory> {
    let handle = allocator.allocate(bytes).ok_or_else(|| {
        Error::OutOfMemory(format!("the caller's allocator has no block of {bytes} bytes"))
    })?;
    let loan = Loan { allocator: allocator.clone(), handle, bytes };
    // SAFETY: `with_allocator` asks this of the allocator, and the loan lasts as long as the memory.
    Ok(unsafe { context.borrow(handle, bytes) }?.owned_by(loan))
}
