//! The `cuda` devices, through the driver API and NVRTC, both found at run time.
//!
//! cudarc panics where the driver or one of its functions is missing. [`discover`] rules both out,
//! and nothing else here is reached without it.

mod discover;
mod error;
mod memory;
mod module;
mod nvrtc;
mod search;

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::result::{ctx, event, primary_ctx, stream};
use cudarc::driver::sys::{CUcontext, CUdevice, CUevent, CUevent_flags, CUstream};
use error::Explain;
use nvrtc::Nvrtc;

use crate::driver::{Backend, Memory, Module, Queue};
use crate::{Api, DeviceInfo, Result};

/// Compiles CUDA C++ for a compute capability as a device would, but needs only NVRTC.
/// The result is a cubin, or PTX where NVRTC is older than the architecture.
pub fn compile_cuda(source: &str, capability: (u32, u32), options: &[&str]) -> Result<Vec<u8>> {
    Nvrtc::get()?.compile(source, capability, options)
}

pub struct Cuda;

impl Backend for Cuda {
    fn api(&self) -> Api {
        Api::Cuda
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(discover::devices()?.iter().map(|(_, info)| info.clone()).collect())
    }

    fn open(&self, info: &DeviceInfo) -> Result<Box<dyn Queue>> {
        let device = discover::devices()?[info.index].0;
        Nvrtc::get()?;
        // SAFETY: the driver gave out `device`. `Session` releases the context.
        let context = unsafe { primary_ctx::retain(device) }.explain("create a context")?;
        let mut session = Session { device, context, stream: stream::null(), info: info.clone() };
        session.enter()?;
        session.stream =
            stream::create(stream::StreamKind::NonBlocking).explain("create a stream")?;
        Ok(Box::new(Arc::new(session)))
    }
}

/// A stream in the device's primary context, which other libraries in the process share.
struct Session {
    device: CUdevice,
    context: CUcontext,
    stream: CUstream,
    info: DeviceInfo,
}

// SAFETY: the driver API is thread-safe, and each use makes the context current first.
unsafe impl Send for Session {}
// SAFETY: as for `Send`.
unsafe impl Sync for Session {}

impl Session {
    /// Makes the context current on this thread.
    fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained until `self` is dropped.
        unsafe { ctx::set_current(self.context) }.explain("enter its context")
    }

    fn wait(&self) -> Result<()> {
        self.enter()?;
        // SAFETY: the stream lives until `self` is dropped.
        unsafe { stream::synchronize(self.stream) }.explain("finish the queued work")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: all that was made from the session has held it, and is gone.
        unsafe {
            if !self.stream.is_null() {
                let _ = stream::destroy(self.stream);
            }
            let _ = primary_ctx::release(self.device);
        }
    }
}

impl Queue for Arc<Session> {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::Allocation::new(self, bytes)?))
    }

    fn build(&self, source: &str, options: &[&str]) -> Result<Box<dyn Module>> {
        let image =
            compile_cuda(source, self.info.compute_capability.unwrap_or_default(), options)?;
        Ok(Box::new(module::Loaded::new(self, &image)?))
    }

    fn finish(&self) -> Result<()> {
        self.wait()
    }

    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration> {
        let (start, end) = (Event::new(self)?, Event::new(self)?);
        start.record()?;
        job();
        end.record()?;
        self.wait()?;
        // SAFETY: both events are alive, and have been reached.
        let millis = unsafe { event::elapsed(start.handle, end.handle) };
        let millis = millis.explain("read an event's time")?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

struct Event<'a> {
    handle: CUevent,
    session: &'a Session,
}

impl<'a> Event<'a> {
    fn new(session: &'a Session) -> Result<Self> {
        session.enter()?;
        let handle = event::create(CUevent_flags::CU_EVENT_DEFAULT).explain("create an event")?;
        Ok(Self { handle, session })
    }

    fn record(&self) -> Result<()> {
        self.session.enter()?;
        // SAFETY: the event and the stream are alive, and of one context.
        unsafe { event::record(self.handle, self.session.stream) }.explain("record an event")
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: the event is not used again, and the driver defers this while it is pending.
        let _ = unsafe { event::destroy(self.handle) };
    }
}
