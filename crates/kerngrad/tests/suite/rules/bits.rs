//! Floats that travel as integers.

use std::fmt::Write;

use kerngrad::Range;

use crate::common::kernel_2_0;
use crate::devices::on_each;
use crate::probe::{Probe, Real, uniform};

const ITEMS: usize = 4;

/// Statements that set `*out` from `a = in[0]` and `b = in[1]`, and what they mean. `c` is the `a`
/// of the neighbouring work-item `i ^ 1`.
type Row = (&'static str, fn(a: f64, b: f64, c: f64) -> f64);

const FLOATS: &[Row] = &[
    ("*(global uint*)out = ((global const uint*)in)[1];", |_, b, _| b),
    ("*out = a; *(global int*)out = 0; *out += b * b;", |_, b, _| b * b),
    ("*out = b * as_float(as_uint(a) ^ 0x80000000u);", |a, b, _| -a * b),
    ("*out = as_float(as_uint(a) & 0x7fffffffu);", |a, _, _| a.abs()),
    ("*out = as_float(as_uint(a) | 0x80000000u);", |a, _, _| -a.abs()),
    ("*out = as_float(as_uint(a) & 0x7fffffff | as_uint(b) & 0x80000000);", |a, b, _| a.copysign(b)),
    ("*out = as_float(as_uint(a) ^ as_uint(b) >> 31 << 31);", |a, b, _| a * b.signum()),
    ("*out = bitselect(a, b, -0.0f);", |a, b, _| a.copysign(b)),
    ("*out = bitselect(a, b, as_float(a < b ? -1 : 0));", |a, b, _| a.max(b)),
    ("float2 v = (float2)(a, b); *out = bitselect(v, v.yx, as_float2(v < 0)).y;", |a, b, _| {
        if b < 0.0 { a } else { b }
    }),
    ("*out = as_float(as_int(a) & -(b > 0));", |a, b, _| if b > 0.0 { a } else { 0.0 }),
    ("*out = as_float(as_int(a) & ~(as_int(a) >> 31));", |a, _, _| a.max(0.0)),
    ("int p = as_int(a), q = as_int(b); *out = as_float(q ^ (p ^ q) & -(a < b));", |a, b, _| a.min(b)),
    ("*out = as_float(a < b ? as_int(a * a) : as_int(sin(b)));", |a, b, _| if a < b { a * a } else { b.sin() }),
    (
        "int p = as_int(a), q = as_int(b);
         for (int j = 0; j < three; j++) { int t = p; p = as_int(b * as_float(q)); q = t; }
         *out = as_float(p);",
        |_, b, _| b * b * b,
    ),
    ("*out = as_float2(((global const long*)in)[0]).y;", |_, b, _| b),
    ("ulong both = (ulong)as_uint(a) << 32 | as_uint(b); *out = as_float((uint)(both >> 32)) * as_float2(both).x;", |a, b, _| a * b),
    ("*out = as_float(sub_group_shuffle_xor(as_int(a), 1));", |_, _, c| c),
    ("words[i] = as_uint(a * a); barrier(CLK_LOCAL_MEM_FENCE); *out = as_float(words[i ^ 1]);", |_, _, c| c * c),
    ("longs[i] = as_long((float2)(a, b)); barrier(CLK_LOCAL_MEM_FENCE); *out = as_float2(longs[i ^ 1]).x;", |_, _, c| c),
    (
        "struct { int count; float v[2]; } s[2] = {{three, {a, b}}, {2, {b, a}}}, t = s[three - 3];
         t.count++; *out = t.count * t.v[three - 2];",
        |_, b, _| 4.0 * b,
    ),
    (
        "struct { float unused; struct { float v[2]; int count; } s[2]; } t = {0, {{{a, b}, three}, {{b, a}, 2}}};
         t.s[three - 3].v[three - 2] *= a; *out = t.s[three - 3].count * t.s[three - 3].v[1];",
        |a, b, _| 3.0 * a * b,
    ),
    ("union { float f[2]; uint u[2]; } m = {{a, b}}; m.u[three - 3] = m.u[1]; *out = m.f[0] * a;", |a, b, _| a * b),
    // These have no derivative through the integer, and that is right.
    ("*out = a * (int)(3 * b);", |a, b, _| a * (3.0 * b).trunc()),
    ("*out = as_int(a) > 0 ? b : 2 * b;", |a, b, _| if a > 0.0 { b } else { 2.0 * b }),
    ("*out = in[as_uint(a) >> 31];", |a, b, _| if a > 0.0 { a } else { b }),
    ("*out = a * (int)((as_uint(b) >> 23 & 255) - 127);", |a, b, _| a * b.abs().log2().floor()),
    ("*out = a * as_float(((int)(4 * b) + 127) << 23);", |a, b, _| a * (4.0 * b).trunc().exp2()),
    ("*out = a + 1e-20f * (as_uint(b) * 2654435761u);", |a, _, _| a),
];

const DOUBLES: &[Row] = &[
    ("*(global long*)out = ((global const long*)in)[1] ^ 1UL << 63;", |_, b, _| -b),
    ("int2 w = as_int2(a); w.y &= 0x7fffffff; *out = as_double(w);", |a, _, _| a.abs()),
    (
        "int2 w = as_int2(a);
         *out = as_double((int2)(sub_group_shuffle_xor(w.x, 1), sub_group_shuffle_xor(w.y, 1)));",
        |_, _, c| c,
    ),
    (
        "uint low = as_ulong(a), high = as_ulong(a) >> 32;
         if (a < b) { low = as_ulong(sin(b)); high = as_ulong(sin(b)) >> 32; }
         *out = as_double(upsample(high, low));",
        |a, b, _| if a < b { b.sin() } else { a },
    ),
    ("global int* to = (global int*)out; to[0] = ((global const int*)in)[2]; to[1] = ((global const int*)in)[3];", |_, b, _| b),
    (
        "words[2 * i] = as_int2(a).x; words[2 * i + 1] = as_int2(a).y; barrier(CLK_LOCAL_MEM_FENCE);
         local uint* from = words + 2 * (i ^ 1); *out = as_double((uint2)(from[0], from[1]));",
        |_, _, c| c,
    ),
];

fn check<T: Real>(scalar: &str, rows: &[Row]) {
    let mut source = format!(
        "kernel void k(global const {scalar}* x, global {scalar}* y) {{
           local uint words[2 * {ITEMS}]; local long longs[{ITEMS}];
           int i = get_local_id(0), three = get_num_groups(0) + 2;\n"
    );
    for (r, (statements, _)) in rows.iter().enumerate() {
        let at = format!("({r} * {ITEMS} + i)");
        let pointers =
            format!("global const {scalar}* in = x + 2 * {at}; global {scalar}* out = y + {at};");
        writeln!(source, "{{ {pointers} {scalar} a = in[0], b = in[1];\n{statements} }}").unwrap();
    }
    let (kernel, outputs) = (kernel_2_0(&(source + "}")), rows.len() * ITEMS);
    let x = uniform(5, 2 * outputs, -2.0, 2.0);
    on_each(|queue| {
        let range = Range::new([ITEMS]).local([ITEMS]);
        Probe { kernel: &kernel, queue, range, x: &x, outputs }.assert_follows::<T>(|x| {
            (0..outputs)
                .map(|i| rows[i / ITEMS].1(x[2 * i], x[2 * i + 1], x[2 * (i ^ 1)]))
                .collect()
        });
    });
}

#[test]
fn floats() {
    check::<f32>("float", FLOATS);
}

#[test]
fn doubles() {
    check::<f64>("double", DOUBLES);
}
