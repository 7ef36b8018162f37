//! Device memory, untyped.

use std::fmt;
use std::sync::Arc;

use crate::driver::foreign_buffer;
use crate::memory::Memory;
use crate::pool::Block;
use crate::{Device, Error, Handle, Result};

/// Buffers are equal if they are the same bytes, as clones are. Only borrowed ones can otherwise
/// [overlap](Self::overlaps).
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
        if let Some(pool) = self.device.pool().filter(|_| self.is_scratch) {
            pool.give_back(self.block.clone());
        }
    }
}

impl Buffer {
    pub(crate) fn new(device: &Device, memory: Memory, bytes: u64) -> Self {
        let block = Block { memory: memory.into(), capacity: bytes };
        Self(Arc::new(Allocation { block, bytes, is_scratch: false, device: device.clone() }))
    }

    pub(crate) fn null(device: &Device) -> Self {
        Self::new(device, Memory::at(Handle::Pointer(std::ptr::null_mut())), 0)
    }

    /// A buffer of undefined contents that comes from the device's pool and returns to it.
    pub fn scratch(device: &Device, bytes: u64) -> Result<Self> {
        let block = match device.pool().and_then(|pool| pool.take(bytes)) {
            Some(block) => block,
            None => Block { memory: device.allocate_memory(bytes)?.into(), capacity: bytes },
        };
        Ok(Self(Arc::new(Allocation { block, bytes, is_scratch: true, device: device.clone() })))
    }

    /// The queue that made it, on which its own methods run.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The same memory, with its methods on another queue. There is none in another context, or for scratch.
    pub fn on(&self, device: &Device) -> Option<Self> {
        let Allocation { block, bytes, is_scratch, device: own } = &*self.0;
        // Scratch returns to its pool when this buffer is dropped, whatever else holds it.
        (own.is_in(device.context()) && !is_scratch).then(|| {
            let (block, device) = (block.clone(), device.clone());
            Self(Arc::new(Allocation { block, bytes: *bytes, is_scratch: false, device }))
        })
    }

    /// The size that was asked for, which the memory behind it may exceed.
    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    /// What the driver calls its memory. It stays valid for as long as the buffer or a clone lives.
    pub fn handle(&self) -> Handle {
        self.memory().handle
    }

    /// Whether it starts at a multiple of `bytes`. Drivers align their own for every type.
    pub fn is_aligned_to(&self, bytes: u64) -> bool {
        self.memory().place.start.is_multiple_of(bytes.max(1))
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.memory().place, other.memory().place);
        let end = (own.start + self.bytes()).min(others.start + other.bytes());
        own.within == others.within && own.start.max(others.start) < end
    }

    /// Replaces all of the contents.
    pub fn write(&self, data: &[u8]) -> Result<()> {
        if data.len() as u64 != self.bytes() {
            let (given, size) = (data.len(), self.bytes());
            return Err(Error::Invalid(format!("{given} bytes cannot fill a buffer of {size}")));
        }
        let _held = self.memory().hold();
        if data.is_empty() { Ok(()) } else { self.device().queue().write(self.memory(), data) }
    }

    /// Waits for all that is queued, and fills `data` from byte `start` on.
    pub fn read(&self, start: u64, data: &mut [u8]) -> Result<()> {
        self.read_on(self.device(), start, data)
    }

    pub(crate) fn read_on(&self, on: &Device, start: u64, data: &mut [u8]) -> Result<()> {
        let (end, size) = (start.saturating_add(data.len() as u64), self.bytes());
        if end > size {
            return Err(Error::Invalid(format!("cannot read up to byte {end} of {size}")));
        }
        let _held = self.memory().hold();
        if data.is_empty() { Ok(()) } else { on.queue().read(self.memory(), start as usize, data) }
    }

    /// Waits for all that is queued, and gives all of the contents.
    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let mut data = vec![0; self.bytes() as usize];
        self.read(0, &mut data)?;
        Ok(data)
    }

    /// Queues setting every byte to zero.
    pub fn clear(&self) -> Result<()> {
        self.clear_tail(self.device(), 0)
    }

    /// Queues filling this buffer from `source`, which must be at least as large.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.copy_tail(self.device(), source, 0)
    }

    /// As [`clear`](Self::clear), from byte `start` and on any queue of its context.
    pub fn clear_tail(&self, on: &Device, start: u64) -> Result<()> {
        if !self.device().is_in(on.context()) {
            return Err(foreign_buffer());
        }
        let _held = self.memory().hold();
        self.tail(start)
            .map_or(Ok(()), |bytes| on.queue().clear(self.memory(), start as usize, bytes))
    }

    /// As [`copy_from`](Self::copy_from), from byte `start` and on any queue of its context.
    pub fn copy_tail(&self, on: &Device, source: &Self, start: u64) -> Result<()> {
        if [self, source].iter().any(|buffer| !buffer.device().is_in(on.context())) {
            return Err(foreign_buffer());
        }
        let Some(bytes) = self.tail(start).filter(|_| self != source) else { return Ok(()) };
        if source.bytes() < self.bytes() {
            let (given, size) = (source.bytes(), self.bytes());
            return Err(Error::Invalid(format!("{given} bytes cannot fill a buffer of {size}")));
        }
        if self.overlaps(source) {
            return Err(Error::Invalid("cannot copy between buffers that overlap".into()));
        }
        // In one order, so that opposite copies cannot wait for each other.
        let mut both = [self.memory(), source.memory()];
        both.sort_by_key(|&memory| std::ptr::from_ref(memory));
        let _held = both.map(Memory::hold);
        on.queue().copy(self.memory(), source.memory(), start as usize, bytes)
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.0.block.memory
    }

    /// The number of bytes from `start` to the end, if there are any.
    fn tail(&self, start: u64) -> Option<usize> {
        (start < self.bytes()).then(|| (self.bytes() - start) as usize)
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        let extent = |it: &Self| (it.memory().place, it.bytes());
        let is_alike =
            extent(self) == extent(other) && self.device().is_in(other.device().context());
        Arc::ptr_eq(&self.0, &other.0) || (is_alike && self.bytes() > 0)
    }
}

impl Eq for Buffer {}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes on {})", self.bytes(), self.device().info().selector())
    }
}
