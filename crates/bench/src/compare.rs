//! How far results are from their references. A NaN anywhere gives an infinite error, and so does
//! a reference that is all zeros, which would prove nothing.

use rayon::prelude::*;

/// The largest error that counts as right. Single precision in another order of summation stays
/// far below it, and a dropped or doubled term goes far above.
pub const TOLERANCE: f64 = 1e-3;

/// The largest difference in one element, relative to its reference plus the root mean square of
/// that array, which excuses the elements that cancel to nearly nothing.
pub fn elementwise(actual: &[Vec<f32>], expected: &[Vec<f32>]) -> f64 {
    let of_array = |(actual, expected): (&Vec<f32>, &Vec<f32>)| {
        let squares: f64 = expected.par_iter().map(|&value| f64::from(value).powi(2)).sum();
        let typical = (squares / expected.len() as f64).sqrt();
        let errors = actual.par_iter().zip_eq(expected).map(|(&actual, &expected)| {
            relative(f64::from(actual) - f64::from(expected), f64::from(expected).abs() + typical)
        });
        errors.reduce(|| 0.0, f64::max)
    };
    actual.iter().zip(expected).map(of_array).fold(0.0, f64::max)
}

/// An inner product, with the sum of the squares of its terms.
pub struct Dot {
    sum: f64,
    squares: f64,
}

impl Dot {
    pub fn of(left: &[Vec<f32>], right: &[Vec<f32>]) -> Self {
        let pairs = left.par_iter().zip_eq(right).flat_map(|(a, b)| a.par_iter().zip_eq(b));
        let terms = pairs.map(|(&a, &b)| f64::from(a) * f64::from(b));
        let moments = terms.map(|term| (term, term * term));
        let (sum, squares) = moments.reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        Self { sum, squares }
    }

    /// The difference relative to the 2-norm of the reference's terms. Their signs are random, so
    /// this estimates the root-mean-square error of the elements; the 1-norm would hide it.
    pub fn error(&self, expected: &Self) -> f64 {
        relative(self.sum - expected.sum, expected.squares.sqrt())
    }
}

fn relative(difference: f64, scale: f64) -> f64 {
    let error = difference.abs() / scale;
    if error.is_nan() { f64::INFINITY } else { error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_element_shows() {
        let error = |last| elementwise(&[vec![2.0, -2.0, last]], &[vec![2.0, -2.0, 2.0]]);
        assert_eq!([2.0, 3.0, f32::NAN].map(error), [0.0, 0.25, f64::INFINITY]);
        assert_eq!(elementwise(&[vec![0.0]], &[vec![0.0]]), f64::INFINITY);
    }

    #[test]
    fn products_are_compared_by_their_terms() {
        let dot = |last| Dot::of(&[vec![1.0], vec![-1.0]], &[vec![3.0], vec![last]]);
        let error = |last| dot(last).error(&dot(4.0));
        assert_eq!([4.0, 5.0, f32::NAN].map(error), [0.0, 0.2, f64::INFINITY]);
    }
}
