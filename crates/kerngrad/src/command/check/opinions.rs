//! Telling a wrong derivative from one that rounding has changed.
//!
//! Differences in `double` are exact enough to show the rounding of a right derivative in `float`.
//! So a contradiction by them stands only if it is repeated where both sides round alike: between
//! the kernel's own differences and its derivative, or between the widened kernel's.

use kerngrad::{Differences, Result};

use super::finding::{Finding, Question, Verdict};
use super::probe::Output;
use super::subject::{Subject, Variable};

pub struct Witnesses<'a> {
    pub subject: Box<dyn Subject + 'a>,
    pub differences: Differences<'a>,
    pub wide: Option<Wide<'a>>,
}

/// The widened kernel's differences, and its derivative, which is made only if it is needed.
pub struct Wide<'a> {
    pub differences: Differences<'a>,
    pub subject: Box<dyn Fn() -> Option<Box<dyn Subject + 'a>> + 'a>,
}

impl Witnesses<'_> {
    /// Split mode's seeds belong to the recorded run, and other runs may differ from it.
    pub fn keep_recorded(&self, outputs: &mut [Variable]) {
        let wide = self.wide.as_ref().map(|wide| &wide.differences);
        for differences in [&self.differences].into_iter().chain(wide) {
            let pairs = self.subject.recorded().iter().zip(differences.outputs());
            outputs
                .iter_mut()
                .zip(pairs)
                .for_each(|(it, (ours, theirs))| it.keep_common(ours, theirs));
        }
    }

    /// Checks the derivatives of all `outputs` with respect to each of `inputs`.
    pub fn examine(&mut self, inputs: &[Variable], outputs: &[Variable]) -> Result<Vec<Finding>> {
        let (outputs, mut findings, mut start) = (Output::all(outputs), Vec::new(), 0);
        let mut wide_subject = None;
        for input in inputs {
            let question = Question { input, start, outputs: &outputs };
            start += input.len();
            let subject = &mut *self.subject;
            let Some(wide) = &mut self.wide else {
                findings.push(Finding::of(&question, subject, &mut self.differences)?);
                continue;
            };
            let first = Finding::of(&question, subject, &mut wide.differences)?;
            if matches!(first.verdict(), Verdict::Agrees | Verdict::NoEffect) {
                findings.push(first);
                continue;
            }
            let own = Finding::of(&question, subject, &mut self.differences)?;
            let mut in_double = None;
            if first.verdict() == Verdict::Wrong
                && own.verdict() != Verdict::Wrong
                && let Some(subject) = wide_subject.get_or_insert_with(&wide.subject)
            {
                // A device may lack something that the derivative needs in `double`.
                in_double = Finding::of(&question, &mut **subject, &mut wide.differences).ok();
            }
            findings.push(weigh(first, own, in_double));
        }
        Ok(findings)
    }
}

/// `first` has the derivative against differences in `double`, and does not confirm it.
fn weigh(first: Finding, own: Finding, in_double: Option<Finding>) -> Finding {
    match (first.verdict(), own.verdict(), in_double.as_ref().map(Finding::verdict)) {
        (Verdict::Wrong, Verdict::Wrong, _) => own,
        (Verdict::Wrong, _, Some(Verdict::Wrong)) => first,
        (Verdict::Wrong, Verdict::Agrees, Some(Verdict::Agrees)) => own,
        (Verdict::Wrong, ..) => first.excused(),
        (_, Verdict::Agrees, _) => own,
        _ => first,
    }
}
