//! Forward and reverse differentiation of kerngrad's IR.

pub mod accumulate;
pub mod enzyme;
pub mod host;
pub mod index;
pub mod prepare;
mod request;
pub mod rules;

use kerngrad_ir::{Diagnostic, Function};
pub use request::{Derivative, Mode, Note, Request, Topic};

/// Differentiates a kernel that calls no other function.
pub fn differentiate(kernel: &Function, request: &Request) -> Result<Derivative, Diagnostic> {
    let _ = request.allows("");
    Err(Diagnostic::new(kernel.location, "differentiation is not available yet"))
}

/// The floating-point buffers that the kernel reads.
pub fn default_wrt(kernel: &Function) -> Vec<usize> {
    float_buffers(kernel, |effects| effects.reads)
}

/// The floating-point buffers that the kernel writes.
pub fn default_of(kernel: &Function) -> Vec<usize> {
    float_buffers(kernel, |effects| effects.writes)
}

fn float_buffers(kernel: &Function, test: fn(kerngrad_ir::Effects) -> bool) -> Vec<usize> {
    let accesses = kernel.walk(kernel.body).into_iter().map(|inst| &kernel[inst]);
    let mut found: Vec<usize> = accesses
        .filter(|inst| inst.op.accesses_memory() && test(inst.op.effects()))
        .filter_map(|inst| kernel.param_index(kernel.root(inst.args[0])))
        .collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// The names of the passes that may be switched off.
pub fn optional_passes() -> Vec<&'static str> {
    Vec::new()
}
