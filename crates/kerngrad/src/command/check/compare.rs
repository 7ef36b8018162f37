//! The derivative along one probe's direction, against the slopes that the probe measured.
//!
//! Forward mode gives each output's slope. Reverse mode gives only a weighted sum of them, so its
//! seeds are chosen after the probe: zero where nothing is known, and otherwise such that no output
//! of a small batch can hide the error of another.

use kerngrad::{Result, SlopeKind};

use super::probe::{Expectation, Probe};
use super::subject::Subject;

/// The most reverse launches for the precise outputs of one probe.
const BATCHES: usize = 8;

/// Seeds stay far from overflow and underflow in single precision.
const SEED_LIMIT: f64 = 1e15;

/// A claim of the derivative about one output or one weighted sum of them.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub claimed: f64,
    pub expected: Expectation,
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

pub fn compare(
    subject: &mut dyn Subject,
    probe: &Probe,
    rng: &mut fastrand::Rng,
) -> Result<Vec<Comparison>> {
    let mut known = probe.known.clone();
    if subject.is_forward() {
        let tangents = subject.apply(&probe.direction)?;
        let single = |(at, expected): (usize, Expectation)| Comparison {
            claimed: tangents[at],
            expected,
            count: 1,
            output: Some(at),
        };
        return Ok(known.into_iter().map(single).collect());
    }
    let kind = |(_, estimate): &(usize, Expectation)| (estimate.kind, estimate.doubt > 0.0);
    let accuracy = |(_, estimate): &(usize, Expectation)| estimate.slope.abs() / estimate.allowed;
    known.sort_by(|a, b| kind(a).cmp(&kind(b)).then(accuracy(a).total_cmp(&accuracy(b))));
    let batches = known.chunk_by(|a, b| kind(a) == kind(b)).flat_map(|alike| {
        let count = if alike[0].1.kind == SlopeKind::Precise { BATCHES } else { 1 };
        alike.chunks(alike.len().div_ceil(count))
    });
    batches.map(|batch| compare_sum(subject, probe, batch, rng)).collect()
}

fn compare_sum(
    subject: &mut dyn Subject,
    probe: &Probe,
    batch: &[(usize, Expectation)],
    rng: &mut fastrand::Rng,
) -> Result<Comparison> {
    let weigh = |&(at, estimate): &(usize, Expectation)| {
        let size = estimate.allowed.recip().clamp(SEED_LIMIT.recip(), SEED_LIMIT);
        let weight = size * (0.5 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
        (at, f64::from(weight as f32))
    };
    let seed =
        if let [(at, _)] = *batch { vec![(at, 1.0)] } else { batch.iter().map(weigh).collect() };
    let gradient = subject.apply(&seed)?;
    let weighted = |part: fn(&Expectation) -> f64| {
        batch.iter().zip(&seed).map(move |((_, estimate), (_, weight))| weight * part(estimate))
    };
    // Under random signs, errors add in squares.
    let expected = Expectation {
        kind: batch[0].1.kind,
        slope: weighted(|estimate| estimate.slope).sum(),
        allowed: weighted(|estimate| estimate.allowed).fold(0.0, f64::hypot),
        doubt: weighted(|estimate| estimate.doubt).fold(0.0, f64::hypot),
    };
    let claimed = probe.direction.iter().map(|&(at, component)| gradient[at] * component).sum();
    let output = (batch.len() == 1).then_some(batch[0].0);
    Ok(Comparison { claimed, expected, count: batch.len(), output })
}
