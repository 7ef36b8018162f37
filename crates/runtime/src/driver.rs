//! What a kind of device must provide. To add one, implement these and list it in `BACKENDS`.
//!
//! Callers have checked sizes, ranges, geometry and which context things belong to. They never ask
//! for an empty allocation, range or launch.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::memory::Memory;
use crate::{Api, Arg, DeviceInfo, Error, Geometry, Handle, Result, Unit, cpu, cuda, opencl, sycl};

/// Among devices of one class, those of an earlier back end are preferred.
pub const BACKENDS: [&dyn Backend; 4] = [&cuda::Cuda, &cpu::Cpu, &opencl::OpenCl, &sycl::Sycl];

pub trait Backend {
    fn api(&self) -> Api;
    /// Whether its devices are looked for when no selector names it.
    fn is_listed(&self) -> bool {
        true
    }
    /// At least one device, or the reason that there is none.
    fn devices(&self) -> Result<Vec<DeviceInfo>>;
    /// A queue in a context of its own. Takes one of its own `devices`.
    fn open(&self, info: &DeviceInfo) -> Result<Box<dyn Queue>>;
}

/// What queues share memory and programs in. It lives as long as anything made from it.
pub trait Context: Send + Sync {
    fn info(&self) -> &DeviceInfo;
    fn new_queue(self: Arc<Self>) -> Result<Box<dyn Queue>>;
    fn allocate(self: Arc<Self>, bytes: usize) -> Result<Memory>;
    /// Checks the caller's memory as far as the driver can tell.
    ///
    /// # Safety
    /// As for [`Device::borrow`](crate::Device::borrow).
    #[expect(unsafe_code, reason = "the driver follows the handle")]
    unsafe fn borrow(&self, handle: Handle, bytes: usize) -> Result<Memory>;
    fn build(self: Arc<Self>, unit: &Unit, options: &[&str]) -> Result<Box<dyn Module>>;
}

/// Runs commands in order.
pub trait Queue: Send + Sync {
    fn context(&self) -> Arc<dyn Context>;
    /// Waits until `data` is no longer needed.
    fn write(&self, to: &Memory, data: &[u8]) -> Result<()>;
    /// Waits until `data` is filled.
    fn read(&self, from: &Memory, start: usize, data: &mut [u8]) -> Result<()>;
    fn clear(&self, memory: &Memory, start: usize, bytes: usize) -> Result<()>;
    fn copy(&self, to: &Memory, from: &Memory, start: usize, bytes: usize) -> Result<()>;
    fn launch(&self, module: &dyn Module, call: &Call<'_>) -> Result<()>;
    /// Marks the end of what is queued, and has the device start on it.
    fn mark(&self) -> Result<Box<dyn Marker>>;
    /// Holds later commands back until a marker of this context is reached.
    fn wait_for(&self, marker: &dyn Marker) -> Result<()>;
    fn finish(&self) -> Result<()>;
    /// The device's time over the commands that `job` queues.
    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration>;
}

/// Compiled kernels, which only their own context can read.
pub trait Module: Any + Send + Sync {}

pub trait Marker: Any + Send + Sync {
    fn wait(&self) -> Result<()>;
    fn is_complete(&self) -> Result<bool>;
}

pub struct Call<'a> {
    pub kernel: &'a str,
    pub args: &'a [Arg],
    pub geometry: &'a Geometry,
}

impl Call<'_> {
    /// The local memory of one work-group: the kernel's `own` bytes, and those of its arguments.
    pub fn local_bytes(&self, own: u64) -> u64 {
        let locals = self.args.iter().filter(|arg| matches!(arg, Arg::Local(_)));
        locals.map(Arg::bytes).fold(own, u64::saturating_add)
    }
}

/// A module or marker as the type that its context gave it.
pub fn downcast<T: Any>(any: &dyn Any) -> Result<&T> {
    any.downcast_ref().ok_or_else(|| Error::Invalid("two kinds of device were mixed".into()))
}

/// Times `job` by the host's clock, for a queue that has none.
pub fn time_on_host(queue: &dyn Queue, job: &mut dyn FnMut()) -> Result<Duration> {
    queue.finish()?;
    let start = Instant::now();
    job();
    queue.finish().map(|()| start.elapsed())
}

/// The caller's contexts that are in use, so that all queues of one share memory and programs.
pub struct Borrowed<K, C>(Mutex<Vec<(K, Weak<C>)>>);

impl<K: PartialEq, C> Borrowed<K, C> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn find_or(&self, key: K, make: impl FnOnce() -> Result<C>) -> Result<Arc<C>> {
        let mut known = lock(&self.0);
        known.retain(|(_, context)| context.strong_count() > 0);
        let mut matches = known.iter().filter(|(other, _)| *other == key);
        if let Some(context) = matches.find_map(|(_, context)| context.upgrade()) {
            return Ok(context);
        }
        let context = Arc::new(make()?);
        known.push((key, Arc::downgrade(&context)));
        Ok(context)
    }
}

pub fn foreign_buffer() -> Error {
    Error::Invalid("a buffer belongs to another device; copy it through the host".into())
}

pub fn no_il(device: &DeviceInfo) -> Error {
    Error::Invalid(format!("{device} takes no SPIR-V\nhelp: give it source, which is the default"))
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
pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
