//! What a kind of device must provide. To add one, implement these and list it in `BACKENDS`.
//!
//! Callers have checked sizes, ranges, geometry and which device a buffer belongs to. They never
//! ask for an empty allocation, range or launch.

use std::any::Any;
use std::time::Duration;

use crate::{Api, Arg, DeviceInfo, Error, Geometry, Result, cuda, opencl};

/// Among devices of one class, those of an earlier back end are preferred.
pub const BACKENDS: [&dyn Backend; 2] = [&cuda::Cuda, &opencl::OpenCl];

pub trait Backend {
    fn api(&self) -> Api;
    /// At least one device, or the reason that there is none.
    fn devices(&self) -> Result<Vec<DeviceInfo>>;
    /// Takes one of its own `devices`.
    fn open(&self, info: &DeviceInfo) -> Result<Box<dyn Queue>>;
}

/// A context with an in-order queue, which lives as long as anything made from it.
pub trait Queue: Send + Sync {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;
    fn build(&self, source: &str, options: &[&str]) -> Result<Box<dyn Module>>;
    fn finish(&self) -> Result<()>;
    /// The device's time over the commands that `job` queues.
    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration>;
}

/// An allocation. Dropping it does not disturb the commands already queued on it.
pub trait Memory: Any + Send + Sync {
    /// Waits until `data` is no longer needed.
    fn write(&self, data: &[u8]) -> Result<()>;
    /// Waits until `data` is filled.
    fn read(&self, start: usize, data: &mut [u8]) -> Result<()>;
    fn clear(&self, start: usize, bytes: usize) -> Result<()>;
    fn copy_from(&self, source: &dyn Memory, start: usize, bytes: usize) -> Result<()>;
}

impl dyn Memory {
    pub fn downcast<T: Memory>(&self) -> Result<&T> {
        let any: &dyn Any = self;
        any.downcast_ref().ok_or_else(foreign_buffer)
    }
}

pub trait Module: Send + Sync {
    fn launch(&self, kernel: &str, args: &[Arg], geometry: &Geometry) -> Result<()>;
}

pub fn foreign_buffer() -> Error {
    Error::Invalid("a buffer belongs to another device; copy it through the host".into())
}

pub fn unknown_kernel(kernel: &str) -> Error {
    Error::Invalid(format!("the program has no kernel `{kernel}`"))
}

pub fn check_argument_count(kernel: &str, expected: usize, given: usize) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{kernel}` takes {expected} arguments, but {given} were given")))
}

pub fn check_local_memory(kernel: &str, bytes: u64, limit: u64) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Error::Driver(format!(
        "`{kernel}` needs {bytes} bytes of local memory, and the device has {limit}; \
         use smaller work-groups or local arrays"
    )))
}

/// Locks a mutex whose contents are valid at every moment, so that poisoning does not matter.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
