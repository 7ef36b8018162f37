//! A field whose element type is data. Clones share their memory until one is written.

use std::sync::{Arc, Mutex};

use kerngrad::Buffer;

use super::storage::{Host, Storage};
use crate::element::Shape;
use crate::lattice::lock;
use crate::site::Access;
use crate::stamp::Stamp;
use crate::{Lattice, Result};

pub(crate) struct RawField {
    lattice: Lattice,
    shape: Shape,
    /// Aliases share the outer pointer, and clones the inner one.
    storage: Arc<Mutex<Arc<Storage>>>,
    pub stamp: Stamp,
}

impl Clone for RawField {
    fn clone(&self) -> Self {
        Self::new(self.storage(), self.stamp.of_clone())
    }
}

impl RawField {
    /// It takes no memory until it is used.
    pub fn zeros(lattice: &Lattice, shape: Shape) -> Result<Self> {
        lattice.field_bytes(shape, 0)?;
        Ok(Self::new(Arc::new(Storage::new(lattice, shape, None)), Stamp::new()))
    }

    fn new(storage: Arc<Storage>, stamp: Stamp) -> Self {
        let (lattice, shape) = (storage.lattice.clone(), storage.shape);
        Self { lattice, shape, storage: Arc::new(Mutex::new(storage)), stamp }
    }

    /// The same field. A loop holds one from when it is traced until it is launched.
    pub fn alias(&self) -> Self {
        let (lattice, storage) = (self.lattice.clone(), self.storage.clone());
        Self { lattice, shape: self.shape, storage, stamp: self.stamp.alias() }
    }

    /// A clone that no recording takes note of.
    pub fn snapshot(&self) -> Self {
        Self::new(self.storage(), Stamp::new())
    }

    /// Moves the contents to a field that nothing else can reach, for a kernel to write. This one is
    /// zero until it [takes them back](Self::restore).
    pub fn withdraw(&self) -> Self {
        let zeros = Arc::new(Storage::new(&self.lattice, self.shape, None));
        Self::new(std::mem::replace(&mut lock(&self.storage), zeros), self.stamp.alias())
    }

    pub fn restore(&self, withdrawn: Self) {
        *lock(&self.storage) = withdrawn.storage();
    }

    fn storage(&self) -> Arc<Storage> {
        lock(&self.storage).clone()
    }

    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The current contents, as blocks, for kernels that are queued while this field is unchanged.
    pub fn device_buffer(&self) -> Result<Buffer<u8>> {
        self.device_buffer_of(0)
    }

    /// The same, with room for so many blocks.
    pub fn device_buffer_of(&self, blocks: usize) -> Result<Buffer<u8>> {
        self.storage().device(blocks)
    }

    /// Memory that no clone sees, for a kernel to write.
    pub fn device_buffer_mut(&mut self, access: Access) -> Result<Buffer<u8>> {
        self.stamp.written();
        if access == Access::ReadWrite {
            self.device_buffer()?;
        }
        let mut storage = lock(&self.storage);
        if let Some(device) = Arc::get_mut(&mut storage).and_then(Storage::device_mut) {
            return Ok(device);
        }
        *storage = Arc::new(match access {
            Access::ReadWrite => storage.duplicate()?,
            Access::Write => Storage::undefined(self.lattice(), self.shape())?,
        });
        storage.device(0)
    }

    pub(super) fn host(&self) -> Result<Host> {
        self.stamp.read_on_host();
        self.storage().host()
    }

    /// Leaves the field zero, and gives the contents to change and then [`set_host`](Self::set_host).
    pub(super) fn take_host(&mut self, access: Access) -> Result<Vec<u64>> {
        let host = match access {
            Access::ReadWrite => self.host()?,
            Access::Write => self.storage().host_zeros().into(),
        };
        self.set_host(None);
        Ok(Arc::unwrap_or_clone(host))
    }

    pub(super) fn set_host(&mut self, host: Option<Host>) {
        self.stamp.written();
        *lock(&self.storage) = Arc::new(Storage::new(self.lattice(), self.shape(), host));
    }
}
