//! The vectoriser: C in which the work-items of a *gang* are the lanes of vectors.
//!
//! `lower` rewrites a fitted kernel until it has only scalars, and knows of a work-item only its
//! gang and its lane. `shape` then finds how each value differs between lanes, `segment` cuts the
//! kernel at its barriers, and `print` writes each segment as a loop over the group's gangs.

mod gangs;
mod lower;
mod print;
mod segment;
mod shape;

use kerngrad_ir::{Diagnostic, Function};

use crate::Target;
use crate::prelude::Prelude;
use gangs::Gangs;

/// One C file that holds these flattened kernels. With `checked`, the paths that their locations
/// refer to, an access out of bounds ends the launch with a report.
pub fn emit_c(kernels: &[Function], checked: Option<&[String]>) -> Result<String, Diagnostic> {
    let lanes = gangs::width(kernels);
    let (mut prelude, mut definitions) = (Prelude::new(Target::C), Vec::new());
    for kernel in kernels {
        if !kernel.is_kernel {
            let error = Diagnostic::new(kernel.location, "only kernels can be written in C");
            return Err(error.with_help("differentiate a kernel that calls this function"));
        }
        let lowered = lower::lower(kernel, Gangs::of(kernel, lanes), checked)?;
        definitions.push(print::kernel(&lowered, &mut prelude));
    }
    let preamble = include_str!("preamble.h").replace("$LANES", &lanes.to_string());
    Ok(format!("{preamble}\n{}", prelude.file(definitions)))
}
