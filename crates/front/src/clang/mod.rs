//! Runs clang to turn OpenCL C into LLVM text.

mod find;
mod process;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Options, Source, Standard};

pub const OLDEST_VERSION: u32 = 16;

const FLAGS: &[&[&str]] = &[
    &["-x", "cl", "--target=spir64", "-S", "-emit-llvm", "-o", "-"],
    // `-O0` drops the bodies of `inline` functions, and LLVM's passes move floats as integers.
    &["-O1", "-Xclang", "-disable-llvm-passes", "-fno-strict-aliasing"],
    // With lifetime markers, every `break` and `return` leaves its scopes through a switch.
    &["-Xclang", "-disable-lifetime-markers"],
    // Pointers are opaque: only debug information says what a buffer holds.
    &["-g", "-fstandalone-debug", "-fdebug-compilation-dir=."],
    &["-fno-discard-value-names"],
    // This marks each operation that `FP_CONTRACT` allows to be fused.
    &["-ffp-contract=fast"],
    // Drivers only warn of this, where clang 22 gives an error.
    &["-Wno-incompatible-pointer-types"],
    &["-w", "-fno-color-diagnostics", "-fno-crash-diagnostics"],
];

/// Extensions that clang advertises and kerngrad lacks. Hiding them makes portable source take its
/// portable branch.
const HIDDEN_EXTENSIONS: &str = "-cl-ext=-cl_amd_media_ops,-cl_amd_media_ops2,\
    -cl_intel_device_side_avc_motion_estimation,-cl_khr_gl_msaa_sharing,\
    -cl_khr_mipmap_image,-cl_khr_mipmap_image_writes";
const INTEL_SUB_GROUPS: &str = ",-cl_intel_subgroups,-cl_intel_subgroups_short";

/// Prefixes of built-ins that the quick set of declarations, or OpenCL C 1.2, lacks.
const LATER_BUILT_INS: &[&str] = &[
    "sub_group_",
    "intel_sub_group_",
    "work_group_",
    "get_sub_group_",
    "get_max_sub_group_",
    "get_num_sub_groups",
    "get_local_linear_id",
    "get_global_linear_id",
    "atomic_",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declarations {
    /// Clang's built-in tables.
    Quick,
    /// The whole of `opencl-c.h`, which takes several times as long.
    Complete,
}

/// Compiles `source` to unoptimised LLVM text.
pub fn compile_opencl(source: &Source, options: &Options) -> Result<String, Error> {
    let default = if names_enzyme(source) { Standard::Cl30 } else { Standard::Cl12 };
    match compile(source, options, default, Declarations::Quick) {
        Err(Error::Rejected { log }) if lacks_built_in(&log) => {
            compile(source, options, Standard::Cl30, Declarations::Complete)
        }
        result => result,
    }
}

fn names_enzyme(source: &Source) -> bool {
    source.text().contains("__enzyme_")
}

fn lacks_built_in(log: &str) -> bool {
    let mut undeclared = ["undeclared identifier '", "unknown type name '"]
        .into_iter()
        .flat_map(|complaint| log.split(complaint).skip(1));
    undeclared.any(|name| LATER_BUILT_INS.iter().any(|prefix| name.starts_with(prefix)))
}

fn compile(
    source: &Source,
    options: &Options,
    default: Standard,
    declarations: Declarations,
) -> Result<String, Error> {
    let clang = find::clang()?;
    let standard = options.standard.unwrap_or(default);
    let mut command = Command::new(clang);
    command.args(FLAGS.concat()).args(language_flags(standard, declarations));
    command.args(options.defines.iter().map(|define| format!("-D{define}")));
    command.args(options.include_dirs.iter().map(|folder| include_flag(folder)));
    let output = match source.path() {
        Some(path) => process::run(command.arg(as_operand(path)), Vec::new())?,
        None => process::run(command.arg("-"), with_line_directive(source).into_bytes())?,
    };
    if output.status.success() {
        Ok(output.stdout)
    } else if output.status.code() == Some(1) && !output.stderr.contains("Stack dump:") {
        Err(Error::Rejected { log: output.stderr })
    } else {
        let help = crash_help(source, standard);
        Err(Error::ClangCrashed { path: clang.to_owned(), log: crash_log(&output.stderr), help })
    }
}

fn language_flags(standard: Standard, declarations: Declarations) -> Vec<String> {
    let mut flags = vec![
        format!("-cl-std={}", standard.name()),
        format!("-D__OPENCL_VERSION__={}", standard.number()),
        "-Xclang".into(),
    ];
    if declarations == Declarations::Quick {
        flags.push(format!("{HIDDEN_EXTENSIONS}{INTEL_SUB_GROUPS}"));
    } else {
        let complete = [HIDDEN_EXTENSIONS, "-cl-no-stdinc", "-Xclang", "-finclude-default-header"];
        flags.extend(complete.map(String::from));
    }
    flags
}

fn include_flag(folder: &Path) -> OsString {
    let mut flag = OsString::from("-I");
    flag.push(as_operand(folder));
    flag
}

/// A spelling of `path` that clang cannot take for an option or a response file.
fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [] | [b'-' | b'@' | b'=', ..] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

fn with_line_directive(source: &Source) -> String {
    let name = source.name().replace('\\', "\\\\").replace('"', "\\\"");
    format!("#line 1 \"{}\"\n{}", name.replace(char::is_control, " "), source.text())
}

/// The errors and the numbered steps of a crash report, which name the declaration at fault.
fn crash_log(stderr: &str) -> String {
    let is_step = |line: &str| {
        line.split_once(".\t").is_some_and(|(step, _)| step.parse().is_ok_and(|n: u32| n > 0))
    };
    let telling = stderr.lines().filter(|line| is_step(line) || line.contains("error: "));
    telling.flat_map(|line| [line, "\n"]).collect()
}

fn crash_help(source: &Source, standard: Standard) -> &'static str {
    match (names_enzyme(source), standard) {
        (true, Standard::Cl12) => "a function passed to `__enzyme_*` needs CL2.0 or CL3.0",
        (true, _) => "to pass a struct by value, declare `__enzyme_*` with a full prototype",
        (false, _) => "set KERNGRAD_CLANG to another version of clang",
    }
}
