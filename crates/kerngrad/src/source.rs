//! Kernel source, with the options that it is built with.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use kerngrad_front::{self as front, Reading};

use crate::bundle::Contents;
use crate::files::Files;
use crate::{Bundle, Error, ErrorKind, Language, Result, Standard, cache};

/// Source text or SPIR-V, and build options, from which a [`Bundle`] is built.
///
/// ```
/// let text = r#"#include "factor.h"
///     kernel void scale(global float* x) { x[get_global_id(0)] *= FACTOR + OFFSET; }"#;
/// let source = kerngrad::Source::opencl(text).include_file("factor.h", "#define FACTOR 2.0f");
/// let bundle = source.define("OFFSET", 1).build()?;
/// assert!(bundle.kernel_names().eq(["scale"]));
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Debug, Hash)]
pub struct Source {
    pub(crate) language: Language,
    name: String,
    pub(crate) bytes: Vec<u8>,
    /// A file that can be read again.
    pub(crate) path: Option<PathBuf>,
    pub(crate) options: front::Options,
}

impl Source {
    /// Text or bytes held in memory.
    pub fn new(language: Language, contents: impl Into<Vec<u8>>) -> Self {
        let name = format!("source.{}", language.ending());
        Self { language, name, bytes: contents.into(), path: None, options: Default::default() }
    }

    /// OpenCL C held in memory.
    pub fn opencl(text: impl Into<String>) -> Self {
        Self::new(Language::OpenCl, text.into())
    }

    /// CUDA C++ held in memory.
    pub fn cuda(text: impl Into<String>) -> Self {
        Self::new(Language::Cuda, text.into())
    }

    /// SYCL held in memory.
    pub fn sycl(text: impl Into<String>) -> Self {
        Self::new(Language::Sycl, text.into())
    }

    /// A SPIR-V module held in memory. It takes no options, and needs no clang.
    pub fn spirv(module: impl Into<Vec<u8>>) -> Self {
        Self::new(Language::SpirV, module)
    }

    /// A file in the language that [its ending](Language::of_path) stands for.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let language = Language::of_path(&path).ok_or_else(|| {
            Error::usage(format!("the language of `{}` is not known", path.as_ref().display()))
                .with_help("give it the ending .cl, .cu, .cpp or .spv, or name its language")
        })?;
        Self::file_in(language, path)
    }

    /// A file, whose quoted includes are looked for beside it first.
    pub fn file_in(language: Language, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (mut bytes, too_many) = (Vec::new(), language.max_bytes() as u64 + 1);
        let read = File::open(path).and_then(|file| file.take(too_many).read_to_end(&mut bytes));
        read.map_err(|cause| unreadable(path, &cause))?;
        let source = Self::new(language, bytes).named(path.to_string_lossy());
        // A pipe cannot be read a second time.
        let can_reopen = path.is_file() && !path.starts_with("/dev");
        Ok(Self { path: can_reopen.then(|| path.into()), ..source })
    }

    /// OpenCL C in a file, whatever its ending.
    pub fn opencl_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::file_in(Language::OpenCl, path)
    }

    /// Sets what messages call source that is held in memory.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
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

    /// Supplies the text that `#include "name"` finds before any of those folders. The name is a
    /// relative path, and a later text replaces an earlier one of that name.
    #[must_use]
    pub fn include_file(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        self.options.include_files.retain(|(other, _)| *other != name);
        self.options.include_files.push((name, text.into()));
        self
    }

    /// Names a kernel as C++ does, such as `ns::scale<float, 3>`. A template is instantiated, and
    /// [`Bundle::kernel`] takes the same spelling.
    #[must_use]
    pub fn register(mut self, name: impl Into<String>) -> Self {
        self.options.registered_names.push(name.into());
        self
    }

    /// Sets the version of OpenCL C: by default 1.2, or 3.0 where the source names `__enzyme_` or
    /// calls a collective.
    #[must_use]
    pub fn standard(mut self, standard: Standard) -> Self {
        self.options.standard = Some(standard.lower());
        self
    }

    /// Compiles the source, or finds it in the cache on disk. No device is needed.
    ///
    /// A kernel that is valid but cannot be translated is an error only when it is asked for.
    pub fn build(&self) -> Result<Bundle> {
        let limit = self.language.max_bytes();
        if self.bytes.len() > limit {
            let message =
                format!("`{}` is larger than the limit of {} MiB", self.name, limit >> 20);
            return Err(Error::new(ErrorKind::Refused, message)
                .with_help("split it, or pass its tables to the kernel as buffers"));
        }
        cache::source(self, || self.compile()).map(Bundle::new)
    }

    fn compile(&self) -> Result<Contents> {
        let text = self.text()?;
        let include_files = self.options.include_files.clone();
        let files = |paths| Files { paths, main_text: text.text(), include_files: &include_files };
        match self.read(&text) {
            Ok(reading) => Ok(Contents { reading, text: text.text().into(), include_files }),
            Err(front::Error::Refused { diagnostic, files: paths }) => {
                Err(files(&paths).refusal(diagnostic))
            }
            Err(front::Error::Rejected { log }) => {
                let message = format!("`{}` does not compile", self.name);
                Err(Error::new(ErrorKind::Build, message).with_log(log))
            }
            Err(error) => Err(Error::from_report(ErrorKind::Build, &error.to_string())),
        }
    }

    fn read(&self, text: &front::Source) -> Result<Reading, front::Error> {
        match self.language {
            Language::OpenCl => front::read_opencl_kernels(text, &self.options),
            Language::SpirV => front::read_spirv(&self.bytes, &self.name),
            Language::Cuda => front::read_cuda(text, &self.options),
            Language::Sycl => front::read_sycl(text, &self.options),
        }
    }

    /// What clang reads, and messages quote.
    fn text(&self) -> Result<front::Source> {
        match (self.language, &self.path) {
            (Language::SpirV, _) => Ok(front::Source::from_text(&self.name, "")),
            (_, Some(path)) => front::Source::from_file(path).map_err(|it| unreadable(path, &it)),
            _ => Ok(front::Source::from_bytes(&self.name, &self.bytes)),
        }
    }
}

fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    Error::usage(format!("cannot read `{}`: {cause}", path.display()))
}
