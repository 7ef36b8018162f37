//! `__enzyme_autodiff` and `__enzyme_fwddiff` inside kernels.

use kerngrad::{Range, Source};

use crate::common::kernel_2_0;
use crate::devices::on_each;
use crate::probe::{Probe, STEP, assert_close};

const DECLARATIONS: &str = "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
    #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
    extern float __enzyme_autodiff(void*, ...);
    extern float __enzyme_fwddiff(void*, ...);
    extern constant int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out;\n";

/// Runs one work-item of `statements`, with `a = x[0]`, `b = x[1]` and a 5 known only at run time.
#[track_caller]
fn assert_gives(functions: &str, statements: &str, x: [f64; 2], want: &[f64]) {
    let kernel = kernel_2_0(&format!(
        "{DECLARATIONS}{functions}
         kernel void k(global float* x, global float* y) {{
           float a = x[0], b = x[1]; int five = get_num_groups(0) + 4;
           {statements}
         }}"
    ));
    on_each(|queue| {
        let probe =
            Probe { kernel: &kernel, queue, range: Range::new([1]), x: &x, outputs: want.len() };
        assert_close(statements, &probe.primal::<f32>(), want);
    });
}

#[test]
fn the_primal_runs_shadows_are_added_to_and_seeds_are_cleared() {
    assert_gives(
        "kernel void square(global float* x, global float* y) {
           size_t i = get_global_id(0); y[i] = x[i] * x[i];
         }",
        "y[0] = 10; y[2] = b; __enzyme_autodiff(*square, x, y, y + 1, y + 2);
         y[3] = b; __enzyme_fwddiff(*square, x, y + 3, y + 4, y + 5);",
        [3.0, 2.0],
        &[22.0, 9.0, 0.0, 2.0, 9.0, 12.0],
    );
}

#[test]
fn markers_values_and_pointers_of_every_space() {
    assert_gives(
        "float scaled(float v, float by, int n) { return n * v * v * by; }
         void cube(const float* in, float* out) { *out = *in * *in * *in; }",
        "y[0] = __enzyme_autodiff(*scaled, a, enzyme_const, b, 3);
         y[1] = __enzyme_autodiff(*scaled, enzyme_const, a, enzyme_out, b, five);
         y[2] = __enzyme_fwddiff(*scaled, a, 1.0f, b, 10.0f, 1);
         float out, seed = 1, slope = 0;
         __enzyme_autodiff(*cube, &a, &slope, enzyme_dupnoneed, &out, &seed); y[3] = slope;
         local float shared[2]; shared[1] = 2;
         __enzyme_autodiff(*cube, enzyme_dup, x + 1, y + 4, shared, shared + 1); y[5] = shared[0];",
        [3.0, 2.0],
        &[36.0, 45.0, 102.0, 27.0, 24.0, 8.0],
    );
}

#[test]
fn one_buffer_passed_twice() {
    assert_gives(
        "void update(global const float* in, global float* out) { *out = *in * *in; *out *= *in; }",
        "y[0] = a; y[1] = 1; __enzyme_autodiff(*update, y, y + 1, y, y + 1);
         y[2] = a; y[3] = 1; __enzyme_autodiff(*update, y + 2, y + 3, y + five - 3, y + five - 2);",
        [3.0, 0.0],
        &[81.0, 108.0, 81.0, 108.0],
    );
}

#[test]
fn loops_of_run_time_length() {
    let iterate =
        |v: f64, n| (0..n).fold((v, 1.0), |(v, d): (f64, f64), _| (v.sin() + 0.1, d * v.cos())).1;
    assert_gives(
        "float iterate(float v, int n) { for (int j = 0; j < n; j++) v = sin(v) + 0.1f; return v; }
         float grow(float v) { while (v < 100) v *= v; return v; }
         float squares(global const float* v, int n) {
           float sum = 0; for (int j = 0; j < n; j++) sum += v[j] * v[j]; return sum;
         }",
        "y[0] = __enzyme_autodiff(*iterate, a, five);
         y[1] = 1e4f * __enzyme_autodiff(*iterate, a, 4 * five);
         y[2] = __enzyme_autodiff(*grow, b);
         __enzyme_autodiff(*squares, x, y + 3, five - 3);
         for (int j = 0; j < five; j++) y[5] += __enzyme_autodiff(*iterate, a, j);",
        [0.5, 2.0],
        &[
            iterate(0.5, 5),
            1e4 * iterate(0.5, 20),
            1024.0,
            1.0,
            4.0,
            (0..5).map(|n| iterate(0.5, n)).sum(),
        ],
    );
}

#[test]
fn a_long_loop_updates_a_private_array() {
    let ring = |v: f64| {
        let mut a = [v, 1.0, 2.0];
        (0..40).for_each(|j| a[(j + 1) % 3] += 0.1 * (a[j % 3] * v).sin());
        a[0] * a[1]
    };
    assert_gives(
        "float ring(float v, int n) {
           float a[3] = {v, 1, 2};
           for (int j = 0; j < n; j++) a[(j + 1) % 3] += 0.1f * sin(a[j % 3] * v);
           return a[0] * a[1];
         }",
        "y[0] = __enzyme_autodiff(*ring, a, 8 * five);",
        [0.5, 0.0],
        &[(ring(0.5 + STEP) - ring(0.5 - STEP)) / (2.0 * STEP)],
    );
}

#[test]
fn a_long_loop_updates_a_private_array_of_padded_vectors() {
    let ring = |v: f64| {
        let mut a = [v, 1.0, 2.0];
        (0..40).for_each(|j| a[(j + 1) % 3] += 0.1 * (a[j % 3] * v).sin());
        a[0] * a[1] + a[2]
    };
    assert_gives(
        "float ring(float v, int n) {
           float3 a[3] = {(float3)(v), (float3)(1), (float3)(2)};
           for (int j = 0; j < n; j++) a[(j + 1) % 3] += 0.1f * sin(a[j % 3] * v);
           return a[0].x * a[1].y + a[2].z;
         }",
        "y[0] = __enzyme_autodiff(*ring, a, 8 * five);",
        [0.5, 0.0],
        &[(ring(0.5 + STEP) - ring(0.5 - STEP)) / (2.0 * STEP)],
    );
}

const RUNNING_PRODUCTS: &str = "void products(global float* in, global float* out, int n) {
      float p = 1; for (int j = 0; j < n; j++) out[j] = p *= in[j];
    }";

#[test]
fn a_loop_stores_where_it_may_have_read() {
    assert_gives(
        &format!(
            "{RUNNING_PRODUCTS}
             void squares(global float* v, int n) {{ for (int j = 0; j < n; j++) v[j] *= v[j]; }}"
        ),
        "y[0] = y[1] = 1; __enzyme_autodiff(*products, x, y, x, y, five - 3);
         y[2] = x[0]; y[3] = x[1];
         __enzyme_autodiff(*squares, x, y, five - 4); y[4] = x[0];",
        [3.0, 2.0],
        &[18.0, 3.0, 3.0, 6.0, 9.0],
    );
}

#[test]
fn a_loop_that_may_read_what_it_stored_is_refused() {
    let source = format!(
        "{DECLARATIONS}{RUNNING_PRODUCTS}
         kernel void k(global float* x, global float* d, int n) {{
           __enzyme_autodiff(*products, x, d, x + 1, d + 1, n);
         }}"
    );
    let error = Source::opencl(source).build().unwrap().kernel("k").unwrap_err();
    assert!(error.message().contains("overwrites memory"), "{error}");
}

#[test]
fn derivatives_of_derivatives() {
    let trigamma_of_two = std::f64::consts::PI.powi(2) / 6.0 - 1.0;
    assert_gives(
        "#define SLOPE(name, f) float name(float v) { return __enzyme_autodiff(*f, v); }
         float quartic(float v) { return v * v * v * v; }
         float log_gamma(float v) { return lgamma(v); }
         float guarded(float v) { float inverse = 1 / v; return v > 1 ? inverse : v * v; }
         float root(float v) { return sqrt(v); }
         SLOPE(cubic, quartic) SLOPE(square, cubic) SLOPE(digamma, log_gamma)
         SLOPE(guarded_slope, guarded) SLOPE(root_slope, root)",
        "y[0] = __enzyme_autodiff(*square, a);
         y[1] = __enzyme_fwddiff(*digamma, a, 1.0f);
         y[2] = __enzyme_fwddiff(*square, b, 1.0f) + __enzyme_autodiff(*cubic, b);
         y[3] = __enzyme_fwddiff(*guarded_slope, b, 1.0f);
         y[4] = __enzyme_autodiff(*guarded_slope, b);
         y[5] = isnan(__enzyme_autodiff(*root_slope, b));",
        [2.0, 0.0],
        &[48.0, trigamma_of_two, 0.0, 2.0, 2.0, 1.0],
    );
}

#[test]
fn refusals_name_the_line() {
    for (function, words) in [
        ("float f(float v) { return __enzyme_autodiff(*f, v); }", "recursive"),
        ("float f(float v) { return as_float(as_int(v) / 2); }", "through its bits"),
    ] {
        let source = format!(
            "{DECLARATIONS}{function}\nkernel void k(global float* y) {{ *y = __enzyme_autodiff(*f, *y); }}"
        );
        let error = Source::opencl(source).build().unwrap().kernel("k").unwrap_err();
        assert!(error.message().contains(words), "{error}");
        assert_eq!(
            error.location().and_then(|location| location.text()).map(str::trim),
            Some(function)
        );
    }
}
