//! `check`: a derivative against central differences of its kernel.
//!
//! Each input is dealt into directions. A [probe] moves the input along one, and measures every
//! output's slope without looking at the derivative. The derivative is then [compared](compare)
//! with the slopes that could be measured, and a [finding] weighs the rest. Where the kernel can be
//! widened to `double`, that gives the first of several [opinions]. A higher derivative is a chain
//! of such [tasks](task), each on the differences of the derivative that the one before has passed.

mod compare;
mod dense;
mod device;
mod embedded;
mod finding;
mod opinions;
mod probe;
mod report;
mod stage;
mod subject;
mod task;
#[cfg(test)]
mod tests;

use kerngrad::{Derivative, ErrorKind, Kernel};

pub use self::embedded::{Checked, HostArgument, check_launch};
use self::finding::Verdict;
use self::opinions::{Wide, Witnesses};
use self::report::Report;
use self::stage::Stage;
use self::subject::Variable;
use self::task::{Function, Task};
use crate::command::estimates::{cause, precision_note};
use crate::command::failure::{Failure, Result};
use crate::command::options::{LaunchOptions, Mode};
use crate::command::output;

/// Takes each line that is said before the last report.
type Narrator<'a> = &'a mut dyn FnMut(String) -> Result<()>;

pub fn check(options: &LaunchOptions) -> Result<()> {
    options.estimates.refuse_unless(false, true)?;
    let kernel = options.kernel()?;
    let stage = || Stage::new(options, kernel.clone());
    let report = investigate(options, &kernel, stage, &mut |line| output::print_lines([line]))?;
    output::print_lines(report.lines())?;
    report.outcome()
}

/// The report on the derivative that was asked for, or on the first lower one that does not pass.
fn investigate<'a>(
    options: &'a LaunchOptions,
    kernel: &Kernel,
    stage: impl FnOnce() -> Result<Stage<'a>>,
    say: Narrator<'_>,
) -> Result<Report> {
    let (derivative, mode) = derivative(options, kernel, say)?;
    if mode != Mode::Hvp && !options.tangents.is_empty() {
        return Err(Failure::wrong_call("--tangent is for --mode hvp"));
    }
    let own = stage()?;
    let stages = Stages { wide: widened(&own, say)?, own };
    let order = options.derivative.order.unwrap_or(1);
    let mut objection = |mode, function: Function<'_>, name: &str| {
        stages.objection(&Task::lower(options, mode, function), name, say)
    };
    match mode {
        Mode::Hvp | Mode::Hessian | Mode::HessianDiagonal => {
            if let Some(report) = objection(Mode::Reverse, Function::Kernel, "the gradient")? {
                return Ok(report);
            }
            let cotangent = stages.own.cotangent()?;
            stages.examine(&Task::asked(options, mode, Function::Gradient(&cotangent))?, derivative)
        }
        _ if order > 1 => {
            if let Some(report) = objection(mode, Function::Kernel, "order 1")? {
                return Ok(report);
            }
            let line = stages.own.line()?;
            for lower in 2..order {
                let function = Function::OnLine(lower - 1, &line);
                if let Some(report) = objection(mode, function, &format!("order {lower}"))? {
                    return Ok(report);
                }
            }
            let task = Task::asked(options, mode, Function::OnLine(order - 1, &line))?;
            stages.examine(&task, derivative)
        }
        _ => stages.examine(&Task::asked(options, mode, Function::Kernel)?, derivative),
    }
}

/// The derivative in the mode that was asked for, or in split mode where that is the only reverse.
fn derivative(
    options: &LaunchOptions,
    kernel: &Kernel,
    say: Narrator<'_>,
) -> Result<(Derivative, Mode)> {
    let mode = options.derivative.mode.unwrap_or(Mode::Reverse);
    match kernel.derivative(&options.request_in(mode)?) {
        Err(refusal) if refusal.kind() == ErrorKind::Refused && mode == Mode::Reverse => {
            let split =
                kernel.derivative(&options.request_in(Mode::Split)?).map_err(|_| refusal)?;
            say("this kernel has reverse mode only in split form, which is checked".into())?;
            Ok((split, Mode::Split))
        }
        outcome => Ok((outcome?, mode)),
    }
}

/// Also says in which type differences are taken.
fn widened<'a>(stage: &Stage<'a>, say: Narrator<'_>) -> Result<Option<Stage<'a>>> {
    if stage.options.estimates.no_widen || !stage.kernel.has_narrow_floats() {
        return Ok(None);
    }
    let wide = stage.widened();
    let obstacle = wide.as_ref().err().map(|failure| match failure {
        Failure::Library(error) => cause(error),
        Failure::Own { message, .. } => message.clone(),
    });
    say(precision_note(obstacle))?;
    Ok(wide.ok())
}

struct Stages<'a> {
    own: Stage<'a>,
    wide: Option<Stage<'a>>,
}

impl Stages<'_> {
    fn examine(&self, task: &Task, derivative: Derivative) -> Result<Report> {
        let (subject, differences) =
            (task.subject(&self.own, derivative)?, task.differences(&self.own)?);
        let [mut inputs, mut outputs] = Variable::all_of(&differences);
        let options = self.own.options;
        match (task.function, task.mode) {
            (Function::Kernel, Mode::Forward | Mode::Jacobian) => {
                self.own.select("--seed", &options.seeds, &mut inputs)?;
            }
            (Function::Kernel, _) => self.own.select("--seed", &options.seeds, &mut outputs)?,
            (Function::Gradient(_), _) => {
                self.own.select("--tangent", &options.tangents, &mut inputs)?
            }
            (Function::OnLine(..), _) => {}
        }
        let wide = self.wide.as_ref().and_then(|wide| {
            let subject = || task.subject(wide, task.derivative(wide).ok()?).ok();
            Some(Wide { differences: task.differences(wide).ok()?, subject: Box::new(subject) })
        });
        let mut witnesses = Witnesses { subject, differences, wide };
        witnesses.keep_recorded(&mut outputs);
        let findings = witnesses.examine(&inputs, &outputs)?;
        let may_vanish = !matches!(task.function, Function::Kernel);
        Ok(Report { inputs, outputs, findings, may_vanish })
    }

    /// Checks a derivative that the next is checked against, and gives its report unless it passes.
    fn objection(&self, task: &Task, name: &str, say: Narrator<'_>) -> Result<Option<Report>> {
        let report = self.examine(task, task.derivative(&self.own)?)?;
        if report.verdict() == Verdict::Agrees {
            say(format!("{name} passes, and the next is checked against it"))?;
            return Ok(None);
        }
        say(format!("{name} is checked first"))?;
        Ok(Some(report))
    }
}
