//! Which operations the built-ins become.

use kerngrad_front::Standard;
use kerngrad_ir::{Accuracy, MathFn, Op};

use crate::{ops, read_as};

const PARAMS: &str = "float x, float4 v, double d, int i, uint u, uchar4 c, long l, \
    global float* p, global uint* q, global half* h, local float3* t, read_only image2d_t image";

/// Each statement, with pieces of the IR text that it must give.
const CLASSIC: &[(&str, &[&str])] = &[
    ("native_exp(x)", &["exp.native"]),
    ("fast_length(v)", &["f32 = length.half"]),
    ("min(v, x)", &["f32x4 = construct", "f32x4 = fmin"]),
    ("ldexp(v, i)", &["i32x4 = construct", "f32x4 = ldexp"]),
    ("sincos(x, p)", &["= cos", "store", "= sin"]),
    ("remquo(d, d, &i)", &["i32 = remquo_quotient", "f64 = remainder"]),
    ("isnan(v)", &["boolx4 = isnan", "i32x4 = convert %"]),
    ("isgreater(d, d)", &["bool = lt", "i32 = convert.from_unsigned"]),
    ("clamp(u, u, u)", &["u_max", "u_min"]),
    ("mad_hi(l, l, l)", &["s_mul_hi", "wrapping_add"]),
    ("convert_int4_sat(c)", &["i32x4 = convert.from_unsigned.sat"]),
    ("convert_ushort_sat_rtp(x)", &["i16 = convert.to_unsigned.sat.rtp"]),
    ("vload3(i, p)", &["offset.12", "f32x3 = load.align4"]),
    ("vloada_half3(i, h)", &["offset.8", "f16x3 = load %"]),
    ("vstore_half4_rtn(v, i, h)", &["f16x4 = convert.rtn", "store.align2"]),
    ("atomic_max(q, u)", &["atomic.u_max"]),
    ("atom_dec(q)", &["atomic.sub"]),
    ("atomic_xchg(p, x)", &["f32 = atomic.exchange"]),
    ("get_local_size(u)", &["local_size.2", "select", "1:i64"]),
    ("barrier(CLK_LOCAL_MEM_FENCE)", &["barrier.local\n"]),
    ("async_work_group_copy(t, (global float3*)p, 4, 0)", &["for ", "offset.16"]),
    ("read_imagef(image, CLK_FILTER_NEAREST, (int2)(i))", &["f32x4 = image.sample"]),
    ("__builtin_fmaxf(x, x)", &["= fmax"]),
    ("__sync_bool_compare_and_swap(q, u, u)", &["atomic.compare_exchange", "= eq"]),
];

const NEWER: &[(&str, &[&str])] = &[
    ("atomic_fetch_add((global atomic_float*)p, x)", &["f32 = atomic.add.seq_cst"]),
    (
        "atomic_load_explicit((global atomic_uint*)q, memory_order_acquire)",
        &["atomic.load.acquire"],
    ),
    (
        "atomic_compare_exchange_weak((global atomic_float*)p, &x, x)",
        &["i32 = atomic.compare_exchange"],
    ),
    ("work_group_scan_exclusive_min(u)", &["work_group.exclusive_scan.u_min"]),
    ("work_group_broadcast(x, 1, 2)", &["local_size.0", "work_group.broadcast"]),
    ("sub_group_any(i)", &["bool = sub_group.reduce.or"]),
    ("sub_group_shuffle_xor(x, 1)", &["sub_group.shuffle_xor"]),
    ("sub_group_shuffle_xor(x, u)", &["= xor", "sub_group.shuffle %"]),
    ("intel_sub_group_shuffle_down(v, v, u)", &["f32x4 = sub_group.shuffle", "f32x4 = select"]),
];

fn kernels<'s>(statements: impl Iterator<Item = &'s str>) -> String {
    statements
        .enumerate()
        .map(|(n, call)| format!("kernel void k{n}({PARAMS}) {{ {call}; }}\n"))
        .collect()
}

#[test]
fn each_built_in_becomes_its_operations() {
    for (table, standard) in
        [(CLASSIC, Standard::Cl12), (CLASSIC, Standard::Cl30), (NEWER, Standard::Cl20)]
    {
        let module = read_as(&kernels(table.iter().map(|row| row.0)), Some(standard));
        assert_eq!(module.functions.len(), table.len());
        for (f, (call, pieces)) in module.functions.iter().zip(table) {
            let text = f.to_string();
            assert!(pieces.iter().all(|piece| text.contains(piece)), "{call} gave\n{text}");
        }
    }
}

#[test]
fn every_math_function_of_floats_is_read_by_its_name() {
    use MathFn::*;
    let spelled_otherwise =
        [Divide, Fract, Frexp, FrexpExponent, LgammaSign, Modf, Polygamma, Recip, RemquoQuotient];
    let functions: Vec<MathFn> =
        MathFn::ALL.iter().copied().filter(|f| !spelled_otherwise.contains(f)).collect();
    let call = |function: &MathFn| {
        let operand =
            |position| if function.int_operand() == Some(position) { "(int4)(i)" } else { "v" };
        format!("{function}({})", (0..function.arity()).map(operand).collect::<Vec<_>>().join(", "))
    };
    let calls: Vec<String> = functions.iter().map(call).collect();
    let module = read_as(&kernels(calls.iter().map(String::as_str)), None);
    assert_eq!(module.functions.len(), functions.len());
    for (f, function) in module.functions.iter().zip(functions) {
        assert!(ops(f).contains(&Op::Math(function, Accuracy::Full)), "{f}");
    }
}
