//! What a field holds at one site, with its arithmetic on the host.

mod arithmetic;
mod group;
mod tensor;

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use kerngrad_ir as ir;
pub use num_complex::Complex;
pub use tensor::{Matrix, Vector};

/// A 3 × 3 complex matrix: a link of SU(3), or an element of its algebra.
pub type Su3<R = f64> = Matrix<Complex<R>, 3>;

/// An element's type, as data. Its components go row by row, the real part before the imaginary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub(crate) scalar: ir::Scalar,
    pub(crate) complex: bool,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
}

impl Shape {
    pub(crate) const fn real(scalar: ir::Scalar) -> Self {
        Self { scalar, complex: false, rows: 1, cols: 1 }
    }

    /// The number of real numbers.
    pub(crate) const fn components(self) -> usize {
        self.rows * self.cols * (1 + self.complex as usize)
    }

    pub(crate) fn bytes(self) -> usize {
        self.components() * self.scalar.bytes() as usize
    }
}

mod sealed {
    pub trait Sealed {}
}

/// What a field can hold: a [`Numeric`], or a [`Vector`] or [`Matrix`] of them.
pub trait Element:
    sealed::Sealed
    + Pod
    + Debug
    + PartialEq
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Neg<Output = Self>
{
    /// The real numbers that it is made of.
    type Real: Real;

    /// The numbers, real or complex, that are its entries.
    type Entry: Numeric<Real = Self::Real>;

    #[doc(hidden)]
    const SHAPE: Shape;
}

/// A real or complex number.
pub trait Numeric: Element + Mul<Output = Self> {
    #[doc(hidden)]
    const ONE: Self;

    #[doc(hidden)]
    const ZERO: Self;

    #[doc(hidden)]
    fn conjugate(self) -> Self;
}

/// `f32`, `f64`, `i32` or `i64`.
pub trait Real: Numeric<Real = Self> + PartialOrd + Div<Output = Self> {}

/// `f32` or `f64`.
pub trait Float: Real + Into<f64> + num_traits::Float {
    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;
}

macro_rules! reals {
    ($($ty:ty: $scalar:ident),*) => {$(
        impl sealed::Sealed for $ty {}

        impl Element for $ty {
            type Real = Self;
            type Entry = Self;
            const SHAPE: Shape = Shape::real(ir::Scalar::$scalar);
        }

        impl Numeric for $ty {
            const ONE: Self = 1 as Self;
            const ZERO: Self = 0 as Self;

            fn conjugate(self) -> Self {
                self
            }
        }

        impl Real for $ty {}
    )*};
}

reals!(f32: F32, f64: F64, i32: I32, i64: I64);

impl Float for f32 {
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Float for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl<R: Float> sealed::Sealed for Complex<R> {}

impl<R: Float> Element for Complex<R> {
    type Real = R;
    type Entry = Self;
    const SHAPE: Shape = Shape { complex: true, ..R::SHAPE };
}

impl<R: Float> Numeric for Complex<R> {
    const ONE: Self = Self::new(R::ONE, R::ZERO);
    const ZERO: Self = Self::new(R::ZERO, R::ZERO);

    fn conjugate(self) -> Self {
        self.conj()
    }
}

impl<T: Numeric, const N: usize> sealed::Sealed for Vector<T, N> {}

impl<T: Numeric, const N: usize> Element for Vector<T, N> {
    type Real = T::Real;
    type Entry = T;
    const SHAPE: Shape = Shape { rows: N, ..T::SHAPE };
}

impl<T: Numeric, const N: usize> sealed::Sealed for Matrix<T, N> {}

impl<T: Numeric, const N: usize> Element for Matrix<T, N> {
    type Real = T::Real;
    type Entry = T;
    const SHAPE: Shape = Shape { rows: N, cols: N, ..T::SHAPE };
}
