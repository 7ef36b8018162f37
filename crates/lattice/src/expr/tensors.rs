//! Linear algebra on symbolic values.

use super::{Expr, Operand, Times};
use crate::trace::Term;
use crate::{Complex, Element, Float, Matrix, Numeric, Real, Vector};

/// The conversions of [`Expr::cast`]: between precisions, and from real entries to complex ones.
pub trait CastTo<Target: Element>: Element {}

impl<A: Real, B: Real> CastTo<B> for A {}
impl<A: Real, B: Float> CastTo<Complex<B>> for A {}
impl<A: Float, B: Float> CastTo<Complex<B>> for Complex<A> {}
impl<A: Numeric + CastTo<B>, B: Numeric, const N: usize> CastTo<Vector<B, N>> for Vector<A, N> {}
impl<A: Numeric + CastTo<B>, B: Numeric, const N: usize> CastTo<Matrix<B, N>> for Matrix<A, N> {}

impl<T: Element> Expr<T> {
    /// All entries are zero.
    pub fn zero() -> Self {
        Self::of(Term::filled(T::SHAPE, 0.0))
    }

    /// The number one, or the unit matrix.
    pub fn identity() -> Self
    where
        T: Times<T>,
    {
        Self::of(Term::filled(T::Real::SHAPE, 1.0).widened(T::SHAPE))
    }

    /// The complex conjugate of each entry.
    pub fn conj(self) -> Self {
        Self::of(self.term().conj())
    }

    /// The sum of the entries' squared moduli.
    pub fn norm2(self) -> Expr<T::Real> {
        Expr::of(self.term().norm2())
    }

    /// The inner product, which conjugates `self`. For matrices it is tr(`self`† `other`).
    pub fn inner(self, other: impl Operand<Value = T>) -> Expr<T::Entry> {
        Expr::of(self.term().inner(other.term()))
    }

    /// Converts each entry as `as` does: `u[x].cast::<Su3<f32>>()`.
    pub fn cast<Target: Element>(self) -> Expr<Target>
    where
        T: CastTo<Target>,
    {
        Expr::of(self.term().convert(Target::SHAPE.scalar).widened(Target::SHAPE))
    }
}

impl<T: Numeric> Expr<T> {
    /// The real part.
    pub fn re(self) -> Expr<T::Real> {
        Expr::of(self.term().part(0))
    }

    /// The imaginary part.
    pub fn im(self) -> Expr<T::Real> {
        Expr::of(self.term().part(1))
    }
}

impl<T: Numeric, const N: usize> Expr<Vector<T, N>> {
    /// The vector whose entry `i` is `entry(i)`.
    pub fn vector<E: Operand<Value = T>>(mut entry: impl FnMut(usize) -> E) -> Self {
        let entries = Vec::from_iter((0..N).map(|i| entry(i).term()));
        Self::of(Term::joined(&entries, Vector::<T, N>::SHAPE))
    }

    /// The matrix `self` `other`†.
    pub fn outer(self, other: impl Operand<Value = Vector<T, N>>) -> Expr<Matrix<T, N>> {
        Expr::of(self.term().times(other.term().adjoint()))
    }
}

impl<T: Numeric, const N: usize> Expr<Matrix<T, N>> {
    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    pub fn matrix<E: Operand<Value = T>>(mut entry: impl FnMut(usize, usize) -> E) -> Self {
        let entries = Vec::from_iter((0..N * N).map(|at| entry(at / N, at % N).term()));
        Self::of(Term::joined(&entries, Matrix::<T, N>::SHAPE))
    }

    /// The transpose.
    pub fn transpose(self) -> Self {
        Self::of(self.term().transpose())
    }

    /// The conjugate transpose.
    pub fn adjoint(self) -> Self {
        Self::of(self.term().adjoint())
    }

    /// The sum of the diagonal.
    pub fn trace(self) -> Expr<T> {
        Expr::of(self.term().trace())
    }

    /// The determinant, for up to eight rows.
    #[track_caller]
    pub fn det(self) -> Expr<T> {
        Expr::of(self.term().determinant())
    }
}

impl<T: Numeric<Real: Float>, const N: usize> Expr<Matrix<T, N>> {
    /// The projection onto the Lie algebra of SU(N), or of SO(N) if the entries are real:
    /// (M − M†)/2, less its trace over N.
    pub fn traceless_antihermitian(self) -> Self {
        Self::of(self.term().in_lie_algebra(true))
    }

    /// The matrix exponential, by scaling and squaring, for norms up to 10⁹.
    pub fn exp(self) -> Self {
        Self::of(self.term().matrix_exp())
    }
}
