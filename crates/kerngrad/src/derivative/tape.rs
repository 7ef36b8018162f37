//! The two parts of a split derivative, launched one at a time.

use std::fmt;
use std::sync::Arc;

use kerngrad_diff as diff;
use kerngrad_runtime::{Arg, Run};

use super::Derivative;
use crate::error::from_runtime;
use crate::tuning::Switched;
use crate::variants::Variant;
use crate::{Arguments, Error, Kernel, Queue, Range, Result};

impl Derivative {
    /// Queues the primal of a [split](crate::Mode::Split) derivative, which keeps what the reverse sweep
    /// will need. Only the kernel's own arguments are used.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch).
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn record(
        &self,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<Tape> {
        if !self.is_split() {
            return Err(Error::usage("only a derivative in split mode can be recorded"));
        }
        let launch = self.prepare(queue, range, arguments)?;
        let variant = self.choose(&launch, launch.variant(&Switched::new())?, None)?;
        let run = launch.start(&variant, &[]).inspect(|run| self.measure(run))?;
        Ok(Tape { derivative: self.clone(), kernel: launch.kernel, variant, run })
    }

    fn is_split(&self) -> bool {
        self.0.variants.asked.request.mode == diff::Mode::Split
    }

    fn resume(&self, run: &mut Run, seeds_and_results: &[Arg]) -> Result<()> {
        run.resume(seeds_and_results).map(|()| self.measure(run)).map_err(from_runtime)
    }
}

/// What one [recorded](Derivative::record) launch has kept. Dropping it frees that memory.
pub struct Tape {
    derivative: Derivative,
    kernel: Kernel,
    variant: Arc<Variant>,
    run: Run,
}

impl Tape {
    /// Queues the reverse sweep, using only the seeds and results of `arguments`. It may be called
    /// again with others.
    ///
    /// # Safety
    ///
    /// The sweep may read the kernel's buffers again, indices included: they must hold what the
    /// recorded launch left in them.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn reverse(&mut self, arguments: &Arguments) -> Result<()> {
        let shadows = self.derivative.seeds_and_results(&self.kernel, &self.variant, arguments)?;
        self.derivative.resume(&mut self.run, &shadows)
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tape").field("derivative", &self.derivative).finish_non_exhaustive()
    }
}
