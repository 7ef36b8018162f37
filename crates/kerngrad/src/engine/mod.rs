//! Enzyme as a second engine, to check derivatives against.
//!
//! The kernel is written as LLVM text for NVPTX, where Enzyme knows that work-items share memory
//! and what a barrier is. The user's plugin differentiates it, and the result is read back.

mod control;
mod expand;
mod plugin;
mod read;
mod spelling;
mod write;

use kerngrad_diff as diff;
use kerngrad_ir::{Diagnostic, Function, Location};

use crate::Request;

/// What makes the sweeps of a derivative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// kerngrad itself.
    #[default]
    Kerngrad,
    /// The LLVM plugin of Enzyme that the environment variable `KERNGRAD_ENZYME` names. It gives
    /// plain forward and reverse mode, for kernels whose derivatives need no heap.
    Enzyme,
}

impl Request {
    /// Chooses the engine. Arguments, seeds and results are the same for each.
    #[must_use]
    pub fn engine(mut self, engine: Engine) -> Self {
        self.is_foreign = engine != Engine::Kerngrad;
        self
    }
}

pub(crate) fn differentiate(
    kernel: &Function,
    request: &diff::Request,
) -> Result<diff::Derivative, Diagnostic> {
    diff::foreign::differentiate(kernel, request, |task| {
        let mut function = task.function.clone();
        expand::kernel(&mut function);
        let unit = write::unit(&function, task)?;
        let text = plugin::run(&unit.text, function.location)?;
        read::derivative(&text, &unit.externals, function.location)
    })
}

const USE_OWN: &str = "use kerngrad's own engine";

fn needs_heap(location: Location) -> Diagnostic {
    let message = "Enzyme's derivative keeps a loop's values on a heap, which devices do not have";
    Diagnostic::new(location, message)
        .with_help(format!("give the loop a small constant length, use forward mode, or {USE_OWN}"))
}
