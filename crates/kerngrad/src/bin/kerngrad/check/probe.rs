//! Moving some elements of one input, and measuring how every output follows.

use super::estimate::{Class, Estimate, Samples};
use super::subject::{Precision, Subject, Variable};
use crate::failure::Result;

/// An output that is checked: selected, and finite at the base point.
pub struct Output {
    /// Its place among all the outputs joined.
    pub index: usize,
    centre: f64,
    precision: Precision,
    typical: f64,
}

impl Output {
    pub fn all(variables: &[Variable]) -> Vec<Self> {
        let (mut outputs, mut start) = (Vec::new(), 0);
        for variable in variables {
            let (precision, typical) = (variable.precision, variable.typical_size().unwrap_or(0.0));
            outputs.extend(usable(variable).map(|at| Self {
                index: start + at,
                centre: variable.values[at],
                precision,
                typical,
            }));
            start += variable.values.len();
        }
        outputs
    }
}

/// The elements that are selected and finite.
pub fn usable(variable: &Variable) -> impl Iterator<Item = usize> {
    (0..variable.values.len())
        .filter(|&at| variable.selected[at] && variable.values[at].is_finite())
}

/// A direction within one input, and the slope of each [`Output`] along it.
pub struct Probe {
    pub direction: Vec<(usize, f64)>,
    pub estimates: Vec<Estimate>,
}

impl Probe {
    pub fn count(&self, class: Class) -> usize {
        self.estimates.iter().filter(|estimate| estimate.class == class).count()
    }
}

pub struct Prober<'a> {
    input: usize,
    variable: &'a Variable,
    outputs: &'a [Output],
    /// The size by which an element that is zero moves.
    typical: f64,
    steps: Vec<f64>,
}

impl<'a> Prober<'a> {
    pub fn new(input: usize, variable: &'a Variable, outputs: &'a [Output]) -> Self {
        let coarsest = outputs.iter().map(|it| it.precision).fold(variable.precision, Ord::min);
        let typical = variable.typical_size().unwrap_or(1.0);
        Self { input, variable, outputs, typical, steps: coarsest.steps() }
    }

    /// Each element moves by a share of its own size. Where that shows nothing, as when a tiny
    /// number is added to ordinary ones, they move as if they were at least one.
    pub fn probe(
        &self,
        subject: &mut impl Subject,
        elements: &[usize],
        rng: &mut fastrand::Rng,
    ) -> Result<Probe> {
        let probe = self.measure(subject, self.direction(elements, 0.0, rng))?;
        let shows_nothing = probe.count(Class::Precise) == 0;
        if shows_nothing && elements.iter().any(|&at| self.size(at) < 0.25) {
            let wider = self.measure(subject, self.direction(elements, 1.0, rng))?;
            if wider.count(Class::Precise) > 0 {
                return Ok(wider);
            }
        }
        Ok(probe)
    }

    fn size(&self, element: usize) -> f64 {
        let size = self.variable.values[element].abs();
        let is_resolved =
            size * self.variable.precision.epsilon() > self.variable.precision.underflow();
        if is_resolved { size } else { self.typical.max(size) }
    }

    /// Components have three significant bits, so that a step along them is exact.
    fn direction(
        &self,
        elements: &[usize],
        least: f64,
        rng: &mut fastrand::Rng,
    ) -> Vec<(usize, f64)> {
        let component = |&at: &usize| {
            let binade = self.size(at).max(least).log2().floor().exp2();
            let sign = if rng.bool() { 1.0 } else { -1.0 };
            (at, sign * binade * f64::from(rng.u8(4..8)) / 8.0)
        };
        elements.iter().map(component).collect()
    }

    fn measure(&self, subject: &mut impl Subject, direction: Vec<(usize, f64)>) -> Result<Probe> {
        let mut evaluate = |step: f64| {
            let moved =
                direction.iter().map(|&(at, by)| (at, self.variable.values[at] + step * by));
            subject.evaluate(self.input, &Vec::from_iter(moved))
        };
        let mut runs = Vec::new();
        for &step in &self.steps {
            runs.push([evaluate(step)?, evaluate(-step)?]);
            let is_still =
                |run: &Vec<f64>| self.outputs.iter().all(|it| run[it.index] == it.centre);
            // What two steps cannot move, smaller ones will not.
            if runs.len() == 2 && runs.iter().flatten().all(is_still) {
                break;
            }
        }
        let mut sides = Vec::new();
        let estimate = |&Output { index, centre, precision, typical }| {
            sides.clear();
            sides.extend(runs.iter().map(|[up, down]| (up[index], down[index])));
            let precision = precision.min(self.variable.precision);
            Samples { centre, steps: &self.steps, sides: &sides, precision, typical }.estimate()
        };
        let estimates = self.outputs.iter().map(estimate).collect();
        Ok(Probe { direction, estimates })
    }
}
