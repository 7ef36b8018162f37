//! Moving some numbers of one input, and what a derivative must then say of every output.

use kerngrad::{Differences, Result, Slope, SlopeKind};

use super::subject::Variable;

/// An output that is checked: selected, and finite at the base point.
pub struct Output {
    /// Its place among all the outputs joined.
    pub index: usize,
    tolerance: f64,
    residue: f64,
}

impl Output {
    pub fn all(variables: &[Variable]) -> Vec<Self> {
        let (mut outputs, mut start) = (Vec::new(), 0);
        for variable in variables {
            let typical = variable.numbers.typical_size().unwrap_or(0.0);
            outputs.extend(variable.usable().map(|at| Self {
                index: start + at,
                tolerance: variable.tolerance(),
                residue: variable.residue() * variable.numbers.values[at].abs().max(typical),
            }));
            start += variable.len();
        }
        outputs
    }

    fn expect(&self, input: &Variable, slope: Slope) -> Expectation {
        let Slope { kind, value, error, doubt, .. } = slope;
        let allowed = error + self.tolerance.max(input.tolerance()) * value.abs();
        // Only a precise slope counts for the derivative, so the others can afford to be lenient.
        let allowed = if kind == SlopeKind::Precise { allowed } else { allowed.max(self.residue) };
        Expectation { kind, slope: value, allowed, doubt }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    pub kind: SlopeKind,
    pub slope: f64,
    /// How far from `slope` a right derivative can be.
    pub allowed: f64,
    /// How much further it can be, if the steps that disagree with `slope` are the truthful ones.
    pub doubt: f64,
}

/// A random number just under a power of two. It has three significant bits, so that a step along
/// it is exact.
pub fn component(scale: f64, rng: &mut fastrand::Rng) -> f64 {
    (if rng.bool() { scale } else { -scale }) * f64::from(rng.u8(4..8)) / 8.0
}

/// A direction within one input, and the slopes along it.
pub struct Probe {
    pub direction: Vec<(usize, f64)>,
    /// Those that could be measured, each with its output's index.
    pub known: Vec<(usize, Expectation)>,
    pub kinks: usize,
    pub noisy: usize,
}

impl Probe {
    /// Each of `elements` moves by a share of its own size.
    pub fn take(
        differences: &mut Differences,
        input: &Variable,
        elements: &[usize],
        outputs: &[Output],
        rng: &mut fastrand::Rng,
    ) -> Result<Self> {
        let direction =
            Vec::from_iter(elements.iter().map(|&at| (at, component(differences.scale(at), rng))));
        let slopes = differences.along(&direction)?;
        let mut probe = Self { direction, known: Vec::new(), kinks: 0, noisy: 0 };
        for output in outputs {
            match slopes[output.index] {
                slope if slope.is_known() => {
                    probe.known.push((output.index, output.expect(input, slope)));
                }
                Slope { kind: SlopeKind::Kink, .. } => probe.kinks += 1,
                _ => probe.noisy += 1,
            }
        }
        Ok(probe)
    }

    pub fn precise(&self) -> usize {
        self.known.iter().filter(|(_, it)| it.kind == SlopeKind::Precise).count()
    }

    pub fn rough(&self) -> usize {
        self.kinks + self.noisy
    }
}
