//! Derivatives at zeros, ties and extremes, where differences say nothing.

use std::fmt::Write;

use kerngrad::{Arguments, Mode, Range, Request};

use crate::common::kernel_2_0;
use crate::devices::on_each;
use crate::probe::Probe;

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

/// An expression in `a` and `b`, the point, and the two partial derivatives there.
const TABLE: &[(&str, [f64; 2], [f64; 2])] = &[
    ("sqrt(a)", [0.0, 0.0], [0.0, 0.0]),
    ("native_sqrt(a)", [0.0, 0.0], [0.0, 0.0]),
    ("length((float2)(a, b))", [0.0, 0.0], [0.0, 0.0]),
    ("distance((float2)(a, 1), (float2)(b, 1))", [2.0, 2.0], [0.0, 0.0]),
    ("normalize((float2)(a, b)).x", [0.0, 0.0], [0.0, 0.0]),
    ("hypot(a, b)", [0.0, 0.0], [0.0, 0.0]),
    ("cbrt(a) + rootn(b, 4)", [0.0, 0.0], [0.0, 0.0]),
    ("pow(a, b)", [0.0, 0.5], [0.0, 0.0]),
    ("pow(a, b)", [0.0, 0.0], [0.0, 0.0]),
    ("pow(a, b)", [0.0, 1.0], [1.0, 0.0]),
    ("powr(a, b)", [0.0, 1.0], [1.0, 0.0]),
    ("pow(a, b)", [0.0, 2.5], [0.0, 0.0]),
    ("pown(a, (int)b)", [0.0, 0.0], [0.0, 0.0]),
    ("pown(a, (int)b)", [0.0, 1.0], [1.0, 0.0]),
    ("rootn(a, (int)b)", [0.0, 1.0], [1.0, 0.0]),
    ("fmax(a, b)", [1.0, 1.0], [1.0, 0.0]),
    ("fmin(a, b)", [1.0, 1.0], [1.0, 0.0]),
    ("fmax(b, a)", [1.0, 1.0], [0.0, 1.0]),
    ("min(b, a)", [1.0, 1.0], [0.0, 1.0]),
    ("fmax(0.0f, a) + fmax(b, 0.0f)", [0.0, 0.0], [0.0, 1.0]),
    ("maxmag(a, b)", [-1.0, 1.0], [0.0, 1.0]),
    ("minmag(a, b)", [1.0, 1.0], [1.0, 0.0]),
    ("clamp(a, b, 2.0f)", [1.0, 1.0], [1.0, 0.0]),
    ("clamp(a, 0.0f, b)", [1.0, 1.0], [1.0, 0.0]),
    ("fmax(a, b)", [NAN, 1.0], [0.0, 1.0]),
    ("fmin(a, b)", [1.0, NAN], [1.0, 0.0]),
    ("fmax(a, 0.0f) + log1p(exp(-fabs(a)))", [0.0, 0.0], [0.5, 0.0]),
    ("smoothstep(a, 1.0f, b)", [0.0, 3.0], [0.0, 0.0]),
    ("b > 0 ? log(a) / a : b", [0.0, -1.0], [0.0, 1.0]),
    ("fmin(1 / a, b)", [0.0, 1.0], [0.0, 1.0]),
    ("exp(-a) + b", [INFINITY, 1.0], [0.0, 1.0]),
    ("atan2(a, b)", [3e30, 4e30], [1.6e-31, -1.2e-31]),
    ("hypot(a, b)", [3e-35, 4e-35], [0.6, 0.8]),
    ("asinh(a) + acosh(b)", [1e30, 1e30], [1e-30, 1e-30]),
    ("tanh(a) + expm1(b)", [12.0, -30.0], [1.510_053_8e-10, 9.357_623e-14]),
    ("pow(a, 4.0f)", [1e-12, 0.0], [4e-36, 0.0]),
    ("a / b", [1e30, 1e25], [1e-25, -1e-20]),
];

/// These have derivatives that are not finite, which a zero seed or tangent must hide.
const SINGULAR: &[(&str, [f64; 2])] = &[
    ("log(a) * b", [0.0, 1.0]),
    ("a / b", [0.0, 0.0]),
    ("a * b", [INFINITY, NAN]),
    ("sqrt(a) + acos(b)", [-1.0, 1.0]),
    ("pow(a, b)", [-1.0, 0.5]),
    ("exp(a) + tan(b)", [1e3, INFINITY]),
    ("atan2(a, b)", [0.0, 0.0]),
    ("dot((float2)(a, b), (float2)(b, a))", [INFINITY, NAN]),
    ("cross((float3)(a, b, 1), (float3)(b, 1, a)).z", [INFINITY, NAN]),
    ("normalize((float2)(a, b)).y", [NAN, 1.0]),
];

#[test]
fn zeros_ties_and_extremes() {
    let singular = SINGULAR.iter().map(|&(expression, point)| (expression, point, [0.0; 2]));
    let rows: Vec<_> = TABLE.iter().copied().chain(singular).collect();
    let mut source =
        "kernel void k(global const float* x, global float* y) { float a, b;\n".to_owned();
    for (r, (expression, ..)) in rows.iter().enumerate() {
        writeln!(source, "a = x[2 * {r}]; b = x[2 * {r} + 1]; y[{r}] = {expression};").unwrap();
    }
    let kernel = kernel_2_0(&(source + "}"));
    let x: Vec<f64> = rows.iter().flat_map(|&(_, point, _)| point).collect();
    let seed: Vec<f64> = (0..rows.len()).map(|r| f64::from(r < TABLE.len())).collect();
    on_each(|queue| {
        let probe =
            Probe { kernel: &kernel, queue, range: Range::new([1]), x: &x, outputs: rows.len() };
        let reverse = probe.derivative::<f32>(Mode::Reverse, &seed);
        for operand in 0..2 {
            let tangent: Vec<f64> =
                (0..x.len()).map(|i| seed[i / 2] * f64::from(i % 2 == operand)).collect();
            let forward = probe.derivative::<f32>(Mode::Forward, &tangent);
            for (r, (expression, point, partials)) in rows.iter().enumerate() {
                let (want, got) = (partials[operand], [forward[r], reverse[2 * r + operand]]);
                assert!(
                    got.iter().all(|got| (got - want).abs() <= 1e-5 * want.abs()),
                    "{expression} at {point:?}, operand {operand}, on {}: {got:?}, not {want}",
                    queue.device()
                );
            }
        }
    });
}

#[test]
fn a_parameter_may_have_the_name_of_a_rehearsed_buffer() {
    let kernel = kernel_2_0(
        "kernel void k(global float* x, global float* y, float y_in_extremes) {
           atomic_max((global int*)y, as_int(x[get_global_id(0)] * y_in_extremes));
         }",
    );
    let derivative = kernel.derivative(&Request::new(Mode::Reverse).wrt(["x"]).of(["y"])).unwrap();
    on_each(|queue| {
        let [x, y, seed, slopes] =
            [[1.0f32, 3.0], [0.0; 2], [1.0; 2], [0.0; 2]].map(|it| queue.upload(&it).unwrap());
        let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("y_in_extremes", 2.0f32);
        let arguments = arguments.seed("y", &seed).result("x", &slopes);
        // SAFETY: each of two work-items reads its own element, and updates the first of `y`.
        unsafe { derivative.launch(queue, &Range::new([2]), &arguments) }.unwrap();
        assert_eq!(slopes.read().unwrap(), [0.0, 2.0]);
    });
}
