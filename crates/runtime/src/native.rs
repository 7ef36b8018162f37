//! Source that one of the host's compilers turns into a library, which is then loaded.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use libloading::Library;

use crate::{Error, Result};

/// The bytes of the library that `command` builds from `source` in a file of this name. `after` follows
/// the file's name, as libraries to link must.
pub fn compile(mut command: Command, name: &str, source: &str, after: &[&str]) -> Result<Vec<u8>> {
    let folder = temporary_folder()?;
    let (input, output) = (folder.path().join(name), folder.path().join("built"));
    std::fs::write(&input, source).map_err(unwritable)?;
    command.arg(input).args(after).arg("-o").arg(&output).stdin(Stdio::null());
    let ran = command.output().map_err(|cause| {
        let program = Path::new(command.get_program()).display();
        Error::Unavailable(format!("cannot run `{program}`: {cause}"))
    })?;
    let image = ran.status.success().then(|| std::fs::read(output).ok()).flatten();
    image
        .ok_or_else(|| Error::Build { log: String::from_utf8_lossy(&ran.stderr).trim_end().into() })
}

/// Loads a library from its bytes. `explain` is given the loader's reason if that fails.
///
/// # Safety
///
/// The library's initialisers are safe to run.
pub unsafe fn load(image: &[u8], explain: impl FnOnce(String) -> Error) -> Result<Library> {
    let folder = temporary_folder()?;
    let path = folder.path().join(libloading::library_filename("loaded"));
    std::fs::write(&path, image).map_err(unwritable)?;
    // SAFETY: the caller's promise.
    unsafe { Library::new(&path) }.map_err(|error| {
        explain(std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
    })
}

fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix("kerngrad-").map_err(unwritable)
}

fn unwritable(cause: io::Error) -> Error {
    Error::Driver(format!("cannot write a temporary file for the compiler: {cause}"))
}
