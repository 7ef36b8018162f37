//! All the probes of one input, and what they add up to.

use std::collections::VecDeque;

use kerngrad::{Differences, Result, SlopeKind};

use super::compare::{Comparison, compare};
use super::probe::{Output, Probe};
use super::subject::{Subject, Variable};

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
    /// Slopes that do not exist, being at a kink, a jump or the edge of a domain.
    pub kinks: usize,
    /// Slopes that could not be measured, or that the steps disagree about.
    pub noisy: usize,
    /// Slopes that the derivative misses.
    pub missed: usize,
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

/// Each overrules those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// No output moves with the input, and the derivative is exactly zero.
    NoEffect,
    Agrees,
    Inconclusive,
    Wrong,
}

impl Verdict {
    pub fn of_all(verdicts: impl Iterator<Item = Self>) -> Self {
        verdicts.max().unwrap_or(Self::NoEffect)
    }
}

/// The derivatives of all `outputs` by one input, whose numbers have the indices from `start` on.
pub struct Question<'a> {
    pub input: &'a Variable,
    pub start: usize,
    pub outputs: &'a [Output],
}

impl Finding {
    pub fn of(
        &Question { input, start, outputs }: &Question,
        subject: &mut dyn Subject,
        differences: &mut Differences,
    ) -> Result<Self> {
        let rng = &mut fastrand::Rng::with_seed(1 + start as u64);
        let elements = Vec::from_iter(input.usable().map(|at| start + at));
        let count = (WORK / (elements.len() + outputs.len()).max(1)).clamp(4, DIRECTIONS);
        let mut pending = VecDeque::from(deal(&elements, count));
        if subject.is_diagonal() {
            pending.iter_mut().for_each(|hand| *hand = vec![hand[rng.usize(..hand.len())]]);
        }
        let (mut finding, mut splits_left) = (Self::default(), count);
        while let Some(elements) = pending.pop_front() {
            let outputs = match outputs.binary_search_by_key(&elements[0], |it| it.index) {
                _ if !subject.is_diagonal() => outputs,
                Ok(own) => &outputs[own..=own],
                Err(_) => &[],
            };
            let probe = Probe::take(differences, input, &elements, outputs, rng)?;
            // One element that is really a count or a switch spoils a direction: look for it.
            if probe.rough() > probe.precise() && elements.len() > 1 && splits_left > 0 {
                splits_left -= 1;
                pending.extend(deal(&elements, 2));
                continue;
            }
            finding.add(&probe, &compare(subject, &probe, rng)?);
        }
        finding.rough_elements.sort_unstable();
        Ok(finding)
    }

    fn add(&mut self, probe: &Probe, comparisons: &[Comparison]) {
        let (mut confirmed, mut disputed) = (0, 0);
        for comparison in comparisons {
            let Comparison { claimed, expected, count, .. } = *comparison;
            match expected.kind {
                _ if comparison.gap() > expected.allowed + expected.doubt => {
                    self.refute(comparison, probe);
                }
                _ if comparison.gap() > expected.allowed => disputed += count,
                SlopeKind::Precise => confirmed += count,
                SlopeKind::Constant if claimed == 0.0 => {}
                _ => self.small += count,
            }
        }
        if probe.rough() > 0 && probe.precise() == 0 {
            self.rough_elements.extend(probe.direction.iter().map(|&(element, _)| element));
        }
        self.confirmed += confirmed;
        self.kinks += probe.kinks;
        self.noisy += probe.noisy + disputed;
        self.is_disputed |= disputed > confirmed;
    }

    /// The same, with its contradictions put down to the derivative's own rounding.
    pub fn excused(self) -> Self {
        Self { mismatch: None, ..self }
    }

    fn refute(&mut self, comparison: &Comparison, probe: &Probe) {
        self.missed += comparison.count;
        let clarity = |it: &Comparison| (it.output.is_some(), it.gap() / it.expected.allowed);
        if self.mismatch.as_ref().is_none_or(|old| clarity(&old.comparison) < clarity(comparison)) {
            let direction = probe.direction.clone();
            self.mismatch = Some(Mismatch { comparison: *comparison, direction });
        }
    }

    /// Whether every slope is too small to measure, as is the derivative.
    pub fn vanishes(&self) -> bool {
        self.confirmed + self.kinks + self.noisy + self.missed == 0
    }

    pub fn verdict(&self) -> Verdict {
        let unjudged = self.kinks + self.noisy + self.missed;
        match self.confirmed {
            _ if self.mismatch.is_some() => Verdict::Wrong,
            confirmed if self.is_disputed || self.missed > confirmed => Verdict::Inconclusive,
            0 if self.small + unjudged == 0 => Verdict::NoEffect,
            confirmed if confirmed > 0 && 3 * confirmed >= unjudged => Verdict::Agrees,
            _ => Verdict::Inconclusive,
        }
    }
}

/// Deals the elements round into at most `hands`.
fn deal(elements: &[usize], hands: usize) -> Vec<Vec<usize>> {
    let hand = |first| elements[first..].iter().copied().step_by(hands).collect();
    (0..hands.min(elements.len())).map(hand).collect()
}
