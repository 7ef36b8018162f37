//! The check on functions computed on the host, with right and with wrong derivatives.

use super::finding::{Finding, Verdict, examine};
use super::report::Report;
use super::subject::{Precision, Subject, Variable};
use crate::failure::Result;

/// Entries `(output, input, slope)` of a Jacobian.
type Entries = Vec<(usize, usize, f64)>;

struct Model<'a> {
    is_forward: bool,
    point: &'a [f64],
    function: &'a dyn Fn(&[f64]) -> Vec<f64>,
    jacobian: &'a Entries,
}

fn scatter(mut base: Vec<f64>, values: &[(usize, f64)]) -> Vec<f64> {
    values.iter().for_each(|&(at, value)| base[at] = value);
    base
}

impl Model<'_> {
    /// The product with the Jacobian or its transpose, in which a zero seed gives zero.
    fn apply(&self, seed: &[(usize, f64)]) -> Vec<f64> {
        let size =
            self.jacobian.iter().map(|it| it.0.max(it.1) + 1).fold(self.point.len(), Ord::max);
        let (seed, mut result) = (scatter(vec![0.0; size], seed), vec![0.0; size]);
        for &(output, input, slope) in self.jacobian {
            let (from, to) = if self.is_forward { (input, output) } else { (output, input) };
            result[to] += if seed[from] == 0.0 { 0.0 } else { slope * seed[from] };
        }
        result
    }
}

impl Subject for Model<'_> {
    fn is_forward(&self) -> bool {
        self.is_forward
    }

    fn evaluate(&mut self, _: usize, values: &[(usize, f64)]) -> Result<Vec<f64>> {
        Ok((self.function)(&scatter(self.point.to_vec(), values)))
    }

    fn push_forward(&mut self, _: usize, tangent: &[(usize, f64)]) -> Result<Vec<f64>> {
        Ok(self.apply(tangent))
    }

    fn pull_back(&mut self, _: usize, cotangent: &[(usize, f64)]) -> Result<Vec<f64>> {
        Ok(self.apply(cotangent))
    }
}

/// The verdict and the finding in forward and in reverse mode.
fn judge(
    precision: Precision,
    point: &[f64],
    function: &dyn Fn(&[f64]) -> Vec<f64>,
    jacobian: &Entries,
) -> [(Verdict, Finding); 2] {
    let variable = |values: Vec<f64>| {
        [Variable { name: "v".into(), selected: vec![true; values.len()], values, precision }]
    };
    let (inputs, outputs) = (&variable(point.to_vec()), &variable(function(point)));
    [true, false].map(|is_forward| {
        let model = &mut Model { is_forward, point, function, jacobian };
        let mut findings = examine(model, inputs, outputs).unwrap();
        (Report { inputs, outputs, findings: &findings }.verdict(), findings.remove(0))
    })
}

#[track_caller]
fn expect(verdict: Verdict, outcomes: [(Verdict, Finding); 2]) {
    assert!(outcomes.iter().all(|(found, _)| *found == verdict), "{outcomes:?}");
}

#[track_caller]
fn expect_no_pass(outcomes: [(Verdict, Finding); 2]) {
    assert!(outcomes.iter().all(|(found, _)| *found != Verdict::Agrees), "{outcomes:?}");
}

fn uniform(low: f32, high: f32, count: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(5);
    (0..count).map(|_| (low + (high - low) * rng.f32()).into()).collect()
}

/// A function applied to each element in single precision, with this claimed slope.
fn each(point: &[f64], f: fn(f32) -> f32, slope: impl Fn(f64) -> f64) -> [(Verdict, Finding); 2] {
    let function = |xs: &[f64]| xs.iter().map(|&x| f(x as f32).into()).collect();
    let jacobian = point.iter().enumerate().map(|(at, &x)| (at, at, slope(x))).collect();
    judge(Precision::Single, point, &function, &jacobian)
}

fn step(condition: bool) -> f64 {
    condition.into()
}

#[test]
fn a_smooth_function_passes_and_any_of_several_faults_fails() {
    let point = uniform(-3.0, 3.0, 500);
    expect(Verdict::Agrees, each(&point, f32::sin, f64::cos));
    expect(Verdict::Wrong, each(&point, f32::sin, |x| 1.005 * x.cos()));
    expect(Verdict::Wrong, each(&point, f32::sin, |x| -x.cos()));
    expect(Verdict::Wrong, each(&point, f32::sin, |_| 0.0));
    expect(
        Verdict::Wrong,
        each(&point, f32::sin, |x| if x == point[7] { f64::NAN } else { x.cos() }),
    );
}

#[test]
fn one_wrong_element_among_thousands_fails() {
    let point = uniform(0.5, 2.0, 4000);
    let slope = |x: f64| if x == point[1234] { 1.1 } else { 1.0 } * x.exp();
    expect(Verdict::Wrong, each(&point, f32::exp, slope));
}

#[test]
fn kinks_and_jumps_are_not_held_against_a_right_derivative() {
    let mut point = uniform(-0.5, 1.5, 2000);
    point[..6].copy_from_slice(&[0.0, 1.0, 0.25, 1.0 + 2e-7, 1e-7, 0.5]);
    point.iter_mut().for_each(|x| *x = (*x as f32).into());
    let inside = |x| step((0.0..=1.0).contains(&x));
    expect(Verdict::Agrees, each(&point, |x| x.clamp(0.0, 1.0), inside));
    expect(Verdict::Wrong, each(&point, |x| x.clamp(0.0, 1.0), |_| 1.0));
    expect(Verdict::Agrees, each(&point, |x| 8.0 * x - (8.0 * x).floor(), |_| 8.0));
    expect(Verdict::Agrees, each(&point, |x| (8.0 * x).floor(), |_| 0.0));
    expect_no_pass(each(&point, |x| (8.0 * x).floor(), |_| 8.0));
    let branches = |x: f32| if x > 0.5 { 1.0 / x } else { x * x };
    expect(
        Verdict::Agrees,
        each(&point, branches, |x| if x > 0.5 { -1.0 / (x * x) } else { 2.0 * x }),
    );
    expect(Verdict::Wrong, each(&point, branches, |x| 2.0 * x));
}

#[test]
fn noise_from_cancellation_fails_no_right_derivative_and_passes_no_wrong_one() {
    let point = uniform(0.5, 2.0, 1000);
    expect(Verdict::Agrees, each(&point, |x| (x.exp() + 100.0) - 100.0, f64::exp));
    expect(Verdict::Wrong, each(&point, |x| (x.exp() + 100.0) - 100.0, |x| 1.05 * x.exp()));
    let noisy: [fn(f32) -> f32; 3] =
        [|x| (x + 1e3) - 1e3 + x, |x| (x + 1e4) - 1e4 + x, |x| (x + 1e4) + x - 1e4];
    for function in noisy {
        let outcomes = each(&point, function, |_| 2.0);
        assert!(outcomes.iter().all(|(verdict, _)| *verdict != Verdict::Wrong), "{outcomes:?}");
        expect_no_pass(each(&point, function, |_| 0.0));
        expect_no_pass(each(&point, function, |_| 1.0));
    }
}

#[test]
fn nothing_passes_without_evidence() {
    let point = uniform(0.5, 2.0, 64);
    expect(Verdict::NoEffect, each(&point, |_| 1.0, |_| 0.0));
    expect(Verdict::Wrong, each(&point, |_| 1.0, |_| 0.01));
    expect(Verdict::Inconclusive, each(&point, |_| f32::NAN, |_| 0.0));
    expect(Verdict::Inconclusive, each(&[0.0; 64], f32::abs, |_| 1.0));
    expect(Verdict::Inconclusive, each(&point, |x| 1000.0 + 1e-3 * x, |_| 2e-3));
    let hash = |x: f32| (x.to_bits().wrapping_mul(0x9e37_79b9) >> 8) as f32 / 1e7;
    expect(Verdict::Inconclusive, each(&point, hash, |_| 0.0));
}

#[test]
fn some_nan_outputs_leave_the_others_checked() {
    let point = uniform(-1.0, 4.0, 200);
    expect(Verdict::Agrees, each(&point, f32::sqrt, |x| 0.5 / x.sqrt()));
    expect(Verdict::Wrong, each(&point, f32::sqrt, |x| 1.0 / x.sqrt()));
}

#[test]
fn a_tiny_input_beside_ordinary_numbers_is_checked() {
    let point = [1e-9_f32.into()];
    expect(Verdict::Agrees, each(&point, |x| 1.0 / (2.0 + x), |_| -0.25));
    expect(Verdict::Wrong, each(&point, |x| 1.0 / (2.0 + x), |_| 0.0));
}

/// A fitted model in double precision: parameters of every scale, a count among them, a table of
/// unused ones, and outputs that oscillate and span many decades.
#[test]
fn each_parameter_of_a_badly_scaled_model_is_checked() {
    let mut point = vec![1e-6, 1e-3, 4000.0, 3.0];
    point.resize(100, 0.0);
    point[35] = 7.0;
    let qs = Vec::from_iter((1..=20).map(|i| 1e-3 * 1.35_f64.powi(i)));
    let function = |p: &[f64]| {
        let at =
            |q: &f64| p[0] * p[3].floor() * ((q * p[2]).sin() / (q * q)).powi(2) + p[1] * p[35];
        qs.iter().map(at).collect()
    };
    let jacobian = |wrong: usize| -> Entries {
        let rows = qs.iter().enumerate().flat_map(|(row, q)| {
            let (sin, cos) = (q * 4000.0).sin_cos();
            let slopes = [3.0 * (sin / (q * q)).powi(2), 7.0, 6e-6 * sin * cos / q.powi(3), 1e-3];
            [0, 1, 2, 35].into_iter().zip(slopes).map(move |(at, slope)| (row, at, slope))
        });
        rows.map(|(row, at, slope)| (row, at, slope * if at == wrong { 1.001 } else { 1.0 }))
            .collect()
    };
    for (verdict, finding) in judge(Precision::Double, &point, &function, &jacobian(3)) {
        assert_eq!((verdict, finding.rough_elements), (Verdict::Agrees, vec![3]));
    }
    for wrong in [0, 1, 2, 35] {
        expect(Verdict::Wrong, judge(Precision::Double, &point, &function, &jacobian(wrong)));
    }
}

#[test]
fn a_long_sum_is_checked_through_its_rounding() {
    let point = uniform(-1.0, 1.0, 2000);
    let sum =
        |xs: &[f64]| vec![xs.iter().map(|&x| (x as f32).max(0.0).powi(2)).sum::<f32>().into()];
    let gradient = |factor: f64| -> Entries {
        point.iter().enumerate().map(|(at, x)| (0, at, factor * x.max(0.0))).collect()
    };
    expect(Verdict::Agrees, judge(Precision::Single, &point, &sum, &gradient(2.0)));
    expect(Verdict::Wrong, judge(Precision::Single, &point, &sum, &gradient(2.2)));
}

#[test]
fn half_precision_is_checked_coarsely() {
    let round = |x: f64| half::f16::from_f64(x).to_f64();
    let point = Vec::from_iter(uniform(0.5, 2.0, 100).into_iter().map(round));
    let cubes = |xs: &[f64]| xs.iter().map(|&x| round(round(x).powi(3))).collect();
    let slopes = |factor: f64| -> Entries {
        point.iter().enumerate().map(|(at, x)| (at, at, factor * x * x)).collect()
    };
    expect(Verdict::Agrees, judge(Precision::Half, &point, &cubes, &slopes(3.0)));
    expect(Verdict::Wrong, judge(Precision::Half, &point, &cubes, &slopes(2.0)));
}
