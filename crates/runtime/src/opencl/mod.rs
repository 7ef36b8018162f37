//! The `opencl` devices. Only OpenCL 1.2 calls are needed, and the loader is found at run time.

mod discover;
mod error;
mod memory;
mod module;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use error::Explain;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::event::Event;
use opencl3::types::{cl_command_queue, cl_event, cl_int};

use crate::driver::{Backend, Memory, Module, Queue, lock};
use crate::{Api, DeviceInfo, Result};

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
        let context = Context::from_device(&device).explain("create a context")?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)
            .explain("create a queue")?;
        let session =
            Session { queue, context, device, info: info.clone(), spans: Mutex::default() };
        Ok(Box::new(Arc::new(session)))
    }
}

struct Session {
    queue: CommandQueue,
    context: Context,
    device: Device,
    info: DeviceInfo,
    /// For each job being timed, the events of its first and latest commands. Markers would be
    /// simpler, but not every driver stamps them.
    spans: Mutex<BTreeMap<u64, Vec<Arc<Event>>>>,
}

impl Session {
    /// Every command goes through here. `enqueue` gives its event, and `action` names it in errors.
    fn submit(
        &self,
        action: impl Display,
        enqueue: impl FnOnce(cl_command_queue) -> Result<cl_event, cl_int>,
    ) -> Result<()> {
        // Oclgrind keeps the state of running commands in globals, and skips work-groups when two
        // threads use it at once, even in separate contexts.
        static OCLGRIND: Mutex<()> = Mutex::new(());
        let exclusive = (self.info.platform == "Oclgrind").then(|| lock(&OCLGRIND));
        let event = Arc::new(Event::new(enqueue(self.queue.get()).explain(&action)?));
        if exclusive.is_some() {
            self.queue.finish().explain(&action)?;
        }
        for events in lock(&self.spans).values_mut() {
            events.truncate(1);
            events.push(event.clone());
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A CPU driver that is still at work when the process exits crashes it.
        let _ = self.queue.finish();
    }
}

impl Queue for Arc<Session> {
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::Allocation::new(self, bytes)?))
    }

    fn build(&self, source: &str, options: &[&str]) -> Result<Box<dyn Module>> {
        Ok(Box::new(module::Built::new(self, source, options)?))
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish().explain("finish the queued work")
    }

    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration> {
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
