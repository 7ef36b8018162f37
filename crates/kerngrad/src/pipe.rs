//! OpenCL's pipes, on any device.

use kerngrad_ir::{PipeSlot, PipeWord};

use crate::error::from_runtime;
use crate::{Argument, Buffer, Error, Layout, Parameter, Queue, Result};

const MAX_PACKETS: usize = 1 << 28;

/// A queue of packets, which one launch writes and a later one reads. Clones are the same pipe.
///
/// Within a recording, a packet's derivative goes back to the work-item that wrote it.
#[derive(Clone, Debug)]
pub struct Pipe {
    slots: Buffer<u8>,
    slot: Layout,
    capacity: usize,
}

impl Queue {
    /// An empty pipe with room for `capacity` packets of the type that this parameter has.
    pub fn pipe(&self, parameter: &Parameter, capacity: usize) -> Result<Pipe> {
        let slot = parameter.layout().clone();
        let slots = self.zeros(slot.pipe_slots(capacity)? * slot.size())?;
        let pipe = Pipe { slots, slot, capacity };
        pipe.clear().map(|()| pipe)
    }
}

impl Layout {
    /// The type of the packets, if this is the element of a parameter that is a pipe.
    pub fn packet(&self) -> Option<Self> {
        self.0.packet().cloned().map(Self)
    }

    /// The buffer behind a pipe of these elements that has room for `capacity` packets and holds
    /// `packets`. It serves hosts that bring their own memory.
    pub fn pipe_contents(&self, capacity: usize, packets: &[u8]) -> Result<Vec<u8>> {
        let (slots, packet) = (self.pipe_slots(capacity)?, self.0.packet().unwrap_or(&self.0));
        let size = (packet.size() as usize).max(1);
        let count = packets.len() / size;
        if count > capacity || count * size != packets.len() {
            let given = packets.len();
            return Err(Error::usage(format!("{given} bytes are not up to {capacity} packets")));
        }
        let mut bytes = Vec::new();
        let too_large =
            |_| Error::usage(format!("a pipe of {capacity} packets does not fit in memory"));
        bytes.try_reserve_exact(slots * self.size()).map_err(too_large)?;
        bytes.resize(slots * self.size(), 0);
        let start = PipeSlot::for_packet(packet.size(), packet.align()).packet_offset as usize;
        for (slot, packet) in bytes.chunks_mut(self.size()).zip(packets.chunks(size)) {
            slot[start..][..size].copy_from_slice(packet);
        }
        use PipeWord::*;
        for (word, value) in
            [(Capacity, capacity), (Mask, slots - 1), (Count, count), (Tail, count)]
        {
            bytes[word as usize * self.size()..][..4]
                .copy_from_slice(&(value as u32).to_ne_bytes());
        }
        Ok(bytes)
    }

    fn pipe_slots(&self, capacity: usize) -> Result<usize> {
        if self.0.packet().is_none() {
            return Err(Error::usage(format!("a parameter of `{self}` is not a pipe")));
        }
        let slots = capacity.min(MAX_PACKETS).next_power_of_two().max(PipeSlot::FEWEST as usize);
        if !(1..=MAX_PACKETS).contains(&capacity) || slots.checked_mul(self.size()).is_none() {
            let message = format!("a pipe holds from 1 to {MAX_PACKETS} packets, not {capacity}");
            return Err(Error::usage(message));
        }
        Ok(slots)
    }
}

impl Pipe {
    /// The most packets that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Waits for the queue, and tells how many packets it holds.
    pub fn count(&self) -> Result<usize> {
        let (mut word, start) = ([0; 4], PipeWord::Count as u64 * self.slot.0.size());
        self.slots.memory.read(start, &mut word).map_err(from_runtime)?;
        Ok(u32::from_ne_bytes(word) as usize)
    }

    /// Drops all its packets, after all earlier work on the queue.
    pub fn clear(&self) -> Result<()> {
        self.slots.write(&self.slot.pipe_contents(self.capacity, &[])?)
    }
}

impl From<&Pipe> for Argument {
    fn from(pipe: &Pipe) -> Self {
        Self::untyped_buffer(&pipe.slots).of_pipe(&pipe.slot)
    }
}
