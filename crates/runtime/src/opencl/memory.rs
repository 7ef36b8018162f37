//! OpenCL buffers.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::command_queue::{
    enqueue_copy_buffer, enqueue_fill_buffer, enqueue_read_buffer, enqueue_write_buffer,
};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::{Explain, Session};
use crate::Result;
use crate::driver::Memory;

pub struct Allocation {
    buffer: Buffer<u8>,
    session: Arc<Session>,
}

impl Allocation {
    pub(super) fn new(session: &Arc<Session>, bytes: usize) -> Result<Self> {
        // SAFETY: no host memory is lent to the driver.
        let buffer =
            unsafe { Buffer::create(&session.context, CL_MEM_READ_WRITE, bytes, null_mut()) };
        let buffer = buffer.explain(format_args!("allocate {bytes} bytes"))?;
        Ok(Self { buffer, session: session.clone() })
    }

    pub fn handle(&self) -> cl_mem {
        self.buffer.get()
    }
}

impl Memory for Allocation {
    fn write(&self, data: &[u8]) -> Result<()> {
        let (bytes, host) = (data.len(), data.as_ptr().cast());
        // SAFETY: the call blocks, so `data` outlives the driver's use of it.
        self.session.submit("write a buffer", |queue| unsafe {
            enqueue_write_buffer(queue, self.handle(), CL_BLOCKING, 0, bytes, host, 0, null())
        })
    }

    fn read(&self, start: usize, data: &mut [u8]) -> Result<()> {
        let (bytes, host) = (data.len(), data.as_mut_ptr().cast());
        // SAFETY: the call blocks, so `data` outlives the driver's use of it.
        self.session.submit("read a buffer", |queue| unsafe {
            enqueue_read_buffer(queue, self.handle(), CL_BLOCKING, start, bytes, host, 0, null())
        })
    }

    fn clear(&self, start: usize, bytes: usize) -> Result<()> {
        static ZERO: u32 = 0;
        let zero = (&raw const ZERO).cast();
        // Drivers fill by words much faster than by bytes.
        let width = if (start | bytes).is_multiple_of(4) { 4 } else { 1 };
        // SAFETY: the pattern has at least `width` bytes, and the driver checks the range.
        self.session.submit("clear a buffer", |queue| unsafe {
            enqueue_fill_buffer(queue, self.handle(), zero, width, start, bytes, 0, null())
        })
    }

    fn copy_from(&self, source: &dyn Memory, start: usize, bytes: usize) -> Result<()> {
        let source = source.downcast::<Self>()?.handle();
        // SAFETY: both handles are alive, and the driver checks the ranges.
        self.session.submit("copy a buffer", |queue| unsafe {
            enqueue_copy_buffer(queue, source, self.handle(), start, start, bytes, 0, null())
        })
    }
}
