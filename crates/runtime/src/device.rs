//! An open device.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::driver::{Context, Module, Queue, no_il};
use crate::memory::Memory;
use crate::pool::Pool;
use crate::{Allocator, Buffer, DeviceInfo, Error, Event, Result, Unit, allocator, select};

/// Clones share the context, the queue and the scratch pool, and compare equal.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    pool: Pool,
    allocator: Option<Arc<dyn Allocator>>,
    queue: Arc<dyn Queue>,
    context: Arc<dyn Context>,
}

impl Device {
    /// Opens `cpu`, `cuda`, `opencl` or `sycl`, optionally followed by `:INDEX` or `:PART-OF-NAME`
    /// of the device or platform in any letter case. Whatever is left open is a GPU if there is one.
    pub fn open(selector: Option<&str>) -> Result<Self> {
        Ok(Self::new(select::open(selector)?.into(), None))
    }

    pub(crate) fn new(queue: Arc<dyn Queue>, allocator: Option<Arc<dyn Allocator>>) -> Self {
        let context = queue.context();
        let pool = Pool::new(context.info().default_memory_budget());
        Self(Arc::new(Shared { pool, allocator, queue, context }))
    }

    /// A new queue in this one's context, which takes the same buffers and programs.
    pub fn sibling(&self) -> Result<Self> {
        Ok(Self::new(self.context().clone().new_queue()?.into(), None))
    }

    /// The facts of the device, which all queues of a context share.
    pub fn info(&self) -> &DeviceInfo {
        self.context().info()
    }

    /// A buffer of undefined contents. A kernel sees an empty one as a null pointer.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        if bytes == 0 {
            return Ok(Buffer::null(self));
        }
        Ok(Buffer::new(self, self.allocate_memory(bytes)?, bytes))
    }

    /// A new buffer, whose clearing is queued.
    pub fn zeros(&self, bytes: u64) -> Result<Buffer> {
        let buffer = self.allocate(bytes)?;
        buffer.clear()?;
        Ok(buffer)
    }

    /// A new buffer with a copy of `data`, which is made before this returns.
    pub fn upload(&self, data: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(data.len() as u64)?;
        buffer.write(data)?;
        Ok(buffer)
    }

    pub(crate) fn compile(&self, unit: &Unit, options: &[&str]) -> Result<Arc<dyn Module>> {
        let has_nul = |text: &str| text.contains('\0');
        if matches!(unit, Unit::Source(text) if has_nul(text))
            || options.iter().any(|it| has_nul(it))
        {
            return Err(Error::Invalid("a program or its options hold a NUL character".into()));
        }
        if matches!(unit, Unit::Il(_)) && !self.info().spirv {
            return Err(no_il(self.info()));
        }
        Ok(self.context().clone().build(unit, options)?.into())
    }

    /// An event that is complete once all that is queued so far is.
    pub fn event(&self) -> Result<Event> {
        Ok(Event { marker: self.queue().mark()?.into(), device: self.clone() })
    }

    /// Holds later commands back until `event`. Only for one of another context does the host wait.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if self.is_in(event.device.context()) {
            self.queue().wait_for(&*event.marker)
        } else {
            event.wait()
        }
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

    /// The pool, unless the caller's allocator does its job.
    pub(crate) fn pool(&self) -> Option<&Pool> {
        self.0.allocator.is_none().then_some(&self.0.pool)
    }

    pub(crate) fn queue(&self) -> &Arc<dyn Queue> {
        &self.0.queue
    }

    pub(crate) fn context(&self) -> &Arc<dyn Context> {
        &self.0.context
    }

    pub(crate) fn is_in(&self, context: &Arc<dyn Context>) -> bool {
        Arc::ptr_eq(self.context(), context)
    }

    pub(crate) fn allocate_memory(&self, bytes: u64) -> Result<Memory> {
        let limit = self.info().max_allocation;
        let Some(size) = usize::try_from(bytes.max(1)).ok().filter(|_| bytes <= limit) else {
            return Err(Error::OutOfMemory(format!(
                "a buffer of {bytes} bytes is needed, and the device allows {limit} in one piece"
            )));
        };
        if let Some(allocator) = &self.0.allocator {
            return allocator::allocate(allocator, &**self.context(), size);
        }
        self.context().clone().allocate(size).or_else(|_| {
            self.release_scratch();
            self.context().clone().allocate(size)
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
