//! clang turns generated C into a library, which is loaded.

use std::path::Path;
use std::process::Command;

use libloading::Library;

use super::host::Isa;
use crate::cache::{self, Stamp};
use crate::{Error, Result, native};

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
    let key = ("cpu", source, &flags, Stamp::of(clang), libc_version());
    let image = cache::recall_bytes_or(key, || {
        let mut command = Command::new(clang);
        command.args(&flags);
        native::compile(command, "kernels.c", source, &["-lm"])
    })?;
    let explain = |cause| {
        Error::Driver(format!(
            "the compiled kernels could not be loaded: {cause}\n\
             help: set TMPDIR to a folder from which programs may run"
        ))
    };
    // SAFETY: the library is this source, which has no initialisers.
    unsafe { native::load(&image, explain) }
}

/// A library calls the vector math of the glibc that it was built with, and machines share homes.
fn libc_version() -> &'static [u8] {
    #[cfg(target_env = "gnu")]
    // SAFETY: glibc gives a constant string.
    return unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_bytes();
    #[cfg(not(target_env = "gnu"))]
    b""
}
