//! A call for known shapes, which runs without the interpreter.

#![expect(unsafe_code, reason = "operands arrive as addresses, and kernels run unchecked")]

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use kerngrad::{Device, Handle, Queue, Scalar};

use crate::error::{Error, Result};
use crate::frame::{Content, Frame, Slot};
use crate::guard::{caught, lock, on_deep_stack};
use crate::step::{Outcome, Step};

/// A slot that the caller fills.
pub struct Port {
    pub slot: Slot,
    /// A phrase, such as "the tangent of `x`".
    pub name: String,
    pub bytes: usize,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Memory,
    /// With its type, if it is a single number.
    Value(Option<Scalar>),
}

#[derive(Default)]
pub struct Prepared {
    /// The bytes of each slot, if it is scratch memory.
    pub scratch: Vec<Option<usize>>,
    pub operands: Vec<Port>,
    pub results: Vec<Port>,
    /// Pairs of a result and the operand whose very memory it may be.
    pub updates: Vec<[Slot; 2]>,
    /// Pairs of operands that the library would take for one variable if they were one array. The
    /// second is copied then.
    pub distinct: Vec<[Slot; 2]>,
    pub steps: Vec<Step>,
    /// Whether the `cpu` device tests the bounds of every access.
    pub is_sanitized: bool,
    /// The primal, which takes the first of the operands and has no results. The `cpu` device runs
    /// it once with those tests, so that a wrong shape is an error and corrupts nothing.
    pub rehearsal: Option<Arc<Self>>,
    /// The devices for which a run has compiled all that the steps need.
    ready: Mutex<Vec<Device>>,
}

impl Prepared {
    /// Runs on the device's pointers. An operand that is passed by value points into the host.
    ///
    /// # Safety
    ///
    /// Each pointer must be valid for its bytes until the queue has done the work, and the kernels
    /// must keep the contract of [`kerngrad::Kernel::launch`].
    pub unsafe fn run_at(
        &self,
        queue: &Queue,
        operands: &[*mut c_void],
        results: &[*mut c_void],
    ) -> Result<()> {
        self.check_counts(operands.len(), results.len())?;
        let pairs = self.ports().zip(operands.iter().chain(results));
        // SAFETY: passed on.
        unsafe {
            let contents = pairs.map(|(port, &pointer)| port.at(queue, pointer));
            self.run(queue, contents.collect::<Result<_>>()?).map(drop)
        }
    }

    pub fn ports(&self) -> impl Iterator<Item = &Port> {
        self.operands.iter().chain(&self.results)
    }

    pub fn check_counts(&self, operands: usize, results: usize) -> Result<()> {
        let (given, due) = ([operands, results], [self.operands.len(), self.results.len()]);
        (given == due).then_some(()).ok_or_else(|| {
            Error::internal(format!("{given:?} operands and results stand for {due:?}"))
        })
    }

    /// `given` has the contents of the [`ports`](Self::ports).
    ///
    /// # Safety
    ///
    /// As for [`kerngrad::Kernel::launch`], with each launch.
    pub unsafe fn run(&self, queue: &Queue, given: Vec<Content>) -> Result<Option<Outcome>> {
        let sanitized = self.is_sanitized.then(|| queue.sanitized().ok()).flatten();
        let work = |given| {
            let frame = self.frame(sanitized.as_ref().unwrap_or(queue), given)?;
            // SAFETY: passed on.
            self.steps.iter().try_fold(None, |last, it| Ok(unsafe { it.perform(&frame) }?.or(last)))
        };
        let device = queue.device();
        if self.is_ready_for(&device) {
            return caught(|| work(given));
        }
        if let Some(primal) = &self.rehearsal
            && !primal.is_ready_for(&device)
            && let Ok(checked) = queue.sanitized()
        {
            let inputs = given[..primal.operands.len()].to_vec();
            // SAFETY: passed on.
            unsafe { primal.run(&checked, inputs) }.map_err(Error::blame_shapes)?;
        }
        let outcome = on_deep_stack(|| work(given))?;
        if !self.steps.iter().any(Step::always_compiles) {
            lock(&self.ready).push(device);
        }
        Ok(outcome)
    }

    fn is_ready_for(&self, device: &Device) -> bool {
        lock(&self.ready).contains(device)
    }

    fn frame<'a>(&self, queue: &'a Queue, given: Vec<Content>) -> Result<Frame<'a>> {
        let contents = self.scratch.iter().map(|bytes| match *bytes {
            Some(bytes) => Ok(Content::Memory(queue.scratch(bytes)?)),
            None => Ok(Content::Value(Vec::new())),
        });
        let mut frame = Frame { queue, contents: contents.collect::<Result<_>>()? };
        self.ports().zip(given).for_each(|(port, content)| frame.contents[port.slot] = content);
        self.check_overlaps(&frame)?;
        for &[first, second] in &self.distinct {
            if frame.overlap(first, second) {
                frame.separate(second)?;
            }
        }
        Ok(frame)
    }

    fn check_overlaps(&self, frame: &Frame<'_>) -> Result<()> {
        for result in &self.results {
            let clashes = |other: &&Port| {
                let pair = [result.slot, other.slot];
                other.slot != result.slot
                    && frame.overlap(pair[0], pair[1])
                    && !(self.updates.contains(&pair) && frame.coincide(pair[0], pair[1]))
            };
            if let Some(other) = self.ports().find(clashes) {
                let message = format!("the memory for {} overlaps {}", result.name, other.name);
                return Err(Error::usage(message, "give the output an array of its own"));
            }
        }
        Ok(())
    }
}

impl Port {
    /// # Safety
    ///
    /// As for [`Prepared::run_at`].
    pub unsafe fn at(&self, queue: &Queue, pointer: *mut c_void) -> Result<Content> {
        // SAFETY: passed on.
        Ok(unsafe {
            match self.passing {
                Passing::Memory => {
                    Content::Memory(queue.borrow(Handle::Pointer(pointer), self.bytes)?)
                }
                Passing::Value(_) => {
                    Content::Value(std::slice::from_raw_parts(pointer.cast(), self.bytes).into())
                }
            }
        })
    }
}
