//! The time from source to the source of its reverse derivative, with an empty cache and a full one.
//! Each is taken in a new process, so that nothing in memory helps.

use std::error::Error;
use std::io::{Write, stdout};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use kerngrad::{Mode, Request, Source, Target};

use crate::workload::{Size, Workload};

/// The hidden option with which the benchmark runs itself.
pub const ONCE: &str = "compile-once";

/// Prints the milliseconds until the bundle is built, and until the derivative is written.
pub fn once(workload: &Workload) -> Result<(), Box<dyn Error>> {
    let problem = (workload.make)(Size::Check);
    let request =
        Request::new(Mode::Reverse).wrt(problem.wrt.iter().copied()).of(problem.of.iter().copied());
    let start = Instant::now();
    let bundle = Source::opencl(workload.primal).build()?;
    let built = start.elapsed();
    bundle.kernel(workload.name)?.derivative(&request)?.emit(Target::OpenCl)?;
    let [built, written] = [built, start.elapsed()].map(|time| 1e3 * time.as_secs_f64());
    Ok(writeln!(stdout(), "{built} {written}")?)
}

pub fn measure(workloads: &[&Workload], repeats: u32) -> Result<(), Box<dyn Error>> {
    let mut out = stdout();
    writeln!(out, "{:14}{:>28}{:>28}", "median ms", "empty cache", "cached")?;
    writeln!(out, "{:14}{1:>14}{2:>14}{1:>14}{2:>14}", "workload", "bundle", "derivative")?;
    for workload in workloads {
        let mut samples = Vec::new();
        for _ in 0..repeats.max(1) {
            let cache = tempfile::tempdir()?;
            samples.push(
                [in_child(workload, cache.path())?, in_child(workload, cache.path())?].concat(),
            );
        }
        write!(out, "{:14}", workload.name)?;
        for column in 0..samples[0].len() {
            samples.sort_by(|a, b| a[column].total_cmp(&b[column]));
            write!(out, "{:14.1}", samples[samples.len() / 2][column])?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn in_child(workload: &Workload, cache: &Path) -> Result<Vec<f64>, Box<dyn Error>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args([&format!("--{ONCE}"), workload.name]).env("KERNGRAD_CACHE_DIR", cache);
    let output = command.env_remove("KERNGRAD_CACHE_MIB").output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let text = String::from_utf8(output.stdout)?;
    Ok(text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}
