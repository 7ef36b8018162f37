//! Queues and memory that belong to the caller.

use std::ffi::c_void;
use std::sync::Arc;

use crate::{Allocator, Buffer, Device, Error, Handle, Result, cuda, opencl};

impl Device {
    /// Works on the caller's `cl_command_queue`, and retains it.
    ///
    /// # Safety
    /// `queue` must be null or valid.
    pub unsafe fn from_opencl(queue: *mut c_void) -> Result<Self> {
        // SAFETY: passed on.
        Ok(Self::new(unsafe { opencl::borrow(queue) }?.into(), None))
    }

    /// Works on the caller's `CUstream`. A default stream is that of the current context.
    ///
    /// # Safety
    /// The stream must outlive the device and its buffers, and the stream's context must outlive
    /// all that is built in it.
    pub unsafe fn from_cuda(stream: *mut c_void) -> Result<Self> {
        // SAFETY: passed on.
        Ok(Self::new(unsafe { cuda::borrow(stream) }?.into(), None))
    }

    /// The same queue, with all of its buffers and scratch from `allocator`, and none kept idle.
    ///
    /// # Safety
    /// Each block must be fit to [`borrow`](Self::borrow) until it is freed, and be aligned to 128
    /// bytes. Commands on it may still be queued then: only later work on this queue may reuse it.
    pub unsafe fn with_allocator(&self, allocator: Arc<dyn Allocator>) -> Self {
        Self::new(self.queue().clone(), Some(allocator))
    }

    /// The first `bytes` of the caller's memory. A handle for no bytes is not looked at.
    ///
    /// # Safety
    /// The handle must be valid in this device's context. A `cl_mem` is retained; a pointer must
    /// stay valid for that many bytes until the buffer is dropped and the work on it is done.
    pub unsafe fn borrow(&self, handle: Handle, bytes: usize) -> Result<Buffer> {
        let pointer = handle.raw();
        if bytes == 0 {
            return Ok(Buffer::null(self));
        }
        if pointer.is_null() || isize::try_from(bytes).is_err() {
            return Err(Error::Invalid(format!("there are no {bytes} bytes at {pointer:p}")));
        }
        // SAFETY: passed on.
        Ok(Buffer::new(self, unsafe { self.context().borrow(handle, bytes) }?, bytes as u64))
    }
}
