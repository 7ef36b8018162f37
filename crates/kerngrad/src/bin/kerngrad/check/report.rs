//! The findings of a check, in words.

use super::finding::{Finding, Mismatch, Verdict};
use super::subject::Variable;
use crate::failure::{Failure, Result};
use crate::run::brief;

/// How many elements a line lists.
const LISTED: usize = 6;

pub struct Report<'a> {
    pub inputs: &'a [Variable],
    pub outputs: &'a [Variable],
    pub findings: &'a [Finding],
}

impl Report<'_> {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for variable in self.inputs.iter().chain(self.outputs) {
            let (name, count, all) = (&variable.name, not_finite(variable), variable.values.len());
            if count > 0 {
                lines.push(format!(
                    "{name}: {count} of {all} numbers are NaN or infinite: left out"
                ));
            }
        }
        for (input, finding) in self.inputs.iter().zip(self.findings) {
            lines.push(format!("{}: {}", input.name, self.describe(input, finding)));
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
        let outputs: usize = self.outputs.iter().map(|output| output.values.len()).sum();
        let lost: usize = self.outputs.iter().map(not_finite).sum();
        match Verdict::of_all(self.findings) {
            Verdict::Agrees | Verdict::NoEffect if 2 * lost > outputs => Verdict::Inconclusive,
            verdict => verdict,
        }
    }

    pub fn outcome(&self) -> Result<()> {
        let (message, help) = match self.verdict() {
            Verdict::Agrees => return Ok(()),
            Verdict::Wrong => (
                "the derivative disagrees with finite differences",
                "a branch for one exact value, as in `if (x == 0)`, has the derivative of that \
                 branch alone; if these arguments take none, this is a bug in kerngrad",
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

    fn describe(&self, input: &Variable, finding: &Finding) -> String {
        if let Some(mismatch) = &finding.mismatch {
            return format!("wrong: {}", self.contradiction(input, mismatch));
        }
        let mut text = match finding.verdict() {
            Verdict::NoEffect => return "moves no output, and its derivative is zero".into(),
            Verdict::Agrees => format!("ok: {} slopes agree", finding.confirmed),
            _ => format!("inconclusive: {} slopes agree", finding.confirmed),
        };
        let others =
            [(finding.small, "too small to measure"), (finding.unjudged, "at kinks or in noise")];
        for (count, reason) in others.into_iter().filter(|&(count, _)| count > 0) {
            text += &format!(", {count} {reason}");
        }
        if finding.is_disputed {
            text += "; some agree only at some step sizes";
        }
        if !finding.rough_elements.is_empty() {
            text += &format!("; not checked: {}", elements(input, &finding.rough_elements));
        }
        text
    }

    fn contradiction(&self, input: &Variable, mismatch: &Mismatch) -> String {
        let Mismatch { comparison, direction } = mismatch;
        let output = match comparison.output {
            Some(index) => self.output_name(index),
            None => format!("a weighted sum of {} outputs", comparison.count),
        };
        let moved = elements(input, &Vec::from_iter(direction.iter().map(|&(at, _)| at)));
        let (along, unit) = match direction[..] {
            [(_, component)] => (format!("by {moved}"), component),
            _ => (format!("along a direction in {moved}"), 1.0),
        };
        let claimed = brief(comparison.claimed / unit + 0.0);
        let slope = brief(comparison.expected.slope / unit + 0.0);
        let allowed = comparison.expected.allowed / unit.abs();
        format!("the slope of {output} {along} is {slope} ± {allowed:.1e}, not {claimed}")
    }

    fn output_name(&self, mut index: usize) -> String {
        for output in self.outputs {
            match index.checked_sub(output.values.len()) {
                Some(rest) => index = rest,
                None => return elements(output, &[index]),
            }
        }
        unreachable!("every output belongs to a variable")
    }
}

fn not_finite(variable: &Variable) -> usize {
    variable.values.iter().filter(|value| !value.is_finite()).count()
}

/// Indices count the floating-point numbers of a variable.
fn elements(variable: &Variable, indices: &[usize]) -> String {
    if variable.values.len() == 1 {
        return variable.name.clone();
    }
    let listed = Vec::from_iter(indices.iter().take(LISTED).map(usize::to_string)).join(", ");
    let rest = indices.len().saturating_sub(LISTED);
    let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
    format!("{}[{listed}{more}]", variable.name)
}
