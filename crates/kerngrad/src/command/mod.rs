//! The `kerngrad` command. It uses only the public library.
//!
//! The binary and the Python package both run it from here. This is not part of the stable API.

mod array;
mod check;
mod estimates;
mod examples;
mod failure;
mod generate;
mod image;
mod launch;
mod matrix;
mod npy;
mod options;
mod output;
mod results;
mod run;
mod settings;
#[cfg(unix)]
mod signals;
mod timing;
mod value;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use kerngrad::Device;

pub use self::check::{Checked, HostArgument, check_launch};
pub use self::failure::Failure;
use self::failure::Result;
pub use self::generate::explanation;
use self::options::Command;

/// The passes recurse as deeply as the user's kernel nests.
const STACK_BYTES: usize = 256 << 20;

/// Runs a command line, and gives its exit status. It owns the process: it may exit, and it sets
/// the hook for panics and the handlers of signals.
///
/// # Safety
///
/// As for [`Kernel::launch`](crate::Kernel::launch), if the words ask for a launch.
#[expect(unsafe_code, reason = "the driver runs the user's kernel unchecked")]
pub unsafe fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Command::parse_from(words);
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("unknown cause");
        let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
        output::warn(&format!("error: internal error, a bug in kerngrad: {cause}{place}"));
    }));
    #[cfg(unix)]
    let watch = signals::Watch::start(matches!(command, Command::Run(_) | Command::Check(_)));
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| execute(command));
    let outcome = worker.map(|worker| worker.join());
    #[cfg(unix)]
    watch.finish();
    match outcome {
        Ok(Ok(Ok(()))) => 0,
        Ok(Ok(Err(failure))) => failure.report(),
        Ok(Err(_reported_by_the_hook)) => 1,
        Err(cause) => Failure::refusal(format!("cannot start a thread: {cause}")).report(),
    }
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::Devices => list_devices(),
        Command::Compile(options) => generate::compile(&options),
        Command::Diff(options) => generate::diff(&options),
        Command::Explain(options) => generate::explain(&options),
        Command::Run(options) => run::run(&options),
        Command::Check(options) => check::check(&options),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "kerngrad", &mut script);
            output::print_code(&script)
        }
    }
}

fn list_devices() -> Result<()> {
    let devices = Device::all();
    if let Err(error) = kerngrad::Queue::open("cpu") {
        output::warn(error.message());
    }
    output::print_lines(devices.iter().map(|device| {
        let class = if device.is_gpu() { ", GPU" } else { "" };
        format!("{:<9} {} ({}{class})", device.selector(), device.name(), device.platform())
    }))
}
