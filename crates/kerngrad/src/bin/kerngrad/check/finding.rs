//! All the probes of one input, and what they add up to.

use std::collections::VecDeque;

use super::compare::{Comparison, compare};
use super::estimate::Class;
use super::probe::{Output, Probe, Prober, usable};
use super::subject::{Subject, Variable};
use crate::failure::Result;

/// An input is dealt into at most so many directions, so that a strong element hides few weak ones.
const DIRECTIONS: usize = 32;

/// Large launches get fewer directions, to keep to about so many numbers for each step.
const WORK: usize = 1 << 17;

/// Counts are of slopes: one for each output and direction.
#[derive(Debug, Default)]
pub struct Finding {
    /// Slopes that were measured well, and that the derivative has.
    pub confirmed: usize,
    /// Slopes too small to measure, where the derivative is as small.
    pub small: usize,
    /// Slopes that could not be measured, or that the steps disagree about.
    pub unjudged: usize,
    /// Elements that no measured slope belongs to, because the outputs are not smooth in them.
    pub rough_elements: Vec<usize>,
    /// Whether some direction has more disputed slopes than confirmed ones.
    pub is_disputed: bool,
    /// The clearest contradiction.
    pub mismatch: Option<Mismatch>,
}

#[derive(Debug)]
pub struct Mismatch {
    pub comparison: Comparison,
    pub direction: Vec<(usize, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agrees,
    /// No output moves with the input, and the derivative is exactly zero.
    NoEffect,
    Inconclusive,
    Wrong,
}

impl Verdict {
    pub fn of_all(findings: &[Finding]) -> Self {
        let any = |verdict: &Self| findings.iter().any(|finding| finding.verdict() == *verdict);
        [Self::Wrong, Self::Inconclusive, Self::Agrees]
            .into_iter()
            .find(any)
            .unwrap_or(Self::NoEffect)
    }
}

/// Checks the derivatives of all `outputs` with respect to each of `inputs`.
pub fn examine(
    subject: &mut impl Subject,
    inputs: &[Variable],
    outputs: &[Variable],
) -> Result<Vec<Finding>> {
    let outputs = Output::all(outputs);
    let rng = &mut fastrand::Rng::with_seed(1);
    let examine = |(input, variable)| Finding::of(subject, input, variable, &outputs, rng);
    inputs.iter().enumerate().map(examine).collect()
}

impl Finding {
    fn of(
        subject: &mut impl Subject,
        input: usize,
        variable: &Variable,
        outputs: &[Output],
        rng: &mut fastrand::Rng,
    ) -> Result<Self> {
        let elements = Vec::from_iter(usable(variable));
        let count = (WORK / (elements.len() + outputs.len()).max(1)).clamp(4, DIRECTIONS);
        let mut pending = VecDeque::from(deal(&elements, count));
        let (prober, mut finding) = (Prober::new(input, variable, outputs), Self::default());
        let mut splits_left = count;
        while let Some(elements) = pending.pop_front() {
            let probe = prober.probe(subject, &elements, rng)?;
            // One element that is really a count or a switch spoils a direction: look for it.
            let is_spoilt = probe.count(Class::Rough) > probe.count(Class::Precise);
            if is_spoilt && elements.len() > 1 && splits_left > 0 {
                splits_left -= 1;
                pending.extend(deal(&elements, 2));
                continue;
            }
            finding.add(&probe, &compare(subject, input, outputs, &probe, rng)?);
        }
        finding.rough_elements.sort_unstable();
        Ok(finding)
    }

    fn add(&mut self, probe: &Probe, comparisons: &[Comparison]) {
        let (mut confirmed, mut disputed) = (0, 0);
        for comparison in comparisons {
            let Comparison { claimed, expected, count, .. } = *comparison;
            match expected.class {
                _ if comparison.gap() > expected.allowed + expected.doubt => {
                    self.refute(comparison, probe);
                }
                _ if comparison.gap() > expected.allowed => disputed += count,
                Class::Precise => confirmed += count,
                Class::Constant if claimed == 0.0 => {}
                _ => self.small += count,
            }
        }
        let rough = probe.count(Class::Rough);
        if rough > 0 && probe.count(Class::Precise) == 0 {
            self.rough_elements.extend(probe.direction.iter().map(|&(element, _)| element));
        }
        self.confirmed += confirmed;
        self.unjudged += rough + disputed;
        self.is_disputed |= disputed > confirmed;
    }

    fn refute(&mut self, comparison: &Comparison, probe: &Probe) {
        let clarity = |it: &Comparison| (it.output.is_some(), it.gap() / it.expected.allowed);
        if self.mismatch.as_ref().is_none_or(|old| clarity(&old.comparison) < clarity(comparison)) {
            let direction = probe.direction.clone();
            self.mismatch = Some(Mismatch { comparison: *comparison, direction });
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self.confirmed {
            _ if self.mismatch.is_some() => Verdict::Wrong,
            _ if self.is_disputed => Verdict::Inconclusive,
            0 if self.small + self.unjudged == 0 => Verdict::NoEffect,
            confirmed if confirmed > 0 && 3 * confirmed >= self.unjudged => Verdict::Agrees,
            _ => Verdict::Inconclusive,
        }
    }
}

/// Deals the elements round into at most `hands`.
fn deal(elements: &[usize], hands: usize) -> Vec<Vec<usize>> {
    let hand = |first| elements[first..].iter().copied().step_by(hands).collect();
    (0..hands.min(elements.len())).map(hand).collect()
}
