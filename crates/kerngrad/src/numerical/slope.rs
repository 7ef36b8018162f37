//! What differences are taken of, and what they give.

use super::precision::Precision;
use crate::Scalar;

/// The floats of one input or output, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbers {
    /// The parameter's name.
    pub name: String,
    /// The type that they are held in, or the narrowest of several.
    pub scalar: Scalar,
    /// An input's initial values, or an output's final ones.
    pub values: Vec<f64>,
}

impl Numbers {
    pub(super) fn precision(&self) -> Precision {
        Precision::of(self.scalar)
    }

    /// The median size of the values that are neither zero nor infinite.
    pub fn typical_size(&self) -> Option<f64> {
        median(self.values.iter().filter(|value| value.is_normal()).map(|value| value.abs()))
    }
}

pub(super) fn median(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    let mut numbers = Vec::from_iter(numbers);
    let middle = numbers.len().checked_sub(1)? / 2;
    Some(*numbers.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// How far a [`Slope`] can be trusted, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SlopeKind {
    /// The output did not move at any step.
    Constant,
    /// The slope is known to a small share of itself, or is zero between real jumps.
    Precise,
    /// The slope is only known to be too small to measure.
    Small,
    /// The output is at a kink, a jump or the edge of its domain, and has no slope.
    Kink,
    /// Rounding hides the slope at every step.
    Noisy,
}

/// A derivative as central differences give it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Slope {
    /// Whether the rest means anything.
    pub kind: SlopeKind,
    /// The five-point difference at the best step.
    pub value: f64,
    /// An estimate of its distance from the derivative, with a margin.
    pub error: f64,
    /// How much further it can be, if the steps that disagree with it are the truthful ones.
    pub doubt: f64,
}

impl Slope {
    pub(super) const UNKNOWN: Self =
        Self { kind: SlopeKind::Kink, value: f64::NAN, error: f64::INFINITY, doubt: 0.0 };

    /// Whether it is of a smooth output, clear of the noise.
    pub fn is_known(&self) -> bool {
        self.kind < SlopeKind::Kink
    }

    pub(super) fn times(self, factor: f64) -> Self {
        let (error, doubt) = (self.error * factor.abs(), self.doubt * factor.abs());
        Self { value: self.value * factor, error, doubt, ..self }
    }

    /// Most outputs that do not move do not depend on the input, so their errors do not add up.
    pub(super) fn sum(terms: impl Iterator<Item = Self>) -> Self {
        let mut sum = Self { kind: SlopeKind::Constant, value: 0.0, error: 0.0, doubt: 0.0 };
        let mut unresolved = 0_f64;
        for Self { kind, value, error, doubt } in terms {
            if kind == SlopeKind::Constant {
                unresolved = unresolved.max(error);
                continue;
            }
            let kind = sum.kind.max(kind);
            sum = Self {
                kind,
                value: sum.value + value,
                error: sum.error + error,
                doubt: sum.doubt + doubt,
            };
        }
        Self { error: sum.error + unresolved, ..sum }
    }
}
