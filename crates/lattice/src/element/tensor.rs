//! Small vectors and square matrices.

use std::array::from_fn;
use std::ops::{Add, Index, IndexMut};

use bytemuck::{Pod, Zeroable};

use super::Numeric;

/// A column of `N` numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Vector<T, const N: usize>(pub [T; N]);

/// A square matrix, row by row. `m[(i, j)]` is the entry in row `i` and column `j`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Matrix<T, const N: usize>(pub [[T; N]; N]);

pub(super) fn total<T: Numeric>(terms: impl Iterator<Item = T>) -> T {
    terms.fold(T::ZERO, Add::add)
}

impl<T: Numeric, const N: usize> Vector<T, N> {
    /// The vector whose entry `i` is `entry(i)`.
    pub fn from_fn(entry: impl FnMut(usize) -> T) -> Self {
        Self(from_fn(entry))
    }

    /// The inner product, which conjugates `self`.
    pub fn inner(self, other: Self) -> T {
        total((0..N).map(|i| self[i].conjugate() * other[i]))
    }

    pub(super) fn zip(self, other: Self, entry: impl Fn(T, T) -> T) -> Self {
        Self::from_fn(|i| entry(self[i], other[i]))
    }
}

impl<T: Numeric, const N: usize> Matrix<T, N> {
    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    pub fn from_fn(mut entry: impl FnMut(usize, usize) -> T) -> Self {
        Self(from_fn(|i| from_fn(|j| entry(i, j))))
    }

    /// The unit matrix.
    pub fn identity() -> Self {
        Self::from_fn(|i, j| if i == j { T::ONE } else { T::ZERO })
    }

    /// The conjugate transpose.
    #[must_use]
    pub fn adjoint(self) -> Self {
        Self::from_fn(|i, j| self[(j, i)].conjugate())
    }

    /// The sum of the diagonal.
    pub fn trace(self) -> T {
        total((0..N).map(|i| self[(i, i)]))
    }

    pub(super) fn zip(self, other: Self, entry: impl Fn(T, T) -> T) -> Self {
        Self::from_fn(|i, j| entry(self[(i, j)], other[(i, j)]))
    }
}

macro_rules! tensor {
    ($name:ident[$index:pat_param = $place:ty] => $($step:ident),*) => {
        // SAFETY: it is a transparent array of `Pod` numbers.
        #[expect(unsafe_code, reason = "tensors go to the driver as bytes")]
        unsafe impl<T: Numeric, const N: usize> Zeroable for $name<T, N> {}

        // SAFETY: as for `Zeroable`.
        #[expect(unsafe_code, reason = "tensors go to the driver as bytes")]
        unsafe impl<T: Numeric, const N: usize> Pod for $name<T, N> {}

        impl<T: Numeric, const N: usize> $name<T, N> {
            /// All entries are zero.
            pub fn zero() -> Self {
                Self::zeroed()
            }
        }

        impl<T, const N: usize> Index<$place> for $name<T, N> {
            type Output = T;

            fn index(&self, $index: $place) -> &T {
                &self.0$([$step])*
            }
        }

        impl<T, const N: usize> IndexMut<$place> for $name<T, N> {
            fn index_mut(&mut self, $index: $place) -> &mut T {
                &mut self.0$([$step])*
            }
        }
    };
}

tensor!(Vector[i = usize] => i);
tensor!(Matrix[(i, j) = (usize, usize)] => i, j);
