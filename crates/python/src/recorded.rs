//! The derivative of several steps, through the library's recordings.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kerngrad::{Argument, Arguments, Device, Recording, RecordingDerivative, Request};

use crate::error::{Error, Result};
use crate::frame::{Content, Frame, Slot};
use crate::guard::lock;
use crate::memory::Byte;
use crate::step::Step;

/// The keys by which a request, shadows and messages know slots.
pub type Names = BTreeMap<Slot, String>;

/// Every slot that the steps use is a named parameter, which each run replaces.
pub struct Recorded {
    steps: Vec<Step>,
    names: Names,
    request: Request,
    /// Another request, whose refusal holds for this one too.
    guard: Option<Request>,
    derivatives: Mutex<Vec<(Device, RecordingDerivative)>>,
}

impl Recorded {
    /// The slots that are not `named` get their numbers for names.
    pub fn new(steps: Vec<Step>, named: &Names, request: Request, guard: Option<Request>) -> Self {
        let slots = steps.iter().flat_map(|step| match step {
            Step::Clear(slot) => vec![*slot],
            Step::Copy { from, to } => vec![*from, *to],
            Step::Launch(call) => call.slots().collect(),
            _ => Vec::new(),
        });
        let name = |slot| named.get(&slot).cloned().unwrap_or_else(|| format!("#{slot}"));
        let names = slots.map(|slot| (slot, name(slot))).collect();
        Self { steps, names, request, guard, derivatives: Mutex::default() }
    }

    pub fn arguments(&self, frame: &Frame<'_>) -> Arguments {
        let names = self.names.iter();
        names.fold(Arguments::new(), |all, (&slot, name)| all.arg(name, frame.argument(slot)))
    }

    /// How many steps the last derivative that was made computes again.
    pub fn replays(&self) -> Option<u64> {
        lock(&self.derivatives).last().map(|it| it.1.replays())
    }

    pub fn derivative(&self, frame: &Frame<'_>) -> Result<RecordingDerivative> {
        let (mut derivatives, device) = (lock(&self.derivatives), frame.queue.device());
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
        let mut named = BTreeMap::<Slot, Argument>::new();
        for (&slot, name) in &self.names {
            named.insert(slot, recording.parameter(name, frame.argument(slot))?);
        }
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
