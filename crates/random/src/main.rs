//! Tests kerngrad on random race-free kernels. See docs/random-kernels.md.

mod case;
mod check;
mod compare;
mod expand;
mod grammar;
mod launch;
mod oracle;
mod parameters;
mod shrink;
mod source;
mod supervisor;
mod tree;
mod worker;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Checks translation, forward mode and reverse mode on random kernels.
#[derive(Parser)]
struct Options {
    /// One seed, or START..END without END.
    #[arg(value_parser = seeds)]
    seeds: Range<u64>,
    /// The device under test, as `kerngrad run` names it.
    #[arg(long, default_value = "opencl")]
    device: String,
    /// The OpenCL device that runs the original source in double [default: DEVICE, or `opencl` if that is no OpenCL device]
    #[arg(long)]
    reference: Option<String>,
    /// The number of worker processes.
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
    /// The most work-groups in a launch. Only a GPU with many shows a race without Oclgrind.
    #[arg(long, default_value = "3")]
    groups: NonZeroUsize,
    /// The last check to make.
    #[arg(long, default_value = "in-place")]
    until: check::Stage,
    /// Starts no more seeds after this time.
    #[arg(long)]
    seconds: Option<u64>,
    /// A kernel that takes more seconds than this counts as a hang.
    #[arg(long, default_value_t = 180)]
    patience: u64,
    /// The time spent on shrinking each failure.
    #[arg(long, default_value_t = 60)]
    shrink_seconds: u64,
    /// The folder that gets a source file for each failure.
    #[arg(long, default_value = "target/random")]
    out: PathBuf,
    /// Makes this process a worker, whose standard error is this file.
    #[arg(long, hide = true)]
    worker_log: Option<PathBuf>,
}

impl Options {
    fn reference_device(&self) -> &str {
        let default = if self.device.starts_with("opencl") { &self.device } else { "opencl" };
        self.reference.as_deref().unwrap_or(default)
    }

    fn report_path(&self, seed: u64) -> PathBuf {
        self.out.join(format!("{seed}.cl"))
    }
}

fn seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((start, end)) => Ok(start.parse()?..end.parse()?),
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1)),
    }
}

/// Returns whether all went well.
fn run(options: &Options) -> Result<bool, String> {
    if let Some(log) = &options.worker_log {
        return worker::serve(options, log).map(|()| true);
    }
    // Khronos's OpenCL loader cuts its list of drivers short in this process's own environment.
    let environment: Vec<_> = std::env::vars_os().collect();
    // A missing device is one error, and not one for each seed.
    eprintln!(
        "{}",
        check::Checker::open(&options.device, options.reference_device(), None)?.devices()
    );
    let supervisor::Tally { passed, failed, too_rough } =
        supervisor::run(options, &environment).map_err(|error| error.to_string())?;
    println!(
        "{passed} passed, {failed} failed; {too_rough} kernels too rough for finite differences were redrawn"
    );
    Ok(failed == 0)
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::from(2)
        }
    }
}
