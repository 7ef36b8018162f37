//! Buffers that a kernel only adds to. Each thread but the first adds to a copy of its own, without
//! atomics, and the copies are added to the buffer when the launch is over.

use std::ops::AddAssign;

use super::abi::{self, ALIGN, Argument, Parameter};
use super::memory::Block;
use super::threads::Threads;

/// Clearing and adding so many bytes of a copy take about as long as one atomic addition.
const BYTES_PER_ATOMIC: usize = 32;
/// The most that the copies of one launch take together.
const MAX_BYTES: usize = 1 << 30;

struct Sum {
    argument: usize,
    /// Where the copy is in a thread's workspace.
    offset: usize,
    is_double: bool,
}

pub struct Sums {
    sums: Vec<Sum>,
    /// The bytes of a workspace with the copies.
    pub end: usize,
}

impl Sums {
    /// Chooses the buffers for which copies beat atomics, and places those from `start` on.
    pub fn choose(
        (parameters, arguments): (&[Parameter], &[Argument]),
        items: usize,
        threads: usize,
        start: usize,
    ) -> Self {
        let (mut sums, mut end) = (Vec::new(), start);
        for (index, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
            let saved = items.saturating_mul(parameter.additions * BYTES_PER_ATOMIC);
            let pays = argument.bytes.saturating_mul(threads - 1) <= saved;
            let fits = (end - start + argument.bytes).saturating_mul(threads - 1) <= MAX_BYTES;
            let is_sum = parameter.kind == abi::BUFFER && parameter.bytes != 0;
            let is_apart = || arguments.iter().filter(|it| overlap(it, argument)).count() == 1;
            if is_sum && pays && fits && is_apart() {
                sums.push(Sum { argument: index, offset: end, is_double: parameter.bytes == 8 });
                end += argument.bytes.next_multiple_of(ALIGN);
            }
        }
        Self { sums, end }
    }

    /// The arguments of the thread with this `workspace`, or of the first, which has no copies.
    pub fn arguments(&self, shared: &[Argument], workspace: Option<&Block>) -> Vec<Argument> {
        let mut own = shared.to_vec();
        for sum in &self.sums {
            let argument = &mut own[sum.argument];
            argument.is_alone = true;
            if let Some(workspace) = workspace {
                assert!(workspace.bytes >= self.end);
                argument.address = workspace.start().wrapping_add(sum.offset).cast();
                // SAFETY: the copy is within the workspace, which is this thread's.
                unsafe { argument.address.write_bytes(0, argument.bytes) };
            }
        }
        own
    }

    /// # Safety
    /// The launch must be over, and each workspace must have been given to [`Self::arguments`].
    pub unsafe fn add_up(&self, arguments: &[Argument], workspaces: &[&Block], threads: &Threads) {
        for sum in self.sums.iter().filter(|_| !workspaces.is_empty()) {
            let buffer = &arguments[sum.argument];
            threads.in_pieces(buffer.bytes, |piece| {
                let (buffer, add) = (buffer, if sum.is_double { add::<f64> } else { add::<f32> });
                for workspace in workspaces {
                    let to = buffer.address.cast::<u8>().wrapping_add(piece.start);
                    let from = workspace.start().wrapping_add(sum.offset + piece.start);
                    // SAFETY: the piece is within both, and no other thread has it.
                    unsafe { add(to, from, piece.len()) };
                }
            });
        }
    }
}

fn overlap(a: &Argument, b: &Argument) -> bool {
    let (a_start, b_start) = (a.address.addr(), b.address.addr());
    a_start.max(b_start) < (a_start + a.bytes).min(b_start + b.bytes)
}

/// # Safety
/// Both must reach so many bytes.
unsafe fn add<T: AddAssign>(to: *mut u8, from: *const u8, bytes: usize) {
    for index in 0..bytes / size_of::<T>() {
        // SAFETY: passed on.
        unsafe {
            let to = to.cast::<T>().add(index);
            let mut sum = to.read_unaligned();
            sum += from.cast::<T>().add(index).read();
            to.write_unaligned(sum);
        }
    }
}
