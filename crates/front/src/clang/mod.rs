//! Runs clang to turn source into LLVM text.

mod cxx;
mod find;
mod headers;
mod host_code;
mod multisample;
mod opencl;
mod outline;
mod process;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use cxx::{Dialect, REGISTERED_PREFIX, compile_cxx};
pub use find::clang as clang_path;
pub use headers::HEADER_PREFIX;
pub use opencl::compile_opencl;
pub use process::{MAX_OUTPUT_BYTES, TIME_VARIABLE};
use workspace::Workspace;

use crate::mentions::{self, Mention};
use crate::{Error, Options, Source};

pub const OLDEST_VERSION: u32 = 16;

const TRY_ANOTHER: &str = "set KERNGRAD_CLANG to another version of clang";

const FLAGS: &[&[&str]] = &[
    // `-O0` drops the bodies of `inline` functions, and LLVM's passes move floats as integers.
    &["-O1", "-Xclang", "-disable-llvm-passes", "-fno-strict-aliasing"],
    // With lifetime markers, every `break` and `return` leaves its scopes through a switch.
    &["-Xclang", "-disable-lifetime-markers"],
    // Pointers are opaque: only debug information says what a buffer holds.
    &["-g", "-fdebug-compilation-dir=."],
    &["-fno-discard-value-names"],
    // This marks each operation that `FP_CONTRACT` allows to be fused.
    &["-ffp-contract=fast"],
    &["-fno-color-diagnostics", "-fno-crash-diagnostics"],
    // This lists the included files among the diagnostics.
    &["-H", "-o", "-"],
];

/// What clang made of a source.
pub struct Compiled {
    pub text: String,
    pub warnings: String,
    /// The files on disk that the source includes.
    pub included: Vec<PathBuf>,
    pub rules: Vec<Mention>,
}

/// One way to run clang.
struct Job<'a> {
    /// Those of the language.
    flags: Vec<OsString>,
    options: &'a Options,
    workspace: Option<&'a Workspace>,
    /// Whether to keep `static` and `inline` functions that nothing calls, which is slow in C++.
    keeps_unused: bool,
    crash_help: &'static str,
}

impl Job<'_> {
    /// Compiles `file` to unoptimised LLVM text. The file `-` is `input`.
    fn compile(&self, file: &Path, input: String) -> Result<Compiled, Error> {
        let emit = |all: bool| {
            let action = ["-S", "-emit-llvm"].into_iter().chain(all.then_some("-femit-all-decls"));
            self.run(&Vec::from_iter(action), file, input.clone())
        };
        let mut compiled = emit(self.keeps_unused)?;
        let paths = compiled.included.iter().map(PathBuf::as_path).chain([file]);
        let in_memory = self.options.include_files.iter().map(|(_, text)| text).chain([&input]);
        if mentions::may_be_in(paths, in_memory) {
            // Nothing calls a rule.
            compiled = if self.keeps_unused { compiled } else { emit(true)? };
            compiled.rules = mentions::find(&self.run(&["-E"], file, input)?.text);
        }
        Ok(compiled)
    }

    fn run(&self, action: &[&str], file: &Path, input: String) -> Result<Compiled, Error> {
        let clang = clang_path()?;
        let mut command = Command::new(clang);
        command.args(action).args(FLAGS.concat()).args(&self.flags);
        // The space keeps `@NAME` from standing for a file of options.
        command.args(self.options.defines.iter().map(|define| format!("-D {define}")));
        let in_memory = self.workspace.map(Workspace::included_files);
        let folders = in_memory.iter().chain(&self.options.include_dirs);
        command.args(folders.map(|folder| joined("-I", folder)));
        let output = process::run(command.arg(file), input.into_bytes())?;
        let (log, included) = self.split_log(&output.stderr);
        if output.status.success() {
            Ok(Compiled { text: output.stdout, warnings: log, included, rules: Vec::new() })
        } else if output.status.code() == Some(1) && !log.contains("Stack dump:") {
            Err(Error::Rejected { log })
        } else {
            let (path, log) = (clang.to_owned(), crash_log(&log));
            Err(Error::ClangCrashed { path, log, help: self.crash_help })
        }
    }

    /// Parts the diagnostics from the list of included files, and hides the workspace in both.
    fn split_log(&self, stderr: &str) -> (String, Vec<PathBuf>) {
        let (mut log, mut included) = (String::new(), Vec::new());
        for line in stderr.lines() {
            match line.strip_prefix('.').and_then(|it| it.trim_start_matches('.').strip_prefix(' '))
            {
                Some(path) => included.push(PathBuf::from(unquoted(path))),
                None => log.extend([line, "\n"]),
            }
        }
        if let Some(workspace) = self.workspace {
            included.retain(|path| !workspace.holds(path));
            log = workspace.hide(&log);
        }
        included.sort();
        included.dedup();
        (log, included)
    }
}

/// A path as `-H` lists it, without its escapes.
fn unquoted(path: &str) -> String {
    Vec::from_iter(path.split("\\\\").map(|part| part.replace("\\\"", "\""))).join("\\")
}

/// Where the quoted includes of a source that is copied into the workspace are looked for first.
fn quoted_folders(source: &Source, workspace: &Workspace) -> Vec<OsString> {
    let folders = match source.path().and_then(Path::parent) {
        Some(beside) => vec![beside.into()],
        None => vec![workspace.included_files(), PathBuf::new()],
    };
    folders.iter().map(|folder| joined("-iquote", folder)).collect()
}

fn joined(flag: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(flag);
    flag.push(as_operand(path));
    flag
}

/// A spelling of `path` that clang cannot take for an option or a response file.
fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [] | [b'-' | b'@' | b'=', ..] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

fn with_line_directive(name: &str, text: &str) -> String {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"");
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    format!("#line 1 \"{}\"\n{text}", name.replace(char::is_control, " "))
}

/// The errors and the numbered steps of a crash report, which name the declaration at fault.
fn crash_log(stderr: &str) -> String {
    let is_step = |line: &str| {
        line.split_once(".\t").is_some_and(|(step, _)| step.parse().is_ok_and(|n: u32| n > 0))
    };
    let telling = stderr.lines().filter(|line| is_step(line) || line.contains("error: "));
    telling.flat_map(|line| [line, "\n"]).collect()
}
