//! Every floating-point built-in, against central differences of the driver's own in `double`.

use std::fmt::Write;

use kerngrad::{Mode, Range, Request, Target};
use kerngrad_ir::MathFn;
use kerngrad_runtime::{Api, Device, Geometry, Program, devices};

use crate::common::kernel_2_0;
use crate::probe::{Probe, Real, STEP, is_close, uniform};

pub const ITEMS: usize = 4;
pub const OPERANDS: usize = 3;

/// Expressions in `a`, `b` and `c` of type `T`, by the range of those three. The variables `n`, of
/// integers, and `whole` take results given through pointers.
const TABLE: &[(f64, f64, &str)] = &[
    (-0.9, 0.9, "acos(a); acospi(a); asin(a); asinpi(a); atanh(a); erf(a); erfc(a); log1p(a)"),
    (-0.4, 0.4, "tan(3 * a); tanpi(a); native_tan(a); half_tan(a)"),
    (1.1, 4.0, "acosh(a); lgamma(a); tgamma(a); lgamma_r(a, &n) * AS_T(n)"),
    (-1.9, -1.1, "lgamma(a); tgamma(a); pow(a, (T)3); pow(a, (T)-2); pow(a, rint(b)); rootn(a, 3)"),
    (0.2, 3.0, "log(a); log2(a); log10(a); sqrt(a); rsqrt(a); pow(a, b); powr(a, b); rootn(a, -2)"),
    (
        0.2,
        3.0,
        "pow(a, (T)2); pow(a, (T)1); pow(a, (T)0); pow(a, (T)0.5f); pow((T)2, a); rootn(a, 1)",
    ),
    (
        0.2,
        3.0,
        "a / b; 3 * erf(0.5f * a * a); -a * b - c; 1 / a; fmod(5 * a, -b); remainder(5 * a, b); remquo(5 * a, b, &n) + AS_T(n % 8)",
    ),
    (0.2, 3.0, "native_log(a); native_log2(a); native_log10(a); native_sqrt(a); native_rsqrt(a)"),
    (0.2, 3.0, "native_powr(a, b); native_divide(a, b); native_recip(a); half_recip(a)"),
    (0.2, 3.0, "half_log(a); half_log2(a); half_log10(a); half_sqrt(a); half_rsqrt(a)"),
    (0.2, 3.0, "half_powr(a, b); half_divide(a, b)"),
    (-2.0, 2.0, "sin(a); cos(a); sinpi(a); cospi(a); sincos(a, &whole) * whole; sinh(a); cosh(a)"),
    (-2.0, 2.0, "tanh(a); asinh(a); atan(a); atanpi(a); atan2(a, b); atan2pi(a, b); hypot(a, b)"),
    (-2.0, 2.0, "exp(a); exp2(a); exp10(a); expm1(a); cbrt(a); pown(a, 5); pown(a + 3, -3)"),
    (
        -2.0,
        2.0,
        "pown(a, (I)(i - 1)); ldexp(a, (I)3); frexp(a, &n) * AS_T(n); degrees(a); radians(a)",
    ),
    (-2.0, 2.0, "native_sin(a); native_cos(a); native_exp(a); native_exp2(a); native_exp10(a)"),
    (-2.0, 2.0, "half_sin(a); half_cos(a); half_exp(a); half_exp2(a); half_exp10(a)"),
    (
        -2.0,
        2.0,
        "fabs(a); copysign(a, b); fdim(a, b); fmax(a, b); fmin(a, b); max(a, b); min(a, b)",
    ),
    (-2.0, 2.0, "maxmag(a, b); minmag(a, b); clamp(2 * a, -fabs(b), fabs(c)); nextafter(a, b)"),
    (-2.0, 2.0, "fma(a, b, c); mad(a, b, c); fract(a, &whole) * whole; modf(a, &whole) + whole"),
    (0.0, 1.0, "mix(a, b, c); smoothstep(a - 1, b + 1, 4 * c - 2); a < b ? a * c : b"),
    (-2.0, 2.0, "b * (ceil(a) + floor(a) + rint(a) + round(a) + trunc(a) + sign(a) + step(a, c))"),
    (-2.0, 2.0, "b * (logb(a) + AS_T(ilogb(a)))"),
    (-2.0, 2.0, "b * AS_T(isfinite(a) + isinf(a) + isnan(a) + isnormal(a) + signbit(a))"),
    (-2.0, 2.0, "dot(a, b); dot(a, a); length(a); distance(a, b); normalize(a); CROSS(a, b)"),
    (-2.0, 2.0, "fast_length(a); fast_distance(a, b); fast_normalize(a)"),
];

const APPROXIMATE: [&str; 3] = ["native_", "half_", "fast_"];

pub struct Row {
    pub expression: &'static str,
    low: f64,
    high: f64,
}

impl Row {
    pub fn is_approximate(&self) -> bool {
        APPROXIMATE.iter().any(|prefix| self.expression.starts_with(prefix))
    }
}

pub fn rows() -> Vec<Row> {
    let groups = TABLE.iter().map(|&(low, high, expressions)| {
        expressions.split("; ").map(move |expression| Row { expression, low, high })
    });
    groups.flatten().collect()
}

/// Work-item `i` of row `r` reads the operands `3 * (r * ITEMS + i)` and on, and writes one `T`.
pub fn source(rows: &[Row], scalar: &str, lanes: usize) -> String {
    let (width, load, store, cross) = match lanes {
        1 => (String::new(), "x[at]".into(), "y[at] = v".into(), "(a * b)"),
        _ => (
            lanes.to_string(),
            format!("vload{lanes}(at, x)"),
            format!("vstore{lanes}(v, at, y)"),
            "cross(a, b)",
        ),
    };
    let mut text = format!(
        "typedef {scalar}{width} T; typedef int{width} I;
         #define AS_T convert_{scalar}{width}
         #define CROSS(a, b) {cross}
         T get(global const {scalar}* x, int at) {{ return {load}; }}
         void put(global {scalar}* y, int at, T v) {{ {store}; }}
         kernel void k(global const {scalar}* x, global {scalar}* y) {{
           int i = get_global_id(0), at; I n; T a, b, c, whole;\n"
    );
    for (r, Row { expression, .. }) in rows.iter().enumerate() {
        let operands = "a = get(x, 3 * at); b = get(x, 3 * at + 1); c = get(x, 3 * at + 2);";
        writeln!(text, "at = {r} * {ITEMS} + i; {operands} put(y, at, (T)({expression}));")
            .unwrap();
    }
    text + "}"
}

/// Operands for every row, within its range.
pub fn points(rows: &[Row], lanes: usize) -> Vec<f64> {
    let count = ITEMS * OPERANDS * lanes;
    rows.iter().zip(0..).flat_map(|(row, seed)| uniform(seed, count, row.low, row.high)).collect()
}

/// The rows in `double` and with exact built-ins, straight on a driver.
pub struct Exact(Device, Program);

impl Exact {
    pub fn new(rows: &[Row], lanes: usize) -> Self {
        let driver = devices().into_iter().find(|info| info.api == Api::OpenCl && info.double);
        let device = Device::open(Some(&driver.expect("an OpenCL driver").selector())).unwrap();
        let exact = "#define divide(a, b) (a / b)\n#define recip(a) (1 / a)\n".to_owned();
        let text = APPROXIMATE
            .iter()
            .fold(source(rows, "double", lanes), |text, prefix| text.replace(prefix, ""));
        // SAFETY: the tests' kernels are written to stay in bounds.
        let program = unsafe { device.build(&(exact + &text).into(), &[]) }.unwrap();
        Self(device, program)
    }

    pub fn outputs(&self, x: &[f64]) -> Vec<f64> {
        let x = self.0.upload(bytemuck::cast_slice(x)).unwrap();
        let y = self.0.zeros(x.bytes() / OPERANDS as u64).unwrap();
        let geometry = Geometry::new(&[ITEMS as u64], &[1]).unwrap();
        self.1.launch("k", &[(&x).into(), (&y).into()], &geometry).unwrap();
        y.to_vec().unwrap().as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect()
    }
}

/// The derivatives of all outputs by the `input`th number of their own operands, for each `input`.
fn differences(exact: &Exact, lanes: usize, x: &[f64]) -> Vec<Vec<f64>> {
    let run = |input: usize, step: f64| {
        let mut moved = x.to_vec();
        moved.iter_mut().skip(input).step_by(OPERANDS * lanes).for_each(|x| *x += step);
        exact.outputs(&moved)
    };
    let slopes =
        (0..OPERANDS * lanes).map(|input| run(input, STEP).into_iter().zip(run(input, -STEP)));
    slopes
        .map(|pairs| pairs.map(|(ahead, behind)| (ahead - behind) / (2.0 * STEP)).collect())
        .collect()
}

fn check<T: Real>(scalar: &str, lanes: usize) {
    let mut rows = rows();
    rows.retain(|row| scalar == "float" || !row.is_approximate());
    let (inputs, x) = (OPERANDS * lanes, points(&rows, lanes));
    let slopes = differences(&Exact::new(&rows, lanes), lanes, &x);
    let (kernel, queue) = (kernel_2_0(&source(&rows, scalar, lanes)), crate::devices::any());
    let (range, outputs) = (Range::new([ITEMS]).local([1]), x.len() / OPERANDS);
    let probe = Probe { kernel: &kernel, queue, range, x: &x, outputs };

    let (tangent, seed) = (uniform(1, x.len(), -1.0, 1.0), uniform(2, outputs, -1.0, 1.0));
    let (mut pushed, mut pulled) = (vec![0.0; outputs], vec![0.0; x.len()]);
    for (input, slopes) in slopes.iter().enumerate() {
        for (output, slope) in slopes.iter().enumerate() {
            let input = output / lanes * inputs + input;
            pushed[output] += slope * tangent[input];
            pulled[input] += slope * seed[output];
        }
    }
    let mut faults = Vec::new();
    for (mode, seed, want) in [(Mode::Forward, tangent, pushed), (Mode::Reverse, seed, pulled)] {
        let got = probe.derivative::<T>(mode, &seed);
        for (i, (&got, &wanted)) in got.iter().zip(&want).enumerate() {
            let row = &rows[i * rows.len() / want.len()];
            let tolerance = match scalar {
                "double" => 1e-6,
                _ if row.is_approximate() => 5e-3,
                _ => 1e-4,
            };
            if !is_close(got, wanted, tolerance) {
                faults.push(format!("{mode:?} of {}: {got}, not {wanted}", row.expression));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn float() {
    check::<f32>("float", 1);
}

#[test]
fn float_vectors() {
    check::<f32>("float", 4);
}

#[test]
fn double() {
    check::<f64>("double", 1);
}

#[test]
fn double_vectors() {
    check::<f64>("double", 3);
}

#[test]
fn the_table_has_every_built_in() {
    let request = Request::new(Mode::Forward).keep_primal(true);
    let kernel = kernel_2_0(&source(&rows(), "float", 4));
    let texts = [kernel.emit(Target::Ir), kernel.derivative(&request).unwrap().emit(Target::Ir)];
    let text = texts.map(Result::unwrap).concat();
    let is_used = |function: &&MathFn| {
        [' ', '.'].iter().any(|end| text.contains(&format!("= {function}{end}")))
    };
    let missing: Vec<&MathFn> = MathFn::ALL.iter().filter(|function| !is_used(function)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
