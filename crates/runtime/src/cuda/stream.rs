//! CUDA streams, ours and the caller's, and their events.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::DriverError;
use cudarc::driver::result::{self, event, stream};
use cudarc::driver::sys::CUevent_flags_enum::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING};
use cudarc::driver::sys::CUevent_wait_flags_enum::CU_EVENT_WAIT_DEFAULT;
use cudarc::driver::sys::{CUdeviceptr, CUevent, CUevent_flags, CUresult, CUstream};

use super::module::Loaded;
use super::{Explain, Session};
use crate::Result;
use crate::driver::{Call, Context, Marker, Module, Queue, downcast};
use crate::memory::Memory;

pub(super) struct Stream {
    handle: CUstream,
    is_ours: bool,
    session: Arc<Session>,
}

// SAFETY: streams belong to the context, not to a thread.
unsafe impl Send for Stream {}
// SAFETY: as for `Send`.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(session: Arc<Session>, handle: CUstream, is_ours: bool) -> Self {
        Self { handle, is_ours, session }
    }

    fn submit(
        &self,
        action: &str,
        command: impl FnOnce(CUstream) -> Result<(), DriverError>,
    ) -> Result<()> {
        let _current = self.session.enter()?;
        command(self.handle).explain(action)
    }

    fn record(&self, flags: CUevent_flags) -> Result<Event> {
        let _current = self.session.enter()?;
        let handle = event::create(flags).explain("create an event")?;
        let event = Event { handle, session: self.session.clone() };
        // SAFETY: the event and the stream are alive, and of one context.
        unsafe { event::record(handle, self.handle) }.explain("record an event")?;
        Ok(event)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_ours {
            let _ = self.finish();
            // SAFETY: the stream is not used again.
            let _ = self.submit("destroy a stream", |handle| unsafe { stream::destroy(handle) });
        }
    }
}

fn address(memory: &Memory, offset: usize) -> CUdeviceptr {
    memory.address(offset).addr() as CUdeviceptr
}

impl Queue for Stream {
    fn context(&self) -> Arc<dyn Context> {
        self.session.clone()
    }

    fn write(&self, to: &Memory, data: &[u8]) -> Result<()> {
        // SAFETY: the range was checked, and the wait ends the driver's use of `data`.
        self.submit("write a buffer", |stream| unsafe {
            result::memcpy_htod_async(address(to, 0), data, stream)
        })?;
        self.finish()
    }

    fn read(&self, from: &Memory, start: usize, data: &mut [u8]) -> Result<()> {
        // SAFETY: the range was checked, and the wait ends the driver's use of `data`.
        self.submit("read a buffer", |stream| unsafe {
            result::memcpy_dtoh_async(data, address(from, start), stream)
        })?;
        self.finish()
    }

    fn clear(&self, memory: &Memory, start: usize, bytes: usize) -> Result<()> {
        // SAFETY: the range was checked.
        self.submit("clear a buffer", |stream| unsafe {
            result::memset_d8_async(address(memory, start), 0, bytes, stream)
        })
    }

    fn copy(&self, to: &Memory, from: &Memory, start: usize, bytes: usize) -> Result<()> {
        // SAFETY: the ranges were checked, and do not overlap.
        self.submit("copy a buffer", |stream| unsafe {
            result::memcpy_dtod_async(address(to, start), address(from, start), bytes, stream)
        })
    }

    fn launch(&self, module: &dyn Module, call: &Call<'_>) -> Result<()> {
        downcast::<Loaded>(module)?.launch(self.handle, call)
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        Ok(Box::new(self.record(CU_EVENT_DISABLE_TIMING)?))
    }

    fn wait_for(&self, marker: &dyn Marker) -> Result<()> {
        let event = downcast::<Event>(marker)?.handle;
        // SAFETY: the stream and the event are alive.
        self.submit("wait for an event", |handle| unsafe {
            stream::wait_event(handle, event, CU_EVENT_WAIT_DEFAULT)
        })
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.submit("finish the queued work", |handle| unsafe { stream::synchronize(handle) })
    }

    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration> {
        let start = self.record(CU_EVENT_DEFAULT)?;
        job();
        let end = self.record(CU_EVENT_DEFAULT)?;
        self.finish()?;
        let _current = self.session.enter()?;
        // SAFETY: both events are alive, and have been reached.
        let millis = unsafe { event::elapsed(start.handle, end.handle) };
        let millis = millis.explain("read an event's time")?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

struct Event {
    handle: CUevent,
    session: Arc<Session>,
}

// SAFETY: events belong to the context, not to a thread.
unsafe impl Send for Event {}
// SAFETY: as for `Send`.
unsafe impl Sync for Event {}

impl Marker for Event {
    fn wait(&self) -> Result<()> {
        let _current = self.session.enter()?;
        // SAFETY: the event is alive.
        unsafe { event::synchronize(self.handle) }.explain("wait for an event")
    }

    fn is_complete(&self) -> Result<bool> {
        let _current = self.session.enter()?;
        // SAFETY: the event is alive.
        match unsafe { event::query(self.handle) } {
            Err(DriverError(CUresult::CUDA_ERROR_NOT_READY)) => Ok(false),
            outcome => outcome.explain("finish the queued work").map(|()| true),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(_current) = self.session.enter() {
            // SAFETY: the event is not used again, and the driver defers this while it is pending.
            let _ = unsafe { event::destroy(self.handle) };
        }
    }
}
