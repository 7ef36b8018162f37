//! How Python writes down a call.

use kerngrad::ErrorRequest;
use pyo3::prelude::*;

use crate::error::Result;
use crate::frame::Slot;
use crate::guard::compile;
use crate::launch::Launch;
use crate::operation::Operation;
use crate::prepared::{Passing, Port, Prepared};
use crate::recorded::{Names, Recorded};
use crate::request::{Derivative, Request};
use crate::step::{Shadows, Step};
use crate::tape::Tape;
use crate::value;

/// Operands and results are passed in the order in which they are added.
#[pyclass(module = "kerngrad._native")]
#[derive(Default)]
pub struct Script(Prepared);

impl Script {
    fn slot(&mut self, scratch: Option<usize>) -> Slot {
        self.0.scratch.push(scratch);
        self.0.scratch.len() - 1
    }

    fn take_steps(
        &mut self,
        names: &Names,
        request: &Request,
        guard: Option<&Request>,
    ) -> Box<Recorded> {
        let steps = std::mem::take(&mut self.0.steps);
        Recorded::new(steps, names, request.0.clone(), guard.map(|it| it.0.clone())).into()
    }

    fn add_operand(&mut self, name: String, bytes: usize, passing: Passing) -> Slot {
        let slot = self.slot(None);
        self.0.operands.push(Port { slot, name, bytes, passing });
        slot
    }
}

#[pymethods]
impl Script {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn operand(&mut self, name: String, bytes: usize) -> Slot {
        self.add_operand(name, bytes, Passing::Memory)
    }

    fn value(&mut self, name: String, bytes: usize, dtype: Option<&str>) -> Slot {
        self.add_operand(name, bytes, Passing::Value(dtype.and_then(value::scalar)))
    }

    fn result(&mut self, name: String, bytes: usize, updates: Option<Slot>) -> Slot {
        let slot = self.slot(None);
        self.0.results.push(Port { slot, name, bytes, passing: Passing::Memory });
        self.0.updates.extend(updates.map(|operand| [slot, operand]));
        slot
    }

    fn scratch(&mut self, bytes: usize) -> Slot {
        self.slot(Some(bytes))
    }

    fn keep_distinct(&mut self, first: Slot, second: Slot) {
        self.0.distinct.push([first, second]);
    }

    fn sanitize(&mut self) {
        self.0.is_sanitized = true;
    }

    fn rehearse(&mut self, primal: &Operation) {
        self.0.rehearsal = Some(primal.0.clone());
    }

    fn clear(&mut self, slot: Slot) {
        self.0.steps.push(Step::Clear(slot));
    }

    fn copy(&mut self, source: Slot, target: Slot) {
        self.0.steps.push(Step::Copy { from: source, to: target });
    }

    fn launch(&mut self, launch: &Launch) {
        self.0.steps.push(Step::Launch(launch.0.clone()));
    }

    fn derive(&mut self, launch: &Launch, derivative: &Derivative, shadows: Shadows) {
        self.0.steps.push(Step::Derive(launch.0.clone(), derivative.0.clone(), shadows));
    }

    /// Replaces the steps so far by their derivative, which is refused if `guard` is.
    fn derive_steps(
        &mut self,
        names: Names,
        request: &Request,
        guard: Option<&Request>,
        shadows: Shadows,
    ) {
        self.0.steps = vec![Step::DeriveRecorded(self.take_steps(&names, request, guard), shadows)];
    }

    /// Replaces the steps so far by the first part of their split derivative.
    fn record_steps(&mut self, names: Names, request: &Request) {
        self.0.steps = vec![Step::RecordRecorded(self.take_steps(&names, request, None))];
    }

    fn record(&mut self, launch: &Launch, derivative: &Derivative) {
        self.0.steps.push(Step::Record(launch.0.clone(), derivative.0.clone()));
    }

    fn reverse(&mut self, tape: &Tape, shadows: Shadows) {
        self.0.steps.push(Step::Reverse(tape.clone(), shadows));
    }

    fn bound_errors(
        &mut self,
        py: Python<'_>,
        launch: &Launch,
        inexact: Vec<String>,
        of: Vec<String>,
    ) -> Result<()> {
        let request = ErrorRequest::new().of(of);
        let request = if inexact.is_empty() { request } else { request.inexact(inexact) };
        let analysis = compile(py, || Ok(launch.0.kernel.error_analysis(&request)?))?;
        self.0.steps.push(Step::BoundErrors(launch.0.clone(), analysis.into()));
        Ok(())
    }

    fn check(&mut self, launch: &Launch, flags: Vec<String>) {
        self.0.steps.push(Step::Check(launch.0.clone(), flags));
    }

    fn finish(&mut self) -> Operation {
        Operation(std::mem::take(&mut self.0).into())
    }
}
