//! Why source could not be read.

use std::path::PathBuf;

use kerngrad_ir::Diagnostic;

use crate::clang::{MAX_OUTPUT_BYTES, OLDEST_VERSION, TIME_VARIABLE};

/// Why no kernel of a source could be read. Each message but the last two ends in a line of help.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// `KERNGRAD_CLANG` is not set, and `PATH` has no clang.
    #[error(
        "clang was not found on PATH\n\
         help: install clang {OLDEST_VERSION} or newer, or set KERNGRAD_CLANG to its path"
    )]
    ClangMissing,
    /// The program does not start, or does not answer as clang does.
    #[error(
        "cannot run `{}` as clang: {cause}\n\
         help: set KERNGRAD_CLANG to the path of clang {OLDEST_VERSION} or newer",
        .path.display()
    )]
    ClangUnusable {
        /// The program that was tried.
        path: PathBuf,
        /// What went wrong, as a phrase.
        cause: String,
    },
    /// The front end cannot read what this clang writes.
    #[error(
        "`{}` is clang {version}, which is too old\n\
         help: install clang {OLDEST_VERSION} or newer, or set KERNGRAD_CLANG to its path",
        .path.display()
    )]
    ClangTooOld {
        /// The program that was found.
        path: PathBuf,
        /// Its major version.
        version: u32,
    },
    /// Clang died, and gave no verdict on the source.
    #[error(
        "`{}` crashed while reading the source\n{log}help: {help}",
        .path.display()
    )]
    ClangCrashed {
        /// The program that was run.
        path: PathBuf,
        /// What it said before its stack trace.
        log: String,
        /// The way out.
        help: &'static str,
    },
    /// Clang ran past its time limit, and was ended.
    #[error(
        "`{}` did not finish in {seconds} seconds\n\
         help: look for a macro or an include that expands without end, or set {TIME_VARIABLE} higher",
        .path.display()
    )]
    ClangHung {
        /// The program that was run.
        path: PathBuf,
        /// The limit.
        seconds: u64,
    },
    /// Clang wrote past the limit on its output, and was ended.
    #[error(
        "`{}` wrote over {} MiB for this source\n\
         help: look for a macro or an include that expands without end, or split the file",
        .path.display(), MAX_OUTPUT_BYTES >> 20
    )]
    ClangFlooded {
        /// The program that was run.
        path: PathBuf,
    },
    /// The temporary folder for headers could not be made or filled.
    #[error(
        "cannot write the files that clang is to include: {cause}\n\
         help: set TMPDIR to a folder that can be written"
    )]
    NoWorkspace {
        /// What the system said.
        cause: String,
    },
    /// One of [`Options::include_files`](crate::Options::include_files) would lie outside that
    /// folder.
    #[error(
        "`{name}` cannot be the name of an included file\n\
         help: use a relative path without `..`"
    )]
    BadIncludeName {
        /// Its name, as given.
        name: String,
    },
    /// The source has errors.
    #[error("{}", .log.trim_end())]
    Rejected {
        /// Clang's own report.
        log: String,
    },
    /// The source is valid, but cannot be translated.
    #[error("{diagnostic}")]
    Refused {
        /// The place, the cause and the way out.
        diagnostic: Diagnostic,
        /// The paths that its location refers to.
        files: Vec<String>,
    },
}
