//! An open device.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::code::Code;
use crate::driver::{Memory, Module, Queue};
use crate::pool::Pool;
use crate::{Buffer, DeviceInfo, Error, Program, Result, select};

/// Clones share the context, the queue and the scratch pool, and compare equal.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    info: DeviceInfo,
    pool: Pool,
    queue: Box<dyn Queue>,
}

impl Device {
    /// Opens `cuda` or `opencl`, optionally followed by `:INDEX` or `:PART-OF-NAME` of the device
    /// or platform in any letter case. Whatever is left open is a GPU if there is one.
    pub fn open(selector: Option<&str>) -> Result<Self> {
        let (info, queue) = select::open(selector)?;
        let pool = Pool::new(info.default_memory_budget());
        Ok(Self(Arc::new(Shared { info, pool, queue })))
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// A buffer of undefined contents. It may be empty.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        Ok(Buffer::new(self, self.allocate_memory(bytes)?, bytes))
    }

    pub fn zeros(&self, bytes: u64) -> Result<Buffer> {
        let buffer = self.allocate(bytes)?;
        buffer.clear()?;
        Ok(buffer)
    }

    pub fn upload(&self, data: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(data.len() as u64)?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// Compiles OpenCL C or CUDA C++, whichever the device's API takes.
    pub fn build(&self, source: &str) -> Result<Program> {
        self.build_with_options(source, &[])
    }

    /// As [`build`](Self::build), with further options for the driver's compiler.
    pub fn build_with_options(&self, source: &str, options: &[&str]) -> Result<Program> {
        Ok(Program::new(self, Code::Whole(self.compile(source, options)?)))
    }

    /// A program whose kernels are compiled at their first launch, those of one run together as far
    /// as its plan shows them. `write` gives one source file with the kernels of the given names.
    pub fn build_on_demand(
        &self,
        write: impl Fn(&[&str]) -> Result<String> + Send + Sync + 'static,
    ) -> Program {
        Program::new(self, Code::OnDemand { write: Box::new(write), built: Default::default() })
    }

    pub(crate) fn compile(&self, source: &str, options: &[&str]) -> Result<Arc<dyn Module>> {
        if source.contains('\0') || options.iter().any(|option| option.contains('\0')) {
            return Err(Error::Invalid("a program or its options hold a NUL character".into()));
        }
        // OpenCL takes an empty text to mean one that ends at a NUL.
        let source = if source.is_empty() { "\n" } else { source };
        Ok(self.0.queue.build(source, options)?.into())
    }

    /// Waits for all that is queued, and reports its failure.
    pub fn finish(&self) -> Result<()> {
        self.0.queue.finish()
    }

    /// Runs `job` and waits for what it queued. The time is taken between device events, and
    /// includes whatever other threads queue meanwhile.
    pub fn time<E: From<Error>>(&self, job: impl FnOnce() -> Result<(), E>) -> Result<Duration, E> {
        let (mut job, mut outcome) = (Some(job), Ok(()));
        let elapsed = self.0.queue.time(&mut || outcome = job.take().map_or(Ok(()), |job| job()));
        outcome?;
        Ok(elapsed?)
    }

    /// The bytes of scratch that finished runs have left for later ones.
    pub fn idle_scratch(&self) -> u64 {
        self.0.pool.idle_bytes()
    }

    /// Gives the [idle scratch](Self::idle_scratch) back to the driver.
    pub fn release_scratch(&self) {
        self.0.pool.release();
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    pub(crate) fn allocate_memory(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        let limit = self.info().max_allocation;
        let Some(size) = usize::try_from(bytes.max(1)).ok().filter(|_| bytes <= limit) else {
            return Err(Error::OutOfMemory(format!(
                "a buffer of {bytes} bytes is needed, and the device allows {limit} in one piece"
            )));
        };
        self.0.queue.allocate(size).or_else(|_| {
            self.release_scratch();
            self.0.queue.allocate(size)
        })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
