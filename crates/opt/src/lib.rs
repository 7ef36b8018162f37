//! The simplifier of kerngrad.
//!
//! No pass changes a float result, turns a branch that gives floats into a selection, or runs an
//! access that could fault where the source would not have run it. The passes take the kernel to be
//! free of data races and its loops to end.

#![warn(missing_docs)]

mod atomics;
mod branches;
mod copies;
mod dead_code;
mod fold;
mod forward;
pub mod images;
mod indirect;
mod inline;
mod loops;
mod outline;
mod padding;
mod pipeline;
mod pointers;
mod predicate;
mod promote;
mod query;
mod restore;
pub mod trips;
mod variables;
mod warps;

use kerngrad_ir::{Diagnostic, Function, Module};

pub use fold::compute;
pub use indirect::pass_in_buffer;
pub use inline::inline;
pub use padding::{Partial, assume_whole_groups, pad_groups};
pub use pipeline::simplify;
pub use predicate::{Attendance, predicate};
pub use variables::hoist_variables;

/// Inlines every call in `function` and simplifies it.
///
/// Wherever it is possible, variables are then values, copies of bytes are typed loads and stores,
/// each access is a chain of offsets from a parameter or variable, counted loops are `For`, and
/// float atomics written as loops are single operations.
pub fn flatten(module: &Module, function: &Function) -> Result<Function, Diagnostic> {
    let mut flat = function.clone();
    inline::inline_calls(module, &mut flat)?;
    pointers::erase_spaces(&mut flat);
    simplify(&mut flat);
    outline::make(module, &mut flat)?;
    if flat.warps {
        warps::settle(module, &mut flat)?;
    }
    Ok(flat)
}

/// Removes instructions, results and carried values that nothing observable depends on, and writes
/// to private and local variables that are never read.
pub fn remove_dead_code(f: &mut Function) {
    dead_code::sweep(f);
}

/// Folds what a new constant has decided, and leaves the rest of the code as it is.
pub fn fold_constants(f: &mut Function) {
    pipeline::run(f, &pipeline::CLEAN_UP);
}
