//! OpenCL programs, from the driver's compiler or from the cache.

use std::hash::Hash;

use opencl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, ClError};
use opencl3::platform::Platform;
use opencl3::program::Program;

use super::{Explain, Session};
use crate::{DeviceInfo, Error, Result, Unit, Vendor, cache};

pub(super) fn program(session: &Session, unit: &Unit, options: &[&str]) -> Result<Program> {
    let line = command_line(&session.info, options);
    let compile = || finish(session, create(session, unit)?, &line);
    // NVIDIA's driver and PoCL have caches of their own, and asking PoCL for a binary compiles
    // each kernel once more. What others write is not known to load again.
    if !matches!(session.info.vendor, Vendor::Intel | Vendor::Amd) {
        return compile();
    }
    let load = |binary: &[u8]| {
        let device = [session.device.id()];
        // SAFETY: the device is the context's, and its driver wrote the binary.
        let program = unsafe { Program::create_from_binary(&session.context, &device, &[binary]) };
        finish(session, program.ok()?, &line).ok()
    };
    // Of the devices in a context, only ours has a binary.
    let binary =
        |program: &Program| program.get_binaries().ok()?.into_iter().find(|it| !it.is_empty());
    cache::recall_or(("opencl", unit, &line, compiler_identity(session)), load, compile, binary)
}

fn create(session: &Session, unit: &Unit) -> Result<Program> {
    match unit {
        // OpenCL takes an empty text to mean one that ends at a NUL.
        Unit::Source(text) if text.is_empty() => {
            Program::create_from_source(&session.context, "\n")
        }
        Unit::Source(text) | Unit::Native { source: text, .. } => {
            Program::create_from_source(&session.context, text)
        }
        Unit::Il(module) => Program::create_from_il(&session.context, module),
    }
    .explain("create a program")
}

fn finish(session: &Session, mut program: Program, line: &str) -> Result<Program> {
    let device = session.device.id();
    match program.build(&[device], line) {
        Err(ClError(CL_BUILD_PROGRAM_FAILURE)) => {
            let log = program.get_build_log(device).explain("read the build log")?;
            Err(Error::Build { log: log.trim_end().into() })
        }
        outcome => outcome.explain("build a program").map(|()| program),
    }
}

fn compiler_identity(Session { device, info, .. }: &Session) -> impl Hash {
    let platform = device.platform().and_then(|id| Platform::new(id).version());
    let versions = [platform, device.version(), device.driver_version()].map(Result::ok);
    // These give the drivers further options.
    let is_option =
        |name: &str| ["CL_CONFIG_", "IGC_", "AMD_OCL_"].iter().any(|it| name.starts_with(it));
    let options = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_option));
    // A virtual machine may give unlike processors one name.
    let width = device.native_vector_width_float().ok();
    let options = std::collections::BTreeMap::from_iter(options);
    (versions, &info.platform, &info.name, &info.extensions, width, options)
}

/// Warnings are off because some drivers print them to the process's standard error.
fn command_line(info: &DeviceInfo, options: &[&str]) -> String {
    let mut line = [&["-w"], options].concat().join(" ");
    // Oclgrind misreads some of what its own optimiser writes, such as a `switch` on two bits.
    if info.platform == "Oclgrind" {
        line += " -cl-opt-disable";
    }
    if let Some((major, minor)) = info.opencl_c.filter(|_| !line.contains("-cl-std=")) {
        line += &format!(" -cl-std=CL{major}.{minor}");
        if major >= 2 {
            line += " -cl-uniform-work-group-size";
        }
    }
    line
}
