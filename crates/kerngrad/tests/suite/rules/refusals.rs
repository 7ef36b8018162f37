//! What has no derivative is refused at its line, and its harmless neighbours are not.

use kerngrad::{Error, ErrorKind, Mode, Request, Source};

use crate::common::{assert_refused_here, kernel_2_0};

/// The statements stand in a kernel with the parameters below, and `// here` marks the line to blame.
fn differentiate(mode: Mode, statements: &str) -> Result<(), Error> {
    let source = format!(
        "#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
         #define ADD(p, v) atomic_fetch_add_explicit((atomic_float*)(p), v, memory_order_relaxed)
         #define MAX(p, v) atomic_fetch_max((volatile atomic_float*)(p), v)
         kernel void k(global float* x, global float* y, global float* t, global int* n) {{
           local float tile[16]; local int count;
           int i = get_global_id(0); float a = x[i];
           {statements}
         }}"
    );
    kernel_2_0(&source).derivative(&Request::new(mode).wrt(["x"]).of(["y"])).map(drop)
}

#[track_caller]
fn assert_refused(mode: Mode, words: &str, statements: &str) {
    println!("{statements}");
    assert_refused_here(differentiate(mode, statements), words);
}

#[track_caller]
fn assert_accepted(mode: Mode, statements: &str) {
    differentiate(mode, statements).unwrap_or_else(|error| panic!("{statements}\n{error}"));
}

#[test]
fn floats_computed_through_their_bits() {
    for statements in [
        "y[i] = as_float(0x5f3759df - (as_int(a) >> 1)); // here",
        "int k = 0x3f800000 + (int)(a * 11401300);
         y[i] = as_float(k > 0 ? k : 0); // here",
        "union { float f; uint u; } k; k.u = a > 1 ? a * 8388608 : 0; y[i] = k.f; // here",
        "y[i] = as_int(a) * 1.19e-7f - 127; // here",
        "y[i] = ((global int*)x)[i]; // here",
        "y[i] = as_float(as_uint(a) & 0xffff0000); // here",
        "((global int*)y)[i] = as_int(a) + 1; // here",
        "y[i] = bitselect(a, x[0], as_float(n[i])); // here",
        "n[i] = as_int(a) / 3; BARRIER; y[i] = as_float(n[i ^ 1]); // here",
        "float b = as_float(as_int(a) / 2) + 1;
         y[i] = as_float(as_int(b) / 2); // here",
        "y[i] = as_float2((double)a).y; // here",
    ] {
        assert_refused(Mode::Forward, "through its bits", statements);
    }
    assert_accepted(Mode::Reverse, "t[i] = as_float(as_int(a) / 2); y[i] = a;");
    assert_accepted(Mode::Reverse, "y[i] = a * as_float(0x5f3759df - (as_int(t[i]) >> 1));");
    assert_accepted(Mode::Reverse, "y[i] = x[as_uint(a) * 31 % 16]; n[i] = as_int(a) / 2;");
}

#[test]
fn memory_that_cannot_have_a_shadow() {
    for (words, statements) in [
        ("a part of a float in `y`", "y[i] = a; ((global char*)y)[4 * i + 3] = 0; // here"),
        ("another size", "t[i] = a; BARRIER; y[i] = ((global double*)t)[i / 2]; // here"),
        (
            "`half` and wider",
            "t[i] = a; BARRIER; y[i] = vload_half(64 + i, (global half*)t); // here",
        ),
        ("cannot be traced", "y[i] = *(global float*)((ulong)x ^ n[i]); // here"),
    ] {
        assert_refused(Mode::Reverse, words, statements);
    }
}

#[test]
fn atomics_without_a_derivative() {
    for (words, statements) in [
        ("result of this atomic", "y[i] = ADD(t, a); // here"),
        ("result of this atomic", "y[i] = atomic_xchg(t, a); // here"),
        ("order of work-items", "atomic_xchg(y, a); // here"),
        ("order of work-items", "atomic_xchg((global int*)y + n[i], as_int(a)); // here"),
        ("order of work-items", "if (get_local_id(0) == 0) atomic_xchg(y, a); // here"),
        ("integer atomic", "atomic_add((global int*)y, as_int(a)); // here"),
        ("found again", "ADD(tile, a); BARRIER;\n MAX(y, *tile); // here"),
        ("found again", "ADD(tile, a); BARRIER;\n if (*tile > 0) MAX(y, a); // here"),
        (
            "compare-and-swap",
            "int old; do old = as_int(*y);
             while (atomic_cmpxchg((global int*)y, old, as_int(as_float(old) * a + 1)) != old); // here",
        ),
        ("minimum or maximum", "MAX(t, a); BARRIER;\n y[i] = *t; // here"),
        (
            "on local memory",
            "for (int j = 0; j < *n; j++) MAX(tile + j, a); // here
             BARRIER; y[i] = tile[i];",
        ),
    ] {
        assert_refused(Mode::Forward, words, statements);
    }
    assert_accepted(Mode::Reverse, "atomic_xchg(y + 2 * i, a); if (i == 0) atomic_xchg(y + 1, a);");
}

#[test]
fn values_handed_between_work_groups() {
    for statements in [
        "if (get_local_id(0) == 0) {
           t[get_group_id(0)] = a; mem_fence(CLK_GLOBAL_MEM_FENCE);
           count = atomic_inc(n) == get_num_groups(0) - 1;
         }
         BARRIER;
         if (count) y[get_local_id(0)] = t[get_local_id(0)]; // here",
        "ADD(t, a);
         if (atomic_inc(n) == get_global_size(0) - 1) { *y = *t; *t = 0; } // here",
        "while (atomic_cmpxchg(n, 0, 1) != 0) {}
         *y = *y * a + 1; // here
         atomic_xchg(n, 0);",
        "while (i > 0 && ((volatile global int*)n)[i - 1] == 0) {}
         y[i + 1] = a * y[i]; // here
         mem_fence(CLK_GLOBAL_MEM_FENCE); n[i] = 1;",
    ] {
        assert_refused(Mode::Forward, "hand over", statements);
    }
    assert_accepted(
        Mode::Forward,
        "y[i] = a; for (int j; (j = atomic_inc(n)) < 64;) y[j + 64] *= x[j];",
    );
    assert_accepted(
        Mode::Reverse,
        "int old; do old = *n; while (atomic_cmpxchg(n, old, old * 3) != old);
         t[i] = a; BARRIER; y[i] = t[i ^ 1];",
    );
}

#[test]
fn values_exchanged_in_lockstep() {
    const START: &str = "volatile local float* v = tile; int l = get_local_id(0);
        v[l] = a; BARRIER;";
    for statements in [
        "if (l < 8) { v[l] += v[l + 8];
           v[l] += v[l + 4]; } // here",
        "for (int s = 8; s > 0; s /= 2) { if (l < s) v[l] += v[l + s]; // here
           if (s > 4) BARRIER; }",
        "if (l < 8) { tile[l] *= tile[l + 8]; mem_fence(CLK_LOCAL_MEM_FENCE);
           tile[l] *= tile[l + 4]; } // here",
    ] {
        let statements = format!("{START} {statements}\n BARRIER; y[i] = *tile;");
        assert_refused(Mode::Reverse, "no barrier", &statements);
    }
    for statements in [
        "if (l < 4) { v[l] += v[l + 8]; v[l] += v[l + 4]; }",
        "for (int s = 8; s > 0; s /= 2) { if (l < s) v[l] += v[l + s]; BARRIER; }",
        "if (l < 8) v[l] += v[l + 8];
         sub_group_barrier(CLK_LOCAL_MEM_FENCE); if (l < 4) v[l] += v[l + 4];",
    ] {
        assert_accepted(Mode::Reverse, &format!("{START} {statements} BARRIER; y[i] = *v;"));
    }
}

const FILL_TILE: &str = "if (i == 0) count = 0;
    BARRIER;
    if (a > 0) tile[atomic_inc(&count)] = a; // here
    BARRIER;
    float p = 1;";

#[test]
fn outputs_that_an_atomic_decides_need_split_mode() {
    let sweeps = [
        "y[i] = tile[i];",
        "for (int j = 0; j < count; j++) p = 2 * p + tile[j]; y[i] = p;",
        "for (int j = 0; j < count; j++) p += j * tile[j]; y[i] = p;",
        "for (int j = 0; j < count; j++) p += x[j] * tile[j]; y[i] = p;",
        "for (int j = 0; j < count; j++) p += tile[j] * tile[j + 1]; y[i] = p;",
        "for (int j = 0; j < count / 2; j++) p += tile[j]; y[i] = p;",
        "for (int j = 0; j < count; j++) if (p < 3) p += tile[j]; y[i] = p;",
    ];
    let direct = [
        "y[atomic_inc(n)] = a; // here",
        "atomic_inc(n + 1);\n y[i] = a * atomic_inc(n); // here",
        "if (atomic_inc(n) < 4) y[i] = a; // here",
    ];
    let sweeps = sweeps.map(|sweep| format!("{FILL_TILE} {sweep}"));
    for statements in sweeps.iter().map(String::as_str).chain(direct) {
        assert_refused(Mode::Reverse, "result of this atomic decides", statements);
        assert_accepted(Mode::Split, statements);
    }
}

#[test]
fn a_commutative_fold_forgets_the_order() {
    for sweep in [
        "for (int j = 0; j < count; j++) p *= tile[j]; y[i] = p;",
        "for (int j = 0; j < count; j++) p += sin(tile[j] * a); y[i] = p / count;",
        "for (int j = 0; j < count; j++) if (tile[j] > a) p = fmax(p, tile[j]); y[i] = p;",
        "for (int j = 0; j < count; j++) if (tile[j] > p) p = tile[j]; y[i] = p;",
        "for (int j = 0, end = count; j < end; j++) ADD(y, tile[j]);",
        "y[i] = a * count; t[i] = tile[i];",
    ] {
        assert_accepted(Mode::Reverse, &format!("{FILL_TILE} {sweep}"));
    }
}

#[test]
fn extremes_that_a_second_run_would_not_repeat() {
    for mode in [Mode::Forward, Mode::Split] {
        for statement in [
            "MAX(y, a * x[atomic_inc(n)]); // here",
            "MAX(y + atomic_inc(n) % 4, a); // here",
            "if (atomic_inc(n) < 3) MAX(y, a); // here",
        ] {
            assert_refused(mode, "another atomic", statement);
        }
        assert_accepted(mode, "atomic_inc(n); MAX(y, a);");
    }
}

#[test]
fn signatures_that_no_derivative_could_serve() {
    let refusal = |source: Source, request: Request| {
        let kernel = source.build().and_then(|bundle| bundle.kernel("k")).unwrap();
        let error = kernel.derivative(&request).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
        error.message().to_owned()
    };
    let flexible = "struct List { int n; float values[]; };
        __global__ void k(const float* x, List* y) { y->values[1] = x[0] * x[1]; }";
    for mode in [Mode::Forward, Mode::Jacobian] {
        assert!(refusal(Source::cuda(flexible), Request::new(mode)).contains("is not declared"));
    }
    let overlaid =
        "typedef union { struct { float a; int n; } p; struct { int m; float b; } q; } U;
        kernel void k(U u, global float* y) { y[0] = u.q.b * u.q.b; }";
    let request = || Request::new(Mode::Reverse).wrt(["u"]);
    assert!(refusal(Source::opencl(overlaid), request()).contains("has a union"));
    kernel_2_0(&overlaid.replace("} q;", "} q; float all[3];")).derivative(&request()).unwrap();
    let ruled = "typedef union { struct { float a; int n; } p; struct { int m; float b; } q; } U;
        float f(U u) { return u.q.b * u.q.b; }
        void f_pullback(U u, float d, U* d_u) { d_u->q.b += 2 * u.q.b * d; }
        kernel void k(global float* x, global float* y) { U u; u.q.b = x[0]; y[0] = f(u); }";
    assert!(refusal(Source::opencl(ruled), Request::new(Mode::Reverse)).contains("has a union"));
    let vast = "__attribute__((reqd_work_group_size(65536, 65536, 1)))
        kernel void k(global float* x, global float* y) { y[get_global_id(0)] = x[0] * x[1]; }";
    assert!(refusal(Source::opencl(vast), Request::new(Mode::Reverse)).contains("no device runs"));
    let halves = "#include <cuda_fp16.h>
        __global__ void k(const __half* x, __half* y) { atomicAdd(y, x[threadIdx.x]); }";
    let request = Request::new(Mode::Split).deterministic(true);
    assert!(refusal(Source::cuda(halves), request).contains("sum of `half`"));
}
