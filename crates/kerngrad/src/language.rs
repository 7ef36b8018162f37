//! The languages that kerngrad reads.

use std::path::Path;

use kerngrad_front as front;

/// The language of a [`Source`](crate::Source).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// OpenCL C
    OpenCl,
    /// CUDA C++
    Cuda,
    /// SYCL's free-function kernels
    Sycl,
    /// A SPIR-V module of the kernel flavour
    SpirV,
}

impl Language {
    /// The language that a file's ending stands for: `.cl`, `.cu`, `.cpp` or `.spv`.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        let ending = path.as_ref().extension()?;
        let all = [Self::OpenCl, Self::Cuda, Self::Sycl, Self::SpirV];
        all.into_iter().find(|language| ending.eq_ignore_ascii_case(language.ending()))
    }

    pub(crate) fn max_bytes(self) -> usize {
        if self == Self::SpirV { front::MAX_SPIRV_BYTES } else { front::MAX_SOURCE_BYTES }
    }

    pub(crate) fn ending(self) -> &'static str {
        match self {
            Self::OpenCl => "cl",
            Self::Cuda => "cu",
            Self::Sycl => "cpp",
            Self::SpirV => "spv",
        }
    }
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Standard {
    /// OpenCL C 1.2
    Cl12,
    /// OpenCL C 2.0
    Cl20,
    /// OpenCL C 3.0
    Cl30,
}

impl Standard {
    /// The one that `-cl-std` spells so.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::Cl12, Self::Cl20, Self::Cl30];
        all.into_iter().find(|standard| standard.lower().name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn lower(self) -> front::Standard {
        match self {
            Self::Cl12 => front::Standard::Cl12,
            Self::Cl20 => front::Standard::Cl20,
            Self::Cl30 => front::Standard::Cl30,
        }
    }
}
