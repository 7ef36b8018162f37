//! The derivative of several steps, through the library's recordings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use kerngrad::{Argument, Arguments, Device, Recording, RecordingDerivative, Request};

use crate::error::{Error, Result};
use crate::frame::{Content, Frame, Slot};
use crate::memory::Byte;
use crate::step::Step;

/// Every slot that the steps use is a named parameter, which each run replaces.
pub struct Recorded {
    steps: Vec<Step>,
    slots: BTreeSet<Slot>,
    request: Request,
    /// Another request, whose refusal holds for this one too.
    guard: Option<Request>,
    derivatives: Mutex<Vec<(Device, RecordingDerivative)>>,
}

/// The key by which a request and shadows know a slot.
pub fn key(slot: Slot) -> String {
    format!("#{slot}")
}

impl Recorded {
    pub fn new(steps: Vec<Step>, request: Request, guard: Option<Request>) -> Self {
        let slots = steps.iter().flat_map(|step| match step {
            Step::Clear(slot) => vec![*slot],
            Step::Copy { from, to } => vec![*from, *to],
            Step::Launch(call) => call.slots().collect(),
            _ => Vec::new(),
        });
        Self { slots: slots.collect(), steps, request, guard, derivatives: Mutex::default() }
    }

    pub fn arguments(&self, frame: &Frame<'_>) -> Arguments {
        self.slots.iter().fold(Arguments::new(), |all, &it| all.arg(key(it), frame.argument(it)))
    }

    /// How many steps the last derivative that was made computes again.
    pub fn replays(&self) -> Option<u64> {
        let derivatives = self.derivatives.lock().unwrap_or_else(PoisonError::into_inner);
        derivatives.last().map(|it| it.1.replays())
    }

    pub fn derivative(&self, frame: &Frame<'_>) -> Result<RecordingDerivative> {
        let mut derivatives = self.derivatives.lock().unwrap_or_else(PoisonError::into_inner);
        let device = frame.queue.device();
        if let Some((_, known)) = derivatives.iter().find(|it| it.0 == device) {
            return Ok(known.clone());
        }
        let recording = self.record(&stand_ins(frame)?)?;
        self.guard.iter().try_for_each(|guard| recording.derivative(guard).map(drop))?;
        let derivative = recording.derivative(&self.request)?;
        derivatives.push((device, derivative.clone()));
        Ok(derivative)
    }

    fn record(&self, frame: &Frame<'_>) -> Result<Recording> {
        let mut recording = Recording::new(frame.queue);
        let name =
            |&slot: &Slot| Ok((slot, recording.parameter(&key(slot), frame.argument(slot))?));
        let named: BTreeMap<Slot, Argument> = self.slots.iter().map(name).collect::<Result<_>>()?;
        for step in &self.steps {
            match step {
                Step::Clear(slot) => recording.fill(frame.buffer(*slot)?, Byte::default())?,
                Step::Copy { from, to } => {
                    recording.copy(frame.buffer(*from)?, frame.buffer(*to)?)?
                }
                Step::Launch(call) => {
                    let arguments = call.arguments(|slot| named[&slot].clone());
                    for slot in call.to_clear(frame, &arguments)? {
                        recording.fill(frame.buffer(slot)?, Byte::default())?;
                    }
                    recording.launch(&call.kernel, &call.range, &arguments)?;
                }
                _ => return Err(Error::internal("this step cannot be recorded")),
            }
        }
        Ok(recording)
    }
}

/// The same places, in buffers that own no scratch: the recording outlives this run.
#[expect(unsafe_code, reason = "a recording knows its buffers by their handles")]
fn stand_ins<'a>(frame: &Frame<'a>) -> Result<Frame<'a>> {
    let stand_in = |content: &Content| {
        let Content::Memory(buffer) = content else { return Ok(content.clone()) };
        // SAFETY: the memory is valid now, and no run touches it, since each replaces every slot.
        Ok(Content::Memory(unsafe { frame.queue.borrow(buffer.handle(), buffer.len()) }?))
    };
    let contents = frame.contents.iter().map(stand_in).collect::<Result<_>>()?;
    Ok(Frame { queue: frame.queue, contents })
}
