//! What is read, and how.

use std::path::{Path, PathBuf};

/// Kernel source, from a file or from memory.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    path: Option<PathBuf>,
}

impl Source {
    /// Source held in memory. Messages call it `name`.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        let text: String = text.into();
        let text = text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text);
        Self { name: name.into(), text, path: None }
    }

    /// Source in a file, whose quoted includes are looked for beside it first.
    pub fn from_file(path: impl AsRef<Path>) -> std::io::Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path)?;
        let source = Self::from_text(path.to_string_lossy(), String::from_utf8_lossy(&bytes));
        // A pipe cannot be read a second time.
        let can_reopen = path.is_file() && !path.starts_with("/dev");
        Ok(Self { path: can_reopen.then(|| path.to_owned()), ..source })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Options {
    /// Macros, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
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
    Cl12,
    Cl20,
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
