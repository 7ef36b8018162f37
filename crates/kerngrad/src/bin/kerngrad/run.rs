//! `run`: one launch of a kernel or its derivative.

use std::path::Path;

use kerngrad::{Derivative, Kernel, Layout};

use crate::array::Array;
use crate::failure::{Failure, Result};
use crate::launch::{Launch, Resident, all_assigned, assigned};
use crate::options::{Assignment, Mode, RunOptions};
use crate::{npy, output};

/// How many numbers of each result a summary shows.
const SHOWN: usize = 8;
const NOT_TUNED: &str =
    "skipped, since the kernel prints or its outputs do not fit in memory twice";

pub fn run(RunOptions { launch: options, out, time, autotune }: &RunOptions) -> Result<()> {
    let mode = options.derivative.mode;
    let option = options.derivative_option().or(autotune.then_some("--autotune"));
    if let (None, Some(option)) = (mode, option) {
        return Err(Failure::wrong_call(format!("{option} has no meaning without --mode"))
            .with_help("add --mode reverse or --mode forward"));
    }
    let request = mode.map(|mode| options.request_in(mode)).transpose()?;
    let request = request.map(|request| request.autotune(*autotune));
    let kernel = options.derivative.source.kernel()?;
    let derivative = request.map(|request| kernel.derivative(&request)).transpose()?;
    let (args, initial_results) = if options.derivative.accumulate {
        set_results_aside(&kernel, &options.assignments(&kernel)?)
    } else {
        (options.assignments(&kernel)?, Vec::new())
    };
    let args = all_assigned("--arg", &args, &kernel, kernel.parameters())?;
    let mut launch = Launch::new(&options.queue()?, options.range(), &kernel, args)?;
    if let Some(derivative) = &derivative {
        let seeds = all_assigned("--seed", &options.seeds, &kernel, derivative.seeds())?;
        let results = assigned("initial result", &initial_results, &kernel, derivative.results())?;
        launch.seeds = launch.shadows(derivative.seeds(), seeds.into_iter().map(Some))?;
        launch.results = launch.shadows(derivative.results(), results)?;
    }

    start(&launch, &kernel, derivative.as_ref())?;
    launch.queue.finish()?;
    if *autotune {
        let tuning = derivative.iter().flat_map(Derivative::tunings).next();
        let choice = tuning.map_or(NOT_TUNED.into(), |tuning| tuning.to_string());
        output::warn(&format!("autotune: {choice}"));
    }
    let keeps_primal = options.derivative.primal || matches!(mode, None | Some(Mode::Split));
    let outputs = outputs(&launch, keeps_primal)?;
    let median =
        time.map(|n| median_ms(&mut launch, &kernel, derivative.as_ref(), n, keeps_primal));
    let median = median.transpose()?;
    match out {
        Some(folder) => save(folder, &outputs)?,
        None => output::print_lines(outputs.iter().map(Output::summary))?,
    }
    output::print_lines(median.map(|median| format!("median_ms={median:.6}")))
}

/// Separates `--arg d_NAME=…`, the value that a result starts from, from the kernel's own.
fn set_results_aside(kernel: &Kernel, given: &[Assignment]) -> (Vec<Assignment>, Vec<Assignment>) {
    let (mut args, mut results) = (Vec::new(), Vec::new());
    for Assignment { name, value } in given.iter().cloned() {
        match name.strip_prefix("d_").filter(|_| kernel.parameter(&name).is_err()) {
            Some(name) => results.push(Assignment { name: name.into(), value }),
            None => args.push(Assignment { name, value }),
        }
    }
    (args, results)
}

fn start(
    launch: &Launch,
    kernel: &Kernel,
    derivative: Option<&Derivative>,
) -> kerngrad::Result<()> {
    derivative.map_or_else(|| launch.primal(kernel), |derivative| launch.derivative(derivative))
}

fn median_ms(
    launch: &mut Launch,
    kernel: &Kernel,
    derivative: Option<&Derivative>,
    repeats: u32,
    changes_arguments: bool,
) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..repeats {
        // A kernel that updates its own counters or indices may be valid only from the first state.
        if changes_arguments {
            launch.restore()?;
        }
        times.push(launch.queue.time(|| start(launch, kernel, derivative))?);
    }
    times.sort();
    Ok((times[(times.len() - 1) / 2] + times[times.len() / 2]).as_secs_f64() * 500.0)
}

struct Output {
    name: String,
    layout: Layout,
    array: Array,
}

fn outputs(launch: &Launch, keeps_primal: bool) -> Result<Vec<Output>> {
    let read = |prefix: &str, resident: &Resident| {
        let (name, layout) = (resident.parameter.name(), resident.parameter.layout().clone());
        Ok(Output { name: format!("{prefix}{name}"), layout, array: resident.read()? })
    };
    let written = launch.args.iter().filter(|arg| keeps_primal && arg.parameter.is_written());
    written.map(|arg| read("", arg)).chain(launch.results.iter().map(|it| read("d_", it))).collect()
}

fn save(folder: &Path, outputs: &[Output]) -> Result<()> {
    let mut files = Vec::new();
    for Output { name, array, .. } in outputs {
        let path = folder.join(format!("{name}.npy"));
        if files.iter().any(|(other, _)| *other == path) {
            let message = format!("a buffer and a derivative would both be saved as `{name}.npy`");
            return Err(Failure::refusal(message).with_help("rename the kernel's parameter"));
        }
        let bytes = npy::encode(array).map_err(|cause| output::cannot_write(&path, &cause))?;
        files.push((path, bytes));
    }
    std::fs::create_dir_all(folder).map_err(|cause| output::cannot_write(folder, &cause))?;
    output::write_files(&files)
}

impl Output {
    fn summary(&self) -> String {
        let slots = self.array.slots(&self.layout);
        let values = Vec::from_iter(slots.iter().map(|slot| slot.get(&self.array.bytes)));
        let shown = Vec::from_iter(values.iter().take(SHOWN).map(|&value| brief(value)));
        let mut line = format!("{} = [{}", self.name, shown.join(", "));
        if values.len() <= SHOWN {
            return line + "]";
        }
        let least = brief(values.iter().copied().fold(f64::NAN, f64::min));
        let most = brief(values.iter().copied().fold(f64::NAN, f64::max));
        line += &format!(", …] ({} numbers from {least} to {most}", values.len());
        match values.iter().filter(|value| value.is_nan()).count() {
            0 => line + ")",
            count => format!("{line}, {count} NaN)"),
        }
    }
}

/// A number to about seven digits, and a whole one in full.
pub fn brief(value: f64) -> String {
    match value.abs() {
        size if size < 1e15 && value.fract() == 0.0 => format!("{value}"),
        1e-4..1e7 => format!("{}", value as f32),
        _ => format!("{value:.6e}"),
    }
}
