//! The `opencl` devices. Only OpenCL 1.2 calls are needed unless the caller brings SPIR-V or
//! pointers, and the loader is found at run time.

mod build;
mod discover;
mod environment;
mod error;
mod memory;
mod module;
mod pointers;
mod queue;

use std::sync::Arc;

use error::Explain;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue, retain_command_queue};
use opencl3::context::context::retain_context;
use opencl3::device::Device;
use opencl3::types::cl_command_queue;
use queue::CommandStream;

use crate::driver::{Backend, Borrowed, Context, Module, Queue};
use crate::memory::Memory;
use crate::{Api, DeviceInfo, Error, Handle, Result, Unit};

pub struct OpenCl;

impl Backend for OpenCl {
    fn api(&self) -> Api {
        Api::OpenCl
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(discover::devices()?.iter().map(|(_, info)| info.clone()).collect())
    }

    fn open(&self, info: &DeviceInfo) -> Result<Box<dyn Queue>> {
        let device = discover::devices()?[info.index].0;
        let context =
            opencl3::context::Context::from_device(&device).explain("create a context")?;
        Arc::new(Session::new(context, device, info.clone())).new_queue()
    }
}

/// # Safety
/// `handle` must be null or a valid queue.
pub unsafe fn borrow(handle: cl_command_queue) -> Result<Box<dyn Queue>> {
    const ACTION: &str = "use the caller's queue";
    static SESSIONS: Borrowed<[usize; 2], Session> = Borrowed::new();
    if handle.is_null() {
        return Err(Error::Invalid("the OpenCL queue is null".into()));
    }
    // SAFETY: the queue is valid, and `CommandQueue` releases it.
    unsafe { retain_command_queue(handle) }.explain(ACTION)?;
    let queue = CommandQueue::new(handle, 3);
    let (context, device) = (queue.context().explain(ACTION)?, queue.device().explain(ACTION)?);
    // A session retains its context, so the address names no other while it lives.
    let session = SESSIONS.find_or([context.addr(), device.addr()], || {
        let info = discover::describe_foreign(&Device::new(device))?;
        // SAFETY: the queue keeps its context valid, and `Context` releases it.
        unsafe { retain_context(context) }.explain(ACTION)?;
        let context = opencl3::context::Context::new(context, &[device]);
        Ok(Session::new(context, Device::new(device), info))
    })?;
    Ok(Box::new(CommandStream::new(session, queue, false)?))
}

/// One device in one context.
struct Session {
    pointers: pointers::Support,
    context: opencl3::context::Context,
    device: Device,
    info: DeviceInfo,
}

impl Session {
    fn new(context: opencl3::context::Context, device: Device, info: DeviceInfo) -> Self {
        Self { pointers: pointers::Support::of(&device, &info), context, device, info }
    }
}

impl Context for Session {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn new_queue(self: Arc<Self>) -> Result<Box<dyn Queue>> {
        let (context, device) = (&self.context, self.device.id());
        // SAFETY: the device is one of the context's.
        let queue = unsafe { CommandQueue::create(context, device, CL_QUEUE_PROFILING_ENABLE) };
        Ok(Box::new(CommandStream::new(self, queue.explain("create a queue")?, true)?))
    }

    fn allocate(self: Arc<Self>, bytes: usize) -> Result<Memory> {
        memory::allocate(&self, bytes)
    }

    unsafe fn borrow(&self, handle: Handle, bytes: usize) -> Result<Memory> {
        match handle {
            // SAFETY: the caller vouches for the handle.
            Handle::OpenCl(object) => unsafe { memory::borrow(self, object, bytes) },
            Handle::Pointer(pointer) => self.check_pointer(pointer).map(|()| Memory::at(handle)),
        }
    }

    fn build(self: Arc<Self>, unit: &Unit, options: &[&str]) -> Result<Box<dyn Module>> {
        let program = build::program(&self, unit, options)?;
        Ok(Box::new(module::Built::new(self, program)))
    }
}
