//! OpenCL queues: ours, and the caller's.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ptr::null;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use opencl3::command_queue::*;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::{CL_BLOCKING, cl_command_queue, cl_event, cl_int};

use super::module::Built;
use super::{Explain, Session, memory};
use crate::driver::{Call, Context, Marker, Module, Queue, downcast, lock, time_on_host};
use crate::memory::Memory;
use crate::{Handle, Result};

pub(super) struct CommandStream {
    queue: CommandQueue,
    properties: u64,
    is_ours: bool,
    /// For each job being timed, the events of its first and latest commands. Markers would be
    /// simpler, but not every driver stamps them.
    spans: Mutex<BTreeMap<u64, Vec<Arc<Event>>>>,
    pub session: Arc<Session>,
}

impl CommandStream {
    pub fn new(session: Arc<Session>, queue: CommandQueue, is_ours: bool) -> Result<Self> {
        let properties = queue.properties().explain("describe a queue")?;
        Ok(Self { queue, properties, is_ours, spans: Mutex::default(), session })
    }

    /// Every command goes through here. `enqueue` gives its event, and `action` names it in errors.
    pub fn submit(
        &self,
        action: impl Display,
        enqueue: impl FnOnce(cl_command_queue) -> Result<cl_event, cl_int>,
    ) -> Result<()> {
        let event = Arc::new(self.enqueue(action, enqueue)?);
        for events in lock(&self.spans).values_mut() {
            events.truncate(1);
            events.push(event.clone());
        }
        Ok(())
    }

    fn enqueue(
        &self,
        action: impl Display,
        enqueue: impl FnOnce(cl_command_queue) -> Result<cl_event, cl_int>,
    ) -> Result<Event> {
        let exclusive = self.exclusive();
        self.keep_order()?;
        let event = Event::new(enqueue(self.queue.get()).explain(&action)?);
        self.keep_order()?;
        if exclusive.is_some() {
            self.queue.finish().explain(&action)?;
        }
        Ok(event)
    }

    /// Oclgrind runs commands on whichever thread flushes their queue, and keeps their state in
    /// globals. It skips work-groups or aborts when two threads do so at once, even in separate contexts.
    fn exclusive(&self) -> Option<MutexGuard<'static, ()>> {
        static OCLGRIND: Mutex<()> = Mutex::new(());
        (self.session.info.platform == "Oclgrind").then(|| lock(&OCLGRIND))
    }

    /// Orders our commands among the caller's, on a queue that would not.
    fn keep_order(&self) -> Result<()> {
        if self.properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            // SAFETY: the list of events is empty.
            unsafe { self.queue.enqueue_barrier_with_wait_list(&[]) }.explain("order a queue")?;
        }
        Ok(())
    }
}

impl Drop for CommandStream {
    fn drop(&mut self) {
        // A CPU driver that is still at work when the process exits crashes it.
        if self.is_ours {
            let _ = self.finish();
        }
    }
}

impl Queue for CommandStream {
    fn context(&self) -> Arc<dyn Context> {
        self.session.clone()
    }

    fn write(&self, to: &Memory, data: &[u8]) -> Result<()> {
        let (bytes, host) = (data.len(), data.as_ptr().cast());
        let Handle::OpenCl(object) = to.handle else {
            let staged = memory::allocate(&self.session, bytes)?;
            self.write(&staged, data)?;
            return self.copy(to, &staged, 0, bytes).and_then(|()| self.finish());
        };
        // SAFETY: the call blocks, so `data` outlives the driver's use of it.
        self.submit("write a buffer", |queue| unsafe {
            enqueue_write_buffer(queue, object, CL_BLOCKING, 0, bytes, host, 0, null())
        })
    }

    fn read(&self, from: &Memory, start: usize, data: &mut [u8]) -> Result<()> {
        let (bytes, host) = (data.len(), data.as_mut_ptr().cast());
        let Handle::OpenCl(object) = from.handle else {
            let staged = memory::allocate(&self.session, bytes)?;
            self.fill_by_kernel((staged.handle, 0), Some((from.handle, start)), bytes)?;
            return self.read(&staged, 0, data);
        };
        // SAFETY: the call blocks, so `data` outlives the driver's use of it.
        self.submit("read a buffer", |queue| unsafe {
            enqueue_read_buffer(queue, object, CL_BLOCKING, start, bytes, host, 0, null())
        })
    }

    fn clear(&self, memory: &Memory, start: usize, bytes: usize) -> Result<()> {
        static ZERO: u32 = 0;
        let Handle::OpenCl(object) = memory.handle else {
            return self.fill_by_kernel((memory.handle, start), None, bytes);
        };
        let zero = (&raw const ZERO).cast();
        // Drivers fill by words much faster than by bytes.
        let width = if (start | bytes).is_multiple_of(4) { 4 } else { 1 };
        // SAFETY: the pattern has at least `width` bytes, and the driver checks the range.
        self.submit("clear a buffer", |queue| unsafe {
            enqueue_fill_buffer(queue, object, zero, width, start, bytes, 0, null())
        })
    }

    fn copy(&self, to: &Memory, from: &Memory, start: usize, bytes: usize) -> Result<()> {
        let (Handle::OpenCl(target), Handle::OpenCl(source)) = (to.handle, from.handle) else {
            return self.fill_by_kernel((to.handle, start), Some((from.handle, start)), bytes);
        };
        // SAFETY: both handles are alive, and the driver checks the ranges.
        self.submit("copy a buffer", |queue| unsafe {
            enqueue_copy_buffer(queue, source, target, start, start, bytes, 0, null())
        })
    }

    fn launch(&self, module: &dyn Module, call: &Call<'_>) -> Result<()> {
        downcast::<Built>(module)?.launch(self, call)
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        // SAFETY: the list of events is empty.
        let event = self.enqueue("make an event", |queue| unsafe {
            enqueue_marker_with_wait_list(queue, 0, null())
        })?;
        let _exclusive = self.exclusive();
        self.queue.flush().explain("start the queued work")?;
        Ok(Box::new(event))
    }

    fn wait_for(&self, marker: &dyn Marker) -> Result<()> {
        let event = downcast::<Event>(marker)?.get();
        // SAFETY: the list has one event, which is alive.
        let barrier = |queue| unsafe { enqueue_barrier_with_wait_list(queue, 1, &raw const event) };
        self.enqueue("wait for an event", barrier).map(drop)
    }

    fn finish(&self) -> Result<()> {
        let _exclusive = self.exclusive();
        self.queue.finish().explain("finish the queued work")
    }

    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration> {
        if self.properties & CL_QUEUE_PROFILING_ENABLE == 0 {
            return time_on_host(self, job);
        }
        let span = {
            let mut spans = lock(&self.spans);
            let unused = spans.keys().next_back().map_or(0, |last| last + 1);
            spans.insert(unused, Vec::new());
            unused
        };
        job();
        let events = lock(&self.spans).remove(&span).unwrap_or_default();
        self.finish()?;
        let Some((first, last)) = events.first().zip(events.last()) else {
            return Ok(Duration::ZERO);
        };
        let start = first.profiling_command_start().explain("read an event's time")?;
        let end = last.profiling_command_end().explain("read an event's time")?;
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }
}

impl Marker for Event {
    fn wait(&self) -> Result<()> {
        Event::wait(self).explain("wait for an event")
    }

    fn is_complete(&self) -> Result<bool> {
        match self.command_execution_status().explain("ask about an event")?.0 {
            failure @ ..0 => Err(failure).explain("finish the queued work"),
            status => Ok(status == CL_COMPLETE),
        }
    }
}
