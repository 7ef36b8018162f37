//! The derivative along one probe's direction, against the slopes that the probe measured.
//!
//! Forward mode gives each output's slope. Reverse mode gives only a weighted sum of them, so its
//! seeds are chosen after the probe: zero where nothing is known, and otherwise such that no output
//! of a small batch can hide the error of another.

use super::estimate::{Class, Estimate};
use super::probe::{Output, Probe};
use super::subject::Subject;
use crate::failure::Result;

/// The most reverse launches for the precise outputs of one probe.
const BATCHES: usize = 8;

/// Seeds stay far from overflow and underflow in single precision.
const SEED_LIMIT: f64 = 1e15;

/// A claim of the derivative about one output or one weighted sum of them.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub claimed: f64,
    pub expected: Estimate,
    pub count: usize,
    /// The place of the output, if there is only one.
    pub output: Option<usize>,
}

impl Comparison {
    pub fn gap(&self) -> f64 {
        let gap = (self.claimed - self.expected.slope).abs();
        if gap.is_nan() { f64::INFINITY } else { gap }
    }
}

/// Leaves out the outputs that are [rough](Class::Rough).
pub fn compare(
    subject: &mut impl Subject,
    input: usize,
    outputs: &[Output],
    probe: &Probe,
    rng: &mut fastrand::Rng,
) -> Result<Vec<Comparison>> {
    let known = outputs.iter().map(|output| output.index).zip(probe.estimates.iter().copied());
    let mut known = Vec::from_iter(known.filter(|(_, estimate)| estimate.class != Class::Rough));
    if subject.is_forward() {
        let tangents = subject.push_forward(input, &probe.direction)?;
        let single = |(at, expected): (usize, Estimate)| Comparison {
            claimed: tangents[at],
            expected,
            count: 1,
            output: Some(at),
        };
        return Ok(known.into_iter().map(single).collect());
    }
    let kind = |(_, estimate): &(usize, Estimate)| (estimate.class, estimate.doubt > 0.0);
    let accuracy = |(_, estimate): &(usize, Estimate)| estimate.slope.abs() / estimate.allowed;
    known.sort_by(|a, b| kind(a).cmp(&kind(b)).then(accuracy(a).total_cmp(&accuracy(b))));
    let batches = known.chunk_by(|a, b| kind(a) == kind(b)).flat_map(|alike| {
        let count = if alike[0].1.class == Class::Precise { BATCHES } else { 1 };
        alike.chunks(alike.len().div_ceil(count))
    });
    batches.map(|batch| compare_sum(subject, input, probe, batch, rng)).collect()
}

fn compare_sum(
    subject: &mut impl Subject,
    input: usize,
    probe: &Probe,
    batch: &[(usize, Estimate)],
    rng: &mut fastrand::Rng,
) -> Result<Comparison> {
    let weigh = |&(at, estimate): &(usize, Estimate)| {
        let size = estimate.allowed.recip().clamp(SEED_LIMIT.recip(), SEED_LIMIT);
        let weight = size * (0.5 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
        (at, f64::from(weight as f32))
    };
    let seed =
        if let [(at, _)] = *batch { vec![(at, 1.0)] } else { batch.iter().map(weigh).collect() };
    let gradient = subject.pull_back(input, &seed)?;
    let weighted = |part: fn(&Estimate) -> f64| {
        batch.iter().zip(&seed).map(move |((_, estimate), (_, weight))| weight * part(estimate))
    };
    // Under random signs, errors add in squares.
    let expected = Estimate {
        class: batch[0].1.class,
        slope: weighted(|estimate| estimate.slope).sum(),
        allowed: weighted(|estimate| estimate.allowed).fold(0.0, f64::hypot),
        doubt: weighted(|estimate| estimate.doubt).fold(0.0, f64::hypot),
    };
    let claimed = probe.direction.iter().map(|&(at, component)| gradient[at] * component).sum();
    let output = (batch.len() == 1).then_some(batch[0].0);
    Ok(Comparison { claimed, expected, count: batch.len(), output })
}
