//! Derivatives that a kernel asks for itself, in Enzyme's spelling.

use kerngrad_ir::{Diagnostic, Function, Module};

pub fn expand_calls(_: &Module, _: &mut Function) -> Result<(), Diagnostic> {
    Ok(())
}
