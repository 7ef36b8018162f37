//! CUDA buffers.

use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::CUdeviceptr;

use super::{Explain, Session};
use crate::Result;
use crate::driver::Memory;

pub struct Allocation {
    pub address: CUdeviceptr,
    session: Arc<Session>,
}

impl Allocation {
    pub(super) fn new(session: &Arc<Session>, bytes: usize) -> Result<Self> {
        session.enter()?;
        // SAFETY: the host never sees the memory except as bytes.
        let address = unsafe { result::malloc_sync(bytes) };
        let address = address.explain(format_args!("allocate {bytes} bytes"))?;
        Ok(Self { address, session: session.clone() })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let _ = self.session.wait();
        // SAFETY: nothing is queued on the memory any more.
        let _ = unsafe { result::free_sync(self.address) };
    }
}

impl Memory for Allocation {
    fn write(&self, data: &[u8]) -> Result<()> {
        self.session.enter()?;
        // SAFETY: the range was checked, and the wait ends the driver's use of `data`.
        unsafe { result::memcpy_htod_async(self.address, data, self.session.stream) }
            .explain("write a buffer")?;
        self.session.wait()
    }

    fn read(&self, start: usize, data: &mut [u8]) -> Result<()> {
        self.session.enter()?;
        // SAFETY: the range was checked, and the wait ends the driver's use of `data`.
        unsafe {
            result::memcpy_dtoh_async(data, self.address + start as u64, self.session.stream)
        }
        .explain("read a buffer")?;
        self.session.wait()
    }

    fn clear(&self, start: usize, bytes: usize) -> Result<()> {
        self.session.enter()?;
        let first = self.address + start as u64;
        // SAFETY: the range was checked.
        unsafe { result::memset_d8_async(first, 0, bytes, self.session.stream) }
            .explain("clear a buffer")
    }

    fn copy_from(&self, source: &dyn Memory, start: usize, bytes: usize) -> Result<()> {
        self.session.enter()?;
        let [to, from] = [self, source.downcast()?].map(|memory| memory.address + start as u64);
        // SAFETY: the ranges were checked, and lie in different allocations.
        unsafe { result::memcpy_dtod_async(to, from, bytes, self.session.stream) }
            .explain("copy a buffer")
    }
}
