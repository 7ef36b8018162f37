//! The `cpu` device: clang builds vectorised C into a library, whose work-groups run on threads.
//! Its memory is the host's, and each command is done when its call returns.

mod abi;
mod compiler;
mod host;
mod launch;
mod memory;
mod queue;
mod sums;
mod threads;

use std::num::NonZero;
use std::sync::Arc;

use host::Isa;
use threads::Threads;

use crate::driver::{Backend, Context, Module, Queue};
use crate::memory::Memory;
use crate::{Api, Device, DeviceInfo, Error, Handle, Result, Unit};

pub struct Cpu;

impl Backend for Cpu {
    fn api(&self) -> Api {
        Api::Cpu
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(vec![host::describe(Isa::chosen()?)])
    }

    fn open(&self, _: &DeviceInfo) -> Result<Box<dyn Queue>> {
        open(threads::default_count()?)
    }
}

impl Device {
    /// Opens the `cpu` device with so many threads, the caller's included.
    pub fn cpu(threads: NonZero<usize>) -> Result<Self> {
        Ok(Self::new(open(threads)?.into(), None))
    }
}

fn open(threads: NonZero<usize>) -> Result<Box<dyn Queue>> {
    let isa = Isa::chosen()?;
    Arc::new(Session { info: host::describe(isa), isa, threads: Threads::new(threads)? })
        .new_queue()
}

struct Session {
    info: DeviceInfo,
    isa: Isa,
    threads: Threads,
}

impl Context for Session {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn new_queue(self: Arc<Self>) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::Immediate(self)))
    }

    fn allocate(self: Arc<Self>, bytes: usize) -> Result<Memory> {
        let block = memory::Block::new(bytes)?;
        Ok(Memory::at(Handle::Pointer(block.start().cast())).owned_by(block))
    }

    unsafe fn borrow(&self, handle: Handle, _: usize) -> Result<Memory> {
        match handle {
            Handle::Pointer(_) => Ok(Memory::at(handle)),
            Handle::OpenCl(_) => Err(Error::Invalid("the `cpu` device takes only pointers".into())),
        }
    }

    fn build(self: Arc<Self>, unit: &Unit, options: &[&str]) -> Result<Box<dyn Module>> {
        let Unit::Native { source, clang } = unit else {
            return Err(Error::Invalid("the `cpu` device builds only kerngrad's own C".into()));
        };
        Ok(Box::new(launch::Loaded::new(compiler::load(clang, source, self.isa, options)?)))
    }
}
