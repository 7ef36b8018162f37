//! What the slots hold during one run.

use kerngrad::command::HostArgument;
use kerngrad::{Argument, Queue};

use crate::error::{Error, Result};
use crate::memory::Buffer;

/// The number of an operand, a result or a piece of scratch memory.
pub type Slot = usize;

#[derive(Clone)]
pub enum Content {
    Memory(Buffer),
    Value(Vec<u8>),
}

pub struct Frame<'a> {
    pub queue: &'a Queue,
    pub contents: Vec<Content>,
}

impl Frame<'_> {
    pub fn buffer(&self, slot: Slot) -> Result<&Buffer> {
        match &self.contents[slot] {
            Content::Memory(buffer) => Ok(buffer),
            Content::Value(_) => Err(Error::internal("a value stands where memory should")),
        }
    }

    pub fn bytes(&self, slot: Slot) -> usize {
        match &self.contents[slot] {
            Content::Memory(buffer) => buffer.len(),
            Content::Value(bytes) => bytes.len(),
        }
    }

    pub fn argument(&self, slot: Slot) -> Argument {
        match &self.contents[slot] {
            Content::Memory(buffer) => Argument::untyped_buffer(buffer),
            Content::Value(bytes) => Argument::untyped_value(bytes),
        }
    }

    pub fn on_host(&self, slot: Slot) -> Result<HostArgument> {
        Ok(match &self.contents[slot] {
            Content::Memory(it) => HostArgument::Buffer(bytemuck::cast_slice(&it.read()?).into()),
            Content::Value(bytes) => HostArgument::Value(bytes.clone()),
        })
    }

    pub fn clear(&self, slot: Slot) -> Result<()> {
        Ok(self.queue.clear(self.buffer(slot)?)?)
    }

    /// Does nothing if the two are the same memory.
    pub fn copy(&self, from: Slot, to: Slot) -> Result<()> {
        if self.coincide(from, to) {
            return Ok(());
        }
        Ok(self.queue.copy(self.buffer(from)?, self.buffer(to)?)?)
    }

    /// Whether both slots are memory that starts at one place.
    pub fn coincide(&self, a: Slot, b: Slot) -> bool {
        matches!((&self.contents[a], &self.contents[b]),
            (Content::Memory(a), Content::Memory(b)) if a.handle() == b.handle())
    }

    /// Whether both slots are memory, and share some.
    pub fn overlap(&self, a: Slot, b: Slot) -> bool {
        matches!((&self.contents[a], &self.contents[b]),
            (Content::Memory(a), Content::Memory(b)) if a.overlaps(b))
    }

    /// Gives the slot a copy of its memory.
    pub fn separate(&mut self, slot: Slot) -> Result<()> {
        let copy = self.queue.scratch(self.bytes(slot))?;
        self.queue.copy(self.buffer(slot)?, &copy)?;
        self.contents[slot] = Content::Memory(copy);
        Ok(())
    }
}
