//! A field whose element type is data. Clones share their memory until one is written.

use std::sync::Arc;

use kerngrad::Buffer;

use super::storage::{Host, Storage};
use crate::element::Shape;
use crate::site::Access;
use crate::stamp::Stamp;
use crate::{Lattice, Result};

#[derive(Clone)]
pub(crate) struct RawField {
    storage: Arc<Storage>,
    pub stamp: Stamp,
}

impl RawField {
    /// It takes no memory until it is used.
    pub fn zeros(lattice: &Lattice, shape: Shape) -> Result<Self> {
        lattice.field_bytes(shape, 0)?;
        Ok(Self { storage: Arc::new(Storage::new(lattice, shape, None)), stamp: Stamp::new() })
    }

    pub fn lattice(&self) -> &Lattice {
        &self.storage.lattice
    }

    pub fn shape(&self) -> Shape {
        self.storage.shape
    }

    /// The current contents, as blocks, for kernels that are queued while this field is unchanged.
    pub fn device_buffer(&self) -> Result<Buffer<u8>> {
        self.device_buffer_of(0)
    }

    /// The same, with room for so many blocks.
    pub fn device_buffer_of(&self, blocks: usize) -> Result<Buffer<u8>> {
        self.storage.device(blocks)
    }

    /// Memory that no clone sees, for a kernel to write.
    pub fn device_buffer_mut(&mut self, access: Access) -> Result<Buffer<u8>> {
        self.stamp.written();
        if access == Access::ReadWrite {
            self.device_buffer()?;
        }
        if let Some(device) = Arc::get_mut(&mut self.storage).and_then(Storage::device_mut) {
            return Ok(device);
        }
        self.storage = Arc::new(match access {
            Access::ReadWrite => self.storage.duplicate()?,
            Access::Write => Storage::undefined(self.lattice(), self.shape())?,
        });
        self.device_buffer()
    }

    pub(super) fn host(&self) -> Result<Host> {
        self.stamp.read_on_host();
        self.storage.host()
    }

    /// Leaves the field zero, and gives the contents to change and then [`set_host`](Self::set_host).
    pub(super) fn take_host(&mut self, access: Access) -> Result<Vec<u64>> {
        let host = match access {
            Access::ReadWrite => self.host()?,
            Access::Write => self.storage.host_zeros().into(),
        };
        self.set_host(None);
        Ok(Arc::unwrap_or_clone(host))
    }

    pub(super) fn set_host(&mut self, host: Option<Host>) {
        self.stamp.written();
        self.storage = Arc::new(Storage::new(self.lattice(), self.shape(), host));
    }
}
