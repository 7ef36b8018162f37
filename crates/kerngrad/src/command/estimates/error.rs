//! `--mode error`: bounds on the rounding error of each output.

use kerngrad::{ErrorAnalysis, ErrorRequest, Kernel};

use super::{launch, primal, refuse_any, refuse_shaping, shaped, timed};
use crate::command::failure::Result;
use crate::command::launch::assigned;
use crate::command::options::{DerivativeOptions, Mode, RunOptions};
use crate::command::{output, results};

const REPORT: &str = "error.json";

pub(super) fn request(options: &DerivativeOptions) -> Result<ErrorRequest> {
    refuse_shaping(options, Mode::Error)?;
    let mut request = ErrorRequest::new();
    if !options.wrt.is_empty() {
        request = request.inexact(&options.wrt);
    }
    if !options.of.is_empty() {
        request = request.of(&options.of);
    }
    if !options.local.is_empty() {
        request = request.group_size(&options.local);
    }
    Ok(options.disable.iter().fold(request, |request, pass| request.disable(pass)))
}

/// For source that is written out or explained.
pub fn analysis(options: &DerivativeOptions, kernel: &Kernel) -> Result<ErrorAnalysis> {
    Ok(kernel.error_analysis(&request(options)?)?)
}

#[expect(unsafe_code, reason = "the command runs the user's kernel unchecked")]
pub fn error(run: &RunOptions) -> Result<()> {
    let options = &run.launch;
    refuse_any(
        Mode::Error,
        [("--autotune", run.autotune), ("--tangent", !options.tangents.is_empty())],
    )?;
    let request = request(&options.derivative)?;
    let request = options.memory_budget.into_iter().fold(request, ErrorRequest::memory_budget);
    let kernel = options.kernel()?;
    let analysis = kernel.error_analysis(&request)?;
    let mut launch = launch(options, &kernel)?;
    let seeds = assigned("--seed", &options.seeds, &kernel, analysis.seeds())?;
    let given = analysis.seeds().iter().zip(seeds).filter(|(_, value)| value.is_some());
    let (seeded, values): (Vec<_>, Vec<_>) = given.map(|(it, value)| (it.clone(), value)).unzip();
    launch.seeds = launch.shadows(&seeded, values)?;

    // SAFETY: the user vouches for the kernel and its arguments by asking to run them.
    let bound = || unsafe { analysis.run(&launch.queue, &launch.range, &launch.arguments()) };
    let report = bound()?;
    let time = timed(run, || Ok(bound().map(drop)?))?;
    let mut outputs = primal(run, &launch, &kernel)?;
    if let Some(folder) = &run.out {
        for it in &report.outputs {
            let name = format!("error_{}", it.name);
            outputs.push(shaped(&launch, kernel.parameter(&it.name)?, name, &it.bounds));
        }
        results::deliver(Some(folder), &outputs)?;
        output::write_files(&[(folder.join(REPORT), report.to_json().into())])?;
    } else if !options.estimates.json {
        results::deliver(None, &outputs)?;
    }
    output::print(&if options.estimates.json { report.to_json() } else { report.to_string() })?;
    output::print_lines(time)
}
