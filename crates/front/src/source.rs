//! What is read, and how.

use std::path::{Path, PathBuf};

/// The most bytes of source text. What it includes does not count.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// Kernel source, from a file or from memory.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    path: Option<PathBuf>,
    /// Clang cannot read such a file itself.
    is_utf16: bool,
}

impl Source {
    /// Source held in memory. Messages call it `name`.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        let text: String = text.into();
        // Clang ends a line at a lone carriage return too.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.into(), text, path: None, is_utf16: false }
    }

    /// Source in UTF-8, or in UTF-16 with a byte-order mark. Comments may hold any bytes.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Self {
        let (unit, rest): (fn(_) -> _, _) = match bytes {
            [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
            [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
            _ => return Self::from_text(name, String::from_utf8_lossy(bytes)),
        };
        let units = Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit));
        Self { is_utf16: true, ..Self::from_text(name, String::from_utf16_lossy(&units)) }
    }

    /// Source in a file, whose quoted includes are looked for beside it first.
    pub fn from_file(path: impl AsRef<Path>) -> std::io::Result<Self> {
        let path = path.as_ref();
        let source = Self::from_bytes(path.to_string_lossy(), &std::fs::read(path)?);
        // A pipe cannot be read a second time.
        let can_reopen = path.is_file() && !path.starts_with("/dev");
        Ok(Self { path: can_reopen.then(|| path.to_owned()), ..source })
    }

    /// What messages call it: for a file, its path as given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// In UTF-8, with no byte-order mark, and with every line ending in `\n` alone.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file that it came from, unless that is a pipe or device, which cannot be read again.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The file, if clang can read it as it is. Clang passes a file's bare name on to itself, and
    /// takes `@NAME` there for a file of options.
    pub(crate) fn plain_file(&self) -> Option<&Path> {
        let is_plain = |name: &std::ffi::OsStr| !name.as_encoded_bytes().starts_with(b"@");
        self.path().filter(|path| !self.is_utf16 && path.file_name().is_some_and(is_plain))
    }
}

/// What a compiler's command line would say. All of it is part of a bundle's key in the cache.
#[derive(Clone, Debug, Default, Hash)]
pub struct Options {
    /// Macros, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The folders that are searched for included files, in order.
    pub include_dirs: Vec<PathBuf>,
    /// The name and text of each file that is included from memory.
    pub include_files: Vec<(String, String)>,
    /// Kernels as C++ names them, such as `ns::scale<float, 3>`. Templates are instantiated.
    pub registered_names: Vec<String>,
    /// By default 1.2, or 3.0 where the source names `__enzyme_` or needs collectives or C11's atomics.
    pub standard: Option<Standard>,
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standard {
    /// OpenCL C 1.2, which has no generic address space.
    Cl12,
    /// OpenCL C 2.0.
    Cl20,
    /// OpenCL C 3.0.
    Cl30,
}

impl Standard {
    /// As `-cl-std` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cl12 => "CL1.2",
            Self::Cl20 => "CL2.0",
            Self::Cl30 => "CL3.0",
        }
    }

    /// The value of `__OPENCL_VERSION__`.
    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Cl12 => 120,
            Self::Cl20 => 200,
            Self::Cl30 => 300,
        }
    }
}
