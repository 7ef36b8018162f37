//! The simplifier of kerngrad.

mod inline;

use kerngrad_ir::{Diagnostic, Function, Module};

pub use inline::inline;

/// Inlines every call in `function` and simplifies it.
pub fn flatten(module: &Module, function: &Function) -> Result<Function, Diagnostic> {
    let mut flat = function.clone();
    inline::inline_calls(module, &mut flat)?;
    simplify(&mut flat);
    Ok(flat)
}

/// Simplifies `f` without changing any result.
pub fn simplify(f: &mut Function) {
    remove_dead_code(f);
}

/// Removes what no result depends on.
pub fn remove_dead_code(_f: &mut Function) {}
