//! A queue that runs each command at once.

use std::sync::Arc;
use std::time::Duration;

use super::Session;
use super::launch::Loaded;
use crate::Result;
use crate::driver::{Call, Context, Marker, Module, Queue, downcast, time_on_host};
use crate::memory::Memory;

pub(super) struct Immediate(pub Arc<Session>);

impl Queue for Immediate {
    fn context(&self) -> Arc<dyn Context> {
        self.0.clone()
    }

    fn write(&self, to: &Memory, data: &[u8]) -> Result<()> {
        // SAFETY: the range was checked.
        unsafe { to.address(0).copy_from(data.as_ptr().cast(), data.len()) };
        Ok(())
    }

    fn read(&self, from: &Memory, start: usize, data: &mut [u8]) -> Result<()> {
        // SAFETY: the range was checked.
        unsafe { from.address(start).copy_to(data.as_mut_ptr().cast(), data.len()) };
        Ok(())
    }

    fn clear(&self, memory: &Memory, start: usize, bytes: usize) -> Result<()> {
        self.0.threads.in_pieces(bytes, |piece| {
            // SAFETY: the range was checked.
            unsafe { memory.address(start + piece.start).write_bytes(0, piece.len()) }
        });
        Ok(())
    }

    fn copy(&self, to: &Memory, from: &Memory, start: usize, bytes: usize) -> Result<()> {
        self.0.threads.in_pieces(bytes, |piece| {
            let [to, from] = [to, from].map(|memory| memory.address(start + piece.start));
            // SAFETY: the ranges were checked.
            unsafe { to.copy_from(from, piece.len()) }
        });
        Ok(())
    }

    fn launch(&self, module: &dyn Module, call: &Call<'_>) -> Result<()> {
        downcast::<Loaded>(module)?.launch(&self.0, call)
    }

    fn mark(&self) -> Result<Box<dyn Marker>> {
        Ok(Box::new(Reached))
    }

    fn wait_for(&self, _: &dyn Marker) -> Result<()> {
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn time(&self, job: &mut dyn FnMut()) -> Result<Duration> {
        time_on_host(self, job)
    }
}

struct Reached;

impl Marker for Reached {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn is_complete(&self) -> Result<bool> {
        Ok(true)
    }
}
