//! Pipes, which are ordinary buffers.
//!
//! Each element is a *slot*: a 32-bit word, then a packet. The words of the first slots are the
//! pipe's [counters](PipeWord), and the packets form a ring. So a pipe is one argument, and the
//! derivative of a packet is in the same slot of the buffer's shadow.

use std::sync::Arc;

use crate::{Field, Layout, StructLayout, Type};

const SLOT: &str = "kerngrad_pipe_slot";
const TALLY: &str = "kerngrad_tally";

/// The word of each of a pipe's first slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipeWord {
    /// The most packets that it holds.
    Capacity,
    /// The number of slots, which is a power of two, less one.
    Mask,
    /// The packets that it holds.
    Count,
    /// How many packets were ever read, wrapping.
    Head,
    /// How many were ever written, wrapping.
    Tail,
}

/// Where things are in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipeSlot {
    /// The bytes before the packet: the word, and padding.
    pub packet_offset: u64,
    /// The bytes from one slot to the next.
    pub size: u64,
}

impl PipeSlot {
    /// Every pipe has at least so many, which is room for its counters.
    pub const FEWEST: u64 = 8;

    /// The slot for packets of this size and alignment, in bytes.
    pub fn for_packet(size: u64, align: u64) -> Self {
        let packet_offset = align.max(4);
        Self { packet_offset, size: (packet_offset + size).next_multiple_of(packet_offset) }
    }
}

impl Layout {
    /// The element of a pipe of such packets.
    pub fn pipe_slot(packet: Self) -> Self {
        let PipeSlot { packet_offset, size } = PipeSlot::for_packet(packet.size(), packet.align());
        let fields = vec![word(), Field { offset: packet_offset, layout: packet }];
        named(SLOT, size, packet_offset, fields)
    }

    /// The packet, if this is the element of a pipe.
    pub fn packet(&self) -> Option<&Self> {
        match self {
            Self::Struct(slot) if slot.name == SLOT => slot.fields.get(1).map(|it| &it.layout),
            _ => None,
        }
    }

    /// A word in which kerngrad itself counts.
    pub fn tally() -> Self {
        named(TALLY, 4, 4, vec![word()])
    }

    /// Whether atomics on such elements only hand out slots, and so order no other memory.
    pub fn hands_out_slots(&self) -> bool {
        matches!(self, Self::Struct(layout) if [SLOT, TALLY].contains(&layout.name.as_str()))
    }
}

fn word() -> Field {
    Field { offset: 0, layout: Layout::of(Type::I32) }
}

fn named(name: &str, size: u64, align: u64, fields: Vec<Field>) -> Layout {
    let name = name.into();
    Layout::Struct(Arc::new(StructLayout { name, size, align, fields, is_union: false }))
}
