//! Devices, and queues of work on them.

use std::fmt;
use std::num::NonZero;
use std::time::Duration;

use kerngrad_runtime as runtime;

use crate::error::from_runtime;
use crate::programs::Form;
use crate::{Buffer, Element, Error, Result};

/// The description of a device that a driver offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device(runtime::DeviceInfo);

impl Device {
    /// Every device of every driver that is installed.
    pub fn all() -> Vec<Self> {
        runtime::devices().into_iter().map(Self).collect()
    }

    /// The text with which [`Queue::open`] finds this device, such as `opencl:1`.
    pub fn selector(&self) -> String {
        self.0.selector()
    }

    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name of its driver's platform.
    pub fn platform(&self) -> &str {
        &self.0.platform
    }

    /// Whether it is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.0.class == runtime::Class::Gpu
    }

    /// Whether it computes in `double`.
    pub fn has_double(&self) -> bool {
        self.0.double
    }

    /// Whether its driver [takes SPIR-V](Queue::with_spirv).
    pub fn has_spirv(&self) -> bool {
        self.0.spirv
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An open device, on which launches and transfers run in the order of their calls.
///
/// A launch may return before it has finished. Reading a buffer waits for all earlier work, as does
/// [`finish`](Self::finish). Clones are the same queue.
#[derive(Clone, Debug)]
pub struct Queue(pub(crate) runtime::Device, pub(crate) Form);

impl Queue {
    pub(crate) fn new(device: runtime::Device) -> Self {
        Self(device, Form::Source)
    }

    /// Opens a GPU if there is one, and otherwise any device.
    pub fn preferred() -> Result<Self> {
        runtime::Device::open(None).map(Self::new).map_err(from_runtime)
    }

    /// Opens `cpu`, `cuda`, `opencl` or `sycl`, optionally followed by `:INDEX` or by `:PART-OF-NAME` of the
    /// device or its platform, in any letter case.
    pub fn open(selector: &str) -> Result<Self> {
        runtime::Device::open(Some(selector)).map(Self::new).map_err(from_runtime)
    }

    /// Opens the built-in `cpu` device with so many threads, the calling one included.
    /// [`open`](Self::open) gives it `KERNGRAD_THREADS`, or else one for each processor.
    pub fn cpu(threads: NonZero<usize>) -> Result<Self> {
        runtime::Device::cpu(threads).map(Self::new).map_err(from_runtime)
    }

    /// A new queue on the same device, which shares this one's buffers and compiled kernels. Only
    /// [events](crate::Event) order the work of the two.
    pub fn sibling(&self) -> Result<Self> {
        Ok(Self(self.0.sibling().map_err(from_runtime)?, self.1))
    }

    /// The same queue, but handing kernels to the driver as SPIR-V in place of source.
    pub fn with_spirv(&self) -> Result<Self> {
        if !self.0.info().spirv {
            return Err(Error::usage(format!("{} takes no SPIR-V", self.0.info()))
                .with_help("choose a device whose driver does, such as Intel's"));
        }
        Ok(Self(self.0.clone(), Form::SpirV))
    }

    /// The same queue of the `cpu` device, but with kernels built to test the bounds of each access.
    /// A launch that breaks them is refused, with the memory's name, the index and the source line.
    pub fn sanitized(&self) -> Result<Self> {
        if self.0.info().api != runtime::Api::Cpu {
            return Err(Error::usage(format!("{} has no checked build", self.0.info()))
                .with_help("choose the `cpu` device"));
        }
        Ok(Self(self.0.clone(), Form::Checked))
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device(self.0.info().clone())
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.0.info().class == runtime::Class::Gpu
    }

    /// A buffer that holds a copy of `data`.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.0.upload(bytemuck::cast_slice(data)).map(Buffer::new).map_err(from_runtime)
    }

    /// A buffer of `len` elements, all zero.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        self.0.zeros(bytes).map(Buffer::new).map_err(from_runtime)
    }

    /// A buffer of `len` elements whose contents are undefined. It comes from the pool of scratch
    /// memory and returns there when dropped, without waiting, so use it on this queue alone.
    pub fn scratch<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let memory = match (len as u64).saturating_mul(size_of::<T>() as u64) {
            0 => self.0.allocate(0),
            bytes => runtime::Buffer::scratch(&self.0, bytes),
        };
        memory.map(Buffer::new).map_err(from_runtime)
    }

    /// Queues setting every byte of a buffer to zero.
    pub fn clear<T: Element>(&self, buffer: &Buffer<T>) -> Result<()> {
        buffer.memory.clear_tail(&self.0, 0).map_err(from_runtime)
    }

    /// Queues filling `to` from the start of `from`, which must be at least as long.
    pub fn copy<T: Element>(&self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        to.memory.copy_tail(&self.0, &from.memory, 0).map_err(from_runtime)
    }

    /// Waits for all that is queued, and reports its failure.
    pub fn finish(&self) -> Result<()> {
        self.0.finish().map_err(from_runtime)
    }

    /// Calls `launches`, waits for what it queued here, and gives the time that the device took.
    ///
    /// The first launch of a kernel or derivative on a queue also compiles it: time a later one.
    pub fn time(&self, launches: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let mut outcome = Ok(());
        let elapsed = self.0.time(|| {
            outcome = launches();
            Ok(())
        });
        outcome.and(elapsed.map_err(from_runtime))
    }
}
