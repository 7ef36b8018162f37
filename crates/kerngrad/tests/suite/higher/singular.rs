//! Higher derivatives at zeros: true where the rules are smooth, and true or NaN where a first
//! derivative is zero by convention.

use std::fmt::Write;

use kerngrad::{Kernel, Mode, Range, Request};

use crate::common::kernel_2_0;
use crate::devices;
use crate::probe::{Probe, is_close};

/// There is no finite derivative.
const NONE: f64 = f64::NAN;

/// An expression in `a` and `b`, the point, its Hessian there as ∂aa, ∂ab and ∂bb, and ∂aaa.
type Row = (&'static str, [f64; 2], [f64; 4]);

const SMOOTH: &[Row] = &[
    ("a * a + a * b", [0.0, 0.0], [2.0, 1.0, 0.0, 0.0]),
    ("a * a * a + b * b * b * b", [0.0, 0.0], [0.0, 0.0, 0.0, 6.0]),
    ("pow(a, 2.0f) + pown(b, 2)", [0.0, 0.0], [2.0, 0.0, 2.0, 0.0]),
    ("pow(a, rint(b))", [0.0, 2.0], [2.0, 0.0, 0.0, 0.0]),
    ("powr(a, rint(b))", [0.0, 3.0], [0.0, 0.0, 0.0, 6.0]),
    ("pown(a, (int)b)", [0.0, 3.0], [0.0, 0.0, 0.0, 6.0]),
    ("pown(a, (int)b) + pown(a, (int)b - 1)", [0.0, 1.0], [0.0, 0.0, 0.0, 0.0]),
    ("pow(a, 3.5f) + rootn(b, 1) * a", [0.0, 0.0], [0.0, 1.0, 0.0, 0.0]),
    ("pow(rint(b), a)", [2.2, 0.0], [0.0, 0.0, 0.0, 0.0]),
    ("fabs(a) * a + fabs(b) * fabs(b)", [0.0, 0.0], [2.0, 0.0, 2.0, 0.0]),
    ("sin(a) * sin(b) + cos(a) + tanh(a)", [0.0, 0.0], [-1.0, 1.0, 0.0, -2.0]),
    ("fmax(a, 0.0f) + log1p(exp(-fabs(a)))", [0.0, 0.0], [0.25, 0.0, 0.0, 0.0]),
    ("asinh(a) + dot((float2)(a, b), (float2)(a, b))", [0.0, 0.0], [2.0, 0.0, 2.0, -1.0]),
    ("b > 0 ? sqrt(a) / a : a * b", [0.0, -1.0], [0.0, 1.0, 0.0, 0.0]),
    ("sqrt(fmax(a, 0.0f)) * b * b + b * b", [-1.0, 3.0], [0.0, 0.0, 2.0, 0.0]),
    ("sqrt(a * rint(b)) + a * a", [1.0, 0.0], [2.0, 0.0, 0.0, 0.0]),
];

const SINGULAR: &[Row] = &[
    ("sqrt(a)", [0.0, 0.0], [NONE, 0.0, 0.0, NONE]),
    ("b * native_sqrt(a)", [0.0, 1.0], [NONE, NONE, 0.0, NONE]),
    ("b * sqrt(a) * sqrt(a)", [0.0, 1.0], [0.0, 1.0, 0.0, 0.0]),
    ("b * pown(sqrt(a), 2)", [0.0, 1.0], [0.0, 1.0, 0.0, 0.0]),
    ("sqrt(a * rint(b)) * a + a * a", [1.0, 0.0], [2.0, 0.0, 0.0, 0.0]),
    ("pown(sqrt(a), 4)", [0.0, 0.0], [2.0, 0.0, 0.0, 0.0]),
    ("cos(sqrt(a * a))", [0.0, 0.0], [-1.0, 0.0, 0.0, 0.0]),
    ("sqrt(a * a * a * a)", [0.0, 0.0], [2.0, 0.0, 0.0, 0.0]),
    ("cos(sqrt(a * a - 2 * a * b + b * b))", [1.0, 1.0], [-1.0, 1.0, -1.0, 0.0]),
    ("length((float2)(a, b))", [0.0, 0.0], [NONE, NONE, NONE, NONE]),
    ("pown(length((float2)(a, b)), 2)", [0.0, 0.0], [2.0, 0.0, 2.0, 0.0]),
    ("cos(distance((float2)(a, 1), (float2)(b, 1)))", [2.0, 2.0], [-1.0, 1.0, -1.0, 0.0]),
    ("cos(hypot(a, b))", [0.0, 0.0], [-1.0, 0.0, -1.0, 0.0]),
    ("normalize((float2)(a, b)).x", [0.0, 0.0], [NONE, NONE, NONE, NONE]),
    ("pow(a, 1.5f)", [0.0, 0.0], [NONE, 0.0, 0.0, NONE]),
    ("pow(a, 2.5f)", [0.0, 0.0], [0.0, 0.0, 0.0, NONE]),
    ("pow(a * a * a * a, 0.5f)", [0.0, 0.0], [2.0, 0.0, 0.0, 0.0]),
    ("pow(a, b)", [0.0, 1.0], [0.0, NONE, 0.0, 0.0]),
    ("powr(a, b)", [0.0, 1.0], [0.0, NONE, 0.0, 0.0]),
    ("pown(cbrt(a), 6) + pown(rootn(b, 3), 6)", [0.0, 0.0], [2.0, 0.0, 2.0, 0.0]),
    ("pown(acos(cos(a)), 2) + pown(acosh(cosh(b)), 2)", [0.0, 0.0], [2.0, 0.0, 2.0, 0.0]),
];

/// Row `r` reads `x[2 r]` and the next, and writes `y[r]`.
fn kernel_of(rows: &[Row]) -> Kernel {
    let mut source =
        "kernel void k(global const float* x, global float* y) { float a, b;\n".to_owned();
    for (r, (expression, ..)) in rows.iter().enumerate() {
        writeln!(source, "a = x[2 * {r}]; b = x[2 * {r} + 1]; y[{r}] = {expression};").unwrap();
    }
    kernel_2_0(&(source + "}"))
}

fn check(rows: &[Row], may_be_nan: bool) {
    let (kernel, n) = (kernel_of(rows), 2 * rows.len());
    let x = Vec::from_iter(rows.iter().flat_map(|&(_, point, _)| point));
    let (queue, range) = (devices::quickest(), Range::new([1]));
    let probe = Probe { kernel: &kernel, queue, range, x: &x, outputs: rows.len() };
    let request = Request::new(Mode::Hessian).width(1);
    let (_, hessian) = probe.second_derivatives(request, &vec![1.0; rows.len()]).unwrap();
    let along_a = Vec::from_iter((0..n).map(|i| f64::from(i % 2 == 0)));
    let [second, third] = [2, 3].map(|order| probe.along::<f32>(order, &along_a));

    let mut faults = Vec::new();
    for (r, &(expression, point, [aa, ab, bb, aaa])) in rows.iter().enumerate() {
        let entry = |i, j| hessian[(2 * r + i) * n + 2 * r + j];
        let got = [entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1), second[r], third[r]];
        let want = [aa, ab, ab, bb, aa, aaa];
        let is_right = |(&got, want): (&f64, f64)| {
            is_close(got, want, 1e-5)
                || may_be_nan && (got.is_nan() || want.is_nan() && got.is_infinite())
        };
        if !got.iter().zip(want).all(is_right) {
            faults.push(format!("{expression} at {point:?}: {got:?}, not {want:?}"));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    let is_between_rows = |at: usize| at / n / 2 != at % n / 2;
    assert!((0..n * n).filter(|&at| is_between_rows(at)).all(|at| hessian[at] == 0.0));
}

#[test]
fn zeros_lose_no_term() {
    check(SMOOTH, false);
}

#[test]
fn singular_points_are_true_or_nan() {
    check(SINGULAR, true);
}

#[test]
fn the_gradient_keeps_its_conventions_and_a_zero_seed_hides_all() {
    let (kernel, outputs) = (kernel_of(SINGULAR), SINGULAR.len());
    let x = Vec::from_iter(SINGULAR.iter().flat_map(|&(_, point, _)| point));
    let probe = Probe {
        kernel: &kernel,
        queue: devices::quickest(),
        range: Range::new([1]),
        x: &x,
        outputs,
    };
    let seed = Vec::from_iter((0..outputs).map(|r| f64::from(r % 2 == 0)));
    let [product, gradient] = probe.product::<f32>(&seed, &vec![1.0; x.len()]);
    assert_eq!(gradient, probe.derivative::<f32>(Mode::Reverse, &seed));
    assert!((0..x.len()).all(|i| seed[i / 2] != 0.0 || product[i] == 0.0), "{product:?}");
}

/// Each group takes `cos(|x|)`, whose Hessian at the origin is -1 on the diagonal.
#[test]
fn a_tangent_of_zero_is_followed_through_loops_memory_and_collectives() {
    let sums = [
        "float sum = 0; for (int j = 0; j < get_local_size(0); j++) if (j < 9) sum += own[j] * own[j];",
        "local float2 tile[2]; tile[l] = (float2)(own[l] * own[l], 0); barrier(CLK_LOCAL_MEM_FENCE);
         float sum = tile[0].x + tile[1].x + tile[l].y;",
        "float sum = work_group_reduce_add(own[l] * own[l]);",
    ];
    for sum in sums {
        let kernel = kernel_2_0(&format!(
            "kernel void k(global const float* x, global float* y) {{
               int l = get_local_id(0); global const float* own = x + 2 * get_group_id(0);
               {sum}
               if (l == 0) y[get_group_id(0)] = cos(sqrt(sum));
             }}"
        ));
        let (queue, range) = (devices::quickest(), Range::new([4]).local([2]));
        let probe = Probe { kernel: &kernel, queue, range, x: &[0.0; 4], outputs: 2 };
        let tangent = [1.0, 0.0, 0.0, 0.0];
        let [product, gradient] = probe.product::<f32>(&[1.0; 2], &tangent);
        assert!(product[0].is_nan() && product[2..] == [0.0; 2], "{sum}: {product:?}");
        assert_eq!(gradient, [0.0; 4]);
        let second = probe.along::<f32>(2, &tangent);
        assert!(second[0].is_nan() && second[1] == 0.0, "{sum}: {second:?}");
    }
}

#[test]
fn derivatives_in_enzymes_spelling_are_true_or_nan_too() {
    let functions = [
        ("float r = length((float2)(v, 0)); return r * r;", 2.0),
        ("return cos(sqrt(v * v));", -1.0),
        ("return sqrt(v * v * v * v);", 2.0),
        ("return pown(sqrt(v), 4);", 2.0),
        ("return pow(v, 1.5f);", NONE),
    ];
    let mut source = "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
        #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
        extern float __enzyme_autodiff(void*, ...);
        extern float __enzyme_fwddiff(void*, ...);
        #define BACK(f) __enzyme_autodiff(*f, v)
        #define AHEAD(f) __enzyme_fwddiff(*f, v, 1.0f)
        #define SLOPES(n) float back##n(float v) { return BACK(f##n); } \\
                          float ahead##n(float v) { return AHEAD(f##n); }
        #define ALL(n) vstore4((float4)(BACK(back##n), BACK(ahead##n), AHEAD(back##n), AHEAD(ahead##n)), n, y);\n"
        .to_owned();
    let mut body = String::new();
    for (n, (statements, _)) in functions.iter().enumerate() {
        writeln!(source, "float f{n}(float v) {{ {statements} }} SLOPES({n})").unwrap();
        write!(body, "ALL({n})").unwrap();
    }
    let last = functions.len();
    let kernel = kernel_2_0(&format!(
        "{source} float f{last}(float v) {{ float r = sqrt(v * v); return r > 0 ? r : v * v; }} SLOPES({last})
         kernel void k(global const float* x, global float* y) {{ float v = x[0]; {body} ALL({last}) }}"
    ));
    let (queue, range) = (devices::quickest(), Range::new([1]));
    let got =
        Probe { kernel: &kernel, queue, range, x: &[0.0], outputs: 4 * last + 4 }.primal::<f32>();
    for (got, (statements, want)) in got.chunks(4).zip(functions) {
        assert!(got.iter().all(|&got| got.is_nan() || got == want), "{statements}: {got:?}");
    }
    assert_eq!(got[4 * last..], [2.0; 4], "a branch not taken adds nothing");
}
