//! Derivatives of plain functions, pasted into kernels and run.

use kerngrad::{ErrorRequest, Mode, Range, Request, Roundoff, Source, Standard, Target};

use super::{PRELUDE, X, source};
use crate::common::kernel_2_0;
use crate::devices::on_each;
use crate::probe::{Probe, assert_close};
use crate::sandbox::Sandbox;

/// Pastes the derivatives of `f` that are asked for in front of a kernel with these statements.
#[track_caller]
fn assert_gives(functions: &str, requests: &[Request], statements: &str, want: &[f64]) {
    let bundle = Source::opencl(format!("{PRELUDE}{functions}")).standard(Standard::Cl20).build();
    let bundle = bundle.unwrap();
    let emit = |request| bundle.emit_function("f", request, Target::OpenCl);
    let pasted = requests.iter().map(|it| emit(it).unwrap_or_else(|error| panic!("{error}")));
    let text = source(&format!("{functions}\n{}", String::from_iter(pasted)), statements);
    println!("{text}");
    let kernel = kernel_2_0(&text);
    on_each(|queue| {
        let probe =
            Probe { kernel: &kernel, queue, range: Range::new([1]), x: &X, outputs: want.len() };
        assert_close(statements, &probe.primal::<f32>(), want);
    });
}

fn both() -> [Request; 2] {
    [Mode::Forward, Mode::Reverse].map(Request::new)
}

#[test]
fn values_in_and_a_value_out() {
    let [a, b, c] = X;
    assert_gives(
        "static float f(float2 v, int n, float w) {
           float p = w;
           for (int j = 0; j < n; j++) p *= v.x;
           return p > 0 ? p * v.y : 0;
         }",
        &both(),
        "y[0] = f_pushforward((float2)(a, b), three, c, (float2)(1, 2), 3);
         float2 d_v = 1; float d_w = 0;
         f_pullback((float2)(a, b), three, c, 2, &d_v, &d_w);
         y[1] = d_v.x; y[2] = d_v.y; y[3] = d_w;",
        &[
            3.0 * a * a * b * c + 2.0 * a.powi(3) * c + 3.0 * a.powi(3) * b,
            1.0 + 6.0 * a * a * b * c,
            1.0 + 2.0 * a.powi(3) * c,
            2.0 * a.powi(3) * b,
        ],
    );
}

#[test]
fn structs_arrays_and_results_through_pointers() {
    let [a, b, c] = X;
    assert_gives(
        "typedef struct { int count; float scale; } Fit;
         typedef struct { float sum; int count; float first; } Sums;
         Sums f(Fit fit, global const float* v, float* last) {
           Sums sums = {0, fit.count, fit.scale * v[0]};
           for (int j = 0; j < fit.count; j++) sums.sum += v[j] * v[j];
           *last = fit.scale * v[fit.count - 1];
           return sums;
         }",
        &both(),
        "Fit fit = {three, 2}, d_fit = {0, 1}; Sums d_sums; float last, d_last;
         f_pushforward(&fit, x, &last, &d_fit, x, &d_last, &d_sums);
         y[0] = d_sums.sum; y[1] = d_sums.first; y[2] = d_last;
         Sums seed = {1, 0, 10}; d_last = 100;
         f_pullback(&fit, x, &last, &seed, &d_fit, y + 3, &d_last);
         y[6] = d_fit.scale; y[7] = last;",
        &[
            2.0 * (a * a + b * b + c * c),
            3.0 * a,
            3.0 * c,
            2.0 * a + 20.0,
            2.0 * b,
            2.0 * c + 200.0,
            1.0 + 10.0 * a + 100.0 * c,
            2.0 * c,
        ],
    );
}

#[test]
fn jacobians_by_rows_and_by_columns() {
    let [a, b, c] = X;
    let f = "float2 f(const float* v, float w, float* product) {
          *product = 1;
          for (int j = 0; j < 3; j++) *product *= v[j];
          return (float2)(w * v[0], sin(w));
        }";
    let call = "float v[3] = {a, b, c}, p, m[9]; f_jacobian(v, 2, &p, m);";
    let jacobian = Request::new(Mode::Jacobian);
    assert_gives(
        f,
        &[jacobian.clone().wrt(["w", "v"]).of(["product"])],
        &format!("{call} for (int j = 0; j < 4; j++) y[j] = m[j];"),
        &[0.0, b * c, a * c, a * b],
    );
    assert_gives(
        f,
        &[jacobian.wrt(["v"]).of(["return", "product"])],
        &format!("{call} for (int j = 0; j < 9; j++) y[j] = m[j];"),
        &[2.0, 0.0, 0.0, 0.0, 0.0, 0.0, b * c, a * c, a * b],
    );
}

#[test]
fn second_derivatives() {
    let [a, b, _] = X;
    let requests = [Mode::Hessian, Mode::Hvp].map(Request::new);
    let (cross, curve) = (3.0 * a * a * b.cos(), -a.powi(3) * b.sin());
    assert_gives(
        "float f(float2 v, int n) { float p = sin(v.y); while (n--) p *= v.x; return p; }",
        &requests,
        "float h[4], along[2] = {0, 2}, product[2];
         f_hessian((float2)(a, b), three, h); vstore4(vload4(0, h), 0, y);
         f_hvp((float2)(a, b), three, along, product); vstore2(vload2(0, product), 2, y);",
        &[6.0 * a * b.sin(), cross, cross, curve, 2.0 * cross, 2.0 * curve],
    );
    assert_gives(
        "float g(float v) { return hidden(exp(v)); }
         float g_pushforward(float v, float d_v) { return g(v) * d_v; }
         float2 f(float v) { return (float2)(v * v, g(v)); }",
        &requests[..1],
        "float seed[2] = {10, 100}, h; f_hessian(a, seed, &h); y[0] = h;",
        &[20.0 + 100.0 * a.exp()],
    );
}

#[test]
fn several_vectors_at_once_and_any_order() {
    let [a, b, _] = X;
    let requests = [
        Request::new(Mode::Forward).width(2),
        Request::new(Mode::Reverse).width(2),
        Request::new(Mode::Hvp).width(2),
        Request::new(Mode::HessianDiagonal),
        Request::new(Mode::Forward).order(3).width(2),
    ];
    let (by_u, by_v) = (3.0 * a * a * b.sin(), a.powi(3) * b.cos());
    let (bend, cross, curve) = (6.0 * a * b.sin(), 3.0 * a * a * b.cos(), -a.powi(3) * b.sin());
    let want: [&[f64]; 5] = [
        &[by_u, 2.0 * by_v],
        &[by_u, by_v, 0.0, 0.0],
        &[bend, cross, 2.0 * cross, 2.0 * curve],
        &[bend, curve],
        &[6.0 * b.sin(), -8.0 * by_v],
    ];
    assert_gives(
        "float f(float u, float v, int n) { float p = sin(v); while (n--) p *= u; return p; }",
        &requests,
        "float along[4] = {1, 0, 0, 2}, all[14];
         f_tangents(a, b, three, along, all);
         f_cotangents(a, b, three, along, all + 2);
         f_hvp(a, b, three, along, all + 6);
         f_hessian_diagonal(a, b, three, all + 10);
         f_tangents3(a, b, three, along, all + 12);
         for (int j = 0; j < 14; j++) y[j] = all[j];",
        &want.concat(),
    );
}

#[test]
fn a_higher_derivative_at_a_singular_point_is_no_conventional_zero() {
    // The true Hessian is [[-1, 1, 0], [1, 0, 0], [0, 0, 2]].
    assert_gives(
        "float f(float u, float v, float w) { return cos(sqrt(u * u)) + v * pown(sqrt(u), 2) + w * w; }",
        &[Request::new(Mode::Hessian), Request::new(Mode::Forward).order(2)],
        "float h[9], along[3] = {1}, second, zero = a - x[three - 3];
         f_hessian(zero, b, c, h);
         f_tangents2(zero, b, c, along, &second);
         y[0] = isnan(h[0]) && isnan(h[1]) && isnan(h[3]) && isnan(second); y[1] = h[4]; y[2] = h[8];",
        &[1.0, 0.0, 2.0],
    );
}

#[test]
fn an_input_that_is_not_stored_to_is_its_own_output() {
    assert_gives(
        "void f(float* v, float w) { if (w > 0) v[0] = w * v[1]; }",
        &[Request::new(Mode::Jacobian)],
        "float v[2] = {a, c}, m[3]; f_jacobian(v, b, m); vstore3(vload3(0, m), 0, y);",
        &[1.0, 0.0, 0.0],
    );
}

#[test]
fn differences_of_what_has_no_derivative() {
    let [a, b, _] = X;
    let sandbox = Sandbox::new();
    sandbox.write(
        "f.cl",
        "float2 f(const float* u, float v) {
           return (float2)(as_float(as_int(*u * v) - (1 << 23)), sin(v));
         }",
    );
    let pasted = sandbox.ok("diff f.cl --function f --mode numerical");
    assert_gives(
        &pasted,
        &[],
        "float m[4], e[4]; f_numerical(&a, b, m, e); vstore4(vload4(0, m), 0, y);
         y[4] = fabs(m[3] - cos(b)) <= e[3] && e[3] < 0.01f;",
        &[b / 2.0, a / 2.0, 0.0, b.cos(), 1.0],
    );
}

#[test]
fn bounds_follow_the_model_that_is_asked_for() {
    let bundle = Source::opencl("float f(float v) { return 3 * sin(v); }").build().unwrap();
    let request = ErrorRequest::new()
        .model(|it| Roundoff { relative: 0.0, absolute: f64::from(it.name == "sin") });
    let pasted = bundle.emit_function_error("f", &request, Target::OpenCl).unwrap();
    assert_gives(&pasted, &[], "float e; f_error(a, &e); y[0] = e;", &[3.0]);
}

#[test]
fn bounds_on_rounding_errors() {
    let [a, b, c] = X;
    let sandbox = Sandbox::new();
    sandbox.write("f.cl", "float2 f(float u, float v, float w) { return (float2)(u * v + w, u); }");
    let pasted = sandbox.ok("diff f.cl --function f --mode error --wrt u");
    assert_gives(
        &pasted,
        &[],
        "float e[2]; f_error(a, b, c, e); vstore2(vload2(0, e) * 0x1p24f, 0, y);",
        &[2.0 * (a * b).abs() + (a * b + c).abs(), a],
    );
}

#[test]
fn the_command_writes_a_function_or_says_why_not() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "f.cl",
        "inline float f(float v, int n) { return n * v * v; }
         float last(const float* v, int n) { return v[n]; }
         float total(float v) { return work_group_reduce_add(v); }
         float peek(float* v) { return *v; }",
    );
    sandbox.ok("diff f.cl --function f -o d.cl");
    assert!(
        sandbox
            .read("d.cl")
            .contains("void f_pullback(float v, int n, float d_result, float* d_v)")
    );
    assert_eq!(sandbox.files(), ["d.cl", "f.cl", "scale.cl"]);
    let cuda = sandbox.ok("diff f.cl --function f --mode forward --emit cuda");
    assert!(cuda.contains("__device__ inline float f_pushforward(float v, int n, float d_v)"));
    sandbox.fails("diff f.cl --function g", 2, &["no function `g`"]);
    sandbox.fails("diff scale.cl --function scale", 2, &["is a kernel"]);
    sandbox.fails("diff f.cl --function f --wrt n", 2, &["`n` cannot be in `wrt`"]);
    sandbox.fails("diff f.cl --function f --mode split", 2, &["no derivative in this mode"]);
    sandbox.fails("diff f.cl --function f --emit spirv", 2, &["only as OpenCL C"]);
    sandbox.fails("diff f.cl --function f --accumulate", 2, &["takes only"]);
    sandbox.fails("diff f.cl --function last --mode jacobian", 1, &["f.cl:2", "fixed list"]);
    sandbox.fails("diff f.cl --function f --mode hessian --width 2", 2, &["no width"]);
    sandbox.fails("diff f.cl --function f --mode forward --order 99", 1, &["too large"]);
    sandbox.fails("diff f.cl --function peek --mode jacobian --of v", 1, &["stores no float"]);
    sandbox.fails("diff f.cl --function total", 1, &["f.cl:3", "collective"]);
}
