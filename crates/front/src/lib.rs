//! The front end of kerngrad: kernel source to structured IR.

mod builtins;
mod clang;
mod error;
mod lanes;
mod llvm;
mod lower;
mod source;
mod structure;

pub use error::Error;
use kerngrad_ir::{Diagnostic, Module};
pub use source::{Options, Source, Standard};

/// What could be read of a source, and why the rest could not.
#[derive(Clone, Debug)]
pub struct Reading {
    /// Every function that it holds calls only functions that it holds.
    pub module: Module,
    /// The kernels that are not in the module, by name, in source order.
    pub refused: Vec<(String, Diagnostic)>,
}

/// Reads OpenCL C. One kernel that cannot be translated is an error.
pub fn read_opencl(source: &Source, options: &Options) -> Result<Module, Error> {
    let Reading { module, refused } = read_opencl_kernels(source, options)?;
    match refused.into_iter().next() {
        Some((_, diagnostic)) => Err(Error::Refused { diagnostic, files: module.files }),
        None => Ok(module),
    }
}

/// Reads OpenCL C, setting aside the kernels that cannot be translated.
pub fn read_opencl_kernels(source: &Source, options: &Options) -> Result<Reading, Error> {
    let text = clang::compile_opencl(source, options)?;
    lower::read_llvm(&text, source.name())
        .map_err(|diagnostic| Error::Refused { diagnostic, files: vec![source.name().into()] })
}
