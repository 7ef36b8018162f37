//! The derivative of a recording, as the caller launches it.

use std::fmt;
use std::sync::Arc;

use super::bind;
use super::run::Run;
use super::script::Script;
use super::strategy::Strategy;
use crate::{Arguments, Error, Mode, Parameter, Queue, Request, Result};

/// The derivative of a [`Recording`](crate::Recording). Clones are cheap.
///
/// Its launches take seeds, results, and any replacements of the recording's parameters, all under
/// the names of those parameters.
#[derive(Clone)]
pub struct RecordingDerivative(Arc<Strategy>);

impl RecordingDerivative {
    pub(super) fn new(script: &Script, request: &Request, queue: &Queue) -> Result<Self> {
        Strategy::new(script, request, queue).map(|strategy| Self(Arc::new(strategy)))
    }

    /// What a launch reads, as for [one kernel](crate::Derivative::seeds).
    pub fn seeds(&self) -> &[Parameter] {
        &self.0.goal.seeds
    }

    /// What a launch writes, as for [one kernel](crate::Derivative::results).
    pub fn results(&self) -> &[Parameter] {
        &self.0.goal.results
    }

    /// How many steps a launch computes again, all repeats counted, to stay within its
    /// [memory budget](Request::memory_budget).
    pub fn replays(&self) -> u64 {
        self.0.replays()
    }

    /// Queues the whole derivative; in split mode, both of its parts.
    ///
    /// # Safety
    ///
    /// As for [`Recording::run`](crate::Recording::run).
    #[expect(unsafe_code, reason = "the driver runs the caller's kernels unchecked")]
    pub unsafe fn launch(&self, queue: &Queue, arguments: &Arguments) -> Result<()> {
        let mut run = self.prepare(queue, arguments)?;
        let ports = bind::ports(&self.0, &run.primal.homes, arguments)?;
        if self.0.goal.is_forward() {
            return run.forward(ports);
        }
        run.first_sweep()?;
        run.reverse(ports)
    }

    /// Queues the primal of a [split](Mode::Split) derivative, which keeps what the reverse sweep
    /// will need. It takes no seeds or results yet.
    ///
    /// # Safety
    ///
    /// As for [`Recording::run`](crate::Recording::run).
    #[expect(unsafe_code, reason = "the driver runs the caller's kernels unchecked")]
    pub unsafe fn record(&self, queue: &Queue, arguments: &Arguments) -> Result<RecordingTape> {
        if self.0.goal.mode != Mode::Split {
            return Err(Error::usage("only a derivative in split mode can be recorded"));
        }
        let mut run = self.prepare(queue, arguments)?;
        run.first_sweep().map(|()| RecordingTape(run))
    }

    fn prepare(&self, queue: &Queue, arguments: &Arguments) -> Result<Run> {
        let homes = bind::homes(&self.0.script, &self.0.goal.signature, arguments)?;
        Ok(Run::new(&self.0, queue, homes))
    }
}

impl fmt::Debug for RecordingDerivative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordingDerivative")
            .field("steps", &self.0.script.steps.len())
            .field("mode", &self.0.goal.mode)
            .finish_non_exhaustive()
    }
}

/// What one [recorded](RecordingDerivative::record) run has kept. Dropping it frees that memory.
pub struct RecordingTape(Run);

impl RecordingTape {
    /// Queues the reverse sweep, using only the seeds and results of `arguments`. It may be called
    /// again with others.
    ///
    /// # Safety
    ///
    /// The sweep may read the recording's buffers again, indices included: they must hold what the
    /// recorded run left in them.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernels unchecked")]
    pub unsafe fn reverse(&mut self, arguments: &Arguments) -> Result<()> {
        let ports = bind::ports(&self.0.strategy, &self.0.primal.homes, arguments)?;
        self.0.reverse(ports)
    }
}

impl fmt::Debug for RecordingTape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RecordingTape").field(&RecordingDerivative(self.0.strategy.clone())).finish()
    }
}
