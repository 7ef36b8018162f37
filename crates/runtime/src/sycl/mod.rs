//! The `sycl` devices. SYCL has no C interface, so the user's compiler builds one from `host.cpp`,
//! and then a library for each program.

mod compiler;
mod host;
mod module;
mod queue;

use std::ptr::null_mut;
use std::sync::{Arc, Mutex, Weak};

use host::{Host, check};
use queue::Native;

use crate::driver::{Backend, Context, Module, Queue, lock, no_il};
use crate::memory::Memory;
use crate::{Api, DeviceInfo, Error, Handle, Result, Unit};

pub struct Sycl;

impl Backend for Sycl {
    fn api(&self) -> Api {
        Api::Sycl
    }

    /// Even listing its devices takes a compilation.
    fn is_listed(&self) -> bool {
        compiler::named().is_some()
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Host::get()?.devices()
    }

    fn open(&self, info: &DeviceInfo) -> Result<Box<dyn Queue>> {
        let first = Native::open(Host::get()?, info.index, None)?;
        Arc::new(Session { first, queues: Mutex::default(), info: info.clone() }).new_queue()
    }
}

struct Session {
    /// It stands for the context, and runs nothing.
    first: Native,
    queues: Mutex<Vec<Weak<Native>>>,
    info: DeviceInfo,
}

struct Allocation {
    handle: Handle,
    session: Arc<Session>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Session { first, queues, .. } = &*self.session;
        let queues = Vec::from_iter(lock(queues).iter().filter_map(Weak::upgrade));
        queues.iter().for_each(|queue| drop(queue.finish()));
        // SAFETY: nothing is queued on the memory any more.
        unsafe { (first.host.free)(first.handle, self.handle.raw()) };
    }
}

impl Context for Session {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn new_queue(self: Arc<Self>) -> Result<Box<dyn Queue>> {
        let native = Arc::new(Native::open(self.first.host, self.info.index, Some(&self.first))?);
        let mut queues = lock(&self.queues);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&native));
        Ok(Box::new(queue::InOrder { native, session: self.clone() }))
    }

    fn allocate(self: Arc<Self>, bytes: usize) -> Result<Memory> {
        let (Native { host, handle }, mut pointer) = (&self.first, null_mut());
        // SAFETY: the queue is alive, and the result has a place.
        unsafe { check("allocate", (host.allocate)(*handle, bytes, &raw mut pointer)) }?;
        if pointer.is_null() {
            return Err(Error::OutOfMemory(format!("SYCL could not allocate {bytes} bytes")));
        }
        let handle = Handle::Pointer(pointer);
        Ok(Memory::at(handle).owned_by(Allocation { handle, session: self }))
    }

    unsafe fn borrow(&self, memory: Handle, _: usize) -> Result<Memory> {
        let (Native { host, handle }, mut is_known) = (&self.first, false);
        // SAFETY: any pointer may be asked about, and the result has a place.
        unsafe {
            check("describe memory", (host.is_known)(*handle, memory.raw(), &raw mut is_known))
        }?;
        let unknown = || Error::Invalid("a SYCL device takes only USM of its own context".into());
        is_known.then(|| Memory::at(memory)).ok_or_else(unknown)
    }

    fn build(self: Arc<Self>, unit: &Unit, options: &[&str]) -> Result<Box<dyn Module>> {
        let Unit::Source(source) = unit else { return Err(no_il(&self.info)) };
        Ok(Box::new(module::Loaded::new(source, options)?))
    }
}
