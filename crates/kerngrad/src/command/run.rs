//! `run`: one launch of a kernel or its derivative.

use kerngrad::{Derivative, Kernel};

use crate::command::failure::{Failure, Result};
use crate::command::launch::{Launch, all_assigned, assigned};
use crate::command::options::{Assignment, Mode, RunOptions};
use crate::command::results::{self, Output};
use crate::command::settings::spelling;
use crate::command::{estimates, matrix, output, timing};

const NOT_TUNED: &str =
    "skipped, since the kernel prints or its outputs do not fit in memory twice";

pub fn run(all @ RunOptions { launch: options, out, time, autotune }: &RunOptions) -> Result<()> {
    let mode = options.derivative.mode;
    options.estimates.refuse_unless(mode == Some(Mode::Error), mode == Some(Mode::Numerical))?;
    match mode {
        Some(Mode::Error) => return estimates::error(all),
        Some(Mode::Numerical) => return estimates::numerical(all),
        _ => {}
    }
    let option = options.derivative_option().or(autotune.then_some("--autotune"));
    if let (None, Some(option)) = (mode, option) {
        return Err(Failure::wrong_call(format!("{option} has no meaning without --mode"))
            .with_help("add --mode reverse or --mode forward"));
    }
    let request = mode.map(|mode| options.request_in(mode)).transpose()?;
    let request = request.map(|request| request.autotune(*autotune));
    let kernel = options.kernel()?;
    let (queue, range) = (options.queue()?, options.range());
    let derivative = request.map(|it| kernel.derivative_for(&it, &queue, &range)).transpose()?;
    let (args, initial_results) = if options.derivative.accumulate {
        set_results_aside(&kernel, &options.assignments(&kernel)?)
    } else {
        (options.assignments(&kernel)?, Vec::new())
    };
    let args = all_assigned("--arg", &args, &kernel, kernel.parameters())?;
    let mut launch = Launch::new(&queue, range, &kernel, args)?;
    if let Some(derivative) = &derivative {
        let seeds = all_assigned("--seed", &options.seeds, &kernel, derivative.seeds())?;
        let results = assigned("initial result", &initial_results, &kernel, derivative.results())?;
        launch.seeds = launch.shadows(derivative.seeds(), seeds.into_iter().map(Some))?;
        launch.results = launch.shadows(derivative.results(), results)?;
        launch.allocate_matrix(derivative)?;
        launch.aim(&kernel, derivative, &options.tangents)?;
    }

    let keeps_primal = options.derivative.primal || matches!(mode, None | Some(Mode::Split));
    if kernel.prints() && !keeps_primal {
        // Such a derivative is silent, and the user has no other launch to see the text from.
        launch.primal(&kernel)?;
        launch.restore()?;
    }
    start(&launch, &kernel, derivative.as_ref())?;
    launch.queue.finish()?;
    if *autotune {
        let tuning = derivative.iter().flat_map(Derivative::tunings).next();
        let choice = tuning.map_or(NOT_TUNED.into(), |tuning| tuning.to_string());
        output::warn(&format!("autotune: {choice}"));
    }
    let mut outputs = outputs(&launch, keeps_primal)?;
    if let Some((mode, matrix)) = mode.zip(launch.matrix.as_ref()) {
        outputs.push(matrix::output(&spelling(&mode), matrix)?);
    }
    let median =
        time.map(|n| median_ms(&mut launch, &kernel, derivative.as_ref(), n, keeps_primal));
    let median = median.transpose()?;
    results::deliver(out.as_deref(), &outputs)?;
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
    Ok(timing::median_of(times))
}

fn outputs(launch: &Launch, keeps_primal: bool) -> Result<Vec<Output>> {
    let written = launch.args.iter().filter(|arg| keeps_primal && arg.parameter.is_written());
    let results = launch.results.iter().map(|it| it.output("d_"));
    let gradients = launch.gradients.iter().map(|it| it.output("gradient_"));
    written.map(|arg| arg.output("")).chain(results).chain(gradients).collect()
}
