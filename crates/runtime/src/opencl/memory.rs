//! OpenCL buffers.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::command_queue::{enqueue_copy_buffer, enqueue_fill_buffer, enqueue_write_buffer};
use opencl3::event::Event;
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
        let (queue, host) = (self.session.queue.get(), data.as_ptr().cast());
        // SAFETY: the call blocks, so `data` outlives the driver's use of it.
        let event = unsafe {
            enqueue_write_buffer(queue, self.handle(), CL_BLOCKING, 0, data.len(), host, 0, null())
        };
        self.session.record(Event::new(event.explain("write a buffer")?));
        Ok(())
    }

    fn read(&self, start: usize, data: &mut [u8]) -> Result<()> {
        let queue = &self.session.queue;
        // SAFETY: the call blocks, so `data` outlives the driver's use of it.
        let event =
            unsafe { queue.enqueue_read_buffer(&self.buffer, CL_BLOCKING, start, data, &[]) };
        self.session.record(event.explain("read a buffer")?);
        Ok(())
    }

    fn clear(&self, start: usize, bytes: usize) -> Result<()> {
        static ZERO: u32 = 0;
        let (queue, zero) = (self.session.queue.get(), (&raw const ZERO).cast());
        // Drivers fill by words much faster than by bytes.
        let width = if (start | bytes).is_multiple_of(4) { 4 } else { 1 };
        // SAFETY: the pattern has at least `width` bytes, and the driver checks the range.
        let event = unsafe {
            enqueue_fill_buffer(queue, self.handle(), zero, width, start, bytes, 0, null())
        };
        self.session.record(Event::new(event.explain("clear a buffer")?));
        Ok(())
    }

    fn copy_from(&self, source: &dyn Memory, start: usize, bytes: usize) -> Result<()> {
        let (queue, source) = (self.session.queue.get(), source.downcast::<Self>()?.handle());
        // SAFETY: both handles are alive, and the driver checks the ranges.
        let event = unsafe {
            enqueue_copy_buffer(queue, source, self.handle(), start, start, bytes, 0, null())
        };
        self.session.record(Event::new(event.explain("copy a buffer")?));
        Ok(())
    }
}
