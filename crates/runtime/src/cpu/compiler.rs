//! clang turns generated C into a library, which is loaded.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use libloading::Library;

use super::host::Isa;
use crate::cache::{self, Stamp};
use crate::{Error, Result};

/// The code is vectorised already, and says itself where products may be fused.
const FLAGS: &[&str] = &[
    "-std=gnu11",
    "-O2",
    "-w",
    "-DKG_DEVICE",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fno-vectorize",
    "-fPIC",
    "-shared",
];

pub fn load(clang: &Path, source: &str, isa: Isa, options: &[&str]) -> Result<Library> {
    let flags = [FLAGS, isa.flags(), options].concat();
    let folder = tempfile::TempDir::with_prefix("kerngrad-").map_err(unwritable)?;
    let key = ("cpu", source, &flags, Stamp::of(clang), libc_version());
    let image = cache::recall_bytes_or(key, || compile(clang, &flags, source, folder.path()))?;
    let path = folder.path().join(libloading::library_filename("loaded"));
    std::fs::write(&path, image).map_err(unwritable)?;
    // SAFETY: the library is this source, which has no initialisers.
    unsafe { Library::new(&path) }.map_err(|error| {
        let cause =
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        Error::Driver(format!(
            "the compiled kernels could not be loaded: {cause}\n\
             help: set TMPDIR to a folder from which programs may run"
        ))
    })
}

/// A library calls the vector math of the glibc that it was built with, and machines share homes.
fn libc_version() -> &'static [u8] {
    #[cfg(target_env = "gnu")]
    // SAFETY: glibc gives a constant string.
    return unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_bytes();
    #[cfg(not(target_env = "gnu"))]
    b""
}

fn compile(clang: &Path, flags: &[&str], source: &str, folder: &Path) -> Result<Vec<u8>> {
    let (input, output) = (folder.join("kernels.c"), folder.join("built"));
    std::fs::write(&input, source).map_err(unwritable)?;
    let mut command = Command::new(clang);
    command.args(flags).arg(input).args(["-lm", "-o"]).arg(&output).stdin(Stdio::null());
    let ran = command.output().map_err(|cause| {
        Error::Unavailable(format!("cannot run `{}`: {cause}", clang.display()))
    })?;
    let image = ran.status.success().then(|| std::fs::read(output).ok()).flatten();
    image
        .ok_or_else(|| Error::Build { log: String::from_utf8_lossy(&ran.stderr).trim_end().into() })
}

fn unwritable(cause: io::Error) -> Error {
    Error::Driver(format!("cannot write a temporary file for clang: {cause}"))
}
