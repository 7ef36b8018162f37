use kerngrad_ir::{Function, Op};

use crate::support::{SMALL, count, flatten_each};

const PARAMS: &str = "global float* x, global float* y, int a, int b";
const PRELUDE: &str = "
    typedef struct { float v[2]; int n; float3 w; } Mixed;
    typedef struct { global float* data; float history[4]; } View;
    Mixed bump(Mixed m) { m.v[1] += m.n; m.w.y *= 2; return m; }
    float at(const float* p, int i) { return p[i]; }
    void swap(global float** p, global float** q) { global float* t = *p; *p = *q; *q = t; }
    bool is_odd(int i) { bool odd = false; if (i & 1) odd = true; return odd; }";

fn is_rooted(f: &Function) -> bool {
    let mut accesses = f.walk(f.body).into_iter().filter(|&inst| f[inst].op.accesses_memory());
    accesses.all(|inst| f.root_layout(f.root(f[inst].args[0])).is_some())
}

#[test]
fn private_variables_become_values() {
    let bodies = [
        "float4 v = vload4(0, x); for (int i = 0; i < a; i++) v.zx += v.yw; vstore4(v, 0, y);",
        "union { double d; int w[2]; } u; u.d = x[a]; if (b > 0) u.w[1] ^= 1 << 31; y[0] = u.d;",
        "union { long l; float f[2]; } u; u.f[0] = x[0]; u.f[1] = x[1]; u.l += a; y[0] = u.f[0] + u.f[1];",
        "union { float4 v; float s[4]; uchar c[16]; } u; u.v = x[a]; u.c[5] = b; y[0] = u.s[1];",
        "Mixed m = {{x[0], 2}, a}; for (int i = 0; i < b; i++) m = bump(m); y[0] = m.v[1] + m.w.y;",
        "float t[3] = {1, 2, 3}, *p = t, **q = &p; (*q)[1] = x[a]; y[0] = at(t, 1) + t[2];",
        "float m[3][3] = {0}; for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++) m[i][j] = x[i + j];
         for (int i = 2; i >= 0; i--) for (int j = 0; j <= i; j++) y[a] += m[j][i];",
        "float p = 1, q = 2; float* r = a > b ? &p : &q; *r += x[0]; y[0] = p - q;",
        "float unread[64]; for (int i = 0; i < a; i++) unread[i] = x[i]; y[0] = is_odd(b);",
    ];
    flatten_each(PRELUDE, PARAMS, &bodies, SMALL, |f| f.variables().is_empty());
}

#[test]
fn arrays_with_run_time_indices_stay_in_memory_and_their_loops_rolled() {
    let bodies = ["float t[8]; for (int i = 0; i < 8; i++) t[i] = x[i]; y[0] = t[a & 7];"];
    flatten_each(PRELUDE, PARAMS, &bodies, SMALL, |f| {
        f.variables().len() == 1 && count(f, Op::is_loop) == 1
    });
}

#[test]
fn copies_of_bytes_become_accesses_of_floats() {
    let bodies = [
        "__builtin_memcpy(y + a, x + b, 12);",
        "__builtin_memcpy(y, x, (a + 1) * sizeof(float));",
        "__builtin_memset(y + 1, 0, 400);",
        "__builtin_memset(y, b, 4 * (a + 1));",
        "float t[40] = {0}; t[a + 1] = x[b]; __builtin_memcpy(y, t, sizeof t);",
        "typedef struct { float m[5][20]; } Big; ((global Big*)y)[a] = ((global Big*)x)[0];",
    ];
    let moves_floats = |f: &Function| {
        f.walk(f.body).iter().all(|&inst| match f[inst].op {
            Op::CopyBytes(_) | Op::FillBytes(_) => false,
            Op::Store(_) => f.ty(f[inst].args[1]).is_float(),
            _ => true,
        })
    };
    flatten_each(PRELUDE, PARAMS, &bodies, SMALL, moves_floats);
}

#[test]
fn copies_that_cut_through_numbers_move_every_byte() {
    let bodies = [
        "__builtin_memcpy((global char*)y + 3, (global char*)x + 1, 10);",
        "__builtin_memcpy((global char*)y + a, x, b + 6);",
        "Mixed m; __builtin_memcpy(&m, x, sizeof m); m.n = a; __builtin_memcpy(y, &m, sizeof m);",
    ];
    flatten_each(PRELUDE, PARAMS, &bodies, SMALL, |f| {
        count(f, |op| matches!(op, Op::CopyBytes(_))) == 0
    });
}

#[test]
fn chosen_pointers_are_rooted() {
    let bodies = [
        "global float *p = x + 1, *q = y; for (int i = 0; i < a; i++) { q[i] = p[b] * 2; swap(&p, &q); } *p = 7;",
        "global float* p = 0; if (a > 0) p = x + a; else if (b > 0) p = y; if (p) p[1] = 3;",
        "local float tile[4]; float own[4]; float* p = a > 1 ? (float*)tile : a > 0 ? own : (float*)x;
         p[b & 3] = 5; y[0] = at(p, b & 3);",
        "global float* sides[2] = {x, y}; for (int i = 0; i < a; i++) sides[i & 1][b] += sides[~i & 1][i];",
        "global float* rows[3]; for (int i = 0; i < a % 4; i++) rows[i] = x + 4 * i; if (a == 2) rows[b & 1][1] = 0;",
        "View v = {x + a}; v.history[b & 3] = 2; *v.data = v.history[1];",
        "global float* p = x; while (*p < 1) p += a + 2; y[0] = p - x; *p = 0;",
        "global char* p = (global char*)x; for (int i = 0; i < a; i++) p += 4 * b; *(global float*)p = 1;",
        "*(global float*)((size_t)x + 4 * a) = 1;",
    ];
    flatten_each(PRELUDE, PARAMS, &bodies, SMALL, is_rooted);
}

#[test]
fn accesses_merge_only_where_nothing_can_come_between() {
    let cases = [
        ("x[a] = 1; x[a + 1] = 2; y[0] = x[a];", 0, 3),
        ("x[a] = 1; x[b] = 2; y[0] = x[a];", 1, 3),
        ("x[a] = 1; y[b] = 2; y[9] = x[a];", 1, 3),
        ("x[a] = 1; y[b] = 2; x[a] = 3;", 0, 2),
        ("x[a] = 1; float t = y[b]; x[a] = t;", 1, 2),
        ("x[a] = 1; barrier(CLK_GLOBAL_MEM_FENCE); x[a] += 1;", 1, 2),
        ("volatile global float* v = x; v[0] = 1; v[0] = v[0] + v[0];", 2, 2),
        ("float t = x[0]; for (int i = 0; i < a; i++) x[i] = x[0] + t;", 2, 1),
        ("float t = x[0]; if (a > 0) x[b] = x[0] + t; y[0] = x[0];", 2, 2),
    ];
    for (body, loads, stores) in cases {
        flatten_each("", PARAMS, &[body], SMALL, |f| {
            count(f, |op| matches!(op, Op::Load(_))) == loads
                && count(f, |op| matches!(op, Op::Store(_))) == stores
        });
    }
}
