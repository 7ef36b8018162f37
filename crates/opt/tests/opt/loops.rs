use kerngrad_ir::{Function, Op};

use crate::support::{Inputs, SMALL, count, flatten_each};

const PARAMS: &str = "global const int* rows, global float* x, global ulong* y, int a, int b";
const STEP: &str = "#define VISIT(i) hash = hash * 31 + (i)";
const EDGES: Inputs = Inputs {
    integers: &[0, 1, 7, -1, -6, 0x7fff_fffa, 0x7fff_ffff, -0x8000_0000, -0x7fff_fffb],
    steps: 300,
};

fn hashed(loops: &[&str]) -> Vec<String> {
    loops.iter().map(|body| format!("ulong hash = 1; {body} y[0] = hash;")).collect()
}

fn is_counted(f: &Function) -> bool {
    count(f, |op| *op == Op::Loop) == 0 && count(f, |op| matches!(op, Op::For(_))) > 0
}

#[test]
fn counted_loops_keep_their_indices_at_the_edges_of_the_type() {
    let loops = hashed(&[
        "int i; for (i = a; i < b; i++) VISIT(i); VISIT(i);",
        "int i; for (i = a; i <= b; i += 3) VISIT(i); VISIT(i);",
        "int i; for (i = a; i > b; i--) VISIT(i); VISIT(i);",
        "int i; for (i = a; i >= b; i--) VISIT(i); VISIT(i);",
        "int i; for (i = a - 1; i >= b; i--) VISIT(i); VISIT(i);",
        "int i; for (i = a; i >= b; i -= 3) VISIT(i); VISIT(i);",
        "int i; for (i = a; b < i; i -= 2) VISIT(i); VISIT(i);",
        "int i; for (i = a; i != b; i++) VISIT(i); VISIT(i);",
        "int i; for (i = a; i < 20; i += b) VISIT(i); VISIT(i);",
        "uint i; for (i = a; i < b; i += 4) VISIT(i); VISIT(i);",
        "uint i; for (i = a; i <= b; i++) VISIT(i); VISIT(i);",
        "uint i; for (i = a; i > b; i--) VISIT(i); VISIT(i);",
        "uint i; for (i = a; i >= b; i -= 2) VISIT(i); VISIT(i);",
        "uint n = a; while (n--) VISIT(n); VISIT(n);",
        "for (int i = a; i < (uint)b; i++) VISIT(i);",
        "for (int i = a; i < (long)b + 2; i++) VISIT(i);",
        "for (uint i = a; i < get_local_size(0); i++) VISIT(i);",
        "for (int i = a; i < get_global_size(0); i += 2) VISIT(i);",
        "uchar i; for (i = a; i < b; i++) VISIT(i); VISIT(i);",
        "int i = a; do VISIT(i); while (++i < b); VISIT(i);",
        "int i = a; do { if (x[i & 7] > 0) VISIT(i); i += 2; } while (i <= b); VISIT(i);",
        "int i = a; do VISIT(i); while (--i > b); VISIT(i);",
        "int i = a; while (true) { VISIT(5); if (i >= b) break; VISIT(i++); } VISIT(i);",
    ]);
    flatten_each(STEP, PARAMS, &loops, EDGES, is_counted);
}

#[test]
fn loops_that_stride_by_the_launch_or_walk_a_pointer_are_counted() {
    let loops = hashed(&[
        "for (int i = get_local_id(0); i < 4 * b; i += get_local_size(0)) VISIT(i);",
        "for (uint i = get_global_id(0); i < 20 + b; i += get_global_size(0)) VISIT(i);",
        "for (size_t i = 1; i < 20 + b; i += get_num_groups(0) * get_local_size(0)) VISIT(i);",
        "for (global float* p = x + a; p < x + b; p++) *p += 1;",
        "for (global float *p = x + a, *end = p + 2 * b; p != end; p += 2) *p *= p[1];",
        "for (int j = rows[a]; j < rows[b]; j++) x[j] += 1;",
    ]);
    flatten_each(STEP, PARAMS, &loops, SMALL, is_counted);
}

#[test]
fn loops_that_can_wrap_or_leave_early_are_not_counted() {
    let loops = hashed(&[
        "for (uint i = a; i < b; i += 3) VISIT(i);",
        "for (uint i = a; i != b; i++) VISIT(i);",
        "for (int i = a; i < (ulong)9; i--) VISIT(i);",
        "for (uchar i = a; i < 254; i += 5) VISIT(i);",
        "for (int i = 0; i < b; i++) { if (i == a) break; VISIT(i); }",
        "for (int i = 0; i < y[1]; i++) y[i] = 3;",
    ]);
    flatten_each(STEP, PARAMS, &loops, EDGES, |f| count(f, |op| *op == Op::Loop) == 1);
}

#[test]
fn second_indices_are_not_carried() {
    let loops = [
        "int k = a; for (int i = 1; i < b; i++) { x[k] += i; k += 3; } y[0] = k;",
        "long k = 3; for (int i = a; i < b; i++) x[k++] = i; for (int i = b; i > a; i--) x[--k] *= i; y[0] = k;",
        "int k = 9; for (int i = 2 * b; i > a; i--) x[k--] = i; y[0] = k;",
        "global float* p = x; for (int i = 0; i < a; i++) for (int j = 0; j < b; j += 2) *p++ = j;",
    ];
    let carries_nothing = |f: &Function| {
        f.walk(f.body).iter().all(|&inst| !f[inst].op.is_loop() || f[inst].results.is_empty())
    };
    flatten_each("", PARAMS, &loops, SMALL, carries_nothing);
}
