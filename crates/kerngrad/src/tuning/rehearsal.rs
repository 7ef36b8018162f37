//! Timed launches that leave no trace: every buffer that a plan may write has a stand-in, which is
//! filled from the caller's before each run.

use std::time::Duration;

use kerngrad_plan::Plan;
use kerngrad_runtime::{self as runtime, Arg, Buffer};

use super::search::{Switched, Trials};
use crate::Result;
use crate::error::from_runtime;
use crate::launch::Launch;

pub(super) struct Rehearsal<'a> {
    launch: Launch<'a>,
    shadows: Vec<Arg>,
    /// Pairs of the caller's buffer and its stand-in.
    copies: Vec<(Buffer, Buffer)>,
}

impl<'a> Rehearsal<'a> {
    /// `plan` is any variant's: they all have the same bindings.
    pub fn new(launch: &Launch<'a>, shadows: &[Arg], plan: &Plan) -> runtime::Result<Self> {
        let mut copies: Vec<(Buffer, Buffer)> = Vec::new();
        let given = launch.args.iter().chain(shadows).zip(&plan.bindings);
        for buffer in given.filter_map(|(arg, binding)| arg.as_buffer().filter(|_| binding.written))
        {
            if !copies.iter().any(|(original, _)| original == buffer) {
                copies.push((buffer.clone(), launch.queue.0.allocate(buffer.bytes())?));
            }
        }
        // Replacing a buffer wherever it is passed keeps arguments that share it shared.
        let stand_in = |arg: &Arg| {
            let pair = copies.iter().find(|(original, _)| arg.as_buffer() == Some(original));
            pair.map_or_else(|| arg.clone(), |(_, copy)| copy.into())
        };
        let launch = Launch { args: launch.args.iter().map(stand_in).collect(), ..launch.clone() };
        let shadows = shadows.iter().map(stand_in).collect();
        Ok(Self { launch, shadows, copies })
    }
}

impl Trials for Rehearsal<'_> {
    fn fingerprint(&mut self, switched: &Switched) -> Result<u64> {
        Ok(self.launch.variant(switched)?.fingerprint())
    }

    fn time(&mut self, switched: &Switched) -> Result<Duration> {
        let variant = self.launch.variant(switched)?;
        let mut copies = self.copies.iter();
        copies.try_for_each(|(original, copy)| copy.copy_from(original)).map_err(from_runtime)?;
        self.launch.queue.time(|| self.launch.run_whole(&variant, &self.shadows).map(drop))
    }
}
