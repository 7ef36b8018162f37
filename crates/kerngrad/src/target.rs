//! The languages that kerngrad writes.

use kerngrad_back as back;
use kerngrad_ir::{Diagnostic, Function};

use crate::{Error, Result};

/// A language in which kernels can be written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// OpenCL C 1.2 for any driver.
    OpenCl,
    /// CUDA C++ that includes no header, for NVRTC and nvcc.
    Cuda,
    /// SYCL 2020, with a function in the namespace `kerngrad` that queues each kernel.
    Sycl,
    /// kerngrad's intermediate representation. Its first line gives the version of the text.
    Ir,
    /// A SPIR-V 1.0 module for `clCreateProgramWithIL`. It is not text, so only `emit_bytes` gives it.
    SpirV,
    /// Vectorised C for clang or GCC, with a function that runs each kernel under OpenMP.
    C,
}

impl Target {
    pub(crate) fn emit(self, kernels: &[Function]) -> Result<Vec<u8>, Diagnostic> {
        let source = |target| back::emit(kernels, &target).map(String::into_bytes);
        match self {
            Self::OpenCl => source(back::Target::OPENCL),
            Self::Cuda => source(back::Target::CUDA),
            Self::Sycl => source(back::Target::SYCL),
            Self::C => source(back::Target::C),
            Self::SpirV => back::emit_spirv(kernels, &back::Target::OPENCL),
            Self::Ir => {
                Ok(Vec::from_iter(kernels.iter().map(Function::to_string)).join("\n").into())
            }
        }
    }

    /// What `emit` writes in this language, if that is text.
    pub(crate) fn text(self, emit: impl FnOnce() -> Result<Vec<u8>>) -> Result<String> {
        String::from_utf8(emit()?).map_err(|_| {
            Error::usage(format!("the target `{self:?}` is not text")).with_help("use `emit_bytes`")
        })
    }
}
