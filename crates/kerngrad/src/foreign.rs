//! Queues and memory that belong to the caller.

#![expect(unsafe_code, reason = "the driver follows the caller's handles")]

use std::ffi::c_void;
use std::sync::Arc;

use kerngrad_runtime as runtime;

use crate::error::from_runtime;
use crate::{Buffer, Element, Queue, Result};

/// How a driver names some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Handle {
    /// A `cl_mem` that is a buffer or a sub-buffer.
    OpenCl(*mut c_void),
    /// A CUDA device pointer, a pointer to OpenCL's SVM or Intel's USM, or on the `cpu` device any
    /// memory. It may point into the middle of an allocation.
    Pointer(*mut c_void),
}

impl Handle {
    fn lower(self) -> runtime::Handle {
        match self {
            Self::OpenCl(object) => runtime::Handle::OpenCl(object),
            Self::Pointer(pointer) => runtime::Handle::Pointer(pointer),
        }
    }

    fn raise(handle: runtime::Handle) -> Self {
        match handle {
            runtime::Handle::OpenCl(object) => Self::OpenCl(object),
            runtime::Handle::Pointer(pointer) => Self::Pointer(pointer),
        }
    }
}

/// The caller's source of device memory, for [one queue](Queue::with_allocator).
///
/// # Safety
///
/// Each block must be aligned to 128 bytes, overlap no other, and be fit to
/// [borrow](Queue::borrow) on that queue until it is freed.
pub unsafe trait Allocator: Send + Sync + 'static {
    /// A block of at least `bytes`, which is never zero; or `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Option<Handle>;

    /// Takes back a block. Work that uses it may still be queued, so until that is done only later
    /// work on the same queue may reuse it.
    ///
    /// # Safety
    ///
    /// `allocate` gave this block for so many bytes, and it is freed once.
    unsafe fn free(&self, block: Handle, bytes: usize);
}

struct Supplied<A>(A);

impl<A: Allocator> runtime::Allocator for Supplied<A> {
    fn allocate(&self, bytes: usize) -> Option<runtime::Handle> {
        self.0.allocate(bytes).map(Handle::lower)
    }

    fn free(&self, block: runtime::Handle, bytes: usize) {
        // SAFETY: the runtime frees each block that it was given, once.
        unsafe { self.0.free(Handle::raise(block), bytes) }
    }
}

impl Queue {
    /// Works on the caller's `cl_command_queue`, which it retains. Queues of one context and device
    /// share buffers and compiled kernels, and dropping one does not wait.
    ///
    /// # Safety
    ///
    /// `queue` must be valid or null.
    pub unsafe fn from_opencl(queue: *mut c_void) -> Result<Self> {
        // SAFETY: passed on.
        unsafe { runtime::Device::from_opencl(queue) }.map(Self::new).map_err(from_runtime)
    }

    /// Works on the caller's `CUstream` or `cudaStream_t`, in its context. Null is the legacy
    /// default stream of the current context. Streams of one context share buffers and compiled
    /// kernels, and no call changes which context is current.
    ///
    /// # Safety
    ///
    /// The stream must be valid for as long as the queue, its buffers, events and tapes are used,
    /// and its context until the kernels and derivatives that were launched there are dropped.
    pub unsafe fn from_cuda(stream: *mut c_void) -> Result<Self> {
        // SAFETY: passed on.
        unsafe { runtime::Device::from_cuda(stream) }.map(Self::new).map_err(from_runtime)
    }

    /// The same queue, but with all its scratch memory and new buffers from `allocator`. It keeps
    /// no idle scratch.
    #[must_use]
    pub fn with_allocator(&self, allocator: impl Allocator) -> Self {
        // SAFETY: `Allocator` has the same contract.
        Self(unsafe { self.0.with_allocator(Arc::new(Supplied(allocator))) }, self.1)
    }

    /// The first `len` elements of the caller's memory, as a buffer. Nothing is copied.
    ///
    /// Two buffers of the same bytes are one buffer. Others that overlap are refused at a launch
    /// that writes either.
    ///
    /// # Safety
    ///
    /// The handle must be valid in this queue's context, unless `len` is zero. A `cl_mem` is
    /// retained. A pointer must stay valid for `len` elements until the buffer is dropped and the
    /// work on it is done, and SVM must not be mapped meanwhile. Host memory must be initialised.
    /// While work on the buffer runs, nothing else may write its bytes, or read those that are
    /// being written: neither the caller nor another buffer that borrows them.
    pub unsafe fn borrow<T: Element>(&self, handle: Handle, len: usize) -> Result<Buffer<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        // SAFETY: passed on.
        unsafe { self.0.borrow(handle.lower(), bytes) }.map(Buffer::new).map_err(from_runtime)
    }
}

impl<T> Buffer<T> {
    /// The driver's name for its memory, which is valid for as long as the buffer lives.
    pub fn handle(&self) -> Handle {
        Handle::raise(self.memory.handle())
    }
}
