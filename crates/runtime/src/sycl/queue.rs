//! SYCL queues and events.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use super::Session;
use super::host::{Host, Object, check};
use super::module::Loaded;
use crate::Result;
use crate::driver::{Call, Context, Marker, Module, Queue, downcast, time_on_host};
use crate::memory::Memory;

/// A `sycl::queue`.
pub(super) struct Native {
    pub host: &'static Host,
    pub handle: Object,
}

// SAFETY: SYCL's classes are safe in threads.
unsafe impl Send for Native {}
// SAFETY: as for `Send`.
unsafe impl Sync for Native {}

impl Native {
    pub fn open(host: &'static Host, index: usize, sibling: Option<&Self>) -> Result<Self> {
        let (sibling, mut handle) = (sibling.map_or(null_mut(), |it| it.handle), null_mut());
        // SAFETY: the sibling is alive, and the result has a place.
        unsafe { check("create a queue", (host.open)(index, sibling, &raw mut handle)) }?;
        Ok(Self { host, handle })
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { check("finish the queued work", (self.host.finish)(self.handle)) }
    }

    /// # Safety
    /// Both ranges must be valid until the copy is done.
    unsafe fn copy(&self, to: *mut c_void, from: *const c_void, bytes: usize) -> Result<()> {
        // SAFETY: passed on.
        unsafe { check("copy a buffer", (self.host.copy)(self.handle, to, from, bytes)) }
    }

    fn mark(&self, after: Option<&Event>) -> Result<Event> {
        let (after, mut handle) = (after.map_or(null_mut(), |it| it.handle), null_mut());
        // SAFETY: the queue and the event are alive, and the result has a place.
        unsafe { check("make an event", (self.host.mark)(self.handle, after, &raw mut handle)) }?;
        Ok(Event { host: self.host, handle })
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        let _ = self.finish();
        // SAFETY: the queue is not used again.
        unsafe { (self.host.close)(self.handle) }
    }
}

pub(super) struct InOrder {
    pub native: Arc<Native>,
    pub session: Arc<Session>,
}

impl Queue for InOrder {
    fn context(&self) -> Arc<dyn Context> {
        self.session.clone()
    }

    fn write(&self, to: &Memory, data: &[u8]) -> Result<()> {
        // SAFETY: the range was checked, and the wait ends the use of `data`.
        unsafe { self.native.copy(to.address(0), data.as_ptr().cast(), data.len()) }?;
        self.finish()
    }

    fn read(&self, from: &Memory, start: usize, data: &mut [u8]) -> Result<()> {
        // SAFETY: the range was checked, and the wait ends the use of `data`.
        unsafe { self.native.copy(data.as_mut_ptr().cast(), from.address(start), data.len()) }?;
        self.finish()
    }

    fn clear(&self, memory: &Memory, start: usize, bytes: usize) -> Result<()> {
        let Native { host, handle } = *self.native;
        // SAFETY: the range was checked.
        unsafe { check("clear a buffer", (host.clear)(handle, memory.address(start), bytes)) }
    }

    fn copy(&self, to: &Memory, from: &Memory, start: usize, bytes: usize) -> Result<()> {
        // SAFETY: the ranges were checked, and freeing either waits for the queue.
        unsafe { self.native.copy(to.address(start), from.address(start), bytes) }
    }

    fn launch(&self, module: &dyn Module, call: &Call<'_>) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { downcast::<Loaded>(module)?.launch(self.native.handle, &self.session.info, call) }
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        Ok(Box::new(self.native.mark(None)?))
    }

    fn wait_for(&self, marker: &dyn Marker) -> Result<()> {
        self.native.mark(Some(downcast(marker)?)).map(drop)
    }

    fn finish(&self) -> Result<()> {
        self.native.finish()
    }

    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration> {
        time_on_host(self, job)
    }
}

struct Event {
    host: &'static Host,
    handle: Object,
}

// SAFETY: SYCL's classes are safe in threads.
unsafe impl Send for Event {}
// SAFETY: as for `Send`.
unsafe impl Sync for Event {}

impl Event {
    fn ask(&self, waits: bool) -> Result<bool> {
        let mut is_complete = false;
        // SAFETY: the event is alive, and the result has a place.
        unsafe {
            let outcome = (self.host.is_complete)(self.handle, waits, &raw mut is_complete);
            check("finish the queued work", outcome)
        }?;
        Ok(is_complete)
    }
}

impl Marker for Event {
    fn wait(&self) -> Result<()> {
        self.ask(true).map(drop)
    }

    fn is_complete(&self) -> Result<bool> {
        self.ask(false)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again.
        unsafe { (self.host.forget)(self.handle) }
    }
}
