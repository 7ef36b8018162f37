//! Device-side enqueue.
//!
//! A front end writes [`QueueOp::Enqueue`]. Flattening turns such a kernel into an *outline*: one
//! function with an arm for each *stage*, the kernel itself (stage 0) and each block that it may
//! reach. A launch runs one arm. What a block is given passes through a private variable, its
//! *record*, so analyses that ignore the order of accesses see all that flows between the stages.
//!
//! An event is an `i64`: the number of rounds of children after which it has surely completed.

use std::sync::Arc;

use crate::{Function, Inst, Op};

/// What an [`Op::Queue`] does. `Post` and `Runs` stand only in an outline, and `Enqueue` only
/// before it is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum QueueOp {
    /// `(queue: i64, flags: i32, after: i64, range…, arguments…)`, giving a status and an event.
    /// It launches the function of this name over the [range](RANGE_WORDS), once the event `after`
    /// has completed. A size in bytes stands for each argument in local memory. A queue is the
    /// number of children that it has room for.
    Enqueue(Arc<str>),
    /// `(event: i64, status: i32)`: sets the status of a [user event](USER_EVENT).
    SetEvent,
    /// `(queue, flags, after, round: i64, record)`, giving a status: launches this stage with a
    /// copy of its record, after the children of earlier rounds and all of theirs.
    Post(u32),
    /// `(record, local arguments…)`, giving whether the launch is of this stage. The record then
    /// holds what was posted: the range, the bytes of each local argument, and the captured numbers.
    /// Stage 0 has no operands.
    Runs(u32),
}

/// A range is so many `i64`s: its dimensions, then three offsets, global sizes and local sizes.
pub const RANGE_WORDS: usize = 10;

/// The event that `create_user_event` gives. It is complete before any child starts.
pub const USER_EVENT: i64 = -2;

impl Function {
    /// The first instruction that enqueues a kernel, or else any that belongs to an outline.
    pub fn first_enqueue(&self) -> Option<Inst> {
        let insts = self.walk(self.body).into_iter();
        let queued = insts.filter(|&inst| matches!(self[inst].op, Op::Queue(_)));
        queued.min_by_key(|&inst| matches!(self[inst].op, Op::Queue(QueueOp::Runs(_))))
    }

    /// Whether the body has any [`Op::Queue`]. Its callees do not count.
    pub fn enqueues(&self) -> bool {
        self.first_enqueue().is_some()
    }
}
