//! Device memory, untyped.

use std::fmt;
use std::sync::Arc;

use crate::driver::{Memory, foreign_buffer};
use crate::pool::Block;
use crate::{Device, Error, Result};

/// Clones are the same memory, and compare equal. Buffers that differ do not overlap.
#[derive(Clone)]
pub struct Buffer(Arc<Allocation>);

struct Allocation {
    block: Block,
    bytes: u64,
    is_scratch: bool,
    device: Device,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.is_scratch {
            self.device.pool().give_back(self.block.clone());
        }
    }
}

impl Buffer {
    pub(crate) fn new(device: &Device, memory: Box<dyn Memory>, bytes: u64) -> Self {
        let block = Block { memory: memory.into(), capacity: bytes };
        Self(Arc::new(Allocation { block, bytes, is_scratch: false, device: device.clone() }))
    }

    /// A buffer of undefined contents that comes from the device's pool and returns to it.
    pub(crate) fn scratch(device: &Device, bytes: u64) -> Result<Self> {
        let block = match device.pool().take(bytes) {
            Some(block) => block,
            None => Block { memory: device.allocate_memory(bytes)?.into(), capacity: bytes },
        };
        Ok(Self(Arc::new(Allocation { block, bytes, is_scratch: true, device: device.clone() })))
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    /// Replaces all of the contents.
    pub fn write(&self, data: &[u8]) -> Result<()> {
        if data.len() as u64 != self.bytes() {
            let (given, size) = (data.len(), self.bytes());
            return Err(Error::Invalid(format!("{given} bytes cannot fill a buffer of {size}")));
        }
        if data.is_empty() { Ok(()) } else { self.memory().write(data) }
    }

    /// Waits for all that is queued, and fills `data` from byte `start` on.
    pub fn read(&self, start: u64, data: &mut [u8]) -> Result<()> {
        let (end, size) = (start.saturating_add(data.len() as u64), self.bytes());
        if end > size {
            return Err(Error::Invalid(format!("cannot read up to byte {end} of {size}")));
        }
        if data.is_empty() { Ok(()) } else { self.memory().read(start as usize, data) }
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let mut data = vec![0; self.bytes() as usize];
        self.read(0, &mut data)?;
        Ok(data)
    }

    /// Queues setting every byte to zero.
    pub fn clear(&self) -> Result<()> {
        self.clear_tail(0)
    }

    /// Queues filling this buffer from `source`, which must be at least as large.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.copy_tail(source, 0)
    }

    pub(crate) fn clear_tail(&self, start: u64) -> Result<()> {
        self.tail(start).map_or(Ok(()), |bytes| self.memory().clear(start as usize, bytes))
    }

    pub(crate) fn copy_tail(&self, source: &Self, start: u64) -> Result<()> {
        if source.device() != self.device() {
            return Err(foreign_buffer());
        }
        let Some(bytes) = self.tail(start).filter(|_| self != source) else { return Ok(()) };
        if source.bytes() < self.bytes() {
            let (given, size) = (source.bytes(), self.bytes());
            return Err(Error::Invalid(format!("{given} bytes cannot fill a buffer of {size}")));
        }
        self.memory().copy_from(source.memory(), start as usize, bytes)
    }

    pub(crate) fn memory(&self) -> &dyn Memory {
        &*self.0.block.memory
    }

    /// The number of bytes from `start` to the end, if there are any.
    fn tail(&self, start: u64) -> Option<usize> {
        (start < self.bytes()).then(|| (self.bytes() - start) as usize)
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Buffer {}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes on {})", self.bytes(), self.device().info().selector())
    }
}
