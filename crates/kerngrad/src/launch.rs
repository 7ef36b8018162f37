//! One launch of a derivative, with its arguments checked and its variant still open.

use std::sync::Arc;

use kerngrad_diff as diff;
use kerngrad_runtime::{Arg, Geometry, Run};

use crate::error::from_runtime;
use crate::tuning::Switched;
use crate::variants::{Variant, Variants};
use crate::{Kernel, Queue, Result};

#[derive(Clone)]
pub(crate) struct Launch<'a> {
    /// The derivative's own, or the twin that [suits](Kernel::complete) this launch.
    pub kernel: Kernel,
    pub variants: &'a Variants,
    pub memory_budget: Option<u64>,
    /// The number of items that the request states.
    pub items: Option<u64>,
    pub queue: &'a Queue,
    pub geometry: Geometry,
    /// The kernel's own.
    pub args: Vec<Arg>,
}

impl Launch<'_> {
    pub fn variant(&self, switched: &Switched) -> Result<Arc<Variant>> {
        self.variants.for_launch(self, switched)
    }

    /// Queues the plan's `steps`, which take `shadows` unless the plan is split.
    pub fn start(&self, variant: &Variant, shadows: &[Arg]) -> Result<Run> {
        let program = variant.programs.on(self.queue, self.kernel.files())?;
        let args = [&self.args, shadows].concat();
        program.run(&variant.plan, &args, &self.geometry, self.memory_budget).map_err(from_runtime)
    }

    /// Queues the whole plan. `shadows` are its seeds and results.
    pub fn run_whole(&self, variant: &Variant, shadows: &[Arg]) -> Result<Run> {
        if variant.request.mode != diff::Mode::Split {
            return self.start(variant, shadows);
        }
        let mut run = self.start(variant, &[])?;
        run.resume(shadows).map_err(from_runtime)?;
        Ok(run)
    }
}
