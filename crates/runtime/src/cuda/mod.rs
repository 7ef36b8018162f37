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
mod stream;

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::DriverError;
use cudarc::driver::result::{self, ctx, primary_ctx};
use cudarc::driver::sys::{self, CUcontext, CUdevice};
use error::Explain;
use nvrtc::Nvrtc;
use stream::Stream;

use crate::driver::{Backend, Borrowed, Context, Module, Queue, no_il};
use crate::memory::Memory;
use crate::{Api, DeviceInfo, Error, Handle, Result, Unit, cache};

/// Compiles CUDA C++ for a compute capability as a device would, but needs only NVRTC.
/// The result is a cubin, or PTX where NVRTC is older than the architecture.
pub fn compile_cuda(source: &str, capability: (u32, u32), options: &[&str]) -> Result<Vec<u8>> {
    let nvrtc = Nvrtc::get()?;
    let key = ("nvrtc", source, capability, options, nvrtc.identity());
    cache::recall_bytes_or(key, || nvrtc.compile(source, capability, options))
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
        Arc::new(Session { context, device, is_retained: true, info: info.clone() }).new_queue()
    }
}

/// # Safety
/// As for [`Device::from_cuda`](crate::Device::from_cuda).
pub unsafe fn borrow(stream: *mut c_void) -> Result<Box<dyn Queue>> {
    const ACTION: &str = "use the caller's stream";
    static SESSIONS: Borrowed<u64, Session> = Borrowed::new();
    let (devices, stream) = (discover::devices()?, stream.cast());
    Nvrtc::get()?;
    let (mut context, mut id) = (null_mut(), 0);
    // SAFETY: the stream is valid, and both results have a place. An id, unlike an address, is
    // never given to a second context.
    unsafe {
        sys::cuStreamGetCtx(stream, &raw mut context).result().explain(ACTION)?;
        sys::cuCtxGetId(context, &raw mut id).result().explain(ACTION)?;
    }
    let session = SESSIONS.find_or(id, || {
        let (_current, mut device) = (Current::make(context)?, 0);
        // SAFETY: the result has a place.
        unsafe { sys::cuCtxGetDevice(&raw mut device) }.result().explain(ACTION)?;
        let (_, info) = devices.iter().find(|(known, _)| *known == device).ok_or_else(|| {
            Error::Unavailable("the stream is on a device that CUDA does not list".into())
        })?;
        Ok(Session { context, device, is_retained: false, info: info.clone() })
    })?;
    Ok(Box::new(Stream::new(session, stream, false)))
}

/// A device's primary context, which other libraries in the process share, or the caller's.
struct Session {
    context: CUcontext,
    device: CUdevice,
    is_retained: bool,
    info: DeviceInfo,
}

// SAFETY: the driver API is thread-safe, and each use makes the context current first.
unsafe impl Send for Session {}
// SAFETY: as for `Send`.
unsafe impl Sync for Session {}

/// While it lives, a context is current on this thread. The caller's is current again afterwards.
#[must_use]
struct Current {
    was_pushed: bool,
}

impl Current {
    fn make(context: CUcontext) -> Result<Self> {
        const ACTION: &str = "enter its context";
        let was_pushed = ctx::get_current().explain(ACTION)? != Some(context);
        if was_pushed {
            // SAFETY: the context outlives its session.
            unsafe { sys::cuCtxPushCurrent_v2(context) }.result().explain(ACTION)?;
        }
        Ok(Self { was_pushed })
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        if self.was_pushed {
            // SAFETY: this undoes the push, and the result has a place.
            unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        }
    }
}

impl Session {
    fn enter(&self) -> Result<Current> {
        Current::make(self.context)
    }

    /// Frees something that any of the context's streams may be using.
    fn when_idle(&self, free: impl FnOnce() -> Result<(), DriverError>) {
        if let Ok(_current) = self.enter() {
            let _ = ctx::synchronize();
            let _ = free();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_retained {
            // SAFETY: all that was made from the session has held it, and is gone.
            let _ = unsafe { primary_ctx::release(self.device) };
        }
    }
}

impl Context for Session {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn new_queue(self: Arc<Self>) -> Result<Box<dyn Queue>> {
        let _current = self.enter()?;
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking);
        Ok(Box::new(Stream::new(self, stream.explain("create a stream")?, true)))
    }

    fn allocate(self: Arc<Self>, bytes: usize) -> Result<Memory> {
        memory::allocate(self, bytes)
    }

    unsafe fn borrow(&self, handle: Handle, _: usize) -> Result<Memory> {
        memory::borrow(self, handle)
    }

    fn build(self: Arc<Self>, unit: &Unit, options: &[&str]) -> Result<Box<dyn Module>> {
        let Unit::Source(source) = unit else { return Err(no_il(&self.info)) };
        let capability = self.info.compute_capability.unwrap_or_default();
        Ok(Box::new(module::Loaded::new(&self, &compile_cuda(source, capability, options)?)?))
    }
}
