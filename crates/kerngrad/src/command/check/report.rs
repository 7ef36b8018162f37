//! The findings of a check, in words.

use super::finding::{Finding, Mismatch, Verdict};
use super::subject::Variable;
use crate::command::failure::{Failure, Result};
use crate::command::results::brief;

/// How many elements a line lists.
const LISTED: usize = 6;

pub struct Report {
    pub inputs: Vec<Variable>,
    pub outputs: Vec<Variable>,
    pub findings: Vec<Finding>,
    /// Whether a derivative of zero is evidence enough, as the launch is known to do some work.
    pub may_vanish: bool,
}

impl Report {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for variable in self.inputs.iter().chain(&self.outputs) {
            let (name, count, all) = (&variable.numbers.name, not_finite(variable), variable.len());
            if count > 0 {
                lines.push(format!(
                    "{name}: {count} of {all} numbers are NaN or infinite: left out"
                ));
            }
        }
        for (input, finding) in self.inputs.iter().zip(&self.findings) {
            lines.push(format!("{}: {}", input.numbers.name, self.describe(finding)));
        }
        let verdict = match self.verdict() {
            Verdict::Agrees => "pass",
            Verdict::Wrong => "FAIL",
            Verdict::NoEffect | Verdict::Inconclusive => "inconclusive",
        };
        lines.push(format!("verdict: {verdict}"));
        lines
    }

    pub fn verdict(&self) -> Verdict {
        let outputs: usize = self.outputs.iter().map(Variable::len).sum();
        let lost: usize = self.outputs.iter().map(not_finite).sum();
        match Verdict::of_all(self.findings.iter().map(|finding| self.verdict_on(finding))) {
            Verdict::Agrees | Verdict::NoEffect if 2 * lost > outputs => Verdict::Inconclusive,
            verdict => verdict,
        }
    }

    fn verdict_on(&self, finding: &Finding) -> Verdict {
        if self.may_vanish && finding.vanishes() { Verdict::Agrees } else { finding.verdict() }
    }

    pub fn outcome(&self) -> Result<()> {
        let (message, help) = match self.verdict() {
            Verdict::Agrees => return Ok(()),
            Verdict::Wrong => (
                "the derivative disagrees with finite differences",
                "look for a wrong custom rule, or a branch for one exact value, as in `if (x == 0)`, \
                 which has the derivative of that branch alone; otherwise this is a bug in kerngrad",
            ),
            Verdict::NoEffect => (
                "nothing was checked: no output depends on an input at these arguments",
                "see that --wrt and --of name the right buffers, and that the launch does some work",
            ),
            Verdict::Inconclusive => (
                "finite differences cannot confirm the derivative at these arguments",
                "choose arguments away from kinks and NaNs, and leave counts and switches out of --wrt",
            ),
        };
        Err(Failure::refusal(message).with_help(help))
    }

    fn describe(&self, finding: &Finding) -> String {
        if let Some(mismatch) = &finding.mismatch {
            return format!("wrong: {}", self.contradiction(mismatch));
        }
        if self.may_vanish && finding.vanishes() {
            return "ok: every slope vanishes, and so does the derivative".into();
        }
        let mut text = match finding.verdict() {
            Verdict::NoEffect => return "moves no output, and its derivative is zero".into(),
            Verdict::Agrees => format!("ok: {} slopes agree", finding.confirmed),
            _ => format!("inconclusive: {} slopes agree", finding.confirmed),
        };
        let others = [
            (finding.small, "too small to measure"),
            (finding.kinks, "at kinks"),
            (finding.noisy, "in noise"),
            (finding.missed, "lost to the derivative's own rounding"),
        ];
        for (count, reason) in others.into_iter().filter(|&(count, _)| count > 0) {
            text += &format!(", {count} {reason}");
        }
        if finding.is_disputed {
            text += "; some agree only at some step sizes";
        }
        if !finding.rough_elements.is_empty() {
            text += &format!("; not checked: {}", elements(&self.inputs, &finding.rough_elements));
        }
        text
    }

    fn contradiction(&self, mismatch: &Mismatch) -> String {
        let Mismatch { comparison, direction } = mismatch;
        let output = match comparison.output {
            Some(index) => elements(&self.outputs, &[index]),
            None => format!("a weighted sum of {} outputs", comparison.count),
        };
        let moved = elements(&self.inputs, &Vec::from_iter(direction.iter().map(|&(at, _)| at)));
        let (along, unit) = match direction[..] {
            [(_, component)] => (format!("by {moved}"), component),
            _ => (format!("along a direction in {moved}"), 1.0),
        };
        let claimed = brief(comparison.claimed / unit + 0.0);
        let slope = brief(comparison.expected.slope / unit + 0.0);
        let allowed = comparison.expected.allowed / unit.abs();
        format!("the slope of {output} {along} is {slope} ± {allowed:.1e}, not {claimed}")
    }
}

fn not_finite(variable: &Variable) -> usize {
    variable.numbers.values.iter().filter(|value| !value.is_finite()).count()
}

/// Names some numbers of one variable, given by their indices among all the variables joined.
fn elements(variables: &[Variable], indices: &[usize]) -> String {
    let mut start = 0;
    for variable in variables {
        if indices[0] >= start + variable.len() {
            start += variable.len();
            continue;
        }
        let name = &variable.numbers.name;
        let listed = indices.iter().take(LISTED).map(|index| (index - start).to_string());
        let (listed, rest) =
            (Vec::from_iter(listed).join(", "), indices.len().saturating_sub(LISTED));
        let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
        return if variable.len() == 1 { name.clone() } else { format!("{name}[{listed}{more}]") };
    }
    unreachable!("every number belongs to a variable")
}
