//! The languages that kerngrad writes.

use kerngrad_back as back;
use kerngrad_ir::{Diagnostic, Function};

/// A language in which kernels can be written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// OpenCL C 1.2 for any driver.
    OpenCl,
    /// CUDA C++ that includes no header, for NVRTC and nvcc.
    Cuda,
    /// kerngrad's intermediate representation, whose text may change between versions.
    Ir,
}

impl Target {
    pub(crate) fn emit(self, kernels: &[Function]) -> Result<String, Diagnostic> {
        match self {
            Self::OpenCl => back::emit(kernels, &back::Target::OPENCL),
            Self::Cuda => back::emit(kernels, &back::Target::CUDA),
            Self::Ir => Ok(Vec::from_iter(kernels.iter().map(Function::to_string)).join("\n")),
        }
    }
}
