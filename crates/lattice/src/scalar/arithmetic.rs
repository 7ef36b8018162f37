//! Linear combinations of real scalars, such as an action with several terms.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::Scalar;
use crate::Float;

impl<R: Float> Scalar<R> {
    fn reweighted(mut self, weight: impl Fn(f64) -> f64) -> Self {
        self.parts.iter_mut().flatten().for_each(|part| part.weight = weight(part.weight));
        self
    }
}

impl<R: Float> Add for Scalar<R> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let parts = self.parts.and_then(|mut parts| {
            parts.extend(other.parts?);
            Ok(parts)
        });
        Self { parts, ..self }
    }
}

impl<R: Float> Sub for Scalar<R> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<R: Float> Neg for Scalar<R> {
    type Output = Self;

    fn neg(self) -> Self {
        self.reweighted(Neg::neg)
    }
}

impl<R: Float> Mul<R> for Scalar<R> {
    type Output = Self;

    fn mul(self, factor: R) -> Self {
        self.reweighted(|weight| weight * factor.into())
    }
}

impl<R: Float> Div<R> for Scalar<R> {
    type Output = Self;

    fn div(self, divisor: R) -> Self {
        self.reweighted(|weight| weight / divisor.into())
    }
}

macro_rules! factors {
    ($($ty:ty),*) => {$(
        impl Mul<Scalar<$ty>> for $ty {
            type Output = Scalar<$ty>;

            fn mul(self, scalar: Scalar<$ty>) -> Scalar<$ty> {
                scalar * self
            }
        }
    )*};
}

factors!(f32, f64);
