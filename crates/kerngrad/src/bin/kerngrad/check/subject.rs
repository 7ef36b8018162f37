//! A function and its claimed derivative, as the check sees them.

use kerngrad::Scalar;

use crate::failure::Result;

/// The floating-point numbers of one argument, in order.
pub struct Variable {
    pub name: String,
    /// An input's initial values, or an output's final ones.
    pub values: Vec<f64>,
    /// The coarsest type among them.
    pub precision: Precision,
    /// Those to check: all, unless a seed was given with zeros in it.
    pub selected: Vec<bool>,
}

impl Variable {
    /// The median size of the values that are neither zero nor infinite.
    pub fn typical_size(&self) -> Option<f64> {
        let sizes = self.values.iter().filter(|value| value.is_normal()).map(|value| value.abs());
        let mut sizes = Vec::from_iter(sizes);
        let middle = sizes.len().checked_sub(1)? / 2;
        Some(*sizes.select_nth_unstable_by(middle, f64::total_cmp).1)
    }
}

/// Outputs are joined into one vector, and an input's elements are given as `(index, value)`.
pub trait Subject {
    /// Whether the derivative takes tangents, and not cotangents.
    fn is_forward(&self) -> bool;

    /// The outputs when some elements of one input have other values.
    fn evaluate(&mut self, input: usize, values: &[(usize, f64)]) -> Result<Vec<f64>>;

    /// The tangents of the outputs, for a tangent that is zero but for these elements.
    fn push_forward(&mut self, input: usize, tangent: &[(usize, f64)]) -> Result<Vec<f64>>;

    /// The cotangent of one input, for a cotangent that is zero but for these outputs.
    fn pull_back(&mut self, input: usize, cotangent: &[(usize, f64)]) -> Result<Vec<f64>>;
}

/// The coarsest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Half,
    Single,
    Double,
}

impl Precision {
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self::Half,
            Scalar::F32 => Self::Single,
            _ => Self::Double,
        }
    }

    fn pick<T>(self, half: T, single: T, double: T) -> T {
        match self {
            Self::Half => half,
            Self::Single => single,
            Self::Double => double,
        }
    }

    pub fn epsilon(self) -> f64 {
        self.pick(half::f16::EPSILON.into(), f32::EPSILON.into(), f64::EPSILON)
    }

    /// The size below which a device may round to zero.
    pub fn underflow(self) -> f64 {
        self.pick(1e-7, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
    }

    /// The relative error that a right derivative may have from its own rounding.
    pub fn tolerance(self) -> f64 {
        self.pick(1e-2, 1e-3, 1e-6)
    }

    /// The relative error up to which a difference quotient is evidence for a derivative.
    pub fn evidence(self) -> f64 {
        self.pick(0.2, 0.02, 0.002)
    }

    /// Steps relative to the inputs, each a third of the one before. They are whole multiples of a
    /// power of two so that inputs move exactly, but not powers of two, at which roundings repeat.
    pub fn steps(self) -> Vec<f64> {
        let (count, unit) = self.pick((4, -7), (10, -18), (13, -26));
        (0..count).rev().map(|power| 3_f64.powi(power) * 2_f64.powi(unit)).collect()
    }
}
