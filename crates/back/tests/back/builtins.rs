//! Every built-in, operator and conversion, against the driver's own build of the same source.

use crate::support::{Built, against_original, buffer, numbers};

const ITEMS: usize = 32;

/// Expressions of `a`, `b` and `c`, whose results are stored as the type `result`.
struct Table {
    operand: &'static str,
    result: &'static str,
    /// The lanes of the operands, as a type name's ending.
    lanes: &'static str,
    expressions: Vec<String>,
}

impl Table {
    fn name(&self) -> String {
        format!("on_{}{}", self.operand, self.lanes)
    }

    fn width(&self) -> usize {
        self.lanes.parse().unwrap_or(1)
    }

    /// `T`, `I` and `R` are the operands' type, `int` and the result's type, each with these lanes.
    fn kernel(&self) -> String {
        let (name, Self { operand, result, lanes, .. }) = (self.name(), self);
        let (load, store) = match *lanes {
            "" => ("p[k]".to_owned(), "y[k] = x".to_owned()),
            _ => (format!("vload{lanes}(k, p)"), format!("vstore{lanes}(x, k, y)")),
        };
        let row = |(row, expression)| {
            format!("  PUT(convert_{result}{lanes}({expression}), {row} * {ITEMS} + i);\n")
        };
        format!(
            "#define GET(p, k) {load}\n#define PUT(x, k) {store}
             kernel void {name}(global const {operand}* operands, global {result}* y) {{
               typedef {operand}{lanes} T; typedef int{lanes} I; typedef {result}{lanes} R;
               int i = get_global_id(0);
               I n = (I)(i % 7 - 3), whole;
               T a = GET(operands, i), b = GET(operands, {ITEMS} + i), c = GET(operands, 2 * {ITEMS} + i), part;
               {}
             }}\n#undef GET\n#undef PUT\n",
            self.expressions.iter().enumerate().map(row).collect::<String>()
        )
    }
}

/// `operands` gives the bytes of so many scalars, and `agree` compares two results by their bits.
fn check(
    tables: &[Table],
    operands: fn(&str, usize) -> Vec<u8>,
    agree: fn(&Table, u64, u64) -> bool,
) {
    let text: String = tables.iter().map(Table::kernel).collect();
    let run = |built: &Built, table: &Table| {
        let scalars = ITEMS * table.width();
        let inputs = [
            buffer(&operands(table.operand, 3 * scalars)),
            buffer(&vec![0_u64; scalars * table.expressions.len()]),
        ];
        numbers::<u64>(&built.run(&table.name(), &inputs, &[ITEMS as u64], &[1])[1])
    };
    let launch = |built: &Built| Vec::from_iter(tables.iter().map(|table| run(built, table)));
    against_original(&text, launch, |expected, found| {
        let mut faults = Vec::new();
        for (table, (expected, found)) in tables.iter().zip(expected.iter().zip(found)) {
            let scalars = ITEMS * table.width();
            for (row, expression) in table.expressions.iter().enumerate() {
                let wrong = (row * scalars..(row + 1) * scalars)
                    .find(|&at| !agree(table, expected[at], found[at]));
                faults.extend(wrong.map(|at| {
                    format!(
                        "{} {expression} [{}]: {:#x}, not {:#x}",
                        table.name(),
                        at % scalars,
                        found[at],
                        expected[at]
                    )
                }));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    });
}

fn calls(names: &str, operands: &str) -> Vec<String> {
    names.split_whitespace().map(|name| format!("{name}({operands})")).collect()
}

fn listed(expressions: &str) -> Vec<String> {
    expressions.split(';').map(|expression| expression.trim().to_owned()).collect()
}

fn floats(ty: &str, count: usize) -> Vec<u8> {
    let special = [0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 300.5, -70000.25, 5e9, f64::INFINITY, f64::NAN];
    let mut random = fastrand::Rng::with_seed(3);
    let mut number = |at: usize| match special.get(at) {
        Some(&special) => special,
        None => f64::from(random.i32(-3000..3000)) / 1021.0,
    };
    let bytes = |x: f64| {
        if ty == "float" { (x as f32).to_le_bytes().to_vec() } else { x.to_le_bytes().to_vec() }
    };
    (0..count).flat_map(|at| bytes(number(at))).collect()
}

fn integers(ty: &str, count: usize) -> Vec<u8> {
    let size =
        1 << ["char", "short", "int", "long"].iter().position(|name| ty.ends_with(name)).unwrap();
    let mut random = fastrand::Rng::with_seed(4);
    let top = 1_i64 << (8 * size - 1);
    let mut number =
        || [0, -1, top, !top, random.i64(-9..9), random.i64(..), random.i64(..)][random.usize(..7)];
    (0..count).flat_map(|_| number().to_le_bytes()[..size].to_vec()).collect()
}

fn are_close(table: &Table, expected: u64, found: u64) -> bool {
    let (expected, found) = (f64::from_bits(expected), f64::from_bits(found));
    let tolerance = if table.operand == "float" { 2e-5 } else { 1e-12 };
    let is_near =
        expected.is_finite() && (expected - found).abs() <= tolerance * expected.abs().max(1.0);
    is_near || expected == found || (expected.is_nan() && found.is_nan())
}

#[test]
fn math_functions_mean_what_they_do_in_opencl() {
    let unary = "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees
        erf erfc exp exp10 exp2 expm1 fabs floor isfinite isinf isnan isnormal lgamma log log10 log1p
        log2 logb radians rint round rsqrt sign signbit sin sinh sinpi sqrt tan tanh tgamma trunc";
    let binary = "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder";
    let others = "-a; a / b; a < b; a >= b; a != b; a < b ? c : a; tanpi(b); step(b, c); ilogb(b); fma(a, b, c); mad(a, b, c);
        mix(b, c, fabs(b) / 3); clamp(c, -fabs(b), fabs(b)); smoothstep((T)(-2), fabs(b), c); ldexp(a, n);
        pown(a, n); pown(b, n + 7); rootn(a, n); fract(a, &part); modf(a, &part); frexp(b, &whole);
        (frexp(b, &whole), whole); (lgamma_r(b, &whole), whole); (remquo(b * 16, c, &whole), whole % 8);
        (T)(dot(b, c)); (T)(length(a)); (T)(length(b * 0x1p100f) * 0x1p-100f); (T)(distance(b, c)); normalize(b)";
    let table = |(operand, lanes): (&'static str, &'static str)| {
        let cross = if lanes.is_empty() { Vec::new() } else { listed("cross(b, c)") };
        let expressions =
            [calls(unary, "a"), calls(binary, "a, b"), listed(others), cross].concat();
        Table { operand, result: "double", lanes, expressions }
    };
    check(&[("float", ""), ("double", ""), ("float", "3")].map(table), floats, are_close);
}

#[test]
fn inexact_functions_are_near() {
    let names = "cos exp exp10 exp2 log log10 log2 recip rsqrt sin sqrt tan";
    let prefixed = |prefix: &str| {
        let two = calls("divide powr", "fabs(b) + 1, c + 4");
        [calls(names, "fabs(b) / 4 + 0.25f"), two]
            .concat()
            .iter()
            .map(|call| format!("{prefix}{call}"))
            .collect()
    };
    let fast = listed("(T)(fast_length(b)); (T)(fast_distance(b, c)); fast_normalize(b)");
    let expressions = [prefixed("native_"), prefixed("half_"), fast].concat();
    check(
        &[Table { operand: "float", result: "double", lanes: "2", expressions }],
        floats,
        |_, expected, found| (f64::from_bits(found) / f64::from_bits(expected) - 1.0).abs() < 2e-3,
    );
}

#[test]
fn integer_operations_are_exact() {
    let binary = "abs_diff add_sat sub_sat hadd rhadd mul_hi min max rotate";
    let others = "mad_sat(a, b, c); (T)(~a); (T)(a & b | c); (T)(a ^ b); (T)(a >> b); (T)(a << b); a < b; a <= b;
        a == b; a > c ? a : b; (T)(a / (T)((b & (T)(63)) | (T)(1))); (T)(a % (T)((b & (T)(63)) | (T)(1)))";
    let table = |(operand, lanes): (&'static str, &'static str)| {
        let wraps = matches!(operand, "uchar" | "uint" | "ulong");
        let wrapping =
            if wraps { listed("(T)(a + b); (T)(a - b); (T)(a * b)") } else { Vec::new() };
        let expressions = [
            calls("clz popcount", "a"),
            calls("abs", "(T)(a | (T)(1))"),
            calls(binary, "a, b"),
            listed(others),
            wrapping,
        ];
        Table { operand, result: "long", lanes, expressions: expressions.concat() }
    };
    let scalars =
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"].map(|ty| (ty, ""));
    let vectors = [("char", "4"), ("uint", "8"), ("long", "2")];
    check(&Vec::from_iter(scalars.into_iter().chain(vectors).map(table)), integers, |_, a, b| {
        a == b
    });
}

#[test]
fn conversions_round_and_saturate() {
    let modes = ["", "_rte", "_rtz", "_rtp", "_rtn"];
    let ranges = ["char", "uchar", "short", "int", "uint", "long", "ulong"];
    let convert = |ty: &str, lanes: &str, ending: &str| format!("convert_{ty}{lanes}{ending}(a)");
    let from_float = |(operand, lanes): (&'static str, &'static str)| {
        let saturated = ranges
            .iter()
            .zip(modes.iter().cycle())
            .map(|(ty, mode)| convert(ty, lanes, &format!("_sat{mode}")));
        let narrowed = modes.map(|mode| format!("as_int{lanes}(convert_float{lanes}{mode}(b))"));
        Table { operand, result: "long", lanes, expressions: saturated.chain(narrowed).collect() }
    };
    check(&[("float", ""), ("double", ""), ("float", "4")].map(from_float), floats, |_, a, b| {
        a == b
    });
    let from_int = |(operand, lanes): (&'static str, &'static str)| {
        let resized =
            ranges.iter().flat_map(|ty| ["", "_sat"].map(|ending| convert(ty, lanes, ending)));
        let rounded =
            [("int", "float"), ("long", "double")].into_iter().flat_map(|(bits, float)| {
                modes.map(|mode| format!("as_{bits}{lanes}({})", convert(float, lanes, mode)))
            });
        Table { operand, result: "long", lanes, expressions: resized.chain(rounded).collect() }
    };
    let sources =
        [("char", ""), ("ushort", "2"), ("int", ""), ("uint", ""), ("long", ""), ("ulong", "")];
    check(&sources.map(from_int), integers, |_, a, b| a == b);
}
