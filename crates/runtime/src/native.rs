//! Source that one of the host's compilers turns into a library, which is then loaded.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use libloading::Library;

use crate::{Error, Result};

/// The seconds that one build may take.
const TIME_VARIABLE: &str = "KERNGRAD_BUILD_SECONDS";
const USUAL_SECONDS: u64 = 600;

/// The bytes of the library that `command` builds from `source` in a file of this name. `after` follows
/// the file's name, as libraries to link must.
pub fn compile(mut command: Command, name: &str, source: &str, after: &[&str]) -> Result<Vec<u8>> {
    let folder = temporary_folder()?;
    let (input, output) = (folder.path().join(name), folder.path().join("built"));
    std::fs::write(&input, source).map_err(unwritable)?;
    command.arg(input).args(after).arg("-o").arg(&output).stdin(Stdio::null());
    let log = folder.path().join("log");
    command.stdout(Stdio::null()).stderr(File::create(&log).map_err(unwritable)?);
    let image = finish(&mut command)?.success().then(|| std::fs::read(output).ok()).flatten();
    image.ok_or_else(|| {
        let log = std::fs::read(log).unwrap_or_default();
        Error::Build { log: String::from_utf8_lossy(&log).trim_end().into() }
    })
}

/// Runs a compiler until it ends, or until its time is up.
fn finish(command: &mut Command) -> Result<ExitStatus> {
    let chosen = std::env::var(TIME_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let seconds = chosen.unwrap_or(USUAL_SECONDS);
    let program = Path::new(command.get_program()).display().to_string();
    let unusable = |cause| Error::Unavailable(format!("cannot run `{program}`: {cause}"));
    let (mut child, start) = (command.spawn().map_err(unusable)?, Instant::now());
    while start.elapsed().as_secs() < seconds {
        match child.try_wait().map_err(unusable)? {
            Some(status) => return Ok(status),
            None => std::thread::sleep(Duration::from_millis(1).max(start.elapsed() / 100)),
        }
    }
    child.kill().and_then(|()| child.wait()).map_err(unusable)?;
    Err(Error::Driver(format!(
        "`{program}` did not build the kernels in {seconds} seconds\n\
         help: set {TIME_VARIABLE} higher, or split the kernel"
    )))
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
