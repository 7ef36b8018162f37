//! The back end of kerngrad: IR to OpenCL C and CUDA C++.

mod target;

use kerngrad_ir::{Diagnostic, Function, Location};

pub use target::{Dialect, SubGroups, Target};

/// One source file that holds these flattened kernels, with their names and parameter order.
pub fn emit(_kernels: &[Function], _target: &Target) -> Result<String, Diagnostic> {
    Err(Diagnostic::new(Location::default(), "no source can be written yet"))
}
