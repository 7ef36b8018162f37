//! Numerical derivatives against formulas.

use kerngrad::{Differences, Numbers, NumericalRequest, Queue, Range, Scalar, Slope, SlopeKind};

use super::{Case, uniform};
use crate::common::{kernel, widened};
use crate::devices;

impl Case<'_> {
    pub fn differences(&self, request: &NumericalRequest, queue: &Queue) -> Differences<'static> {
        let (kernel, arguments) = (kernel(self.source), self.arguments(queue));
        // SAFETY: no float decides an address in these kernels.
        unsafe { kernel.differences(request, queue, &self.range, &arguments) }.unwrap()
    }
}

pub fn ones(count: usize) -> Vec<(usize, f64)> {
    (0..count).map(|at| (at, 1.0)).collect()
}

/// Each slope is within its estimate of the exact one, and the estimate within this share of it.
#[track_caller]
pub fn assert_slopes(slopes: &[Slope], exact: impl IntoIterator<Item = f64>, share: f64) {
    let exact = Vec::from_iter(exact);
    assert_eq!(slopes.len(), exact.len());
    for (slope, exact) in slopes.iter().zip(exact) {
        let is_honest = (slope.value - exact).abs() <= slope.error;
        let is_sharp = slope.error <= share * exact.abs() || exact == 0.0;
        assert!(slope.is_known() && is_honest && is_sharp, "{slope:?} for {exact}");
    }
}

fn each(expression: &str) -> String {
    format!(
        "kernel void k(global const float* x, global float* y) {{
           float a = x[get_global_id(0)];
           y[get_global_id(0)] = {expression};
         }}"
    )
}

fn slopes(expression: &str, x: &[f32], widen: bool, queue: &Queue) -> (Vec<Slope>, bool) {
    let case =
        Case { source: &each(expression), range: Range::new([x.len()]), x, outputs: x.len() };
    let mut differences = case.differences(&NumericalRequest::new().widen(widen), queue);
    (differences.along(&ones(x.len())).unwrap(), differences.is_widened())
}

#[test]
fn estimates_are_honest_and_sharp_in_either_precision() {
    let x = uniform(0.5, 2.0, 32);
    let exact = Vec::from_iter(widened(&x).iter().map(|a| a.exp() * (1.0 + a)));
    for (widen, share) in [(true, 1e-9), (false, 1e-3)] {
        let (slopes, is_widened) = slopes("a * exp(a)", &x, widen, devices::quickest());
        assert_eq!(is_widened, widen);
        assert_slopes(&slopes, exact.clone(), share);
    }
}

#[test]
fn each_output_gets_a_step_for_its_own_scale() {
    let x = [1e-5_f32, 0.5, 1.0, 2.0, 300.0];
    let (slopes, _) = slopes("log(a) + sin(50 * a)", &x, true, devices::quickest());
    assert_slopes(&slopes, widened(&x).iter().map(|a| 1.0 / a + 50.0 * (50.0 * a).cos()), 1e-5);
}

#[test]
fn kinks_jumps_and_edges_have_no_slope() {
    let expression = "fabs(a - 1) + (a > 2) + sqrt(4 - a)";
    let (slopes, _) = slopes(expression, &[1.0, 2.0, 4.0, 5.0, 3.0], true, devices::quickest());
    assert!(slopes[..4].iter().all(|it| it.kind == SlopeKind::Kink), "{slopes:?}");
    assert_slopes(&slopes[4..], [0.5], 1e-8);
}

#[test]
fn a_kernel_that_needs_its_bits_or_its_rounding_stays_in_float() {
    let x = [1.25_f32, 1.4, 1.3];
    for (expression, slope) in
        [("as_float(as_int(a) + (1 << 23))", 2.0), ("a - ((a + 0x1.8p23f) - 0x1.8p23f)", 1.0)]
    {
        let (slopes, is_widened) = slopes(expression, &x, true, devices::quickest());
        assert!(!is_widened);
        assert_slopes(&slopes, [slope; 3], 1e-3);
    }
}

#[test]
fn gradients_and_jacobians_of_a_host_function() {
    let numbers = |values| vec![Numbers { name: "v".into(), scalar: Scalar::F64, values }];
    let function = |x: &[f64]| vec![x[0].powi(4) * x[1], x[1].exp(), 3.0];
    let (point, e) = (vec![2.0, 1.0], 1_f64.exp());
    let mut differences =
        Differences::of_function(numbers(point.clone()), numbers(function(&point)), |x| {
            Ok(function(x))
        });
    assert_slopes(&differences.jacobian().unwrap(), [32.0, 16.0, 0.0, e, 0.0, 0.0], 1e-9);
    assert_slopes(&differences.gradient(&[2.0, -1.0, 5.0]).unwrap(), [64.0, 32.0 - e], 1e-9);
    assert!(differences.along(&[(2, 1.0)]).is_err() && differences.gradient(&[1.0]).is_err());

    let large = || numbers(vec![0.0; 1 << 14]);
    let error =
        Differences::of_function(large(), large(), |_| unreachable!()).jacobian().unwrap_err();
    assert!(error.to_string().contains("16384 × 16384 slopes takes 8.0 GiB"), "{error}");
}
