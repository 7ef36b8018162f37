//! The modes that estimate, and are no derivative kernel: `error` and `numerical`.

mod error;
mod floats;
mod numerical;

use std::time::Instant;

use clap::Args;
pub use error::{analysis, error};
use kerngrad::{Bundle, Kernel, Parameter, Target};
pub use numerical::numerical;

use crate::command::failure::{Failure, Result};
use crate::command::launch::{Launch, all_assigned};
use crate::command::options::{DerivativeOptions, LaunchOptions, Mode, RunOptions};
use crate::command::results::Output;
use crate::command::settings::spelling;
use crate::command::{output, timing};

#[derive(Args)]
pub struct EstimateOptions {
    /// Print the report of --mode error as JSON
    #[arg(long)]
    pub json: bool,
    /// Take finite differences in the kernel's own types, and never in double
    #[arg(long)]
    pub no_widen: bool,
}

impl EstimateOptions {
    /// Refuses those that were given in vain.
    pub fn refuse_unless(&self, reports: bool, takes_differences: bool) -> Result<()> {
        if self.json && !reports {
            return Err(Failure::wrong_call("--json is for `run --mode error`"));
        }
        if self.no_widen && !takes_differences {
            return Err(Failure::wrong_call("--no-widen is for `check` and --mode numerical"));
        }
        Ok(())
    }
}

/// The source of a function that estimates for the plain function `name`, in either mode.
pub fn of_function(
    bundle: &Bundle,
    name: &str,
    options: &DerivativeOptions,
    target: Target,
) -> Result<String> {
    let mode = options.mode.unwrap_or(Mode::Error);
    refuse_shaping(options, mode)?;
    let for_kernels = [
        ("--primal", options.primal),
        ("--local", !options.local.is_empty()),
        ("--disable", !options.disable.is_empty()),
    ];
    refuse_any(mode, for_kernels)?;
    Ok(match mode {
        Mode::Error => bundle.emit_function_error(name, &error::request(options)?, target)?,
        _ => bundle.emit_function_differences(name, &numerical::request(options), target)?,
    })
}

/// Refuses the options that shape a derivative's kernel.
fn refuse_shaping(options: &DerivativeOptions, mode: Mode) -> Result<()> {
    let given = [
        ("--accumulate", options.accumulate),
        ("--deterministic", options.deterministic),
        ("--width", options.matrix.width.is_some()),
        ("--per-item", options.matrix.per_item.is_some()),
        ("--order", options.order.is_some()),
        ("--gradient", options.gradient),
        ("--engine", options.engine.is_some()),
    ];
    refuse_any(mode, given)
}

fn refuse_any<const N: usize>(mode: Mode, options: [(&str, bool); N]) -> Result<()> {
    options.into_iter().find(|&(_, is_given)| is_given).map_or(Ok(()), |(option, _)| {
        Err(Failure::wrong_call(format!("{option} has no meaning with --mode {}", spelling(&mode))))
    })
}

fn launch(options: &LaunchOptions, kernel: &Kernel) -> Result<Launch> {
    let args = all_assigned("--arg", &options.assignments(kernel)?, kernel, kernel.parameters())?;
    Launch::new(&options.queue()?, options.range(), kernel, args)
}

/// One number for each float of an argument, shaped as its derivative would be.
fn shaped(launch: &Launch, parameter: &Parameter, name: String, numbers: &[f64]) -> Output {
    let layout = parameter.seed().layout().clone();
    let mut array = launch.args[parameter.position()].array().shadow(parameter.layout(), &layout);
    let slots = array.floats(&layout).into_iter().zip(numbers);
    slots.for_each(|(slot, &number)| slot.set(&mut array.bytes, number));
    Output { name, layout, array }
}

/// What the kernel itself writes, if `--primal` asks for it. The launch's arguments are then spent.
fn primal(options: &RunOptions, launch: &Launch, kernel: &Kernel) -> Result<Vec<Output>> {
    if !options.launch.derivative.primal {
        return Ok(Vec::new());
    }
    launch.primal(kernel)?;
    launch.args.iter().filter(|it| it.parameter.is_written()).map(|it| it.output("")).collect()
}

/// The line that `--time` prints. The host takes part in these modes, so it is the host's clock.
fn timed(options: &RunOptions, mut run: impl FnMut() -> Result<()>) -> Result<Option<String>> {
    let Some(repeats) = options.time else { return Ok(None) };
    let mut time = |_| {
        let start = Instant::now();
        run().map(|()| start.elapsed())
    };
    let times = (0..repeats).map(&mut time).collect::<Result<_>>()?;
    Ok(Some(format!("median_ms={:.6}", timing::median_of(times))))
}

/// An error on one line.
pub fn cause(error: &kerngrad::Error) -> String {
    let place = error.location().map(|at| format!("{}:{}: ", at.file(), at.line()));
    place.unwrap_or_default() + error.message()
}

/// Says in which type differences are taken, given what prevents widening.
pub fn precision_note(obstacle: Option<String>) -> String {
    match obstacle {
        Some(cause) => format!("differences are taken in the kernel's own types: {cause}"),
        None => "differences are taken in double".into(),
    }
}

fn note(text: &str) {
    output::warn(&format!("note: {text}"));
}
