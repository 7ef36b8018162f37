//! The check on functions computed on the host, with right and with wrong derivatives.

use kerngrad::{Differences, Numbers, Result, Scalar};

use super::finding::{Finding, Verdict};
use super::opinions::{Wide, Witnesses};
use super::report::Report;
use super::subject::{Sparse, Subject, Variable};

/// Entries `(output, input, slope)` of a Jacobian.
type Entries = Vec<(usize, usize, f64)>;

type Function<'a> = &'a dyn Fn(&[f64]) -> Vec<f64>;

#[derive(Clone, Copy)]
struct Model<'a> {
    is_forward: bool,
    inputs: usize,
    jacobian: &'a Entries,
}

impl Subject for Model<'_> {
    fn is_forward(&self) -> bool {
        self.is_forward
    }

    /// The product with the Jacobian or its transpose, in which a zero seed gives zero.
    fn apply(&mut self, sparse: &Sparse) -> Result<Vec<f64>> {
        let size = self.jacobian.iter().map(|it| it.0.max(it.1) + 1).fold(self.inputs, Ord::max);
        let (mut seed, mut result) = (vec![0.0; size], vec![0.0; size]);
        sparse.iter().for_each(|&(at, value)| seed[at] = value);
        for &(output, input, slope) in self.jacobian {
            let (from, to) = if self.is_forward { (input, output) } else { (output, input) };
            result[to] += if seed[from] == 0.0 { 0.0 } else { slope * seed[from] };
        }
        Ok(result)
    }
}

fn differences<'a>(scalar: Scalar, point: &[f64], function: Function<'a>) -> Differences<'a> {
    let numbers = |values| vec![Numbers { name: "v".into(), scalar, values }];
    Differences::of_function(numbers(point.to_vec()), numbers(function(point)), |at| {
        Ok(function(at))
    })
}

/// The verdict and the finding in forward and in reverse mode.
fn judge(
    scalar: Scalar,
    point: &[f64],
    f: Function,
    jacobian: &Entries,
) -> [(Verdict, Finding); 2] {
    judge_with(scalar, point, (f, jacobian), None)
}

/// `wide` is the function and its claimed derivative in `double`.
fn judge_with(
    scalar: Scalar,
    point: &[f64],
    (function, jacobian): (Function, &Entries),
    wide: Option<(Function, &Entries)>,
) -> [(Verdict, Finding); 2] {
    [true, false].map(|is_forward| {
        let model = Model { is_forward, inputs: point.len(), jacobian };
        let wide = wide.map(|(function, jacobian)| Wide {
            differences: differences(Scalar::F64, point, function),
            subject: Box::new(move || Some(Box::new(Model { jacobian, ..model }))),
        });
        let differences = differences(scalar, point, function);
        let [inputs, outputs] = Variable::all_of(&differences);
        let mut witnesses = Witnesses { subject: Box::new(model), differences, wide };
        let findings = witnesses.examine(&inputs, &outputs).unwrap();
        let mut report = Report { inputs, outputs, findings, may_vanish: false };
        (report.verdict(), report.findings.remove(0))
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
    judge(Scalar::F32, point, &function, &jacobian)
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
    for (verdict, finding) in judge(Scalar::F64, &point, &function, &jacobian(3)) {
        assert_eq!((verdict, finding.rough_elements), (Verdict::Agrees, vec![3]));
    }
    for wrong in [0, 1, 2, 35] {
        expect(Verdict::Wrong, judge(Scalar::F64, &point, &function, &jacobian(wrong)));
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
    expect(Verdict::Agrees, judge(Scalar::F32, &point, &sum, &gradient(2.0)));
    expect(Verdict::Wrong, judge(Scalar::F32, &point, &sum, &gradient(2.2)));
}

#[test]
fn half_precision_is_checked_coarsely() {
    let round = |x: f64| half::f16::from_f64(x).to_f64();
    let point = Vec::from_iter(uniform(0.5, 2.0, 100).into_iter().map(round));
    let cubes = |xs: &[f64]| xs.iter().map(|&x| round(round(x).powi(3))).collect();
    let slopes = |factor: f64| -> Entries {
        point.iter().enumerate().map(|(at, x)| (at, at, factor * x * x)).collect()
    };
    expect(Verdict::Agrees, judge(Scalar::F16, &point, &cubes, &slopes(3.0)));
    expect(Verdict::Wrong, judge(Scalar::F16, &point, &cubes, &slopes(2.0)));
}

/// One function in `float` and in `double`.
type Twins = (fn(f32) -> f32, fn(f64) -> f64);

/// As [`each`], with the function in `double` too, and a claimed slope for each precision.
fn each_widened(
    point: &[f64],
    (own, wide): Twins,
    slopes: [&dyn Fn(f64) -> f64; 2],
) -> [(Verdict, Finding); 2] {
    let own = |xs: &[f64]| xs.iter().map(|&x| own(x as f32).into()).collect();
    let wide = |xs: &[f64]| xs.iter().map(|&x| wide(x)).collect();
    let [own_slopes, wide_slopes] = slopes
        .map(|slope| Vec::from_iter(point.iter().enumerate().map(|(at, &x)| (at, at, slope(x)))));
    judge_with(Scalar::F32, point, (&own, &own_slopes), Some((&wide, &wide_slopes)))
}

#[test]
fn double_judges_what_float_cannot_measure() {
    let point = uniform(0.5, 2.0, 64);
    let offset: Twins = (|x| 1000.0 + 1e-3 * x, |x| 1000.0 + 1e-3 * x);
    expect(Verdict::Agrees, each_widened(&point, offset, [&|_| 1e-3; 2]));
    expect(Verdict::Wrong, each_widened(&point, offset, [&|_| 1.01e-3; 2]));
    // Wrong in `float` alone, where nothing can tell a fault from rounding.
    expect(Verdict::Inconclusive, each_widened(&point, offset, [&|_| 1.01e-3, &|_| 1e-3]));
}

#[test]
fn a_derivatives_own_rounding_is_told_from_a_fault() {
    let point = uniform(0.5, 2.0, 200);
    let square: Twins = (|x| x * x + 30.0, |x| x * x + 30.0);
    let exact = |x| 2.0 * x;
    let off_by = |share: f64| {
        let culprit = point[7];
        move |x| if x == culprit { share * exact(x) } else { exact(x) }
    };
    expect(Verdict::Agrees, each_widened(&point, square, [&off_by(1.0012), &exact]));
    expect(Verdict::Wrong, each_widened(&point, square, [&off_by(1.2), &exact]));
    expect(Verdict::Wrong, each_widened(&point, square, [&off_by(1.004), &off_by(1.004)]));
}

#[test]
fn kinks_and_noise_are_counted_apart() {
    for (_, finding) in each(&[0.0; 16], f32::abs, |_| 1.0) {
        assert_eq!((finding.kinks, finding.noisy), (16, 0));
    }
    let hash = |x: f32| (x.to_bits().wrapping_mul(0x9e37_79b9) >> 8) as f32 / 1e7;
    for (_, finding) in each(&uniform(0.5, 2.0, 16), hash, |_| 0.0) {
        assert_eq!((finding.kinks, finding.noisy), (0, 16));
    }
}
