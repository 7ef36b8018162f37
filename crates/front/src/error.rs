//! Why source could not be read.

use std::path::PathBuf;

use kerngrad_ir::Diagnostic;

use crate::clang::{MAX_OUTPUT_BYTES, OLDEST_VERSION, TIME_VARIABLE};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "clang was not found on PATH\n\
         help: install clang {OLDEST_VERSION} or newer, or set KERNGRAD_CLANG to its path"
    )]
    ClangMissing,
    #[error(
        "cannot run `{}` as clang: {cause}\n\
         help: set KERNGRAD_CLANG to the path of clang {OLDEST_VERSION} or newer",
        .path.display()
    )]
    ClangUnusable { path: PathBuf, cause: String },
    #[error(
        "`{}` is clang {version}, which is too old\n\
         help: install clang {OLDEST_VERSION} or newer, or set KERNGRAD_CLANG to its path",
        .path.display()
    )]
    ClangTooOld { path: PathBuf, version: u32 },
    /// `log` is what clang said before its stack trace.
    #[error(
        "`{}` crashed while reading the source\n{log}help: {help}",
        .path.display()
    )]
    ClangCrashed { path: PathBuf, log: String, help: &'static str },
    #[error(
        "`{}` did not finish in {seconds} seconds\n\
         help: look for a macro or an include that expands without end, or set {TIME_VARIABLE} higher",
        .path.display()
    )]
    ClangHung { path: PathBuf, seconds: u64 },
    #[error(
        "`{}` wrote over {} MiB for this source\n\
         help: look for a macro or an include that expands without end, or split the file",
        .path.display(), MAX_OUTPUT_BYTES >> 20
    )]
    ClangFlooded { path: PathBuf },
    #[error(
        "cannot write the files that clang is to include: {cause}\n\
         help: set TMPDIR to a folder that can be written"
    )]
    NoWorkspace { cause: String },
    #[error(
        "`{name}` cannot be the name of an included file\n\
         help: use a relative path without `..`"
    )]
    BadIncludeName { name: String },
    /// The source has errors. `log` is clang's own report.
    #[error("{}", .log.trim_end())]
    Rejected { log: String },
    /// The source is valid, but cannot be translated. The location refers to `files`.
    #[error("{diagnostic}")]
    Refused { diagnostic: Diagnostic, files: Vec<String> },
}
