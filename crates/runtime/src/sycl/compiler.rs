//! The user's SYCL compiler, which turns source into a library that is loaded.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use libloading::Library;

use crate::cache::{self, Stamp, find_program};
use crate::driver::lock;
use crate::{Error, Result, native};

/// Names the compiler, and has its devices listed with the others.
pub const VARIABLE: &str = "KERNGRAD_SYCL";
/// Takes the place of [`USUAL_FLAGS`].
const FLAGS_VARIABLE: &str = "KERNGRAD_SYCL_FLAGS";
const USUAL_COMPILER: &str = "icpx";
/// DPC++ would otherwise assume that no number is a NaN, and that ids fit in an `int`. If it optimises
/// before the driver does, 2025.3 converts a mask of -1 to the float +1, and gets saturating sums wrong.
const USUAL_FLAGS: &str =
    "-fsycl -ffp-model=precise -fno-sycl-id-queries-fit-in-int -fno-sycl-early-optimizations";
const OWN_FLAGS: &[&str] =
    &["-std=c++17", "-O2", "-w", "-fno-strict-aliasing", "-fPIC", "-shared", "-Wl,-Bsymbolic"];

/// Builds and loads `source`. The library stays for good: SYCL's runtime keeps pointers into it.
pub fn load(source: &str, options: &[&str]) -> Result<&'static Library> {
    /// Kernels are registered by name for the whole process, so no program may be loaded twice.
    static LOADED: Mutex<Vec<(String, &'static Library)>> = Mutex::new(Vec::new());
    let (compiler, flags) = (find()?, flags(options));
    let text = format!("// {}\n{source}", flags.join(" ").replace('\n', " "));
    // A name of its own keeps its kernels apart from those of other programs.
    let text = format!("#define kerngrad kerngrad_{:016x}\n{text}", cache::checksum(&text));
    let mut loaded = lock(&LOADED);
    if let Some((_, library)) = loaded.iter().find(|(other, _)| *other == text) {
        return Ok(library);
    }
    let key = ("sycl", &text, Stamp::of(&compiler));
    let image = cache::recall_bytes_or(key, || {
        let mut command = Command::new(&compiler);
        command.args(&flags);
        native::compile(command, "kernels.cpp", &text, &[])
    })?;
    let explain = |cause| {
        Error::Unavailable(format!(
            "SYCL's runtime could not be loaded: {cause}\n\
             help: put the `lib` folder of `{}` on the library path",
            compiler.display()
        ))
    };
    // SAFETY: the library is this source, whose initialisers only register its kernels.
    let library = unsafe { native::load(&image, explain) }?;
    let library = Box::leak(Box::new(library));
    loaded.push((text, library));
    Ok(library)
}

pub fn named() -> Option<OsString> {
    env::var_os(VARIABLE).filter(|name| !name.is_empty())
}

fn find() -> Result<PathBuf> {
    let name = PathBuf::from(named().unwrap_or(USUAL_COMPILER.into()));
    find_program(&name).ok_or_else(|| {
        Error::Unavailable(format!(
            "the SYCL compiler `{}` was not found\nhelp: install DPC++, or set {VARIABLE} to a compiler",
            name.display()
        ))
    })
}

fn flags(options: &[&str]) -> Vec<String> {
    let chosen = env::var(FLAGS_VARIABLE).unwrap_or(USUAL_FLAGS.into());
    let all =
        OWN_FLAGS.iter().copied().chain(chosen.split_whitespace()).chain(options.iter().copied());
    all.map(String::from).collect()
}
