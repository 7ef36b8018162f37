//! Device memory as a driver knows it, whoever owns it.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard};

use crate::driver::lock;

/// How a driver names some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    /// A `cl_mem`.
    OpenCl(*mut c_void),
    /// A CUDA device pointer, or a pointer to SVM or USM.
    Pointer(*mut c_void),
}

impl Handle {
    pub(crate) fn raw(self) -> *mut c_void {
        let (Self::OpenCl(pointer) | Self::Pointer(pointer)) = self;
        pointer
    }
}

#[expect(unsafe_code, reason = "a handle is a pointer")]
// SAFETY: the host never follows a handle, and drivers take them on any thread.
unsafe impl Send for Handle {}
#[expect(unsafe_code, reason = "a handle is a pointer")]
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// Where memory starts, to tell whether two handles reach the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The `cl_mem` that `start` counts from, or zero if `start` is an address.
    pub within: usize,
    pub start: u64,
}

/// Dropping it does not disturb the commands already queued on it.
pub struct Memory {
    pub handle: Handle,
    pub place: Place,
    /// Each frees or releases the memory when it is dropped.
    owners: Vec<Box<dyn Send + Sync>>,
    transfers: Mutex<()>,
}

impl Memory {
    /// Memory that something else keeps alive, and that is part of no other `cl_mem`.
    pub fn at(handle: Handle) -> Self {
        let place = match handle {
            Handle::OpenCl(object) => Place { within: object.addr(), start: 0 },
            Handle::Pointer(address) => Place { within: 0, start: address.addr() as u64 },
        };
        Self { handle, place, owners: Vec::new(), transfers: Mutex::default() }
    }

    pub fn owned_by(mut self, owner: impl Send + Sync + 'static) -> Self {
        self.owners.push(Box::new(owner));
        self
    }

    /// Holds off other threads' transfers, which a device may carry out on the calling thread.
    pub fn hold(&self) -> MutexGuard<'_, ()> {
        lock(&self.transfers)
    }

    /// The address of one of its bytes, for an API that has only pointers.
    pub fn address(&self, offset: usize) -> *mut c_void {
        self.handle.raw().wrapping_byte_add(offset)
    }
}
