//! The special unitary groups.

use super::{Complex, Float, Matrix, Vector};

impl<R: Float, const N: usize> Matrix<Complex<R>, N> {
    /// Makes the rows orthonormal in turn, and then turns the last so that the determinant is one.
    ///
    /// This removes the rounding that a link gathers. From Gaussian entries it gives the Haar
    /// measure of SU(N), and from a singular matrix NaN.
    #[must_use]
    pub fn special_unitary(self) -> Self {
        let mut rows = self.0.map(Vector);
        for i in 0..N {
            // The second pass removes what rounding left of the earlier rows.
            for j in (0..i).chain(0..i) {
                rows[i] = rows[i] - rows[j] * rows[j].inner(rows[i]);
            }
            rows[i] = rows[i] * Complex::from(rows[i].inner(rows[i]).re.sqrt().recip());
        }
        let phase = determinant(rows);
        if let Some(last) = rows.last_mut() {
            *last *= phase.conj();
        }
        Self(rows.map(|row| row.0))
    }
}

/// By elimination with the largest pivot.
fn determinant<R: Float, const N: usize>(mut rows: [Vector<Complex<R>, N>; N]) -> Complex<R> {
    let mut product = Complex::from(R::ONE);
    for j in 0..N {
        for i in j + 1..N {
            if rows[i][j].norm_sqr() > rows[j][j].norm_sqr() {
                rows.swap(i, j);
                product = -product;
            }
        }
        product = product * rows[j][j];
        for i in j + 1..N {
            rows[i] = rows[i] - rows[j] * (rows[i][j] / rows[j][j]);
        }
    }
    product
}
