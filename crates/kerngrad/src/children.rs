//! Kernels that enqueue others, which run as a plan.

use kerngrad_diff as diff;
use kerngrad_ir::{Diagnostic, Function};
use kerngrad_plan::Plan;
use kerngrad_runtime::{Arg, Geometry};

use crate::error::from_runtime;
use crate::files::Files;
use crate::programs::Programs;
use crate::{Queue, Result};

/// The launches of a kernel and its descendants.
pub(crate) struct Schedule {
    pub programs: Programs,
    pub plan: Plan,
}

impl Schedule {
    /// `None` if the kernel is a single launch.
    pub fn of(kernel: &Function) -> Result<Option<Self>, Diagnostic> {
        let schedule = kernel.enqueues().then(|| diff::enqueue::schedule(kernel)).transpose()?;
        Ok(schedule.map(|it| Self { programs: Programs::new(it.kernels), plan: it.plan }))
    }

    /// The kernels that a target's source has for this one.
    pub fn kernels(kernel: Function) -> Result<Vec<Function>, Diagnostic> {
        Ok(Self::of(&kernel)?.map_or(vec![kernel], |it| it.programs.kernels.to_vec()))
    }

    pub fn run(&self, queue: &Queue, args: &[Arg], on: &Geometry, files: Files<'_>) -> Result<()> {
        // Unlike a derivative, the kernel itself may be given one buffer twice.
        let mut plan = self.plan.clone();
        plan.bindings.iter_mut().for_each(|binding| binding.written = false);
        self.programs.on(queue, files)?.run(&plan, args, on, None).map(drop).map_err(from_runtime)
    }
}
