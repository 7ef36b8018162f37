//! The front end of kerngrad: kernel source to structured IR.

#![warn(missing_docs)]

mod builtins;
mod clang;
mod error;
mod lanes;
mod llvm;
mod lower;
mod mentions;
mod ptx;
mod reading;
mod source;
mod spirv;
mod structure;

pub use clang::clang_path;
pub use error::Error;
use kerngrad_ir::Module;
pub use lower::read_llvm;
pub use reading::{DeviceVariable, Reading};
pub use source::{MAX_SOURCE_BYTES, Options, Source, Standard};
pub use spirv::{MAX_SPIRV_BYTES, read_spirv};

/// The name of the last parameter of a kernel that uses the launch's dynamic shared memory.
pub const DYNAMIC_SHARED: &str = "dynamic_shared";

/// Reads OpenCL C. One kernel that cannot be translated is an error.
pub fn read_opencl(source: &Source, options: &Options) -> Result<Module, Error> {
    let Reading { module, refused, .. } = read_opencl_kernels(source, options)?;
    match refused.into_iter().next() {
        Some((_, diagnostic)) => Err(Error::Refused { diagnostic, files: module.files }),
        None => Ok(module),
    }
}

/// Reads OpenCL C, setting aside the kernels that cannot be translated.
pub fn read_opencl_kernels(source: &Source, options: &Options) -> Result<Reading, Error> {
    let has_partial_groups = options.standard.is_some_and(|it| it != Standard::Cl12);
    let reading = read_compiled(source, clang::compile_opencl(source, options)?)?;
    Ok(Reading { has_partial_groups, ..reading })
}

/// Reads the device code of CUDA C++, setting aside the kernels that cannot be translated.
pub fn read_cuda(source: &Source, options: &Options) -> Result<Reading, Error> {
    read_compiled(source, clang::compile_cxx(source, options, clang::Dialect::Cuda)?)
}

/// Reads SYCL's free-function kernels, setting aside those that cannot be translated.
pub fn read_sycl(source: &Source, options: &Options) -> Result<Reading, Error> {
    read_compiled(source, clang::compile_cxx(source, options, clang::Dialect::Sycl)?)
}

fn read_compiled(source: &Source, compiled: clang::Compiled) -> Result<Reading, Error> {
    let clang::Compiled { text, warnings, included, rules } = compiled;
    let mut reading = lower::read_llvm(&text, source.name())
        .map_err(|diagnostic| Error::Refused { diagnostic, files: vec![source.name().into()] })?;
    mentions::add_missing(&mut reading.module, rules);
    Ok(Reading { log: warnings, included, ..reading })
}
