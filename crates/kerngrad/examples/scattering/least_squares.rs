//! Gauss-Newton for a few parameters, with steps halved until they lower χ².

use std::array::from_fn;

const MOST_STEPS: usize = 50;
const MOST_HALVINGS: i32 = 12;
/// A change of one in χ² is one standard error, so this is far below what the data can tell.
const SETTLED: f64 = 1e-3;

/// Measurements and their standard deviations.
pub struct Data {
    pub values: Vec<f64>,
    pub errors: Vec<f64>,
}

/// A model's value at each point, and its row of the Jacobian.
pub struct Linearised<const N: usize> {
    pub values: Vec<f64>,
    pub slopes: Vec<[f64; N]>,
}

pub struct Fit<const N: usize> {
    pub parameters: [f64; N],
    /// The standard error of each.
    pub errors: [f64; N],
    pub chi_squared: f64,
    pub steps: usize,
}

/// χ² at one point, and the normal equations `curvature * step = descent` for a step from it.
struct Equations<const N: usize> {
    chi_squared: f64,
    curvature: [[f64; N]; N],
    descent: [f64; N],
}

pub fn gauss_newton<const N: usize>(
    data: &Data,
    guess: [f64; N],
    linearise: impl Fn([f64; N]) -> kerngrad::Result<Linearised<N>>,
) -> kerngrad::Result<Fit<N>> {
    let (mut parameters, mut here) = (guess, Equations::new(data, &linearise(guess)?));
    let mut steps = 0;
    while steps < MOST_STEPS {
        let (from, before, step) = (parameters, here.chi_squared, here.solve(here.descent));
        for halvings in 0..MOST_HALVINGS {
            let trial = from_fn(|k| from[k] + step[k] * 0.5_f64.powi(halvings));
            let there = Equations::new(data, &linearise(trial)?);
            if there.chi_squared < before {
                (parameters, here, steps) = (trial, there, steps + 1);
                break;
            }
        }
        if before - here.chi_squared < SETTLED {
            break;
        }
    }
    let errors = from_fn(|k| here.solve(from_fn(|j| f64::from(j == k)))[k].sqrt());
    Ok(Fit { parameters, errors, chi_squared: here.chi_squared, steps })
}

impl<const N: usize> Equations<N> {
    fn new(data: &Data, model: &Linearised<N>) -> Self {
        let points = || 0..data.values.len();
        let residual = |i: usize| (data.values[i] - model.values[i]) / data.errors[i];
        let slope = |i: usize, k: usize| model.slopes[i][k] / data.errors[i];
        Self {
            chi_squared: points().map(|i| residual(i).powi(2)).sum(),
            curvature: from_fn(|j| from_fn(|k| points().map(|i| slope(i, j) * slope(i, k)).sum())),
            descent: from_fn(|k| points().map(|i| slope(i, k) * residual(i)).sum()),
        }
    }

    /// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
    fn solve(&self, mut right: [f64; N]) -> [f64; N] {
        let mut matrix = self.curvature;
        for pivot in 0..N {
            for row in (0..N).filter(|&row| row != pivot) {
                let factor = matrix[row][pivot] / matrix[pivot][pivot];
                matrix[row] = from_fn(|k| matrix[row][k] - factor * matrix[pivot][k]);
                right[row] -= factor * right[pivot];
            }
        }
        from_fn(|k| right[k] / matrix[k][k])
    }
}
