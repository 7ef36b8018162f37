//! What a float type lets differences resolve.

use crate::Scalar;

/// The coarsest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precision {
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

    /// The relative error up to which a difference quotient is evidence for a derivative.
    pub fn evidence(self) -> f64 {
        self.pick(0.2, 0.02, 0.002)
    }

    /// Steps relative to the inputs, each a third of the one before, with `extra` more at the small
    /// end. They are whole multiples of a power of two so that inputs move exactly, but not powers
    /// of two, at which roundings repeat.
    pub fn steps(self, extra: i32) -> Vec<f64> {
        let (count, unit) = self.pick((4, -7), (10, -18), (13, -26));
        (-extra..count).rev().map(|power| 3_f64.powi(power) * 2_f64.powi(unit)).collect()
    }
}
