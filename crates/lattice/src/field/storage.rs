//! A field's contents on the host and on the device, each moved only when the other is stale.

use std::sync::{Arc, Mutex};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use kerngrad::Buffer;

use crate::element::Shape;
use crate::lattice::lock;
use crate::site::moves;
use crate::{Lattice, Result};

/// Elements in the order of a view. Words align them all.
pub(super) type Host = Arc<Vec<u64>>;

pub(super) struct Storage {
    pub lattice: Lattice,
    pub shape: Shape,
    copies: Mutex<Copies>,
}

/// Only copies that are current are kept. With neither, the field is zero.
#[derive(Default)]
struct Copies {
    host: Option<Host>,
    device: Option<Buffer<u8>>,
}

impl Storage {
    pub fn new(lattice: &Lattice, shape: Shape, host: Option<Host>) -> Self {
        Self { lattice: lattice.clone(), shape, copies: Mutex::new(Copies { host, device: None }) }
    }

    /// Memory for a kernel that writes every site.
    pub fn undefined(lattice: &Lattice, shape: Shape) -> Result<Self> {
        let device = lattice.reused(shape, lattice.field_bytes(shape, 0)?)?;
        let copies = Mutex::new(Copies { host: None, device: Some(device) });
        Ok(Self { lattice: lattice.clone(), shape, copies })
    }

    /// The same contents in device memory of their own.
    pub fn duplicate(&self) -> Result<Self> {
        let copy = Self::undefined(&self.lattice, self.shape)?;
        moves::copy(&self.lattice, self.shape, &self.device(0)?, &copy.device(0)?)?;
        Ok(copy)
    }

    /// The device's copy, with room for so many blocks.
    pub fn device(&self, blocks: usize) -> Result<Buffer<u8>> {
        let (lattice, mut copies) = (&self.lattice, lock(&self.copies));
        let bytes = lattice.field_bytes(self.shape, blocks)?;
        let device = match (&copies.device, &copies.host) {
            (Some(device), _) if device.len() >= bytes => device.clone(),
            (Some(small), _) => {
                let large = lattice.reused(self.shape, bytes)?;
                moves::copy(lattice, self.shape, small, &large)?;
                large
            }
            (None, Some(host)) => self.upload(host, lattice.reused(self.shape, bytes)?)?,
            (None, None) => lattice.zeroed(bytes)?,
        };
        Ok(copies.device.insert(device).clone())
    }

    /// The device's copy for a kernel to write, if there is one. The host's becomes stale.
    pub fn device_mut(&mut self) -> Option<Buffer<u8>> {
        let mut copies = lock(&self.copies);
        let device = copies.device.clone()?;
        copies.host = None;
        Some(device)
    }

    pub fn host(&self) -> Result<Host> {
        let mut copies = lock(&self.copies);
        let host = match (&copies.host, &copies.device) {
            (Some(host), _) => host.clone(),
            (None, Some(device)) => self.download(device)?.into(),
            (None, None) => self.host_zeros().into(),
        };
        Ok(copies.host.insert(host).clone())
    }

    pub fn host_zeros(&self) -> Vec<u64> {
        vec![0; (self.lattice.geometry().sites() * self.shape.bytes()).div_ceil(8)]
    }

    fn upload(&self, host: &[u64], device: Buffer<u8>) -> Result<Buffer<u8>> {
        let mut blocks = vec![0_u8; device.len()];
        match self.shape.scalar.bytes() {
            4 => self.interleave::<[u8; 4]>(cast_slice(host), cast_slice_mut(&mut blocks)),
            _ => self.interleave::<[u8; 8]>(cast_slice(host), cast_slice_mut(&mut blocks)),
        }
        device.write(&blocks)?;
        Ok(device)
    }

    fn download(&self, device: &Buffer<u8>) -> Result<Vec<u64>> {
        let (blocks, mut host) = (device.read()?, self.host_zeros());
        match self.shape.scalar.bytes() {
            4 => self.collect::<[u8; 4]>(cast_slice(&blocks), cast_slice_mut(&mut host)),
            _ => self.collect::<[u8; 8]>(cast_slice(&blocks), cast_slice_mut(&mut host)),
        }
        Ok(host)
    }

    fn interleave<W: Pod>(&self, host: &[W], blocks: &mut [W]) {
        self.each_number(|on_host, on_device| blocks[on_device] = host[on_host]);
    }

    fn collect<W: Pod>(&self, blocks: &[W], host: &mut [W]) {
        self.each_number(|on_host, on_device| host[on_host] = blocks[on_device]);
    }

    /// Visits the position of each number in both copies.
    fn each_number(&self, mut visit: impl FnMut(usize, usize)) {
        let (lanes, components) = (self.lattice.lanes(), self.shape.components());
        for (index, &slot) in self.lattice.slots().iter().enumerate() {
            let first = first_number(slot as usize, lanes, components);
            for component in 0..components {
                visit(index * components + component, first + component * lanes);
            }
        }
    }
}

/// The position in device memory of a slot's first component. The next is `lanes` further on.
fn first_number(slot: usize, lanes: usize, components: usize) -> usize {
    slot / lanes * lanes * components + slot % lanes
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(device) = lock(&self.copies).device.take() {
            self.lattice.pool().give_back(self.shape, device);
        }
    }
}
