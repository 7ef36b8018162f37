//! Bounds against their formulas and against true errors, and what the report makes of them.

use half::f16;
use kerngrad::{
    Argument, Arguments, ErrorKind, ErrorRequest, OutputError, Range, Roundoff, Scalar,
};

use super::{Case, U, assert_bounded, assert_close, uniform};
use crate::common::{kernel, widened};
use crate::devices;

const CANCELLATION: &str = "kernel void k(global const float* x, global float* y) {
  float a = x[get_global_id(0)];
  float c = cos(a);
  float gap = 1 - c;
  y[get_global_id(0)] = gap / (a * a);
}";

fn cancellation(x: &[f32]) -> Case<'_> {
    Case { source: CANCELLATION, range: Range::new([x.len()]), x, outputs: x.len() }
}

fn variable<'a>(output: &'a OutputError, name: &str) -> &'a kerngrad::VariableError {
    output.variables.iter().find(|it| it.name == name).unwrap_or_else(|| panic!("{output}"))
}

#[test]
fn cancellation_is_bounded_and_blamed_on_what_was_rounded_before_it() {
    let x = uniform(0.01, 0.05, 64);
    let exact = Vec::from_iter(widened(&x).iter().map(|a| 2.0 * ((a / 2.0).sin() / a).powi(2)));
    devices::on_each(|queue| {
        let y = cancellation(&x).bound(queue);
        assert!(assert_bounded(&y, &exact) > 0.02, "{y}");
        // 4 ulps for the cosine and 2.5 for the division; the others are correctly rounded.
        let formula = |(a, y): (&f64, &f64)| U * (8.0 * a.cos() / (a * a) + 7.0 * y);
        assert_close(
            &y.bounds,
            &Vec::from_iter(widened(&x).iter().zip(&y.values).map(formula)),
            1e-4,
        );
        let lines = Vec::from_iter(y.lines.iter().map(|it| it.location.as_ref().unwrap().line()));
        assert_eq!((lines, &*y.variables[0].name), (vec![3, 5, 4], "c"));
        assert_close(&[y.lines.iter().map(|it| it.contribution).sum()], &[y.mean()], 1e-4);
    });
}

#[test]
fn a_root_does_not_hide_what_has_cancelled_to_zero() {
    let source = "kernel void k(global const float* x, global float* y) {
      float c = cos(x[0]), gap = x[1] - x[2];
      y[0] = sqrt(fmax(1 - c * c, 0));
      y[1] = sqrt(gap * gap);
      y[2] = sqrt(3 * x[3]);
    }";
    let x = [1e-4, 0.7, 0.7, 0.0];
    let y = Case { source, range: Range::new([1]), x: &x, outputs: 3 }.bound(devices::quickest());
    assert_eq!((&y.values[..], &y.bounds[1..]), (&[0.0; 3][..], &[0.0; 2][..]));
    assert!(assert_bounded(&y, &[f64::from(x[0]).sin(), 0.0, 0.0]) > 0.01, "{y}");
}

const TERMS: usize = 4000;

fn sums<'a>(source: &'a str, x: &'a [f32]) -> Case<'a> {
    Case { source, range: Range::new([x.len() / TERMS]), x, outputs: x.len() / TERMS }
}

fn plain_sum(ty: &str) -> String {
    format!(
        "kernel void k(global const float* x, global float* y) {{
           {ty} sum = 0;
           for (int j = 0; j < {TERMS}; j++) sum += x[get_global_id(0) * {TERMS} + j];
           y[get_global_id(0)] = sum;
         }}"
    )
}

#[test]
fn a_long_sum_costs_its_partial_sums_and_kahans_does_not() {
    let kahan = format!(
        "kernel void k(global const float* x, global float* y) {{
           float sum = 0, lost = 0;
           for (int j = 0; j < {TERMS}; j++) {{
             float term = x[get_global_id(0) * {TERMS} + j] - lost, next = sum + term;
             lost = (next - sum) - term;
             sum = next;
           }}
           y[get_global_id(0)] = sum;
         }}"
    );
    let x = uniform(0.5, 1.5, 8 * TERMS);
    let exact = Vec::from_iter(widened(&x).chunks(TERMS).map(|row| row.iter().sum::<f64>()));
    let partial_sums = |row: &[f64]| row.iter().rev().zip(1..).map(|(x, n)| U * x * n as f64).sum();
    let plain = sums(&plain_sum("float"), &x).bound(devices::any());
    assert_bounded(&plain, &exact);
    assert_close(&plain.bounds, &Vec::from_iter(widened(&x).chunks(TERMS).map(partial_sums)), 1e-3);

    // Each term is rounded twice, and of the partial sums only the last counts.
    let compensated = sums(&kahan, &x).bound(devices::any());
    assert!(assert_bounded(&compensated, &exact) > 0.05);
    assert_close(&compensated.bounds, &Vec::from_iter(exact.iter().map(|it| 3.0 * U * it)), 1e-3);
}

#[test]
fn what_a_variable_would_cost_in_double_is_what_it_does_cost() {
    let (x, queue) = (uniform(0.5, 1.5, 4 * TERMS), devices::any());
    let [float, double] = ["float", "double"].map(|ty| sums(&plain_sum(ty), &x).bound(queue));
    assert!(float.mean() > 1000.0 * double.mean());
    assert_close(&[variable(&float, "sum").in_double], &[double.mean()], 1e-3);
    assert_close(&[variable(&double, "sum").in_float], &[float.mean()], 1e-2);
    assert_eq!(variable(&double, "sum").scalar, Scalar::F64);
}

#[test]
fn what_a_variable_would_cost_in_half_bounds_rounding_it() {
    let source = "kernel void k(global const float* x, global float* y) {
      float a = x[get_global_id(0)], large = 1e5f * a, t = 3 * a;
      y[get_global_id(0)] = t * t + 1 / large;
    }";
    let x = uniform(1.0, 2.0, 256);
    let y =
        Case { source, range: Range::new([256]), x: &x, outputs: 256 }.bound(devices::quickest());
    let mean = |of: &dyn Fn(f64) -> f64| widened(&x).into_iter().map(of).sum::<f64>() / 256.0;
    let bound = y.mean() + mean(&|a| 18.0 * a * a / 2048.0);
    let error = mean(&|a| (f16::from_f64(3.0 * a).to_f64().powi(2) - 9.0 * a * a).abs());
    for name in ["t", "a", "x"] {
        assert_close(&[variable(&y, name).in_half], &[bound], 1e-3);
    }
    assert!(error < bound && bound < 4.0 * error, "{error} {bound}");
    assert_eq!(variable(&y, "large").in_half, f64::INFINITY);
}

#[test]
fn exact_operations_cost_nothing_and_inexact_inputs_do() {
    let source = "kernel void k(global const float* x, global float* y) {
      int i = get_global_id(0);
      y[i] = fmax(-4 * fabs(x[i]) / 8, (float)(-100 - i));
    }";
    let x = uniform(-1.0, 1.0, 8);
    let case = Case { source, range: Range::new([8]), x: &x, outputs: 8 };
    let y = case.bound(devices::quickest());
    assert_eq!((&y.bounds, y.lines.len()), (&vec![0.0; 8], 0));
    let y = case.bound_by(&ErrorRequest::new().inexact(["x"]), devices::quickest());
    assert_close(&y.bounds, &Vec::from_iter(widened(&x).iter().map(|x| U * x.abs() / 2.0)), 1e-6);
}

#[test]
fn the_model_can_be_replaced() {
    let request = ErrorRequest::new().model(|it| {
        let line = it.location.as_ref().unwrap().line();
        match (&*it.name, it.variable.as_deref(), line, it.scalar) {
            ("cos", Some("c"), 3, Scalar::F32) => Roundoff { relative: 0.0, absolute: 1e-9 },
            ("div", ..) => it.documented,
            _ => Roundoff::default(),
        }
    });
    let x = uniform(0.1, 0.2, 4);
    let y = cancellation(&x).bound_by(&request, devices::quickest());
    let formula = |(a, y): (&f64, &f64)| 1e-9 / (a * a) + 5.0 * U * y;
    assert_close(&y.bounds, &Vec::from_iter(widened(&x).iter().zip(&y.values).map(formula)), 1e-5);
}

#[test]
fn each_operation_has_the_roundoff_of_its_own_type() {
    let source = "typedef struct { int n; double v; } Item;
    kernel void k(float4 a, float4 b, global half* h, global Item* items, global float3* y) {
      vstore_half(a.x * b.x, 0, h);
      vstore_half(a.y * 0x1p-20f, 1, h);
      items[1].v = (double)a.x * b.x;
      *y = (float3)(dot(a, b), a.yz + b.yz);
    }";
    let (a, b, queue) = ([1.1_f32, 1.3, -1.7, 0.3], [0.7_f32, 0.9, 1.2, 0.4], devices::quickest());
    let arguments = Arguments::new()
        .arg("a", Argument::value(a))
        .arg("b", Argument::value(b))
        .arg("h", &queue.zeros::<f16>(2).unwrap())
        .arg("items", &queue.zeros::<u8>(32).unwrap())
        .arg("y", &queue.zeros::<f32>(4).unwrap());
    let analysis = kernel(source).error_analysis(&ErrorRequest::new()).unwrap();
    // SAFETY: the one work-item writes two halves, the second item and one vector.
    let found = unsafe { analysis.run(queue, &Range::new([1]), &arguments) }.unwrap().outputs;
    let (a, b) = (widened(&a), widened(&b));
    let terms: f64 = a.iter().zip(&b).map(|(a, b)| (a * b).abs()).sum();
    // The second half is subnormal.
    assert_close(&found[0].bounds, &[a[0] * b[0] * (U + 2f64.powi(-11)), 2f64.powi(-25)], 1e-5);
    assert_close(&found[1].bounds, &[0.0, a[0] * b[0] * 2f64.powi(-53)], 1e-5);
    assert_close(&found[2].bounds, &[4.0 * U * terms, 2.2 * U, 0.5 * U], 1e-5);
}

#[test]
fn outputs_that_are_not_finite_or_not_chosen_leave_the_others_alone() {
    let (x, queue) = ([0.5_f32, 0.0, 0.25, 0.125], devices::quickest());
    let (case, chosen) = (cancellation(&x), queue.upload(&[1.0_f32, 1.0, 0.0, 1.0]).unwrap());
    let analysis = kernel(CANCELLATION).error_analysis(&ErrorRequest::new()).unwrap();
    let arguments = case.arguments(queue).seed("y", &chosen);
    // SAFETY: each work-item has its own element.
    let y = unsafe { analysis.run(queue, &case.range, &arguments) }.unwrap().outputs.remove(0);
    assert_eq!(Vec::from_iter(y.bounds.iter().map(|it| it.is_nan())), [false, true, true, false]);
    let lines: f64 = y.lines.iter().map(|it| it.contribution).sum();
    assert_close(&[lines, y.mean()], &[(y.bounds[0] + y.bounds[3]) / 2.0; 2], 1e-5);
    assert_eq!(y.worst(), Some(3));
}

#[test]
fn what_has_no_bound_is_refused_at_its_line() {
    for (statement, phrase) in [
        ("y[atomic_inc(n)] = exp(*x);", "second run would differ"),
        ("*y = as_float(as_int(*x * 3) >> 1);", "bits"),
    ] {
        let source = format!(
            "kernel void k(global const float* x, global int* n, global float* y) {{\n{statement} }}"
        );
        let error = kernel(&source).error_analysis(&ErrorRequest::new()).unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Refused, 2));
        assert!(error.to_string().contains(phrase), "{error}");
    }
}

#[test]
fn errors_pass_through_the_code_of_a_function_and_only_failing_that_through_its_rule() {
    let bound = |body: &str| {
        let source = format!(
            "float f(float x) {{ return {body}; }}
             float f_pushforward(float x, float d_x) {{ return 2 * d_x; }}
             kernel void k(global const float* x, global float* y) {{ *y = f(*x * 3); }}"
        );
        let case = Case { source: &source, range: Range::new([1]), x: &[1.0], outputs: 1 };
        case.bound(devices::quickest()).bounds
    };
    assert_close(&bound("5 * x"), &[30.0 * U], 1e-6);
    assert_close(
        &bound("as_float(as_int(x) + (1 << 23))"),
        &[6.0 * U * (1.0 + 2.0 * 8192.0)],
        1e-6,
    );
}
