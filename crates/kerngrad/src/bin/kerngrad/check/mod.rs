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

use self::finding::Verdict;
use self::opinions::{Wide, Witnesses};
use self::report::Report;
use self::stage::Stage;
use self::subject::Variable;
use self::task::{Function, Task};
use crate::estimates::{cause, precision_note};
use crate::failure::{Failure, Result};
use crate::options::{LaunchOptions, Mode};
use crate::output;

pub fn check(options: &LaunchOptions) -> Result<()> {
    options.estimates.refuse_unless(false, true)?;
    let kernel = options.kernel()?;
    let (derivative, mode) = derivative(options, &kernel)?;
    if mode != Mode::Hvp && !options.tangents.is_empty() {
        return Err(Failure::wrong_call("--tangent is for --mode hvp"));
    }
    let own = Stage::new(options, kernel)?;
    let stages = Stages { wide: widened(&own)?, own };
    let order = options.derivative.order.unwrap_or(1);
    let report = match mode {
        Mode::Hvp | Mode::Hessian | Mode::HessianDiagonal => {
            stages
                .require(&Task::lower(options, Mode::Reverse, Function::Kernel), "the gradient")?;
            let cotangent = stages.own.cotangent()?;
            stages
                .examine(&Task::asked(options, mode, Function::Gradient(&cotangent))?, derivative)?
        }
        _ if order > 1 => {
            stages.require(&Task::lower(options, mode, Function::Kernel), "order 1")?;
            let line = stages.own.line()?;
            for lower in 2..order {
                let task = Task::lower(options, mode, Function::OnLine(lower - 1, &line));
                stages.require(&task, &format!("order {lower}"))?;
            }
            stages.examine(
                &Task::asked(options, mode, Function::OnLine(order - 1, &line))?,
                derivative,
            )?
        }
        _ => stages.examine(&Task::asked(options, mode, Function::Kernel)?, derivative)?,
    };
    output::print_lines(report.lines())?;
    report.outcome()
}

/// The derivative in the mode that was asked for, or in split mode where that is the only reverse.
fn derivative(options: &LaunchOptions, kernel: &Kernel) -> Result<(Derivative, Mode)> {
    let mode = options.derivative.mode.unwrap_or(Mode::Reverse);
    match kernel.derivative(&options.request_in(mode)?) {
        Err(refusal) if refusal.kind() == ErrorKind::Refused && mode == Mode::Reverse => {
            let split =
                kernel.derivative(&options.request_in(Mode::Split)?).map_err(|_| refusal)?;
            output::print("this kernel has reverse mode only in split form, which is checked\n")?;
            Ok((split, Mode::Split))
        }
        outcome => Ok((outcome?, mode)),
    }
}

/// Also says in which type differences are taken.
fn widened<'a>(stage: &Stage<'a>) -> Result<Option<Stage<'a>>> {
    if stage.options.estimates.no_widen || !stage.kernel.has_narrow_floats() {
        return Ok(None);
    }
    let wide = stage.widened();
    let obstacle = wide.as_ref().err().map(|failure| match failure {
        Failure::Library(error) => cause(error),
        Failure::Own { message, .. } => message.clone(),
    });
    output::print_lines([precision_note(obstacle)])?;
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

    /// Checks a derivative that the next is checked against.
    fn require(&self, task: &Task, name: &str) -> Result<()> {
        let report = self.examine(task, task.derivative(&self.own)?)?;
        if report.verdict() == Verdict::Agrees {
            return output::print(&format!("{name} passes, and the next is checked against it\n"));
        }
        output::print(&format!("{name} is checked first\n"))?;
        output::print_lines(report.lines())?;
        report.outcome()
    }
}
