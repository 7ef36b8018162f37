//! The steps of a prepared call.

#![expect(unsafe_code, reason = "the driver runs the caller's kernels unchecked")]

use std::sync::Arc;

use kerngrad::command::{Checked, check_launch};
use kerngrad::{Arguments, Derivative, ErrorAnalysis, ErrorReport, Matrix};
use pyo3::prelude::*;

use crate::error::Result;
use crate::frame::{Frame, Slot};
use crate::launch::Call;
use crate::recorded::Recorded;
use crate::tape::{Sweep, Tape};

/// What a derivative takes besides the arguments, each under the key of its variable.
#[derive(Default, FromPyObject)]
pub struct Shadows {
    seeds: Vec<(String, Slot)>,
    tangents: Vec<(String, Slot)>,
    results: Vec<(String, Slot)>,
}

impl Shadows {
    pub fn add_to(&self, mut arguments: Arguments, frame: &Frame<'_>) -> Arguments {
        for (key, slot) in &self.seeds {
            arguments = arguments.seed(key, frame.argument(*slot));
        }
        for (key, slot) in &self.tangents {
            arguments = arguments.tangent(key, frame.argument(*slot));
        }
        self.results.iter().fold(arguments, |all, (key, it)| all.result(key, frame.argument(*it)))
    }
}

pub enum Step {
    Clear(Slot),
    Copy { from: Slot, to: Slot },
    Launch(Arc<Call>),
    Derive(Arc<Call>, Derivative, Shadows),
    DeriveRecorded(Box<Recorded>, Shadows),
    Record(Arc<Call>, Derivative),
    RecordRecorded(Box<Recorded>),
    Reverse(Tape, Shadows),
    BoundErrors(Arc<Call>, Box<ErrorAnalysis>),
    Check(Arc<Call>, Vec<String>),
}

/// What a step gives that is in no slot.
pub enum Outcome {
    Matrix(Matrix),
    Tape(Tape),
    Errors(ErrorReport),
    Checked(Checked),
}

impl Step {
    /// Whether it may run the compiler at any run, and not only at the first.
    pub fn always_compiles(&self) -> bool {
        matches!(self, Self::Check(..) | Self::BoundErrors(..))
    }

    /// # Safety
    ///
    /// As for [`kerngrad::Kernel::launch`], with each launch.
    pub unsafe fn perform(&self, frame: &Frame<'_>) -> Result<Option<Outcome>> {
        let queue = frame.queue;
        // SAFETY: passed on. A tape holds its own scratch, and the package holds its inputs.
        unsafe {
            match self {
                Self::Clear(slot) => frame.clear(*slot)?,
                Self::Copy { from, to } => frame.copy(*from, *to)?,
                Self::Launch(call) => {
                    call.kernel.launch(queue, &call.range, &call.begin(frame)?)?
                }
                Self::Derive(call, derivative, shadows) => {
                    let arguments = shadows.add_to(call.begin(frame)?, frame);
                    if derivative.gives_matrix() {
                        let matrix = derivative.matrix(queue, &call.range, &arguments)?;
                        derivative.launch_into(&matrix, queue, &call.range, &arguments)?;
                        return Ok(Some(Outcome::Matrix(matrix)));
                    }
                    derivative.launch(queue, &call.range, &arguments)?;
                }
                Self::DeriveRecorded(recorded, shadows) => {
                    let arguments = shadows.add_to(recorded.arguments(frame), frame);
                    recorded.derivative(frame)?.launch(queue, &arguments)?;
                }
                Self::Record(call, derivative) => {
                    let tape = derivative.record(queue, &call.range, &call.begin(frame)?)?;
                    return Ok(Some(Outcome::Tape(Tape::new(Sweep::Launch(tape.into()), frame))));
                }
                Self::RecordRecorded(recorded) => {
                    let derivative = recorded.derivative(frame)?;
                    let tape = derivative.record(queue, &recorded.arguments(frame))?;
                    return Ok(Some(Outcome::Tape(Tape::new(
                        Sweep::Recording(tape.into()),
                        frame,
                    ))));
                }
                Self::Reverse(tape, shadows) => {
                    tape.reverse(&shadows.add_to(Arguments::new(), frame))?;
                }
                Self::BoundErrors(call, analysis) => {
                    let report = analysis.run(queue, &call.range, &call.begin(frame)?)?;
                    return Ok(Some(Outcome::Errors(report)));
                }
                Self::Check(call, flags) => {
                    let checked = check_launch(&call.kernel, queue, call.on_host(frame)?, flags)?;
                    return Ok(Some(Outcome::Checked(checked)));
                }
            }
        }
        Ok(None)
    }
}
