//! The operators of vectors and matrices on the host.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::tensor::total;
use super::{Complex, Float, Matrix, Numeric, Vector};

impl<T: Numeric, const N: usize> Mul for Matrix<T, N> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::from_fn(|i, j| total((0..N).map(|k| self[(i, k)] * other[(k, j)])))
    }
}

impl<T: Numeric, const N: usize> Mul<Vector<T, N>> for Matrix<T, N> {
    type Output = Vector<T, N>;

    fn mul(self, vector: Vector<T, N>) -> Vector<T, N> {
        Vector::from_fn(|i| total((0..N).map(|k| self[(i, k)] * vector[k])))
    }
}

macro_rules! linear {
    ($($name:ident),*) => {$(
        impl<T: Numeric, const N: usize> Add for $name<T, N> {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                self.zip(other, Add::add)
            }
        }

        impl<T: Numeric, const N: usize> Sub for $name<T, N> {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                self.zip(other, Sub::sub)
            }
        }

        impl<T: Numeric, const N: usize> Neg for $name<T, N> {
            type Output = Self;

            fn neg(self) -> Self {
                self.zip(self, |entry, _| -entry)
            }
        }

        impl<T: Numeric, const N: usize> Mul<T> for $name<T, N> {
            type Output = Self;

            fn mul(self, factor: T) -> Self {
                self.zip(self, |entry, _| entry * factor)
            }
        }

        impl<T: Numeric + Div<Output = T>, const N: usize> Div<T> for $name<T, N> {
            type Output = Self;

            fn div(self, divisor: T) -> Self {
                self.zip(self, |entry, _| entry / divisor)
            }
        }

        impl<R: Float, const N: usize> Mul<R> for $name<Complex<R>, N> {
            type Output = Self;

            fn mul(self, factor: R) -> Self {
                self.zip(self, |entry, _| entry * factor)
            }
        }

        impl<R: Float, const N: usize> Div<R> for $name<Complex<R>, N> {
            type Output = Self;

            fn div(self, divisor: R) -> Self {
                self.zip(self, |entry, _| entry / divisor)
            }
        }

        factors!($name: f32 => f32, f64 => f64, i32 => i32, i64 => i64,
            f32 => Complex<f32>, f64 => Complex<f64>,
            Complex<f32> => Complex<f32>, Complex<f64> => Complex<f64>);
        assignments!($name: Add::add, AddAssign::add_assign; Sub::sub, SubAssign::sub_assign;
            Mul::mul, MulAssign::mul_assign; Div::div, DivAssign::div_assign);
    )*};
}

/// Rust allows no blanket for the left operand, so each number is listed with the entries it scales.
macro_rules! factors {
    ($name:ident: $($factor:ty => $entry:ty),*) => {$(
        impl<const N: usize> Mul<$name<$entry, N>> for $factor {
            type Output = $name<$entry, N>;

            fn mul(self, tensor: $name<$entry, N>) -> Self::Output {
                tensor * self
            }
        }
    )*};
}

macro_rules! assignments {
    ($name:ident: $($op:ident::$method:ident, $assign:ident::$assign_method:ident);*) => {$(
        impl<T: Numeric, B, const N: usize> $assign<B> for $name<T, N>
        where
            Self: $op<B, Output = Self>,
        {
            fn $assign_method(&mut self, other: B) {
                *self = self.$method(other);
            }
        }
    )*};
}

linear!(Vector, Matrix);
