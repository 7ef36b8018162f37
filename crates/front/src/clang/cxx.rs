//! CUDA and SYCL. Both are compiled for NVPTX against our own headers, and SYCL as plain C++.

use std::ffi::OsString;
use std::path::Path;

use super::workspace::{MAIN_FILE, Workspace};
use super::{
    Compiled, Job, TRY_ANOTHER, headers, host_code, joined, quoted_folders, with_line_directive,
};
use crate::{Error, Options, Source};

/// The globals of this name, numbered from zero, tell which kernel each registered name is.
pub const REGISTERED_PREFIX: &str = "__kerngrad_registered_";

const FLAGS: &[&[&str]] = &[
    &["-std=c++20", "-nostdinc", "-fno-builtin", "-fno-threadsafe-statics", "-ferror-limit=0"],
    // The driver would keep only the line tables on this target.
    &["-Xclang", "-debug-info-kind=standalone"],
    // Clang 16 has `__fp16` on this target, but no `_Float16`.
    &["-Xclang", "-fnative-half-type", "-Xclang", "-fnative-half-arguments-and-returns"],
    // The makers' compilers accept all of these.
    &["-Wno-c++11-narrowing", "-Wno-register", "-Wno-deprecated", "-Wno-unknown-pragmas"],
];

const CUDA_FLAGS: &[&[&str]] = &[
    &["-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-path-ignore-env"],
    &["--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx70", "--cuda-noopt-device-debug"],
    &["-Wno-unknown-cuda-version"],
    // Kernels count on `(unsigned)-1.0f` being zero, as it is on NVIDIA's devices.
    &["-fno-strict-float-cast-overflow"],
    // `__enzyme_autodiff` is usually declared so.
    &["-Xclang", "-fcuda-allow-variadic-functions"],
];

const SYCL_FLAGS: &[&[&str]] = &[
    &["-x", "c++", "--target=nvptx64-nvidia-cuda", "-nogpulib", "-fno-exceptions", "-fno-rtti"],
    // To ignore one such as `reqd_sub_group_size` would change what the kernel means.
    &["-Werror=unknown-attributes"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Cuda,
    Sycl,
}

pub fn compile_cxx(
    source: &Source,
    options: &Options,
    dialect: Dialect,
) -> Result<Compiled, Error> {
    let compile = |preludes: &[&str]| compile_after(preludes, source, options, dialect);
    if dialect == Dialect::Sycl {
        return compile(&["sycl/prelude.h"]);
    }
    // Real headers include each other, so sources use `std::min` and its like with no include.
    // These are not there from the start, since under `using namespace std` they could clash.
    let uses_std =
        |log: &str| log.contains("namespace 'std'") || source.text().contains("namespace std");
    match compile(&["cuda/prelude.h"]) {
        Err(Error::Rejected { log }) if uses_std(&log) => compile(&["cuda/prelude.h", "std/all.h"]),
        result => result,
    }
}

/// Compiles the source as if it began by including these headers of ours.
fn compile_after(
    preludes: &[&str],
    source: &Source,
    options: &Options,
    dialect: Dialect,
) -> Result<Compiled, Error> {
    let workspace = Workspace::with(options)?;
    let own_flags = if dialect == Dialect::Cuda { CUDA_FLAGS } else { SYCL_FLAGS };
    let folder = headers::install(&workspace, dialect, &options.defines)?;
    let mut flags =
        Vec::from_iter([FLAGS, own_flags].concat().concat().into_iter().map(OsString::from));
    flags.extend(quoted_folders(source, &workspace));
    flags.push(joined("-isystem", &folder));
    flags.extend(preludes.iter().flat_map(|name| ["-include".into(), folder.join(name).into()]));
    // A source without kernels is there for the derivatives of its functions.
    let keeps_unused =
        ["__global__", "_kernel", "#include \""].iter().all(|it| !source.text().contains(it));
    let job =
        Job { flags, options, workspace: Some(&workspace), keeps_unused, crash_help: TRY_ANOTHER };
    let text = with_line_directive(source.name(), source.text())
        + &registrations(&options.registered_names, dialect);
    let main = workspace.write(MAIN_FILE, &text)?;
    headers::forward_includes(&workspace, dialect, headers::included_by(&text))?;
    match with_any_header(&workspace, dialect, || job.compile(&main, String::new())) {
        Err(Error::Rejected { log }) => without_host_code(job, dialect, &main, log),
        result => result,
    }
}

/// Runs clang again for as long as it misses a header that we can stand in for.
fn with_any_header(
    workspace: &Workspace,
    dialect: Dialect,
    run: impl Fn() -> Result<Compiled, Error>,
) -> Result<Compiled, Error> {
    loop {
        match run() {
            Err(Error::Rejected { log })
                if headers::forward_includes(workspace, dialect, headers::missing_in(&log))? => {}
            result => return result,
        }
    }
}

/// Host code may use libraries that are not there. It is removed, declaration by declaration, until
/// clang finds no fault with what is left.
fn without_host_code(
    mut job: Job,
    dialect: Dialect,
    main: &Path,
    log: String,
) -> Result<Compiled, Error> {
    let expanded = job.run(&["-E"], main, String::new()).map_err(|_| Error::Rejected { log })?;
    // The text now holds the prelude, and no macro may be expanded twice.
    job.flags.truncate(job.flags.iter().take_while(|&flag| flag != "-include").count());
    let job = Job { options: &Options::default(), ..job };
    let mut text = host_code::Text::new(expanded.text, dialect);
    let with_own_lines = ["-fsyntax-only", "-Xclang", "-fno-diagnostics-use-presumed-location"];
    while let Err(Error::Rejected { log }) =
        job.run(&with_own_lines, "-".as_ref(), text.remainder())
    {
        if !text.remove_faulty(&log) {
            text.restore_named_in(&log);
            break;
        }
    }
    let compiled = job.compile("-".as_ref(), text.remainder())?;
    Ok(Compiled { included: expanded.included, ..compiled })
}

fn registrations(names: &[String], dialect: Dialect) -> String {
    let place = if dialect == Dialect::Cuda { "__attribute__((device))" } else { "" };
    let line = |(number, name): (usize, &String)| {
        let name = name.replace(char::is_control, " ");
        let variable = format!("{place} __kerngrad::registration {REGISTERED_PREFIX}{number}");
        format!("extern \"C\" {{ {variable} = {{(void*)&{name}, {name:?}}}; }}\n")
    };
    let lines = String::from_iter(names.iter().enumerate().map(line));
    format!("\n\n{}", with_line_directive("<registered names>", &lines))
}
