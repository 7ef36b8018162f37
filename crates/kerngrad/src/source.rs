//! Kernel source, with the options that it is built with.

use std::path::{Path, PathBuf};

use kerngrad_front as front;

use crate::{Bundle, Error, ErrorKind, Result};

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

/// Source text and build options, from which a [`Bundle`] is built.
///
/// ```
/// let text = "kernel void scale(global float* x) { x[get_global_id(0)] *= FACTOR; }";
/// let bundle = kerngrad::Source::opencl(text).define("FACTOR", "2.0f").build()?;
/// assert!(bundle.kernel_names().eq(["scale"]));
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source {
    source: front::Source,
    options: front::Options,
}

impl Source {
    /// OpenCL C held in memory.
    pub fn opencl(text: impl Into<String>) -> Self {
        Self { source: front::Source::from_text("source.cl", text), options: Default::default() }
    }

    /// OpenCL C in a file, whose quoted includes are looked for beside it first.
    pub fn opencl_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let source = front::Source::from_file(path)
            .map_err(|cause| Error::usage(format!("cannot read `{}`: {cause}", path.display())))?;
        Ok(Self { source, options: Default::default() })
    }

    /// Defines a macro.
    #[must_use]
    pub fn define(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.options.defines.push(format!("{name}={value}"));
        self
    }

    /// Adds a folder in which to look for included files.
    #[must_use]
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.include_dirs.push(folder.into());
        self
    }

    /// Sets the language version: by default 1.2, or 3.0 where the source names `__enzyme_` or
    /// calls a collective.
    #[must_use]
    pub fn standard(mut self, standard: Standard) -> Self {
        self.options.standard = Some(match standard {
            Standard::Cl12 => front::Standard::Cl12,
            Standard::Cl20 => front::Standard::Cl20,
            Standard::Cl30 => front::Standard::Cl30,
        });
        self
    }

    /// Compiles the source with clang. No device is needed.
    ///
    /// A kernel that is valid but cannot be translated is an error only when it is asked for.
    pub fn build(&self) -> Result<Bundle> {
        let text = self.source.text().to_owned();
        match front::read_opencl_kernels(&self.source, &self.options) {
            Ok(reading) => Ok(Bundle::new(reading, text)),
            Err(front::Error::Refused { diagnostic, files }) => {
                Err(Files { paths: &files, main_text: &text }.refusal(diagnostic))
            }
            Err(front::Error::Rejected { log }) => {
                let message = format!("`{}` does not compile", self.source.name());
                Err(Error::new(ErrorKind::Build, message).with_log(log))
            }
            Err(error) => Err(Error::from_report(ErrorKind::Build, &error.to_string())),
        }
    }
}

/// The files that the IR's locations refer to.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    pub paths: &'a [String],
    pub main_text: &'a str,
}

impl Files<'_> {
    pub fn locate(self, location: kerngrad_ir::Location) -> Option<crate::Location> {
        let file = self.paths.get(location.file as usize).filter(|_| location.is_known())?;
        let line_of = |text: &str| text.lines().nth(location.line as usize - 1).map(str::to_owned);
        let text = if location.file == 0 {
            line_of(self.main_text)
        } else {
            // `#line` can name anything, and only a plain file is sure to end.
            let bytes = Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
            bytes.and_then(|bytes| line_of(&String::from_utf8_lossy(&bytes)))
        };
        let kerngrad_ir::Location { line, column, .. } = location;
        Some(crate::Location { file: file.clone(), line, column, text })
    }

    pub fn refusal(self, diagnostic: kerngrad_ir::Diagnostic) -> Error {
        let kerngrad_ir::Diagnostic { location, message, help } = diagnostic;
        let error = Error::new(ErrorKind::Refused, message).at(self.locate(location));
        help.into_iter().fold(error, Error::with_help)
    }
}
