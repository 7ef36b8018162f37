//! Every rule at second and third order, against differences of the driver's built-ins in `double`.

use kerngrad::Range;

use crate::common::kernel_2_0;
use crate::probe::{Probe, Real, is_close, uniform};
use crate::rules::builtins::{Exact, ITEMS, OPERANDS, Row, points, rows, source};

/// For the second and the third derivative: long enough for rounding, and short of the next kink.
const STEPS: [f64; 2] = [5e-5, 8e-4];
/// The weights of the points from -3 to 3 steps, for the second and the third derivative.
const STENCILS: [[f64; 7]; 2] = [
    [0.0, -1.0 / 12.0, 4.0 / 3.0, -2.5, 4.0 / 3.0, -1.0 / 12.0, 0.0],
    [0.125, -1.0, 1.625, 0.0, -1.625, 1.0, -0.125],
];

/// Every output's derivative of this order along `direction`.
fn differences(exact: &Exact, x: &[f64], direction: &[f64], order: usize) -> Vec<f64> {
    let (step, mut sums) = (STEPS[order - 2], vec![0.0; x.len() / OPERANDS]);
    for (steps, weight) in (-3..).zip(STENCILS[order - 2]) {
        let moved = x.iter().zip(direction).map(|(x, v)| x + f64::from(steps) * step * v);
        let values = exact.outputs(&Vec::from_iter(moved));
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    }
    sums.into_iter().map(|sum| sum / step.powi(order as i32)).collect()
}

/// The Hessian of ⟨seed, y⟩ times `tangent`, by polarisation. Each work-item has `inputs` of its own.
fn product(exact: &Exact, x: &[f64], inputs: usize, seed: &[f64], tangent: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; x.len()];
    for input in 0..inputs {
        let [sum, difference] = [1.0, -1.0].map(|sign| {
            let mut direction = tangent.to_vec();
            direction.iter_mut().skip(input).step_by(inputs).for_each(|it| *it += sign);
            differences(exact, x, &direction, 2)
        });
        for (output, seed) in seed.iter().enumerate() {
            let item = output / (inputs / OPERANDS);
            product[item * inputs + input] += seed * (sum[output] - difference[output]) / 4.0;
        }
    }
    product
}

fn check<T: Real>(rows: &[Row], scalar: &str, lanes: usize, tolerance: f64) {
    let (x, exact) = (points(rows, lanes), Exact::new(rows, lanes));
    let (kernel, queue) = (kernel_2_0(&source(rows, scalar, lanes)), crate::devices::quickest());
    let (range, outputs) = (Range::new([ITEMS]).local([1]), x.len() / OPERANDS);
    let probe = Probe { kernel: &kernel, queue, range, x: &x, outputs };
    let (tangent, seed) = (uniform(1, x.len(), -1.0, 1.0), uniform(2, outputs, -1.0, 1.0));

    let mut faults = Vec::new();
    let mut compare = |what: &str, got: &[f64], want: Vec<f64>| {
        for (i, (&got, &wanted)) in got.iter().zip(&want).enumerate() {
            if !is_close(got, wanted, tolerance) {
                let expression = rows[i * rows.len() / want.len()].expression;
                faults.push(format!("{what} of {expression}: {got}, not {wanted}"));
            }
        }
    };
    compare("order 3", &probe.along::<T>(3, &tangent), differences(&exact, &x, &tangent, 3));
    let [got, _] = probe.product::<T>(&seed, &tangent);
    compare("H v", &got, product(&exact, &x, OPERANDS * lanes, &seed, &tangent));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn exact_built_ins() {
    let rows = Vec::from_iter(rows().into_iter().filter(|row| !row.is_approximate()));
    rows.chunks(16).for_each(|rows| check::<f64>(rows, "double", 1, 2e-4));
}

#[test]
fn approximate_built_ins() {
    let rows = Vec::from_iter(rows().into_iter().filter(Row::is_approximate));
    check::<f32>(&rows, "float", 1, 5e-3);
}

/// These mix lanes, or have an operand whose lanes are integers.
#[test]
fn built_ins_on_vectors() {
    let names =
        ["dot", "length", "distance", "normalize", "CROSS", "pown", "rootn", "ldexp", "gamma"];
    let mut rows = rows();
    rows.retain(|row| !row.is_approximate() && names.iter().any(|it| row.expression.contains(it)));
    check::<f64>(&rows, "double", 3, 2e-4);
}
